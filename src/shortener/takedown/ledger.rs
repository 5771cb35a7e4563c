//! The record of takedowns: who did each, the links that it took, and the pages that it keeps out
//! with no link to stand for them. They are notes, of which the oldest make way.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::id_list;
use super::selection::Target;
use crate::link::{Destination, LinkId, Time};
use crate::shortener::Shortener;
use crate::store::note_kind::{TAKEDOWN, TAKEN_LINKS, TAKEN_PAGES};
use crate::store::{NOTE_BYTES_MAX, NoteChange, Registry};

/// Each note starts with it. A later version may append fields to an entry without changing this.
const VERSION: u8 = 1;
/// What a part has room for, beside the version and its takedown's id.
pub const PART_BYTES_MAX: usize = NOTE_BYTES_MAX - 6;

/// A keyed hash of a page. Among the 10,000 that are kept, another page matches once in 10^10.
pub type PageHash = [u8; 6];

/// One takedown, as it is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(skip)]
    pub id: u32,
    at: u64,
    /// A key's name, or None for the command line.
    by: Option<String>,
    pub target: Target,
    pub count: u64,
    pub deletes: bool,
    pub is_undone: bool,
    /// How many lists of its links there should be.
    pub lists: u32,
}

/// A takedown that is on record.
pub struct Takedown {
    pub entry: Entry,
    /// It holds links or pages, and the lists of its links have not made way for later ones.
    pub can_undo: bool,
}

impl Entry {
    pub(super) fn new(
        id: u32,
        at: Time,
        by: Option<String>,
        target: Target,
        deletes: bool,
    ) -> Self {
        Self { id, at: at.unix(), by, target, count: 0, deletes, is_undone: false, lists: 0 }
    }

    /// No key's name has brackets.
    pub fn by(&self) -> &str {
        self.by.as_deref().unwrap_or("(operator)")
    }

    pub fn at(&self) -> Time {
        Time::from_unix(self.at).unwrap_or_default()
    }

    pub(super) fn note(&self) -> NoteChange {
        let bytes = postcard::to_extend(self, vec![VERSION]).expect("numbers and text encode");
        NoteChange { kind: TAKEDOWN, id: self.id, value: Some(bytes) }
    }
}

impl Shortener {
    /// Newest first.
    pub fn takedowns(&self) -> Vec<Takedown> {
        let registry = self.store.registry();
        let listing: Vec<_> = parts(&registry, TAKEN_LINKS).map(|part| part.takedown).collect();
        let takedowns = registry.notes(TAKEDOWN).rev().filter_map(|(id, bytes)| {
            let entry = Entry { id, ..postcard::from_bytes(bytes.strip_prefix(&[VERSION])?).ok()? };
            let lists = listing.iter().filter(|takedown| **takedown == id).count();
            let has_effect = !entry.is_undone && (!entry.deletes || entry.target.keeps_pages_out());
            Some(Takedown { can_undo: has_effect && lists == entry.lists as usize, entry })
        });
        takedowns.collect()
    }

    /// Whether a takedown keeps this destination's page out.
    pub(in crate::shortener) fn is_taken_down(&self, destination: &str) -> bool {
        if self.store.table().is_taken_down(destination) {
            return true;
        }
        let registry = self.store.registry();
        let Some((oldest, _)) = registry.notes(TAKEDOWN).next() else { return false };
        let mut hash = None;
        // A page is let in again with the last means of undoing its takedown.
        parts(&registry, TAKEN_PAGES).filter(|part| part.takedown >= oldest).any(|part| {
            let hash = hash.get_or_insert_with(|| self.page_hash(destination));
            part.bytes.as_chunks().0.binary_search(hash).is_ok()
        })
    }

    /// It allocates nothing.
    pub(super) fn page_hash(&self, destination: &str) -> PageHash {
        let mut hasher = SipHasher13::new_with_key(&self.store.id());
        Destination::spell_page(destination, |piece| hasher.write(piece.as_bytes()));
        let [hash @ .., _, _] = hasher.finish().to_le_bytes();
        hash
    }
}

pub fn next_id(registry: &Registry, kind: u8) -> u32 {
    registry.notes(kind).next_back().map_or(1, |(id, _)| id.saturating_add(1))
}

/// A note of a takedown's links or pages.
pub struct Part<'r> {
    pub note: u32,
    pub takedown: u32,
    pub bytes: &'r [u8],
}

pub fn parts(registry: &Registry, kind: u8) -> impl Iterator<Item = Part<'_>> {
    registry.notes(kind).filter_map(|(note, bytes)| {
        let (takedown, bytes) = postcard::take_from_bytes(bytes.strip_prefix(&[VERSION])?).ok()?;
        Some(Part { note, takedown, bytes })
    })
}

pub fn links_note(registry: &Registry, takedown: u32, ids: &[LinkId]) -> NoteChange {
    part_note(registry, TAKEN_LINKS, takedown, |bytes| id_list::encode(ids, bytes))
}

pub fn pages_note(registry: &Registry, takedown: u32, mut pages: Vec<PageHash>) -> NoteChange {
    pages.sort_unstable();
    pages.dedup();
    part_note(registry, TAKEN_PAGES, takedown, |bytes| bytes.extend(pages.as_flattened()))
}

fn part_note(
    registry: &Registry,
    kind: u8,
    takedown: u32,
    fill: impl FnOnce(&mut Vec<u8>),
) -> NoteChange {
    let mut bytes = postcard::to_extend(&takedown, vec![VERSION]).expect("a number encodes");
    fill(&mut bytes);
    NoteChange { kind, id: next_id(registry, kind), value: Some(bytes) }
}

/// The links in one list, less those that were restored since and that a later takedown took.
pub fn links_still_held(registry: &Registry, note: u32) -> Vec<LinkId> {
    let mut from_there = parts(registry, TAKEN_LINKS).skip_while(|part| part.note != note);
    let Some(own) = from_there.next() else { return Vec::new() };
    let mut ids: Vec<_> = id_list::runs(own.bytes).flatten().collect();
    for later in from_there.filter(|later| later.takedown != own.takedown) {
        for run in id_list::runs(later.bytes) {
            ids.drain(
                ids.partition_point(|id| id < run.start())
                    ..ids.partition_point(|id| id <= run.end()),
            );
        }
    }
    ids.into_iter().map(LinkId).collect()
}
