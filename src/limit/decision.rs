//! The limiter's answer, from which a response's headers are made.

use std::cmp::Reverse;
use std::time::Duration;

use super::Now;
use super::level::Levels;

/// Whether a request is admitted, and where that leaves its client. The default is the answer
/// when no limit applies.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Decision {
    own: Levels,
    shared: Levels,
    /// Zero if admitted.
    wait_seconds: u64,
    unix: Duration,
}

impl Decision {
    /// Checks every limit and charges none.
    pub(crate) fn new(own: Levels, shared: Levels, now: Now) -> Self {
        let wait_seconds = own.wait_seconds().max(shared.wait_seconds());
        Self { own, shared, wait_seconds, unix: now.unix }
    }

    /// If admitted, adds the request to every level and returns the own and shared ones to store.
    pub(crate) fn charge(&mut self) -> Option<(&Levels, &Levels)> {
        self.is_admitted().then(|| {
            self.own.add_request();
            self.shared.add_request();
            (&self.own, &self.shared)
        })
    }

    pub(crate) fn has_quota(&self) -> bool {
        self.own.quota.is_some() || self.shared.quota.is_some()
    }

    /// Whether every limit had room for the request.
    pub fn is_admitted(&self) -> bool {
        self.wait_seconds == 0
    }

    /// After a refusal, the least whole number of seconds until every limit has room again,
    /// unless others use up a limit or cells that the client shares with them.
    pub fn retry_after_seconds(&self) -> Option<u64> {
        (!self.is_admitted()).then_some(self.wait_seconds)
    }

    /// The limit with the fewest requests left and, of several, the last to be full again.
    /// `None` if no limit applies.
    pub fn tightest(&self) -> Option<Standing> {
        self.standings().min_by_key(|it| (it.remaining, Reverse(it.reset_in_seconds)))
    }

    /// Every limit that applies: the client's own from the shortest period, then any shared ones.
    pub fn standings(&self) -> impl Iterator<Item = Standing> {
        let own = self.own.iter().map(|level| level.standing(self.unix, false));
        own.chain(self.shared.iter().map(|level| level.standing(self.unix, true)))
    }
}

/// Where a client stands with one limit, once an admitted request has been counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// Which limit this is.
    pub period: Period,
    /// The bucket's size, or the day's quota.
    pub limit: u32,
    /// How many more requests it would admit right now.
    pub remaining: u32,
    /// When it is full again, in Unix seconds, rounded up.
    pub reset_unix: u64,
    /// How long until it is full again, rounded up.
    pub reset_in_seconds: u64,
    /// Whether all clients draw on it together. A [`Limiter`](super::Limiter) has no such limit.
    pub shared: bool,
}

/// The time in which a limit is renewed in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Period {
    /// That of [`Limits::per_second`](super::Limits::per_second).
    Second,
    /// That of [`Limits::per_minute`](super::Limits::per_minute).
    Minute,
    /// That of [`Limits::per_day`](super::Limits::per_day).
    Day,
}

impl Period {
    pub(super) const ALL: [Self; 3] = [Self::Second, Self::Minute, Self::Day];

    /// `"second"`, `"minute"` or `"day"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Day => "day",
        }
    }

    /// Its length.
    pub const fn seconds(self) -> u64 {
        match self {
            Self::Second => 1,
            Self::Minute => 60,
            Self::Day => 86_400,
        }
    }
}
