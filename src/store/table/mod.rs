//! The links in memory: a fixed number of bytes, no locks, no files.
//!
//! # Layout
//!
//! ```text
//! code ─────────────▶ code index ────────┐      directory       arena
//!                                        ├ id ▶ (sorted by ───▶ block: ids and lengths,
//! owner, destination ▶ destination index ┘       first id)             then up to 64 records
//! ```
//!
//! - A `record` is one link: 13 bytes with a 7-character code, whichever optional fields it has,
//!   and its destination.
//! - The `arena` keeps records in id order, in blocks of variable size with no padding. So its
//!   capacity is a number of bytes, whatever the links' sizes and the order they came in. Beside
//!   a record, a block notes its length (1 or 3 bytes) and any gap in the ids before it (1 to 5).
//! - An `index` holds ids, so records move without it knowing. Both have a place for every link:
//!   a link that was taken down with its page is filed under that, and a bare link that is not down
//!   under its owner and destination.
//! - The `dictionary` has a few `codebook`s, which code destinations, titles and tags. `learning`
//!   takes them from the table's own links, and their memory from the arena. `shedding` gives it back.
//! - The `plan` divides the memory between these.
//!
//! # Why a full table loads again
//!
//! A record's size depends only on the link and the dictionary, and `reserve` stops short of the
//! arena's end by more than blocks' headers can vary. The caller has two duties: to save the
//! dictionary when `install` changes it, and to call `hold_freed_space` around a snapshot.

mod arena;
mod block;
mod capacity;
mod census;
mod clicks;
mod codebook;
mod dictionary;
mod gauge;
mod index;
mod keys;
mod labels;
mod learning;
mod openings;
mod packing;
mod page;
mod place;
mod plan;
mod record;
mod records;
mod relearning;
mod sample;
mod shedding;
#[cfg(test)]
mod tests;
mod token;
mod training;
mod trie;
mod varint;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use siphasher::sip::SipHasher13;

use crate::link::{DomainId, Link, LinkId, Reach, Slug};
use crate::resident::touched;
use arena::Arena;
pub use capacity::{Full, Reservation, Usage};
use census::Census;
pub use dictionary::Dictionary;
pub use gauge::Gauge;
use index::{Index, Node};
use keys::{CodeKey, DestinationKey, Scope};
pub use labels::Labels;
use learning::Learning;
pub use page::{Direction, PageCopy};
pub use place::Place;
use plan::Plan;
pub use record::{DestinationBuffer, Entry, Steering};
use records::Records;
pub use relearning::Relearning;
pub use sample::Sample;

/// Each costs about 5 µs, for coding it and rewriting its block.
const RECODED_PER_STEP_MAX: usize = 24;

/// Every link, found by code, by id or by destination.
pub struct Table {
    plan: Plan,
    records: Records,
    by_code: Index,
    by_destination: Index,
    record_scratch: Vec<u8>,
    destination_scratch: DestinationBuffer,
    dirty_links: usize,
    census: Census,
    /// Where the next drain of clicks starts, so that busy links can't starve the rest.
    drain_from: u32,
    /// Bytes freed since `hold_freed_space(true)`.
    held_bytes: Option<usize>,
    /// The first and last id that may still be plain text from before the first codebook.
    uncoded: Option<(u32, u32)>,
    /// From this id on, bare links are not yet in `by_destination`.
    unfiled_from: Option<u32>,
    learning: Learning,
    /// The highest id put or reserved. Its coding is settled, so a new codebook starts above it.
    settled_id: AtomicU32,
    /// The lowest id that no sample has covered.
    unsampled_id: u32,
    /// The bytes of the links from `unsampled_id` on.
    unsampled_bytes: AtomicUsize,
    /// Since the codebooks were last looked at for shedding.
    freed_bytes: usize,
    /// Room has been asked for since a link was last removed.
    wants_room: AtomicBool,
}

/// The hash of a code that is about to be looked up.
pub struct Prefetched(u64);

impl Table {
    /// `memory_bytes` covers everything, the dictionary and its training included.
    pub fn new(memory_bytes: usize, secret: [u8; 16]) -> Self {
        let plan = Plan::new(memory_bytes);
        Self {
            records: Records {
                arena: Arena::new(plan.arena_bytes, plan.links_max),
                dictionary: Dictionary::default(),
                hasher: SipHasher13::new_with_key(&secret),
            },
            by_code: Index::new(plan.links_max),
            by_destination: Index::new(plan.links_max),
            record_scratch: touched(record::RECORD_BYTES_MAX, 0),
            destination_scratch: DestinationBuffer::new(),
            dirty_links: 0,
            census: Census::default(),
            drain_from: 0,
            held_bytes: None,
            uncoded: None,
            unfiled_from: None,
            learning: Learning::Untried,
            settled_id: AtomicU32::new(0),
            unsampled_id: 0,
            unsampled_bytes: AtomicUsize::new(0),
            freed_bytes: 0,
            wants_room: AtomicBool::new(false),
            plan,
        }
    }

    /// The link with exactly this code.
    pub fn find<'s>(&self, slug: impl Into<Slug<'s>>) -> Option<Entry<'_>> {
        keys::find_exact(&self.by_code, &self.records, slug.into())
    }

    /// Starts to fetch the index's part of a `find`, so that other work hides the cache miss.
    pub fn prefetch_index(&self, slug: Slug) -> Prefetched {
        let hash = keys::folded_hash(&self.records, slug);
        self.by_code.prefetch(hash);
        Prefetched(hash)
    }

    /// Likewise for the record, a little later.
    pub fn prefetch_record(&self, Prefetched(hash): Prefetched) {
        if let Some(id) = self.by_code.search(Node::new(hash, 0, 0), |slot| Some(slot.id)) {
            self.records.arena.prefetch(id);
        }
    }

    /// The newest link whose custom code is this one in any ASCII case.
    pub fn find_folded<'s>(&self, slug: impl Into<Slug<'s>>) -> Option<Entry<'_>> {
        keys::find_folded(&self.by_code, &self.records, slug.into())
    }

    /// The link whose custom code is this one in any case of any script, if only one is.
    pub fn find_only_alike<'s>(&self, slug: impl Into<Slug<'s>>) -> Option<Entry<'_>> {
        keys::find_only_alike(&self.by_code, &self.records, slug.into())
    }

    pub fn get(&self, id: LinkId) -> Option<Entry<'_>> {
        self.records.get(id.0)
    }

    /// The newest bare link of this one's owner, domain and destination that is not taken down.
    pub fn find_bare(&self, like: &Link) -> Option<Entry<'_>> {
        let scope = Scope::Bare(like.owner, like.domain);
        self.records.get(self.newest_to(scope, like.destination.as_str())?)
    }

    /// No link that it has held had a higher one.
    pub fn highest_id(&self) -> LinkId {
        LinkId(self.settled_id.load(Relaxed))
    }

    /// How many links each added domain has, for those that have any.
    pub fn links_by_domain(&self) -> &BTreeMap<DomainId, usize> {
        &self.census.links_by_domain
    }

    /// No code with `forward_path` has more segments. Zero if there has been none since the start.
    pub fn forwarding_segments_max(&self) -> usize {
        self.census.forwarding_segments_max
    }

    /// Whether a link was taken down with this destination's page.
    pub fn is_taken_down(&self, destination: &str) -> bool {
        self.newest_to(Scope::TakenDown, destination).is_some()
    }

    fn newest_to(&self, scope: Scope, destination: &str) -> Option<u32> {
        let key = DestinationKey::new(&self.records, scope, destination);
        self.by_destination.newest(&key)
    }

    /// Adds the link, or replaces the one with its id, keeping the higher click total. It may use
    /// the headroom that `reserve` leaves, and doesn't mind a code that is in use.
    pub fn put(&mut self, link: &Link) -> Result<(), Full> {
        self.put_as(link, None)
    }

    /// Like `put`, for a batch's links in the order in which they were reserved. The dictionary
    /// must not have changed since.
    pub fn put_reserved(&mut self, link: &Link, reservation: &mut Reservation) -> Result<(), Full> {
        self.put_as(link, reservation.take_record(link.id))
    }

    fn put_as(&mut self, link: &Link, coded: Option<&[u8]>) -> Result<(), Full> {
        while self.file_bare_links() {}
        let (id, slug, url) = (link.id.0, link.slug(), link.destination.as_str());
        // Hashed first, so that the buckets arrive while the destination is being coded.
        let code_hash = keys::folded_hash(&self.records, slug);
        self.by_code.prefetch(code_hash);
        let filing = Scope::of(link.taken_down, link.bare, link.owner, link.domain)
            .map(|scope| (scope, scope.hash_of(&self.records, url)))
            .inspect(|&(_, hash)| self.by_destination.prefetch(hash));
        let old = self.records.get(id);
        let codebook = self.records.dictionary.codebook_for(id);
        match coded.filter(|_| old.is_none()) {
            Some(record) => record.clone_into(&mut self.record_scratch),
            None => record::encode(link, old.as_ref(), codebook, &mut self.record_scratch),
        }
        let old_bytes = old.as_ref().map(Entry::record_bytes);
        let is_cleaned = old.is_some_and(|old| old.is_dirty()) && link.taken_down.is_some();
        let growth_bytes = self.record_scratch.len().saturating_sub(old_bytes.unwrap_or(0));
        let arena = &self.records.arena;
        let lacks_bytes = growth_bytes > 0 && !arena.has_room_for(growth_bytes);
        if lacks_bytes || (old.is_none() && arena.len() >= self.plan.links_max) {
            return Err(Full);
        }

        if let Some(old_bytes) = old_bytes {
            self.dirty_links -= usize::from(is_cleaned);
            self.note_freed(old_bytes.saturating_sub(self.record_scratch.len()));
            self.unfile_code(id);
            self.unfile_destination(id);
        }
        self.records.arena.put(id, &self.record_scratch);
        if let Some((scope, hash)) = filing {
            self.by_destination
                .insert(&DestinationKey::hashed(&self.records, scope, url, hash), id);
        }
        self.by_code.insert(&CodeKey::hashed(&self.records, slug, link.custom_code, code_hash), id);
        self.census.count(slug, link.forward_path);
        if id > *self.settled_id.get_mut() {
            self.note_loaded(id, self.record_scratch.len());
        }
        Ok(())
    }

    /// True if that changed the link. It never needs space. The link's clicks then count as saved.
    pub fn set_taken_down(&mut self, id: LinkId, reach: Option<Reach>) -> bool {
        while self.file_bare_links() {}
        let Some(entry) = self.get(id).filter(|entry| entry.taken_down() != reach) else {
            return false;
        };
        let (place, was_dirty) = (entry.place(), entry.is_dirty());
        self.dirty_links -= usize::from(was_dirty);
        self.unfile_destination(id.0);
        record::set_taken_down(self.records.arena.record_mut(place), reach);
        self.file_destination(id.0);
        true
    }

    /// True if the link was there. Its space is free for new links at once.
    pub fn remove(&mut self, id: LinkId) -> bool {
        while self.file_bare_links() {}
        let Some(entry) = self.records.get(id.0) else { return false };
        self.dirty_links -= usize::from(entry.is_dirty());
        self.note_freed(entry.record_bytes() + block::LISTING_BYTES_MAX);
        *self.wants_room.get_mut() = false;
        self.unfile_code(id.0);
        self.unfile_destination(id.0);
        self.records.arena.remove(id.0);
        true
    }

    fn unfile_code(&mut self, id: u32) {
        let Some(entry) = self.records.get(id) else { return };
        let key = CodeKey::new(&self.records, entry.slug(), entry.custom_code());
        self.by_code.remove(&key, id);
        self.census.forget(entry.slug());
    }

    fn file_destination(&mut self, id: u32) {
        if let Some(key) = DestinationKey::of(&self.records, id, &mut self.destination_scratch) {
            self.by_destination.insert(&key, id);
        }
    }

    fn unfile_destination(&mut self, id: u32) {
        if let Some(key) = DestinationKey::of(&self.records, id, &mut self.destination_scratch) {
            self.by_destination.remove(&key, id);
        }
    }

    /// One short step of recoding, repacking or taking back a loan; true if more remains. Without it `put` still
    /// works, but now and then has to repack the whole arena at once.
    pub fn maintain(&mut self) -> bool {
        let is_reclaiming = self.records.arena.reclaim_step();
        if self.uncoded.is_none() {
            self.lend_to_codebooks();
            return self.records.arena.repack_step() || is_reclaiming;
        }
        for _ in 0..RECODED_PER_STEP_MAX {
            self.recode_next();
        }
        true
    }

    fn recode_next(&mut self) {
        let Some((from, last)) = self.uncoded.take() else { return };
        let next = self.records.arena.first_id_from(from).filter(|&id| id <= last);
        let Some(entry) = next.and_then(|id| self.records.get(id)) else { return };
        let id = entry.id().0;
        self.uncoded = (id < last).then(|| (id + 1, last));
        if entry.recode(&mut self.record_scratch) {
            self.records.arena.put(id, &self.record_scratch);
        }
    }
}
