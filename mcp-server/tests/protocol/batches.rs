//! Batches.

use mcp_server::Revision::V2025_03_26;
use serde_json::{Value, json};

use crate::support::*;

fn ping(id: u64) -> Value {
    request(id, "ping", json!({}))
}

#[tokio::test]
async fn only_2025_03_26_has_batches() {
    for revision in ALL {
        let mut wire = Wire::open(&server(), revision).await;
        wire.write(json!([ping(5)]));
        match wire.next().await {
            reply if revision == V2025_03_26 => assert_eq!(column(&reply, "id"), json!([5])),
            reply => assert_error(&reply, -32600, "2025-03-26"),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_member_is_answered_for_itself() {
    let mut wire = Wire::open(&server(), V2025_03_26).await;
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let again = request(7, "initialize", hello("2025-06-18", &json!({})));
    wire.write(json!([
        ping(5),
        notification,
        1,
        request(6, "nothing", json!({})),
        again,
        [ping(8)]
    ]));
    let replies = wire.next().await;
    assert_eq!(column(&replies, "id"), json!([5, null, 6, 7, null]));
    let codes = column(&column(&replies, "error"), "code");
    assert_eq!(codes, json!([null, -32600, -32601, -32600, -32600]));

    wire.write(json!([notification, notification]));
    wire.assert_quiet().await;
    wire.write(json!([]));
    assert_error(&wire.next().await, -32600, "at least one");
}

#[tokio::test(start_paused = true)]
async fn members_can_ask_and_be_cancelled() {
    let roots = simple("roots", |ctx| async move { ctx.roots("roots").await.map(|all| all.len()) });
    let server = server().mount(roots).mount(hanger(&Counter::default()));
    let mut wire = Wire::open(&server, V2025_03_26).await;
    let call = |id, tool| request(id, "tools/call", json!({ "name": tool }));
    wire.write(json!([call(5, "hang"), call(6, "roots")]));
    let question = wire.next().await;
    wire.write(json!([{"jsonrpc": "2.0", "id": question["id"], "result": {"roots": []}}]));
    wire.assert_quiet().await;
    wire.cancel(5);
    let replies = wire.next().await;
    assert_eq!((column(&replies, "id"), text(&replies[0])), (json!([6]), "0"));
}
