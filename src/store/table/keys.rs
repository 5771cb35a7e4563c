//! What the two indexes file links under.

use std::hash::Hasher;

use super::index::{DEPTH_MAX, Index, Key, Node};
use super::{DestinationBuffer, Entry, Records};
use crate::link::{KeyId, Reach, page_of};

/// A code in any ASCII case. Custom and generated codes hash alike but form separate trees, so one
/// probe finds either kind and the root of a custom code's tree is always custom.
pub struct CodeKey<'a> {
    records: &'a Records,
    code: &'a [u8],
    is_custom: bool,
    hash: u64,
}

impl<'a> CodeKey<'a> {
    pub fn new(records: &'a Records, code: &'a [u8], is_custom: bool) -> Self {
        Self::hashed(records, code, is_custom, folded_hash(records, code))
    }

    /// `hash` is the code's `folded_hash`.
    pub fn hashed(records: &'a Records, code: &'a [u8], is_custom: bool, hash: u64) -> Self {
        Self { records, code, is_custom, hash }
    }
}

impl Key for CodeKey<'_> {
    fn hash(&self) -> u64 {
        self.hash
    }

    fn is_key_of(&self, id: u32) -> bool {
        self.records.get(id).is_some_and(|entry| {
            entry.custom_code() == self.is_custom && entry.code().eq_ignore_ascii_case(self.code)
        })
    }

    fn path_of(&self, id: u32) -> u32 {
        self.records.get(id).map_or(0, |entry| code_path(self.records, entry.code()))
    }
}

/// Follows the code's own path through the links that differ from it by case only.
pub fn find_exact<'a>(index: &Index, records: &'a Records, code: &[u8]) -> Option<Entry<'a>> {
    let hash = folded_hash(records, code);
    for depth in 0..=DEPTH_MAX {
        let path = if depth == 0 { 0 } else { code_path(records, code) };
        let mut tree_goes_on = false;
        let found = index.search(Node::new(hash, depth, path), |slot| {
            let entry = records.get(slot.id)?;
            if entry.code() == code {
                return Some(entry);
            }
            tree_goes_on |= entry.code().eq_ignore_ascii_case(code);
            None
        });
        if found.is_some() || !tree_goes_on {
            return found;
        }
    }
    None
}

pub fn folded_hash(records: &Records, code: &[u8]) -> u64 {
    let mut hasher = records.hasher;
    for chunk in code.chunks(8) {
        let fold = |word, byte: &u8| word << 8 | u64::from(byte.to_ascii_lowercase());
        hasher.write_u64(chunk.iter().fold(0, fold));
    }
    hasher.finish()
}

fn code_path(records: &Records, code: &[u8]) -> u32 {
    records.hasher.hash(code) as u32
}

/// Why a link is in the destination index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    TakenDown,
    Bare(Option<KeyId>),
}

impl Scope {
    pub fn of(taken_down: Option<Reach>, bare: bool, owner: Option<KeyId>) -> Option<Self> {
        match taken_down {
            Some(Reach::Page) => Some(Self::TakenDown),
            Some(Reach::Link) => None,
            None => bare.then_some(Self::Bare(owner)),
        }
    }

    pub fn hash_of(self, records: &Records, destination: &str) -> u64 {
        let mut hasher = records.hasher;
        hasher.write_u64(match self {
            Self::TakenDown => u64::MAX,
            Self::Bare(owner) => owner.map_or(0, |owner| owner.0.get().into()),
        });
        match self {
            Self::TakenDown => hasher.write(page_of(destination).as_bytes()),
            Self::Bare(_) => hasher.write(destination.as_bytes()),
        }
        hasher.finish()
    }

    fn of_entry(entry: &Entry<'_>) -> Option<Self> {
        Self::of(entry.taken_down(), entry.bare(), entry.owner())
    }
}

pub struct DestinationKey<'a> {
    records: &'a Records,
    scope: Scope,
    destination: &'a str,
    hash: u64,
}

impl<'a> DestinationKey<'a> {
    pub fn new(records: &'a Records, scope: Scope, destination: &'a str) -> Self {
        Self::hashed(records, scope, destination, scope.hash_of(records, destination))
    }

    /// `hash` is the scope's `hash_of` the destination.
    pub fn hashed(records: &'a Records, scope: Scope, destination: &'a str, hash: u64) -> Self {
        Self { records, scope, destination, hash }
    }

    /// The key of a stored link, if it belongs in the index.
    pub fn of(records: &'a Records, id: u32, buffer: &'a mut DestinationBuffer) -> Option<Self> {
        let entry = records.get(id)?;
        Some(Self::new(records, Scope::of_entry(&entry)?, entry.destination(buffer)))
    }
}

impl Key for DestinationKey<'_> {
    fn hash(&self) -> u64 {
        self.hash
    }

    fn is_key_of(&self, id: u32) -> bool {
        self.records.get(id).is_some_and(|entry| {
            let has_page = || page_of(&entry.owned_destination()) == page_of(self.destination);
            Scope::of_entry(&entry) == Some(self.scope)
                && (entry.has_destination(self.destination)
                    || (self.scope == Scope::TakenDown && has_page()))
        })
    }

    fn path_of(&self, id: u32) -> u32 {
        id
    }
}
