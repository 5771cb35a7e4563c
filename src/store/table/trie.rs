//! Finds the tokens with which a text begins.

use std::num::NonZeroU32;

use super::token::{Symbol, Token};

/// No node's parent, and no token's number.
const NONE: u16 = u16::MAX;
/// Children lie above every byte, so that no base is negative.
const FIRST_CHILD: usize = 256;

/// A double array: a node's child for a byte is at `base + byte`, if that names it as its parent.
/// The root is cell 0.
pub struct Trie {
    cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
struct Cell {
    base: u16,
    parent: u16,
    token: u16,
}

const FREE: Cell = Cell { base: 0, parent: NONE, token: NONE };

impl Trie {
    /// `symbols` are sorted and distinct texts, which `number` is asked about in that order. None
    /// if they are too many.
    pub fn new(symbols: &[Symbol], number: impl FnMut(&Symbol) -> u16) -> Option<Self> {
        let nodes = Self::nodes(symbols.iter().map(|symbol| &symbol.token));
        let mut cells = Vec::with_capacity(Self::memory_bytes(nodes) / size_of::<Cell>());
        cells.resize(FIRST_CHILD, FREE);
        let mut builder = Builder { cells, first_free: FIRST_CHILD, number };
        builder.add_node(0, 0, symbols)?;
        Some(Self { cells: builder.cells })
    }

    /// How many nodes these sorted tokens have.
    pub fn nodes<'t>(tokens: impl Iterator<Item = &'t Token>) -> usize {
        let mut previous = &Token::EMPTY;
        let added = |token: &'t Token| {
            token.len() - token.bytes_shared_with(std::mem::replace(&mut previous, token))
        };
        tokens.map(added).sum()
    }

    /// A few cells stay free between the nodes.
    pub fn memory_bytes(nodes: usize) -> usize {
        (nodes + nodes / 64 + 2 * FIRST_CHILD) * size_of::<Cell>()
    }

    /// The longest token that `text` begins with, and the second longest.
    #[inline]
    pub fn longest_matches(&self, text: &[u8]) -> [Option<Match>; 2] {
        let (mut node, mut base, mut last_two) = (0, self.cells[0].base, 0);
        for (len, &byte) in (1..).zip(text) {
            let child = usize::from(base) + usize::from(byte);
            let Some(cell) = self.cells.get(child).filter(|cell| cell.parent == node) else {
                break;
            };
            let with_this = last_two << u32::BITS | len << u16::BITS | u64::from(cell.token);
            last_two = std::hint::select_unpredictable(cell.token != NONE, with_this, last_two);
            (node, base) = (child as u16, cell.base);
        }
        [last_two, last_two >> u32::BITS].map(|bits| NonZeroU32::new(bits as u32).map(Match))
    }
}

/// A token's length, above its number.
#[derive(Clone, Copy)]
pub struct Match(NonZeroU32);

impl Match {
    pub fn number(self) -> u16 {
        self.0.get() as u16
    }

    pub fn len(self) -> usize {
        (self.0.get() >> u16::BITS) as usize
    }
}

struct Builder<Number> {
    cells: Vec<Cell>,
    first_free: usize,
    number: Number,
}

impl<Number: FnMut(&Symbol) -> u16> Builder<Number> {
    /// Fills in `node`, which stands for the first `depth` bytes of all of `symbols`. It recurses
    /// at most as deep as a token is long.
    fn add_node(&mut self, node: usize, depth: usize, mut symbols: &[Symbol]) -> Option<()> {
        if symbols.first()?.token.len() == depth {
            self.cells[node].token = (self.number)(symbols.split_off_first()?);
        }
        let byte_of = |symbol: &Symbol| usize::from(symbol.token.0[depth]);
        let branches = || symbols.chunk_by(|left, right| byte_of(left) == byte_of(right));
        let (Some(lowest), Some(highest)) = (symbols.first(), symbols.last()) else {
            return Some(());
        };
        let mut bytes = heapless::Vec::<u8, 256>::new();
        bytes.extend(branches().map(|branch| branch[0].token.0[depth]));

        let is_free = |cell: usize| self.cells.get(cell).is_none_or(|cell| cell.parent == NONE);
        self.first_free = (self.first_free..).find(|&cell| is_free(cell))?;
        let base = (self.first_free - byte_of(lowest)..usize::from(NONE) - FIRST_CHILD)
            .find(|base| bytes.iter().all(|&byte| is_free(base + usize::from(byte))))?;
        self.cells.resize(self.cells.len().max(base + byte_of(highest) + 1), FREE);
        self.cells[node].base = base as u16;
        for &byte in &bytes {
            self.cells[base + usize::from(byte)].parent = node as u16;
        }
        branches()
            .try_for_each(|branch| self.add_node(base + byte_of(&branch[0]), depth + 1, branch))
    }
}
