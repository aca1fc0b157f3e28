//! Unions without a tag decode to the variant that was meant.

use mcp_types::{ext_tasks, v2025_11_25 as old, v2026_07_28 as new};
use serde_json::json;

use crate::{round_trip, task};

#[test]
fn json_rpc_messages() {
    use new::JsonRpcMessage::*;

    let error = json!({"code": -32700, "message": "not JSON"});
    assert!(matches!(round_trip(json!({"jsonrpc": "2.0", "id": 1, "method": "m"})), Request(_)));
    assert!(matches!(round_trip(json!({"jsonrpc": "2.0", "method": "m"})), Notification(_)));
    assert!(matches!(round_trip(json!({"jsonrpc": "2.0", "error": error})), ErrorResponse(_)));
}

#[test]
fn the_empty_result_does_not_swallow_the_others() {
    use old::ServerResult::*;

    assert!(matches!(round_trip(json!({"tools": []})), ListTools(_)));
    assert!(matches!(round_trip(json!({"content": []})), CallTool(_)));
    assert!(matches!(round_trip(json!({"contents": []})), ReadResource(_)));
    assert!(matches!(round_trip(json!({"novel": 1})), Empty(_)));
}

#[test]
fn a_call_is_complete_or_needs_input() {
    use new::CallToolOutcome::*;

    let requests = json!({"where": {"method": "roots/list"}});
    assert!(matches!(
        round_trip(json!({"resultType": "input_required", "inputRequests": requests})),
        InputRequired(_)
    ));
    assert!(matches!(round_trip(json!({"resultType": "complete", "content": []})), CallTool(_)));
    assert!(matches!(round_trip(task("working", json!({"resultType": "task"}))), Other(_)));
}

#[test]
fn a_read_without_its_cache_hints_is_kept() {
    use new::ReadResourceOutcome::*;

    assert!(matches!(round_trip(json!({"resultType": "complete", "contents": []})), Other(_)));
    let hinted =
        json!({"resultType": "complete", "contents": [], "ttlMs": 0, "cacheScope": "private"});
    assert!(matches!(round_trip(hinted), ReadResource(_)));
}

#[test]
fn a_question_without_a_mode_is_a_form() {
    use new::ElicitRequestParams::*;

    let schema = json!({"type": "object", "properties": {}});
    assert!(matches!(round_trip(json!({"message": "", "requestedSchema": schema})), Form(_)));
    assert!(matches!(round_trip(json!({"message": "", "mode": "url", "url": "a:b"})), Url(_)));
}

#[test]
fn fields_of_a_form() {
    use new::PrimitiveSchemaDefinition::*;

    let options = json!([{"const": "a", "title": "A"}]);
    assert!(matches!(round_trip(json!({"type": "string"})), String(_)));
    assert!(matches!(round_trip(json!({"type": "integer", "minimum": 0})), Number(_)));
    assert!(matches!(
        round_trip(json!({"type": "string", "enum": ["a"]})),
        UntitledSingleSelectEnum(_)
    ));
    assert!(matches!(
        round_trip(json!({"type": "string", "enum": ["a"], "enumNames": ["A"]})),
        LegacyTitledEnum(_)
    ));
    assert!(matches!(
        round_trip(json!({"type": "array", "items": {"anyOf": options}})),
        TitledMultiSelectEnum(_)
    ));
}

#[test]
fn an_answer_can_hold_a_fraction() {
    let content = json!({"height": 1.75, "tags": ["a"], "sure": true});
    let new::InputResponse::Elicit(answer) =
        round_trip(json!({"action": "accept", "content": content}))
    else {
        panic!("another kind of answer")
    };
    assert!(
        matches!(&answer.content.unwrap()["height"], new::ElicitValue::Number(n) if n.as_f64() == Some(1.75))
    );
}

#[test]
fn a_task_has_what_belongs_to_its_status() {
    let more = json!({"resultType": "complete", "pollIntervalMs": 500, "error": {"code": -1, "message": "no"}});
    let result: ext_tasks::GetTaskResult = round_trip(task("failed", more));
    assert!(
        matches!(result.details, ext_tasks::DetailedTask::Failed(task) if task.error.code == -1)
    );
}
