//! What a `Ctx` tells of its request.

use mcp_server::{Caller, Server, Transport};
use serde_json::{Value, json};

use crate::support::*;

const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

fn reporter() -> Server {
    server().mount(simple("report", |ctx| async move {
        let trace = ctx.trace_context();
        let report = json!({
            "team": ctx.header("X-Team"),
            "app": ctx.query("app"),
            "folder": ctx.meta("com.example/folder"),
            "id": ctx.request_id(),
            "session": ctx.session_id().map(|id| id.to_string()),
            "trace": trace.map(|trace| (trace.traceparent, trace.tracestate)),
        });
        report.to_string()
    }))
}

async fn report(wire: &mut Wire, meta: Value) -> Value {
    serde_json::from_str(text(&wire.call_with(json!({"name": "report", "_meta": meta})).await))
        .unwrap()
}

#[tokio::test]
async fn a_handler_reads_headers_query_meta_id_and_trace() {
    let headers = [
        ("x-team", "red"),
        ("x-team", "blue"),
        ("traceparent", "header"),
        ("authorization", "Bearer k"),
    ];
    let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
    let caller = Caller::new(Transport::Custom)
        .with_request(&http::HeaderMap::from_iter(headers), Some("x=1&app=caf%C3%A9+bar&app=2"));
    assert!(!format!("{caller:?}").contains("Bearer"));
    for revision in [OLD, NEW] {
        let mut wire = Wire::open_as(&reporter(), revision, caller.clone()).await;
        let meta = json!({"com.example/folder": {"path": "/tmp"}, "traceparent": PARENT, "tracestate": "a=1"});
        let seen = report(&mut wire, meta).await;
        assert_eq!((&seen["team"], &seen["app"]), (&json!("red, blue"), &json!("café bar")));
        assert_eq!(
            (&seen["folder"], &seen["trace"]),
            (&json!({"path": "/tmp"}), &json!([PARENT, "a=1"]))
        );
        assert_eq!(seen["id"], if revision == OLD { 2 } else { 1 });
        assert_eq!(report(&mut wire, json!({})).await["trace"], json!(["header", null]));
    }
    let bare = report(&mut Wire::open(&reporter(), NEW).await, json!({})).await;
    assert!(["team", "app", "folder", "trace"].iter().all(|key| bare[key].is_null()), "{bare}");
}

#[tokio::test]
async fn a_session_id_is_stable_distinct_and_only_where_there_is_a_session() {
    let server = reporter();
    let (mut one, mut other) = (Wire::open(&server, OLD).await, Wire::open(&server, OLD).await);
    let first = report(&mut one, json!({})).await["session"].clone();
    assert_eq!(first.as_str().unwrap().len(), 32);
    assert_eq!(report(&mut one, json!({})).await["session"], first);
    assert_ne!(report(&mut other, json!({})).await["session"], first);
    // The same connection can also speak 2026-07-28.
    one.revision = NEW;
    assert_eq!(report(&mut one, json!({})).await["session"], Value::Null);
}

#[tokio::test]
async fn the_test_client_sends_headers() {
    let team = simple("team", |ctx| async move {
        format!("{:?}", ["x-team", "x-site"].map(|name| ctx.header(name)))
    });
    let mut client =
        client(&server().mount(team), NEW).header("X-Team", "red").header("x-site", "Oslo");
    assert_eq!(
        client.call("team", json!({})).await.unwrap().text(),
        r#"[Some("red"), Some("Oslo")]"#
    );
}
