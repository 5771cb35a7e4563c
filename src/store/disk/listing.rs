//! The names of a store's files.

use std::io;

use super::{CURSOR, Disk, HEAD, SNAPSHOT, segment_name, segment_number};

/// Which of a store's files a directory has.
pub struct Listing {
    pub head: bool,
    pub snapshot: bool,
    pub cursor: bool,
    /// In rising order.
    pub segments: Vec<u64>,
}

impl Listing {
    pub fn of(disk: &dyn Disk) -> io::Result<Self> {
        let names = disk.list()?;
        let mut segments: Vec<u64> = names.iter().filter_map(|name| segment_number(name)).collect();
        segments.sort_unstable();
        let has = |wanted| names.iter().any(|name| name == wanted);
        Ok(Self { head: has(HEAD), snapshot: has(SNAPSHOT), cursor: has(CURSOR), segments })
    }

    pub fn names(&self) -> Vec<String> {
        let fixed = [(self.head, HEAD), (self.snapshot, SNAPSHOT), (self.cursor, CURSOR)];
        let fixed = fixed.into_iter().filter(|(has, _)| *has).map(|(_, name)| name.to_owned());
        fixed.chain(self.segments.iter().copied().map(segment_name)).collect()
    }
}

/// Removes the segments that a durable snapshot has replaced.
pub fn remove_segments_before(disk: &dyn Disk, first_needed: u64) -> io::Result<()> {
    for number in Listing::of(disk)?.segments {
        if number < first_needed {
            disk.remove(&segment_name(number))?;
        }
    }
    Ok(())
}
