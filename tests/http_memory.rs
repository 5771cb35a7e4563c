//! What the loop allocates. The counters are the whole process's, so this file has one test.

mod http_support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use http_support::{Fixture, eventually, get};
use linklet::http::Capacity;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code, reason = "an allocator is unsafe to implement")]
// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, SeqCst);
        LIVE_BYTES.fetch_add(layout.size(), SeqCst);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), SeqCst);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn the_heap_is_as_planned_and_redirects_add_nothing_to_it() {
    const CONNECTIONS: usize = 128;
    const STACK_BYTES: usize = 28 << 10;
    // The first server also starts the scheduler, which is no part of a server's share.
    Fixture::new(1).settle();
    let before = LIVE_BYTES.load(SeqCst);
    let fixture = Fixture::new(CONNECTIONS);
    let mut clients: Vec<_> =
        (0..CONNECTIONS).map(|_| fixture.send("GET /").0.into_inner()).collect();
    eventually(|| fixture.server.connections() == CONNECTIONS);
    let used = LIVE_BYTES.load(SeqCst) - before;
    let capacity = Capacity { connections: CONNECTIONS, large_requests: 2 };
    let planned = capacity.memory_bytes() - CONNECTIONS * STACK_BYTES;
    assert!(used <= planned && used > planned * 9 / 10, "{used} used of {planned}");

    clients.truncate(1);
    eventually(|| fixture.server.connections() == 1);
    let mut client = fixture.connect();
    let requests = get("/redirect?60").repeat(40) + &get("/redirect?40000");
    client.send(&requests);
    let len = (0..41).map(|_| client.head().head.len()).sum();
    let (mut stream, mut answers) = (client.0.into_inner(), vec![0; len]);
    let mut allocations_in_rounds = |rounds| {
        let before = ALLOCATIONS.load(SeqCst);
        for _ in 0..rounds {
            stream.write_all(requests.as_bytes()).unwrap();
            stream.read_exact(&mut answers).unwrap();
        }
        ALLOCATIONS.load(SeqCst) - before
    };
    // The scheduler's queue takes its few blocks on first use.
    allocations_in_rounds(200);
    assert_eq!(allocations_in_rounds(200), 0);
}
