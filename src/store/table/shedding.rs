//! Drops the codebooks whose links are nearly all gone, and codes the rest of those again.
//!
//! It waits for new links to come. Deleting and then compacting a full disk must not set it off:
//! a compaction in place frees nothing while its files need a codebook that the table has dropped.
//!
//! A table that drops them all is like a new one. That can't be saved, and need not be: a replay
//! keeps the old codebooks, under which no link is larger than it is plain.

use std::sync::atomic::Ordering::Relaxed;

use super::codebook::Codebook;
use super::dictionary::Dictionary;
use super::learning::Learning;
use super::training::codebook_bytes;
use super::{Table, block, record};
use crate::link::LinkId;

/// A codebook stays while its links take this part of its own size. That bounds the work, which
/// holds up redirects, to a few thousand links.
const LINKS_SHARE_MIN: usize = 4;
/// Codebooks are looked at again once this part of the first one's size has been freed.
const FREED_SHARE_MIN: usize = 8;
/// The newest codebook is for the links to come, so it is judged only after this many.
const TRIED_IDS_MIN: u32 = 4096;

impl Table {
    pub(super) fn is_shedding_due(&self) -> bool {
        self.freed_bytes >= codebook_bytes(self.plan.tokens) / FREED_SHARE_MIN
            && self.wants_room.load(Relaxed)
            && self.uncoded.is_none()
            && !self.records.dictionary.is_empty()
    }

    /// Whether its codebooks were learned with more memory than it has.
    pub fn has_outsize_codebooks(&self) -> bool {
        let dictionary = &self.records.dictionary;
        let bytes_max = codebook_bytes(self.plan.tokens);
        dictionary.memory_bytes() > self.plan.coding_bytes
            || dictionary.editions.iter().any(|it| it.codebook.memory_bytes() > bytes_max)
    }

    /// True if any was dropped. No id above `highest` has been given out.
    pub fn shed_codebooks(&mut self, LinkId(highest): LinkId) -> bool {
        (self.freed_bytes, *self.wants_room.get_mut()) = (0, false);
        let mut kept = Dictionary::default();
        let editions = &self.records.dictionary.editions;
        for (index, edition) in editions.iter().enumerate() {
            let is_untried = index + 1 == editions.len()
                && !kept.is_empty()
                && highest.saturating_sub(edition.first_id) < TRIED_IDS_MIN;
            if is_untried || !self.is_idle(index) {
                kept.editions.extend([edition.clone()]);
            }
        }
        kept.editions.len() < editions.len() && self.recode_with(kept)
    }

    /// Whether its links would take less room without it, even plain.
    fn is_idle(&self, index: usize) -> bool {
        let editions = &self.records.dictionary.editions;
        let memory_bytes = editions[index].codebook.memory_bytes();
        let from = if index == 0 { 0 } else { editions[index].first_id };
        let next = editions.get(index + 1).map(|next| next.first_id);
        let ids =
            || self.records.arena.ids_from(from).take_while(|id| next.is_none_or(|it| *id < it));
        let entries = || ids().filter_map(|id| self.records.get(id));
        let (mut coded_bytes, mut plain_bytes, mut plain) = (0, 0, Vec::new());
        entries().all(|entry| {
            coded_bytes += entry.record_bytes();
            coded_bytes < memory_bytes / LINKS_SHARE_MIN
        }) && entries().all(|entry| {
            record::encode(&entry.to_link(), None, None, &mut plain);
            plain_bytes += plain.len() + block::LISTING_BYTES_MAX;
            plain_bytes < memory_bytes
        })
    }

    /// Takes that dictionary, and codes again each link to which it gives another codebook. False,
    /// with nothing changed, if they have no room.
    pub fn recode_with(&mut self, dictionary: Dictionary) -> bool {
        let (mut growth_bytes, mut next) = (0, self.next_to_recode(&dictionary, Some(0)));
        while let Some(id) = next {
            growth_bytes += self.encode_with(&dictionary, id);
            next = self.next_to_recode(&dictionary, id.checked_add(1));
        }
        let arena = &mut self.records.arena;
        let lent_bytes = arena.lent_bytes();
        arena.lend(lent_bytes.min(dictionary.memory_bytes()));
        if growth_bytes > 0 && !arena.has_room_for(growth_bytes) {
            arena.lend(lent_bytes);
            return false;
        }
        // Until the end, the records that are done can't be read.
        next = self.next_to_recode(&dictionary, Some(0));
        while let Some(id) = next {
            self.encode_with(&dictionary, id);
            self.records.arena.put(id, &self.record_scratch);
            next = self.next_to_recode(&dictionary, id.checked_add(1));
        }
        if dictionary.is_empty() {
            (self.learning, self.uncoded) = (Learning::Untried, None);
        }
        self.records.dictionary = dictionary;
        true
    }

    /// The first link from that id on that has another codebook there.
    fn next_to_recode(&self, other: &Dictionary, from: Option<u32>) -> Option<u32> {
        let (own, from) = (&self.records.dictionary, from?);
        // Between two editions' starts, the first link answers for all.
        let starts = own.editions.iter().chain(&other.editions).map(|edition| edition.first_id);
        let later = starts.filter(|start| *start > from);
        let differs = |id: &u32| {
            let [own, other] =
                [own, other].map(|it| it.codebook_for(*id).map(Codebook::fingerprint));
            own != other
        };
        let first_from = |start| self.records.arena.first_id_from(start).filter(differs);
        first_from(from).or_else(|| later.filter_map(first_from).min())
    }

    /// Leaves the record in `record_scratch`, and gives the most that the arena grows by.
    fn encode_with(&mut self, dictionary: &Dictionary, id: u32) -> usize {
        let entry = self.records.get(id).expect("the arena has that id");
        let codebook = dictionary.codebook_for(id);
        record::encode(&entry.to_link(), Some(&entry), codebook, &mut self.record_scratch);
        match self.record_scratch.len().saturating_sub(entry.record_bytes()) {
            0 => 0,
            growth_bytes => growth_bytes + block::LISTING_BYTES_MAX,
        }
    }
}
