//! Learns a codebook from a sample of destinations.
//!
//! Each round codes the sample with the tokens so far. Pairs that often stand side by side then
//! compete with those tokens for the places, by how many tokens each saves in the sample.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::Dictionary;
use super::codebook::{Codebook, TOKENS_MAX, Token};

/// The most new tokens in each round. Overlapping pairs claim the same savings, so it takes many
/// small rounds, and smaller ones to settle.
const NEWCOMERS: [usize; 16] =
    [128, 256, 384, 512, 640, 640, 640, 640, 640, 640, 512, 384, 256, 192, 128, 64];
const NEWCOMERS_MAX: usize = 640;
/// So that a few huge URLs can't fill a sample.
const DESTINATION_SAMPLE_BYTES_MAX: usize = 512;
/// Room to count pairs in. The first rounds have shorter tokens, and see only part of the sample.
const SAMPLE_BYTES_PER_PAIR: usize = 3;
/// One destination in this many is kept from training, to compare the result with its rival.
const HELD_OUT_EVERY: usize = 8;
const SEPARATOR: u8 = b'\n';

/// Destinations copied out of the table.
pub struct Sample {
    text: Vec<u8>,
    rival: Option<Rival>,
}

/// The codebook that new links get now, and by how much another must beat it.
pub struct Rival {
    pub codebook: Arc<Codebook>,
    pub saving_percent_min: usize,
}

/// A token, and how many tokens it saves in the sample.
type Scored = (u32, Token);

impl Sample {
    /// The most that a sample and its training take, besides the resulting codebook.
    pub(super) fn memory_bytes(sample_bytes: usize) -> usize {
        let pairs_bytes = sample_bytes / SAMPLE_BYTES_PER_PAIR * size_of::<u32>();
        let scores_bytes = (TOKENS_MAX + 2 * NEWCOMERS_MAX) * size_of::<Scored>();
        sample_bytes + pairs_bytes + scores_bytes + TOKENS_MAX * size_of::<u32>()
    }

    pub(super) fn new(sample_bytes: usize, rival: Option<Rival>) -> Self {
        Self { text: Vec::with_capacity(sample_bytes), rival }
    }

    /// False if the sample is full.
    pub(super) fn add(&mut self, destination: &str) -> bool {
        let text = &destination.as_bytes()[..destination.len().min(DESTINATION_SAMPLE_BYTES_MAX)];
        let fits = self.text.len() + text.len() < self.text.capacity();
        if fits {
            self.text.extend_from_slice(text);
            self.text.push(SEPARATOR);
        }
        fits
    }

    /// Takes up to a few tenths of a second. The result is empty if the table's own will do.
    pub fn train(self) -> Dictionary {
        let mut pairs = Vec::with_capacity(self.text.capacity() / SAMPLE_BYTES_PER_PAIR);
        let mut scored = Vec::with_capacity(TOKENS_MAX + NEWCOMERS_MAX);
        for newcomers in NEWCOMERS {
            let codebook = best_codebook(&mut scored);
            let uses = self.count(&codebook, &mut pairs);
            scored.clear();
            scored.extend(score_tokens(&codebook, &uses));
            scored.extend(best_pairs(&codebook, &mut pairs, newcomers));
        }
        let codebook = best_codebook(&mut scored);
        let cost = |codebook: &Codebook| -> usize {
            self.destinations(true).map(|text| codebook.split(text).count()).sum()
        };
        let is_better = self.rival.as_ref().is_none_or(|rival| {
            cost(&codebook) * 100 < cost(&rival.codebook) * (100 - rival.saving_percent_min)
        });
        if is_better { Dictionary::of(codebook) } else { Dictionary::default() }
    }

    fn destinations(&self, held_out: bool) -> impl Iterator<Item = &[u8]> {
        let is_held_out =
            |index: usize| self.rival.is_some() && index.is_multiple_of(HELD_OUT_EVERY);
        let all = self.text.split(|&byte| byte == SEPARATOR).enumerate();
        all.filter(move |&(index, _)| is_held_out(index) == held_out).map(|(_, text)| text)
    }

    /// Each token's uses, and in `pairs` all neighbours, for as much of the sample as fits there.
    fn count(&self, codebook: &Codebook, pairs: &mut Vec<u32>) -> Vec<u32> {
        let mut uses = vec![0; TOKENS_MAX];
        pairs.clear();
        for text in self.destinations(false) {
            if pairs.len() + text.len() > pairs.capacity() {
                break;
            }
            let mut previous = None;
            for number in codebook.split(text) {
                uses[usize::from(number)] += 1;
                let before = previous.replace(u32::from(number));
                pairs.extend(before.map(|before| before << 16 | u32::from(number)));
            }
        }
        uses
    }
}

/// A token's first use is no evidence that other links will have it too.
fn score_tokens(codebook: &Codebook, uses: &[u32]) -> impl Iterator<Item = Scored> {
    codebook.learned().filter_map(|(number, token)| {
        let text = token.text();
        let (_, shorter) = codebook.longest_match(&text[..text.len() - 1])?;
        let saved_each = codebook.split(&text[shorter..]).count() as u32;
        let repeats = uses[usize::from(number)].saturating_sub(1);
        (repeats > 0).then_some((repeats * saved_each, *token))
    })
}

fn best_pairs(
    codebook: &Codebook,
    pairs: &mut [u32],
    count: usize,
) -> impl Iterator<Item = Scored> {
    pairs.sort_unstable();
    let mut best = BinaryHeap::with_capacity(count + 1);
    for run in pairs.chunk_by(u32::eq).filter(|run| run.len() > 1) {
        let [first, second] = [run[0] >> 16, run[0]].map(|number| codebook.token(number as u16));
        if let Some(token) = Token::joined(first.text(), second.text()) {
            best.push(Reverse((run.len() as u32 - 1, token)));
        }
        if best.len() > count {
            best.pop();
        }
    }
    best.into_iter().map(|Reverse(scored)| scored)
}

/// A codebook of as many of the best tokens as fit. Each try has a sixteenth fewer.
fn best_codebook(scored: &mut Vec<Scored>) -> Codebook {
    scored.sort_unstable_by_key(|&scored| Reverse(scored));
    scored.truncate(Codebook::LEARNED_MAX);
    loop {
        if let Some(codebook) = Codebook::new(scored.iter().map(|&(_, token)| token)) {
            return codebook;
        }
        scored.truncate(scored.len() * 15 / 16);
    }
}
