//! A disk in memory that does the worst that a real one may.
//!
//! - Bytes that were never synced may be lost, cut anywhere, zeroed in stretches or noise.
//! - After a failed sync those bytes still read well, but no later sync makes them durable.
//! - Any subset of the directory's unsynced changes may survive. A rename is all or nothing.
//! - Any call may fail, and a write may fail half done. The disk may be full.
//! - The process may die at any call; the page cache outlives it, but not a power cut.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use linklet::store::disk::{Disk, DiskFile};

/// A call of the store's that the disk can pretend to make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Omission {
    /// The sync of a file while it has a name that starts so.
    FileSync(&'static str),
    /// The directory's sync after a file was renamed to a name that starts so.
    DirectorySync(&'static str),
    /// The report of a file's failed sync, as if it had been retried.
    SyncFailure,
}

#[derive(Clone, Default)]
pub struct FakeDisk(Arc<Mutex<Inner>>);

#[derive(Clone, Default)]
pub struct Inner {
    pub random: fastrand::Rng,
    pub omission: Option<Omission>,
    /// One call in this many fails; none if zero.
    pub failure_odds: u32,
    /// The process dies at this many calls from now, and every call fails from then on.
    pub calls_left: Option<u32>,
    pub capacity_bytes: Option<u64>,
    pub has_been_full: bool,
    /// Reading this byte of any file fails.
    pub unreadable_byte: Option<u64>,
    /// Calls that change something.
    pub changes: u64,
    pub syncs: u64,
    files: Vec<Content>,
    names: BTreeMap<String, usize>,
    durable_names: BTreeMap<String, usize>,
    /// Each sets or clears its names together.
    pending: Vec<Vec<(String, Option<usize>)>>,
}

#[derive(Clone, Default)]
struct Content {
    bytes: Vec<u8>,
    /// The reserve's bytes, which nobody reads.
    filler_bytes: u64,
    /// A file has one hole, which only grows.
    hollow_bytes: u64,
    synced_bytes: usize,
    doomed: Vec<Range<usize>>,
}

impl Content {
    fn length(&self) -> u64 {
        self.bytes.len() as u64 + self.filler_bytes
    }
}

impl FakeDisk {
    pub fn new(seed: u64) -> Self {
        let disk = Self::default();
        disk.inner().random = fastrand::Rng::with_seed(seed);
        disk
    }

    pub fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap()
    }

    /// An independent copy.
    pub fn fork(&self) -> Self {
        Self(Arc::new(Mutex::new(self.inner().clone())))
    }

    pub fn is_dead(&self) -> bool {
        self.inner().calls_left == Some(0)
    }

    /// Leaves only this much room.
    pub fn fill(&self, free_bytes: u64) {
        let mut disk = self.inner();
        disk.has_been_full = true;
        disk.capacity_bytes = Some(disk.used_bytes() + free_bytes);
    }

    /// Runs `act` while a file has no name, as if someone had moved it away and then back.
    pub fn without<T>(&self, name: &str, act: impl FnOnce() -> T) -> T {
        let file = self.inner().names.remove(name).unwrap();
        let outcome = act();
        assert_eq!(self.inner().names.insert(name.into(), file), None, "{name} was made anew");
        outcome
    }

    pub fn cut_power(&self) {
        let disk = &mut *self.inner();
        for change in std::mem::take(&mut disk.pending) {
            if disk.random.bool() {
                apply(&mut disk.durable_names, &change);
            }
        }
        disk.names = disk.durable_names.clone();
        for file in &mut disk.files {
            if disk.random.bool() {
                file.bytes.truncate(disk.random.usize(file.synced_bytes..=file.bytes.len()));
            }
            let length = file.bytes.len();
            if disk.random.bool() {
                let start = disk.random.usize(file.synced_bytes..=length);
                file.doomed.push(start..disk.random.usize(start..=length));
            }
            for range in file.doomed.drain(..) {
                let stretch = &mut file.bytes[range.start.min(length)..range.end.min(length)];
                if disk.random.bool() { stretch.fill(0) } else { disk.random.fill(stretch) }
            }
            file.synced_bytes = length;
        }
    }
}

impl Inner {
    fn call(&mut self) -> io::Result<()> {
        self.changes += 1;
        self.calls_left = self.calls_left.map(|left| left.saturating_sub(1));
        let fails = self.failure_odds > 0 && self.random.u32(..self.failure_odds) == 0;
        match self.calls_left == Some(0) || fails {
            true => Err(io::Error::other("an injected fault")),
            false => Ok(()),
        }
    }

    fn used_bytes(&self) -> u64 {
        let files = self.names.values().map(|file| &self.files[*file]);
        // A power cut may have taken an unsynced tail that was hollowed out.
        files.map(|file| file.length().saturating_sub(file.hollow_bytes)).sum()
    }

    fn free_bytes(&self) -> u64 {
        self.capacity_bytes.map_or(u64::MAX, |all| all.saturating_sub(self.used_bytes()))
    }

    fn change(&mut self, change: Vec<(String, Option<usize>)>) {
        apply(&mut self.names, &change);
        self.pending.push(change);
    }

    fn find(&self, name: &str) -> io::Result<usize> {
        self.names.get(name).copied().ok_or(ErrorKind::NotFound.into())
    }

    fn create(&mut self, name: &str) -> usize {
        self.files.push(Content::default());
        self.change(vec![(name.to_owned(), Some(self.files.len() - 1))]);
        self.files.len() - 1
    }
}

fn apply(names: &mut BTreeMap<String, usize>, change: &[(String, Option<usize>)]) {
    for (name, file) in change {
        match file {
            Some(file) => names.insert(name.clone(), *file),
            None => names.remove(name),
        };
    }
}

impl Disk for FakeDisk {
    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.inner().names.keys().cloned().collect())
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(FakeFile { file: self.inner().find(name)?, disk: self.clone() }))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let mut disk = self.inner();
        disk.call()?;
        Ok(Box::new(FakeFile { file: disk.create(name), disk: self.clone() }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut disk = self.inner();
        disk.call()?;
        let file = disk.find(from)?;
        disk.change(vec![(from.to_owned(), None), (to.to_owned(), Some(file))]);
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut disk = self.inner();
        disk.find(name)?;
        disk.call()?;
        disk.change(vec![(name.to_owned(), None)]);
        Ok(())
    }

    fn sync_directory(&self) -> io::Result<()> {
        let disk = &mut *self.inner();
        disk.call()?;
        if let Some(Omission::DirectorySync(prefix)) = disk.omission
            && let Some([_, (renamed, _)]) = disk.pending.last().map(Vec::as_slice)
            && renamed.starts_with(prefix)
        {
            return Ok(());
        }
        disk.durable_names = disk.names.clone();
        disk.pending.clear();
        Ok(())
    }

    /// At once, which is the worst: the bytes are gone whether or not anything else is durable.
    fn hollow(&self, name: &str, bytes: Range<u64>) -> io::Result<()> {
        let mut disk = self.inner();
        disk.call()?;
        let file = disk.find(name)?;
        let file = &mut disk.files[file];
        if let Some(hole) = file.bytes.get_mut(bytes.start as usize..bytes.end as usize) {
            hole.fill(0);
            file.hollow_bytes = hole.len() as u64;
        }
        Ok(())
    }

    fn free_bytes(&self) -> io::Result<u64> {
        Ok(self.inner().free_bytes())
    }

    fn occupy(&self, name: &str, bytes: u64) -> io::Result<()> {
        let mut disk = self.inner();
        disk.call()?;
        let file = disk.find(name).unwrap_or_else(|_| disk.create(name));
        let possible = disk.free_bytes().saturating_add(disk.files[file].filler_bytes);
        disk.files[file].filler_bytes = bytes.min(possible);
        if bytes <= possible { Ok(()) } else { Err(ErrorKind::StorageFull.into()) }
    }
}

struct FakeFile {
    disk: FakeDisk,
    file: usize,
}

impl DiskFile for FakeFile {
    fn length(&self) -> io::Result<u64> {
        Ok(self.disk.inner().files[self.file].length())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let disk = self.disk.inner();
        if disk
            .unreadable_byte
            .is_some_and(|bad| (offset..offset + buffer.len() as u64).contains(&bad))
        {
            return Err(io::Error::other("a bad block"));
        }
        buffer.copy_from_slice(&disk.files[self.file].bytes[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let disk = &mut *self.disk.inner();
        let was_dead = disk.calls_left == Some(0);
        let outcome = disk.call();
        let wanted = match outcome {
            Ok(()) => bytes.len(),
            Err(_) if was_dead => 0,
            Err(_) => disk.random.usize(..=bytes.len()),
        };
        let written = (wanted as u64).min(disk.free_bytes()) as usize;
        disk.files[self.file].bytes.extend(&bytes[..written]);
        if written < wanted { Err(ErrorKind::StorageFull.into()) } else { outcome }
    }

    fn sync(&mut self) -> io::Result<()> {
        let disk = &mut *self.disk.inner();
        let outcome = disk.call();
        disk.syncs += 1;
        let is_named = |prefix| {
            disk.names.iter().any(|(name, file)| *file == self.file && name.starts_with(prefix))
        };
        let is_omitted = matches!(disk.omission, Some(Omission::FileSync(name)) if is_named(name));
        if is_omitted || disk.calls_left == Some(0) {
            return outcome;
        }
        let file = &mut disk.files[self.file];
        // A sync that fails may have written everything all the same.
        if outcome.is_err() && disk.random.bool() {
            file.doomed.push(file.synced_bytes..file.bytes.len());
        }
        file.synced_bytes = file.bytes.len();
        if disk.omission == Some(Omission::SyncFailure) { Ok(()) } else { outcome }
    }

    fn uncache(&self, _: u64) {}
}
