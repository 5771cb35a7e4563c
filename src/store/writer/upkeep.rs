//! The writer's own work: click totals, seals, snapshots, repacking and the dictionary.

use std::io;
use std::time::SystemTime;

use super::{Job, Urgency, Writer, describe};
use crate::store::WriteError;
use crate::store::chores::Chores;
use crate::store::disk::DiskFile;
use crate::store::disk::frame::{FileHeader, FileKind, Format};
use crate::store::disk::record::Record;
use crate::store::pace::Pace;
use crate::store::reply::Reply;
use crate::store::section;
use crate::store::snapshot::{FORMAT_2_LINKS_MIN, Snapshot};
use crate::store::table::Dictionary;

/// A journal shorter than this replays in a moment, however small the snapshot.
const JOURNAL_BYTES_MIN: u64 = 4 << 20;
const CLICKS_PER_LOCK: usize = 128;

#[derive(Default)]
pub(super) struct Snapshots {
    pub failure: Option<String>,
    /// What must wait for the running snapshot to end. Each has a caller waiting.
    pub waiting: Vec<Job>,
    running: Option<Running>,
    /// Started, but not yet taken by whoever runs it.
    ready: Option<Snapshot>,
}

struct Running {
    replaced_bytes: u64,
    checkpoints: Vec<Reply<()>>,
}

impl Writer {
    pub fn do_chores(&mut self, chores: Chores) {
        self.flush();
        if chores.retry && self.failure.is_some() {
            self.resume();
        }
        if chores.clicks {
            self.save_clicks();
        }
        if chores.snapshot {
            self.start_snapshot();
        }
        if chores.seal {
            self.seal();
        }
    }

    /// Ends the batch, and takes one short step in the table. True if more steps remain.
    pub fn maintain(&mut self) -> bool {
        self.flush();
        // A snapshot holds the dictionary as it was at the roll.
        if self.failure.is_none() && !self.is_snapshotting() {
            self.train();
            let outgrown = self.state.agenda().status.snapshot_bytes.max(JOURNAL_BYTES_MIN);
            if self.journal.bytes() > outgrown && self.snapshots.failure.is_none() {
                self.start_snapshot();
            }
        }
        self.state.table().maintain()
    }

    /// Answers once a snapshot has everything that there is now.
    pub fn checkpoint(&mut self, reply: Reply<()>) {
        if self.is_snapshotting() {
            return self.snapshots.waiting.push(Box::new(|writer| writer.checkpoint(reply)));
        }
        self.flush();
        self.state.sync_history();
        self.check_files();
        if !self.state.has_news() && !self.state.status().is_lost {
            return reply.send(Ok(()));
        }
        self.start_snapshot();
        match &mut self.snapshots.running {
            Some(running) => running.checkpoints.push(reply),
            None => reply.send(Err(WriteError::Unavailable)),
        }
    }

    /// A snapshot to run, and then to report to `finish_snapshot`.
    pub fn take_snapshot(&mut self) -> Option<Snapshot> {
        self.snapshots.ready.take()
    }

    pub fn is_snapshotting(&self) -> bool {
        self.snapshots.running.is_some()
    }

    pub fn finish_snapshot(&mut self, outcome: io::Result<u64>) {
        let running = self.snapshots.running.take().expect("a snapshot was started");
        self.state.table().hold_freed_space(false);
        self.snapshots.failure = outcome.as_ref().err().map(|error| {
            let cause = format!("a snapshot failed, so the journal grows: {}", describe(error));
            log::error!("{cause}");
            cause
        });
        let mut agenda = self.state.agenda();
        match outcome {
            Ok(bytes) => {
                self.journal.shorten(running.replaced_bytes);
                agenda.status.snapshot_bytes = bytes;
                agenda.status.last_snapshot = Some(SystemTime::now());
            }
            Err(_) => agenda.changed = true,
        }
        drop(agenda);
        self.publish();
        for reply in running.checkpoints {
            reply.send(outcome.as_ref().map(|_| ()).or(Err(WriteError::Unavailable)));
        }
        for job in std::mem::take(&mut self.snapshots.waiting) {
            job(self);
        }
    }

    /// Saves what is unsaved, and seals the journal. No snapshot may be running.
    pub fn close(&mut self) -> io::Result<()> {
        self.do_chores(Chores { retry: true, ..Chores::default() });
        if self.state.has_news() {
            self.start_snapshot();
        }
        if let Some(snapshot) = self.take_snapshot() {
            self.finish_snapshot(snapshot.run());
        }
        self.seal();
        self.check_files();
        match self.state.status().error {
            Some(cause) => Err(io::Error::other(cause)),
            None => Ok(()),
        }
    }

    /// Journals the dictionary, before any link can rely on it for room.
    pub(super) fn save_dictionary(&mut self) -> io::Result<()> {
        let dictionary = self.dictionary_unsaved.then(|| self.state.table().dictionary());
        if let Some(dictionary) = dictionary.and_then(|dictionary| dictionary.to_bytes()) {
            for record in section::dictionary_records(&dictionary) {
                self.batch.push(&record);
                let appended = self.journal.append(&mut self.batch.frame);
                self.batch.frame.clear();
                appended?;
            }
            self.state.agenda().changed = true;
        }
        self.dictionary_unsaved = false;
        Ok(())
    }

    /// Writes wait while this runs; redirects don't.
    fn train(&mut self) {
        let Some(sample) = self.state.table().training_sample() else { return };
        self.adopt_dictionary(sample.train());
    }

    /// Takes what a training gave. The batch must be empty, and no snapshot running.
    pub fn adopt_dictionary(&mut self, dictionary: Dictionary) {
        self.dictionary_unsaved = self.state.table().install(dictionary);
        if let Err(error) = self.save_dictionary() {
            self.fail(&error);
        }
        self.publish();
    }

    /// With the history that goes with them.
    pub fn save_totals(&mut self) -> Result<(), WriteError> {
        self.flush();
        self.save_clicks();
        self.check_writable()
    }

    fn save_clicks(&mut self) {
        let history = self.state.history.get().cloned();
        let closed_logs = history.as_ref().map(|history| history.before_totals());
        // Visitors go on clicking, so stop after as many totals as there are links.
        let rounds = self.state.table().usage().links / CLICKS_PER_LOCK + 1;
        let mut totals = Vec::with_capacity(CLICKS_PER_LOCK);
        let mut pace = Pace::start();
        for _ in 0..rounds {
            if self.failure.is_some() || !self.state.table().has_dirty_clicks() {
                break;
            }
            // Should their frame fail, the next snapshot saves these totals.
            self.state.agenda().changed = true;
            let collect = |id, clicks| totals.push((id, clicks));
            self.state.table().drain_dirty_clicks(CLICKS_PER_LOCK, collect);
            for (id, clicks) in totals.drain(..) {
                self.batch.push(&Record::Clicks(id, clicks));
            }
            if self.batch.is_full() {
                self.flush();
            }
            pace.give_way(&self.state.traffic);
        }
        self.flush();
        if let Some((history, logs)) = history.zip(closed_logs).filter(|_| self.failure.is_none()) {
            history.release(logs);
        }
    }

    fn start_snapshot(&mut self) {
        if self.is_snapshotting() {
            return;
        }
        self.save_clicks();
        if self.commit(Urgency::Ordinary).is_err() {
            return;
        }
        match self.roll() {
            Ok(snapshot) => self.snapshots.ready = Some(snapshot),
            Err(error) => self.fail(&error),
        }
        self.publish();
    }

    /// Starts a segment, and gives the snapshot that will replace those before it.
    pub(super) fn roll(&mut self) -> io::Result<Snapshot> {
        if self.state.table().usage().links >= FORMAT_2_LINKS_MIN {
            self.journal.require(Format::V2);
        }
        let (header, replaced_bytes) = self.journal.roll()?;
        self.state.table().hold_freed_space(true);
        let revisions = self.state.revisions();
        let mut agenda = self.state.agenda();
        (agenda.changed, agenda.saved_revisions) = (false, revisions);
        self.snapshots.running = Some(Running { replaced_bytes, checkpoints: Vec::new() });
        Ok(self.snapshot_under(header))
    }

    pub(super) fn snapshot_under(&self, header: FileHeader) -> Snapshot {
        Snapshot::new(self.state.clone(), self.disk.clone(), header, self.counters)
    }

    /// Writes a backup from memory alone. Writes wait meanwhile, so it is exact.
    pub fn save_memory(&mut self, file: Box<dyn DiskFile>) -> io::Result<()> {
        self.flush();
        let header = self.journal.header(FileKind::Backup, 0, 0);
        self.snapshot_under(header).write_to(file)
    }

    fn seal(&mut self) {
        if self.journal.needs_seal()
            && let Err(error) = self.journal.append(&mut self.batch.frame)
        {
            self.fail(&error);
        }
        self.publish();
    }
}
