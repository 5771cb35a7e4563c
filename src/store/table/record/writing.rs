//! Makes a link's record.

use std::num::NonZeroU64;

use super::{
    CLICK_BITS, ERA_BITS, Entry, NARROW_CLICKS_MAX, extra, extras_at, fixed_end, flag, is_coded,
    pack_code, set_clicks, set_taken_down,
};
use crate::link::{FORMAT_1_TAG_MAX, Link, SOURCE, SPARES_PAGE, SourceMark, Time, tagged};
use crate::store::table::codebook::Codebook;
use crate::store::table::labels::Labels;
use crate::store::table::varint::{push_counted, push_number};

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
        | bit(extra::LABELS, link.title.is_some() || !link.tags.is_empty());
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
    let url = link.destination.as_str().as_bytes();
    push_texts(Labels::of(link).as_bytes(), url, codebook, out);
}

impl Entry<'_> {
    /// Writes this record over `out` with its plain texts coded. False if that gains nothing.
    pub(in crate::store::table) fn recode(&self, out: &mut Vec<u8>) -> bool {
        if is_coded(self.record) {
            return false;
        }
        let tail = self.tail();
        out.clear();
        out.extend_from_slice(&self.record[..self.record.len() - tail.texts_bytes]);
        push_texts(tail.labels, tail.destination, self.codebook(), out);
        out.len() < self.record.len()
    }
}

/// Ends a record with the shorter of each text's two forms.
fn push_texts(labels: &[u8], url: &[u8], codebook: Option<&Codebook>, record: &mut Vec<u8>) {
    let push = |text: &[u8], record: &mut Vec<u8>| {
        let is_coded = codebook.is_some_and(|codebook| codebook.encode(text, record));
        if !is_coded {
            record.extend_from_slice(text);
        }
        is_coded
    };
    if super::extras(record) & extra::LABELS != 0 {
        let (start, extras_at) = (record.len(), extras_at(record));
        if push(labels, record) {
            record[extras_at] |= extra::CODED_LABELS;
        }
        let labels_bytes = record.len() - start;
        push_number(labels_bytes as u64, record);
        record[start..].rotate_left(labels_bytes);
    }
    if push(url, record) {
        record[0] |= flag::CODED;
    }
}
