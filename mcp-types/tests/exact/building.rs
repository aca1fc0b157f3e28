//! Constructors, `Default` and the traits of methods.

use mcp_types::{
    Revision,
    exact::{Framed, Method, RequestMethod},
    v2025_06_18 as old, v2026_07_28 as new,
};
use serde_json::json;

use crate::{encoded, request_meta, round_trip};

#[test]
fn constructors_fill_in_the_fixed_fields() {
    let meta = new::RequestMetaObject::new(Default::default(), Revision::V2026_07_28);
    let request = new::CallToolRequest::new("a", new::CallToolRequestParams::new("add", meta));
    let params = json!({"name": "add", "_meta": request_meta()});
    assert_eq!(
        encoded(&request),
        json!({"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": params})
    );

    let result = new::CallToolResult::new(vec![new::TextContent::new("3").into()]);
    assert_eq!(
        encoded(&result),
        json!({"resultType": "complete", "content": [{"type": "text", "text": "3"}]})
    );
    assert_eq!(encoded(&new::ParseError::new("no")), json!({"code": -32700, "message": "no"}));
}

#[test]
fn a_result_that_needs_input_says_so_by_default() {
    assert_eq!(
        encoded(&new::InputRequiredResult::default()),
        json!({"resultType": "input_required"})
    );
    assert_eq!(encoded(&new::EmptyResult::default()), json!({"resultType": "complete"}));
}

#[test]
fn a_request_type_knows_its_method_params_and_result() {
    fn method<R: RequestMethod<Params = P, Result = A>, P, A>() -> &'static str {
        R::METHOD
    }
    assert_eq!(
        method::<old::CallToolRequest, old::CallToolRequestParams, old::CallToolResult>(),
        "tools/call"
    );
    assert_eq!(
        method::<new::CallToolRequest, new::CallToolRequestParams, new::CallToolOutcome>(),
        "tools/call"
    );
    assert_eq!(
        method::<old::SetLevelRequest, old::SetLevelRequestParams, old::EmptyResult>(),
        "logging/setLevel"
    );
    assert_eq!(old::InitializedNotification::METHOD, "notifications/initialized");
}

#[test]
fn an_older_message_can_be_framed() {
    let params = json!({"progressToken": 1, "progress": 0.5, "total": 2});
    let progress: Framed<old::ProgressNotification> =
        round_trip(json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}));
    assert_eq!(progress.id, None);

    let ping: Framed<old::ClientRequest> =
        round_trip(json!({"jsonrpc": "2.0", "id": 7, "method": "ping"}));
    assert_eq!(ping, Framed::request(7, old::PingRequest::default().into()));
}

#[test]
fn log_levels_are_ordered_by_severity() {
    use new::LoggingLevel::*;
    assert!([Debug, Info, Notice, Warning, Error, Critical, Alert, Emergency].is_sorted());
}

#[test]
fn the_derived_schema_has_the_wire_names() {
    let schema = schemars::schema_for!(old::ImageContent).to_value();
    assert_eq!(schema["required"], json!(["type", "data", "mimeType"]));
    assert_eq!(schema["properties"]["type"]["const"], "image");
}
