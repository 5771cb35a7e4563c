//! Learns a codebook from texts.
//!
//! Each round codes the texts with the tokens so far. Pairs that often stand side by side then
//! compete with those tokens for the places, by how many bits each saves.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::codebook::{BITS_MAX, BITS_MIN, Codebook};
use super::openings::Openings;
use super::token::{Symbol, Token};
use super::trie::Trie;

/// For each round, the percentage of the texts that it reads, and that of the places for which it
/// finds new tokens. Overlapping pairs claim the same savings, so it takes several rounds to settle.
const ROUNDS: [(usize, usize); 14] = [
    (5, 2),
    (8, 5),
    (12, 10),
    (18, 15),
    (25, 18),
    (35, 18),
    (50, 18),
    (70, 18),
    (100, 15),
    (100, 12),
    (100, 9),
    (100, 6),
    (100, 3),
    (100, 0),
];
/// The single bytes, with which a codebook can code any text.
const BASIC_TOKENS: usize = 256;
/// Tokens from mixed URLs have a little fewer.
const NODES_PER_TOKEN: usize = 3;
/// Room to count pairs in.
const TEXT_BYTES_PER_PAIR: usize = 4;
/// Costs are in sixteenths of a bit.
const BIT: u32 = 16;
/// Fewer tokens are quicker to decode, and make all others' codes shorter.
const TOKEN_COST: u32 = 3 * BIT;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    saving: u32,
    uses: u32,
    token: Token,
}

/// The most that a codebook with this many learned tokens takes.
pub fn codebook_bytes(tokens: usize) -> usize {
    Codebook::memory_bytes_of(BASIC_TOKENS + tokens, BASIC_TOKENS + NODES_PER_TOKEN * tokens)
}

/// The most that `learn` takes, with its result.
pub fn working_bytes(text_bytes: usize, tokens: usize) -> usize {
    let each_bytes = 3 * size_of::<Candidate>() / 2 + size_of::<Symbol>() + size_of::<u32>();
    text_bytes / TEXT_BYTES_PER_PAIR * size_of::<u32>()
        + (BASIC_TOKENS + tokens) * each_bytes
        + codebook_bytes(tokens)
}

/// A codebook with up to `tokens` learned ones, from the first `text_bytes` of the texts.
pub fn learn<'t>(
    texts: impl Iterator<Item = &'t [u8]> + Clone,
    text_bytes: usize,
    tokens: usize,
) -> Codebook {
    // It lists them, in less room than the pairs will take.
    let listed_max = text_bytes / (2 * size_of::<&[u8]>());
    let openings = Openings::learn(first_of(texts.clone(), text_bytes).take(listed_max));
    let rests = texts.map(|text| openings.strip(text).1);
    let mut pairs = Vec::with_capacity(text_bytes / TEXT_BYTES_PER_PAIR);
    let mut candidates = Vec::with_capacity(BASIC_TOKENS + tokens + tokens / 4);
    let bytes = (0..=u8::MAX).filter_map(|byte| Token::joined(&[byte], &[]));
    candidates.extend(bytes.map(|token| Candidate { saving: u32::MAX, uses: 1, token }));
    for (text_percent, new_percent) in ROUNDS {
        let codebook = best_codebook(&openings, &mut candidates, tokens);
        let texts = first_of(rests.clone(), text_bytes * text_percent / 100);
        let tally = Tally::of(&codebook, texts, &mut pairs);
        candidates.clear();
        candidates.extend((0..codebook.len() as u16).filter_map(|number| tally.judge(number)));
        candidates.extend(tally.best_pairs(&mut pairs, tokens * new_percent / 100));
    }
    best_codebook(&openings, &mut candidates, tokens)
}

fn first_of<'t>(
    texts: impl Iterator<Item = &'t [u8]>,
    mut bytes_left: usize,
) -> impl Iterator<Item = &'t [u8]> {
    texts.take_while(move |text| {
        let is_wanted = bytes_left > 0;
        bytes_left = bytes_left.saturating_sub(text.len());
        is_wanted
    })
}

/// How often a codebook's tokens were used.
struct Tally<'c> {
    codebook: &'c Codebook,
    uses: Vec<u32>,
    all_uses: u32,
}

impl<'c> Tally<'c> {
    /// It leaves all neighbours in `pairs`, and stops early if that is full.
    fn of<'t>(
        codebook: &'c Codebook,
        texts: impl Iterator<Item = &'t [u8]>,
        pairs: &mut Vec<u32>,
    ) -> Self {
        let mut uses = vec![0; codebook.len()];
        pairs.clear();
        for text in texts {
            if pairs.len() + text.len() > pairs.capacity() {
                break;
            }
            let mut previous = None;
            codebook.split(text, |number| {
                uses[usize::from(number)] += 1;
                let before = previous.replace(u32::from(number));
                pairs.extend(before.map(|before| before << 16 | u32::from(number)));
            });
        }
        Self { codebook, all_uses: uses.iter().sum(), uses }
    }

    fn cost(&self, uses: u32) -> u32 {
        let share = log2(weight(self.all_uses)).saturating_sub(log2(weight(uses)));
        share.max(u32::from(BITS_MIN) * BIT)
    }

    /// A token's first use is no evidence that other links will have it too.
    fn candidate(&self, token: Token, uses: u32, cost_without: u32) -> Option<Candidate> {
        let each = (cost_without + TOKEN_COST).saturating_sub(self.cost(uses));
        let saving = uses.saturating_sub(1).saturating_mul(each).min(u32::MAX - 1);
        (saving > 0).then_some(Candidate { saving, uses, token })
    }

    fn judge(&self, number: u16) -> Option<Candidate> {
        let (token, uses) = (*self.codebook.token(number), self.uses[usize::from(number)]);
        let Some((_, shortened @ [_, ..])) = token.text().split_last() else {
            // Later links may well have what these happen to lack.
            let is_likely = token.0[0].is_ascii_graphic();
            let uses = uses + if is_likely { self.all_uses / 1024 } else { 0 };
            return Some(Candidate { saving: u32::MAX, uses, token });
        };
        let cost_of = |part: u16| self.cost(self.uses[usize::from(part)] + uses);
        let first = self.codebook.longest_match(shortened)?;
        let mut cost_without = cost_of(first.number());
        self.codebook.split(&token.text()[first.len()..], |part| cost_without += cost_of(part));
        self.candidate(token, uses, cost_without)
    }

    fn best_pairs(&self, pairs: &mut [u32], count: usize) -> impl Iterator<Item = Candidate> {
        pairs.sort_unstable();
        let mut best = BinaryHeap::with_capacity(count + 1);
        for same in pairs.chunk_by(u32::eq).filter(|same| same.len() > 1) {
            let parts = [same[0] >> 16, same[0]].map(|number| number as u16);
            let [first, second] = parts.map(|number| self.codebook.token(number));
            if let Some(token) = Token::joined(first.text(), second.text()) {
                let costs = parts.map(|part| self.cost(self.uses[usize::from(part)]));
                let candidate = self.candidate(token, same.len() as u32, costs[0] + costs[1]);
                best.extend(candidate.map(Reverse));
            }
            if best.len() > count {
                best.pop();
            }
        }
        best.into_iter().map(|Reverse(candidate)| candidate)
    }
}

/// A codebook of as many of the best candidates as fit.
fn best_codebook(openings: &Openings, candidates: &mut Vec<Candidate>, tokens: usize) -> Codebook {
    let (mut kept, nodes_max) = (BASIC_TOKENS + tokens, BASIC_TOKENS + NODES_PER_TOKEN * tokens);
    loop {
        if kept < candidates.len() {
            candidates.select_nth_unstable_by_key(kept, |&candidate| Reverse(candidate));
            candidates.truncate(kept);
        }
        candidates.sort_unstable_by_key(|candidate| u128::from_be_bytes(candidate.token.0));
        candidates.dedup_by_key(|candidate| candidate.token);
        let nodes = Trie::nodes(candidates.iter().map(|candidate| &candidate.token));
        if nodes <= nodes_max
            && let Some(codebook) = Codebook::new(Some(openings.clone()), &with_codes(candidates))
        {
            return codebook;
        }
        let learned = candidates.len().saturating_sub(BASIC_TOKENS);
        kept = BASIC_TOKENS + learned * nodes_max.min(nodes) / nodes * 63 / 64;
    }
}

/// The shortest codes that there are enough of. Twice the uses make a code one bit shorter.
fn with_codes(candidates: &[Candidate]) -> Vec<Symbol> {
    // Spread a little, or all those with the same few uses would change their length together.
    let rank = |(nth, it): (u32, &Candidate)| log2(8 * weight(it.uses) + nth % 8) as u16;
    let ranks: Vec<u16> = (0..).zip(candidates).map(rank).collect();
    let lengths = |top: u32| {
        let bits = move |&rank: &u16| top.saturating_sub(rank.into()) / BIT;
        ranks.iter().map(bits).map(|bits| bits.clamp(BITS_MIN.into(), BITS_MAX.into()) as u8)
    };
    let tops = Vec::from_iter(0..(u32::BITS + u32::from(BITS_MAX)) * BIT);
    let top = tops.partition_point(|&top| !Codebook::has_codes_for(lengths(top)));
    let symbol = |(it, bits): (&Candidate, u8)| Symbol { token: it.token, bits };
    candidates.iter().zip(lengths(top as u32)).map(symbol).collect()
}

/// In halves. Other links will use a token a little less than those it was learned from.
fn weight(uses: u32) -> u32 {
    2 * uses.max(1) - 1
}

/// In sixteenths, and along a straight line between the powers of two.
fn log2(number: u32) -> u32 {
    let whole = number.ilog2();
    whole * BIT + ((u64::from(number) * u64::from(BIT)) >> whole) as u32 - BIT
}
