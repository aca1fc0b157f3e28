//! What the log gets, and what it never does.

use std::{
    io,
    sync::{Arc, Mutex},
};

use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::*;

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl io::Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn tokens_arguments_and_session_ids_never_reach_the_log() {
    let captured = Captured::default();
    let (writer, subscriber) = (captured.clone(), tracing_subscriber::fmt());
    let subscriber =
        subscriber.with_max_level(tracing::Level::TRACE).with_span_events(FmtSpan::CLOSE);
    // With a single subscriber, a test on another thread could switch a log line off for all.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let _scope =
        tracing::subscriber::set_default(subscriber.with_writer(move || writer.clone()).finish());

    let app = App::with(|http| http.auth(tokens())).await;
    let ada = app.client().token("good.ada.HUSH");
    let (session, (line, _stream)) =
        (ada.initialize("2025-11-25").await, ada.line("2024-11-05").await);
    let traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    for client in [&ada.modern(), &session, &line] {
        let params = json!({"name": "measure", "arguments": {"text": "HUSH"}, "_meta": {"traceparent": traceparent}});
        client.request("tools/call", params).await.body().await;
        client.call("add", json!({"a": "HUSH", "HUSH": 1})).await.body().await;
        client.call("route", json!({"region": "HUSH"})).await.body().await;
        client.request("resources/read", json!({"uri": "note://HUSH"})).await.body().await;
        client.send("POST", r#"{"HUSH"#).await.body().await;
        for token in ["forged.HUSH", "down.HUSH"] {
            client.token(token).add().await.body().await;
        }
    }

    let log = String::from_utf8(captured.0.lock().unwrap().clone()).unwrap();
    assert_mentions(
        &log,
        &["mcp.method.name=\"tools/call\"", "gen_ai.tool.name=\"measure\"", traceparent],
    );
    assert_mentions(&log, &["a token could not be verified", "/check/[token]"]);
    for hidden in ["HUSH", session.session_id(), line.path.rsplit('=').next().unwrap()] {
        assert!(!log.contains(hidden), "{hidden} is in:\n{log}");
    }
}
