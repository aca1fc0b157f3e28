//! Made-up input for a type's `Deserialize`, and all that the type objects to in it.

use std::{any::type_name, cell::RefCell, fmt, panic};

use mcp_types::json::Node;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor,
    value::{MapAccessDeserializer, SeqDeserializer},
};
use serde_json::Value;

thread_local! {
    /// serde swallows errors in untagged enums and flattened options, so each is noted as it is made.
    static OBJECTIONS: RefCell<Vec<Objection>> = const { RefCell::new(Vec::new()) };
}

/// Like JSON, but with more of what serde's data model has.
#[derive(Clone, Debug)]
pub(crate) enum Sample {
    Null,
    Bool(bool),
    /// As a key, it stands for the field that is declared in this place.
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(String),
    /// The key of an object, which a map may read as an integer.
    Key(String),
    Array(Vec<Sample>),
    Object(Vec<(Sample, Sample)>),
    Some(Box<Sample>),
    /// A `null` that objects with [`Objection::TellsNullFromAbsence`] if that may be so.
    Spy {
        /// The size of the field's type, if that is no plain `Option`.
        field_size: Option<usize>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Objection {
    MissingField(&'static str),
    DuplicateField(&'static str),
    TellsNullFromAbsence,
    Other(String),
}

/// How reading a sample went.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Trial {
    pub is_read: bool,
    pub objections: Vec<Objection>,
}

impl Trial {
    pub fn run<T: DeserializeOwned>(sample: Sample) -> Self {
        Self::run_erased(sample, |sample| T::deserialize(sample).is_ok())
    }

    fn run_erased(sample: Sample, read: fn(Sample) -> bool) -> Self {
        // A hand-written `Deserialize` may unwrap what no real call would get wrong.
        let is_read = panic::catch_unwind(|| read(sample)).unwrap_or(false);
        Self { is_read, objections: OBJECTIONS.take() }
    }

    /// Whether the text of some objection has these words.
    pub fn mentions(&self, words: &str) -> bool {
        self.objections
            .iter()
            .any(|one| matches!(one, Objection::Other(text) if text.contains(words)))
    }
}

impl Sample {
    /// What only an `Option<Option<T>>` takes, and a type that takes anything.
    pub fn some_null() -> Self {
        Self::Some(Box::new(Self::Null))
    }

    /// What only a type that takes anything takes.
    pub fn nonsense() -> Self {
        (0..4).fold(Self::Null, |inner, _| Self::Some(Box::new(inner)))
    }
}

impl From<&Node<'_>> for Sample {
    fn from(value: &Node<'_>) -> Self {
        match value {
            Node::Null => Self::Null,
            Node::Bool(value) => Self::Bool(*value),
            Node::Number(digits) if let Ok(unsigned) = digits.parse() => Self::Unsigned(unsigned),
            Node::Number(digits) if let Ok(signed) = digits.parse() => Self::Signed(signed),
            Node::Number(digits) => Self::Float(digits.parse().unwrap_or_default()),
            Node::String(text) => Self::Text(text.to_string()),
            Node::Array(items) => Self::Array(items.iter().map(Self::from).collect()),
            Node::Object(members) => {
                let members =
                    members.iter().map(|(key, value)| (Self::Key(key.to_string()), value.into()));
                Self::Object(members.collect())
            }
        }
    }
}

impl From<&Value> for Sample {
    fn from(value: &Value) -> Self {
        Self::from(&Node::from(value))
    }
}

/// Stands for an objection, which has been noted.
#[derive(Debug)]
pub(crate) struct Refused;

fn object(objection: Objection) -> Refused {
    OBJECTIONS.with_borrow_mut(|objections| objections.push(objection));
    Refused
}

impl fmt::Display for Refused {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("refused")
    }
}

impl std::error::Error for Refused {}

impl de::Error for Refused {
    fn custom<T: fmt::Display>(reason: T) -> Self {
        object(Objection::Other(reason.to_string()))
    }

    fn missing_field(field: &'static str) -> Self {
        object(Objection::MissingField(field))
    }

    fn duplicate_field(field: &'static str) -> Self {
        object(Objection::DuplicateField(field))
    }
}

/// Defines the methods for integers, which a key may spell.
macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refused> {
            match &self {
                Self::Key(key) if let Ok(integer) = key.parse() => visitor.visit_i64(integer),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Sample {
    type Error = Refused;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refused> {
        match self {
            Self::Null | Self::Spy { .. } => visitor.visit_unit(),
            Self::Bool(value) => visitor.visit_bool(value),
            Self::Unsigned(value) => visitor.visit_u64(value),
            Self::Signed(value) => visitor.visit_i64(value),
            Self::Float(value) => visitor.visit_f64(value),
            Self::Text(text) | Self::Key(text) => visitor.visit_string(text),
            Self::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.into_iter())),
            Self::Object(members) => visitor.visit_map(MemberAccess::new(members)),
            Self::Some(inner) => visitor.visit_some(*inner),
        }
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refused> {
        match self {
            // Such a field reads a plain `Option`, and has room for one more state than that has.
            Self::Spy { field_size: Some(size) }
                if size >= size_of::<Option<V::Value>>() && is_plain_option::<V>() =>
            {
                Err(object(Objection::TellsNullFromAbsence))
            }
            Self::Null | Self::Spy { .. } => visitor.visit_none(),
            Self::Some(inner) => visitor.visit_some(*inner),
            other => visitor.visit_some(other),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refused> {
        match self {
            _ if name.starts_with("$serde_json") => Err(de::Error::custom("a sample has no text")),
            Self::Spy { .. } => visitor.visit_newtype_struct(Self::Null),
            other => visitor.visit_newtype_struct(other),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refused> {
        match self {
            Self::Text(name) | Self::Key(name) => visitor.visit_enum(name.into_deserializer()),
            Self::Object(members) => {
                visitor.visit_enum(MapAccessDeserializer::new(MemberAccess::new(members)))
            }
            _ => Err(de::Error::custom("not an enum")),
        }
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Refused> for Sample {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Whether a visitor is serde's own for `Option`, or that of a helper for nested options.
fn is_plain_option<V>() -> bool {
    let name = type_name::<V>().split('<').next().unwrap_or_default();
    name.ends_with("::OptionVisitor") || name.ends_with("::DoubleOptionVisitor")
}

struct MemberAccess {
    rest: std::vec::IntoIter<(Sample, Sample)>,
    value: Sample,
}

impl MemberAccess {
    fn new(members: Vec<(Sample, Sample)>) -> Self {
        Self { rest: members.into_iter(), value: Sample::Null }
    }
}

impl<'de> de::MapAccess<'de> for MemberAccess {
    type Error = Refused;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Refused> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        self.value = value;
        seed.deserialize(key).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Refused> {
        let mut value = std::mem::replace(&mut self.value, Sample::Null);
        if let Sample::Spy { field_size } = &mut value
            && !type_name::<V::Value>().starts_with("core::option::Option<")
        {
            *field_size = Some(size_of::<V::Value>());
        }
        seed.deserialize(value)
    }
}
