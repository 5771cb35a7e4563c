//! Notices that a store's files were deleted, cut or replaced under a running server.
//!
//! A deleted file still takes writes and syncs, so success alone proves nothing.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use super::frame::FILE_HEADER_BYTES;
use super::{CURSOR, Disk, DiskFile, HEAD, SNAPSHOT, segment_number};
use crate::lock::lock;

/// A disk on which no sync succeeds, and nothing is changed, unless the store's files are there.
#[derive(Clone)]
pub struct Watched {
    disk: Arc<dyn Disk>,
    marks: Arc<Mutex<Marks>>,
}

/// The cause of an `io::Error` from a [`Watched`] disk.
#[derive(Debug, thiserror::Error)]
#[error("{0} was deleted, cut short or replaced")]
pub struct Lost(String);

type Marks = BTreeMap<String, Mark>;
type Header = [u8; FILE_HEADER_BYTES];

/// Tells a file from any other, by the store's id and the salt. Inode numbers would not: they are
/// reused, and on some file systems they change.
#[derive(Clone, Copy)]
struct Mark {
    header: Header,
    bytes: u64,
}

impl Lost {
    pub fn is_cause_of(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Self>())
    }
}

impl Watched {
    /// Watches the files that were just loaded.
    pub fn new(disk: Arc<dyn Disk>, first_segment: u64) -> Self {
        let mut marks = Marks::new();
        for name in disk.list().unwrap_or_default() {
            let is_replaced = segment_number(&name).is_some_and(|number| number < first_segment);
            if holds_data(&name)
                && !is_replaced
                && let Ok(mark) = Mark::of(&*disk, &name)
            {
                marks.insert(name, mark);
            }
        }
        Self { disk, marks: Arc::new(Mutex::new(marks)) }
    }

    pub fn check(&self) -> io::Result<()> {
        self.check_all(&lock(&self.marks))
    }

    /// False, without waiting, while another thread is changing the directory.
    pub fn has_lost_files(&self) -> bool {
        let Ok(marks) = self.marks.try_lock() else { return false };
        self.check_all(&marks).is_err_and(|error| Lost::is_cause_of(&error))
    }

    fn check_all(&self, marks: &Marks) -> io::Result<()> {
        marks.iter().try_for_each(|(name, mark)| self.check_one(name, mark))
    }

    fn check_one(&self, name: &str, mark: &Mark) -> io::Result<()> {
        use ErrorKind::{NotFound, StaleNetworkFileHandle, UnexpectedEof};
        match Mark::of(&*self.disk, name) {
            Ok(found) if found.header == mark.header && found.bytes >= mark.bytes => Ok(()),
            Err(error)
                if ![NotFound, StaleNetworkFileHandle, UnexpectedEof].contains(&error.kind()) =>
            {
                Err(error)
            }
            _ => Err(io::Error::other(Lost(name.to_owned()))),
        }
    }
}

impl Disk for Watched {
    fn list(&self) -> io::Result<Vec<String>> {
        self.disk.list()
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        self.disk.open(name)
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        self.check()?;
        let (file, header) = (self.disk.create(name)?, [0; FILE_HEADER_BYTES]);
        Ok(Box::new(WatchedFile { file, disk: self.clone(), written: Mark { header, bytes: 0 } }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut marks = lock(&self.marks);
        self.check_all(&marks)?;
        let mark = Mark::of(&*self.disk, from)?;
        let renamed = self.disk.rename(from, to);
        // A rename that fails may have happened all the same.
        if renamed.is_ok() || self.check_one(to, &mark).is_ok() {
            marks.insert(to.to_owned(), mark);
        }
        renamed
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.check()?;
        lock(&self.marks).remove(name);
        self.disk.remove(name)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.disk.sync_directory()
    }

    fn occupy(&self, name: &str, bytes: u64) -> io::Result<()> {
        self.check().and_then(|()| self.disk.occupy(name, bytes))
    }

    fn hollow(&self, name: &str, bytes: std::ops::Range<u64>) -> io::Result<()> {
        self.check().and_then(|()| self.disk.hollow(name, bytes))
    }

    fn free_bytes(&self) -> io::Result<u64> {
        self.disk.free_bytes()
    }
}

struct WatchedFile {
    file: Box<dyn DiskFile>,
    disk: Watched,
    written: Mark,
}

impl DiskFile for WatchedFile {
    fn length(&self) -> io::Result<u64> {
        self.file.length()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_at(buffer, offset)
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let (0, Some(header)) = (self.written.bytes, bytes.first_chunk()) {
            self.written.header = *header;
        }
        // `cp` writes into the file that is there, so this one may be another store's by now.
        for (name, mark) in lock(&self.disk.marks).iter() {
            if mark.header == self.written.header {
                self.disk.check_one(name, mark)?;
            }
        }
        self.written.bytes += bytes.len() as u64;
        self.file.append(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync()?;
        for (name, mark) in lock(&self.disk.marks).iter_mut() {
            let expected = if mark.header == self.written.header { self.written } else { *mark };
            self.disk.check_one(name, &expected)?;
            *mark = expected;
        }
        Ok(())
    }

    fn uncache(&self, bytes: u64) {
        self.file.uncache(bytes);
    }
}

impl Mark {
    fn of(disk: &dyn Disk, name: &str) -> io::Result<Self> {
        let file = disk.open(name)?;
        let mut mark = Self { header: [0; FILE_HEADER_BYTES], bytes: file.length()? };
        if mark.bytes < FILE_HEADER_BYTES as u64 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        file.read_at(&mut mark.header, 0).map(|()| mark)
    }
}

fn holds_data(name: &str) -> bool {
    [HEAD, SNAPSHOT, CURSOR].contains(&name) || segment_number(name).is_some()
}
