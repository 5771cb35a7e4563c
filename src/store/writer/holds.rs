//! Finds how much of the files a compaction must leave in place, for a dropped codebook's sake.
//!
//! Files whose front is hollowed out are read with the first dictionary that is left. So a link that
//! is packed with a dropped codebook needs the dictionary before it, unless the same one follows it.

use crate::store::disk::record::Record;
use crate::store::section;

/// The front of the files, which can only be freed as a whole.
#[derive(Clone, Copy, Default)]
pub struct Hold {
    pub records: usize,
    /// What a compaction writes meanwhile.
    pub copied_bytes: usize,
}

#[derive(Default)]
pub struct Holds {
    records: usize,
    settled: Hold,
    /// Up to the last outdated record, if no dictionary has followed that yet.
    pending: Option<Hold>,
    /// The checksum of the last whole dictionary, and of the one that is being passed.
    last_sum: Option<u32>,
    next_sum: Option<crc32fast::Hasher>,
}

impl Holds {
    /// Takes the files' records in order.
    pub fn pass(&mut self, record: &Record<'_>, is_outdated: bool, copied_bytes: usize) {
        self.records += 1;
        if is_outdated {
            self.pending = Some(Hold { records: self.records, copied_bytes });
        }
        let Record::Section { kind: section::DICTIONARY, index, last, bytes } = *record else {
            return;
        };
        if index == 0 {
            self.next_sum = Some(crc32fast::Hasher::new());
        }
        self.next_sum.iter_mut().for_each(|sum| sum.update(bytes));
        if let Some(sum) = self.next_sum.take_if(|_| last).map(crc32fast::Hasher::finalize) {
            let has_changed = self.last_sum.replace(sum).is_some_and(|before| before != sum);
            self.settled = self.pending.take().filter(|_| has_changed).unwrap_or(self.settled);
        }
    }

    pub fn finish(self) -> Hold {
        self.pending.unwrap_or(self.settled)
    }
}
