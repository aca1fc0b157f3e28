//! What a proxy must not lose.

use mcp_types::{v2024_11_05 as first, v2025_11_25 as old, v2026_07_28 as new};
use serde_json::{Value, json};

use crate::{request_meta, round_trip};

/// Numbers of every kind, since `arbitrary_precision` changes how serde passes them on.
fn anything() -> Value {
    json!([null, true, -1, 0.25, 1.0, 1e300, u64::MAX, i64::MIN, "é\n", {"z": {}, "a": []}])
}

#[test]
fn meta_keeps_foreign_keys_beside_its_own() {
    let mut meta = request_meta();
    meta["com.example/trace"] = anything();
    meta["progressToken"] = json!(4);
    let request =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": meta}});
    let new::ClientRequest::ListTools(request) = round_trip(request) else {
        panic!("another method")
    };
    assert_eq!(request.params.meta.progress_token, Some(4.into()));
    assert_eq!(Value::Object(request.params.meta.extra), json!({"com.example/trace": anything()}));
}

#[test]
fn the_oldest_requests_keep_the_meta_that_they_inherit() {
    let params = json!({"name": "add", "_meta": {"progressToken": "p", "other": anything()}});
    let request: first::CallToolRequest =
        round_trip(json!({"method": "tools/call", "params": params}));
    assert_eq!(request.params.meta.unwrap().progress_token, Some("p".into()));
}

#[test]
fn a_tool_schema_keeps_every_keyword() {
    let schema =
        json!({"type": "object", "$defs": {"n": {"maximum": 1.5}}, "additionalProperties": false});
    round_trip::<first::Tool>(json!({"name": "add", "inputSchema": schema}));
    round_trip::<old::Tool>(json!({"name": "add", "inputSchema": schema, "outputSchema": schema}));
    round_trip::<new::Tool>(
        json!({"name": "add", "inputSchema": schema, "outputSchema": {"type": "array"}}),
    );
}

#[test]
fn extensions_survive() {
    round_trip::<old::ServerCapabilities>(json!({"extensions": {"com.example/x": {}}}));
    round_trip::<new::ClientCapabilities>(
        json!({"extensions": {"com.example/x": {"a": anything()}}}),
    );
    round_trip::<new::SubscriptionFilter>(json!({"toolsListChanged": true, "taskIds": ["t"]}));
    let result: new::BaseResult = round_trip(json!({"resultType": "task", "taskId": "t"}));
    assert_eq!(result.result_type, new::ResultType::Other("task".into()));
}

#[test]
fn null_is_a_value_where_any_json_is() {
    let result: new::CallToolResult =
        round_trip(json!({"resultType": "complete", "content": [], "structuredContent": null}));
    assert_eq!(result.structured_content, Some(Value::Null));
    let error: new::ErrorObject = round_trip(json!({"code": 1, "message": ""}));
    assert_eq!(error.data, None);
}

#[test]
fn a_number_keeps_its_form() {
    for priority in [json!(1), json!(1.0), json!(0.1)] {
        round_trip::<new::ContentBlock>(
            json!({"type": "text", "text": "", "annotations": {"priority": priority}}),
        );
    }
}

#[test]
fn a_number_beyond_64_bits_survives_as_well_as_in_a_value() {
    let text = r#"{"method":"ping","params":{"_meta":{"big":100000000000000000000}}}"#;
    round_trip::<first::ClientRequest>(serde_json::from_str(text).unwrap());
}
