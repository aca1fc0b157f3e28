//! [`Node`] to any `Deserialize` type, with the path of what went wrong.

use std::{borrow::Cow, fmt, vec};

use serde::de::{
    self, DeserializeSeed, Deserializer, IntoDeserializer, Visitor, value::MapAccessDeserializer,
};

use super::{Member, Node, strict::SERDE_JSON_NAMES};

/// Why a [`Node`] is not the type that was asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fault {
    path: String,
    reason: String,
}

impl DecodeError {
    /// Where, as in `.items[2].qty`. It is empty for the value itself.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// What the type objected to.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// The same error, seen from the object that holds the faulty value under `key`.
    #[cold]
    pub(crate) fn in_member(mut self, key: &str) -> Self {
        self.0.path.insert_str(0, &format!(".{key}"));
        self
    }

    /// The same error, seen from the array that holds the faulty value at `index`.
    #[cold]
    pub(crate) fn in_item(mut self, index: usize) -> Self {
        self.0.path.insert_str(0, &format!("[{index}]"));
        self
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path().trim_start_matches('.') {
            "" => out.write_str(self.reason()),
            path => write!(out, "`{path}`: {}", self.reason()),
        }
    }
}

impl std::error::Error for DecodeError {}

impl de::Error for DecodeError {
    #[cold]
    fn custom<T: fmt::Display>(reason: T) -> Self {
        Self(Box::new(Fault { path: String::new(), reason: reason.to_string() }))
    }
}

type Decoded<T> = Result<T, DecodeError>;

fn visit_text<'de, V: Visitor<'de>>(text: Cow<'de, str>, visitor: V) -> Decoded<V::Value> {
    match text {
        Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
        Cow::Owned(text) => visitor.visit_string(text),
    }
}

pub(super) enum Number {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

pub(super) fn number(digits: &str) -> Decoded<Number> {
    if let Ok(unsigned) = digits.parse() {
        return Ok(Number::Unsigned(unsigned));
    }
    if let Ok(signed) = digits.parse() {
        return Ok(Number::Signed(signed));
    }
    match digits.parse::<f64>() {
        Ok(float) if float.is_finite() => Ok(Number::Float(float)),
        _ => Err(de::Error::custom("number out of range")),
    }
}

/// Types whose digits must not pass through `f64`.
macro_rules! parsed_from_digits {
    ($($method:ident => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
            match &self {
                Self::Number(digits) if let Ok(value) = digits.parse() => visitor.$visit(value),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Bool(value) => visitor.visit_bool(value),
            Self::Number(_) if self == Self::SOME_NULL => visitor.visit_some(Self::Null),
            Self::Number(digits) => match number(&digits)? {
                Number::Unsigned(value) => visitor.visit_u64(value),
                Number::Signed(value) => visitor.visit_i64(value),
                Number::Float(value) => visitor.visit_f64(value),
            },
            Self::String(text) => visit_text(text, visitor),
            Self::Array(items) => {
                let mut items = Items { rest: items.into_iter(), read: 0 };
                let value = visitor.visit_seq(&mut items)?;
                match items.rest.len() {
                    0 => Ok(value),
                    more => Err(de::Error::invalid_length(items.read + more, &"fewer items")),
                }
            }
            Self::Object(members) => visitor.visit_map(Members::checked(members)?),
        }
    }

    parsed_from_digits! {
        deserialize_i128 => visit_i128,
        deserialize_u128 => visit_u128,
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        match self {
            Self::Null => visitor.visit_none(),
            Self::Number(_) if self == Self::SOME_NULL => visitor.visit_some(Self::Null),
            value => visitor.visit_some(value),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Decoded<V::Value> {
        // `RawValue` asks for the text itself, under a name of serde_json's.
        if name.starts_with(SERDE_JSON_NAMES) {
            let text = self.to_string();
            let member = (Cow::Borrowed(name), Node::String(text.into()));
            return visitor.visit_map(Members::new(vec![member]));
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        match self {
            Self::String(variant) => visitor.visit_enum(variant.into_deserializer()),
            Self::Object(members) if members.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Members::checked(members)?))
            }
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier
    }
}

struct Items<'de> {
    rest: vec::IntoIter<Node<'de>>,
    read: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Decoded<Option<T::Value>> {
        let Some(item) = self.rest.next() else {
            return Ok(None);
        };
        let at = self.read;
        self.read += 1;
        seed.deserialize(item).map(Some).map_err(|error| error.in_item(at))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Members<'de> {
    rest: vec::IntoIter<Member<'de>>,
    current: Member<'de>,
}

impl<'de> Members<'de> {
    fn new(members: Vec<Member<'de>>) -> Self {
        Self { rest: members.into_iter(), current: Member::default() }
    }

    /// `Value` takes an object with one of serde_json's own keys for the JSON in its string. The
    /// reader would then get something else than what was checked.
    fn checked(members: Vec<Member<'de>>) -> Decoded<Self> {
        match members.iter().find(|(key, _)| key.starts_with(SERDE_JSON_NAMES)) {
            Some((key, _)) => {
                Err(de::Error::custom(format_args!("the key `{key:.64}` is reserved")))
            }
            None => Ok(Self::new(members)),
        }
    }

    fn locate<T>(&self, result: Decoded<T>) -> Decoded<T> {
        result.map_err(|error| error.in_member(&self.current.0))
    }
}

impl<'de> de::MapAccess<'de> for Members<'de> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Decoded<Option<K::Value>> {
        let Some(member) = self.rest.next() else {
            return Ok(None);
        };
        self.current = member;
        self.locate(seed.deserialize(Key(self.current.0.clone())).map(Some))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Decoded<V::Value> {
        let value = seed.deserialize(std::mem::take(&mut self.current.1));
        self.locate(value)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

/// An object's key, which serde also uses to carry numbers and booleans.
struct Key<'de>(Cow<'de, str>);

macro_rules! parsed_from_key {
    ($($method:ident => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
            // A second spelling of a number would silently overwrite the first in a map.
            let is_padded = self.0 != "0" && self.0.trim_start_matches('-').starts_with(['0', '+']);
            match self.0.parse() {
                Ok(value) if !is_padded => visitor.$visit(value),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        visit_text(self.0, visitor)
    }

    parsed_from_key! {
        deserialize_bool => visit_bool,
        deserialize_i8 => visit_i64,
        deserialize_i16 => visit_i64,
        deserialize_i32 => visit_i64,
        deserialize_i64 => visit_i64,
        deserialize_i128 => visit_i128,
        deserialize_u8 => visit_u64,
        deserialize_u16 => visit_u64,
        deserialize_u32 => visit_u64,
        deserialize_u64 => visit_u64,
        deserialize_u128 => visit_u128,
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Decoded<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct
        map struct identifier ignored_any
    }
}
