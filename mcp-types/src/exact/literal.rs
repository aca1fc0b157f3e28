//! Types that have exactly one value on the wire.

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, Unexpected},
};

/// The error code `CODE`, and no other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code<const CODE: i64>;

impl<const CODE: i64> Serialize for Code<CODE> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i64(CODE)
    }
}

impl<'de, const CODE: i64> Deserialize<'de> for Code<CODE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match i64::deserialize(deserializer)? {
            code if code == CODE => Ok(Self),
            code => Err(Error::invalid_value(Unexpected::Signed(code), &CODE.to_string().as_str())),
        }
    }
}

#[cfg(feature = "schemars")]
impl<const CODE: i64> schemars::JsonSchema for Code<CODE> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Code{CODE}").into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "integer", "const": CODE})
    }
}

pub(crate) fn expect_text<'de, D: Deserializer<'de>>(
    json: D,
    expected: &str,
) -> Result<(), D::Error> {
    match String::deserialize(json)? {
        text if text == expected => Ok(()),
        text => {
            Err(Error::invalid_value(Unexpected::Str(&text), &format!("{expected:?}").as_str()))
        }
    }
}

/// Declares a unit struct for each fixed string.
macro_rules! literals {
    ($($name:ident = $text:literal,)*) => {$(
        #[doc = concat!("The string `", $text, "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str($text)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
                $crate::exact::expect_text(json, $text).map(|()| Self)
            }
        }

        #[cfg(feature = "schemars")]
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                $text.into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "const": $text})
            }
        }
    )*};
}
pub(crate) use literals;
