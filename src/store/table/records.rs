//! The records, with what it takes to read and hash them.

use siphasher::sip::SipHasher13;

use super::arena::Arena;
use super::dictionary::Dictionary;
use super::record::Entry;

/// What an index consults while it is being changed.
pub struct Records {
    pub arena: Arena,
    pub dictionary: Dictionary,
    pub hasher: SipHasher13,
}

impl Records {
    pub fn get(&self, id: u32) -> Option<Entry<'_>> {
        let (place, record) = self.arena.get(id)?;
        Some(Entry::new(place, record, &self.dictionary))
    }
}
