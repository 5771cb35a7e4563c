//! Reads a record in place.

use std::borrow::Cow;
use std::num::{NonZeroU32, NonZeroU64};

use super::{
    CLICK_BITS, CREATED_AT, ERA_BITS, WORD_AT, clicks, extra, extras, fixed_end, flag, is_coded,
    is_dirty, little_endian, unpack_code,
};
use crate::link::tagged::{self, Unreadable};
use crate::link::{
    AlertId, CODE_BYTES_MAX, Code, DESTINATION_BYTES_MAX, DOMAIN, Destination, DomainId,
    FORWARD_PATH, GENERATED_CHARS, KEYLESS, KeyId, LINK_BYTES_MAX, Link, LinkId, PASSWORD,
    PasswordHash, RULES, Reach, RuleList, STARTS_AT, Slug, SourceMark, State, Time, Title,
    UNUSED_EXPIRES_AT, last_second,
};
use crate::resident::touched;
use crate::store::packed::Packed;
use crate::store::table::codebook::{self, Codebook};
use crate::store::table::dictionary::Dictionary;
use crate::store::table::labels::Labels;
use crate::store::table::place::Place;
use crate::store::table::varint::Reader;

const VALID: &str = "a record is made from a valid link";

/// A stored link, read in place.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    place: Place,
    pub(super) record: &'a [u8],
    dictionary: &'a Dictionary,
    short_code: [u8; GENERATED_CHARS],
    other_code: Option<&'a [u8]>,
    owner: u32,
    source: &'a [u8],
    /// The fields that `extras` names, and then the destination.
    tail: &'a [u8],
}

/// The fields that most links lack, and what follows them.
#[derive(Default)]
pub(super) struct Tail<'a> {
    era: u64,
    extension: &'a [u8],
    expires_at: Option<u64>,
    max_clicks: u64,
    alert: u64,
    /// What the last two take, with the labels' length.
    pub texts_bytes: usize,
    pub labels: &'a [u8],
    pub destination: &'a [u8],
}

impl<'a> Tail<'a> {
    fn later_field(&self, wanted: u32) -> Option<tagged::Value<'a>> {
        tagged::fields(self.extension)
            .flatten()
            .find(|field| field.0 == wanted)
            .map(|field| field.1)
    }

    fn unused_expires_at(&self) -> Option<Time> {
        self.later_field(UNUSED_EXPIRES_AT)?.time().ok()
    }
}

/// What makes one visit to a link differ from another.
#[derive(Default)]
pub struct Steering<'a> {
    pub forward_path: bool,
    pub has_password: bool,
    pub rules: RuleList<'a>,
}

/// Room for the longest destination.
pub struct DestinationBuffer(Box<[u8]>);

impl DestinationBuffer {
    pub const BYTES: usize = DESTINATION_BYTES_MAX + codebook::OVERRUN_BYTES;

    pub fn new() -> Self {
        Self(touched(Self::BYTES, 0).into())
    }
}

impl Default for DestinationBuffer {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Entry<'a> {
    pub(in crate::store::table) fn new(
        place: Place,
        record: &'a [u8],
        dictionary: &'a Dictionary,
    ) -> Self {
        let flags = record[0];
        let mut reader = Reader(&record[fixed_end(record)..]);
        let (short_code, other_code) = match flags & flag::SHORT_CODE {
            0 => (Default::default(), Some(reader.counted())),
            _ => (unpack_code(little_endian(&record[WORD_AT]) >> CLICK_BITS), None),
        };
        let owner = reader.number_if(flags & flag::OWNER);
        let source =
            if owner == Some(0) { reader.bytes(size_of::<SourceMark>() as u64) } else { &[] };
        let owner = owner.unwrap_or(0) as u32;
        Self { place, record, dictionary, short_code, other_code, owner, source, tail: reader.0 }
    }

    pub fn id(&self) -> LinkId {
        LinkId(self.place.id())
    }

    pub fn place(&self) -> Place {
        self.place
    }

    pub fn clicks(&self) -> u64 {
        clicks(self.record)
    }

    pub fn owner(&self) -> Option<KeyId> {
        NonZeroU32::new(self.owner).map(KeyId)
    }

    #[inline]
    pub fn domain(&self) -> Option<DomainId> {
        if extras(self.record) & extra::EXTENDED == 0 {
            return None;
        }
        self.tail().later_field(DOMAIN)?.number().ok().map(DomainId)
    }

    pub fn source(&self) -> Option<SourceMark> {
        self.source.try_into().ok().map(SourceMark)
    }

    pub fn created_at(&self) -> Time {
        time(self.created_second(&self.tail()))
    }

    pub fn expires_at(&self) -> Option<Time> {
        self.tail().expires_at.map(time)
    }

    pub fn max_clicks(&self) -> Option<NonZeroU64> {
        NonZeroU64::new(self.tail().max_clicks)
    }

    pub fn forward_query(&self) -> bool {
        extras(self.record) & extra::FORWARD_QUERY != 0
    }

    pub fn taken_down(&self) -> Option<Reach> {
        let reach = if self.record[0] & flag::DIRTY != 0 { Reach::Link } else { Reach::Page };
        (self.record[0] & flag::TAKEN_DOWN != 0).then_some(reach)
    }

    pub fn alert(&self) -> Option<AlertId> {
        NonZeroU32::new(self.tail().alert as u32).map(AlertId)
    }

    pub fn state(&self, now: Time) -> State {
        let (tail, clicks) = (self.tail(), self.clicks());
        let last = last_second(tail.expires_at.map(time), tail.unused_expires_at(), clicks);
        State::of(self.taken_down().is_some(), last, NonZeroU64::new(tail.max_clicks), clicks, now)
            .unless_before(tail.later_field(STARTS_AT).and_then(|start| start.time().ok()), now)
    }

    #[inline]
    pub fn steering(&self) -> Steering<'a> {
        let mut steering = Steering::default();
        if extras(self.record) & extra::EXTENDED == 0 {
            return steering;
        }
        for (tag, value) in tagged::fields(self.tail().extension).flatten() {
            match tag {
                FORWARD_PATH => steering.forward_path = true,
                PASSWORD => steering.has_password = true,
                RULES => steering.rules = RuleList::of(value.as_bytes()),
                _ => {}
            }
        }
        steering
    }

    /// Whether it has a start, a forwarded path, rules or a password.
    pub fn is_advanced(&self) -> bool {
        let mut fields = tagged::fields(self.tail().extension).flatten();
        fields.any(|(tag, _)| matches!(tag, STARTS_AT | FORWARD_PATH | RULES | PASSWORD))
    }

    pub fn password(&self) -> Option<PasswordHash> {
        Some(self.tail().later_field(PASSWORD)?.read(PasswordHash::from_stored).expect(VALID))
    }

    /// Everywhere that it may lead: its destination, and then its rules' URLs.
    pub fn urls<'b>(
        &self,
        buffer: &'b mut DestinationBuffer,
    ) -> impl Iterator<Item = &'b str> + Clone + use<'a, 'b>
    where
        'a: 'b,
    {
        let rules: RuleList<'b> = self.steering().rules;
        std::iter::once(self.destination(buffer)).chain(rules.urls())
    }

    /// Whether it expires unless someone follows it.
    pub fn awaits_first_click(&self) -> bool {
        self.tail().unused_expires_at().is_some() && self.clicks() == 0
    }

    pub fn is_keyless(&self) -> bool {
        self.tail().later_field(KEYLESS).is_some()
    }

    /// With its length in the block's list.
    pub fn stored_bytes(&self) -> usize {
        self.record.len() + if self.record.len() > usize::from(u8::MAX) { 3 } else { 1 }
    }

    pub fn destination<'b>(&self, buffer: &'b mut DestinationBuffer) -> &'b str {
        text(self.destination_bytes(buffer).expect(VALID))
    }

    #[inline]
    fn destination_bytes<'b>(&self, buffer: &'b mut DestinationBuffer) -> Option<&'b [u8]> {
        let stored = self.tail().destination;
        if self.record[0] & flag::CODED != 0 {
            return self.codebook()?.decode(stored, &mut buffer.0);
        }
        let room = buffer.0.get_mut(..stored.len())?;
        room.copy_from_slice(stored);
        Some(room)
    }

    /// Whether it has a title or a tag.
    pub fn has_labels(&self) -> bool {
        extras(self.record) & extra::LABELS != 0
    }

    /// It allocates if they are coded.
    pub fn labels(&self) -> Labels<'a> {
        self.decoded_labels(&self.tail()).expect(VALID)
    }

    fn decoded_labels(&self, tail: &Tail<'a>) -> Option<Labels<'a>> {
        self.decoded(tail.labels, extras(self.record) & extra::CODED_LABELS).map(Labels)
    }

    fn decoded(&self, stored: &'a [u8], coded_bit: u8) -> Option<Cow<'a, [u8]>> {
        match coded_bit {
            0 => Some(stored.into()),
            _ => self.codebook()?.decode_to_vec(stored).map(Cow::Owned),
        }
    }

    pub fn to_link(&self) -> Link {
        self.checked_link().expect(VALID)
    }

    pub fn packed(&self) -> Packed<'a> {
        let codebook = self.codebook().filter(|_| is_coded(self.record));
        Packed { id: self.id(), codebook: codebook.map(Codebook::fingerprint), record: self.record }
    }

    /// The link of a record that may have come from a file.
    pub(in crate::store::table) fn checked_link(&self) -> Result<Link, Unreadable> {
        let tail = self.tail();
        let mut link = self.link_of_format_1(&tail).ok_or(Unreadable::Malformed)?;
        for field in tagged::fields(tail.extension) {
            field.and_then(|(tag, value)| link.set_tagged(tag, value))?;
        }
        Some(link)
            .filter(|link| link.variable_bytes() <= LINK_BYTES_MAX)
            .ok_or(Unreadable::Malformed)
    }

    fn link_of_format_1(&self, tail: &Tail<'a>) -> Option<Link> {
        let destination = Destination::from_stored(self.checked_owned_destination(tail)?)?;
        let code = Code::from_stored(str::from_utf8(self.code()).ok()?)?;
        let labels = self.decoded_labels(tail).filter(Labels::is_text)?;
        let mut link = Link {
            id: self.id(),
            custom_code: self.custom_code(),
            clicks: self.clicks(),
            owner: self.owner(),
            source: self.source(),
            bare: self.bare(),
            title: Title::from_stored(labels.title()),
            expires_at: tail.expires_at.map_or(Some(None), |at| Time::from_unix(at).map(Some))?,
            max_clicks: NonZeroU64::new(tail.max_clicks),
            forward_query: self.forward_query(),
            alert: NonZeroU32::new(tail.alert as u32).map(AlertId),
            taken_down: self.taken_down(),
            ..Link::new(code, destination, Time::from_unix(self.created_second(tail))?)
        };
        labels.tags().for_each(|tag| link.tags.push_stored(tag));
        Some(link)
    }

    /// Whether `checked_link` would succeed, and for most links much sooner.
    #[inline]
    pub(in crate::store::table) fn is_sound(&self) -> bool {
        if extras(self.record) != 0 || self.record[0] & flag::CODED == 0 {
            return self.checked_link().is_ok();
        }
        let is_code = |code: &[u8]| code.len() <= CODE_BYTES_MAX && str::from_utf8(code).is_ok();
        let url_bytes = self.codebook().and_then(|codebook| codebook.printable_bytes(self.tail));
        self.other_code.is_none_or(is_code)
            && url_bytes.is_some_and(|bytes| (1..=DESTINATION_BYTES_MAX).contains(&bytes))
    }

    pub(in crate::store::table) fn owned_destination(&self) -> String {
        self.checked_owned_destination(&self.tail()).expect(VALID)
    }

    fn checked_owned_destination(&self, tail: &Tail<'a>) -> Option<String> {
        let bytes = self.decoded(tail.destination, self.record[0] & flag::CODED)?;
        String::from_utf8(bytes.into_owned()).ok()
    }

    fn created_second(&self, tail: &Tail<'a>) -> u64 {
        tail.era << 32 | little_endian(&self.record[CREATED_AT])
    }

    pub fn slug(&self) -> Slug<'_> {
        Slug { domain: self.domain(), code: text(self.code()) }
    }

    pub(in crate::store::table) fn code(&self) -> &[u8] {
        self.other_code.unwrap_or(&self.short_code)
    }

    pub fn custom_code(&self) -> bool {
        self.record[0] & flag::CUSTOM_CODE != 0
    }

    pub fn bare(&self) -> bool {
        self.record[0] & flag::BARE != 0
    }

    /// Whether it has clicks that are not yet saved.
    pub fn is_dirty(&self) -> bool {
        is_dirty(self.record)
    }

    pub(in crate::store::table) fn record_bytes(&self) -> usize {
        self.record.len()
    }

    pub(in crate::store::table) fn has_destination(&self, destination: &str) -> bool {
        let stored = self.tail().destination;
        match self.codebook().filter(|_| self.record[0] & flag::CODED != 0) {
            Some(codebook) => codebook.decodes_to(stored, destination.as_bytes()),
            None => stored == destination.as_bytes(),
        }
    }

    pub(super) fn codebook(&self) -> Option<&'a Codebook> {
        self.dictionary.codebook_for(self.place.id())
    }

    #[inline]
    pub(super) fn tail(&self) -> Tail<'a> {
        let extras = extras(self.record);
        if extras == 0 {
            return Tail {
                texts_bytes: self.tail.len(),
                destination: self.tail,
                ..Tail::default()
            };
        }
        let mut reader = Reader(self.tail);
        let extended = reader.number_if(extras & extra::EXTENDED).unwrap_or(0);
        Tail {
            era: extended % (1 << ERA_BITS),
            extension: reader.bytes(extended >> ERA_BITS),
            expires_at: reader.number_if(extras & extra::EXPIRES_AT),
            max_clicks: reader.number_if(extras & extra::MAX_CLICKS).unwrap_or(0),
            alert: reader.number_if(extras & extra::ALERT).unwrap_or(0),
            texts_bytes: reader.0.len(),
            labels: if extras & extra::LABELS != 0 { reader.counted() } else { &[] },
            destination: reader.0,
        }
    }
}

fn time(seconds: u64) -> Time {
    Time::from_unix(seconds).expect("a record's times were valid")
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("a record's texts were strings")
}
