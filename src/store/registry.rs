//! What is stored beside the links: keys, people, blocked domains and notes.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use super::key::{Key, KeyDomains, NewKey};
use super::names::Names;
use super::notes::{ENTRY_BYTES, NOTES_BYTES_MAX, Notes};
use super::people::People;
use crate::link::KeyId;

/// Whole keys. Revoked ones are retired when their places are needed.
pub const KEYS_MAX: usize = 1000;
pub const KEY_TEXT_BYTES_MAX: usize = 64;
/// Whole keys' names and tiers at their longest. Their domains, and retired keys' names, get what
/// those leave.
const KEY_TEXTS_BYTES_MAX: usize = KEYS_MAX * 2 * allocated_bytes(KEY_TEXT_BYTES_MAX);
pub const BLOCKS_MAX: usize = 2000;
const DOMAIN_BYTES_MAX: usize = 255;
/// All blocked domains together: 48 bytes each, where most have under 20.
const BLOCKS_BYTES_MAX: usize = 48 * BLOCKS_MAX;

pub(super) const REGISTRY_BYTES_MAX: usize = KEYS_MAX * size_of::<Key>()
    + KEY_TEXTS_BYTES_MAX
    + BLOCKS_BYTES_MAX
    + BLOCKS_MAX * ENTRY_BYTES
    + NOTES_BYTES_MAX;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registry {
    /// In order of id.
    keys: Vec<Key>,
    /// What is left of revoked keys once they have made way: the names that their links show.
    retired: Names,
    /// Their memory is not the registry's: it is planned only where people sign in.
    pub(super) people: People,
    blocks: BTreeSet<String>,
    pub(super) notes: Notes,
}

impl Registry {
    /// Oldest first, with the revoked ones that are not yet retired.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Key> {
        self.keys.iter()
    }

    pub fn key(&self, id: KeyId) -> Option<&Key> {
        self.keys.binary_search_by_key(&id, |key| key.id).ok().map(|index| &self.keys[index])
    }

    /// The unrevoked key of that name, or else the newest.
    pub fn key_named(&self, name: &str) -> Option<&Key> {
        self.keys().filter(|key| key.name == name).max_by_key(|key| (!key.revoked, key.id))
    }

    /// The name that an owner's links show, even after its key is retired.
    pub fn owner_name(&self, id: KeyId) -> Option<&str> {
        let whole = self.key(id).map(|key| key.name.as_str());
        whole.or_else(|| self.retired.name(id)).or_else(|| self.people.name(id))
    }

    /// Every owner that has had this name: its person, and then its keys, oldest first. So the last
    /// is the newest key, revoked or not, if there is any.
    pub fn owners_named(&self, name: &str) -> Vec<KeyId> {
        let whole = self.keys().map(|key| (key.id, key.name.as_str()));
        let named = self.retired_keys().chain(whole).filter(|(_, known)| *known == name);
        let mut ids: Vec<_> = named.map(|(id, _)| id).collect();
        ids.sort_unstable();
        self.people.named(name).into_iter().chain(ids).collect()
    }

    pub fn people(&self) -> &People {
        &self.people
    }

    /// In order of id.
    pub fn retired_keys(&self) -> impl Iterator<Item = (KeyId, &str)> {
        self.retired.after(None)
    }

    /// Never a revoked key.
    pub fn key_with_hash(&self, hash: &[u8; 32]) -> Option<&Key> {
        self.keys().find(|key| key.hash == *hash && !key.revoked)
    }

    pub fn blocks(&self) -> &BTreeSet<String> {
        &self.blocks
    }

    /// In order of id.
    pub fn notes(&self, kind: u8) -> impl DoubleEndedIterator<Item = (u32, &[u8])> {
        self.notes.of_kind(kind)
    }

    pub fn note(&self, kind: u8, id: u32) -> Option<&[u8]> {
        self.notes.get(kind, id)
    }

    pub(super) fn has_room_for_key(&self, new: &NewKey) -> bool {
        let bytes_of = |name: &str, tier: &str, domains: &KeyDomains| {
            allocated_bytes(name.len()) + allocated_bytes(tier.len()) + domains.allocated_bytes()
        };
        let bytes: usize =
            self.keys().map(|key| bytes_of(&key.name, &key.tier, &key.domains)).sum();
        let bytes = bytes + bytes_of(&new.name, &new.tier, &new.domains);
        self.keys.len() < KEYS_MAX
            && new.name.len().max(new.tier.len()) <= KEY_TEXT_BYTES_MAX
            && bytes + self.retired.bytes() <= KEY_TEXTS_BYTES_MAX
    }

    pub(super) fn has_room_for_block(&self, domain: &str) -> bool {
        let bytes: usize = self.blocks.iter().map(String::len).sum();
        self.blocks.len() < BLOCKS_MAX
            && domain.len() <= DOMAIN_BYTES_MAX
            && bytes + domain.len() <= BLOCKS_BYTES_MAX
    }

    pub(super) fn put_key(&mut self, key: Key) {
        match self.keys.binary_search_by_key(&key.id, |known| known.id) {
            Ok(index) => self.keys[index] = key,
            Err(index) => self.keys.insert(index, key),
        }
    }

    pub(super) fn retire_key(&mut self, id: KeyId, name: Option<&str>) {
        self.keys.retain(|key| key.id != id);
        self.retired.set(id, name);
    }

    /// A name passes on only once its key is revoked, so this restores a lost revocation.
    pub(super) fn revoke_predecessors(&mut self, successor: &Key) {
        let older = self.keys.iter_mut().filter(|key| key.id < successor.id);
        older.filter(|key| key.name == successor.name).for_each(|key| key.revoked = true);
    }

    pub(super) fn set_blocked(&mut self, domain: &str, blocked: bool) {
        match blocked {
            true => self.blocks.insert(domain.to_owned()),
            false => self.blocks.remove(domain),
        };
    }

    // A snapshot walks the registry with these, an entry per lock.

    pub(super) fn key_after(&self, last: Option<KeyId>) -> Option<Key> {
        self.keys.get(self.keys.partition_point(|key| Some(key.id) <= last)).cloned()
    }

    pub(super) fn retired_after(&self, last: Option<KeyId>) -> Option<(KeyId, String)> {
        self.retired.after(last).next().map(|(id, name)| (id, name.to_owned()))
    }

    pub(super) fn person_after(&self, last: Option<KeyId>) -> Option<(KeyId, String)> {
        self.people.after(last).next().map(|(id, name)| (id, name.to_owned()))
    }

    pub(super) fn block_after(&self, last: Option<&str>) -> Option<String> {
        self.blocks.range::<str, _>((last.map_or(Unbounded, Excluded), Unbounded)).next().cloned()
    }
}

/// What glibc's allocator takes for a text.
const fn allocated_bytes(text_bytes: usize) -> usize {
    if text_bytes <= 24 { 32 } else { (text_bytes + 8).next_multiple_of(16) }
}
