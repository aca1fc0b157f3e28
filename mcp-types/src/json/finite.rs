//! Finds NaN and infinity, which `serde_json` would write as `null` without a word.

use serde::ser::{self, Error as _, Serialize};
use serde_json::{Error, Result};

/// A serializer that writes nothing and fails on a float that JSON cannot hold.
#[derive(Clone, Copy)]
pub(super) struct Finite;

macro_rules! leaves {
    ($($method:ident($($ty:ty),*))*) => {$(
        #[inline]
        fn $method(self $(, _: $ty)*) -> Result<()> {
            Ok(())
        }
    )*};
}

macro_rules! wrappers {
    ($($method:ident($($ty:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self $(, _: $ty)*, value: &T) -> Result<()> {
            value.serialize(self)
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($ty:ty),*) -> $name:ident)*) => {$(
        type $name = Self;

        #[inline]
        fn $method(self $(, _: $ty)*) -> Result<Self> {
            Ok(self)
        }
    )*};
}

macro_rules! elements {
    ($($name:ident { $($method:ident($($ty:ty)?))* })*) => {$(
        impl ser::$name for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self $(, _: $ty)?, value: &T) -> Result<()> {
                value.serialize(Finite)
            })*

            leaves!(end());
        }
    )*};
}

type Name = &'static str;

impl ser::Serializer for Finite {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_f64(self, value: f64) -> Result<()> {
        if value.is_finite() {
            return Ok(());
        }
        Err(Error::custom(format_args!("JSON cannot hold the number {value}")))
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result<()> {
        self.serialize_f64(value.into())
    }

    fn collect_str<T: std::fmt::Display + ?Sized>(self, _: &T) -> Result<()> {
        Ok(())
    }

    leaves! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_none() serialize_unit()
        serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }

    wrappers! {
        serialize_some() serialize_newtype_struct(Name) serialize_newtype_variant(Name, u32, Name)
    }

    containers! {
        serialize_seq(Option<usize>) -> SerializeSeq
        serialize_tuple(usize) -> SerializeTuple
        serialize_tuple_struct(Name, usize) -> SerializeTupleStruct
        serialize_tuple_variant(Name, u32, Name, usize) -> SerializeTupleVariant
        serialize_map(Option<usize>) -> SerializeMap
        serialize_struct(Name, usize) -> SerializeStruct
        serialize_struct_variant(Name, u32, Name, usize) -> SerializeStructVariant
    }
}

elements! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}
