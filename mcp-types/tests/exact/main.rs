//! The exact types of each revision, used as a client or a proxy would use them.

mod building;
mod errors;
mod open_maps;
mod revisions;
mod unions;

use std::fmt::Debug;

use mcp_types::exact::decode;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// Decodes from text and from a tree, and checks that both encode back to `json`.
#[track_caller]
fn round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(json: Value) -> T {
    let value: T = serde_json::from_str(&json.to_string()).unwrap();
    assert_eq!(decode::<T>(json.clone()).unwrap(), value);
    assert_eq!(encoded(&value), json);
    value
}

/// What a peer reads when `value` is sent.
fn encoded(value: &impl Serialize) -> Value {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// The least `_meta` of a 2026-07-28 request.
fn request_meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

/// A task of the extension, with `more` beside the keys that every task has.
fn task(status: &str, mut more: Value) -> Value {
    more["taskId"] = json!("t");
    more["status"] = json!(status);
    more["createdAt"] = json!("2026-08-01T00:00:00Z");
    more["lastUpdatedAt"] = json!("2026-08-01T00:00:01Z");
    more["ttlMs"] = Value::Null;
    more
}
