//! Values that check themselves as they are read, so that the parser's error names their line.

use std::fmt;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Unexpected, Visitor};
use turno::Retention;

use crate::input::{address, time};

/// A length of time, such as `"30s"`.
#[derive(Clone, Copy)]
pub(super) struct Length(pub(super) Duration);

/// A [`Length`] other than zero.
#[derive(Clone, Copy)]
pub(super) struct Timeout(pub(super) Duration);

/// A [`Length`], or `"forever"`.
#[derive(Clone, Copy)]
pub(super) struct Lifetime(pub(super) Duration);

/// An address to listen on.
#[derive(Clone, Copy)]
pub(super) struct Address(pub(super) SocketAddr);

/// A whole number from 1.
#[derive(Clone, Copy)]
pub(super) struct Count(pub(super) u32);

/// A job's priority.
#[derive(Clone, Copy, Default)]
pub(super) struct Priority(pub(super) i16);

/// A program and its arguments.
pub(crate) struct CommandLine {
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
}

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_str(DurationText(time::duration)).map(Self)
    }
}

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        match Length::deserialize(value)? {
            Length(Duration::ZERO) => Err(Error::custom(
                "a timeout of 0 would end every attempt at once; leave it out for no timeout",
            )),
            Length(timeout) => Ok(Self(timeout)),
        }
    }
}

impl<'de> Deserialize<'de> for Lifetime {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        let parse = |text: &str| match text.trim().eq_ignore_ascii_case("forever") {
            true => Ok(Retention::FOREVER),
            false => time::duration(text),
        };
        value.deserialize_str(DurationText(parse)).map(Self)
    }
}

struct DurationText(fn(&str) -> Result<Duration, String>);

impl Visitor<'_> for DurationText {
    type Value = Duration;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a length of time in quotes, with its unit, such as "30s" or "7d""#)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Duration, E> {
        self.0(text).map_err(E::custom)
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_str(AddressText).map(Self)
    }
}

struct AddressText;

impl Visitor<'_> for AddressText {
    type Value = SocketAddr;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"an IP address and a port in quotes, such as "127.0.0.1:9090""#)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<SocketAddr, E> {
        address(text).map_err(E::custom)
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_i64(Within(1..=u32::MAX)).map(Self)
    }
}

impl<'de> Deserialize<'de> for Priority {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_i64(Within(i16::MIN..=i16::MAX)).map(Self)
    }
}

struct Within<T>(RangeInclusive<T>);

impl<T: fmt::Display + PartialOrd + TryFrom<i64>> Visitor<'_> for Within<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a whole number from {} to {}, without quotes", self.0.start(), self.0.end())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<T, E> {
        let within = T::try_from(number).ok().filter(|number| self.0.contains(number));
        within.ok_or_else(|| E::invalid_value(Unexpected::Signed(number), &self))
    }
}

impl<'de> Deserialize<'de> for CommandLine {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_seq(Words)
    }
}

struct Words;

impl<'de> Visitor<'de> for Words {
    type Value = CommandLine;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a program and its arguments, such as ["python3", "resize.py"]"#)
    }

    // The default message would quote the command, which may hold a password.
    fn visit_str<E: Error>(self, _: &str) -> Result<CommandLine, E> {
        Err(E::custom(
            r#"a command is a list, such as ["python3", "resize.py"]; for a shell, write ["sh", "-c", "…"]"#,
        ))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut words: A) -> Result<CommandLine, A::Error> {
        let program = words.next_element()?.ok_or_else(|| Error::invalid_length(0, &self))?;
        let arguments =
            std::iter::from_fn(|| words.next_element().transpose()).collect::<Result<_, _>>()?;
        Ok(CommandLine { program, arguments })
    }
}
