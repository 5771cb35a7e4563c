//! History's files in a backup, and what `verify` and `repair` do with them.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::ToolError;
use crate::store::OpenError;
use crate::store::disk::frame::StoreId;
use crate::store::disk::record::Record;
use crate::store::disk::{Directory, Disk, DiskFile, SnapshotFile};
use crate::store::history::{Files, Listing, is_history};
use crate::store::section::HISTORY_FILE;

const PIECE_BYTES: usize = 16 * 1024;
/// Sealing changes the newest days, so they are opened at the same moment as the links.
const DAYS_OPENED_EARLY: usize = 2;
const DRAFT_PREFIX: &str = "restoring-";

/// A file, and its length then.
type Opened = (Box<dyn DiskFile>, u64);

fn open(directory: &Directory, name: &str) -> io::Result<Opened> {
    let file = directory.open(name)?;
    file.length().map(|length| (file, length))
}

/// The files as they are now. In a backup each is a section, whose first piece is its name.
pub struct Packer {
    names: Vec<String>,
    opened: Vec<Option<Opened>>,
}

impl Packer {
    pub fn open(directory: &Directory) -> io::Result<Self> {
        let listing = Listing::of(directory)?;
        let names = listing.names();
        let early = names.iter().take(listing.logs.len() + DAYS_OPENED_EARLY);
        let opened = early.map(|name| open(directory, name).ok()).collect();
        Ok(Self { names, opened })
    }

    pub fn pack(
        self,
        directory: &Directory,
        store: StoreId,
        output: &mut SnapshotFile,
        output_path: &Path,
    ) -> Result<(), ToolError> {
        let (mut opened, mut piece) = (self.opened.into_iter(), Vec::new());
        let mut push = |index, last, bytes: &[u8]| {
            let record = Record::Section { kind: HISTORY_FILE, index, last, bytes };
            output.push(&record).map_err(ToolError::write(output_path))
        };
        for name in self.names {
            let unreadable = |error| ToolError::Read { path: directory.path().join(&name), error };
            let (file, length) =
                match opened.next().flatten().map_or_else(|| open(directory, &name), Ok) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    file => file.map_err(unreadable)?,
                };
            push(0, length == 0, name.as_bytes())?;
            for (offset, index) in (0..length).step_by(PIECE_BYTES).zip(1..) {
                piece.resize((length - offset).min(PIECE_BYTES as u64) as usize, 0);
                file.read_at(&mut piece, offset).map_err(unreadable)?;
                push(index, offset + piece.len() as u64 == length, &piece)?;
            }
        }
        // A file may have changed since the links were read. No new link may inherit from it.
        let last_link = files_of(directory, store).and_then(|files| files.last_link());
        match last_link.map_err(OpenError::directory(directory.path()))? {
            0 => Ok(()),
            link => output
                .push(&Record::Counters { link, key: 0 })
                .map_err(ToolError::write(output_path)),
        }
    }
}

/// Writes a backup's files as drafts, which go when it is dropped.
pub struct Unpacker {
    directory: Arc<Directory>,
    names: Vec<String>,
    file: Option<Box<dyn DiskFile>>,
}

impl Unpacker {
    pub fn new(directory: Arc<Directory>) -> Self {
        Self { directory, names: Vec::new(), file: None }
    }

    pub fn take(&mut self, index: u32, last: bool, bytes: &[u8]) -> io::Result<()> {
        if index == 0 {
            // A name from a later version, or a made-up one, must not choose the path.
            let name = str::from_utf8(bytes).ok().filter(|name| is_history(name));
            self.names.extend(name.map(String::from));
            self.file = name.map(|name| self.directory.create(&draft_of(name))).transpose()?;
        } else if let Some(file) = &mut self.file {
            file.append(bytes)?;
        }
        self.file.take_if(|_| last).map_or(Ok(()), |mut file| file.sync())
    }

    pub fn install(&mut self) -> io::Result<()> {
        for name in &self.names {
            self.directory.rename(&draft_of(name), name)?;
        }
        self.directory.sync_directory()
    }
}

impl Drop for Unpacker {
    fn drop(&mut self) {
        // Those of an interrupted restore too.
        let names = self.directory.list().unwrap_or_default();
        for name in names.iter().filter(|name| name.starts_with(DRAFT_PREFIX)) {
            let _ = self.directory.remove(name);
        }
    }
}

fn files_of(directory: &Directory, store: StoreId) -> io::Result<Files> {
    Ok(Files { disk: Arc::new(directory.twin()?), store })
}

fn draft_of(name: &str) -> String {
    format!("{DRAFT_PREFIX}{name}")
}

/// The names of the files that can't be read whole.
pub fn find_damaged(directory: &Directory, store: StoreId) -> io::Result<Vec<String>> {
    let files = files_of(directory, store)?;
    let mut damaged = Vec::new();
    for name in Listing::of(directory)?.names() {
        match files.check(&name) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
            Err(_) => damaged.push(name),
            Ok(()) => {}
        }
    }
    Ok(damaged)
}

pub fn mend(directory: &Directory, store: StoreId, names: &[String]) -> io::Result<()> {
    let files = files_of(directory, store)?;
    names.iter().try_for_each(|name| files.mend(name))?;
    directory.sync_directory()
}
