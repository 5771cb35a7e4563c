//! Small values beside the links, which the store keeps without reading them, and their bounds.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

/// Of alerts, and of reports.
pub const NOTES_PER_KIND_MAX: usize = 128;
pub const NOTE_BYTES_MAX: usize = 2560;
pub const BANS_MAX: usize = 1000;
pub const DOMAINS_MAX: usize = 250;
pub const SESSION_NOTES_MAX: usize = 64;
pub const SESSION_NOTE_BYTES_MAX: usize = 464;
/// An entry's share of a half-empty tree node, and the allocator's header.
pub(super) const ENTRY_BYTES: usize = 64;

/// On disk: never change or reuse one.
pub mod kind {
    pub const ALERT: u8 = 1;
    pub const REPORT: u8 = 2;
    pub const BAN: u8 = 3;
    pub const TAKEDOWN: u8 = 4;
    pub const TAKEN_LINKS: u8 = 5;
    pub const TAKEN_PAGES: u8 = 6;
    pub const SESSIONS: u8 = 7;
    pub const DOMAIN: u8 = 8;
}

/// How many notes of a kind there may be, and their size together, each with `ENTRY_BYTES`. No kind
/// can take another's room.
const fn room_of(kind: u8) -> (usize, usize) {
    match kind {
        kind::ALERT => (NOTES_PER_KIND_MAX, NOTES_PER_KIND_MAX * (1024 + ENTRY_BYTES)),
        kind::REPORT => (NOTES_PER_KIND_MAX, NOTES_PER_KIND_MAX * (NOTE_BYTES_MAX + ENTRY_BYTES)),
        kind::BAN => (BANS_MAX, 128 << 10),
        kind::TAKEDOWN => (250, 32 << 10),
        kind::TAKEN_LINKS => (usize::MAX, 96 << 10),
        kind::TAKEN_PAGES => (usize::MAX, 64 << 10),
        kind::SESSIONS => {
            (SESSION_NOTES_MAX, SESSION_NOTES_MAX * (SESSION_NOTE_BYTES_MAX + ENTRY_BYTES))
        }
        // With one for the last id.
        kind::DOMAIN => (DOMAINS_MAX + 1, 96 << 10),
        _ => (0, 0),
    }
}

pub(super) const NOTES_BYTES_MAX: usize = {
    let (mut bytes, mut kind) = (0, u8::MAX);
    while kind > 0 {
        bytes += room_of(kind).1;
        kind -= 1;
    }
    bytes
};

/// A note's next value. None is no note.
pub struct NoteChange {
    pub kind: u8,
    pub id: u32,
    pub value: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Notes(BTreeMap<(u8, u32), Box<[u8]>>);

impl Notes {
    pub fn of_kind(&self, kind: u8) -> impl DoubleEndedIterator<Item = (u32, &[u8])> {
        self.0.range((kind, 0)..=(kind, u32::MAX)).map(|((_, id), value)| (*id, &**value))
    }

    pub fn get(&self, kind: u8, id: u32) -> Option<&[u8]> {
        self.0.get(&(kind, id)).map(AsRef::as_ref)
    }

    /// The notes that have to go for this one to fit, which have the lowest ids. None if it never would.
    pub fn in_the_way_of(&self, kind: u8, id: u32, value: &[u8]) -> Option<Vec<u32>> {
        let (count_max, bytes_max) = room_of(kind);
        let (mut count, mut bytes) = (1, value.len() + ENTRY_BYTES);
        if value.len() > NOTE_BYTES_MAX || bytes > bytes_max {
            return None;
        }
        let mut in_the_way = Vec::new();
        for (other, value) in self.of_kind(kind).rev().filter(|(other, _)| *other != id) {
            (count, bytes) = (count + 1, bytes + value.len() + ENTRY_BYTES);
            if count > count_max || bytes > bytes_max {
                in_the_way.push(other);
            }
        }
        Some(in_the_way)
    }

    pub fn set(&mut self, kind: u8, id: u32, value: Option<&[u8]>) {
        match value {
            Some(value) => self.0.insert((kind, id), value.into()),
            None => self.0.remove(&(kind, id)),
        };
    }

    /// For a snapshot, which takes the lock once for each note.
    pub fn after(&self, last: Option<(u8, u32)>) -> Option<((u8, u32), Vec<u8>)> {
        let mut later = self.0.range((last.map_or(Unbounded, Excluded), Unbounded));
        later.next().map(|(place, value)| (*place, value.to_vec()))
    }
}
