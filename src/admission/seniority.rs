//! Who may draw how far on what all clients without a key share.
//!
//! The fewer links a network has made today, the further it may go. So a flood uses up only the
//! part that is open to anyone, and each of its networks soon has nothing more.

use crate::limit::grid::{ClientHash, DEPTH_MAX};
use crate::resident::touched;

/// What a rank may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// Of each limit of `[limits.all_anonymous]`.
    pub percent: u32,
    /// In a day, keyless links take at most the store's free room divided by this.
    pub room_divisor: u64,
}

struct Rank {
    /// Links today, with the one asked for: of the network, and of the wide network. A provider's
    /// range has many honest networks, but a single range must never reach the first rank's end.
    links_max: [u32; 2],
    unsolved: Share,
    solved: Share,
}

const fn share(percent: u32, room_divisor: u64) -> Share {
    Share { percent, room_divisor }
}

/// A flood that stays below the first rank takes under half of the room in 30 days.
const RANKS: [Rank; 3] = [
    Rank { links_max: [3, 100], unsolved: share(80, 2), solved: share(100, 1) },
    Rank { links_max: [10, 500], unsolved: share(45, 50), solved: share(95, 25) },
    Rank { links_max: [u32::MAX; 2], unsolved: share(30, 64), solved: share(90, 32) },
];

/// What a request may use, if it brings its network and its wide network to these numbers of links.
/// Where no challenge is ever asked, none is kept for those who solve one.
pub fn share_of(links: [u32; 2], is_solved: bool, has_challenges: bool) -> Share {
    let fits = |rank: &Rank| links[0] <= rank.links_max[0] && links[1] <= rank.links_max[1];
    let place = RANKS.iter().position(fits).expect("the last rank takes anyone");
    let is_solved = if has_challenges { is_solved } else { place == 0 };
    if is_solved { RANKS[place].solved } else { RANKS[place].unsolved }
}

/// How many links each network has made today.
///
/// A sketch's noise would cost newcomers their rank, so this keeps fingerprints. It holds 12,288
/// networks, and past that forgets the lightest. A network is taken for another once in 260,000.
pub struct Ledger {
    /// A fingerprint above a count. Zero is free.
    pub entries: Box<[u32]>,
}

const SETS: usize = 768;
/// One cache line.
const WAYS: usize = 16;
const COUNT_BITS: u32 = 10;
const COUNT_MAX: u32 = (1 << COUNT_BITS) - 1;

impl Ledger {
    pub const MEMORY_BYTES: usize = SETS * WAYS * size_of::<u32>();

    pub fn new() -> Self {
        Self { entries: touched(SETS * WAYS, 0).into() }
    }

    pub fn links(&self, network: ClientHash) -> u32 {
        let (start, fingerprint) = Self::place(network);
        let mut set = self.entries[start..][..WAYS].iter();
        set.find(|entry| *entry >> COUNT_BITS == fingerprint).map_or(0, |entry| entry & COUNT_MAX)
    }

    pub fn set_links(&mut self, network: ClientHash, links: u32) {
        let (start, fingerprint) = Self::place(network);
        let own_then_lightest =
            |entry: &&mut u32| (**entry >> COUNT_BITS != fingerprint, **entry & COUNT_MAX);
        let entry = self.entries[start..][..WAYS].iter_mut().min_by_key(own_then_lightest);
        *entry.expect("a set has entries") = fingerprint << COUNT_BITS | links.min(COUNT_MAX);
    }

    /// Saved ledgers depend on this. The sketches' rows use the draws below `DEPTH_MAX`.
    fn place(network: ClientHash) -> (usize, u32) {
        let fingerprint = network.pick(DEPTH_MAX + 1, 1 << (u32::BITS - COUNT_BITS));
        (network.pick(DEPTH_MAX, SETS) * WAYS, fingerprint as u32)
    }
}
