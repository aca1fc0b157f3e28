//! Rust types, described apart from both JSON Schema and Rust syntax.

use std::collections::BTreeMap;

/// Every type of one revision, by its Rust name.
pub type Items = BTreeMap<String, Item>;

/// A named type.
pub struct Item {
    pub shape: Shape,
    /// For a type that the schema leaves unnamed: the type and the key that hold it.
    pub holder: Option<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Alias(Type),
    Struct(Struct),
    /// One of some strings. An open one keeps other strings too.
    Enum {
        values: Vec<String>,
        open: bool,
    },
    Union(Vec<Variant>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Struct {
    pub fields: Vec<Field>,
    /// Whether keys that are not declared are kept.
    pub open: bool,
    /// A union whose keys stand beside the fields.
    pub flattened: Option<String>,
    /// For a request, the type that answers it.
    pub result: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub key: String,
    pub ty: Type,
    pub required: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Any,
    Boolean,
    Integer,
    NullableInteger,
    Unsigned,
    Number,
    String,
    Version,
    /// Exactly this string.
    Literal(String),
    /// Exactly this error code.
    Code(i64),
    List(Box<Type>),
    Map(Box<Type>),
    Named(String),
}

impl Type {
    /// A JSON object with any keys and values.
    pub fn object() -> Self {
        Self::Map(Box::new(Self::Any))
    }

    /// The named type that this is, or is a collection of.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) => Some(name),
            Self::List(inner) | Self::Map(inner) => inner.name(),
            _ => None,
        }
    }

    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            _ => None,
        }
    }
}

impl Struct {
    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.key == key)
    }

    /// The method's name, if this is one particular request or notification.
    pub fn method(&self) -> Option<&str> {
        self.field("method")?.ty.literal()
    }
}

impl Shape {
    pub fn as_struct(&self) -> Option<&Struct> {
        match self {
            Self::Struct(definition) => Some(definition),
            _ => None,
        }
    }

    /// The named types that this mentions.
    pub fn dependencies(&self) -> Vec<&str> {
        match self {
            Self::Alias(ty) => ty.name().into_iter().collect(),
            Self::Struct(definition) => (definition.fields.iter())
                .filter_map(|field| field.ty.name())
                .chain(definition.flattened.as_deref())
                .chain(definition.result.as_deref())
                .collect(),
            Self::Enum { .. } => Vec::new(),
            Self::Union(variants) => variants.iter().filter_map(|one| one.ty.name()).collect(),
        }
    }
}
