//! The files of a data directory. docs/storage.md has their layout and why each crash is safe.

mod cursor;
mod directory;
mod fault;
mod format;
pub mod frame;
mod journal;
mod listing;
mod memory;
mod reader;
pub mod record;
mod salvage;
mod seeds;
mod snapshot_file;
mod watched;
mod window;

use std::io;
use std::ops::Range;

pub use cursor::Cursor;
pub use directory::{Directory, RealFile};
pub use fault::{Fault, Problem};
pub use journal::{Journal, Position, RESERVE_BYTES};
pub use listing::{Listing, remove_segments_before};
pub(super) use memory::MemoryDisk;
pub use reader::Reader;
pub use salvage::{Found, IdKnown, Salvage};
pub use snapshot_file::{Outlet, SnapshotFile};
pub use watched::{Lost, Watched};

/// One flat directory. A change to its names is durable only after `sync_directory`.
pub trait Disk: Send + Sync {
    fn list(&self) -> io::Result<Vec<String>>;
    /// Opens a file for reading.
    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    /// Makes a new, empty file, in place of any that has the name.
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    fn sync_directory(&self) -> io::Result<()>;
    /// Makes a file take up this much room, creating it if need be. It may fail part-way.
    fn occupy(&self, name: &str, bytes: u64) -> io::Result<()>;
    /// Frees the room of these bytes, which then read as zeros. The file keeps its length.
    fn hollow(&self, name: &str, bytes: Range<u64>) -> io::Result<()>;
    fn free_bytes(&self) -> io::Result<u64>;
}

/// An open file. Appended bytes are durable only after `sync`, and never if `sync` once failed.
pub trait DiskFile: Send {
    fn length(&self) -> io::Result<u64>;
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;
    fn sync(&mut self) -> io::Result<()>;
    /// Lets the kernel drop the file's first bytes from the page cache.
    fn uncache(&self, bytes: u64);
}

/// Names the newest segment, so that its loss is noticed.
pub const HEAD: &str = "head";
pub const SNAPSHOT: &str = "snapshot";
pub const RESERVE: &str = "reserve";
/// Says how far a compaction has hollowed out the files.
pub const CURSOR: &str = "cursor";
const CURSOR_DRAFT: &str = "cursor.tmp";
const HEAD_DRAFT: &str = "head.tmp";
pub const SNAPSHOT_DRAFT: &str = "snapshot.tmp";
const SEGMENT_DRAFT: &str = "journal.tmp";

/// The page cache counts against a cgroup's memory limit, so files leave it in steps of this size.
const CACHED_BYTES_MAX: u64 = 1 << 20;

pub fn segment_name(number: u64) -> String {
    format!("journal-{number:010}")
}

fn segment_number(name: &str) -> Option<u64> {
    let number: u64 = name.strip_prefix("journal-")?.parse().ok()?;
    (segment_name(number) == name && (1..frame::COUNTER_MAX).contains(&number)).then_some(number)
}
