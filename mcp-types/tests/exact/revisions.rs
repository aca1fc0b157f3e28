//! Each module holds its own revision's vocabulary and no other.

use mcp_types::{exact::decode, v2024_11_05, v2025_03_26, v2025_06_18, v2025_11_25, v2026_07_28};
use serde_json::json;

use crate::{encoded, round_trip};

#[test]
fn fields_of_later_revisions_are_tolerated_and_not_sent_on() {
    let result = json!({"content": [], "structuredContent": {"sum": 3}});
    let old: v2025_03_26::CallToolResult = decode(result.clone()).unwrap();
    assert_eq!(encoded(&old), json!({"content": []}));
    round_trip::<v2025_06_18::CallToolResult>(result);
}

#[test]
fn content_exists_from_the_revision_that_added_it() {
    let audio = json!({"type": "audio", "data": "AA==", "mimeType": "audio/wav"});
    assert!(decode::<v2024_11_05::ContentBlock>(audio.clone()).is_err());
    assert_eq!(round_trip::<v2025_03_26::ContentBlock>(audio).kind(), "audio");

    let link = json!({"type": "resource_link", "uri": "a:b", "name": "b"});
    assert!(decode::<v2025_03_26::ContentBlock>(link.clone()).is_err());
    assert_eq!(round_trip::<v2025_06_18::ContentBlock>(link).kind(), "resource_link");
}

#[test]
fn only_one_revision_has_batches() {
    use v2025_03_26::JsonRpcMessage::{BatchRequest, BatchResponse};

    let requests =
        json!([{"jsonrpc": "2.0", "id": 1, "method": "ping"}, {"jsonrpc": "2.0", "method": "x"}]);
    assert!(decode::<v2025_06_18::JsonRpcMessage>(requests.clone()).is_err());
    assert!(matches!(round_trip(requests), BatchRequest(batch) if batch.len() == 2));
    assert!(matches!(
        round_trip(json!([{"jsonrpc": "2.0", "id": 1, "result": {}}])),
        BatchResponse(_)
    ));
}

#[test]
fn core_tasks_belong_to_one_revision() {
    let request =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tasks/result", "params": {"taskId": "t"}});
    assert!(decode::<v2025_06_18::ClientRequest>(request.clone()).is_err());
    assert!(decode::<v2026_07_28::ClientRequest>(request.clone()).is_err());
    assert_eq!(round_trip::<v2025_11_25::ClientRequest>(request).method(), "tasks/result");
}

#[test]
fn what_did_not_change_is_one_type() {
    let role: v2024_11_05::Role = v2026_07_28::Role::User;
    let text: v2025_06_18::TextContent = v2026_07_28::TextContent::new("hi");
    let message = v2025_11_25::PromptMessage::new(role, text);
    assert_eq!(
        encoded(&message),
        json!({"role": "user", "content": {"type": "text", "text": "hi"}})
    );
}
