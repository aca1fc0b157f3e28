//! JSON that is already written.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, MapAccess, Visitor},
};
use serde_json::{Map, Value, value::RawValue};

use super::{DecodeError, Node, escape_line_ends, strict};

/// How deep [`JsonText::to_node`] reads. It is far above any limit on messages, and within a
/// thread's stack.
const MAX_DEPTH: usize = 512;

/// The name under which `serde_json` hands over a value's text.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// One JSON value, written on one line, that the encoder copies without looking at it again.
///
/// ```
/// use mcp_types::json::JsonText;
///
/// assert_eq!(JsonText::new(&[1, 2])?.as_bytes(), b"[1,2]");
/// assert!(JsonText::new(&f64::NAN).is_err());
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct JsonText(pub(crate) Vec<u8>);

impl JsonText {
    /// Serializes a value. NaN and infinity are errors, not `null`.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> serde_json::Result<Self> {
        strict::to_vec(value).map(Self::on_one_line)
    }

    /// `{}`.
    pub fn empty_object() -> Self {
        Self(b"{}".to_vec())
    }

    /// A `RawValue` can bring line breaks, which would end a stdio line or an event early.
    fn on_one_line(mut json: Vec<u8>) -> Self {
        if memchr::memchr2(b'\n', b'\r', &json).is_some() {
            json.retain(|byte| !matches!(byte, b'\n' | b'\r'));
        }
        escape_line_ends(&mut json, 0);
        Self(json)
    }

    /// The JSON, as UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The JSON.
    pub fn as_str(&self) -> &str {
        simdutf8::basic::from_utf8(&self.0).expect("JSON is written as UTF-8")
    }

    /// Whether the value is an object.
    pub fn is_object(&self) -> bool {
        self.0.starts_with(b"{")
    }

    /// Reads the value. It fails beyond 512 levels of nesting, and on half a surrogate pair.
    pub fn to_node(&self) -> Result<Node<'_>, DecodeError> {
        Node::parse(&self.0, MAX_DEPTH).map_err(de::Error::custom)
    }
}

impl From<&Node<'_>> for JsonText {
    fn from(node: &Node<'_>) -> Self {
        let mut json = Vec::with_capacity(128);
        node.write(&mut json);
        escape_line_ends(&mut json, 0);
        // This text may be kept for long.
        json.shrink_to_fit();
        Self(json)
    }
}

impl From<&Value> for JsonText {
    fn from(value: &Value) -> Self {
        Self::new(value).expect("a `Value` is JSON")
    }
}

impl From<Value> for JsonText {
    fn from(value: Value) -> Self {
        Self::from(&value)
    }
}

impl fmt::Debug for JsonText {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

impl fmt::Display for JsonText {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

impl Serialize for JsonText {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_slice(&self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

/// Takes the text itself from `serde_json`, so that every digit is kept. Any other deserializer,
/// such as the one behind `#[serde(untagged)]`, is read as a value.
impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(RAW_VALUE, TextVisitor)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = JsonText;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<JsonText, D::Error> {
        Value::deserialize(inner).map(JsonText::from)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<JsonText, A::Error> {
        let mut members = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            if key == RAW_VALUE {
                let raw = RawValue::from_string(access.next_value()?).map_err(de::Error::custom)?;
                return Ok(JsonText::on_one_line(raw.get().into()));
            }
            members.insert(key, access.next_value()?);
        }
        Ok(Value::Object(members).into())
    }
}
