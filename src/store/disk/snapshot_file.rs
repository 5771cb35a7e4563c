//! Writes a snapshot or a backup: records in frames, and then `End`.

use std::io;

use super::frame::{FILE_HEADER_BYTES, FileHeader, Frame};
use super::record::Record;
use super::{CACHED_BYTES_MAX, DiskFile};

/// A frame goes out before it would grow past this. Only a single record can be larger.
const FRAME_BYTES: usize = 60 * 1024;

pub struct SnapshotFile {
    file: Box<dyn DiskFile>,
    header: FileHeader,
    frame: Frame,
    record: Vec<u8>,
    next_sequence: u64,
    bytes: u64,
    synced_bytes: u64,
}

impl SnapshotFile {
    pub fn new(mut file: Box<dyn DiskFile>, header: FileHeader) -> io::Result<Self> {
        file.append(&header.encode())?;
        let (frame, bytes) = (Frame::default(), FILE_HEADER_BYTES as u64);
        Ok(Self {
            file,
            header,
            frame,
            record: Vec::new(),
            next_sequence: 1,
            bytes,
            synced_bytes: 0,
        })
    }

    pub fn push(&mut self, record: &Record<'_>) -> io::Result<()> {
        let mut bytes = std::mem::take(&mut self.record);
        record.encode(&self.header.store, &mut bytes);
        self.push_encoded(&bytes)?;
        self.record = bytes;
        Ok(())
    }

    /// Adds a record from another of the same store's files.
    pub fn push_encoded(&mut self, record: &[u8]) -> io::Result<()> {
        if !self.frame.is_empty() && self.frame.payload().len() + record.len() > FRAME_BYTES {
            self.write_frame()?;
        }
        self.frame.extend(record);
        Ok(())
    }

    /// Makes the file's contents durable, and gives its length.
    pub fn finish(&mut self) -> io::Result<u64> {
        self.push(&Record::End)?;
        self.write_frame()?;
        self.sync()?;
        Ok(self.bytes)
    }

    fn write_frame(&mut self) -> io::Result<()> {
        let bytes = self.frame.finish(self.next_sequence, self.header.salt);
        self.file.append(bytes)?;
        self.bytes += bytes.len() as u64;
        self.next_sequence += 1;
        self.frame.clear();
        if self.bytes >= self.synced_bytes + CACHED_BYTES_MAX {
            self.sync()?;
        }
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync()?;
        self.file.uncache(self.bytes);
        self.synced_bytes = self.bytes;
        Ok(())
    }
}

/// A stream in a file's place. Whoever reads it makes it durable.
pub struct Outlet<W>(pub W);

impl<W: io::Write + Send> DiskFile for Outlet<W> {
    fn length(&self) -> io::Result<u64> {
        Err(io::ErrorKind::NotSeekable.into())
    }

    fn read_at(&self, _: &mut [u8], _: u64) -> io::Result<()> {
        Err(io::ErrorKind::NotSeekable.into())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    fn uncache(&self, _: u64) {}
}
