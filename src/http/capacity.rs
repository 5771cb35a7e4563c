//! Size limits, and the memory that follows from them.

/// How much a server takes on at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub connections: usize,
    /// Requests at once that are longer than [`SMALL_REQUEST_BYTES`]. Others wait their turn.
    pub large_requests: usize,
}

impl Capacity {
    /// The most that is ever resident: buffers and touched stack.
    pub fn memory_bytes(&self) -> usize {
        let connection_bytes =
            SMALL_REQUEST_BYTES + SMALL_OUTPUT_BYTES + TOUCHED_STACK_BYTES + BOOKKEEPING_BYTES;
        self.connections * connection_bytes
            + self.large_requests * LARGE_REQUEST_BYTES
            + self.large_outputs() * LARGE_OUTPUT_BYTES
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

const _: () = assert!(HEAD_BYTES_MAX <= u16::MAX as usize, "offsets in a head are 16 bits");
