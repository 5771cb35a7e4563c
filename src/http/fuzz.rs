//! The framing of requests with no socket, for tests, benchmarks and fuzzers.

use super::capacity::{LARGE_REQUEST_BYTES, SMALL_REQUEST_BYTES};
use super::framing::{Framer, Progress};
pub use super::refusal::Refusal;
use super::{BODY_BYTES_MAX, Peer, Request, client_address};

/// Frames any bytes, and panics if a limit is broken or the result depends on how they arrive.
pub fn check(input: &[u8]) {
    let mut feeder = Feeder::default();
    let mut frame = |read_bytes| {
        let mut requests = Vec::new();
        let ending = feeder.feed(input, read_bytes, Peer::Unix, |request| {
            assert!(request.body().len() <= BODY_BYTES_MAX);
            assert!(request.path().starts_with('/') || request.path() == "*");
            let headers: Vec<_> = request.headers().collect();
            let line = (request.method(), request.path(), request.query());
            let client = client_address(request, &[]);
            requests.push((format!("{line:?} {headers:?} {client:?}"), request.body().to_vec()));
        });
        (requests, ending)
    };
    let (requests, ending) = frame(usize::MAX);
    for read_bytes in [1, 7] {
        let (trickled_requests, trickled_ending) = frame(read_bytes);
        assert_eq!(requests, trickled_requests);
        // A fault in a last, unfinished line may go unseen when it is trickled.
        let is_unfinished = |ending| ending == Err(Refusal::TRUNCATED);
        let either_is_unfinished = is_unfinished(ending) || is_unfinished(trickled_ending);
        let both_fail = ending.is_err() && trickled_ending.is_err();
        assert!(ending == trickled_ending || (both_fail && either_is_unfinished));
    }
}

/// Stands in for a connection.
pub struct Feeder {
    buffer: Vec<u8>,
    framer: Framer,
}

impl Default for Feeder {
    fn default() -> Self {
        Self { buffer: vec![0; LARGE_REQUEST_BYTES], framer: Framer::default() }
    }
}

impl Feeder {
    /// Visits each request in `input`, which arrives `read_bytes` at a time, up to a refusal or a
    /// request that closes the connection.
    pub fn feed(
        &mut self,
        mut input: &[u8],
        read_bytes: usize,
        peer: Peer,
        mut visit: impl FnMut(&Request<'_>),
    ) -> Result<(), Refusal> {
        let mut filled = 0;
        self.framer.reset();
        while filled > 0 || !input.is_empty() {
            match self.framer.advance(&mut self.buffer, &mut filled)? {
                Progress::Partial { .. } if input.is_empty() => return Err(Refusal::TRUNCATED),
                Progress::Partial { read_bytes_max } => {
                    let room = self.buffer.len() - filled;
                    let len = input.len().min(read_bytes).min(read_bytes_max).min(room);
                    assert!(len > 0, "the largest request fits a large buffer");
                    self.buffer[filled..][..len].copy_from_slice(&input[..len]);
                    filled += len;
                    input = &input[len..];
                }
                Progress::Complete { request_bytes } => {
                    visit(&self.framer.request(&self.buffer[..request_bytes], peer));
                    if !self.framer.head().keep_alive {
                        break;
                    }
                    self.buffer.copy_within(request_bytes..filled, 0);
                    filled -= request_bytes;
                    assert!(filled <= SMALL_REQUEST_BYTES, "what follows fits a small buffer");
                    self.framer.reset();
                }
            }
        }
        Ok(())
    }
}
