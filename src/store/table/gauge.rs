//! Works out how large a table some links need, without holding them.

use std::collections::BTreeMap;

use super::{Dictionary, Table, block, record};
use crate::link::{Link, LinkId};
use crate::store::packed::Packed;

/// Follows puts and removals in 6 bytes a link.
#[derive(Default)]
pub struct Gauge {
    dictionary: Dictionary,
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
    /// Whether it has yet to see a link.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn install(&mut self, dictionary: Dictionary) {
        self.now.bytes =
            self.now.bytes + dictionary.memory_bytes() - self.dictionary.memory_bytes();
        self.peak.bytes = self.peak.bytes.max(self.now.bytes);
        self.dictionary = dictionary;
    }

    pub fn put(&mut self, link: &Link) {
        record::encode(link, None, self.dictionary.codebook_for(link.id.0), &mut self.record);
        self.put_record(link.id.0);
    }

    pub fn put_packed(&mut self, packed: Packed<'_>) {
        // A plain one may be waiting for the first codebook.
        match packed.codebook.is_none().then(|| self.dictionary.unpack(packed)) {
            Some(Ok(link)) => self.put(&link),
            _ => {
                packed.record.clone_into(&mut self.record);
                self.put_record(packed.id.0);
            }
        }
    }

    fn put_record(&mut self, id: u32) {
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
        Table::holds(table_bytes, self.peak.links, self.peak.bytes)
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
