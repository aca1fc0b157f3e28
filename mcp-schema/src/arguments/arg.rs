//! The typed description of a handler's parameters.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet, LinkedList, VecDeque},
    num::NonZero,
    path::PathBuf,
    sync::Arc,
};

use mcp_types::json::{DecodeError, Node};
use schemars::{JsonSchema, SchemaGenerator};
use serde::{
    Serialize,
    de::{DeserializeOwned, Deserializer, Error as _, Visitor},
};
use serde_json::Value;

use super::{headers::HEADER_KEYWORD, param::Param, reader::Reader};

/// A type that a handler can take.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument",
    label = "this type needs `Deserialize` and `JsonSchema`",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to your type; for another crate's, turn on its feature in schemars"
)]
pub trait Argument: DeserializeOwned + JsonSchema + 'static {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + 'static> Argument for T {}

macro_rules! markers {
    ($($(#[$attribute:meta])* $name:ident: $($ty:ty),* $(; $($generic:ty),*)?;;)*) => {$(
        $(#[$attribute])*
        pub trait $name {}
        $(#[diagnostic::do_not_recommend] impl $name for $ty {})*
        $($(#[diagnostic::do_not_recommend] impl<T> $name for $generic {})*)?
        #[diagnostic::do_not_recommend]
        impl<T: $name> $name for Option<T> {}
    )*};
}

markers! {
    /// A type that `min` and `max` apply to. Implement it for a wrapper of a number.
    #[diagnostic::on_unimplemented(
        message = "`min` and `max` apply to numbers, not to `{Self}`",
        label = "not a number",
        note = "for text use `min_length` and `max_length`, for a list `min_items` and `max_items`"
    )]
    Numeric: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64,
        NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>, NonZero<i8>,
        NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<isize>, serde_json::Number;;

    /// A type that lengths and patterns apply to. Implement it for a wrapper of a string.
    #[diagnostic::on_unimplemented(
        message = "`min_length`, `max_length` and `pattern` apply to text, not to `{Self}`",
        label = "not text",
        note = "for a number use `min` and `max`, for a list `min_items` and `max_items`"
    )]
    Text: String, Box<str>, Arc<str>, Cow<'static, str>, PathBuf;;

    /// A type that item counts apply to. Implement it for a wrapper of a list.
    #[diagnostic::on_unimplemented(
        message = "`min_items` and `max_items` apply to lists, not to `{Self}`",
        label = "not a list",
        note = "for a number use `min` and `max`, for text `min_length` and `max_length`"
    )]
    List: ; Vec<T>, VecDeque<T>, LinkedList<T>, BTreeSet<T>, HashSet<T>, Box<[T]>;;

    /// A type that can be mirrored in an HTTP header. Implement it for an enum without data.
    #[diagnostic::on_unimplemented(
        message = "`header` applies to text, integers and booleans, not to `{Self}`",
        label = "MCP cannot mirror this in a header",
        note = "remove `header`, or take a `String`, an integer or a `bool`; for an enum of names, implement `HeaderValue`"
    )]
    HeaderValue: String, Box<str>, bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize;;
}

/// One parameter of a handler, of type `T`. `#[arg(..)]` expands to these methods.
///
/// ```
/// # use mcp_schema::Arg;
///
/// let args = (Arg::<String>::new("word"), Arg::<usize>::new("times").default(2).max(10));
/// ```
#[must_use]
pub struct Arg<T> {
    param: Param,
    decode: fn(Node<'_>) -> Result<T, DecodeError>,
}

impl<T> std::fmt::Debug for Arg<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.param.fmt(out)
    }
}

fn decode<T: DeserializeOwned>(value: Node<'_>) -> Result<T, DecodeError> {
    T::deserialize(value)
}

impl<T> Arg<T> {
    /// A parameter with this name. It is required, unless `T` is an `Option` or it gets a default.
    pub fn new(name: impl Into<String>) -> Self
    where
        T: Argument,
    {
        let mut arg = Self::with_schema(SchemaGenerator::subschema_for::<T>);
        arg.param.name = Some(name.into());
        arg.param.is_option = T::deserialize(Absent).is_ok();
        arg
    }

    /// A parameter whose fields are arguments of their own. An `Option` is `None` if none is given.
    pub fn flattened() -> Self
    where
        T: Argument,
    {
        let mut arg = Self::with_schema(T::json_schema);
        arg.param.is_option = T::deserialize(Absent).is_ok();
        arg
    }

    /// A parameter that takes all the arguments of a hand-written schema.
    #[doc(hidden)]
    pub fn all_arguments() -> Self
    where
        T: DeserializeOwned,
    {
        Self::with_schema(|_| true.into())
    }

    fn with_schema(schema: crate::profile::SchemaFn) -> Self
    where
        T: DeserializeOwned,
    {
        Self { param: Param::new::<T>(schema), decode: decode::<T> }
    }

    fn keyword(mut self, keyword: &str, value: impl Serialize) -> Self {
        // By way of text, `0.1_f32` stays 0.1. The first step refuses integers that would not last.
        let text = serde_json::to_value(&value).and_then(|_| serde_json::to_vec(&value));
        let value =
            text.map_err(|error| error.to_string()).and_then(|text| crate::profile::parse(&text));
        self.param.set(keyword, value);
        self
    }

    /// Says what the parameter is for.
    pub fn description(self, description: impl Into<String>) -> Self {
        self.keyword("description", description.into())
    }

    /// The value where the argument is absent or `null`.
    pub fn default(self, value: T) -> Self
    where
        T: Serialize,
    {
        self.keyword("default", value)
    }

    /// The least value.
    pub fn min(self, least: impl Numeric + Serialize) -> Self
    where
        T: Numeric,
    {
        self.keyword("minimum", least)
    }

    /// The greatest value.
    pub fn max(self, most: impl Numeric + Serialize) -> Self
    where
        T: Numeric,
    {
        self.keyword("maximum", most)
    }

    /// The fewest characters.
    pub fn min_length(self, least: usize) -> Self
    where
        T: Text,
    {
        self.keyword("minLength", least)
    }

    /// The most characters.
    pub fn max_length(self, most: usize) -> Self
    where
        T: Text,
    {
        self.keyword("maxLength", most)
    }

    /// A regular expression that must match somewhere in the text.
    pub fn pattern(self, pattern: &str) -> Self
    where
        T: Text,
    {
        self.keyword("pattern", pattern)
    }

    /// The fewest items.
    pub fn min_items(self, least: usize) -> Self
    where
        T: List,
    {
        self.keyword("minItems", least)
    }

    /// The most items.
    pub fn max_items(self, most: usize) -> Self
    where
        T: List,
    {
        self.keyword("maxItems", most)
    }

    /// Has 2026 clients mirror the value in the HTTP header `Mcp-Param-{name}`, for routing.
    pub fn header(self, name: &str) -> Self
    where
        T: HeaderValue,
    {
        self.keyword(HEADER_KEYWORD, Value::from(name))
    }
}

/// The parameters of a handler: `()`, an [`Arg`], or a tuple of such lists.
pub trait ArgList: Send + Sync + 'static {
    /// What the handler receives, in the same shape.
    type Values;

    #[doc(hidden)]
    fn params(&self) -> Vec<Param>;

    #[doc(hidden)]
    fn read(&self, reader: &mut Reader<'_, '_>) -> Option<Self::Values>;
}

impl<T: 'static> ArgList for Arg<T> {
    type Values = T;

    fn params(&self) -> Vec<Param> {
        vec![self.param.clone()]
    }

    fn read(&self, reader: &mut Reader<'_, '_>) -> Option<T> {
        reader.read(self.decode)
    }
}

macro_rules! tuples {
    ($(($($list:ident $at:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($list: ArgList),*> ArgList for ($($list,)*) {
            type Values = ($($list::Values,)*);

            fn params(&self) -> Vec<Param> {
                <[Vec<Param>]>::concat(&[$(self.$at.params()),*])
            }

            fn read(&self, reader: &mut Reader<'_, '_>) -> Option<Self::Values> {
                // All are read before any is unwrapped, so that every fault is reported.
                let values = ($(self.$at.read(reader),)*);
                Some(($(values.$at?,)*))
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

/// Stands for a missing argument, which only an `Option` takes.
struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, DecodeError> {
        Err(DecodeError::custom("missing"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
