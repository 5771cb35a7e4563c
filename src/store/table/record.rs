//! The bytes of one link. They never leave memory, so this layout is free to change, but no
//! link may get larger: a full store has to fit again after an upgrade.
//!
//! ```text
//! flags: u8 | created_at: u32 | clicks: u22 | a short code: u42, or else 2 spare bits
//! [extras: u8 | [clicks: u64]] | [length | any other code] | [owner, or 0 and a source mark]
//! [era: 6 bits, under the extension's length | extension] | [the fields that extras names]
//! destination
//! ```
//!
//! The extension holds every field that came after format 1, in the link's own tagged form, so
//! storing a new field needs nothing here. The era is the upper bits of a `created_at` after 2106.
//!
//! A link that is taken down gets no clicks, so its flag `DIRTY` says instead that its page is spared.
//!
//! A short code has 7 letters, digits, `-` or `_`. Numbers of no stated width are LEB128. The
//! destination runs to the record's end.

use std::num::{NonZeroU32, NonZeroU64};
use std::ops::Range;

use super::codebook::{self, Codebook};
use super::varint::{Reader, number_bytes, push_counted, push_number};
use super::{Dictionary, Place, touched};
use crate::link::{
    AlertId, Code, DESTINATION_BYTES_MAX, DOMAIN, Destination, DomainId, FORMAT_1_TAG_MAX,
    FORWARD_PATH, GENERATED_CHARS, KEYLESS, KeyId, LINK_BYTES_MAX, Link, LinkId, PASSWORD,
    PasswordHash, RULES, Reach, RuleList, SOURCE, SPARES_PAGE, STARTS_AT, Slug, SourceMark, State,
    Time, Title, UNUSED_EXPIRES_AT, last_second, tagged,
};

/// With the fields of fixed width, the owner, the era, and lengths of more than a byte.
pub const RECORD_BYTES_MAX: usize = LINK_BYTES_MAX + 48;

/// With an empty code and a destination of one character.
pub const RECORD_BYTES_MIN: usize = CLICKS_AT.end + 2;

const VALID: &str = "a record is made from a valid link";
const CREATED_AT: Range<usize> = 1..5;
const CLICKS_AT: Range<usize> = 5..8;
/// The clicks and the short code above them.
const WORD_AT: Range<usize> = 5..13;
/// Enough for the year 9999.
const ERA_BITS: u32 = 6;
const CLICK_BITS: usize = 22;
const NARROW_CLICKS_MAX: u64 = (1 << CLICK_BITS) - 1;
const SHORT_CODE_DIGITS: &[u8; 64] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";
/// Each byte's place in `SHORT_CODE_DIGITS`.
const DIGIT_VALUES: [Option<u8>; 256] = {
    let (mut values, mut value) = ([None; 256], 0);
    while value < SHORT_CODE_DIGITS.len() {
        values[SHORT_CODE_DIGITS[value] as usize] = Some(value as u8);
        value += 1;
    }
    values
};

mod flag {
    pub const DIRTY: u8 = 1;
    pub const TAKEN_DOWN: u8 = 1 << 1;
    pub const CODED: u8 = 1 << 2;
    pub const CUSTOM_CODE: u8 = 1 << 3;
    pub const BARE: u8 = 1 << 4;
    pub const SHORT_CODE: u8 = 1 << 5;
    pub const OWNER: u8 = 1 << 6;
    pub const EXTRAS: u8 = 1 << 7;
}

mod extra {
    pub const FORWARD_QUERY: u8 = 1;
    pub const WIDE_CLICKS: u8 = 1 << 1;
    /// It has an extension or an era.
    pub const EXTENDED: u8 = 1 << 2;
    pub const EXPIRES_AT: u8 = 1 << 3;
    pub const MAX_CLICKS: u8 = 1 << 4;
    pub const ALERT: u8 = 1 << 5;
    pub const TITLE: u8 = 1 << 6;
    pub const TAGS: u8 = 1 << 7;
}

/// A stored link, read in place.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    place: Place,
    record: &'a [u8],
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
struct Tail<'a> {
    era: u64,
    extension: &'a [u8],
    expires_at: Option<u64>,
    max_clicks: u64,
    alert: u64,
    title: &'a [u8],
    tags: &'a [u8],
    destination: &'a [u8],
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
    pub fn new() -> Self {
        Self(touched(DESTINATION_BYTES_MAX + codebook::OVERRUN_BYTES, 0).into())
    }
}

impl Default for DestinationBuffer {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Entry<'a> {
    pub(super) fn new(place: Place, record: &'a [u8], dictionary: &'a Dictionary) -> Self {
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
        match wide_clicks_at(self.record) {
            Some(span) => little_endian(&self.record[span]),
            None => little_endian(&self.record[CLICKS_AT]) & NARROW_CLICKS_MAX,
        }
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
        time(self.tail().era << 32 | little_endian(&self.record[CREATED_AT]))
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
        let stored = self.tail().destination;
        let Some(codebook) = self.codebook() else {
            buffer.0[..stored.len()].copy_from_slice(stored);
            return text(&buffer.0[..stored.len()]);
        };
        text(codebook.decode(stored, &mut buffer.0))
    }

    pub fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut tags = Reader(self.tail().tags);
        std::iter::from_fn(move || (!tags.0.is_empty()).then(|| text(tags.counted())))
    }

    /// The code, the title (which may be empty) and the tags.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        [text(self.code()), text(self.tail().title)]
            .into_iter()
            .chain(self.tags().map(|tag| tag as &str))
    }

    pub fn to_link(&self) -> Link {
        let tail = self.tail();
        let destination = Destination::from_stored(self.owned_destination());
        let code = Code::from_stored(text(self.code())).expect(VALID);
        let mut link = Link {
            id: self.id(),
            custom_code: self.custom_code(),
            clicks: self.clicks(),
            owner: self.owner(),
            source: self.source(),
            bare: self.bare(),
            title: Title::from_stored(text(tail.title)),
            expires_at: self.expires_at(),
            max_clicks: self.max_clicks(),
            forward_query: self.forward_query(),
            alert: self.alert(),
            taken_down: self.taken_down(),
            ..Link::new(code, destination.expect(VALID), self.created_at())
        };
        for tag in self.tags() {
            link.tags.push_stored(tag);
        }
        for field in tagged::fields(tail.extension) {
            field.and_then(|(tag, value)| link.set_tagged(tag, value)).expect(VALID);
        }
        link
    }

    pub(super) fn owned_destination(&self) -> String {
        let stored = self.tail().destination;
        let plain =
            self.codebook().map_or_else(|| stored.to_vec(), |book| book.decode_to_vec(stored));
        String::from_utf8(plain).expect(VALID)
    }

    pub fn slug(&self) -> Slug<'_> {
        Slug { domain: self.domain(), code: text(self.code()) }
    }

    pub(super) fn code(&self) -> &[u8] {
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

    pub(super) fn record_bytes(&self) -> usize {
        self.record.len()
    }

    pub(super) fn has_destination(&self, destination: &str) -> bool {
        let stored = self.tail().destination;
        match self.codebook() {
            Some(codebook) => codebook.decodes_to(stored, destination.as_bytes()),
            None => stored == destination.as_bytes(),
        }
    }

    /// Writes this record with its plain destination coded. False if that gains nothing.
    pub(super) fn recode(&self, out: &mut Vec<u8>) -> bool {
        if self.record[0] & flag::CODED != 0 {
            return false;
        }
        let plain = self.tail().destination;
        out.clear();
        out.extend_from_slice(&self.record[..self.record.len() - plain.len()]);
        push_destination(plain, self.dictionary.codebook_for(self.place.id()), out);
        out.len() < self.record.len()
    }

    fn codebook(&self) -> Option<&'a Codebook> {
        let is_coded = self.record[0] & flag::CODED != 0;
        is_coded.then(|| self.dictionary.codebook_for(self.place.id())).flatten()
    }

    #[inline]
    fn tail(&self) -> Tail<'a> {
        let extras = extras(self.record);
        if extras == 0 {
            return Tail { destination: self.tail, ..Tail::default() };
        }
        let mut reader = Reader(self.tail);
        let extended = reader.number_if(extras & extra::EXTENDED).unwrap_or(0);
        Tail {
            era: extended % (1 << ERA_BITS),
            extension: reader.bytes(extended >> ERA_BITS),
            expires_at: reader.number_if(extras & extra::EXPIRES_AT),
            max_clicks: reader.number_if(extras & extra::MAX_CLICKS).unwrap_or(0),
            alert: reader.number_if(extras & extra::ALERT).unwrap_or(0),
            title: if extras & extra::TITLE != 0 { reader.counted() } else { &[] },
            tags: if extras & extra::TAGS != 0 { reader.counted() } else { &[] },
            destination: reader.0,
        }
    }
}

/// Writes the record of `link` over `out`. It inherits the clicks that `old` has counted.
pub fn encode(link: &Link, old: Option<&Entry>, codebook: Option<&Codebook>, out: &mut Vec<u8>) {
    let bit = |bit: u8, is_set: bool| if is_set { bit } else { 0 };
    let clicks = link.clicks.max(old.map_or(0, Entry::clicks));
    let short_code = pack_code(link.code.as_str());
    let mut extension = Vec::new();
    link.each_tagged(|tag, value| {
        if tag > FORMAT_1_TAG_MAX && !matches!(tag, SOURCE | SPARES_PAGE) {
            tagged::push(tag, value, &mut extension);
        }
    });
    let extended = (extension.len() as u64) << ERA_BITS | link.created_at.unix() >> 32;
    let numbers = [
        (extra::EXPIRES_AT, link.expires_at.map(Time::unix)),
        (extra::MAX_CLICKS, link.max_clicks.map(NonZeroU64::get)),
        (extra::ALERT, link.alert.map(|alert| alert.0.get().into())),
    ];
    let extras = numbers.iter().fold(0, |all, (extra, number)| all | bit(*extra, number.is_some()))
        | bit(extra::EXTENDED, extended != 0)
        | bit(extra::FORWARD_QUERY, link.forward_query)
        | bit(extra::WIDE_CLICKS, clicks > NARROW_CLICKS_MAX)
        | bit(extra::TITLE, link.title.is_some())
        | bit(extra::TAGS, !link.tags.is_empty());
    let flags = bit(flag::DIRTY, old.is_some_and(Entry::is_dirty))
        | bit(flag::CUSTOM_CODE, link.custom_code)
        | bit(flag::BARE, link.bare)
        | bit(flag::SHORT_CODE, short_code.is_some())
        | bit(flag::OWNER, link.owner.is_some() || link.source.is_some())
        | bit(flag::EXTRAS, extras != 0);

    out.clear();
    out.push(flags);
    set_taken_down(out, link.taken_down);
    out.extend_from_slice(&(link.created_at.unix() as u32).to_le_bytes());
    out.extend_from_slice(&(short_code.unwrap_or(0) << CLICK_BITS).to_le_bytes());
    out.truncate(extras_at(out));
    if extras != 0 {
        out.push(extras);
        out.resize(fixed_end(out), 0);
    }
    set_clicks(out, clicks);
    if short_code.is_none() {
        push_counted(link.code.as_str(), out);
    }
    if let Some(owner) = link.owner {
        push_number(owner.0.get().into(), out);
    } else if let Some(SourceMark(bytes)) = link.source {
        out.push(0);
        out.extend(bytes);
    }
    if extended != 0 {
        push_number(extended, out);
        out.extend_from_slice(&extension);
    }
    for number in numbers.iter().filter_map(|(_, number)| *number) {
        push_number(number, out);
    }
    if let Some(title) = &link.title {
        push_counted(title.as_str(), out);
    }
    if !link.tags.is_empty() {
        let counted_bytes = |tag: &str| tag.len() + number_bytes(tag.len());
        push_number(link.tags.iter().map(counted_bytes).sum::<usize>() as u64, out);
        link.tags.iter().for_each(|tag| push_counted(tag, out));
    }
    push_destination(link.destination.as_str().as_bytes(), codebook, out);
}

/// Ends a record with the shorter of the destination's two forms.
fn push_destination(plain: &[u8], codebook: Option<&Codebook>, record: &mut Vec<u8>) {
    if codebook.is_some_and(|codebook| codebook.encode(plain, record)) {
        record[0] |= flag::CODED;
    } else {
        record.extend_from_slice(plain);
    }
}

pub fn is_dirty(record: &[u8]) -> bool {
    record[0] & (flag::DIRTY | flag::TAKEN_DOWN) == flag::DIRTY
}

/// A link that is taken down is never dirty.
pub fn set_dirty(record: &mut [u8], is_dirty: bool) {
    if record[0] & flag::TAKEN_DOWN == 0 {
        set_flag(record, flag::DIRTY, is_dirty);
    }
}

pub fn set_taken_down(record: &mut [u8], reach: Option<Reach>) {
    let second_flag = reach.map_or(is_dirty(record), |reach| reach == Reach::Link);
    set_flag(record, flag::DIRTY, second_flag);
    set_flag(record, flag::TAKEN_DOWN, reach.is_some());
}

fn set_flag(record: &mut [u8], flag: u8, is_set: bool) {
    record[0] = if is_set { record[0] | flag } else { record[0] & !flag };
}

/// False, with nothing changed, if the record's counter is too narrow.
pub fn set_clicks(record: &mut [u8], clicks: u64) -> bool {
    if let Some(span) = wide_clicks_at(record) {
        record[span].copy_from_slice(&clicks.to_le_bytes());
    } else if clicks <= NARROW_CLICKS_MAX {
        let shared = little_endian(&record[CLICKS_AT]) & !NARROW_CLICKS_MAX | clicks;
        record[CLICKS_AT].copy_from_slice(&shared.to_le_bytes()[..CLICKS_AT.len()]);
    } else {
        return false;
    }
    true
}

/// Writes `record` over `out`, with a 64-bit counter.
pub fn widen_clicks(record: &[u8], clicks: u64, out: &mut Vec<u8>) {
    out.clear();
    out.extend_from_slice(&record[..extras_at(record)]);
    out[0] |= flag::EXTRAS;
    out.push(extras(record) | extra::WIDE_CLICKS);
    out.extend_from_slice(&clicks.to_le_bytes());
    out.extend_from_slice(&record[fixed_end(record)..]);
}

fn extras_at(record: &[u8]) -> usize {
    if record[0] & flag::SHORT_CODE != 0 { WORD_AT.end } else { CLICKS_AT.end }
}

fn extras(record: &[u8]) -> u8 {
    if record[0] & flag::EXTRAS != 0 { record[extras_at(record)] } else { 0 }
}

fn wide_clicks_at(record: &[u8]) -> Option<Range<usize>> {
    let start = extras_at(record) + 1;
    (extras(record) & extra::WIDE_CLICKS != 0).then_some(start..start + size_of::<u64>())
}

/// Where the fields of fixed width end.
fn fixed_end(record: &[u8]) -> usize {
    let extras_end = extras_at(record) + usize::from(record[0] & flag::EXTRAS != 0);
    wide_clicks_at(record).map_or(extras_end, |span| span.end)
}

fn pack_code(code: &str) -> Option<u64> {
    let digits: &[u8; GENERATED_CHARS] = code.as_bytes().try_into().ok()?;
    let value = |digit: &u8| DIGIT_VALUES[usize::from(*digit)].map(u64::from);
    digits.iter().try_rfold(0, |packed, digit| Some(packed << 6 | value(digit)?))
}

fn unpack_code(packed: u64) -> [u8; GENERATED_CHARS] {
    std::array::from_fn(|index| SHORT_CODE_DIGITS[(packed >> (6 * index)) as usize % 64])
}

#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(padded)
}

fn time(seconds: u64) -> Time {
    Time::from_unix(seconds).expect("a record's times were valid")
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("a record's texts were strings")
}
