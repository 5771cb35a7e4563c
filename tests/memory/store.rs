//! The store keeps to `SCRATCH_BYTES`, by a count of what it allocates.

use linklet::link::{DESTINATION_BYTES_MAX, Destination, Link};
use linklet::store::note_kind;
use linklet::store::{NewKey, Options, PEOPLE_BYTES_MAX, SCRATCH_BYTES, Store, WriteError};

use crate::alone::alone;
use crate::counting::{live_bytes, peak_heap_bytes};
use crate::support::store::{link, new_key, options};

/// Gives the number of writes that were taken.
fn until_too_many(write: impl Fn(u32) -> Result<(), WriteError>) -> u32 {
    let refused = (0..).find_map(|number| write(number).err().map(|error| (number, error)));
    assert_eq!(refused.unwrap().1, WriteError::TooMany);
    refused.unwrap().0
}

fn fill(store: &Store) {
    let key = |number| NewKey { tier: "t".repeat(64), ..new_key(&format!("{number:064}")) };
    let note = |kind, id, bytes| store.edit_note(kind, id, Box::new(move |_| Some(vec![0; bytes])));
    let taken = [
        until_too_many(|number| store.create_key(key(number)).map(drop)),
        until_too_many(|number| store.set_blocked(format!("{number:048}"), true).map(drop)),
        until_too_many(|id| note(note_kind::ALERT, id, 1024)),
        until_too_many(|id| note(note_kind::REPORT, id, 2560)),
        until_too_many(|id| note(note_kind::BAN, id, 64)),
        until_too_many(|id| note(note_kind::TAKEDOWN, id, 64)),
        until_too_many(|id| note(note_kind::TAKEN_LINKS, id, 8)),
        until_too_many(|id| note(note_kind::TAKEN_PAGES, id, 8)),
        until_too_many(|id| note(note_kind::SESSIONS, id, 464)),
        until_too_many(|id| note(note_kind::DOMAIN, id, 320)),
        until_too_many(|id| note(u8::MAX, id, 1)),
    ];
    assert_eq!(taken, [1000, 2000, 128, 128, 1000, 250, 1365, 910, 64, 251, 0]);
    let destination = Destination::from_stored("x".repeat(DESTINATION_BYTES_MAX)).unwrap();
    let largest = |code| Link { destination: destination.clone(), ..link(code) };
    store.import(["a", "b", "c"].map(largest).into()).unwrap();
    store.checkpoint().unwrap();
}

#[test]
fn a_store_with_as_much_of_everything_as_it_takes_stays_within_its_scratch() {
    alone(|| {
        let directory = tempfile::tempdir().unwrap();
        // Too large for these few links to start its training, which the table's own share covers.
        let options = Options { table_bytes: 40 << 20, ..options() };
        let store = Store::open(directory.path(), options, Vec::new()).unwrap();
        let peak = peak_heap_bytes(|| fill(&store));
        println!("{peak} of {SCRATCH_BYTES} bytes");
        assert!((SCRATCH_BYTES / 2..=SCRATCH_BYTES).contains(&peak));
    });
}

#[test]
fn five_thousand_people_with_long_names_stay_within_their_share() {
    alone(|| {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(directory.path(), options(), Vec::new()).unwrap();
        let enrol = |number| store.enrol(format!("{number:064}")).map(drop);
        // The writer's own buffers are the scratch's, and grow at its first write.
        enrol(0).unwrap();
        let before = live_bytes();
        assert_eq!(until_too_many(enrol), 5000);
        let held = live_bytes() - before;
        println!("{held} of {PEOPLE_BYTES_MAX} bytes");
        assert!((PEOPLE_BYTES_MAX / 2..=PEOPLE_BYTES_MAX).contains(&held));
    });
}
