//! Codes a text as an opening and tokens. The more often a token is used, the shorter its code.
//!
//! The opening's number takes a byte. A token's code is 8 bits that name one of 256 groups, and then
//! as many as number it within that group. Tokens fill the groups by rising length of code and then in
//! their own order, and each length starts a new group. Bits fill each byte from its lowest, and
//! fewer than 8 are left over.
//!
//! Snapshots hold coded texts, so all of that is permanent. So is the choice of tokens, in `split`:
//! with it, the same links take the same space in every release.

use std::num::NonZeroU32;

use super::openings::{Opening, Openings};
use super::token::{Symbol, Token};
use super::trie::{Match, Trie};

/// How far past the text `decode` may write.
pub const OVERRUN_BYTES: usize = size_of::<Opening>();
pub const BITS_MIN: u8 = 8;
pub const BITS_MAX: u8 = 22;
const LENGTHS: usize = BITS_MAX as usize + 1;
const GROUPS: usize = 1 << BITS_MIN;
/// What covering one more byte is worth, in a choice between tokens.
const BITS_PER_BYTE: isize = 7;

pub struct Codebook {
    /// The first release's codebooks have none, not even the empty one.
    openings: Option<Openings>,
    /// In the order of their codes.
    tokens: Box<[Token]>,
    /// The length of each one's code.
    bits: Box<[u8]>,
    /// The length of each one, or 0 unless it is printable ASCII.
    printable_lens: Box<[u8]>,
    groups: [Group; GROUPS],
    /// For each length of code, its first token and its first group.
    firsts: [(u16, u8); LENGTHS],
    trie: Trie,
    fingerprint: NonZeroU32,
    memory_bytes: usize,
}

#[derive(Clone, Copy)]
#[repr(align(8))]
struct Group {
    first: u16,
    mask: u16,
    bits: u8,
}

impl Codebook {
    /// None unless the tokens are sorted, distinct, not empty and few enough for their codes.
    pub fn new(openings: Option<Openings>, symbols: &[Symbol]) -> Option<Self> {
        let lengths = symbols.iter().map(|symbol| symbol.bits);
        let is_valid = symbols.len() < usize::from(u16::MAX)
            && symbols.first()?.token.len() > 0
            && symbols.is_sorted_by(|one, next| one.token < next.token)
            && lengths.clone().all(|bits| (BITS_MIN..=BITS_MAX).contains(&bits))
            && Self::has_codes_for(lengths.clone());
        if !is_valid {
            return None;
        }
        let mut groups = [Group { first: u16::MAX, mask: 0, bits: BITS_MIN }; GROUPS];
        let (mut firsts, mut number, mut group) = ([(0, 0); LENGTHS], 0, 0);
        let counts = count_lengths(lengths);
        for bits in BITS_MIN..=BITS_MAX {
            let (count, size) = (counts[usize::from(bits)], 1 << (bits - BITS_MIN));
            firsts[usize::from(bits)] = (number as u16, group as u8);
            for first in (number..number + count).step_by(size) {
                groups[group] = Group { first: first as u16, mask: size as u16 - 1, bits };
                group += 1;
            }
            number += count;
        }

        let (mut tokens, mut bits) = (vec![Token::EMPTY; number], vec![0; number]);
        let mut next = firsts.map(|(number, _)| number);
        let trie = Trie::new(symbols, |symbol| {
            let number = next[usize::from(symbol.bits)];
            next[usize::from(symbol.bits)] += 1;
            (tokens[usize::from(number)], bits[usize::from(number)]) = (symbol.token, symbol.bits);
            number
        })?;
        let mut sum = crc32fast::Hasher::new();
        openings.iter().flat_map(Openings::learned).for_each(|opening| sum.update(&opening.0));
        tokens.iter().for_each(|token| sum.update(&token.0));
        sum.update(&bits);
        let nodes = Trie::nodes(symbols.iter().map(|symbol| &symbol.token));
        Some(Self {
            memory_bytes: Self::memory_bytes_of(number, nodes),
            fingerprint: NonZeroU32::new(sum.finalize()).unwrap_or(NonZeroU32::MIN),
            openings,
            printable_lens: tokens
                .iter()
                .map(|it| if it.is_printable() { it.len() as u8 } else { 0 })
                .collect(),
            tokens: tokens.into(),
            bits: bits.into(),
            groups,
            firsts,
            trie,
        })
    }

    /// Whether codes of these lengths fit in the groups.
    pub fn has_codes_for(lengths: impl Iterator<Item = u8>) -> bool {
        let counts = count_lengths(lengths);
        let groups = |bits: u8| counts[usize::from(bits)].div_ceil(1 << (bits - BITS_MIN));
        (BITS_MIN..=BITS_MAX).map(groups).sum::<usize>() <= GROUPS
    }

    pub fn memory_bytes_of(tokens: usize, nodes: usize) -> usize {
        let fixed_bytes = size_of::<Self>() + Openings::MEMORY_BYTES;
        fixed_bytes + tokens * (size_of::<Token>() + 2) + Trie::memory_bytes(nodes)
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    /// The CRC-32 of the padded openings, the padded tokens and their codes' lengths, or 1 for 0.
    pub fn fingerprint(&self) -> NonZeroU32 {
        self.fingerprint
    }

    pub fn openings(&self) -> Option<&Openings> {
        self.openings.as_ref()
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn token(&self, number: u16) -> &Token {
        &self.tokens[usize::from(number)]
    }

    /// As `new` took them.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        let mut numbers = Vec::from_iter(0..self.len() as u16);
        numbers.sort_unstable_by_key(|&number| self.token(number));
        let symbol = |number| Symbol { token: *self.token(number), bits: self.bits_of(number) };
        numbers.into_iter().map(symbol)
    }

    fn bits_of(&self, number: u16) -> u8 {
        self.bits[usize::from(number)]
    }

    pub fn longest_match(&self, text: &[u8]) -> Option<Match> {
        self.trie.longest_matches(text)[0]
    }

    /// Visits the tokens that make up `text`. False if a byte has none.
    ///
    /// It takes the longest token, unless the second longest does better together with the longest
    /// after it. That saves 4%. A codebook without openings always takes the longest.
    #[inline]
    pub fn split(&self, mut text: &[u8], mut visit: impl FnMut(u16)) -> bool {
        let worth =
            |it: Match| BITS_PER_BYTE * it.len() as isize - self.bits_of(it.number()) as isize;
        let mut matches = self.trie.longest_matches(text);
        while let [Some(mut taken), second] = matches {
            matches = self.trie.longest_matches(&text[taken.len()..]);
            if let (Some(second), Some(next), Some(_)) = (second, matches[0], &self.openings) {
                let others = self.trie.longest_matches(&text[second.len()..]);
                if worth(second) + others[0].map_or(0, worth) > worth(taken) + worth(next) {
                    (taken, matches) = (second, others);
                }
            }
            visit(taken.number());
            text = &text[taken.len()..];
        }
        text.is_empty()
    }

    /// Appends `text` coded. If that is no shorter than the text, it appends nothing and returns
    /// false.
    pub fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        let (start, end) = (out.len(), out.len() + text.len());
        let (mut pending, mut pending_bits, rest) = match &self.openings {
            Some(openings) => {
                let (number, rest) = openings.strip(text);
                (u64::from(number), u8::BITS, rest)
            }
            None => (0, 0, text),
        };
        let is_whole = self.split(rest, |number| {
            let bits = self.bits_of(number);
            let ((first, group), shift) = (self.firsts[usize::from(bits)], bits - BITS_MIN);
            let nth = u64::from(number - first);
            let code = (u64::from(group) + (nth >> shift)) | (nth % (1 << shift)) << BITS_MIN;
            (pending, pending_bits) =
                (pending | code << pending_bits, pending_bits + u32::from(bits));
            if pending_bits >= u32::BITS {
                if out.len() < end {
                    out.extend_from_slice(&(pending as u32).to_le_bytes());
                }
                (pending, pending_bits) = (pending >> u32::BITS, pending_bits - u32::BITS);
            }
        });
        let last = &pending.to_le_bytes()[..pending_bits.div_ceil(8) as usize];
        let is_shorter = is_whole && out.len() + last.len() < end;
        if is_shorter {
            out.extend_from_slice(last)
        } else {
            out.truncate(start)
        }
        is_shorter
    }

    /// A coded text's opening, and its tokens' codes.
    #[inline]
    fn open<'c>(&self, coded: &'c [u8]) -> Option<(&Opening, &'c [u8])> {
        let Some(openings) = &self.openings else { return Some((&Opening::EMPTY, coded)) };
        let (&number, codes) = coded.split_first()?;
        Some((openings.get(number)?, codes))
    }

    /// Hands `take` each token's number, for as long as it gives Some.
    #[inline(always)]
    fn read(&self, mut codes: &[u8], mut take: impl FnMut(usize) -> Option<()>) -> Option<()> {
        let (mut pending, mut pending_bits) = (0_u64, 0_i32);
        loop {
            if pending_bits < BITS_MAX.into() {
                if let Some((word, rest)) = codes.split_first_chunk() {
                    pending |= u64::from(u32::from_le_bytes(*word)) << pending_bits;
                    (pending_bits, codes) = (pending_bits + 32, rest);
                } else {
                    for &byte in std::mem::take(&mut codes) {
                        pending |= u64::from(byte) << pending_bits;
                        pending_bits += 8;
                    }
                    if pending_bits < BITS_MIN.into() {
                        return (pending_bits >= 0).then_some(());
                    }
                }
            }
            let group = self.groups[usize::from(pending as u8)];
            let within = (pending >> BITS_MIN) as u16 & group.mask;
            take(usize::from(group.first) + usize::from(within))?;
            (pending, pending_bits) = (pending >> group.bits, pending_bits - i32::from(group.bits));
        }
    }

    /// None if the bytes are no coded text, or `buffer` lacks room for it and `OVERRUN_BYTES`.
    pub fn decode<'a>(&self, coded: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let (opening, codes) = self.open(coded)?;
        *buffer.first_chunk_mut()? = opening.0;
        let (mut len, last_start) = (opening.len(), buffer.len() - size_of::<Token>());
        self.read(codes, |number| {
            let token = self.tokens.get(number)?;
            (len <= last_start)
                .then(|| buffer[len..][..token.0.len()].copy_from_slice(&token.0))?;
            len += token.len();
            Some(())
        })?;
        buffer.get(..len)
    }

    pub fn decode_to_vec(&self, coded: &[u8]) -> Option<Vec<u8>> {
        let (opening, codes) = self.open(coded)?;
        let mut len = opening.len();
        self.read(codes, |number| {
            let token = self.tokens.get(number)?;
            len += token.len();
            Some(())
        })?;
        let mut text = vec![0; len + OVERRUN_BYTES];
        self.decode(coded, &mut text)?;
        text.truncate(len);
        Some(text)
    }

    /// The text's length, if it is all printable ASCII. It is quicker than decoding.
    pub fn printable_bytes(&self, coded: &[u8]) -> Option<usize> {
        let (opening, codes) = self.open(coded)?;
        let mut bytes = opening.is_printable().then_some(opening.len())?;
        self.read(codes, |number| {
            bytes += usize::from(*self.printable_lens.get(number).filter(|len| **len > 0)?);
            Some(())
        })?;
        Some(bytes)
    }

    pub fn decodes_to(&self, coded: &[u8], text: &[u8]) -> bool {
        let left_over = || {
            let (opening, codes) = self.open(coded)?;
            let mut rest = text.strip_prefix(opening.text())?;
            self.read(codes, |number| {
                rest.strip_prefix(self.tokens.get(number)?.text()).map(|after| rest = after)
            })?;
            Some(rest)
        };
        left_over().is_some_and(<[u8]>::is_empty)
    }
}

impl PartialEq for Codebook {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }
}

impl Eq for Codebook {}

fn count_lengths(lengths: impl Iterator<Item = u8>) -> [usize; LENGTHS] {
    let mut counts = [0; LENGTHS];
    lengths.for_each(|bits| counts[usize::from(bits)] += 1);
    counts
}
