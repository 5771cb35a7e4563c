//! Statistics: their upkeep here, and what is asked of them in `inquiry`.

mod inquiry;
mod missing;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use inquiry::{Inquiry, LinkClicks, Report as Statistics, Subject, Wanted as WantedLists};
pub use missing::MissingCode;

use self::missing::MissingCodes;
use super::activity::SavedActivity;
use super::sections::ReleasedHistory;
use super::{Cause, Problem, Shortener};
use crate::clicks::Day;
use crate::link::{LinkId, Time};
use crate::lock::lock;
use crate::store::history::{Pruned, Reach, Terms};

/// The notes are saved this long after the last time, or sooner once nothing happens.
const NOTES_PERIOD: Duration = Duration::from_secs(60);
const NOTES_PERIOD_WHEN_QUIET: Duration = Duration::from_secs(5);
const RETRY_PERIOD: Duration = Duration::from_secs(30);
/// A clock that leaps further than this may be wrong, and removes nothing until it has stayed there.
const LEAP_DAYS_MAX: i32 = 31;
const LEAP_PROBATION: Duration = Duration::from_hours(1);

/// One day of a link that was counted elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DayClicks {
    pub day: Day,
    pub clicks: u32,
    pub bot_clicks: u32,
}

pub struct Upkeep {
    state: Mutex<State>,
    missing: Mutex<MissingCodes>,
    is_busy: AtomicBool,
}

#[derive(Default)]
struct State {
    /// From when history has every click, and every referrer.
    since: [Time; 2],
    /// The last day that the clock is believed to have reached.
    believed_day: Day,
    leapt_at: Option<Duration>,
    tended_for: Option<Terms>,
    /// After a failure: the terms that failed, and when to try them again.
    retry: Option<(Terms, Duration)>,
    /// What changes with the notes: at the last tick, and when they were saved.
    seen: [u64; 4],
    saved: [u64; 4],
    saved_at: Duration,
}

/// On disk, in postcard's encoding. New fields go at the end.
#[derive(Serialize, Deserialize)]
struct Notes {
    since: [u64; 2],
    believed_day: Day,
    activity: SavedActivity,
    missing: Vec<missing::Saved>,
}

impl Upkeep {
    pub fn starting_at(now: Time) -> Self {
        let state = State { since: [now; 2], believed_day: Day::of(now), ..State::default() };
        Self {
            state: Mutex::new(state),
            missing: Mutex::default(),
            is_busy: AtomicBool::new(false),
        }
    }
}

impl Shortener {
    /// Adds days that another shortener counted to a link's history, and not to its total. A day on
    /// which the link has any visit already is left out, so a second call adds nothing. So are days
    /// to come, and those older than `keep`. Gives the number of days added.
    ///
    /// It waits for the disk, and so is for a plain thread.
    pub fn adopt_days(&self, link: LinkId, days: &[DayClicks]) -> Result<usize, Problem> {
        let (first, today) = (self.terms().first_day, Day::of(self.now()));
        let mut visited = self.visited_days(link, first, today).map_err(unavailable)?;
        let mut added = 0;
        for DayClicks { day, clicks, bot_clicks } in days.iter().copied() {
            if (first..=today).contains(&day) && visited.insert(day) {
                self.history.adopt(link, day, clicks, bot_clicks).map_err(unavailable)?;
                added += 1;
            }
        }
        self.history.drain().map(|()| added).map_err(unavailable)
    }

    /// At the start: takes over the notes, and any history that the snapshot had.
    pub(super) fn resume_statistics(&self, released: &ReleasedHistory) {
        let read = self.history.read_notes().and_then(|bytes| {
            let notes = bytes.as_deref().map(postcard::from_bytes::<Notes>);
            notes.transpose().map_err(io::Error::other)
        });
        let mut state = lock(&self.upkeep.state);
        if let Some((oldest, newest)) = self.history.days_found {
            (state.since, state.believed_day) = ([oldest.start(); 2], newest);
        }
        match read {
            Ok(Some(notes)) => {
                let time = |unix| Time::from_unix(unix).unwrap_or_default();
                (state.since, state.believed_day) = (notes.since.map(time), notes.believed_day);
                self.resume_activity(&notes.activity);
                lock(&self.upkeep.missing).resume(notes.missing);
            }
            Ok(None) => {}
            Err(error) => log::warn!("the Overview's charts start anew: history-notes: {error}"),
        }
        state.saved = self.revision_of_notes(&state);
        released.hand_over(|saved| match self.history.take_over_released(saved) {
            Ok(Reach { days, referrers, newest_day }) => {
                state.since = [days, referrers];
                state.believed_day = newest_day.unwrap_or(state.believed_day);
                true
            }
            Err(error) => {
                log::warn!(
                    "the snapshot's click history stays there until the next start: {error}"
                );
                false
            }
        });
    }

    /// Call it each second. It never waits for the disk.
    pub(super) fn tend_statistics_soon(self: &Arc<Self>) {
        let (now, terms) = (self.clock.now().monotonic, self.terms());
        let has_logs = self.history.tick(Day::of(self.now()), terms);
        let mut state = lock(&self.upkeep.state);
        let revision = self.revision_of_notes(&state);
        let is_quiet = std::mem::replace(&mut state.seen, revision) == revision;
        let period = if is_quiet { NOTES_PERIOD_WHEN_QUIET } else { NOTES_PERIOD };
        let has_notes = state.saved != revision && now >= state.saved_at + period;
        let has_upkeep = has_logs || state.tended_for != Some(terms);
        if (has_notes || has_upkeep)
            && state.retry.is_none_or(|(failed, at)| failed != terms || now >= at)
            && !self.upkeep.is_busy.swap(true, Ordering::AcqRel)
        {
            self.in_history_thread(move |shortener| {
                let tended = if has_upkeep { shortener.tend_statistics(terms) } else { Ok(()) };
                if let Err(error) = tended.and(shortener.save_notes()) {
                    shortener.history.complain(&error);
                    lock(&shortener.upkeep.state).retry = Some((terms, now + RETRY_PERIOD));
                }
                shortener.upkeep.is_busy.store(false, Ordering::Release);
            });
        }
    }

    /// Leaves no log, so that the next start has none to replay. For plain threads only.
    pub(super) fn close_statistics(&self) {
        self.history.close_log_soon();
        let has_saved = self.store.save_totals().is_ok();
        let tended = if has_saved { self.tend_statistics(self.terms()) } else { Ok(()) };
        if let Err(error) = tended.and(self.save_notes()) {
            log::warn!(
                "statistics were not put in order, which the next start tries again: {error}"
            );
        }
    }

    fn tend_statistics(&self, terms: Terms) -> io::Result<()> {
        let mut pruned = Pruned::default();
        let tended = self.history.tend(terms, &mut pruned, &mut self.store.pacer());
        let mut state = lock(&self.upkeep.state);
        let after = |day: Option<Day>| day.map(|day| day.plus(1).start()).unwrap_or_default();
        let lost = [pruned.removed, pruned.removed.max(pruned.stripped)];
        state.since = [0, 1].map(|at| state.since[at].max(after(lost[at])));
        state.tended_for = tended.is_ok().then_some(terms);
        tended
    }

    /// If they have changed. It waits for the disk.
    pub(super) fn save_notes(&self) -> io::Result<()> {
        let state = lock(&self.upkeep.state);
        let revision = self.revision_of_notes(&state);
        if revision == state.saved {
            return Ok(());
        }
        let notes = Notes {
            since: state.since.map(Time::unix),
            believed_day: state.believed_day,
            activity: self.saved_activity(),
            missing: lock(&self.upkeep.missing).saved(),
        };
        drop(state);
        self.history.write_notes(&postcard::to_stdvec(&notes).map_err(io::Error::other)?)?;
        let mut state = lock(&self.upkeep.state);
        (state.saved, state.saved_at) = (revision, self.clock.now().monotonic);
        Ok(())
    }

    fn revision_of_notes(&self, state: &State) -> [u64; 4] {
        let (counts, [days, referrers]) = (self.counts(), state.since);
        let requests = counts.redirects + counts.creations + counts.refusals;
        [requests, lock(&self.upkeep.missing).revision, days.unix(), referrers.unix()]
    }

    fn terms(&self) -> Terms {
        let (now, settings) = (self.clock.now(), self.settings());
        let today = Day::of(Time::since_epoch(now.unix));
        let mut state = lock(&self.upkeep.state);
        if today <= state.believed_day.plus(LEAP_DAYS_MAX)
            || now.monotonic >= *state.leapt_at.get_or_insert(now.monotonic) + LEAP_PROBATION
        {
            (state.believed_day, state.leapt_at) = (today, None);
        }
        let first_day =
            Day::of(state.believed_day.start().saturating_sub(settings.statistics.keep));
        Terms { first_day, disk_bytes: settings.statistics.disk }
    }
}

fn unavailable(error: io::Error) -> Problem {
    Cause::StorageUnavailable.because(format!("the files of statistics can't be used: {error}"))
}
