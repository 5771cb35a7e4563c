//! The cells of a count-min sketch, whatever they count.

use siphasher::sip128::Hash128;

use crate::resident::touched;

pub const DEPTH_MAX: usize = 8;

/// Rows of cells. A client has one cell in each row, and its value is the least of them. Cells
/// are only raised as far as needed, so the value is never below the client's own, and is above
/// it only if others have raised every one of its cells.
pub struct Grid {
    pub cells: Box<[u32]>,
    width: usize,
    depth: usize,
}

impl Grid {
    pub fn new(width: usize, depth: usize) -> Self {
        assert!(
            (1..=u32::MAX as usize).contains(&width) && (1..=DEPTH_MAX).contains(&depth),
            "a sketch of {width} by {depth}: the width must be from 1 to {}, the depth from 1 to \
             {DEPTH_MAX}",
            u32::MAX,
        );
        Self { cells: touched(width * depth, 0).into(), width, depth }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn least(&self, client: ClientHash) -> u32 {
        (0..self.depth).map(|row| self.cells[self.index(client, row)]).fold(u32::MAX, u32::min)
    }

    pub fn raise(&mut self, client: ClientHash, value: u32) {
        for row in 0..self.depth {
            let cell = &mut self.cells[self.index(client, row)];
            *cell = value.max(*cell);
        }
    }

    fn index(&self, client: ClientHash, row: usize) -> usize {
        row * self.width + client.pick(row, self.width)
    }

    /// For each row, the share of its cells that pass `test`, judged by the first 2,048.
    pub fn shares(&self, test: impl Fn(u32) -> bool) -> impl Iterator<Item = f64> {
        self.cells.chunks(self.width).map(move |row| {
            let sample = &row[..row.len().min(2048)];
            sample.iter().filter(|&&cell| test(cell)).count() as f64 / sample.len() as f64
        })
    }
}

/// A client's keyed hash, computed once for a request and used by every table.
#[derive(Clone, Copy)]
pub struct ClientHash(u64, u64);

impl ClientHash {
    /// A number below `count`, independent of those of other `draw`s. Saved quotas depend on this
    /// function, and on its scaling: a number stands for one interval of hashes at any `count`.
    pub fn pick(self, draw: usize, count: usize) -> usize {
        let sum = self.0.wrapping_add(self.1.wrapping_mul(draw as u64));
        // Unmixed, two clients that met in two rows would be likely to meet in all.
        let mixed = (sum ^ (sum >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (((mixed >> 32) * count as u64) >> 32) as usize
    }
}

impl From<u64> for ClientHash {
    /// For a hash of 64 bits.
    fn from(hash: u64) -> Self {
        Self(hash, hash.rotate_left(32) | 1)
    }
}

impl From<Hash128> for ClientHash {
    fn from(hash: Hash128) -> Self {
        Self(hash.h1, hash.h2)
    }
}
