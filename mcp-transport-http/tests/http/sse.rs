//! HTTP+SSE.

use crate::support::*;

async fn revision_on(client: &Client, stream: &mut Response) -> String {
    client.run("revision").await.accepted().await;
    text(&stream.message().await).into()
}

#[tokio::test]
async fn every_handshake_revision_is_served_on_the_stream() {
    let app = App::start().await;
    for revision in HANDSHAKES {
        let (client, mut stream) = app.client().line(revision).await;
        client.notify("notifications/initialized", json!({})).await.accepted().await;
        assert_eq!(revision_on(&client, &mut stream).await, revision);
        client.request("no/such", json!({})).await.accepted().await;
        assert_eq!(stream.message().await["error"]["code"], -32601);
    }
}

#[tokio::test]
async fn a_batch_is_answered_on_the_stream() {
    let app = App::start().await;
    let (client, mut stream) = app.client().line("2025-03-26").await;
    let batch = json!([request(1, "ping", json!({})), request(2, "ping", json!({}))]);
    client.post(batch).await.accepted().await;
    assert_eq!(stream.message().await[1]["id"], 2);
}

#[tokio::test]
async fn a_client_that_reconnects_is_served_without_a_handshake() {
    let (app, restarted) = (App::start().await, App::start().await);
    let id = app.client().line("2025-06-18").await.1.last_id.unwrap();
    let fresh = app.client().at("/sse");
    let (known, junk) = (fresh.with("last-event-id", &id), fresh.with("last-event-id", "17"));
    let cases = [
        (known.clone(), "2025-06-18"),
        (known.on(&restarted), "2025-06-18"),
        (known.with(VERSION, "2025-03-26"), "2025-06-18"),
        (junk.with(VERSION, "2025-11-25"), "2025-11-25"),
        (junk, "2024-11-05"),
        (fresh.clone(), "2024-11-05"),
    ];
    for (client, revision) in cases {
        let (client, mut stream) = client.open_line().await;
        assert_eq!(revision_on(&client.without(VERSION), &mut stream).await, revision);
    }
    let (client, mut stream) = fresh.open_line().await;
    assert_eq!(revision_on(&client.with(VERSION, "2025-03-26"), &mut stream).await, "2025-03-26");
}

#[tokio::test]
async fn a_restored_session_can_be_asked_and_keeps_its_subscriptions() {
    let app = App::start().await;
    let (client, mut stream) = app.client().line("2025-06-18").await;
    client.subscribe("a").await.accepted().await;
    stream.message().await;
    let mut id = stream.last_id.take().unwrap();
    drop(stream);
    // The first event already carries the id, so a stream that stays idle loses nothing either.
    id = app.client().at("/sse").with("last-event-id", &id).open_line().await.1.last_id.unwrap();

    let (client, mut stream) = app.client().at("/sse").with("last-event-id", &id).open_line().await;
    client.run("ask").await.accepted().await;
    client.agree(&stream.message().await).await;
    assert_eq!(text(&stream.message().await), "true");
    app.change_note("a");
    assert_eq!(stream.message().await["params"]["uri"], "note://a");
}

#[tokio::test]
async fn the_post_address_keeps_the_clients_own_query() {
    let app = App::start().await;
    let (client, mut stream) =
        app.client().at("/sse/?key=a%20b&sessionId=old&flag").open_line().await;
    assert!(client.path.starts_with("/sse/?key=a%20b&flag&sessionId=1"), "{}", client.path);
    client.assert_served_on(&mut stream).await;
    client.at(&format!("{}&more=1", client.path)).assert_served_on(&mut stream).await;
}

#[tokio::test]
async fn a_post_for_no_open_stream_is_404() {
    let (app, other) = (App::start().await, App::start().await);
    let (client, stream) = app.client().line("2024-11-05").await;
    client.on(&other).add().await.refused(404, -32600, &["MCP_REDIS_URL", "replica"]).await;
    for address in ["", "1", "junk", &format!("1{}", "%C3%A9".repeat(8))] {
        let wrong = client.at(&format!("/sse?sessionId={address}"));
        wrong.add().await.refused(404, -32600, &["open a new one"]).await;
    }
    drop(stream);
    eventually(async || client.add().await.status == 404).await;
}

#[tokio::test]
async fn a_quick_call_overtakes_a_slow_one_and_streams_do_not_mix() {
    let app = App::start().await;
    let (client, mut stream) = app.client().line("2024-11-05").await;
    let (other, mut other_stream) = app.client().line("2024-11-05").await;
    client.run("hold").await.accepted().await;
    client.assert_served_on(&mut stream).await;
    other.cancel().await;
    app.tools.release();
    assert_eq!(text(&stream.message().await), "released");
    other.assert_served_on(&mut other_stream).await;
}
