//! A connection's unsent output: in its own small buffer, or in a borrowed large one.

use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};

use super::capacity::SMALL_OUTPUT_BYTES;
use super::socket::{Ended, Socket};
use crate::resident::touched;

/// Kept free for what the loop adds around a handler's bytes: the status line, `Date`,
/// `Connection`, and the length or one chunk's framing.
const FRAMING_BYTES: usize = 192;

/// What a slot keeps from one connection to the next.
pub struct OutputBuffers {
    /// The buffer in use. It never grows.
    bytes: Vec<u8>,
    /// The small buffer, while a large one is in use.
    set_aside: Option<Vec<u8>>,
    date: [u8; 29],
    date_unix_seconds: u64,
}

impl Default for OutputBuffers {
    fn default() -> Self {
        let bytes = touched(SMALL_OUTPUT_BYTES, 0);
        Self { bytes, set_aside: None, date: [0; 29], date_unix_seconds: u64::MAX }
    }
}

pub struct Output<'a> {
    pub socket: Socket<'a>,
    buffers: &'a mut OutputBuffers,
    is_broken: bool,
}

impl<'a> Output<'a> {
    pub fn new(socket: Socket<'a>, buffers: &'a mut OutputBuffers) -> Self {
        buffers.bytes.clear();
        Self { socket, buffers, is_broken: false }
    }

    pub fn len(&self) -> usize {
        self.buffers.bytes.len()
    }

    /// How much more a handler may add.
    pub fn room(&self) -> usize {
        self.buffers.bytes.capacity().saturating_sub(self.len() + FRAMING_BYTES)
    }

    /// Appends bytes that fit the room, or are framing. Returns them, in the buffer.
    pub fn push(&mut self, bytes: &[u8]) -> &mut [u8] {
        let start = self.len();
        debug_assert!(start + bytes.len() <= self.buffers.bytes.capacity());
        self.buffers.bytes.extend_from_slice(bytes);
        &mut self.buffers.bytes[start..]
    }

    /// Inserts framing, and returns its length.
    // Inlined, so that the constant parts are copied without a call each.
    #[inline(always)]
    pub fn insert(&mut self, position: usize, parts: &[&[u8]]) -> usize {
        let (old_len, added) = (self.len(), parts.iter().map(|part| part.len()).sum::<usize>());
        let bytes = &mut self.buffers.bytes;
        debug_assert!(old_len + added <= bytes.capacity());
        if position == old_len {
            for part in parts {
                bytes.extend_from_slice(part);
            }
            return added;
        }
        bytes.resize(old_len + added, 0);
        bytes.copy_within(position..old_len, position + added);
        let mut next = position;
        for part in parts {
            bytes[next..next + part.len()].copy_from_slice(part);
            next += part.len();
        }
        added
    }

    pub fn truncate(&mut self, len: usize) {
        self.buffers.bytes.truncate(len);
    }

    /// The value of the `Date` header.
    pub fn date(&mut self) -> [u8; 29] {
        // `httpdate` panics outside the years 1970 to 9999.
        let seconds =
            clock_gettime(ClockId::RealtimeCoarse).tv_sec.clamp(0, 253_402_300_799) as u64;
        if seconds != self.buffers.date_unix_seconds {
            let date = httpdate::HttpDate::from(UNIX_EPOCH + Duration::from_secs(seconds));
            write!(&mut self.buffers.date[..], "{date}").expect("a date has a fixed length");
            self.buffers.date_unix_seconds = seconds;
        }
        self.buffers.date
    }

    pub fn is_large(&self) -> bool {
        self.buffers.set_aside.is_some()
    }

    /// Moves to a large buffer if there is any way to. Never yields.
    pub fn enlarge_for_headers(&mut self) {
        if !self.is_large() {
            let large = self.socket.slots.occupancy().seize_output();
            self.move_to(large);
        }
    }

    /// Moves to a large buffer if one is to spare. Never yields.
    pub fn enlarge_for_stream(&mut self) {
        if !self.is_large() {
            let slots = self.socket.slots;
            let large = slots.occupancy().borrow_spare_output(slots.now());
            self.move_to(large);
        }
    }

    fn move_to(&mut self, large: Option<Vec<u8>>) {
        let Some(mut large) = large else { return };
        large.clear();
        large.extend_from_slice(&self.buffers.bytes);
        self.buffers.set_aside = Some(std::mem::replace(&mut self.buffers.bytes, large));
    }

    /// Sends the buffer, and goes back to the small one. `more` says that bytes or the close follow
    /// at once. May yield.
    pub fn flush(&mut self, more: bool) -> Result<(), Ended> {
        let mut sent = 0;
        while sent < self.len() && !self.is_broken {
            match self.socket.send_some(&self.buffers.bytes[sent..], more) {
                Ok(0) => self.wait_for_reader(),
                Ok(len) => sent += len,
                Err(_) => self.abort(),
            }
        }
        self.clear();
        self.send_rest(more);
        self.check()
    }

    /// Sends the buffer and, with TLS, word that it is the last. The close must follow. May yield.
    pub fn end(&mut self) -> Result<(), Ended> {
        self.flush(true)?;
        self.socket.end_output();
        self.send_rest(true);
        self.check()
    }

    /// Sends bytes without copying them, after a flush. May yield.
    pub fn send(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && !self.is_broken {
            match self.socket.send_some(bytes, false) {
                Ok(0) => self.wait_for_reader(),
                Ok(len) => bytes = &bytes[len..],
                Err(_) => self.abort(),
            }
        }
        self.send_rest(false);
    }

    #[inline]
    fn send_rest(&mut self, more: bool) {
        while !self.is_broken {
            match self.socket.send_rest(more) {
                Ok(true) => return,
                Ok(false) => self.wait_for_reader(),
                Err(_) => self.abort(),
            }
        }
    }

    /// Sends nothing more, and lets the client know that what it has is incomplete.
    pub fn abort(&mut self) {
        self.is_broken = true;
        self.socket.reset_on_close();
    }

    pub fn check(&self) -> Result<(), Ended> {
        if self.is_broken { Err(Ended::Broken) } else { Ok(()) }
    }

    /// Yields until the kernel has room for more of the response.
    pub fn wait_until_writable(&mut self) {
        while !self.is_broken && !self.socket.is_writable() {
            self.socket.end_turn();
            self.wait_for_reader();
        }
    }

    /// Meanwhile another response may take the large buffer.
    fn wait_for_reader(&mut self) {
        let (slots, index, is_large) = (self.socket.slots, self.socket.index, self.is_large());
        if is_large {
            let large = std::mem::take(&mut self.buffers.bytes);
            slots.occupancy().slots[index].loans.stalled_output = Some(large);
        }
        let waited = self.socket.wait_for_reader();
        if is_large {
            let large = slots.occupancy().slots[index].loans.stalled_output.take();
            let Some(large) = large else {
                self.buffers.bytes = self.buffers.set_aside.take().unwrap_or_default();
                return self.abort();
            };
            self.buffers.bytes = large;
        }
        if waited.is_err() {
            self.abort();
        }
    }

    fn clear(&mut self) {
        if let Some(small) = self.buffers.set_aside.take() {
            let large = std::mem::replace(&mut self.buffers.bytes, small);
            self.socket.slots.occupancy().return_output(large);
        }
        self.buffers.bytes.clear();
    }
}

impl Drop for Output<'_> {
    fn drop(&mut self) {
        self.clear();
    }
}
