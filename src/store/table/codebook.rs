//! Codes printable ASCII as 12-bit tokens, each standing for 1 to 15 characters.
//!
//! The encoder always takes the longest token that matches. That rule is part of the saved
//! dictionary's meaning: with it, the same links take the same space in every release.

use std::ops::RangeInclusive;

pub const TOKENS_MAX: usize = 1 << 12;
pub const TOKEN_CHARS_MAX: usize = 15;
/// Every codebook has a token for each of these, so it can code any destination.
pub const ALPHABET: RangeInclusive<u8> = b' '..=b'~';
/// How far past the text `decode` may write.
pub const OVERRUN_BYTES: usize = size_of::<Token>();
/// Training keeps a trie within this. One for 4,096 tokens from mixed URLs has about 9,000.
const CELLS_MAX: usize = 12 * 1024;
const NONE: u16 = u16::MAX;

pub struct Codebook {
    /// Sorted, and then padded with empty ones so that 12 bits need no bounds check.
    tokens: Box<[Token; TOKENS_MAX]>,
    /// A double-array trie: a node's child for a byte is at `base + byte`, if that names it as
    /// its parent. The root is cell 0.
    cells: Vec<Cell>,
}

/// The characters, zeros, and in the last byte their number: decoding one is a single copy.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token([u8; TOKEN_CHARS_MAX + 1]);

impl Token {
    /// None if the parts together are too long.
    pub fn joined(first: &[u8], second: &[u8]) -> Option<Self> {
        let len = Some(first.len() + second.len()).filter(|&len| len <= TOKEN_CHARS_MAX)?;
        let mut token = Self::default();
        token.0[..first.len()].copy_from_slice(first);
        token.0[first.len()..len].copy_from_slice(second);
        token.0[TOKEN_CHARS_MAX] = len as u8;
        Some(token)
    }

    pub fn text(&self) -> &[u8] {
        &self.0[..self.len()]
    }

    fn len(&self) -> usize {
        usize::from(self.0[TOKEN_CHARS_MAX]) & TOKEN_CHARS_MAX
    }
}

#[derive(Clone, Copy)]
struct Cell {
    base: u16,
    parent: u16,
    token: u16,
}

const FREE: Cell = Cell { base: 0, parent: NONE, token: NONE };

impl Codebook {
    pub const MEMORY_BYTES: usize =
        TOKENS_MAX * size_of::<Token>() + CELLS_MAX * size_of::<Cell>() + 128;
    pub const LEARNED_MAX: usize = TOKENS_MAX - (*ALPHABET.end() - *ALPHABET.start() + 1) as usize;

    /// The alphabet and up to `LEARNED_MAX` longer tokens. None if their trie is too large.
    pub fn new(learned: impl Iterator<Item = Token>) -> Option<Self> {
        let mut tokens = Vec::with_capacity(TOKENS_MAX);
        tokens.extend(ALPHABET.filter_map(|byte| Token::joined(&[byte], &[])));
        tokens.extend(learned.take(Self::LEARNED_MAX));
        tokens.sort_unstable();
        tokens.dedup();
        let mut trie = TrieBuilder { cells: vec![FREE; CELLS_MAX], first_free: 128 };
        trie.add_node(0, 0, &tokens, 0)?;
        tokens.resize(TOKENS_MAX, Token::default());
        Some(Self { tokens: tokens.into_boxed_slice().try_into().ok()?, cells: trie.cells })
    }

    pub fn token(&self, number: u16) -> &Token {
        &self.tokens[usize::from(number) % TOKENS_MAX]
    }

    /// The tokens beyond the alphabet, with their numbers.
    pub fn learned(&self) -> impl Iterator<Item = (u16, &Token)> {
        (0..).zip(self.tokens.iter()).filter(|(_, token)| token.len() > 1)
    }

    /// The numbers of the tokens that make up `text`, which is within the alphabet.
    pub fn split(&self, mut text: &[u8]) -> impl Iterator<Item = u16> {
        std::iter::from_fn(move || {
            let (number, len) = self.longest_match(text)?;
            text = &text[len..];
            Some(number)
        })
    }

    #[inline]
    pub fn longest_match(&self, text: &[u8]) -> Option<(u16, usize)> {
        let (mut node, mut base) = (0, self.cells[0].base);
        let mut longest = (NONE, 0);
        for (index, &byte) in text.iter().enumerate() {
            let child = usize::from(base) + usize::from(byte);
            let Some(cell) = self.cells.get(child).filter(|cell| cell.parent == node) else {
                break;
            };
            let found = (cell.token, index + 1);
            longest = std::hint::select_unpredictable(cell.token != NONE, found, longest);
            (node, base) = (child as u16, cell.base);
        }
        (longest.1 > 0).then_some(longest)
    }

    /// Appends `text` coded, two tokens to three bytes. If that is no shorter than the text, it
    /// appends nothing and returns false.
    pub fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        let start = out.len();
        let mut numbers = self.split(text).map(u32::from);
        while out.len() - start < text.len() {
            let Some(first) = numbers.next() else { return true };
            match numbers.next() {
                Some(second) => out.extend_from_slice(&(first | second << 12).to_le_bytes()[..3]),
                None => out.extend_from_slice(&first.to_le_bytes()[..2]),
            }
        }
        out.truncate(start);
        false
    }

    #[inline]
    fn for_each_token(&self, coded: &[u8], mut visit: impl FnMut(&Token)) {
        let (pairs, rest) = coded.as_chunks();
        for &[low, middle, high] in pairs {
            visit(self.token(u16::from_le_bytes([low, middle])));
            visit(self.token(u16::from_le_bytes([middle, high]) >> 4));
        }
        if let &[low, high] = rest {
            visit(self.token(u16::from_le_bytes([low, high])));
        }
    }

    /// `buffer` has room for the text and `OVERRUN_BYTES`.
    pub fn decode<'a>(&self, coded: &[u8], buffer: &'a mut [u8]) -> &'a [u8] {
        let mut len = 0;
        self.for_each_token(coded, |token| {
            buffer[len..len + OVERRUN_BYTES].copy_from_slice(&token.0);
            len += token.len();
        });
        &buffer[..len]
    }

    pub fn decode_to_vec(&self, coded: &[u8]) -> Vec<u8> {
        let mut len = 0;
        self.for_each_token(coded, |token| len += token.len());
        let mut text = vec![0; len + OVERRUN_BYTES];
        self.decode(coded, &mut text);
        text.truncate(len);
        text
    }

    pub fn decodes_to(&self, coded: &[u8], text: &[u8]) -> bool {
        let mut rest = Some(text);
        self.for_each_token(coded, |token| {
            rest = rest.and_then(|rest| rest.strip_prefix(token.text()));
        });
        rest.is_some_and(<[u8]>::is_empty)
    }
}

struct TrieBuilder {
    cells: Vec<Cell>,
    /// Above every byte of the alphabet, so that no base is negative.
    first_free: usize,
}

impl TrieBuilder {
    /// Fills in `node`, which stands for the first `depth` characters of all the sorted `tokens`.
    /// The first of them has the number `number`. It recurses at most `TOKEN_CHARS_MAX` deep.
    fn add_node(
        &mut self,
        node: usize,
        depth: usize,
        mut tokens: &[Token],
        mut number: usize,
    ) -> Option<()> {
        if tokens.first()?.len() == depth {
            self.cells[node].token = number as u16;
            (tokens, number) = (&tokens[1..], number + 1);
        }
        let branches = || tokens.chunk_by(|left, right| left.0[depth] == right.0[depth]);
        let bytes: heapless::Vec<usize, 128> =
            branches().map(|branch| usize::from(branch[0].0[depth])).collect();
        let Some(&lowest) = bytes.first() else { return Some(()) };

        let is_free = |cell: usize| self.cells.get(cell).is_some_and(|cell| cell.parent == NONE);
        self.first_free = (self.first_free..CELLS_MAX).find(|&cell| is_free(cell))?;
        let base = (self.first_free - lowest..CELLS_MAX)
            .find(|base| bytes.iter().all(|byte| is_free(base + byte)))?;
        self.cells[node].base = base as u16;
        for byte in &bytes {
            self.cells[base + byte].parent = node as u16;
        }
        for (byte, branch) in bytes.iter().zip(branches()) {
            self.add_node(base + byte, depth + 1, branch, number)?;
            number += branch.len();
        }
        Some(())
    }
}
