//! Fields that are stored only where they are present: a tag, a length, and that many bytes.
//! Numbers are LEB128 varints, as postcard writes them.

use serde::de::DeserializeOwned;

use super::Time;

/// A short field's tag and length.
pub const FRAMING_BYTES: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    Malformed,
    /// It has a kind, flag or field that this version doesn't know and may not skip.
    Newer,
}

/// One field's bytes.
#[derive(Clone, Copy)]
pub struct Value<'a>(&'a [u8]);

/// Reads the fields that `bytes` consist of. It allocates nothing.
pub fn fields(mut bytes: &[u8]) -> impl Iterator<Item = Result<(u32, Value<'_>), Unreadable>> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let Ok(((tag, value), rest)) = postcard::take_from_bytes(std::mem::take(&mut bytes)) else {
            return Some(Err(Unreadable::Malformed));
        };
        bytes = rest;
        Some(Ok((tag, Value(value))))
    })
}

pub fn push(tag: u32, value: &[u8], out: &mut Vec<u8>) {
    postcard::to_io(&(tag, value), out).expect("a Vec takes any bytes");
}

/// A number as a field's value.
pub fn number(number: u64, buffer: &mut [u8; 10]) -> &[u8] {
    postcard::to_slice(&number, buffer).expect("a varint fits")
}

/// Passes over a field of an unknown tag, if that is allowed.
pub fn skip(tag: u32) -> Result<(), Unreadable> {
    if is_essential(tag) { Err(Unreadable::Newer) } else { Ok(()) }
}

/// Whether a reader that doesn't know the tag must refuse the record.
pub fn is_essential(tag: u32) -> bool {
    tag.is_multiple_of(2)
}

impl<'a> Value<'a> {
    pub fn text(self) -> Result<&'a str, Unreadable> {
        str::from_utf8(self.0).or(Err(Unreadable::Malformed))
    }

    pub fn bytes<const LENGTH: usize>(self) -> Result<[u8; LENGTH], Unreadable> {
        self.0.try_into().or(Err(Unreadable::Malformed))
    }

    pub fn read<T>(self, reader: impl FnOnce(&'a [u8]) -> Option<T>) -> Result<T, Unreadable> {
        reader(self.0).ok_or(Unreadable::Malformed)
    }

    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    pub fn number<T: DeserializeOwned>(self) -> Result<T, Unreadable> {
        postcard::from_bytes(self.0).or(Err(Unreadable::Malformed))
    }

    pub fn time(self) -> Result<Time, Unreadable> {
        Time::from_unix(self.number()?).ok_or(Unreadable::Malformed)
    }
}
