//! Stands between a value and `serde_json`'s serializer, for two things that it does badly.
//!
//! It writes NaN and infinity as `null` without a word, so those are refused here. And it escapes
//! text a byte at a time, so text is passed on as bytes, which our formatter then escapes.

use std::io::{self, Write};

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::ser::Formatter;

use super::string::write_quoted;

/// The start of the names under which `serde_json` passes itself numbers and JSON as text.
pub(super) const SERDE_JSON_NAMES: &str = "$serde_json::private::";

/// A value as compact JSON.
pub(super) fn to_vec<T: Serialize + ?Sized>(value: &T) -> serde_json::Result<Vec<u8>> {
    let mut json = Vec::with_capacity(128);
    let mut serializer = serde_json::Serializer::with_formatter(&mut json, BytesAsText);
    value.serialize(Strict(&mut serializer))?;
    Ok(json)
}

struct BytesAsText;

impl Formatter for BytesAsText {
    #[inline]
    fn write_byte_array<W: Write + ?Sized>(&mut self, out: &mut W, text: &[u8]) -> io::Result<()> {
        write_quoted(text, out)
    }
}

/// Wraps a value, the serializer, or the serializer of a list or an object.
struct Strict<T>(pub T);

impl<T: Serialize + ?Sized> Serialize for Strict<&T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Strict(serializer))
    }
}

macro_rules! leaves {
    ($($method:ident($($name:ident: $ty:ty),*))*) => {$(
        #[inline]
        fn $method(self $(, $name: $ty)*) -> Result<S::Ok, S::Error> {
            self.0.$method($($name),*)
        }
    )*};
}

macro_rules! floats {
    ($($method:ident($ty:ty))*) => {$(
        #[inline]
        fn $method(self, value: $ty) -> Result<S::Ok, S::Error> {
            match value.is_finite() {
                true => self.0.$method(value),
                false => Err(S::Error::custom(format_args!("JSON cannot hold the number {value}"))),
            }
        }
    )*};
}

macro_rules! wrappers {
    ($($method:ident($($name:ident: $ty:ty),*))*) => {$(
        #[inline]
        fn $method<T: Serialize + ?Sized>(self $(, $name: $ty)*, value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($name,)* &Strict(value))
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($name:ident: $ty:ty),*) -> $container:ident)*) => {$(
        type $container = Strict<S::$container>;

        #[inline]
        fn $method(self $(, $name: $ty)*) -> Result<Self::$container, S::Error> {
            self.0.$method($($name),*).map(Strict)
        }
    )*};
}

type Name = &'static str;

impl<S: Serializer> Serializer for Strict<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    #[inline]
    fn serialize_str(self, text: &str) -> Result<S::Ok, S::Error> {
        self.0.serialize_bytes(text.as_bytes())
    }

    /// Real bytes are a list of numbers, as `serde_json` has it.
    fn serialize_bytes(self, bytes: &[u8]) -> Result<S::Ok, S::Error> {
        self.0.collect_seq(bytes)
    }

    fn collect_str<T: std::fmt::Display + ?Sized>(self, text: &T) -> Result<S::Ok, S::Error> {
        self.0.collect_str(text)
    }

    floats! { serialize_f32(f32) serialize_f64(f64) }

    leaves! {
        serialize_bool(value: bool) serialize_char(value: char)
        serialize_i8(value: i8) serialize_i16(value: i16) serialize_i32(value: i32)
        serialize_u8(value: u8) serialize_u16(value: u16) serialize_u32(value: u32)
        serialize_i64(value: i64) serialize_i128(value: i128)
        serialize_u64(value: u64) serialize_u128(value: u128)
        serialize_none() serialize_unit() serialize_unit_struct(name: Name)
        serialize_unit_variant(name: Name, index: u32, variant: Name)
    }

    wrappers! {
        serialize_some()
        serialize_newtype_struct(name: Name)
        serialize_newtype_variant(name: Name, index: u32, variant: Name)
    }

    containers! {
        serialize_seq(length: Option<usize>) -> SerializeSeq
        serialize_tuple(length: usize) -> SerializeTuple
        serialize_tuple_struct(name: Name, length: usize) -> SerializeTupleStruct
        serialize_tuple_variant(name: Name, index: u32, variant: Name, length: usize) -> SerializeTupleVariant
        serialize_map(length: Option<usize>) -> SerializeMap
        serialize_struct(name: Name, length: usize) -> SerializeStruct
        serialize_struct_variant(name: Name, index: u32, variant: Name, length: usize) -> SerializeStructVariant
    }
}

macro_rules! elements {
    ($($container:ident::$method:ident($($key:ident)?))*) => {$(
        impl<S: ser::$container> ser::$container for Strict<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self $(, $key: Name)?, value: &T) -> Result<(), S::Error> {
                $(if $key.starts_with(SERDE_JSON_NAMES) {
                    return self.0.$method($key, value);
                })?
                self.0.$method($($key,)? &Strict(value))
            }

            leaves!(end());
        }
    )*};
}

elements! {
    SerializeSeq::serialize_element()
    SerializeTuple::serialize_element()
    SerializeTupleStruct::serialize_field()
    SerializeTupleVariant::serialize_field()
    SerializeStruct::serialize_field(key)
    SerializeStructVariant::serialize_field(key)
}

impl<S: ser::SerializeMap> ser::SerializeMap for Strict<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    /// A key cannot be bytes, and `serde_json` itself refuses one that is NaN.
    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), S::Error> {
        self.0.serialize_key(key)
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), S::Error> {
        self.0.serialize_value(&Strict(value))
    }

    leaves!(end());
}

#[test]
fn values_are_written_as_serde_json_writes_them() {
    #[derive(serde::Serialize)]
    enum Shape<'a> {
        Newtype(&'a str),
        Tuple(&'a str, Option<&'a str>),
        Struct { text: &'a str, raw: &'a serde_json::value::RawValue },
    }
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet = ['a', '"', '\\', '\n', '\u{1}', 'é', '東', '🦊'];
    for length in (0..300).step_by(7) {
        let text: String = (0..length).filter_map(|_| random.choice(alphabet)).collect();
        let raw = serde_json::value::to_raw_value(&[&text]).unwrap();
        let shapes = [
            Shape::Newtype(&text),
            Shape::Tuple(&text, Some(&text)),
            Shape::Struct { text: &text, raw: &raw },
        ];
        let value = (
            std::collections::BTreeMap::from([(&text, &text)]),
            shapes,
            u128::MAX,
            0.1f32,
            c"bytes",
        );
        assert_eq!(to_vec(&value).unwrap(), serde_json::to_vec(&value).unwrap());
    }
}
