//! Clicks by link and day, in a ring that drops the oldest first.
//!
//! The ring is cut into runs, each within one day. An index finds a link's tally in the newest run,
//! so a link costs one tally a run however often it is clicked. A run ends at midnight or when the
//! index is full, and is dropped whole: that is what makes `since` true of every link.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::arithmetic::{place_of, second_after};
use crate::link::Time;
use crate::resident::{touched, touched_room};

const DAY_SECONDS: u64 = 86_400;
/// Two years of days.
const RUNS_MAX: usize = 732;
/// A run is no longer than the index, so dropping one costs at most an eighth of the ring.
const TALLIES_PER_INDEX_CELL: usize = 8;
const PROBES_MAX: usize = 32;
/// 8 KiB: the most that is copied under one lock.
pub const PAGE_TALLIES_MAX: usize = 1024;

pub struct DayRing {
    /// Positions count up from 1 for ever; a tally lives at its position modulo the length.
    tallies: Box<[Tally]>,
    /// The low bits of positions. One outside the newest run marks a free cell, so starting a
    /// run empties the index at no cost.
    index: Box<[u32]>,
    runs: VecDeque<Run>,
    end: u64,
    since: Time,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tally {
    pub link: u32,
    pub clicks: u32,
}

#[derive(Clone, Copy, Default)]
struct Run {
    start: u64,
    last_at: Time,
}

/// Describes some tallies of one run.
pub struct Page {
    /// Set if what came before this page is gone: the time from which the rest counts.
    pub starts_over_at: Option<Time>,
    /// The time of the run's last click.
    pub last_at: Time,
    pub next: u64,
}

impl DayRing {
    pub fn new(memory_bytes: usize, now: Time) -> Self {
        let cell_bytes = size_of::<u32>() + TALLIES_PER_INDEX_CELL * size_of::<Tally>();
        let cells = (memory_bytes - RUNS_MAX * size_of::<Run>()) / cell_bytes;
        let runs = touched_room(RUNS_MAX, Run { start: 1, last_at: now }).into();
        let unused = Tally { link: u32::MAX, clicks: 0 };
        let tallies = touched(cells * TALLIES_PER_INDEX_CELL, unused).into();
        Self { tallies, index: touched(cells, u32::MAX).into(), runs, end: 1, since: now }
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.tallies)
            + size_of_val(&*self.index)
            + self.runs.capacity() * size_of::<Run>()
    }

    pub fn add(&mut self, tally: Tally, now: Time) {
        let same_day = self.runs.back().is_some_and(|run| midnight(run.last_at) == midnight(now));
        if same_day && self.add_to_newest_run(tally, now) {
            return;
        }
        if self.runs.len() == RUNS_MAX {
            self.drop_oldest_run();
        }
        self.runs.push_back(Run { start: self.end, last_at: now });
        self.append(place_of(tally.link, self.index.len()), tally);
    }

    /// False if the run has no room for it.
    fn add_to_newest_run(&mut self, tally: Tally, now: Time) -> bool {
        let newest = self.runs.len() - 1;
        let start = self.runs[newest].start;
        let mut cell = place_of(tally.link, self.index.len());
        for _ in 0..PROBES_MAX {
            let position = start + u64::from(self.index[cell].wrapping_sub(start as u32));
            if position >= self.end {
                self.append(cell, tally);
            } else {
                let held = &mut self.tallies[self.offset_of(position)];
                if held.link != tally.link {
                    cell = (cell + 1) % self.index.len();
                    continue;
                }
                let Some(sum) = held.clicks.checked_add(tally.clicks) else { return false };
                held.clicks = sum;
            }
            if let Some(run) = self.runs.back_mut() {
                run.last_at = run.last_at.max(now);
            }
            return true;
        }
        false
    }

    fn append(&mut self, cell: usize, tally: Tally) {
        if self.end - self.runs[0].start == self.tallies.len() as u64 {
            self.drop_oldest_run();
        }
        self.tallies[self.offset_of(self.end)] = tally;
        self.index[cell] = self.end as u32;
        self.end += 1;
    }

    /// There is always a second run, since one is far shorter than the ring.
    fn drop_oldest_run(&mut self) {
        let (dropped, kept) = (self.runs[0], self.runs[1]);
        self.runs.pop_front();
        self.since = second_after(dropped.last_at).max(midnight(kept.last_at));
    }

    /// Forgets everything, and counts from `since`.
    pub fn start_over(&mut self, since: Time) {
        self.runs.clear();
        self.since = since;
    }

    /// The position after the newest tally.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Copies tallies from a position before `end` on, or from the oldest if that one is gone.
    pub fn copy_page(&self, from: u64, tallies: &mut Vec<Tally>) -> Page {
        tallies.clear();
        let Some(oldest) = self.runs.front() else {
            return Page { starts_over_at: Some(self.since), last_at: self.since, next: self.end };
        };
        let start = from.max(oldest.start);
        let run = self.runs.partition_point(|run| run.start <= start) - 1;
        let run_end = self.runs.get(run + 1).map_or(self.end, |next| next.start);
        let until_wrap = &self.tallies[self.offset_of(start)..];
        let count = ((run_end - start) as usize).min(until_wrap.len()).min(PAGE_TALLIES_MAX);
        tallies.extend_from_slice(&until_wrap[..count]);
        Page {
            starts_over_at: (start > from).then_some(self.since),
            last_at: self.runs[run].last_at,
            next: start + count as u64,
        }
    }

    fn offset_of(&self, position: u64) -> usize {
        (position % self.tallies.len() as u64) as usize
    }
}

pub fn midnight(time: Time) -> Time {
    Time::from_unix(time.unix() / DAY_SECONDS * DAY_SECONDS).unwrap_or(time)
}
