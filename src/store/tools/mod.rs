//! Backup, restore, verify and repair. They stream records from file to file and build no table,
//! so they fit beside a server on the smallest machine.

mod backup;
mod history;
mod repair;
mod report;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub use backup::{backup, receive_backup, restore, stream_backup};
pub use repair::{repair, verify};
pub use report::{BackupReport, Contents, Damage, RepairReport, RestoreReport, VerifyReport};

use super::disk::frame::{FileHeader, FileKind, Format, StoreId};
use super::disk::{
    Directory, Disk, Fault, Journal, Listing, Position, Problem, Reader, SNAPSHOT, SNAPSHOT_DRAFT,
    SnapshotFile, remove_segments_before,
};
use super::{OpenError, random};
use crate::link::Time;

/// A running server may replace files between one's opening and the next's.
const OPEN_ATTEMPTS_MAX: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("{} exists already; choose another name, or remove it first", .0.display())]
    BackupExists(PathBuf),
    #[error(
        "{} holds a store already; add --force to replace it (its files are kept), or use another \
         data_dir",
        .0.display()
    )]
    StoreExists(PathBuf),
    #[error("{0}. Nothing was changed; {remedy}", remedy = backup_remedy(&.0.problem))]
    BadBackup(Fault),
    #[error("the copy of the server's memory broke off ({0}); see its log, and try again")]
    BrokeOff(Fault),
    #[error("can't read {}: {error}", path.display())]
    Read { path: PathBuf, error: io::Error },
    #[error("can't write {}: {error}", path.display())]
    Write { path: PathBuf, error: io::Error },
}

impl ToolError {
    fn write(path: &Path) -> impl Fn(io::Error) -> Self {
        |error| Self::Write { path: path.to_owned(), error }
    }

    fn unreadable(data_dir: &Path) -> impl Fn(Fault) -> Self {
        |fault| OpenError::unreadable(data_dir)(fault).into()
    }
}

fn backup_remedy(problem: &Problem) -> &'static str {
    match problem {
        Problem::Newer => "use that version of linklet",
        Problem::Missing | Problem::Io(_) => "check the file's name, owner and mode",
        Problem::Unrecognised | Problem::Foreign | Problem::NoBackup => {
            "give a file made by `linklet backup`, decompressed (an export is for `linklet import`)"
        }
        Problem::Damaged { .. } | Problem::NoDictionary { .. } | Problem::CutShort { .. } => {
            "use another backup, or copy this one into an empty data_dir as `snapshot` and run \
             `linklet repair`"
        }
    }
}

/// Opens a store's files without its lock. None if there is no store.
pub(super) fn read_store(directory: &Directory) -> Result<Option<Reader<'_>>, Fault> {
    let attempts = (1..OPEN_ATTEMPTS_MAX).map(|_| Reader::of_store(directory));
    attempts.flatten().next().map_or_else(|| Reader::of_store(directory), Ok)
}

/// A snapshot that will take the place of all that a locked directory holds.
struct Replacement {
    directory: Arc<Directory>,
    old: Listing,
    header: FileHeader,
    file: SnapshotFile,
}

impl Replacement {
    fn begin(directory: Arc<Directory>, store: StoreId, format: Format) -> io::Result<Self> {
        let old = Listing::of(&*directory)?;
        let segment = old.segments.last().map_or(1, |newest| newest + 1);
        let salt = random()?.u32(..);
        let header =
            FileHeader { format, kind: FileKind::Snapshot, store, salt, segment, sequence: 1 };
        let file = SnapshotFile::new(directory.create(SNAPSHOT_DRAFT)?, header)?;
        Ok(Self { directory, old, header, file })
    }

    /// Gives the folder in which the old files are kept, if there were any.
    ///
    /// If this is interrupted, the directory has the old store or refuses to open until the
    /// command is run again; it never has a mixture. The files of `history` go with the old store.
    fn install(mut self, label: &str, history: &[String]) -> io::Result<Option<PathBuf>> {
        self.file.finish()?;
        let old = [&self.old.names(), history].concat();
        let kept = (!old.is_empty()).then(|| keep(&self.directory, &old, label)).transpose()?;
        for name in history {
            // Without hard links, it has been moved.
            let _ = self.directory.remove(name);
        }
        self.directory.sync_directory()?;
        self.directory.rename(SNAPSHOT_DRAFT, SNAPSHOT)?;
        self.directory.sync_directory()?;
        let FileHeader { format, store, segment, .. } = self.header;
        let position = Position { format, ..Position::at(store, segment) };
        Journal::new(self.directory.clone(), position, random()?).reopen()?;
        remove_segments_before(&*self.directory, segment)?;
        Ok(kept)
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        // It is gone already if it was installed.
        let _ = self.directory.remove(SNAPSHOT_DRAFT);
    }
}

/// Gives the new folder that has these files.
fn keep(directory: &Directory, names: &[String], label: &str) -> io::Result<PathBuf> {
    let now = Time::since_epoch(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    directory.keep(names, &format!("{label}-{}", now.civil().strftime("%Y%m%dT%H%M%SZ")))
}

/// The directory that holds a file.
fn parent_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
