//! What the writer tells the other threads.

use std::time::{Duration, SystemTime};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub writable: bool,
    /// Files of the store are gone, so memory has the only whole copy.
    pub is_lost: bool,
    /// Why writes are refused or, if they aren't, why the last snapshot failed.
    pub error: Option<String>,
    pub last_snapshot: Option<SystemTime>,
    pub journal_bytes: u64,
    pub snapshot_bytes: u64,
}

/// What the writer last published, and when each chore was last considered.
#[derive(Default)]
pub(super) struct Agenda {
    pub status: Status,
    pub snapshot_interval: Duration,
    /// The journal has records that no snapshot, finished or running, covers.
    pub changed: bool,
    pub saved_revisions: Vec<u64>,
    pub unsealed: bool,
    pub written_since_tick: bool,
    pub clicks_at: Option<Duration>,
    pub snapshot_at: Option<Duration>,
    pub complaint_at: Option<Duration>,
}
