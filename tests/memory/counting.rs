//! The suite's allocator, which counts.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// What glibc adds to an allocation, at most.
const OVERHEAD_BYTES: usize = 16;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// These two include the overhead.
static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static THREAD_BYTES: Cell<isize> = const { Cell::new(0) };
    static THREAD_HEAP_BYTES: Cell<isize> = const { Cell::new(0) };
    static PEAK_THREAD_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[expect(unsafe_code, reason = "an allocator can't be written without it")]
// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, SeqCst);
        LIVE_BYTES.fetch_add(layout.size(), SeqCst);
        let bytes = layout.size() + OVERHEAD_BYTES;
        PEAK_HEAP_BYTES.fetch_max(HEAP_BYTES.fetch_add(bytes, SeqCst) + bytes, SeqCst);
        THREAD_BYTES.set(THREAD_BYTES.get() + layout.size() as isize);
        THREAD_HEAP_BYTES.set(THREAD_HEAP_BYTES.get() + bytes as isize);
        PEAK_THREAD_BYTES.set(PEAK_THREAD_BYTES.get().max(THREAD_BYTES.get()));
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), SeqCst);
        HEAP_BYTES.fetch_sub(layout.size() + OVERHEAD_BYTES, SeqCst);
        THREAD_BYTES.set(THREAD_BYTES.get() - layout.size() as isize);
        THREAD_HEAP_BYTES.set(THREAD_HEAP_BYTES.get() - (layout.size() + OVERHEAD_BYTES) as isize);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How often any thread allocated during `work`.
pub fn allocations_while(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.load(SeqCst);
    work();
    ALLOCATIONS.load(SeqCst) - before
}

/// What all threads have asked for and still hold.
pub fn live_bytes() -> usize {
    LIVE_BYTES.load(SeqCst)
}

/// What all threads but this one hold, with the allocator's overhead.
pub fn other_threads_heap_bytes() -> isize {
    HEAP_BYTES.load(SeqCst) as isize - THREAD_HEAP_BYTES.get()
}

/// The most that the whole heap grew during `work`, with the allocator's overhead.
pub fn peak_heap_bytes(work: impl FnOnce()) -> usize {
    let before = HEAP_BYTES.load(SeqCst);
    PEAK_HEAP_BYTES.store(before, SeqCst);
    work();
    PEAK_HEAP_BYTES.load(SeqCst) - before
}

/// The most bytes that this thread held during `work`, beyond those it held before.
pub fn peak_thread_bytes(work: impl FnOnce()) -> usize {
    let before = THREAD_BYTES.get();
    PEAK_THREAD_BYTES.set(before);
    work();
    (PEAK_THREAD_BYTES.get() - before) as usize
}
