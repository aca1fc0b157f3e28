//! A decode error names the field.

use std::fmt::Debug;

use mcp_types::{exact::decode, ext_tasks, v2025_06_18 as old, v2026_07_28 as new};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::task;

#[track_caller]
fn refuses<T: DeserializeOwned + Debug>(json: Value, expected: &str) {
    let error = decode::<T>(json).unwrap_err().to_string();
    assert!(error.starts_with(expected), "{error}");
}

#[test]
fn inside_a_request_that_was_chosen_by_its_method() {
    let call = |params| json!({"method": "tools/call", "params": params});
    refuses::<old::ClientRequest>(call(json!({})), "params: missing field `name`");
    refuses::<old::ClientRequest>(call(json!({"name": true})), "params.name: invalid type");

    let error = serde_json::from_str::<old::ClientRequest>(&call(json!({"name": []})).to_string());
    assert!(error.unwrap_err().to_string().starts_with("params.name: "));
}

#[test]
fn through_several_unions() {
    let resource = json!({"type": "resource", "resource": {"uri": "a:b", "blob": false}});
    refuses::<old::ServerResult>(
        json!({"content": [resource]}),
        "content[0]: resource: blob: invalid type",
    );
}

#[test]
fn a_tag_that_is_missing_or_unknown() {
    refuses::<old::ContentBlock>(json!({"text": "hi"}), "missing field `type`");
    refuses::<old::ContentBlock>(json!({"type": 1}), "type: expected a string");
    refuses::<old::ContentBlock>(json!({"type": "video"}), "unknown type `video`, expected `text`");
    refuses::<new::ClientRequest>(json!({"method": "initialize"}), "unknown method `initialize`");
}

#[test]
fn a_value_that_is_no_member_of_its_union() {
    refuses::<old::ResourceBody>(
        json!({"uri": "a:b"}),
        "invalid ResourceBody: expected a field `text`, or a field `blob`",
    );
    refuses::<old::RequestId>(json!(null), "invalid RequestId: expected a string, or a number");
}

#[test]
fn a_fixed_field_with_another_value() {
    refuses::<old::PingRequest>(
        json!({"method": "pong"}),
        r#"method: invalid value: string "pong", expected "ping""#,
    );
    refuses::<new::ParseError>(json!({"code": 1, "message": ""}), "code: invalid value");
}

#[test]
fn a_required_field_that_may_be_null_may_not_be_absent() {
    let mut working = task("working", json!({}));
    working.as_object_mut().unwrap().remove("ttlMs");
    refuses::<ext_tasks::Task>(working, "missing field `ttlMs`");
    refuses::<old::LoggingMessageNotificationParams>(
        json!({"level": "info"}),
        "missing field `data`",
    );
}
