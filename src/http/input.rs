//! A connection's unanswered input: in its own small buffer, or in a borrowed large one.

use super::capacity::RECORD_BYTES_MAX;
use super::framing::{Framer, Progress};
use super::refusal::Refusal;
use super::request::Channel;
use super::slots::Slots;
use super::socket::{Ended, Socket};

pub struct Input<'a> {
    small: &'a mut [u8],
    large: Option<Vec<u8>>,
    filled: usize,
    /// A TLS record waits that the small buffer has no room for.
    is_cramped: bool,
    slots: &'a Slots,
    index: usize,
}

impl<'a> Input<'a> {
    pub fn new(small: &'a mut [u8], slots: &'a Slots, index: usize) -> Self {
        Self { small, large: None, filled: 0, is_cramped: false, slots, index }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.large.as_deref().unwrap_or(self.small)[..self.filled]
    }

    /// True if no request has begun. Some clients end a body with a spare newline.
    pub fn is_blank(&self) -> bool {
        matches!(self.bytes(), b"" | b"\n" | b"\r\n") && !self.is_cramped
    }

    pub fn frame(&mut self, framer: &mut Framer) -> Result<Progress, Refusal> {
        framer.advance(self.large.as_deref_mut().unwrap_or(self.small), &mut self.filled)
    }

    pub fn needs_large_buffer(&self) -> bool {
        self.large.is_none() && (self.filled == self.small.len() || self.is_cramped)
    }

    /// Moves to a large buffer if the small one is full; false if none was to be had. May yield.
    pub fn make_room(&mut self, socket: &mut Socket<'_>) -> bool {
        if self.needs_large_buffer() {
            let Some(mut large) = socket.borrow_large_input() else { return false };
            large[..self.filled].copy_from_slice(&self.small[..self.filled]);
            (self.large, self.is_cramped) = (Some(large), false);
        }
        true
    }

    /// Reads once. Only a large buffer needs `large_bytes_max`. May yield.
    pub fn read(&mut self, socket: &mut Socket<'_>, large_bytes_max: usize) -> Result<(), Ended> {
        let room = match &mut self.large {
            Some(large) => {
                let record_bytes =
                    if socket.channel == Channel::Https { RECORD_BYTES_MAX } else { 0 };
                let end = large.len().min(self.filled + large_bytes_max.max(record_bytes));
                &mut large[self.filled..end]
            }
            None => &mut self.small[self.filled..],
        };
        match socket.read(room) {
            Err(Ended::NoRoom) if self.large.is_none() => self.is_cramped = true,
            read => self.filled += read?,
        }
        Ok(())
    }

    /// Drops a request that has been answered, and gives back its large buffer.
    pub fn consume(&mut self, request_bytes: usize) {
        let rest = request_bytes..self.filled;
        self.filled = rest.len();
        match &mut self.large {
            // One record can bring more requests than the small buffer holds.
            Some(large) if rest.len() > self.small.len() => return large.copy_within(rest, 0),
            Some(large) => self.small[..rest.len()].copy_from_slice(&large[rest]),
            None => self.small.copy_within(rest, 0),
        }
        self.return_large(false);
    }

    /// Drops everything, and lends out the small buffer.
    pub fn discard(&mut self, was_cut: bool) -> &mut [u8] {
        self.filled = 0;
        self.return_large(was_cut);
        self.small
    }

    fn return_large(&mut self, was_cut: bool) {
        if let Some(large) = self.large.take() {
            self.slots.occupancy().return_input(self.index, large, was_cut, self.slots.now());
        }
    }
}

impl Drop for Input<'_> {
    fn drop(&mut self) {
        self.return_large(false);
    }
}
