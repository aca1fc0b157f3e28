//! Clients that stop sending, and clients that stop reading.

use std::time::Duration;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

const SHORT: Duration = Duration::from_millis(100);
const HEAD: &str = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n";

async fn connect(app: &App, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(app.address).await.unwrap();
    stream.write_all(bytes.as_bytes()).await.unwrap();
    stream
}

/// What the server sends until it closes the connection, in whichever way.
async fn until_closed(mut stream: impl AsyncReadExt + Unpin) -> String {
    let mut bytes = Vec::new();
    drop(soon(stream.read_to_end(&mut bytes)).await);
    String::from_utf8_lossy(&bytes).into()
}

#[tokio::test]
async fn a_connection_without_a_whole_head_is_closed() {
    let app = App::limited(|limits| limits.stall_timeout = SHORT).await;
    for sent in ["", "P", "POST /mcp HTTP/1", HEAD] {
        assert_eq!(until_closed(connect(&app, sent).await).await, "", "{sent}");
    }
}

#[tokio::test]
async fn dripping_bytes_buys_no_time() {
    let app = App::limited(|limits| limits.stall_timeout = SHORT).await;
    for start in [format!("{HEAD}x-slow: "), format!("{HEAD}content-length: 999999\r\n\r\n")] {
        let mut stream = connect(&app, &start).await;
        eventually(async || stream.write_all(b"a").await.is_err()).await;
    }
}

#[tokio::test]
async fn a_late_body_is_told_the_limit() {
    let app = App::start().await;
    let stream = connect(&app, &format!("{HEAD}content-length: 99\r\n\r\n{{")).await;
    app.modern().assert_served().await;
    skip(31).await;
    assert_mentions(&until_closed(stream).await, &["408", "stall_timeout"]);
}

#[tokio::test]
async fn a_chunked_body_is_read_up_to_message_bytes() {
    let app = App::limited(|limits| limits.message_bytes = 200).await;
    let head = format!("{HEAD}connection: close\r\ntransfer-encoding: chunked\r\n\r\n");
    let chunks = |text: &str| text.chars().map(|one| format!("1\r\n{one}\r\n")).collect::<String>();
    let handshake = request(1, "initialize", json!({"protocolVersion": "2025-03-26"})).to_string();
    let whole = connect(&app, &format!("{head}{}0\r\n\r\n", chunks(&handshake))).await;
    assert_mentions(&until_closed(whole).await, &["200 OK", "2025-03-26"]);
    let endless = connect(&app, &format!("{head}{}", chunks(&" ".repeat(201)))).await;
    assert_mentions(&until_closed(endless).await, &["413", "message_bytes"]);
}

#[tokio::test]
async fn an_oversized_body_is_refused_before_it_is_sent() {
    let app = App::start().await;
    let head = format!("{HEAD}expect: 100-continue\r\ncontent-length: 99999999999\r\n\r\n");
    let answer = until_closed(connect(&app, &head).await).await;
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("message_bytes"), "{answer}");
}

#[tokio::test]
async fn an_idle_connection_is_closed_and_an_open_stream_is_not() {
    let app = App::limited(|limits| limits.idle_timeout = SHORT).await;
    let mut changes = app.modern().listen().await;
    let idle = connect(&app, "GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n").await;
    assert_mentions(&until_closed(idle).await, &["200 OK"]);
    app.change_tools();
    changes.message().await;
}

#[tokio::test]
async fn a_client_that_stops_reading_holds_nobody_up_and_its_stream_ends_without_a_gap() {
    const STEPS: usize = 2000;
    for generation in [Generation::Sse, Generation::Streamable2025, Generation::Streamable2026] {
        let app = App::start().await;
        let flood = json!({"steps": STEPS, "bytes": 30_000});
        let mut stream = match generation {
            Generation::Sse => {
                let (line, stream) = app.client().line("2025-06-18").await;
                line.follow("flood", flood).await.accepted().await;
                stream
            }
            Generation::Streamable2025 => app.session().await.follow("flood", flood).await,
            _ => app.modern().follow("flood", flood).await,
        };
        for _ in 0..200 {
            app.modern().assert_served().await;
            skip(8).await;
            if !app.tools.journal().is_empty() {
                break;
            }
        }
        app.tools.until("ended").await;
        let seen = stream.rest().await;
        assert!(seen.len() < STEPS, "{generation:?}");
        for (report, step) in seen.iter().zip(1..) {
            assert_eq!(report["params"]["progress"], f64::from(step), "{generation:?}");
        }
    }
}

#[tokio::test]
async fn a_listener_that_falls_too_far_behind_is_closed() {
    let app =
        App::limited(|limits| (limits.unread_bytes, limits.replay_bytes) = (2000, 2000)).await;
    let line = app.client().line("2024-11-05").await.1;
    let streams = [app.modern().listen().await, app.session().await.listen().await, line];
    // Nothing can be written in between, since the server shares this thread.
    (0..100).for_each(|_| app.change_tools());
    for mut stream in streams {
        assert!(stream.rest().await.len() < 100);
    }
}
