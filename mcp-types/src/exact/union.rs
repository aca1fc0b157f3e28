//! Decodes a union by choosing its variant first.
//!
//! serde's `untagged` tries each variant in turn, and can only report that none fitted. Here the
//! one variant that was meant reports what is wrong with the value.

use std::fmt;

use serde::de::Error;
use serde_json::Value;

/// Something that shows which variant a value is meant to be.
#[allow(dead_code, reason = "no one revision uses every sign")]
pub(crate) enum Sign {
    /// This key holds one of these strings.
    Is(&'static str, &'static [&'static str]),
    /// There is a value at this path of keys and indexes.
    Has(&'static [&'static str]),
    Array,
    Boolean,
    Number,
    Object,
    Text,
}

impl Sign {
    pub(crate) fn shows_in(&self, json: &Value) -> bool {
        match self {
            Self::Is(key, values) => json[key].as_str().is_some_and(|text| values.contains(&text)),
            Self::Has(path) => (path.iter())
                .try_fold(json, |json, step| match json {
                    Value::Array(items) => items.get(step.parse::<usize>().ok()?),
                    _ => json.get(step),
                })
                .is_some(),
            Self::Array => json.is_array(),
            Self::Boolean => json.is_boolean(),
            Self::Number => json.is_number(),
            Self::Object => json.is_object(),
            Self::Text => json.is_string(),
        }
    }
}

impl fmt::Display for Sign {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Is(key, values) => write!(formatter, "a `{key}` of `{}`", values.join("` or `")),
            Self::Has(path) => write!(formatter, "a field `{}`", path.join(".")),
            Self::Array => formatter.write_str("an array"),
            Self::Boolean => formatter.write_str("a boolean"),
            Self::Number => formatter.write_str("a number"),
            Self::Object => formatter.write_str("an object"),
            Self::Text => formatter.write_str("a string"),
        }
    }
}

/// The error for a value that shows the signs of no variant.
pub(crate) fn no_signs<E: Error>(union: &str, variants: &[&[Sign]]) -> E {
    let describe =
        |signs: &&[Sign]| Vec::from_iter(signs.iter().map(Sign::to_string)).join(" with ");
    let expected = Vec::from_iter(variants.iter().map(describe)).join(", or ");
    E::custom(format_args!("invalid {union}: expected {expected}"))
}

/// The string at `key`, which names the variant.
pub(crate) fn tag<'a, E: Error>(json: &'a Value, key: &'static str) -> Result<&'a str, E> {
    let tag = json.get(key).ok_or_else(|| E::missing_field(key))?;
    tag.as_str().ok_or_else(|| E::custom(format_args!("{key}: expected a string")))
}

/// Implements `Deserialize` by the string at one key, and a method that returns that string.
macro_rules! choose_by_tag {
    ($union:ident::$getter:ident, $key:literal: $($tag:literal => $variant:ident($ty:ty),)*) => {
        impl $union {
            #[doc = concat!("The value of `", $key, "` on the wire.")]
            pub fn $getter(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $tag,)*
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $union {
            fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
                use serde::de::Error;

                let json = serde_json::Value::deserialize(json)?;
                match $crate::exact::tag(&json, $key)? {
                    $($tag => $crate::exact::decode(json).map(Self::$variant).map_err(Error::custom),)*
                    other => Err(Error::custom(format_args!(
                        "unknown {} `{other}`, expected `{}`",
                        $key,
                        [$($tag),*].join("`, `"),
                    ))),
                }
            }
        }

        $crate::exact::from_variants!($union: $($variant($ty))*);
    };
}
pub(crate) use choose_by_tag;

/// Implements `Deserialize` by the first variant whose [`Sign`]s all show.
macro_rules! choose_by_signs {
    ($union:ident: $($signs:expr => $variant:ident($ty:ty),)*) => {
        impl<'de> serde::Deserialize<'de> for $union {
            fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
                use serde::de::Error;
                use $crate::exact::Sign::*;

                let json = serde_json::Value::deserialize(json)?;
                $(if $signs.iter().all(|sign| sign.shows_in(&json)) {
                    return $crate::exact::decode(json).map(Self::$variant).map_err(Error::custom);
                })*
                Err($crate::exact::no_signs(stringify!($union), &[$(&$signs),*]))
            }
        }

        $crate::exact::from_variants!($union: $($variant($ty))*);
    };
}
pub(crate) use choose_by_signs;

macro_rules! from_variants {
    ($union:ident: $($variant:ident($ty:ty))*) => {$(
        impl From<$ty> for $union {
            fn from(value: $ty) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
pub(crate) use from_variants;
