//! Finds where one request ends in a stream of bytes. It has no socket and no clock.

use super::capacity::{HEAD_BYTES_MAX, SMALL_REQUEST_BYTES};
use super::chunked::Dechunker;
use super::head::{Body, Head};
use super::refusal::Refusal;
use super::request::{Peer, Request};

/// The state of one request on its way in.
#[derive(Default)]
pub struct Framer {
    head: Head,
    has_head: bool,
    /// How much of an unfinished head has been looked at.
    seen_bytes: usize,
    dechunker: Dechunker,
}

pub enum Progress {
    /// Reading no more than this leaves at most a small buffer's worth after the request.
    Partial { read_bytes_max: usize },
    /// The buffer starts with the head and the decoded body, this long together.
    Complete { request_bytes: usize },
}

impl Framer {
    /// Looks at `buffer[..*filled]`, which starts with the request. Call it again after appending
    /// input. Decoding a chunked body lowers `filled`.
    pub fn advance(&mut self, buffer: &mut [u8], filled: &mut usize) -> Result<Progress, Refusal> {
        let unknown = Progress::Partial { read_bytes_max: SMALL_REQUEST_BYTES };
        if !self.has_head && !self.find_head(&mut buffer[..*filled])? {
            return Ok(unknown);
        }
        let body_start = self.head.len;
        let body_bytes = match self.head.body {
            Body::None => 0,
            Body::Bytes(bytes) => bytes,
            Body::Chunked => {
                *filled = body_start + self.dechunker.decode(&mut buffer[body_start..*filled])?;
                let Some(bytes) = self.dechunker.finished_bytes() else { return Ok(unknown) };
                bytes
            }
        };
        let request_bytes = body_start + body_bytes;
        Ok(match request_bytes.saturating_sub(*filled) {
            0 => Progress::Complete { request_bytes },
            read_bytes_max => Progress::Partial { read_bytes_max },
        })
    }

    fn find_head(&mut self, bytes: &mut [u8]) -> Result<bool, Refusal> {
        // Parsing anew only when a line has ended keeps a trickled head from costing its square.
        let is_worth_parsing = self.seen_bytes == 0
            || bytes.len() >= HEAD_BYTES_MAX
            || bytes[self.seen_bytes..].contains(&b'\n');
        self.seen_bytes = bytes.len();
        self.has_head = is_worth_parsing && self.head.parse(bytes)?;
        Ok(self.has_head)
    }

    /// True once, when the client is waiting for `100 Continue` before it sends the body.
    pub fn take_continue(&mut self) -> bool {
        self.has_head && std::mem::take(&mut self.head.expects_continue)
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    /// The request that `advance` found complete in `bytes`.
    pub fn request<'a>(&'a self, bytes: &'a [u8], peer: Peer) -> Request<'a> {
        Request::new(&self.head, bytes, peer)
    }

    /// Makes ready for the next request.
    pub fn reset(&mut self) {
        self.head.is_head_method = false;
        self.has_head = false;
        self.seen_bytes = 0;
        self.dechunker = Dechunker::default();
    }
}
