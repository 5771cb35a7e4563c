//! When the table learns another codebook.
//!
//! The first codebook is learned as soon as there is a sample's worth of links, and covers those
//! too. After each further sixteenth of the arena another is trained on the new links. If it is
//! clearly better it codes the ids from then on, and older links keep theirs: no record ever grows
//! by retraining, and a link's id alone says how to code it when it is loaded again. There is room
//! for two to four codebooks, and one is dropped when its last link is.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::dictionary::{CODEBOOKS_MAX, Dictionary, Edition};
use super::training::Rival;
use super::{DestinationBuffer, Sample, Table};

const TRAININGS_PER_ARENA: usize = 16;
/// How much better a new codebook must be, by the places free: the last is kept for a real change.
const SAVING_PERCENT_MIN: [usize; CODEBOOKS_MAX] = [12, 12, 3, 3];
/// A little under a typical URL's length, so that the links picked fill a sample.
const SAMPLED_LINK_BYTES: usize = 64;

impl Table {
    /// Destinations to train on, when it is time. It stays time until `install` gets the result.
    pub fn training_sample(&self) -> Option<Sample> {
        let (arena, editions) = (&self.records.arena, &self.records.dictionary.editions);
        let sample_bytes = self.plan.sample_bytes;
        let is_time = if editions.is_empty() {
            arena.used_bytes() >= sample_bytes + sample_bytes / 4
        } else {
            self.unsampled_bytes.load(Relaxed) >= self.retraining_bytes()
                && (editions.len() < self.plan.codebooks_max || self.unused_edition().is_some())
        };
        if !is_time {
            return None;
        }
        let free_places = self.plan.codebooks_max - editions.len();
        let rival = editions.last().map(|edition| Rival {
            codebook: Arc::clone(&edition.codebook),
            saving_percent_min: SAVING_PERCENT_MIN[free_places],
        });
        let mut sample = Sample::new(sample_bytes, rival);
        let mut buffer = DestinationBuffer::new();
        let from = if editions.is_empty() { 0 } else { self.unsampled_id };
        let links = arena.ids_from(from).count();
        let stride = (links * SAMPLED_LINK_BYTES / sample_bytes).max(1);
        let ids = arena.ids_from(from).step_by(stride);
        for entry in ids.filter_map(|id| self.records.get(id)) {
            if !sample.add(entry.destination(&mut buffer)) {
                break;
            }
        }
        Some(sample)
    }

    fn retraining_bytes(&self) -> usize {
        self.plan.capacity_bytes / TRAININGS_PER_ARENA
    }

    /// Counts a new link that was not reserved. Loading must keep the saved codebooks, so it skips
    /// the trainings that fall due, but restarts don't put off the next one.
    pub(super) fn note_loaded(&mut self, id: u32, record_bytes: usize) {
        *self.settled_id.get_mut() = id;
        *self.unsampled_bytes.get_mut() += record_bytes;
        if *self.unsampled_bytes.get_mut() >= self.retraining_bytes() {
            (self.unsampled_id, *self.unsampled_bytes.get_mut()) = (id, 0);
        }
    }

    /// Takes a dictionary that was trained or loaded. A table that has one takes only the newest
    /// codebook, for the links to come. True if its own has changed: that must be saved before
    /// the next link is, or the table may not load again.
    pub fn install(&mut self, mut dictionary: Dictionary) -> bool {
        let settled_id = *self.settled_id.get_mut();
        self.unsampled_id = settled_id.saturating_add(1);
        *self.unsampled_bytes.get_mut() = 0;
        if self.records.dictionary.is_empty() {
            // It was saved under a larger `memory`.
            dictionary.keep_newest(self.plan.codebooks_max);
            self.uncoded = (self.records.arena.len() > 0).then_some((0, settled_id));
            self.records.dictionary = dictionary;
            return !self.records.dictionary.is_empty();
        }
        let Some(Edition { codebook, .. }) = dictionary.editions.pop() else { return false };
        let unused = self.unused_edition();
        let editions = &mut self.records.dictionary.editions;
        if editions.last().is_some_and(|last| last.codebook.learned().eq(codebook.learned())) {
            return false;
        }
        let newest_id = editions.last().map_or(0, |edition| edition.first_id);
        let Some(first_id) = settled_id.max(newest_id).checked_add(1) else { return false };
        if let Some(index) = unused {
            editions.remove(index);
        }
        editions.len() < self.plan.codebooks_max
            && editions.push(Edition { first_id, codebook }).is_ok()
    }

    /// An edition, other than the newest, whose links are all gone.
    fn unused_edition(&self) -> Option<usize> {
        let editions = &self.records.dictionary.editions;
        (0..editions.len().saturating_sub(1)).find(|&index| {
            let from = if index == 0 { 0 } else { editions[index].first_id };
            // Without a later link, one of its ids may be reserved and still to be put.
            let next = self.records.arena.first_id_from(from);
            next.is_some_and(|id| id >= editions[index + 1].first_id)
        })
    }

    /// The dictionary as `Dictionary::from_bytes` reads it: about 25 KiB for each codebook.
    pub fn dictionary_bytes(&self) -> Option<Vec<u8>> {
        let dictionary = &self.records.dictionary;
        (!dictionary.is_empty()).then(|| dictionary.to_bytes())
    }
}
