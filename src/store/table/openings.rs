//! The commonest ways for a text to begin, such as a site's address or a tag. One byte names each.

use super::token::Padded;

pub const OPENING_BYTES_MAX: usize = 47;
/// Beside the empty one.
const OPENINGS_MAX: usize = u8::MAX as usize;

pub type Opening = Padded<{ OPENING_BYTES_MAX + 1 }>;

#[derive(Clone)]
pub struct Openings {
    /// From the empty one on.
    sorted: Vec<Opening>,
    /// For each, the longest other one that it begins with.
    parents: Vec<u8>,
}

impl Openings {
    pub const MEMORY_BYTES: usize = (OPENINGS_MAX + 1) * (size_of::<Opening>() + 1);

    /// None unless they are sorted, distinct, not empty and few enough.
    pub fn new(openings: &[Opening]) -> Option<Self> {
        let sorted = [&[Opening::EMPTY], openings].concat();
        if openings.len() > OPENINGS_MAX || !sorted.is_sorted_by(|one, next| one < next) {
            return None;
        }
        let parent_of = |(nth, opening): (usize, &Opening)| {
            let is_start = |earlier: &Opening| opening.text().starts_with(earlier.text());
            sorted[..nth].iter().rposition(is_start).unwrap_or(0) as u8
        };
        Some(Self { parents: sorted.iter().enumerate().map(parent_of).collect(), sorted })
    }

    /// Takes each beginning that enough texts have, not counting those with a longer one.
    pub fn learn<'t>(texts: impl Iterator<Item = &'t [u8]>) -> Self {
        let mut starts =
            Vec::from_iter(texts.map(|text| &text[..text.len().min(OPENING_BYTES_MAX)]));
        starts.sort_unstable();
        let (mut found, mut texts_min) = (Vec::new(), 2.max(starts.len() / OPENINGS_MAX / 2));
        loop {
            found.clear();
            gather(&starts, 0, texts_min, &mut found);
            found.sort_unstable();
            match Self::new(&found) {
                Some(openings) => return openings,
                None => texts_min += texts_min.div_ceil(16),
            }
        }
    }

    /// As `new` took them.
    pub fn learned(&self) -> &[Opening] {
        &self.sorted[1..]
    }

    pub fn get(&self, number: u8) -> Option<&Opening> {
        self.sorted.get(usize::from(number))
    }

    /// The number of the longest that `text` begins with, and the rest of the text.
    pub fn strip<'t>(&self, text: &'t [u8]) -> (u8, &'t [u8]) {
        let start = Opening::joined(&text[..text.len().min(OPENING_BYTES_MAX)], &[]);
        let start = start.expect("it was cut to fit");
        let earlier = self.sorted.partition_point(|opening| words(opening).le(words(&start)));
        let mut number = (earlier - 1) as u8;
        loop {
            match text.strip_prefix(self.sorted[usize::from(number)].text()) {
                Some(rest) => return (number, rest),
                None => number = self.parents[usize::from(number)],
            }
        }
    }
}

/// Finds the openings of sorted texts that share `depth` bytes, and gives how many are left without.
fn gather(texts: &[&[u8]], depth: usize, texts_min: usize, found: &mut Vec<Opening>) -> usize {
    if texts.len() < texts_min {
        return texts.len();
    }
    let branches = texts.chunk_by(|one, next| one.get(depth) == next.get(depth));
    let left_of = |branch: &[&[u8]]| match branch[0].len() > depth {
        true => gather(branch, depth + 1, texts_min, found),
        false => branch.len(),
    };
    let (left, start) = (branches.map(left_of).sum(), &texts[0][..depth]);
    // One that ended within a word would spoil that word's tokens.
    if left < texts_min || start.last().is_none_or(u8::is_ascii_alphanumeric) {
        return left;
    }
    found.extend(Opening::joined(start, &[]));
    0
}

/// They sort as the bytes do, and compare without a call.
fn words(opening: &Opening) -> impl Iterator<Item = u64> {
    opening.0.as_chunks().0.iter().map(|word| u64::from_be_bytes(*word))
}
