//! Size limits, and the memory that follows from them.

/// How much a server takes on at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub connections: usize,
    /// Requests at once that are longer than [`SMALL_REQUEST_BYTES`]. Others wait their turn.
    pub large_requests: usize,
    /// TLS sessions beside those that have a slot. It is 0 for a server without TLS.
    pub idle_sessions: usize,
}

impl Capacity {
    /// The most that is ever resident: buffers and touched stack.
    pub fn memory_bytes(&self) -> usize {
        self.connections * self.slot_bytes()
            + self.large_requests * (self.large_request_bytes() + self.record_bytes())
            + self.large_outputs() * LARGE_OUTPUT_BYTES
            + self.parking_bytes()
    }

    /// The part of that for connections without a slot.
    pub fn parking_bytes(&self) -> usize {
        self.idle_sessions * SESSION_BYTES + self.parking_places() * PLACE_BYTES
    }

    /// What each of `connections` takes.
    pub fn slot_bytes(&self) -> usize {
        let plain_bytes =
            SMALL_REQUEST_BYTES + SMALL_OUTPUT_BYTES + TOUCHED_STACK_BYTES + BOOKKEEPING_BYTES;
        plain_bytes + if self.has_tls() { SESSION_BYTES + SENT_RECORD_BYTES_MAX } else { 0 }
    }

    /// A record is opened whole, so the last may reach that far past a request.
    pub(super) fn large_request_bytes(&self) -> usize {
        LARGE_REQUEST_BYTES + self.record_bytes()
    }

    /// The holder of a large buffer may also have this much of a record that is not whole.
    fn record_bytes(&self) -> usize {
        if self.has_tls() { RECORD_BYTES_MAX } else { 0 }
    }

    pub(super) fn sessions(&self) -> usize {
        self.idle_sessions + self.connections
    }

    /// Connections of the HTTPS and HTTP ports, with or without a session or a slot.
    pub(super) fn parking_places(&self) -> usize {
        let places = PLACES_PER_IDLE_SESSION * self.idle_sessions + self.connections;
        if self.has_tls() { places.min(u16::MAX.into()) } else { 0 }
    }

    fn has_tls(&self) -> bool {
        self.idle_sessions > 0
    }

    /// Newcomers that may wait for a slot outside the kernel's backlog, besides the one that
    /// always may. A server as small as the control socket's has no crowd to sort.
    pub(super) fn lobby_places(&self) -> usize {
        (48 * self.connections.saturating_sub(4)).min(4096)
    }

    /// One for long headers, and the rest to speed up streams while they are free.
    pub(super) fn large_outputs(&self) -> usize {
        1 + self.large_requests.div_ceil(2)
    }
}

pub const HEAD_BYTES_MAX: usize = 32 << 10;
pub const BODY_BYTES_MAX: usize = 128 << 10;
pub(super) const HEADERS_MAX: usize = 100;

/// A request up to this long, head and body together, never waits for a buffer.
pub const SMALL_REQUEST_BYTES: usize = 4 << 10;
/// The largest request, and one read beyond it.
pub(super) const LARGE_REQUEST_BYTES: usize = HEAD_BYTES_MAX + BODY_BYTES_MAX + SMALL_REQUEST_BYTES;
pub(super) const SMALL_OUTPUT_BYTES: usize = 2 << 10;
/// A `Location` of 64 KiB, and the other headers.
pub(super) const LARGE_OUTPUT_BYTES: usize = 72 << 10;
/// 20 KiB for the handler, a page for the loop, and one that `may` marks at the stack's far end.
const TOUCHED_STACK_BYTES: usize = 28 << 10;
/// A slot, and what `may` keeps on the heap for a coroutine and a socket.
const BOOKKEEPING_BYTES: usize = 1 << 10;

/// The most plaintext that TLS allows in a record.
pub(super) const RECORD_BYTES_MAX: usize = 16 << 10;
/// A slot keeps one such record for a client that doesn't read, or as much of one that is coming.
pub(super) const SENT_RECORD_BYTES_MAX: usize = 4 << 10;
/// What `rustls` keeps of a connection, during its handshake or after. `tests/memory` measures it.
const SESSION_BYTES: usize = 4 << 10;
pub(super) const PLACE_BYTES: usize = 168;
const PLACES_PER_IDLE_SESSION: usize = 4;

const _: () = assert!(HEAD_BYTES_MAX <= u16::MAX as usize, "offsets in a head are 16 bits");
