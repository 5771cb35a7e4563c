//! Copies the state into a new snapshot, a step at a time, while writes go on.
//!
//! The copy is fuzzy: each link is as it was at some moment after the journal rolled. Replaying
//! the segments since that roll makes it exact.
//!
//! From format 2 on, links are copied packed. They then need the dictionary, so it stands both before
//! and after them, and no one damaged place loses both.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use super::disk::frame::{FileHeader, Format};
use super::disk::record::Record;
use super::disk::{
    CURSOR, Disk, DiskFile, SNAPSHOT, SNAPSHOT_DRAFT, SnapshotFile, remove_segments_before,
};
use super::pace::Pace;
use super::section;
use super::state::{Counters, State};
use super::table::{Direction, PageCopy};
use crate::link::LinkId;

/// A store of this many links moves to format 2, where it starts several times as fast.
pub(super) const FORMAT_2_LINKS_MIN: usize = 100_000;

pub struct Snapshot {
    state: Arc<State>,
    disk: Arc<dyn Disk>,
    pub(super) header: FileHeader,
    /// As they were at the roll. Newer links are in the journal.
    counters: Counters,
    stage: Stage,
    /// A step copies a page of links, or this many if that is less.
    pub links_per_step: usize,
    /// False if the journal since the roll has every link.
    pub(super) has_links: bool,
}

enum Stage {
    Begin,
    Links { file: SnapshotFile, page: Box<PageCopy>, copied_through: u32, packs: bool },
    Finish(SnapshotFile),
    Publish { bytes: u64 },
    Done { bytes: u64 },
}

impl Snapshot {
    pub(super) fn new(
        state: Arc<State>,
        disk: Arc<dyn Disk>,
        header: FileHeader,
        counters: Counters,
    ) -> Self {
        let (stage, links_per_step) = (Stage::Begin, usize::MAX);
        Self { state, disk, header, counters, stage, links_per_step, has_links: true }
    }

    /// Runs every step, and gives the snapshot's length.
    pub fn run(mut self) -> io::Result<u64> {
        let mut pace = Pace::start();
        loop {
            if let Some(outcome) = self.step() {
                return outcome;
            }
            pace.give_way(&self.state.traffic);
        }
    }

    /// Writes the same records to `file`, and leaves the directory alone.
    pub(super) fn write_to(self, file: Box<dyn DiskFile>) -> io::Result<()> {
        let mut pace = Pace::start();
        let mut stage = self.begin(file)?;
        while !matches!(stage, Stage::Publish { .. }) {
            stage = self.advance(stage)?;
            pace.give_way(&self.state.traffic);
        }
        Ok(())
    }

    /// Gives the outcome after the last step.
    pub fn step(&mut self) -> Option<io::Result<u64>> {
        let stage = std::mem::replace(&mut self.stage, Stage::Begin);
        match self.advance(stage) {
            Ok(Stage::Done { bytes }) => return Some(Ok(bytes)),
            Ok(stage) => self.stage = stage,
            Err(error) => {
                // It may be what filled the disk. The next attempt replaces it if it stays.
                let _ = self.disk.remove(SNAPSHOT_DRAFT);
                return Some(Err(error));
            }
        }
        None
    }

    fn advance(&self, stage: Stage) -> io::Result<Stage> {
        Ok(match stage {
            Stage::Begin => self.begin(self.disk.create(SNAPSHOT_DRAFT)?)?,
            Stage::Links { mut file, mut page, copied_through, packs } => {
                match self.copy_links(&mut file, &mut page, copied_through, packs)? {
                    Some(copied_through) => Stage::Links { file, page, copied_through, packs },
                    None if packs || self.state.table().outweighs_codebooks() => {
                        self.copy_dictionary(&mut file).map(|_| Stage::Finish(file))?
                    }
                    None => Stage::Finish(file),
                }
            }
            Stage::Finish(mut file) => {
                for section in &self.state.sections {
                    section::save(&**section, &mut file)?;
                }
                Stage::Publish { bytes: file.finish()? }
            }
            Stage::Publish { bytes } => {
                self.state.sync_history();
                self.disk.rename(SNAPSHOT_DRAFT, SNAPSHOT)?;
                self.disk.sync_directory()?;
                if let Err(error) = remove_segments_before(&*self.disk, self.header.segment) {
                    log::warn!("old journal segments stay until the next snapshot: {error}");
                }
                // The new snapshot has voided it, if there is one.
                let _ = self.disk.remove(CURSOR);
                Stage::Done { bytes }
            }
            done @ Stage::Done { .. } => done,
        })
    }

    fn begin(&self, file: Box<dyn DiskFile>) -> io::Result<Stage> {
        let mut file = SnapshotFile::new(file, self.header)?;
        let Counters { link, key } = self.counters;
        file.push(&Record::Counters { link, key })?;
        let dictionary_bytes = self.copy_dictionary(&mut file)?;
        self.state.copy_registry(|record| file.push(record))?;
        // Fewer links would not pay for the second copy, nor keep the two apart.
        let packs = self.header.format >= Format::V2
            && self.state.table().usage().used_bytes > dictionary_bytes;
        Ok(match self.has_links {
            true => Stage::Links { file, page: Box::default(), copied_through: 0, packs },
            false => Stage::Finish(file),
        })
    }

    /// Gives its size. It doesn't change while a snapshot runs.
    fn copy_dictionary(&self, file: &mut SnapshotFile) -> io::Result<usize> {
        let dictionary = self.state.table().dictionary();
        let bytes = dictionary.to_bytes().unwrap_or_default();
        section::dictionary_records(&bytes).try_for_each(|record| file.push(&record))?;
        Ok(bytes.len())
    }

    /// The last id copied, or None if there was no link left.
    fn copy_links(
        &self,
        file: &mut SnapshotFile,
        page: &mut PageCopy,
        copied_through: u32,
        packs: bool,
    ) -> io::Result<Option<u32>> {
        if copied_through == self.counters.link
            || !self.state.table().copy_page(LinkId(copied_through + 1), Direction::Newer, page)
        {
            return Ok(None);
        }
        let mut last = None;
        let older = page.entries().take_while(|entry| entry.id().0 <= self.counters.link);
        for entry in older.take(self.links_per_step) {
            last = Some(entry.id().0);
            match packs {
                true => file.push(&Record::Packed(entry.packed()))?,
                false => file.push(&Record::Link(Cow::Owned(entry.to_link())))?,
            }
        }
        Ok(last)
    }
}
