//! A stream of bytes and numbers, stored in pages that each end in a checksum.

use std::io;

use super::files::{Files, damaged};
use crate::clicks::{Day, HOST_BYTES_MAX, HostName};
use crate::store::disk::DiskFile;

const PAGE_BYTES: usize = 4096;
const PAYLOAD_BYTES: usize = PAGE_BYTES - 4;
const NUMBER_BYTES_MAX: usize = 10;
/// Unwritten pages count against a cgroup's memory, and can't be dropped.
const UNSYNCED_PAGES_MAX: u64 = 1024;

/// The length of a stream's pages.
pub fn stored_bytes(stream_bytes: u64) -> u64 {
    stream_bytes + 4 * stream_bytes.div_ceil(PAYLOAD_BYTES as u64)
}

/// The other way round.
pub fn stream_bytes(stored_bytes: u64) -> u64 {
    let (pages, rest) = (stored_bytes / PAGE_BYTES as u64, stored_bytes % PAGE_BYTES as u64);
    pages * PAYLOAD_BYTES as u64 + rest.saturating_sub(4)
}

fn checksum(files: &Files, day: Day, page: u64, payload: &[u8]) -> [u8; 4] {
    // Apart from the logs' places, which are small numbers.
    let mut sum = files.checksum([1 << 63 | u64::from(day.0 as u32), page]);
    sum.update(payload);
    sum.finalize().to_le_bytes()
}

pub struct PageWriter<'a> {
    files: &'a Files,
    day: Day,
    file: &'a mut dyn DiskFile,
    pending: Vec<u8>,
    pages: u64,
}

impl<'a> PageWriter<'a> {
    pub fn new(files: &'a Files, day: Day, file: &'a mut dyn DiskFile) -> Self {
        Self { files, day, file, pending: Vec::with_capacity(2 * PAGE_BYTES), pages: 0 }
    }

    pub fn position(&self) -> u64 {
        self.pages * PAYLOAD_BYTES as u64 + self.pending.len() as u64
    }

    /// Seven bits a byte, the lowest first.
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.pending.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.pending.push(number as u8);
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.raw(bytes);
    }

    /// Without their length.
    pub fn raw(&mut self, bytes: &[u8]) {
        self.pending.extend(bytes);
    }

    /// Call it after each few numbers.
    #[inline]
    pub fn write_full_page(&mut self) -> io::Result<()> {
        if self.pending.len() < PAYLOAD_BYTES { Ok(()) } else { self.write_page() }
    }

    /// Gives the stream's length.
    pub fn finish(mut self) -> io::Result<u64> {
        let length = self.position();
        while !self.pending.is_empty() {
            self.write_page()?;
        }
        Ok(length)
    }

    fn write_page(&mut self) -> io::Result<()> {
        let length = self.pending.len().min(PAYLOAD_BYTES);
        let sum = checksum(self.files, self.day, self.pages, &self.pending[..length]);
        self.pending.splice(length..length, sum);
        self.file.append(&self.pending[..length + 4])?;
        self.pending.drain(..length + 4);
        self.pages += 1;
        if self.pages.is_multiple_of(UNSYNCED_PAGES_MAX) { self.file.sync() } else { Ok(()) }
    }
}

/// A stream in a file.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub files: &'a Files,
    pub day: Day,
    pub file: &'a dyn DiskFile,
    pub bytes: u64,
}

pub struct PageReader<'a> {
    stream: Stream<'a>,
    /// Empty until it is needed.
    payload: Vec<u8>,
    payload_position: u64,
    read_bytes: usize,
}

impl<'a> Stream<'a> {
    pub fn ends_whole(self) -> bool {
        self.read_from(self.bytes.saturating_sub(1)).byte().is_ok()
    }

    pub fn read_from(self, position: u64) -> PageReader<'a> {
        PageReader { stream: self, payload: Vec::new(), payload_position: position, read_bytes: 0 }
    }
}

impl PageReader<'_> {
    pub fn position(&self) -> u64 {
        self.payload_position + self.read_bytes as u64
    }

    #[inline]
    pub fn number(&mut self) -> io::Result<u64> {
        let mut number = 0;
        for place in 0..NUMBER_BYTES_MAX {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << (7 * place);
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(damaged())
    }

    /// Bytes that span two pages are gathered in `spare`.
    #[inline]
    pub fn bytes<'b>(&'b mut self, spare: &'b mut HostName) -> io::Result<&'b [u8]> {
        let length = self.number()? as usize;
        if length <= HOST_BYTES_MAX && self.read_bytes + length <= self.payload.len() {
            self.read_bytes += length;
            return Ok(&self.payload[self.read_bytes - length..self.read_bytes]);
        }
        spare.clear();
        for _ in 0..length {
            spare.push(self.byte()?).map_err(|_| damaged())?;
        }
        Ok(spare)
    }

    #[inline]
    fn byte(&mut self) -> io::Result<u8> {
        if self.read_bytes >= self.payload.len() {
            self.read_page()?;
        }
        self.read_bytes += 1;
        Ok(self.payload[self.read_bytes - 1])
    }

    #[cold]
    fn read_page(&mut self) -> io::Result<()> {
        let (Stream { files, day, file, bytes }, position) = (self.stream, self.position());
        if position >= bytes {
            return Err(damaged());
        }
        let page = position / PAYLOAD_BYTES as u64;
        let start = page * PAYLOAD_BYTES as u64;
        let length = (bytes - start).min(PAYLOAD_BYTES as u64) as usize;
        self.payload.resize(length + 4, 0);
        file.read_at(&mut self.payload, page * PAGE_BYTES as u64)?;
        if self.payload[length..] != checksum(files, day, page, &self.payload[..length]) {
            return Err(damaged());
        }
        self.payload.truncate(length);
        (self.payload_position, self.read_bytes) = (start, (position - start) as usize);
        Ok(())
    }
}
