//! A bounded set of names, each known by its place.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::ops::Range;

const TEXT_BYTES_PER_NAME: usize = 24;
const NO_NAME: u16 = u16::MAX;

pub struct Names {
    text: Vec<u8>,
    ends: Vec<u32>,
    /// Places, by keyed hash. At most half are taken.
    slots: Vec<u16>,
    hasher: RandomState,
    count_max: usize,
}

impl Names {
    /// Each takes up to 36 bytes. Long names run out of room sooner.
    pub fn new(count_max: usize) -> Self {
        assert!(count_max < usize::from(NO_NAME));
        Self {
            text: Vec::with_capacity(count_max * TEXT_BYTES_PER_NAME),
            ends: Vec::with_capacity(count_max),
            slots: vec![NO_NAME; (2 * count_max).next_power_of_two()],
            hasher: RandomState::new(),
            count_max,
        }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn span(&self, place: usize) -> Range<usize> {
        place.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
            ..self.ends[place] as usize
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|place| &self.text[self.span(place)])
    }

    /// All the names in a row, which `span` divides.
    pub fn into_text(self) -> Vec<u8> {
        self.text
    }

    pub fn find(&self, name: &[u8]) -> Option<usize> {
        self.search(name).ok()
    }

    /// None if it is new, and there is no room.
    pub fn find_or_add(&mut self, name: &[u8]) -> Option<usize> {
        let slot = match self.search(name) {
            Ok(place) => return Some(place),
            Err(slot) => slot,
        };
        if self.len() == self.count_max
            || self.text.len() + name.len() > self.count_max * TEXT_BYTES_PER_NAME
        {
            return None;
        }
        self.slots[slot] = self.len() as u16;
        self.text.extend(name);
        self.ends.push(self.text.len() as u32);
        Some(self.len() - 1)
    }

    /// The others move up.
    pub fn retain(&mut self, mut stays: impl FnMut(usize) -> bool) {
        let (mut start, mut kept, mut kept_bytes) = (0, 0, 0);
        for place in 0..self.len() {
            let end = self.ends[place] as usize;
            if stays(place) {
                self.text.copy_within(start..end, kept_bytes);
                kept_bytes += end - start;
                self.ends[kept] = kept_bytes as u32;
                kept += 1;
            }
            start = end;
        }
        self.text.truncate(kept_bytes);
        self.ends.truncate(kept);
        self.slots.fill(NO_NAME);
        for place in 0..kept {
            if let Err(slot) = self.search(&self.text[self.span(place)]) {
                self.slots[slot] = place as u16;
            }
        }
    }

    /// The name's place, or else the free slot for it.
    fn search(&self, name: &[u8]) -> Result<usize, usize> {
        // Without its length, which would take another round.
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name);
        let mut slot = hasher.finish() as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.slots[slot] {
                NO_NAME => return Err(slot),
                place if self.text[self.span(place.into())] == *name => return Ok(place.into()),
                _ => slot += 1,
            }
        }
    }
}
