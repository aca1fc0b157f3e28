//! JSON that is already written.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::finite::Finite;

/// One JSON value, written on one line, that the encoder copies without looking at it again.
///
/// ```
/// use mcp_types::json::JsonText;
///
/// assert_eq!(JsonText::new(&[1, 2])?.as_bytes(), b"[1,2]");
/// assert!(JsonText::new(&f64::NAN).is_err());
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct JsonText(pub(crate) Vec<u8>);

impl JsonText {
    /// Serializes a value. NaN and infinity are errors, not `null`.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> serde_json::Result<Self> {
        let json = serde_json::to_vec(value)?;
        // Only a `null` can be one of them in disguise, so only then is the value looked at again.
        if memchr::memmem::find(&json, b"null").is_some() {
            value.serialize(Finite)?;
        }
        Ok(Self::on_one_line(json))
    }

    /// A `RawValue` can bring line breaks, which would end a stdio line or an event early.
    fn on_one_line(mut json: Vec<u8>) -> Self {
        if memchr::memchr2(b'\n', b'\r', &json).is_some() {
            json.retain(|byte| !matches!(byte, b'\n' | b'\r'));
        }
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
}

impl fmt::Debug for JsonText {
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

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        Ok(Self::on_one_line(raw.get().into()))
    }
}
