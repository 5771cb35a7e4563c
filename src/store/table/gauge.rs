//! Works out how large a table some links need, without holding them.

use std::collections::BTreeMap;

use super::plan::Plan;
use super::{Dictionary, block, record};
use crate::link::{Link, LinkId};

/// Follows puts and removals in 6 bytes a link.
pub struct Gauge {
    dictionary: Dictionary,
    codebooks_max: usize,
    /// The most that were in use at once.
    codebooks: usize,
    /// Each link's bytes in the arena, or 0 once it is removed. Most links come in order of id.
    ids: Vec<u32>,
    sizes: Vec<u16>,
    late: BTreeMap<u32, u16>,
    now: Load,
    peak: Load,
    record: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
struct Load {
    links: usize,
    bytes: usize,
}

impl Gauge {
    /// It codes links as a table of this size would.
    pub fn new(table_bytes: usize) -> Self {
        Self {
            dictionary: Dictionary::default(),
            codebooks_max: Plan::new(table_bytes).codebooks_max,
            codebooks: 0,
            ids: Vec::new(),
            sizes: Vec::new(),
            late: BTreeMap::new(),
            now: Load::default(),
            peak: Load::default(),
            record: Vec::new(),
        }
    }

    pub fn install(&mut self, mut dictionary: Dictionary) {
        dictionary.keep_newest(self.codebooks_max);
        self.codebooks = self.codebooks.max(dictionary.editions.len());
        self.dictionary = dictionary;
    }

    pub fn put(&mut self, link: &Link) {
        let id = link.id.0;
        record::encode(link, None, self.dictionary.codebook_for(id), &mut self.record);
        let before = self.ids.partition_point(|known| *known < id).checked_sub(1);
        let skipped_ids = before.map_or(0, |at| id - self.ids[at] - 1);
        let bytes = self.record.len() + block::listing(skipped_ids, &self.record).len();
        self.resize(id, bytes as u16);
    }

    pub fn remove(&mut self, id: LinkId) {
        self.resize(id.0, 0);
    }

    /// Whether such a table holds the links at their most, short of its headroom.
    pub fn fits(&self, table_bytes: usize) -> bool {
        let plan = Plan::new(table_bytes);
        self.peak.links <= plan.links_max
            && self.peak.bytes <= plan.capacity_bytes
            && self.codebooks <= plan.codebooks_max
    }

    fn resize(&mut self, id: u32, bytes: u16) {
        let size = match self.ids.binary_search(&id) {
            Ok(at) => &mut self.sizes[at],
            Err(at) if at < self.ids.len() => self.late.entry(id).or_default(),
            Err(at) => {
                self.ids.push(id);
                self.sizes.push(0);
                &mut self.sizes[at]
            }
        };
        let old = std::mem::replace(size, bytes);
        self.now.links = self.now.links + usize::from(bytes > 0) - usize::from(old > 0);
        self.now.bytes = self.now.bytes + usize::from(bytes) - usize::from(old);
        self.peak.links = self.peak.links.max(self.now.links);
        self.peak.bytes = self.peak.bytes.max(self.now.bytes);
    }
}
