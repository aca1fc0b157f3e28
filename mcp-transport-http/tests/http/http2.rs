//! HTTP/2 without TLS, on the same port.

use crate::support::*;

#[tokio::test]
async fn every_generation_is_served() {
    let app = App::start().await;
    let client = app.client().http2();
    client.modern().assert_served().await;
    let session = client.initialize("2025-11-25").await;
    let mut call = session.run("ask").await;
    session.agree(&call.message().await).await;
    assert_eq!(text(&call.reply().await), "true");
    let (line, mut stream) = client.line("2024-11-05").await;
    line.assert_served_on(&mut stream).await;
    assert_eq!(client.modern().with("host", "evil.example").add().await.status, 403);
}

#[tokio::test]
async fn a_call_finishes_during_a_drain() {
    let app = App::start().await;
    let (call, _) = app.modern().http2().hold().await;
    let (tools, stopped) = (app.tools.clone(), app.stop());
    skip(1).await;
    tools.release();
    assert_eq!(text(&call.reply().await), "released");
    stopped.await;
}

#[tokio::test]
async fn a_slow_reader_gets_all_of_a_large_answer() {
    let app = App::start().await;
    let mut response = app.modern().http2().call("fill", json!({"bytes": 1_000_000})).await;
    for _ in 0..12 {
        for _ in 0..4 {
            assert!(response.read().await);
        }
        skip(8).await;
    }
    assert_eq!(text(&response.reply().await).len(), 1_000_000);
}

#[tokio::test]
async fn a_reader_that_stops_gives_its_room_back() {
    let app = App::limited(|limits| limits.output_bytes = 1_500_000).await;
    let fill = async |client: Client| client.call("fill", json!({"bytes": 1_000_000})).await;
    let _unread = fill(app.modern().http2()).await;
    fill(app.modern()).await.refused(200, OVERLOADED, &["output_bytes"]).await;
    for _ in 0..6 {
        skip(8).await;
    }
    assert_eq!(text(&fill(app.modern()).await.reply().await).len(), 1_000_000);
}
