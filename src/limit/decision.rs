//! The limiter's answer, from which a response's headers are made.

use std::cmp::Reverse;
use std::time::Duration;

use super::level::{Level, Levels};
use super::terms::{Now, Standing};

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
            self.own.add_requests(1);
            self.shared.add_requests(1);
            (&self.own, &self.shared)
        })
    }

    /// For a request that has been added to these levels.
    pub(crate) fn admitted(own: Levels, shared: Levels, now: Now) -> Self {
        Self { own, shared, wait_seconds: 0, unix: now.unix }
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

    /// The limit with the fewest requests left and, of several, the last to have one more; and
    /// the seconds until it has.
    pub(crate) fn scarcest(&self) -> Option<(Standing, u64)> {
        let levels = self.own.iter().chain(self.shared.iter());
        let waits = self.standings().zip(levels.map(Level::more_in_seconds));
        waits.min_by_key(|(standing, seconds)| (standing.remaining, Reverse(*seconds)))
    }

    /// Every limit that applies: the client's own from the shortest period, then any shared ones.
    pub fn standings(&self) -> impl Iterator<Item = Standing> {
        let own = self.own.iter().map(|level| level.standing(self.unix, false));
        own.chain(self.shared.iter().map(|level| level.standing(self.unix, true)))
    }
}
