//! Texts copied out of the table, and whether a codebook learned from them is worth its room.

use std::sync::Arc;

use super::codebook::Codebook;
use super::{DestinationBuffer, Dictionary, training};

/// Twice as many make mixed URLs 2% shorter.
pub const SAMPLE_BYTES_PER_TOKEN: usize = 128;
/// So that a few huge URLs can't fill a sample.
const TEXT_BYTES_MAX: usize = 512;
/// One text in this many is kept from training, to judge the result by. It is odd, since a link may
/// have two.
const HELD_OUT_EVERY: usize = 15;
/// No text has this byte.
const SEPARATOR: u8 = 0xfe;
/// About what a record takes beside its texts.
const UNCODED_BYTES: usize = 15;

pub struct Sample {
    text: Vec<u8>,
    tokens: usize,
    /// The codebook that new links get now.
    rival: Option<Arc<Codebook>>,
    /// The room of the links that a new codebook would code.
    stake_bytes: usize,
    saving_percent_min: u64,
}

impl Sample {
    /// The most that a sample and its training take, with the resulting codebook.
    pub(super) fn memory_bytes(tokens: usize) -> usize {
        let text_bytes = tokens * SAMPLE_BYTES_PER_TOKEN;
        text_bytes + training::working_bytes(text_bytes, tokens).max(DestinationBuffer::BYTES)
    }

    pub(super) fn new(
        tokens: usize,
        rival: Option<Arc<Codebook>>,
        stake_bytes: usize,
        saving_percent_min: u64,
    ) -> Self {
        let text = Vec::with_capacity(tokens * SAMPLE_BYTES_PER_TOKEN);
        Self { text, tokens, rival, stake_bytes, saving_percent_min }
    }

    /// Nothing is learned from it.
    pub(super) fn empty() -> Self {
        Self::new(0, None, 0, 0)
    }

    /// False if the sample is full.
    pub(super) fn add(&mut self, text: &[u8]) -> bool {
        let text = &text[..text.len().min(TEXT_BYTES_MAX)];
        let fits = self.text.len() + text.len() < self.text.capacity();
        if fits && !text.is_empty() {
            self.text.extend_from_slice(text);
            self.text.push(SEPARATOR);
        }
        fits
    }

    /// Takes up to half a second. The result is empty if the table does as well without.
    pub fn train(self) -> Dictionary {
        if self.text.is_empty() {
            return Dictionary::default();
        }
        let codebook = training::learn(self.texts(false), self.text.len(), self.tokens);
        let now_bytes = self.held_out_bytes(self.rival.as_deref());
        let saved_bytes = now_bytes.saturating_sub(self.held_out_bytes(Some(&codebook)));
        let percent = 100 * saved_bytes / now_bytes.max(1);
        let gain_bytes = self.stake_bytes as u64 * percent / 100;
        match percent >= self.saving_percent_min && gain_bytes > codebook.memory_bytes() as u64 {
            true => Dictionary::of(Arc::new(codebook)),
            false => Dictionary::default(),
        }
    }

    fn held_out_bytes(&self, codebook: Option<&Codebook>) -> u64 {
        let mut coded = Vec::new();
        let stored_bytes = |text: &[u8]| {
            coded.clear();
            let is_coded = codebook.is_some_and(|codebook| codebook.encode(text, &mut coded));
            (UNCODED_BYTES + if is_coded { coded.len() } else { text.len() }) as u64
        };
        self.texts(true).map(stored_bytes).sum()
    }

    fn texts(&self, held_out: bool) -> impl Iterator<Item = &[u8]> + Clone {
        let mut start = 0;
        let all = memchr::memchr_iter(SEPARATOR, &self.text)
            .map(move |end| &self.text[std::mem::replace(&mut start, end + 1)..end]);
        let is_wanted = move |(nth, _): &(usize, _)| nth.is_multiple_of(HELD_OUT_EVERY) == held_out;
        all.enumerate().filter(is_wanted).map(|(_, text)| text)
    }
}
