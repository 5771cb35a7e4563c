//! Writes the queue to the open log, and makes it durable.

use std::io;
use std::sync::{Arc, Mutex};

use super::History;
use super::day_file::DayFile;
use super::event::Event;
use super::files::{Files, Listing, gap_name, is_damage, log_name};
use super::log::{Mark, encode_frame};
use super::queue::{PAGE_BYTES, Page};
use crate::clicks::Day;
use crate::lock::lock;
use crate::store::disk::DiskFile;

/// Logs that wait to be sealed take no more than this.
const LOGS_BYTES_MAX: u64 = 64 << 20;
/// How far a log may grow with notes of losses, which are written even when room is short.
const LOSS_NOTES_BYTES_MAX: u64 = 256 << 10;

#[derive(Default)]
pub struct Logs {
    pub open: Option<OpenLog>,
    /// Numbers and lengths, oldest first.
    pub closed: Vec<(u64, u64)>,
    /// The closed logs before this number may go: the journal has their totals.
    pub released_before: u64,
    /// Those that this process has marked, and whose number it knows.
    pub marked_gaps: Vec<Day>,
    /// None until the files have been asked.
    next_number: Option<u64>,
    loss_notes_bytes: u64,
    frame: Vec<u8>,
}

pub struct OpenLog {
    file: Box<dyn DiskFile>,
    /// The same file, to sync while this one is written.
    twin: Arc<Mutex<Box<dyn DiskFile>>>,
    pub end: Mark,
    pub synced_bytes: u64,
    pub first_day: Option<Day>,
}

impl History {
    /// Writes what waits in the queue. If it can't begin to, that goes on waiting.
    pub fn drain(&self) -> io::Result<()> {
        self.drain_into(&mut lock(&self.logs))
    }

    /// Afterwards, every visit so far is on disk or counted as lost. Totals may then follow.
    pub fn sync(&self) {
        let _turn = lock(&self.sync_turn);
        let mut logs = lock(&self.logs);
        if self.drain_into(&mut logs).is_err() {
            self.queue().give_up();
            // The trouble is known by now.
            let _ = self.note_losses(&mut logs);
            self.mark_gaps(&mut logs);
        }
        let Some(open) = logs.open.as_ref().filter(|open| open.synced_bytes < open.end.offset)
        else {
            return;
        };
        let (twin, end, is_new) = (open.twin.clone(), open.end, open.synced_bytes == 0);
        drop(logs);
        let synced = lock(&twin).sync();
        let synced =
            synced.and_then(|()| if is_new { self.files.disk.sync_directory() } else { Ok(()) });
        let mut logs = lock(&self.logs);
        match (synced, logs.open.as_mut().filter(|open| open.end.log == end.log)) {
            (Ok(()), Some(open)) => {
                open.synced_bytes = end.offset;
                if open.end == end && self.queue().losses().is_empty() {
                    // One that stays only makes a loss's number unknown.
                    logs.marked_gaps
                        .drain(..)
                        .for_each(|day| _ = self.files.disk.remove(&gap_name(day)));
                }
            }
            (Ok(()), None) => {}
            (Err(error), _) => {
                self.complain(&error);
                logs.close(&self.files);
            }
        }
    }

    pub(super) fn drain_into(&self, logs: &mut Logs) -> io::Result<()> {
        if self.queue().is_empty() {
            return Ok(());
        }
        let drained = self.write_pages(logs).and_then(|()| self.note_losses(logs));
        match &drained {
            Ok(()) => self.cease_complaining(),
            Err(error) => self.complain(error),
        }
        drained
    }

    fn write_pages(&self, logs: &mut Logs) -> io::Result<()> {
        let logs_bytes = logs.bytes();
        if logs_bytes > LOGS_BYTES_MAX {
            return Err(io::Error::other("its latest clicks are not sorted into days fast enough"));
        }
        // Sealing needs as much again.
        self.check_room(2 * (logs_bytes + self.sizes.queue_bytes as u64))?;
        logs.loss_notes_bytes = 0;
        let pages = self.queue().waiting_pages();
        for _ in 0..pages {
            logs.make_open(&self.files)?;
            let Some(mut page) = self.queue().take() else { break };
            self.find_countries(&mut page);
            // A write that failed may have happened all the same, so it is never tried again.
            let written = logs.append(&self.files, &page.bytes);
            self.queue().put_back(page, written.is_ok());
            written?;
        }
        Ok(())
    }

    /// Puts countries in the place of addresses.
    fn find_countries(&self, page: &mut Page) {
        if !page.has_addresses {
            return;
        }
        let may_read = !self.queue().is_half_full();
        let mut placed = Vec::with_capacity(PAGE_BYTES);
        for mut event in Event::all_in(&page.bytes) {
            if let Some(address) = event.address.take() {
                event.audience = event.audience.placed_in((self.locate)(address, may_read));
            }
            event.encode(&mut placed);
        }
        page.bytes.clone_from(&placed);
    }

    /// For the losses that no log has: totals may yet be saved, and the process may end.
    fn mark_gaps(&self, logs: &mut Logs) {
        let (losses, disk) = (self.queue().losses(), &self.files.disk);
        for Event { day, .. } in losses {
            let is_new = matches!(self.files.open(&gap_name(day)), Ok(None));
            if is_new && disk.create(&gap_name(day)).and_then(|_| disk.sync_directory()).is_ok() {
                logs.marked_gaps.push(day);
            }
        }
    }

    fn note_losses(&self, logs: &mut Logs) -> io::Result<()> {
        let losses = self.queue().losses();
        if losses.is_empty() || logs.loss_notes_bytes > LOSS_NOTES_BYTES_MAX {
            return Ok(());
        }
        let mut page = Vec::new();
        losses.iter().for_each(|loss| loss.encode(&mut page));
        logs.make_open(&self.files)?;
        logs.append(&self.files, &page)?;
        logs.loss_notes_bytes += logs.frame.len() as u64;
        self.queue().forget_losses(&losses);
        Ok(())
    }
}

impl Logs {
    pub fn bytes(&self) -> u64 {
        let open_bytes = self.open.as_ref().map_or(0, |open| open.end.offset);
        self.closed.iter().map(|(_, bytes)| bytes).sum::<u64>() + open_bytes
    }

    /// The next log starts only once this one is on disk, so a crash leaves no hole between them.
    pub fn close(&mut self, files: &Files) {
        let Some(mut open) = self.open.take() else { return };
        if open.end.offset == 0 {
            // On a full disk, each attempt would leave another.
            let _ = files.disk.remove(&log_name(open.end.log));
            return;
        }
        if open.synced_bytes < open.end.offset {
            // If this fails, sealing writes it all anew.
            let _ = open.file.sync().and_then(|()| files.disk.sync_directory());
        }
        self.closed.push((open.end.log, open.end.offset));
    }

    /// Above every log, and every log that a day remembers. Log 0 is the first release's history.
    pub fn next_number(&mut self, files: &Files) -> io::Result<u64> {
        if let Some(number) = self.next_number {
            return Ok(number);
        }
        let listing = Listing::of(&*files.disk)?;
        let mut last = listing.logs.last().copied().unwrap_or(0);
        for day in listing.days {
            match DayFile::open(files, day) {
                Ok(file) => last = last.max(file.map_or(0, |it| it.trailer.sealed_through.log)),
                Err(error) if is_damage(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(*self.next_number.insert(last + 1))
    }

    fn make_open(&mut self, files: &Files) -> io::Result<()> {
        if self.open.is_none() {
            let number = self.next_number(files)?;
            let file = files.disk.create(&log_name(number))?;
            let twin = Arc::new(Mutex::new(files.disk.open(&log_name(number))?));
            let end = Mark { log: number, offset: 0 };
            self.open = Some(OpenLog { file, twin, end, synced_bytes: 0, first_day: None });
            self.next_number = Some(number + 1);
        }
        Ok(())
    }

    /// A failure ends the log.
    fn append(&mut self, files: &Files, page: &[u8]) -> io::Result<()> {
        let open = self.open.as_mut().expect("it was made");
        encode_frame(files, open.end, open.synced_bytes, page, &mut self.frame);
        if let Err(error) = open.file.append(&self.frame) {
            self.close(files);
            return Err(error);
        }
        open.end.offset += self.frame.len() as u64;
        open.first_day = open.first_day.or_else(|| Event::all_in(page).next().map(|it| it.day));
        Ok(())
    }
}
