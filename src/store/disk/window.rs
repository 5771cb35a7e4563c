//! Reads a file from front to back in fixed memory.

use std::io;

use super::frame::{
    FILE_HEADER_BYTES, FRAME_HEADER_BYTES, FileHeader, FrameHeader, MAGIC, PAYLOAD_BYTES_MAX,
};
use super::{CACHED_BYTES_MAX, DiskFile, Problem};

const WINDOW_BYTES: usize = 2 * PAYLOAD_BYTES_MAX;

/// A file up to the length that it had when opened: a running server may be appending to it.
pub struct Window {
    file: Box<dyn DiskFile>,
    pub length: u64,
    buffer: Vec<u8>,
    buffer_offset: u64,
    uncached_bytes: u64,
}

impl Window {
    pub fn new(file: Box<dyn DiskFile>) -> io::Result<Self> {
        let length = file.length()?;
        Ok(Self { file, length, buffer: Vec::new(), buffer_offset: 0, uncached_bytes: 0 })
    }

    /// Reads the header alone, so that a file waiting its turn holds no buffer.
    pub fn header(&self) -> Result<FileHeader, Problem> {
        let mut bytes = [0; FILE_HEADER_BYTES];
        let bytes = &mut bytes[..self.length.min(FILE_HEADER_BYTES as u64) as usize];
        self.file.read_at(bytes, 0)?;
        FileHeader::decode(bytes)
    }

    /// At most a frame's worth of bytes; fewer than asked only at the end of the file.
    pub fn read(&mut self, offset: u64, bytes: usize) -> io::Result<&[u8]> {
        let offset = offset.min(self.length);
        let bytes = (self.length - offset).min(bytes as u64) as usize;
        let buffer_end = self.buffer_offset + self.buffer.len() as u64;
        if offset < self.buffer_offset || offset + bytes as u64 > buffer_end {
            self.fill(offset)?;
        }
        Ok(&self.buffer[(offset - self.buffer_offset) as usize..][..bytes])
    }

    /// Whether an intact file header stands anywhere after the start.
    pub fn holds_another_file(&mut self) -> bool {
        (1..self.length).step_by(PAYLOAD_BYTES_MAX - FILE_HEADER_BYTES).any(|offset| {
            let bytes = self.read(offset, PAYLOAD_BYTES_MAX).unwrap_or_default();
            memchr::memmem::find_iter(bytes, MAGIC).any(|at| {
                bytes
                    .get(at..at + FILE_HEADER_BYTES)
                    .is_some_and(|it| FileHeader::decode(it).is_ok())
            })
        })
    }

    /// The frame at `offset`, if it is whole and valid.
    pub fn frame(&mut self, offset: u64, salt: u32) -> io::Result<Option<FrameHeader>> {
        let Some(header) = FrameHeader::decode(self.read(offset, FRAME_HEADER_BYTES)?, salt) else {
            return Ok(None);
        };
        let payload = self.read(offset + FRAME_HEADER_BYTES as u64, header.payload_bytes)?;
        Ok(header.matches(payload, salt).then_some(header))
    }

    /// Whether the file ends before the frame at `offset` does.
    pub fn is_cut_at(&mut self, offset: u64, salt: u32) -> io::Result<bool> {
        Ok(self.frame_end(offset, salt, 0)? > self.length)
    }

    /// Whether the file has bytes that can't be part of the frame at `offset`.
    pub fn goes_on_after(&mut self, offset: u64, salt: u32) -> io::Result<bool> {
        Ok(self.frame_end(offset, salt, PAYLOAD_BYTES_MAX)? < self.length)
    }

    /// If the frame's header is unreadable, its payload is taken to have `assumed_bytes`.
    fn frame_end(&mut self, offset: u64, salt: u32, assumed_bytes: usize) -> io::Result<u64> {
        let header = FrameHeader::decode(self.read(offset, FRAME_HEADER_BYTES)?, salt);
        let payload_bytes = header.map_or(assumed_bytes, |header| header.payload_bytes);
        Ok(offset + (FRAME_HEADER_BYTES + payload_bytes) as u64)
    }

    fn fill(&mut self, offset: u64) -> io::Result<()> {
        if offset >= self.uncached_bytes + CACHED_BYTES_MAX {
            self.file.uncache(offset);
            self.uncached_bytes = offset;
        }
        self.buffer.resize((self.length - offset).min(WINDOW_BYTES as u64) as usize, 0);
        self.buffer_offset = offset;
        self.file.read_at(&mut self.buffer, offset).inspect_err(|_| self.buffer.clear())
    }
}
