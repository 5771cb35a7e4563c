//! Each key's exact limits, in a table of fixed size.

use super::account::Account;
use crate::limit::meter::Meter;
use crate::link::KeyId;
use crate::resident::touched_room;

pub struct Keys {
    /// By ascending id. Never grows past `keys_max`.
    entries: Vec<(u32, KeyMeters)>,
    keys_max: usize,
    /// Shared by the keys that find the table full, which errs towards refusing.
    pub overflow: KeyMeters,
}

#[derive(Clone, Copy, Default)]
pub struct KeyMeters {
    pub shorten: Account,
    pub other: Meter,
}

impl Keys {
    pub fn new(keys_max: usize) -> Self {
        let entries = touched_room(keys_max, Default::default());
        Self { entries, keys_max, overflow: KeyMeters::default() }
    }

    pub fn memory_bytes(keys_max: usize) -> usize {
        keys_max * size_of::<(u32, KeyMeters)>()
    }

    #[cfg(test)]
    pub fn allocated_bytes(&self) -> usize {
        size_of_val(self.entries.as_slice()) / self.entries.len() * self.entries.capacity()
    }

    pub fn meters(&mut self, key: KeyId) -> &mut KeyMeters {
        let index = match self.position(key) {
            Ok(index) => index,
            Err(_) if self.entries.len() == self.keys_max => return &mut self.overflow,
            Err(index) => {
                self.entries.insert(index, (key.0.get(), KeyMeters::default()));
                index
            }
        };
        &mut self.entries[index].1
    }

    /// Returns whether the key had been seen.
    pub fn forget(&mut self, key: KeyId) -> bool {
        self.position(key).map(|index| self.entries.remove(index)).is_ok()
    }

    /// The key with the least id above `id`.
    pub fn after(&self, id: u32) -> Option<(u32, KeyMeters)> {
        self.entries.get(self.entries.partition_point(|entry| entry.0 <= id)).copied()
    }

    fn position(&self, key: KeyId) -> Result<usize, usize> {
        self.entries.binary_search_by_key(&key.0.get(), |entry| entry.0)
    }
}
