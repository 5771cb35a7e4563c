//! Copies of a few records, to be read without holding the table.

use smallvec::SmallVec;

use super::block::{self, BLOCK_BYTES_MAX, RECORDS_MAX};
use super::{Dictionary, Entry, Place, Table};
use crate::link::LinkId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Newer,
    Older,
}

/// One block of records, and the dictionary that they were coded with.
pub struct PageCopy {
    block: Vec<u8>,
    /// The records asked for, in the order asked for.
    places: SmallVec<[Place; RECORDS_MAX]>,
    dictionary: Dictionary,
}

impl PageCopy {
    pub const MEMORY_BYTES: usize = BLOCK_BYTES_MAX + size_of::<Self>();

    pub fn new() -> Self {
        Self {
            block: Vec::with_capacity(BLOCK_BYTES_MAX),
            places: SmallVec::new(),
            dictionary: Dictionary::default(),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let entry = |&place: &Place| Entry::new(place, &self.block[place.span()], &self.dictionary);
        self.places.iter().map(entry)
    }
}

impl Default for PageCopy {
    fn default() -> Self {
        Self::new()
    }
}

impl Table {
    /// Copies the next records from the id `from` on, inclusive. False if there are none.
    pub fn copy_page(&self, from: LinkId, direction: Direction, page: &mut PageCopy) -> bool {
        let arena = &self.records.arena;
        page.places.clear();
        let block = match direction {
            Direction::Newer => arena.first_id_from(from.0).and_then(|id| arena.block_from(id)),
            Direction::Older => arena.block_from(from.0),
        };
        let Some(block) = block else { return false };
        page.block.clear();
        page.block.extend_from_slice(block);
        page.dictionary.clone_from(&self.records.dictionary);
        let places = block::records(block).map(|(id, span)| Place::new(id, 0, span));
        match direction {
            Direction::Newer => page.places.extend(places.filter(|place| place.id() >= from.0)),
            Direction::Older => {
                page.places.extend(places.filter(|place| place.id() <= from.0));
                page.places.reverse();
            }
        }
        true
    }
}
