//! The one place where the store changes: check, journal, sync, apply, and only then answer.
//!
//! It has no thread and no timer, so that a test can drive it a step at a time. It reads the clock
//! only to give way to visitors, and to date a snapshot.

mod batch;
mod compaction;
mod holds;
mod links;
mod registry;
mod upkeep;

use std::io::{self, ErrorKind};
use std::sync::Arc;

pub use links::{Change, Created, IDS_PER_CALL_MAX, Imported, LinkEdit};
pub use registry::NoteEdit;

use self::batch::Batch;
use self::upkeep::Snapshots;
use super::WriteError;
use super::disk::frame::StoreId;
use super::disk::record::{self, Record};
use super::disk::{
    Disk, Journal, Lost, Position, RESERVE_BYTES, SNAPSHOT_DRAFT, Watched, remove_segments_before,
};
use super::load::Loaded;
use super::pace::Pace;
use super::state::{Counters, State, apply_to_registry, apply_to_table};

/// Applying this many takes less time than a rest, which their callers would wait for.
const UNPACED_RECORDS: usize = 64;

pub type Job = Box<dyn FnOnce(&mut Writer) + Send>;

pub struct Writer {
    state: Arc<State>,
    disk: Arc<Watched>,
    journal: Journal,
    batch: Batch,
    counters: Counters,
    snapshots: Snapshots,
    dictionary_unsaved: bool,
    /// Why ordinary writes are refused, until a retry succeeds.
    failure: Option<String>,
    is_lost: bool,
    has_finished_loading: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Urgency {
    Ordinary,
    /// Revoking and blocking: tried even after a failure, with the reserve's help.
    Urgent,
    /// Likewise, but it leaves half of the reserve for the compaction that frees its room.
    Deletion,
}

impl Writer {
    /// Starts a new segment. If that fails the store is read-only, until a retry succeeds.
    pub fn start(disk: Arc<dyn Disk>, loaded: Loaded, mut random: fastrand::Rng) -> Self {
        let position =
            loaded.position.unwrap_or_else(|| Position::at(random.u128(..).to_le_bytes(), 1));
        let disk = Arc::new(Watched::new(disk, loaded.first_segment));
        let journal = Journal::new(disk.clone(), position, random);
        let mut writer = Self {
            state: loaded.state,
            batch: Batch::new(journal.store()),
            journal,
            disk,
            counters: loaded.counters,
            snapshots: Snapshots::default(),
            dictionary_unsaved: loaded.dictionary_unsaved,
            failure: None,
            is_lost: false,
            has_finished_loading: false,
        };
        // A crash's leftovers only take up room, and the next snapshot removes any that stay.
        let _ = writer.disk.remove(SNAPSHOT_DRAFT);
        // The snapshot's name must be durable before the segments that it replaces go.
        if writer.disk.sync_directory().is_ok() {
            let _ = remove_segments_before(&*writer.disk, loaded.first_segment);
        }
        writer.resume();
        writer
    }

    /// Makes the batch durable with one sync, and answers everyone in it.
    pub fn flush(&mut self) {
        // A failure reaches each caller through its reply.
        let _ = self.commit(Urgency::Ordinary);
    }

    pub(super) fn store_id(&self) -> StoreId {
        self.journal.store()
    }

    pub(super) fn disk(&self) -> Arc<Watched> {
        self.disk.clone()
    }

    /// Refuses writes from now on if any of the store's files is gone.
    pub fn check_files(&mut self) {
        if let Err(error) = self.disk.check() {
            self.fail(&error);
            self.publish();
        }
    }

    fn commit(&mut self, urgency: Urgency) -> Result<(), WriteError> {
        let written = self.write_batch(urgency);
        if written.is_ok() && !self.batch.frame.is_empty() {
            self.apply_batch();
            let mut agenda = self.state.agenda();
            (agenda.changed, agenda.written_since_tick) = (true, true);
        }
        self.publish();
        self.batch.finish(written.is_ok());
        written
    }

    fn write_batch(&mut self, urgency: Urgency) -> Result<(), WriteError> {
        if urgency == Urgency::Ordinary {
            self.check_writable()?;
        }
        let Err(error) = self.append_batch() else { return Ok(()) };
        self.fail(&error);
        if urgency == Urgency::Ordinary {
            return Err(WriteError::Unavailable);
        }
        let kept_bytes = if urgency == Urgency::Deletion { RESERVE_BYTES / 2 } else { 0 };
        let room = match is_disk_full(&error) {
            true => self.journal.draw_on_reserve(&self.batch.frame, kept_bytes),
            false => Ok(()),
        };
        room.and_then(|()| self.append_batch()).or(Err(WriteError::Unavailable))
    }

    fn append_batch(&mut self) -> io::Result<()> {
        self.journal.require(self.batch.format);
        if self.batch.has_totals {
            self.state.sync_history();
        }
        match self.batch.frame.is_empty() {
            // Even "nothing to change" is true only once a write that failed can't come back.
            true => self.journal.reopen(),
            false => self.journal.append(&mut self.batch.frame),
        }
    }

    /// Applies what was written, not what was meant, so that memory is what a replay would give.
    fn apply_batch(&mut self) {
        let mut payload = self.batch.frame.payload();
        let (mut pace, mut records) = (Pace::start(), 0);
        while let Some((bytes, rest)) = record::split_first(payload) {
            records += 1;
            if records > UNPACED_RECORDS {
                pace.give_way(&self.state.traffic);
            }
            payload = rest;
            match Record::decode(bytes).expect("the writer's own record") {
                record @ (Record::Key(_)
                | Record::RetiredKey(..)
                | Record::Person(..)
                | Record::Blocked(..)
                | Record::Note { .. }) => {
                    apply_to_registry(&mut self.state.registry(), &record);
                }
                record => {
                    let (mut table, reservation) =
                        (self.state.table(), &mut self.batch.reservation);
                    let applied = match &record {
                        Record::Link(link) => table.put_reserved(link, reservation),
                        other => apply_to_table(&mut table, other),
                    };
                    assert!(applied.is_ok(), "room in the table was reserved");
                }
            }
        }
    }

    fn check_writable(&self) -> Result<(), WriteError> {
        if self.failure.is_some() { Err(WriteError::Unavailable) } else { Ok(()) }
    }

    fn fail(&mut self, error: &io::Error) {
        let cause = describe(error);
        let was_lost = std::mem::replace(&mut self.is_lost, Lost::is_cause_of(error));
        if self.failure.is_none() || self.is_lost != was_lost {
            log::error!("writes are refused until this is mended, and redirects go on: {cause}");
        }
        self.failure = Some(cause);
    }

    /// Becomes writable, if the disk allows.
    fn resume(&mut self) {
        let resumed = self.journal.fill_reserve().and_then(|()| self.journal.reopen());
        match resumed.and_then(|()| self.save_dictionary()) {
            Ok(()) if self.failure.take().is_some() => log::info!("writes work again"),
            Ok(()) => {}
            Err(error) => self.fail(&error),
        }
        self.publish();
    }

    fn publish(&self) {
        let mut agenda = self.state.agenda();
        agenda.unsealed = self.journal.needs_seal();
        agenda.status.writable = self.failure.is_none();
        agenda.status.is_lost = self.failure.is_some() && self.is_lost;
        agenda.status.error = self.failure.clone().or_else(|| self.snapshots.failure.clone());
        agenda.status.journal_bytes = self.journal.bytes();
    }
}

fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

fn describe(error: &io::Error) -> String {
    if Lost::is_cause_of(error) {
        return format!(
            "the data directory is lost ({error}), and only this server's memory has every link; \
             keep it running, save them with `linklet backup FILE`, then stop it and run \
             `linklet restore FILE --force`"
        );
    }
    let remedy = match error.kind() {
        _ if is_disk_full(error) => {
            "free some room on its disk: `linklet compact` gives back what deleted and edited \
             links took, and `linklet prune` and `linklet rm` delete more"
        }
        ErrorKind::ReadOnlyFilesystem => "mount it read-write, and writes resume by themselves",
        ErrorKind::PermissionDenied => "check its owner and mode",
        _ => "check its disk",
    };
    format!("the data directory can't be written: {error}; {remedy}")
}
