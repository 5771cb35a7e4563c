//! Gives back the room of dead records, even on a disk that can't hold a second copy of the rest.
//!
//! docs/storage.md says why each crash is safe.

use std::borrow::Cow;
use std::io;

use super::holds::{Hold, Holds};
use super::{Writer, describe, is_disk_full};
use crate::link::{Link, LinkId};
use crate::store::disk::frame::{FILE_HEADER_BYTES, FileHeader, FileKind, Format};
use crate::store::disk::record::Record;
use crate::store::disk::{Cursor, Disk, HEAD, RESERVE, Reader};
use crate::store::pace::Pace;
use crate::store::packed::Packed;
use crate::store::reply::Reply;
use crate::store::section;
use crate::store::snapshot::Snapshot;
use crate::store::state::{Counters, State};
use crate::store::table::Dictionary;

/// Room is freed after each frame that completes this many bytes. Less is not worth a drain.
const STEP_BYTES: usize = 32 * 1024;
/// A link that is forgotten here, and met again in the same state, is only copied twice.
const REMEMBERED_LINKS: usize = 8192;

impl Writer {
    /// Answers with what went wrong, if anything did. Other writes wait meanwhile.
    pub fn compact(&mut self, reply: Reply<Result<(), String>>) {
        if self.is_snapshotting() {
            return self.snapshots.waiting.push(Box::new(|writer| writer.compact(reply)));
        }
        let outcome = self.replace_files(|writer, snapshot| {
            let header = snapshot.header;
            match snapshot.run() {
                Err(error) if is_disk_full(&error) => writer.drain(header, STEP_BYTES),
                outcome => outcome,
            }
        });
        reply.send(Ok(outcome));
    }

    /// Compacts as if a snapshot had not fitted. No snapshot may be running.
    pub fn compact_in_place(&mut self, step_bytes: usize) -> Result<(), String> {
        self.replace_files(|writer, snapshot| writer.drain(snapshot.header, step_bytes))
    }

    /// Lends the reserve's room to `save`, which must end in a snapshot.
    fn replace_files(
        &mut self,
        save: impl FnOnce(&mut Self, Snapshot) -> io::Result<u64>,
    ) -> Result<(), String> {
        self.flush();
        let rolled = self.disk.occupy(RESERVE, 0).and_then(|()| self.roll());
        let outcome = rolled.map_err(|error| describe(&error)).and_then(|snapshot| {
            let saved = save(self, snapshot);
            let outcome = saved.as_ref().map(drop).map_err(describe);
            self.finish_snapshot(saved);
            outcome
        });
        self.resume();
        outcome
    }

    /// Copies what lives to the journal's end, and frees the old files from the front as it goes.
    /// It changes nothing if there is next to nothing to gain.
    fn drain(&mut self, header: FileHeader, step_bytes: usize) -> io::Result<u64> {
        let (gain_bytes, hold) = self.survey()?;
        if gain_bytes < step_bytes as u64 {
            return Err(no_room("deleted and edited links take next to none of it"));
        }
        if hold.copied_bytes as u64 > self.disk.free_bytes()? {
            return Err(no_room(
                "nor do the links that an earlier compaction left to be copied at once",
            ));
        }
        // Past the file's end, to learn whether the file system makes holes.
        self.disk.hollow(HEAD, 4096..8192).map_err(|error| match error.kind() {
            io::ErrorKind::Unsupported => no_room("its file system can't free a part of a file"),
            _ => error,
        })?;
        self.journal.require(Format::V2);
        let copied = self.copy_all_but_links().and_then(|()| {
            let cursor = self.copy_links(header, step_bytes, hold)?;
            self.copy_dictionary_again(gain_bytes)?;
            cursor.release(&*self.disk)
        });
        self.batch.finish(false);
        copied?;
        // The copies are no news, and another snapshot would not fit.
        self.state.agenda().changed = false;
        let mut snapshot = self.snapshot_under(FileHeader { format: Format::V2, ..header });
        snapshot.has_links = false;
        snapshot.run()
    }

    /// How much less the files would take after a drain, and how far it can free nothing. It fails
    /// if a drain would miss a link.
    fn survey(&self) -> io::Result<(u64, Hold)> {
        let mut sieve = Sieve::new(&self.state);
        let mut restated = sieve.dictionary.to_bytes().map_or(0, |bytes| bytes.len());
        let mut encoded = Vec::new();
        self.state.copy_registry(|record| {
            record.encode(&self.journal.store(), &mut encoded);
            restated += encoded.len();
            Ok(())
        })?;
        // In the journal, and again in the snapshot.
        let mut kept_bytes = 2 * restated;
        let mut reader = read(&*self.disk)?;
        let (mut hollow_bytes, mut links, mut holds) = (None, 0, Holds::default());
        while let Some((record, bytes)) = reader.next_record().map_err(io::Error::other)? {
            let is_kept = match record {
                Record::Section { kind, .. } => kind != section::DICTIONARY,
                _ => sieve.link_to_copy(&record, &self.state).is_some(),
            };
            kept_bytes += if is_kept { bytes.len() } else { 0 };
            links += usize::from(is_kept && !matches!(record, Record::Section { .. }));
            holds.pass(&record, sieve.is_outdated(&record), kept_bytes);
            hollow_bytes.get_or_insert(reader.cursor().offset);
        }
        if links < self.state.table().usage().links {
            return Err(io::Error::other("some links are not in its files as they are in memory"));
        }
        let stored_bytes =
            reader.snapshot_bytes + reader.position.earlier_bytes + reader.position.bytes;
        let gain_bytes = stored_bytes.saturating_sub(hollow_bytes.unwrap_or(0) + kept_bytes as u64);
        Ok((gain_bytes, holds.finish()))
    }

    fn copy_dictionary(&mut self) -> io::Result<()> {
        self.dictionary_unsaved = true;
        self.save_dictionary()
    }

    /// As a snapshot does, if there is room: the next drain can then free the copy before the links.
    fn copy_dictionary_again(&mut self, gain_bytes: u64) -> io::Result<()> {
        let bytes = self.state.table().dictionary().to_bytes().map_or(0, |bytes| bytes.len());
        match gain_bytes.min(self.disk.free_bytes()?) >= (bytes + STEP_BYTES) as u64 {
            true => self.copy_dictionary(),
            false => Ok(()),
        }
    }

    fn copy_all_but_links(&mut self) -> io::Result<()> {
        self.copy_dictionary()?;
        let Counters { link, key } = self.counters;
        self.copy(&Record::Counters { link, key })?;
        self.state.clone().copy_registry(|record| self.copy(record))?;
        self.append_copies()
    }

    /// From the files before the segment that `header` names. Gives the cursor that frees the rest.
    fn copy_links(
        &mut self,
        header: FileHeader,
        step_bytes: usize,
        mut hold: Hold,
    ) -> io::Result<Cursor> {
        let disk = self.disk.clone();
        let (mut reader, mut sieve) = (read(&*disk)?, Sieve::new(&self.state));
        let (mut frame, mut read_bytes, mut has_gap) = (None, 0, false);
        while let Some((record, bytes)) = reader.next_record().map_err(io::Error::other)? {
            // It changes what later records mean, so it stays for as long as they do.
            has_gap |= record == Record::Gap;
            let (link, record_bytes) = (sieve.link_to_copy(&record, &self.state), bytes.len());
            let is_packed = matches!(record, Record::Packed(_));
            let may_release = !has_gap && hold.records == 0;
            hold.records = hold.records.saturating_sub(1);
            let cursor = reader.cursor();
            let is_done =
                cursor.file.kind == FileKind::Segment && cursor.file.segment >= header.segment;
            let starts_frame = frame.replace(cursor) != Some(cursor);
            if is_done {
                self.append_copies()?;
                // That segment stays whole, since it outlives the cursor.
                let (offset, sequence) = (FILE_HEADER_BYTES as u64, cursor.file.sequence);
                return Ok(Cursor { offset, sequence, ..cursor });
            }
            if starts_frame && read_bytes >= step_bytes && may_release {
                self.append_copies()?;
                cursor.release(&*disk)?;
                read_bytes = 0;
            }
            read_bytes += record_bytes;
            match link {
                // A plain copy would take more room than its original frees.
                Some(link) if is_packed => self.copy_packed(link.id)?,
                Some(link) => self.copy(&Record::Link(Cow::Owned(link)))?,
                None => {}
            }
        }
        Err(io::Error::other("the journal ends before the records that were just written"))
    }

    fn copy_packed(&mut self, id: LinkId) -> io::Result<()> {
        let table = self.state.table();
        let packed = table.get(id).expect("only the writer removes links").packed();
        let record = packed.record.to_vec();
        let packed = Packed { id, codebook: packed.codebook, record: &record };
        drop(table);
        self.copy(&Record::Packed(packed))
    }

    fn copy(&mut self, record: &Record<'_>) -> io::Result<()> {
        self.batch.push(record);
        if self.batch.is_full() { self.append_copies() } else { Ok(()) }
    }

    /// Memory has them already, so they are not applied.
    fn append_copies(&mut self) -> io::Result<()> {
        self.append_batch()?;
        self.batch.finish(true);
        Ok(())
    }
}

fn no_room(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::StorageFull, format!("a snapshot doesn't fit, and {cause}"))
}

fn read(disk: &dyn Disk) -> io::Result<Reader<'_>> {
    Reader::of_store(disk).map_err(io::Error::other)?.ok_or(io::ErrorKind::NotFound.into())
}

/// Picks the records that state a link as it is now. Every link's last record does.
struct Sieve {
    copied: Vec<LinkId>,
    /// The table's, which the drain states again.
    dictionary: Dictionary,
    pace: Pace,
}

impl Sieve {
    fn new(state: &State) -> Self {
        let dictionary = state.table().dictionary();
        Self { copied: vec![LinkId(0); REMEMBERED_LINKS], dictionary, pace: Pace::start() }
    }

    /// Whether it is packed with a codebook that the table has dropped since.
    fn is_outdated(&self, record: &Record<'_>) -> bool {
        matches!(record, Record::Packed(packed) if !self.dictionary.has(packed.codebook))
    }

    fn link_to_copy(&mut self, record: &Record<'_>, state: &State) -> Option<Link> {
        self.pace.give_way(&state.traffic);
        let (id, old) = match record {
            Record::Link(old) => (old.id, Some(old.as_ref().clone())),
            Record::Packed(old) => (old.id, self.dictionary.unpack(*old).ok()),
            _ => return None,
        };
        let copied = &mut self.copied[id.0 as usize % REMEMBERED_LINKS];
        let link = state.table().get(id).filter(|_| *copied != id)?.to_link();
        // These two change by records of their own.
        let (clicks, taken_down) = (link.clicks, link.taken_down);
        old.is_none_or(|old| Link { clicks, taken_down, ..old } == link).then(|| {
            *copied = id;
            link
        })
    }
}
