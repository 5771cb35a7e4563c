//! The bytes of one link. Snapshots hold them too, so a later layout must still read this one, and
//! no link may get larger: a full store has to fit again after an upgrade.
//!
//! ```text
//! flags: u8 | created_at: u32 | clicks: u22 | a short code: u42, or else 2 spare bits
//! [extras: u8 | [clicks: u64]] | [length | any other code] | [owner, or 0 and a source mark]
//! [era: 6 bits, under the extension's length | extension] | [the numbers that extras names]
//! [length | labels] | destination
//! ```
//!
//! The extension holds every field that came after format 1, in the link's own tagged form, so
//! storing a new field needs nothing here. The era is the upper bits of a `created_at` after 2106.
//!
//! A link that is taken down gets no clicks, so its flag `DIRTY` says instead that its page is spared.
//!
//! A short code has 7 letters, digits, `-` or `_`. Numbers of no stated width are LEB128. The
//! destination runs to the record's end. It and the labels are each coded if that is shorter.

mod entry;
mod writing;

use std::ops::Range;

pub use entry::{DestinationBuffer, Entry, Steering};
pub use writing::encode;

use crate::link::{GENERATED_CHARS, LINK_BYTES_MAX, Reach};

/// With the fields of fixed width, the owner, the era, and lengths of more than a byte.
pub const RECORD_BYTES_MAX: usize = LINK_BYTES_MAX + 48;

/// With an empty code and a destination of one character.
pub const RECORD_BYTES_MIN: usize = CLICKS_AT.end + 2;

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
    pub const LABELS: u8 = 1 << 6;
    pub const CODED_LABELS: u8 = 1 << 7;
}

/// Whether bytes from a file are long enough to be read as a record, and short enough to be kept.
pub fn has_fixed_fields(record: &[u8]) -> bool {
    (RECORD_BYTES_MIN..=RECORD_BYTES_MAX).contains(&record.len())
        && extras_at(record) < record.len()
        && fixed_end(record) < record.len()
}

/// Whether it needs its codebook.
pub fn is_coded(record: &[u8]) -> bool {
    record[0] & flag::CODED != 0 || extras(record) & extra::CODED_LABELS != 0
}

pub fn clicks(record: &[u8]) -> u64 {
    match wide_clicks_at(record) {
        Some(span) => little_endian(&record[span]),
        None => little_endian(&record[CLICKS_AT]) & NARROW_CLICKS_MAX,
    }
}

pub fn is_taken_down(record: &[u8]) -> bool {
    record[0] & flag::TAKEN_DOWN != 0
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
