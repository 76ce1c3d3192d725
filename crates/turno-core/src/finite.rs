//! Finds the floats that JSON cannot hold. serde_json writes them as `null`, which would change a payload in silence.

use serde::ser::{self, Error as _, Serialize};
use serde_json::Error;

pub(crate) fn check_finite(value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
    value.serialize(Finite)
}

struct Finite;

macro_rules! accept {
    ($returned:ty = $value:expr; $($method:ident($($parameter:ty),*)),*) => {
        $(fn $method(self, $(_: $parameter),*) -> Result<$returned, Error> { Ok($value) })*
    };
}

macro_rules! descend {
    ($receiver:ty; $($method:ident($($parameter:ty),*)),*) => {
        $(fn $method<T: Serialize + ?Sized>(self: $receiver, $(_: $parameter,)* value: &T) -> Result<(), Error> {
            check_finite(value)
        })*
    };
}

macro_rules! compounds {
    ($($Trait:ident { $($method:ident($($parameter:ty),*)),* })*) => {
        $(impl ser::$Trait for Finite {
            type Ok = ();
            type Error = Error;

            descend!(&mut Self; $($method($($parameter),*)),*);
            accept!(() = (); end());
        })*
    };
}

impl ser::Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        let refusal = || {
            Error::custom(format!("JSON has no way to write the number {number}; use an `Option`"))
        };
        if number.is_finite() { Ok(()) } else { Err(refusal()) }
    }

    accept!(() = ();
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128),
        serialize_none(), serialize_unit(), serialize_unit_struct(&str), serialize_unit_variant(&str, u32, &str)
    );
    accept!(Self = Self;
        serialize_seq(Option<usize>), serialize_map(Option<usize>), serialize_tuple(usize),
        serialize_tuple_struct(&str, usize), serialize_tuple_variant(&str, u32, &str, usize),
        serialize_struct(&str, usize), serialize_struct_variant(&str, u32, &str, usize)
    );
    descend!(Self; serialize_some(), serialize_newtype_struct(&str), serialize_newtype_variant(&str, u32, &str));
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(&str) }
    SerializeStructVariant { serialize_field(&str) }
}
