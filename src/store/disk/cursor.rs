//! Where reading starts while a compaction has hollowed out the oldest files.

use std::io;

use super::frame::{FILE_HEADER_BYTES, FileHeader, FileKind, checksum, field};
use super::{CURSOR, CURSOR_DRAFT, Disk, Listing, SNAPSHOT, segment_name};

const CURSOR_BYTES: usize = FILE_HEADER_BYTES + 24;

/// The start of a frame. All that matters of the records before it is stated again after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub file: FileHeader,
    pub offset: u64,
    pub sequence: u64,
    /// The salt of the store's first file, so that the next snapshot voids the cursor.
    pub origin: u32,
}

impl Cursor {
    /// A damaged cursor counts as none: the holes are then reported, and `repair` reads past them.
    pub(super) fn read(disk: &dyn Disk) -> io::Result<Option<Self>> {
        let file = match disk.open(CURSOR) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let mut bytes = [0; CURSOR_BYTES];
        if file.length()? == CURSOR_BYTES as u64 {
            file.read_at(&mut bytes, 0)?;
        }
        let [offset, sequence] = [64, 72].map(|at| u64::from_le_bytes(field(&bytes, at)));
        let origin = u32::from_le_bytes(field(&bytes, 80));
        let cursor = FileHeader::decode(&bytes).map(|file| Self { file, offset, sequence, origin });
        Ok(cursor.ok().filter(|cursor| cursor.encode() == bytes))
    }

    /// Makes the cursor durable, and then frees all before it but the files' headers.
    pub fn release(&self, disk: &dyn Disk) -> io::Result<()> {
        let mut draft = disk.create(CURSOR_DRAFT)?;
        draft.append(&self.encode())?;
        draft.sync()?;
        disk.rename(CURSOR_DRAFT, CURSOR)?;
        disk.sync_directory()?;

        let body = FILE_HEADER_BYTES as u64;
        if self.file.kind == FileKind::Snapshot {
            return disk.hollow(SNAPSHOT, body..self.offset);
        }
        let Listing { snapshot, segments, .. } = Listing::of(disk)?;
        let older = segments.into_iter().filter(|number| *number < self.file.segment);
        for name in older.map(segment_name).chain(snapshot.then(|| SNAPSHOT.into())) {
            disk.hollow(&name, body..disk.open(&name)?.length()?)?;
        }
        disk.hollow(&segment_name(self.file.segment), body..self.offset)
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = self.file.encode().to_vec();
        bytes.extend(self.offset.to_le_bytes());
        bytes.extend(self.sequence.to_le_bytes());
        bytes.extend(self.origin.to_le_bytes());
        bytes.extend(checksum(0, &bytes).to_le_bytes());
        bytes
    }
}
