//! Decides, on the caller's tick, whether the writer has anything to wake for.

use std::time::Duration;

use super::agenda::Status;
use super::state::State;

/// A crash loses at most this long's ordinary clicks.
const CLICKS_INTERVAL: Duration = Duration::from_secs(5);
const SNAPSHOT_RETRY_INTERVAL: Duration = Duration::from_secs(60);
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chores {
    /// Try to leave the read-only state.
    pub retry: bool,
    pub clicks: bool,
    pub snapshot: bool,
    pub seal: bool,
}

impl State {
    /// None if there is nothing to do.
    pub fn chores(&self, now: Duration) -> Option<Chores> {
        let mut agenda = self.agenda();
        let is_idle = !std::mem::take(&mut agenda.written_since_tick);
        if !agenda.status.writable {
            if is_due(&mut agenda.complaint_at, COMPLAINT_INTERVAL, now) {
                let cause = agenda.status.error.as_deref().unwrap_or_default();
                log::error!("writes are still refused: {cause}");
            }
            return Some(Chores { retry: true, ..Chores::default() });
        }
        agenda.complaint_at = None;
        let interval = match agenda.status.error {
            Some(_) => agenda.snapshot_interval.min(SNAPSHOT_RETRY_INTERVAL),
            None => agenda.snapshot_interval,
        };
        let clicks_due = is_due(&mut agenda.clicks_at, CLICKS_INTERVAL, now);
        let snapshot_due = is_due(&mut agenda.snapshot_at, interval, now);
        let seal = agenda.unsealed && is_idle;
        drop(agenda);
        let has_history = || self.history.get().is_some_and(|history| history.has_news());
        let clicks = clicks_due && (has_history() || self.table().has_dirty_clicks());
        let snapshot = snapshot_due && self.has_news();
        let chores = Chores { retry: false, clicks, snapshot, seal };
        (chores != Chores::default()).then_some(chores)
    }

    pub fn status(&self) -> Status {
        self.agenda().status.clone()
    }

    /// Whether a snapshot would hold anything that the last one doesn't.
    pub(super) fn has_news(&self) -> bool {
        let revisions = self.revisions();
        let has_dirty_clicks = self.table().has_dirty_clicks();
        let agenda = self.agenda();
        has_dirty_clicks || agenda.changed || agenda.saved_revisions != revisions
    }
}

/// The first call starts the clock.
fn is_due(last: &mut Option<Duration>, interval: Duration, now: Duration) -> bool {
    let is_due = now.saturating_sub(*last.get_or_insert(now)) >= interval;
    if is_due {
        *last = Some(now);
    }
    is_due
}
