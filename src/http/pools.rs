//! The few large buffers that a server's connections share.

use std::time::Duration;

use super::capacity::{Capacity, LARGE_OUTPUT_BYTES};
use crate::resident::touched;

/// The buffers that are not lent.
pub struct Pools {
    pub inputs: Vec<Vec<u8>>,
    pub outputs: Vec<Vec<u8>>,
    /// When a client last gave an input buffer back of its own accord.
    pub input_returned_at: Duration,
}

/// One slot's part in the lending.
#[derive(Default)]
pub struct Loans {
    /// An input buffer that the slot has been given, and has yet to pick up.
    pub granted_input: Option<Vec<u8>>,
    pub input_since: Option<Duration>,
    /// An output buffer whose client isn't reading. Another response may take it.
    pub stalled_output: Option<Vec<u8>>,
    /// When its client first failed to read, since it was lent an input buffer or given a turn.
    pub unread_since: Option<Duration>,
}

impl Pools {
    pub fn new(capacity: Capacity) -> Self {
        let buffers = |count, bytes| (0..count).map(|_| touched(bytes, 0)).collect();
        Self {
            inputs: buffers(capacity.large_requests, capacity.large_request_bytes()),
            outputs: buffers(capacity.large_outputs(), LARGE_OUTPUT_BYTES),
            input_returned_at: Duration::ZERO,
        }
    }
}
