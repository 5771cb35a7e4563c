//! What the two indexes file links under.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

use super::index::{DEPTH_MAX, Index, Key, Node};
use super::{DestinationBuffer, Entry, Records};
use crate::link::{CODE_BYTES_MAX, Code, Destination, DomainId, KeyId, Reach, Slug, page_of};

/// A code on a domain, in any letter case. Codes that fold alike hash alike, so one probe finds any of them, but
/// they form up to four trees: custom or generated, and all in ASCII or not. So the root of a custom
/// ASCII code's tree is always that code in some ASCII case.
pub struct CodeKey<'a> {
    records: &'a Records,
    slug: Slug<'a>,
    is_custom: bool,
    is_ascii: bool,
    hash: u64,
}

impl<'a> CodeKey<'a> {
    pub fn new(records: &'a Records, slug: Slug<'a>, is_custom: bool) -> Self {
        Self::hashed(records, slug, is_custom, folded_hash(records, slug))
    }

    /// `hash` is the code's `folded_hash`.
    pub fn hashed(records: &'a Records, slug: Slug<'a>, is_custom: bool, hash: u64) -> Self {
        Self { records, slug, is_custom, is_ascii: slug.code.is_ascii(), hash }
    }
}

impl Key for CodeKey<'_> {
    fn hash(&self) -> u64 {
        self.hash
    }

    fn is_key_of(&self, id: u32) -> bool {
        self.records.get(id).is_some_and(|entry| {
            entry.custom_code() == self.is_custom
                && entry.code().is_ascii() == self.is_ascii
                && fold_alike(&entry, self.slug)
        })
    }

    fn path_of(&self, id: u32) -> u32 {
        self.records.get(id).map_or(0, |entry| code_path(self.records, entry.code()))
    }
}

pub fn find_exact<'a>(index: &Index, records: &'a Records, slug: Slug) -> Option<Entry<'a>> {
    follow_path(index, records, slug, |entry| entry.code() == slug.code.as_bytes())
}

/// The newest link whose custom code is this one in any ASCII case.
pub fn find_folded<'a>(index: &Index, records: &'a Records, slug: Slug) -> Option<Entry<'a>> {
    follow_path(index, records, slug, |entry| {
        entry.custom_code() && entry.code().eq_ignore_ascii_case(slug.code.as_bytes())
    })
}

/// The link whose custom code folds like this one, unless there are several.
pub fn find_only_alike<'a>(index: &Index, records: &'a Records, slug: Slug) -> Option<Entry<'a>> {
    let hash = folded_hash(records, slug);
    let mut only = None;
    for is_ascii in [true, false] {
        let key = CodeKey { records, slug, is_custom: true, is_ascii, hash };
        if let Some(id) = index.newest(&key)
            && (only.replace(id).is_some() || index.has_several(&key))
        {
            return None;
        }
    }
    records.get(only?)
}

/// Follows the code's own path through the links that differ from it by case only, newest first.
fn follow_path<'a>(
    index: &Index,
    records: &'a Records,
    slug: Slug,
    is_wanted: impl Fn(&Entry<'_>) -> bool,
) -> Option<Entry<'a>> {
    let code = slug.code.as_bytes();
    if code.len() > CODE_BYTES_MAX {
        return None;
    }
    let hash = folded_hash(records, slug);
    for depth in 0..=DEPTH_MAX {
        let path = if depth == 0 { 0 } else { code_path(records, code) };
        let mut tree_goes_on = false;
        let found = index.search(Node::new(hash, depth, path), |slot| {
            let entry = records.get(slot.id)?;
            if is_wanted(&entry) && entry.domain() == slug.domain {
                return Some(entry);
            }
            tree_goes_on |= fold_alike(&entry, slug);
            None
        });
        if found.is_some() || !tree_goes_on {
            return found;
        }
    }
    None
}

pub fn folded_hash(records: &Records, slug: Slug) -> u64 {
    let (mut hasher, code) = (records.hasher, slug.code.as_bytes());
    if let Some(DomainId(id)) = slug.domain {
        hasher.write_u32(id.get());
    }
    if code.is_ascii() {
        return ascii_folded_hash(hasher, code);
    }
    // Eight bytes at a time, as above: `straße` folds to ASCII.
    let (mut word, mut bytes) = (0, 0);
    for letter in folded(code) {
        for byte in letter.encode_utf8(&mut [0; 4]).bytes() {
            if bytes == size_of::<u64>() {
                hasher.write_u64(word);
                (word, bytes) = (0, 0);
            }
            (word, bytes) = (word << 8 | u64::from(byte), bytes + 1);
        }
    }
    hasher.write_u64(word);
    hasher.finish()
}

fn ascii_folded_hash(mut hasher: SipHasher13, code: &[u8]) -> u64 {
    for chunk in code.chunks(8) {
        let fold = |word, byte: &u8| word << 8 | u64::from(byte.to_ascii_lowercase());
        hasher.write_u64(chunk.iter().fold(0, fold));
    }
    hasher.finish()
}

fn fold_alike(entry: &Entry<'_>, slug: Slug) -> bool {
    let (one, other) = (entry.code(), slug.code.as_bytes());
    let is_alike = one.eq_ignore_ascii_case(other)
        || (!(one.is_ascii() && other.is_ascii()) && folded(one).eq(folded(other)));
    is_alike && entry.domain() == slug.domain
}

fn folded(code: &[u8]) -> impl Iterator<Item = char> {
    Code::folded(str::from_utf8(code).expect("a code is text"))
}

/// Outside ASCII, a code shares its path with its ASCII cases, which may not be at the root.
fn code_path(records: &Records, code: &[u8]) -> u32 {
    let hash = if code.is_ascii() {
        records.hasher.hash(code)
    } else {
        ascii_folded_hash(records.hasher, code)
    };
    hash as u32
}

/// Why a link is in the destination index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    TakenDown,
    Bare(Option<KeyId>, Option<DomainId>),
}

impl Scope {
    pub fn of(
        taken_down: Option<Reach>,
        bare: bool,
        owner: Option<KeyId>,
        domain: Option<DomainId>,
    ) -> Option<Self> {
        match taken_down {
            Some(Reach::Page) => Some(Self::TakenDown),
            Some(Reach::Link) => None,
            None => bare.then_some(Self::Bare(owner, domain)),
        }
    }

    pub fn hash_of(self, records: &Records, destination: &str) -> u64 {
        let mut hasher = records.hasher;
        hasher.write_u64(match self {
            Self::TakenDown => u64::MAX,
            Self::Bare(owner, domain) => {
                let domain = domain.map_or(0, |domain| u64::from(domain.0.get()));
                domain << 32 | owner.map_or(0, |owner| u64::from(owner.0.get()))
            }
        });
        match self {
            Self::TakenDown => {
                Destination::spell_page(destination, |piece| hasher.write(piece.as_bytes()))
            }
            Self::Bare(..) => hasher.write(destination.as_bytes()),
        }
        hasher.finish()
    }

    fn of_entry(entry: &Entry<'_>) -> Option<Self> {
        Self::of(entry.taken_down(), entry.bare(), entry.owner(), entry.domain())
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
