//! The store keeps to `SCRATCH_BYTES`, by a count of what it allocates.

#[path = "crash/support.rs"]
mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use linklet::link::{DESTINATION_BYTES_MAX, Destination, Link};
use linklet::store::{NewKey, Options, SCRATCH_BYTES, Store, WriteError};
use support::{link, new_key, options};

static HELD_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);
/// What glibc adds to an allocation, at most.
const OVERHEAD_BYTES: usize = 16;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[expect(unsafe_code, reason = "an allocator can't be written without it")]
// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let bytes = layout.size() + OVERHEAD_BYTES;
        PEAK_BYTES.fetch_max(HELD_BYTES.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD_BYTES.fetch_sub(layout.size() + OVERHEAD_BYTES, Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Gives the number of writes that were taken.
fn until_too_many(write: impl Fn(u32) -> Result<(), WriteError>) -> u32 {
    let refused = (0..).find_map(|number| write(number).err().map(|error| (number, error)));
    assert_eq!(refused.unwrap().1, WriteError::TooMany);
    refused.unwrap().0
}

#[test]
fn a_store_with_as_much_of_everything_as_it_takes_stays_within_its_scratch() {
    let directory = tempfile::tempdir().unwrap();
    // Too large for these few links to start its training, which the table's own share covers.
    let options = Options { table_bytes: 40 << 20, ..options() };
    let store = Store::open(directory.path(), options, Vec::new()).unwrap();
    let before = HELD_BYTES.load(Relaxed);
    PEAK_BYTES.store(before, Relaxed);

    let key = |number| NewKey { tier: "t".repeat(64), ..new_key(&format!("{number:064}")) };
    let note = |kind, id, bytes| store.edit_note(kind, id, Box::new(move |_| Some(vec![0; bytes])));
    let taken = [
        until_too_many(|number| store.create_key(key(number)).map(drop)),
        until_too_many(|number| store.set_blocked(format!("{number:048}"), true).map(drop)),
        until_too_many(|id| note(1, id, 2560)),
        until_too_many(|id| note(2, id, 1024)),
        until_too_many(|id| note(3, id, 1)),
    ];
    assert_eq!(taken, [1000, 2000, 128, 128, 0]);
    let destination = Destination::from_stored("x".repeat(DESTINATION_BYTES_MAX)).unwrap();
    let largest = |code| Link { destination: destination.clone(), ..link(code) };
    store.import(["a", "b", "c"].map(largest).into()).unwrap();
    store.checkpoint().unwrap();

    let peak = PEAK_BYTES.load(Relaxed) - before;
    println!("{peak} of {SCRATCH_BYTES} bytes");
    assert!((SCRATCH_BYTES / 2..=SCRATCH_BYTES).contains(&peak));
}
