//! Admission's answer to one request.

use std::cmp::Reverse;

use crate::limit::level::Levels;
use crate::limit::{Decision, Now};

#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Ruling {
    /// Where the client stands with the limits on requests.
    pub decision: Decision,
    /// Whose limits the decision's shared ones are.
    pub sharers: Sharers,
    /// Why it is refused although those limits may have room.
    pub shortage: Option<Shortage>,
    /// A solved challenge would be admitted.
    pub solution_helps: bool,
    /// Its link was charged to the small part of the room.
    pub(super) is_paced: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharers {
    Network,
    WideNetwork,
    /// All clients without a key.
    #[default]
    Everyone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortage {
    pub lack: Lack,
    pub wait_seconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    /// The day's bytes: the client's own, or shared ones.
    Bytes { limit: u64, sharers: Option<Sharers> },
    /// The day's part of the store.
    Room,
    /// The instance always asks for a solved challenge.
    Solution,
}

impl Ruling {
    /// Of several sets of shared limits, the headers tell of the tightest.
    pub(super) fn tightest_of(shared: &[(Sharers, Levels)]) -> (Sharers, Levels) {
        let tightness = |levels: &Levels| (levels.wait_seconds(), Reverse(levels.remaining()));
        shared.iter().copied().max_by_key(|(_, levels)| tightness(levels)).unwrap_or_default()
    }

    pub(super) fn of(own: Levels, shared: &[(Sharers, Levels)], now: Now) -> Self {
        let (sharers, shared) = Self::tightest_of(shared);
        Self { sharers, ..Decision::new(own, shared, now).into() }
    }

    /// For a request that has been added to these levels.
    pub(super) fn admitted(own: Levels, shared: &[(Sharers, Levels)], now: Now) -> Self {
        let (sharers, shared) = Self::tightest_of(shared);
        Self { sharers, ..Decision::admitted(own, shared, now).into() }
    }

    pub fn is_admitted(&self) -> bool {
        self.decision.is_admitted() && self.shortage.is_none()
    }

    /// After a refusal, when the same request would be admitted.
    pub fn retry_after_seconds(&self) -> Option<u64> {
        self.decision.retry_after_seconds().max(self.shortage.map(|it| it.wait_seconds))
    }
}

impl From<Decision> for Ruling {
    fn from(decision: Decision) -> Self {
        Self { decision, ..Self::default() }
    }
}
