//! The things that only a few requests may do at once, and the state of the line for each.

use std::time::Duration;

use heapless::HistoryBuf;

use super::census::Client;

/// How many of a line's latest turns and refusals count against their clients.
pub const REMEMBERED_MAX: usize = 64;
/// Below the writer's own bound, so that the control socket and the chores never wait for a place.
const DISK_TURNS_MAX: usize = 240;

/// A request has a turn in at most one line, so no two can wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// For work that takes long or holds much memory.
    Heavy,
    /// For a batch that is far larger once it is parsed.
    Batch,
    /// For waiting on the disk. That can't be called off once it has begun, so at most half of
    /// the slots may do it.
    Disk,
    /// For checking a secret, which takes long on purpose.
    Guess,
    /// For reading a little of a file, which is quick unless the disk is slow.
    Lookup,
    /// For reading a link's history.
    LinkHistory,
    /// For adding up that of many, which has memory for one at a time.
    Survey,
}

impl Line {
    pub(super) const ALL: [Self; 7] = [
        Self::Heavy,
        Self::Batch,
        Self::Disk,
        Self::Guess,
        Self::Lookup,
        Self::LinkHistory,
        Self::Survey,
    ];

    pub(super) fn turns(self, slots: usize) -> usize {
        match self {
            Self::Heavy => 3,
            Self::Batch | Self::Guess | Self::Survey => 1,
            Self::Lookup | Self::LinkHistory => 2,
            Self::Disk => (slots / 2).clamp(1, DISK_TURNS_MAX),
        }
    }

    /// A line is slow once a request has been in it this long. A healthy disk has its pauses too.
    pub(super) fn patience(self) -> Duration {
        match self {
            Self::Heavy | Self::Guess | Self::Lookup | Self::LinkHistory | Self::Survey => {
                Duration::from_millis(250)
            }
            Self::Batch | Self::Disk => Duration::from_secs(1),
        }
    }
}

/// Who asks for a turn.
#[derive(Clone, Copy)]
pub struct Claimant {
    pub client: Client,
    pub rank: Rank,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rank {
    Ordinary,
    /// May have a line's last turn.
    Admin,
    /// Likewise, and is refused only while the disk stalls.
    Operator,
}

/// A request's place in a line.
#[derive(Clone, Copy)]
pub struct Place {
    pub line: Line,
    pub claimant: Claimant,
    /// When the request first joined: long work joins again after each step.
    pub since: Duration,
    pub has_had_turn: bool,
    /// Some of its answer has been sent, so a refusal would break that off.
    pub has_begun: bool,
    /// None while it waits.
    pub turn_since: Option<Duration>,
}

#[derive(Default)]
pub struct Tally {
    pub waiters: usize,
    pub holders: usize,
    pub ordinary_holders: usize,
    pub is_slow: bool,
    pub remembered: HistoryBuf<Client, REMEMBERED_MAX>,
}

impl Tally {
    pub fn has_turn_for(&self, rank: Rank, turns: usize) -> bool {
        let is_last_kept = rank == Rank::Ordinary && turns > 2;
        self.holders < turns && !(is_last_kept && self.ordinary_holders == turns - 1)
    }
}
