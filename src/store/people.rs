//! The people whom a proxy signs in. Each is only a name, and an id from the same series as keys'.

use std::cmp::Ordering;

use super::names::Names;
use crate::link::KeyId;

pub const PEOPLE_MAX: usize = 5500;
pub const PERSON_NAME_BYTES_MAX: usize = 128;
/// With the index that `Names` keeps: 5,000 names of 64 bytes.
const NAMES_BYTES_MAX: usize = 5000 * (64 + 8);
pub const PEOPLE_BYTES_MAX: usize = NAMES_BYTES_MAX + PEOPLE_MAX * size_of::<KeyId>();

/// A comma joins two headers, and a brace is a placeholder that a proxy left unfilled.
pub fn is_person_name(name: &str) -> bool {
    (1..=PERSON_NAME_BYTES_MAX).contains(&name.len())
        && name == name.trim()
        && !name.contains(|character: char| character.is_control() || ",{}".contains(character))
}

/// It allocates nothing while it is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct People {
    names: Names,
    /// By name, and then by id: after `repair`, a name can have two.
    by_name: Vec<KeyId>,
}

impl People {
    pub fn name(&self, id: KeyId) -> Option<&str> {
        self.names.name(id)
    }

    pub fn named(&self, name: &str) -> Option<KeyId> {
        let end = self.by_name.partition_point(|id| self.compare(*id, name).is_le());
        self.by_name[..end].last().copied().filter(|id| self.compare(*id, name).is_eq())
    }

    /// In order of id, from the first above `last`.
    pub fn after(&self, last: Option<KeyId>) -> impl Iterator<Item = (KeyId, &str)> {
        self.names.after(last)
    }

    pub fn has_room_for(&self, name: &str) -> bool {
        self.by_name.len() < PEOPLE_MAX
            && name.len() <= PERSON_NAME_BYTES_MAX
            && self.names.bytes() + Names::bytes_of(name) <= NAMES_BYTES_MAX
    }

    pub(super) fn set(&mut self, id: KeyId, name: Option<&str>) {
        if self.name(id).is_some() {
            self.by_name.retain(|other| *other != id);
        }
        self.names.set(id, name);
        let Some(name) = name else { return };
        let is_before = |other: &KeyId| self.compare(*other, name).then(other.cmp(&id)).is_lt();
        let at = self.by_name.partition_point(is_before);
        self.by_name.reserve_exact(1);
        self.by_name.insert(at, id);
    }

    /// Only ASCII's letter case is ignored: Unicode's would make a kelvin sign someone's K.
    fn compare(&self, id: KeyId, name: &str) -> Ordering {
        let known = self.name(id).unwrap_or_default();
        let lower = |byte: u8| byte.to_ascii_lowercase();
        known.bytes().map(lower).cmp(name.bytes().map(lower))
    }
}
