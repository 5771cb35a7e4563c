//! The records inside frames. Each states a result, not a change, so replaying it twice is safe.

use std::borrow::Cow;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::frame::{StoreId, checksum, field};
use crate::link::tagged::{self, Unreadable, Value};
use crate::link::{
    Code, Destination, DomainId, KeyId, LINK_BYTES_MAX, Link, LinkId, Reach, SPARES_PAGE, Time,
};
use crate::store::key::{Key, KeyDomains, Role};
use crate::store::packed::Packed;

/// A kind and a 24-bit length before the body, and a checksum after it.
const RECORD_OVERHEAD_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Record<'a> {
    Link(Cow<'a, Link>),
    /// A link as the table holds it. The last dictionary before it has its codebook, or else the
    /// first one after it.
    Packed(Packed<'a>),
    Delete(LinkId),
    Clicks(LinkId, u64),
    TakenDown(LinkId, Option<Reach>),
    Key(Cow<'a, Key>),
    /// A revoked key makes way. Its name stays if links show it.
    RetiredKey(KeyId, Option<&'a str>),
    /// Someone whom a proxy signs in. Without a name, their place is free again.
    Person(KeyId, Option<&'a str>),
    Blocked(&'a str, bool),
    Note {
        kind: u8,
        id: u32,
        value: Option<&'a [u8]>,
    },
    /// The highest ids that were ever given out.
    Counters {
        link: u32,
        key: u32,
    },
    /// `repair` found records missing here.
    Gap,
    /// The last record of a snapshot or a backup.
    End,
    /// One piece of the dictionary, or of another part's saved state.
    Section {
        kind: u8,
        index: u32,
        last: bool,
        bytes: &'a [u8],
    },
    /// A later version's record that this one may do without.
    Unknown,
}

const LINK: u8 = 1;
const DELETE: u8 = 2;
const CLICKS: u8 = 3;
const TAKEN_DOWN: u8 = 4;
const KEY: u8 = 5;
const BLOCKED: u8 = 6;
const NOTE: u8 = 7;
const COUNTERS: u8 = 8;
const GAP: u8 = 9;
const END: u8 = 10;
const RETIRED_KEY: u8 = 11;
const PERSON: u8 = 12;
const PACKED: u8 = 13;
/// A reader may skip the kinds from here on.
const OPTIONAL: u8 = 128;
const SECTION: u8 = 128;

// A key's tagged fields. They are even, so that a reader that would widen the key refuses it.
const KEY_IS_VIEWER: u32 = 2;
const KEY_IS_EDITOR: u32 = 4;
const KEY_DOMAIN: u32 = 6;

impl<'a> Record<'a> {
    /// Replaces the contents of `out` with the record.
    pub fn encode(&self, store: &StoreId, out: &mut Vec<u8>) {
        out.clear();
        out.extend([0; 4]);
        let (kind, ()) = match self {
            Self::Link(link) => (LINK, encode_link(link, out)),
            Self::Packed(packed) => (PACKED, encode_packed(packed, out)),
            Self::Delete(id) => (DELETE, put(out, id.0)),
            Self::Clicks(id, clicks) => (CLICKS, put(out, (id.0, clicks))),
            Self::TakenDown(id, reach) => (TAKEN_DOWN, encode_takedown(*id, *reach, out)),
            Self::Key(key) => (KEY, encode_key(key, out)),
            Self::RetiredKey(id, name) => (RETIRED_KEY, put(out, (id.0, name))),
            Self::Person(id, name) => (PERSON, put(out, (id.0, name))),
            Self::Blocked(domain, blocked) => (BLOCKED, put(out, (domain, blocked))),
            Self::Note { kind, id, value } => (NOTE, put(out, (kind, id, value))),
            Self::Counters { link, key } => (COUNTERS, put(out, (link, key))),
            Self::Gap => (GAP, ()),
            Self::End => (END, ()),
            Self::Section { kind, index, last, bytes } => {
                (SECTION, put(out, (kind, index, last, bytes)))
            }
            Self::Unknown => (u8::MAX, ()),
        };
        let prefix = ((out.len() as u32 - 4) << 8) | u32::from(kind);
        out[..4].copy_from_slice(&prefix.to_le_bytes());
        let sum = record_checksum(store, out);
        out.extend(sum.to_le_bytes());
    }

    /// Reads one whole record, as `split_first` gives it. Its frame vouches for its bytes.
    pub fn decode(record: &'a [u8]) -> Result<Self, Unreadable> {
        let mut body = Body::of(record);
        let decoded = match record[0] {
            LINK => Self::Link(Cow::Owned(decode_link(&mut body)?)),
            PACKED => Self::Packed(decode_packed(&mut body)?),
            DELETE => Self::Delete(LinkId(body.take()?)),
            CLICKS => Self::Clicks(LinkId(body.take()?), body.take()?),
            TAKEN_DOWN => Self::TakenDown(LinkId(body.take()?), decode_takedown(&mut body)?),
            KEY => Self::Key(Cow::Owned(decode_key(&mut body)?)),
            RETIRED_KEY => Self::RetiredKey(KeyId(body.take()?), body.take()?),
            PERSON => Self::Person(KeyId(body.take()?), body.take()?),
            BLOCKED => Self::Blocked(body.take()?, body.take()?),
            NOTE => Self::Note { kind: body.take()?, id: body.take()?, value: body.take()? },
            COUNTERS => Self::Counters { link: body.take()?, key: body.take()? },
            GAP => Self::Gap,
            END => Self::End,
            SECTION => {
                let (kind, index, last, bytes) = body.take()?;
                Self::Section { kind, index, last, bytes }
            }
            kind if kind >= OPTIONAL => return Ok(Self::Unknown),
            _ => return Err(Unreadable::Newer),
        };
        for field in body.tagged_fields() {
            tagged::skip(field?.0)?;
        }
        Ok(decoded)
    }
}

/// The packed links with which some records begin, as far as they have nothing unusual.
pub struct PackedLinks<'a>(pub &'a [u8]);

impl<'a> Iterator for PackedLinks<'a> {
    type Item = Packed<'a>;

    #[inline]
    fn next(&mut self) -> Option<Packed<'a>> {
        let (record, rest) = split_first(self.0).filter(|(record, _)| is_packed(record))?;
        let mut body = Body::of(record);
        let packed = decode_packed(&mut body).ok().filter(|_| body.0.is_empty())?;
        self.0 = rest;
        Some(packed)
    }
}

/// The length of the record that `bytes` begin, from its first four.
pub fn length(bytes: &[u8]) -> Option<usize> {
    let prefix = u32::from_le_bytes(*bytes.first_chunk()?);
    (prefix & 0xff != 0).then_some((prefix >> 8) as usize + RECORD_OVERHEAD_BYTES)
}

/// The first record of a payload, and the rest.
pub fn split_first(payload: &[u8]) -> Option<(&[u8], &[u8])> {
    payload.split_at_checked(length(payload)?)
}

pub fn is_known(record: &[u8]) -> bool {
    matches!(record[0], LINK..=PACKED | SECTION)
}

pub fn is_packed(record: &[u8]) -> bool {
    record[0] == PACKED
}

pub fn is_end(record: &[u8]) -> bool {
    record[0] == END
}

/// Checks a record's own checksum, by which `repair` finds it in a damaged frame.
pub fn is_intact(record: &[u8], store: &StoreId) -> bool {
    let (covered, sum) = record.split_at(record.len() - 4);
    record_checksum(store, covered).to_le_bytes() == sum
}

fn record_checksum(store: &StoreId, covered: &[u8]) -> u32 {
    checksum(u32::from_le_bytes(field(store, 0)), covered)
}

fn encode_link(link: &Link, out: &mut Vec<u8>) {
    let flags = pack([link.custom_code, link.bare, link.forward_query, link.taken_down.is_some()]);
    let owner = link.owner.map_or(0, |key| key.0.get());
    put(out, (link.id.0, flags, link.created_at.unix(), link.clicks, owner));
    put(out, (link.code.as_str(), link.destination.as_str()));
    link.each_tagged(|tag, value| tagged::push(tag, value, out));
}

fn decode_link(body: &mut Body<'_>) -> Result<Link, Unreadable> {
    use Unreadable::Malformed;
    let id: NonZeroU32 = body.take()?;
    let flags = unpack(body.take()?)?;
    let (created_at, clicks, owner) = (body.time()?, body.take()?, body.take()?);
    let code = Code::from_stored(body.take()?).ok_or(Malformed)?;
    let destination = Destination::from_stored(body.take()?).ok_or(Malformed)?;
    let mut link = Link::new(code, destination, created_at);
    (link.id, link.clicks) = (LinkId(id.get()), clicks);
    link.owner = NonZeroU32::new(owner).map(KeyId);
    let is_down;
    [link.custom_code, link.bare, link.forward_query, is_down] = flags;
    link.taken_down = is_down.then_some(Reach::Page);
    for field in body.tagged_fields() {
        let (tag, value) = field?;
        link.set_tagged(tag, value)?;
    }
    if link.variable_bytes() <= LINK_BYTES_MAX { Ok(link) } else { Err(Malformed) }
}

fn encode_packed(packed: &Packed<'_>, out: &mut Vec<u8>) {
    let codebook = packed.codebook.map_or(0, NonZeroU32::get).to_le_bytes();
    put(out, (packed.id.0, codebook, packed.record.len()));
    out.extend_from_slice(packed.record);
}

fn decode_packed<'a>(body: &mut Body<'a>) -> Result<Packed<'a>, Unreadable> {
    let (id, codebook, record): (NonZeroU32, _, _) = body.take()?;
    let codebook = NonZeroU32::new(u32::from_le_bytes(codebook));
    Ok(Packed { id: LinkId(id.get()), codebook, record })
}

fn encode_takedown(id: LinkId, reach: Option<Reach>, out: &mut Vec<u8>) {
    put(out, (id.0, reach.is_some()));
    if reach == Some(Reach::Link) {
        tagged::push(SPARES_PAGE, &[], out);
    }
}

fn decode_takedown(body: &mut Body<'_>) -> Result<Option<Reach>, Unreadable> {
    let (is_down, mut reach): (bool, _) = (body.take()?, Reach::Page);
    for field in body.tagged_fields() {
        match field?.0 {
            SPARES_PAGE => reach = Reach::Link,
            other => tagged::skip(other)?,
        }
    }
    Ok(is_down.then_some(reach))
}

fn encode_key(key: &Key, out: &mut Vec<u8>) {
    let flags = pack([key.role == Role::Admin, key.revoked]);
    put(out, (key.id.0, flags, key.created_at.unix(), key.hash, &key.name, &key.tier));
    match key.role {
        Role::Viewer => tagged::push(KEY_IS_VIEWER, &[], out),
        Role::Editor => tagged::push(KEY_IS_EDITOR, &[], out),
        Role::Member | Role::Admin => {}
    }
    for domain in key.domains.listed().unwrap_or_default() {
        let id = domain.map_or(0, |id| id.0.get());
        tagged::push(KEY_DOMAIN, tagged::number(id.into(), &mut [0; 10]), out);
    }
}

fn decode_key(body: &mut Body<'_>) -> Result<Key, Unreadable> {
    let id = KeyId(body.take()?);
    let [is_admin, revoked] = unpack(body.take()?)?;
    let created_at = body.time()?;
    let (hash, name, tier) = body.take()?;
    let mut role = if is_admin { Role::Admin } else { Role::Member };
    let mut domains = Vec::new();
    for field in body.tagged_fields() {
        let (tag, value) = field?;
        match tag {
            KEY_DOMAIN => domains.push(NonZeroU32::new(value.number()?).map(DomainId)),
            KEY_IS_VIEWER => role = Role::Viewer,
            KEY_IS_EDITOR => role = Role::Editor,
            other => tagged::skip(other)?,
        }
    }
    Ok(Key { id, name, hash, role, domains: KeyDomains::only(domains), tier, created_at, revoked })
}

fn pack<const FLAGS: usize>(flags: [bool; FLAGS]) -> u64 {
    flags.iter().rev().fold(0, |bits, flag| (bits << 1) | u64::from(*flag))
}

fn unpack<const FLAGS: usize>(bits: u64) -> Result<[bool; FLAGS], Unreadable> {
    match bits >> FLAGS {
        0 => Ok(std::array::from_fn(|index| (bits >> index) & 1 == 1)),
        _ => Err(Unreadable::Newer),
    }
}

fn put(out: &mut Vec<u8>, value: impl Serialize) {
    postcard::to_io(&value, out).expect("numbers and strings always serialise");
}

/// What is left of a record's body, in postcard's stable wire format.
struct Body<'a>(&'a [u8]);

impl<'a> Body<'a> {
    fn of(record: &'a [u8]) -> Self {
        Self(&record[4..record.len() - 4])
    }

    fn take<T: Deserialize<'a>>(&mut self) -> Result<T, Unreadable> {
        let (value, rest) = postcard::take_from_bytes(self.0).or(Err(Unreadable::Malformed))?;
        self.0 = rest;
        Ok(value)
    }

    fn time(&mut self) -> Result<Time, Unreadable> {
        Time::from_unix(self.take()?).ok_or(Unreadable::Malformed)
    }

    /// All that is left.
    fn tagged_fields(&mut self) -> impl Iterator<Item = Result<(u32, Value<'a>), Unreadable>> {
        tagged::fields(std::mem::take(&mut self.0))
    }
}
