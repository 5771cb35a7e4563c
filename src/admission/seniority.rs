//! Who may draw how far on what all clients without a key share.
//!
//! The fewer links a network has made today, the further it may go. So a flood uses up only the
//! part that is open to anyone, and each of its networks soon has nothing more.

use crate::limit::grid::{ClientHash, DEPTH_MAX};
use crate::resident::touched;

/// Each pair is for a request without a solved challenge, and with one.
struct Rank {
    /// Today's, with the one asked for: of the network, and of the wide network.
    links_max: [u32; 2],
    /// Of each limit of `[limits.all_anonymous]`.
    percent: [u32; 2],
}

/// A provider's range has many honest networks. But one range must never get from the second rank's
/// end to the first's, which by default are 420 links apart in the minute's bucket.
const RANKS: [Rank; 3] = [
    Rank { links_max: [FIRST_LINKS, 300], percent: [80, 100] },
    Rank { links_max: [10, 1_000], percent: [45, 95] },
    Rank { links_max: [u32::MAX; 2], percent: [30, 90] },
];

/// Only these count towards its wide network, so that one network can't demote a whole provider.
pub const FIRST_LINKS: u32 = 3;

/// A request's place in [`RANKS`].
#[derive(Clone, Copy, PartialEq)]
pub struct Seniority(usize);

impl Seniority {
    /// For a request that brings its network and its wide network to these numbers of links.
    pub fn of(links: [u32; 2]) -> Self {
        let fits = |rank: &Rank| links[0] <= rank.links_max[0] && links[1] <= rank.links_max[1];
        Self(RANKS.iter().position(fits).expect("the last rank takes anyone"))
    }

    pub fn is_first(self) -> bool {
        self.0 == 0
    }

    /// How much of each shared limit may be used when the request begins.
    pub fn percent(self, is_solved: bool) -> u32 {
        RANKS[self.0].percent[usize::from(is_solved)]
    }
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
