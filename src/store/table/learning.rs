//! When the table learns another codebook, and where that gets its room.
//!
//! The first codebook is learned once there is a sample's worth of links, and covers those too.
//! After each further sixteenth of the arena a small one is tried on the new links, and if that does
//! well, a larger one. If that is clearly better it codes the ids from then on, and older links keep
//! theirs: no record ever grows by retraining, and a link's id alone says how to code it when it is
//! loaded again. `shedding` drops those that links no longer need.
//!
//! Codebooks, and for a moment their training, borrow the arena's free end. So a table pays only
//! for the ones that it has.

use std::sync::atomic::Ordering::Relaxed;

use super::dictionary::{CODEBOOKS_MAX, Dictionary, Edition};
use super::plan::TOKENS_MIN;
use super::sample::SAMPLE_BYTES_PER_TOKEN;
use super::training::codebook_bytes;
use super::{DestinationBuffer, Sample, Table};

const TRAININGS_PER_ARENA: usize = 16;
/// A little under a typical URL's length, so that the links picked fill a sample.
const SAMPLED_LINK_BYTES: usize = 64;
/// A codebook of this size is learned in 20 ms, and tells whether a larger one can help.
const TRIAL_TOKENS: usize = 1024;
const SAVING_PERCENT_MIN: u64 = 3;
/// There is room for few codebooks, so it is kept for a real change.
const REPLACING_PERCENT_MIN: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Learning {
    Untried,
    Waiting,
    /// The next result is a trial's, and is not kept.
    Trying,
    TrialWon,
    /// Codebooks were dropped instead, which `install` has yet to report.
    Shed,
}

impl Table {
    /// It stays due until `install` gets the result.
    pub fn is_training_due(&self) -> bool {
        self.is_shedding_due() || self.tokens_to_learn().is_some()
    }

    /// Texts to train on, when that is due. Until `install`, the training has some of the arena.
    pub fn training_sample(&mut self) -> Option<Sample> {
        if self.is_shedding_due() && self.shed_codebooks(self.highest_id()) {
            self.learning = Learning::Shed;
            return Some(Sample::empty());
        }
        self.due_sample()
    }

    pub(super) fn due_sample(&mut self) -> Option<Sample> {
        let mut tokens = self.tokens_to_learn()?;
        if self.needs_trial_for(tokens) {
            (tokens, self.learning) = (TRIAL_TOKENS, Learning::Trying);
        }
        let loan_bytes = self.loan_bytes(tokens);
        if loan_bytes <= self.lendable_bytes() {
            self.records.arena.lend(loan_bytes);
        }
        Some(self.sample(tokens))
    }

    /// For a table that plain links have filled. Its training takes memory beside the table's, which
    /// is idle while a store loads.
    pub fn first_sample(&self) -> Option<Sample> {
        self.is_untried().then(|| self.sample(self.plan.tokens))
    }

    fn is_untried(&self) -> bool {
        self.records.dictionary.is_empty() && self.learning == Learning::Untried
    }

    fn needs_trial_for(&self, tokens: usize) -> bool {
        // A much smaller codebook may do as well as a trial, and still be worth replacing.
        let is_outgrown = self.records.dictionary.editions.last().is_some_and(|newest| {
            newest.codebook.openings().is_none() || 2 * newest.codebook.len() < tokens
        });
        tokens > 2 * TRIAL_TOKENS
            && !(is_outgrown || self.is_untried() || self.learning == Learning::TrialWon)
    }

    fn tokens_to_learn(&self) -> Option<usize> {
        let is_time = match self.is_untried() {
            true => {
                4 * self.records.arena.used_bytes() >= 5 * self.plan.tokens * SAMPLE_BYTES_PER_TOKEN
            }
            false => self.unsampled_bytes.load(Relaxed) >= self.retraining_bytes(),
        };
        if !is_time {
            return None;
        }
        let halves = (0..).map(|halvings| self.plan.tokens >> halvings);
        let sizes = halves.take_while(|&tokens| tokens > TOKENS_MIN).chain([TOKENS_MIN]);
        let mut sizes = sizes.filter(|&tokens| self.loan_bytes(tokens) <= self.lendable_bytes());
        if self.is_untried() {
            // The arena's headroom holds the smallest codebook.
            return sizes.next().or(Some(TOKENS_MIN));
        }
        let (editions, unused) = (&self.records.dictionary.editions, self.unused_edition());
        if editions.len() == CODEBOOKS_MAX && unused.is_none() {
            return None;
        }
        let freed_bytes = unused.map_or(0, |index| editions[index].codebook.memory_bytes());
        let kept_bytes = self.records.dictionary.memory_bytes() - freed_bytes;
        // Each leaves as much for those after it.
        sizes.find(|&tokens| kept_bytes + 2 * codebook_bytes(tokens) <= self.plan.coding_bytes)
    }

    fn loan_bytes(&self, tokens: usize) -> usize {
        self.records.dictionary.memory_bytes() + Sample::memory_bytes(tokens)
    }

    /// What lies beyond the last block and the headroom.
    fn lendable_bytes(&self) -> usize {
        self.plan.capacity_bytes.saturating_sub(self.records.arena.end())
    }

    fn sample(&self, tokens: usize) -> Sample {
        let (arena, editions) = (&self.records.arena, &self.records.dictionary.editions);
        let rival = editions.last().map(|edition| edition.codebook.clone());
        let settled_bytes = if rival.is_some() { arena.used_bytes() } else { 0 };
        let room_bytes =
            self.plan.capacity_bytes.saturating_sub(self.records.dictionary.memory_bytes());
        let is_replacing = rival.is_some() && self.learning != Learning::Trying;
        let percent_min = if is_replacing { REPLACING_PERCENT_MIN } else { SAVING_PERCENT_MIN };
        let stake_bytes = room_bytes.saturating_sub(settled_bytes);
        let mut sample = Sample::new(tokens, rival, stake_bytes, percent_min);
        let mut buffer = DestinationBuffer::new();
        let from = if self.is_untried() { 0 } else { self.unsampled_id };
        let links = arena.ids_from(from).count();
        let stride = (links * SAMPLED_LINK_BYTES / (tokens * SAMPLE_BYTES_PER_TOKEN)).max(1);
        for entry in arena.ids_from(from).step_by(stride).filter_map(|id| self.records.get(id)) {
            if !(sample.add(entry.destination(&mut buffer).as_bytes())
                && sample.add(entry.labels().as_bytes()))
            {
                break;
            }
        }
        sample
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

    /// Takes the result of a training. A table that has a dictionary takes only the newest codebook,
    /// for the links to come. True if its own has changed: that must be saved before the next link
    /// is, or the table may not load again.
    pub fn install(&mut self, dictionary: Dictionary) -> bool {
        if self.learning == Learning::Shed {
            let is_new = self.records.dictionary.is_empty();
            self.learning = if is_new { Learning::Untried } else { Learning::Waiting };
            return true;
        }
        let has_won = self.learning == Learning::Trying && !dictionary.is_empty();
        self.learning = if has_won { Learning::TrialWon } else { Learning::Waiting };
        let has_changed = !has_won && self.extend_dictionary(dictionary);
        self.lend_to_codebooks();
        has_changed
    }

    /// Takes a dictionary from the store's files, at the point where it was saved. Its room is only
    /// taken from the arena by `lend_to_codebooks`.
    pub fn restore(&mut self, dictionary: Dictionary) {
        // Its links may have been deleted before the snapshot.
        self.freed_bytes = usize::MAX;
        if self.records.dictionary.is_empty() || !self.recode_with(dictionary.clone()) {
            self.extend_dictionary(dictionary);
        } else {
            self.skip_sampled();
        }
    }

    /// False if the links leave them no room.
    pub fn lend_to_codebooks(&mut self) -> bool {
        self.records.arena.lend(self.records.dictionary.memory_bytes())
    }

    /// What its codebooks, and any training that is under way, have of the arena.
    pub fn coding_bytes(&self) -> usize {
        self.records.dictionary.memory_bytes().max(self.records.arena.lent_bytes())
    }

    /// Whether its links take more room than its codebooks.
    pub fn outweighs_codebooks(&self) -> bool {
        self.records.arena.used_bytes() > self.records.dictionary.memory_bytes()
    }

    fn skip_sampled(&mut self) {
        self.unsampled_id = self.settled_id.get_mut().saturating_add(1);
        *self.unsampled_bytes.get_mut() = 0;
    }

    fn extend_dictionary(&mut self, mut dictionary: Dictionary) -> bool {
        self.skip_sampled();
        let settled_id = *self.settled_id.get_mut();
        if self.records.dictionary.is_empty() {
            let has_work = self.records.arena.len() > 0 && !dictionary.is_empty();
            self.uncoded = has_work.then_some((0, settled_id));
            self.records.dictionary = dictionary;
            return !self.records.dictionary.is_empty();
        }
        let Some(Edition { codebook, .. }) = dictionary.editions.pop() else { return false };
        let unused = self.unused_edition();
        let editions = &mut self.records.dictionary.editions;
        if editions.last().is_some_and(|last| last.codebook == codebook) {
            return false;
        }
        let newest_id = editions.last().map_or(0, |edition| edition.first_id);
        let Some(first_id) = settled_id.max(newest_id).checked_add(1) else { return false };
        if let Some(index) = unused {
            editions.remove(index);
        }
        editions.push(Edition { first_id, codebook }).is_ok()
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

    /// Saving it takes a few milliseconds, so let go of the table first.
    pub fn dictionary(&self) -> Dictionary {
        self.records.dictionary.clone()
    }
}
