//! What the modules of exact types, such as `v2026_07_28`, have in common.

mod framed;
mod literal;
mod union;

use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::Value;

pub use self::{framed::Framed, literal::Code};
pub(crate) use self::{
    literal::{expect_text, literals},
    union::{Sign, choose_by_signs, choose_by_tag, from_variants, no_signs, tag},
};

/// A request or a notification: ties the name of a method to its parameters.
pub trait Method: Serialize + DeserializeOwned {
    /// The value of `method` on the wire.
    const METHOD: &str;
    /// The type of `params`.
    type Params: Serialize + DeserializeOwned;
}

/// A request: also ties the method to its result.
///
/// ```
/// use mcp_types::exact::{RequestMethod, decode};
/// use mcp_types::v2025_06_18::ListToolsRequest;
/// use serde_json::{Value, json};
///
/// fn answer<R: RequestMethod>(_request: &R, result: Value) -> serde_json::Result<R::Result> {
///     decode(result)
/// }
///
/// let page = answer(&ListToolsRequest::default(), json!({"tools": []}))?;
/// assert!(page.tools.is_empty());
/// # Ok::<(), serde_json::Error>(())
/// ```
pub trait RequestMethod: Method {
    /// The type of the response's `result`, unless the request runs as a task.
    type Result: Serialize + DeserializeOwned;
}

/// Like [`serde_json::from_value`], but an error starts with the path of the faulty field.
///
/// ```
/// use mcp_types::{exact::decode, v2025_06_18::Tool};
///
/// let tool = serde_json::json!({"name": "add", "inputSchema": {"type": "object", "required": 1}});
/// let error = decode::<Tool>(tool).unwrap_err();
/// assert!(error.to_string().starts_with("inputSchema.required: invalid type"));
/// ```
pub fn decode<T: DeserializeOwned>(json: Value) -> serde_json::Result<T> {
    // A tree hands these over as 128-bit integers, which `#[serde(flatten)]` refuses. Text does not.
    let decoded = if has_wide_integer(&json) {
        let text = json.to_string();
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))
    } else {
        serde_path_to_error::deserialize(json)
    };
    decoded.map_err(serde::de::Error::custom)
}

/// Whether there is an integer beyond 64 bits, which takes serde_json's `arbitrary_precision`.
fn has_wide_integer(json: &Value) -> bool {
    match json {
        Value::Number(number) => !(number.is_i64() || number.is_u64() || number.is_f64()),
        Value::Array(items) => items.iter().any(has_wide_integer),
        Value::Object(members) => members.values().any(has_wide_integer),
        _ => false,
    }
}

/// Reads `null` as a value, where serde would take it for an absent one.
pub(crate) fn present<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(json).map(Some)
}
