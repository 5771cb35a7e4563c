//! When the links of each run of ids were made.
//!
//! The table is in order of id, and an import can put any dates in any order. With this summary, a
//! page of the newest links reads only the runs that can hold them. Lists build it as they need it,
//! and it stays true because ids only rise and a link's `created_at` never changes.

use crate::link::{LinkId, Time};

/// 6 KiB. Of a million links, a run then has 4,096.
const RUNS_MAX: usize = 256;
const RUN_LINKS_MIN: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub first: LinkId,
    pub last: LinkId,
    pub oldest: Time,
    pub newest: Time,
}

#[derive(Default)]
pub struct Timeline {
    runs: Vec<Run>,
    /// How often the runs were joined in pairs.
    doublings: u32,
    noted_links: usize,
}

impl Run {
    pub fn joined(self, later: Self) -> Self {
        Self {
            first: self.first,
            last: later.last,
            oldest: self.oldest.min(later.oldest),
            newest: self.newest.max(later.newest),
        }
    }
}

impl Timeline {
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The id from which links are yet to be noted, unless ids have run out.
    pub fn end(&self) -> Option<LinkId> {
        self.runs.last().map_or(Some(0), |run| run.last.0.checked_add(1)).map(LinkId)
    }

    /// Call it in order of id.
    pub fn note(&mut self, id: LinkId, created_at: Time) {
        if self.noted_links == RUNS_MAX * self.run_links() {
            self.runs = self.runs.chunks(2).map(|pair| pair[0].joined(pair[1])).collect();
            self.doublings += 1;
        }
        let has_room = !self.noted_links.is_multiple_of(self.run_links());
        let alone = Run { first: id, last: id, oldest: created_at, newest: created_at };
        match self.runs.last_mut() {
            Some(run) if has_room => *run = run.joined(alone),
            _ => self.runs.push(alone),
        }
        self.noted_links += 1;
    }

    /// Starts anew once most of its links are gone, since the rest may then crowd into a few runs.
    pub fn forget_if_stale(&mut self, stored_links: usize) {
        if self.doublings > 0 && self.noted_links > 4 * stored_links {
            *self = Self::default();
        }
    }

    fn run_links(&self) -> usize {
        RUN_LINKS_MIN << self.doublings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_links_take_a_bounded_number_of_runs_that_cover_them() {
        let (mut timeline, mut rng) = (Timeline::default(), fastrand::Rng::with_seed(1));
        let link = |n: u32| (LinkId(3 * n), Time::from_unix(u64::from(n) + rng.u64(..9)).unwrap());
        let links: Vec<_> = (1..=150_000).map(link).collect();
        for &(id, created_at) in &links {
            timeline.note(id, created_at);
            assert!(timeline.runs.capacity() <= RUNS_MAX);
        }
        assert_eq!(timeline.runs.len(), links.len().div_ceil(1024));
        for (run, links) in timeline.runs.iter().zip(links.chunks(1024)) {
            let times = links.iter().map(|link| link.1);
            assert_eq!((run.first, run.last), (links[0].0, links[links.len() - 1].0));
            assert_eq!((Some(run.oldest), Some(run.newest)), (times.clone().min(), times.max()));
        }
        timeline.forget_if_stale(100_000);
        assert_eq!(timeline.end(), Some(LinkId(450_001)));
        timeline.forget_if_stale(1000);
        assert_eq!(timeline.end(), Some(LinkId(0)));
    }
}
