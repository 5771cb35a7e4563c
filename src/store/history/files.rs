//! The names of history's files, and what they all share.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use crate::clicks::Day;
use crate::store::disk::frame::StoreId;
use crate::store::disk::{Disk, DiskFile};

pub const NOTES: &str = "history-notes";
/// One thread writes all but the open log, so one draft is enough.
pub const DRAFT: &str = "history.tmp";
pub const RUNS: &str = "history-runs.tmp";

/// One store's history in a directory.
#[derive(Clone)]
pub struct Files {
    pub disk: Arc<dyn Disk>,
    pub store: StoreId,
}

/// Each list is in rising order.
pub struct Listing {
    pub logs: Vec<u64>,
    pub days: Vec<Day>,
    /// Days whose losses no log could take. Their files are empty, and so need no room.
    pub gaps: Vec<Day>,
    pub has_notes: bool,
}

impl Files {
    /// Begins a checksum that fits only this store, and this place in its files.
    pub fn checksum(&self, place: [u64; 2]) -> crc32fast::Hasher {
        let mut sum = crc32fast::Hasher::new();
        sum.update(&self.store);
        sum.update(place.map(u64::to_le_bytes).as_flattened());
        sum
    }

    /// None if there is no such file, or no longer.
    pub fn open(&self, name: &str) -> io::Result<Option<Box<dyn DiskFile>>> {
        match self.disk.open(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Has `write` fill a draft, which is on disk before it gets the name.
    pub fn replace(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn DiskFile) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut draft = self.disk.create(DRAFT)?;
        let written = write(&mut *draft).and_then(|()| draft.sync());
        written
            .and_then(|()| self.disk.rename(DRAFT, name))
            .inspect_err(|_| _ = self.disk.remove(DRAFT))
    }

    /// None if there are none.
    pub fn read_notes(&self) -> io::Result<Option<Vec<u8>>> {
        let Some(file) = self.open(NOTES)? else { return Ok(None) };
        let mut bytes = vec![0; file.length()?.min(1 << 20) as usize];
        file.read_at(&mut bytes, 0)?;
        let (notes, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        (*sum == self.notes_checksum(notes)).then(|| Some(notes.to_vec())).ok_or_else(damaged)
    }

    pub fn write_notes(&self, notes: &[u8]) -> io::Result<()> {
        self.replace(NOTES, |file| file.append(&[notes, &self.notes_checksum(notes)].concat()))
    }

    fn notes_checksum(&self, notes: &[u8]) -> [u8; 4] {
        let mut sum = self.checksum([u64::MAX; 2]);
        sum.update(notes);
        sum.finalize().to_le_bytes()
    }
}

impl Listing {
    pub fn of(disk: &dyn Disk) -> io::Result<Self> {
        let names = disk.list()?;
        let mut logs: Vec<_> = names.iter().filter_map(|name| log_named(name)).collect();
        let mut days: Vec<_> = names.iter().filter_map(|name| day_named(name)).collect();
        logs.sort_unstable();
        days.sort_unstable();
        let mut gaps: Vec<_> = names.iter().filter_map(|name| gap_named(name)).collect();
        gaps.sort_unstable();
        Ok(Self { logs, days, gaps, has_notes: names.iter().any(|name| name == NOTES) })
    }

    /// The logs, then the days from the newest back, then the rest.
    pub fn names(&self) -> Vec<String> {
        let logs = self.logs.iter().map(|number| log_name(*number));
        let days = self.days.iter().rev().map(|day| day_name(*day));
        logs.chain(days)
            .chain(self.gaps.iter().copied().map(gap_name))
            .chain(self.has_notes.then(|| NOTES.to_owned()))
            .collect()
    }
}

pub fn log_name(number: u64) -> String {
    format!("history-log-{number:010}")
}

pub fn day_name(day: Day) -> String {
    format!("history-{day}")
}

pub fn is_history(name: &str) -> bool {
    name == NOTES || log_named(name).is_some() || day_named(name).or(gap_named(name)).is_some()
}

pub fn gap_name(day: Day) -> String {
    format!("history-gap-{day}")
}

fn gap_named(name: &str) -> Option<Day> {
    Day::parse(name.strip_prefix("history-gap-")?)
}

pub fn log_named(name: &str) -> Option<u64> {
    name.strip_prefix("history-log-")?.parse().ok().filter(|number| log_name(*number) == name)
}

pub fn day_named(name: &str) -> Option<Day> {
    Day::parse(name.strip_prefix("history-")?)
}

pub fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it is damaged, or from another store")
}

pub fn is_damage(error: &io::Error) -> bool {
    error.kind() == ErrorKind::InvalidData
}
