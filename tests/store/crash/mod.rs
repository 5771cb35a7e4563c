//! The real table and writer, over a disk that loses power, fails and fills up.
//!
//! `CRASH_HISTORIES` sets the number of histories, and `CRASH_SEED` the first one's seed.

mod compaction;
mod disk;
mod history;
mod keys;
mod limits;
mod machine;
mod packed;
mod statistics;

use disk::Omission;
use history::Coverage;

use crate::support::variable;

#[test]
fn seeded_crash_histories_lose_nothing_that_was_acknowledged() {
    let (first, count) = (variable("CRASH_SEED", 0), variable("CRASH_HISTORIES", 400));
    let mut coverage = Coverage::default();
    for seed in first..first + count {
        history::run(seed, None, &mut coverage).unwrap();
    }
    println!("{count} histories: {coverage:?}");
    let Coverage { failed_writes, crashes_in_recovery, crashes_in_snapshots, .. } = coverage;
    assert!(failed_writes.min(crashes_in_recovery).min(crashes_in_snapshots) >= count / 10);
    assert!(coverage.starts_on_hollow_files.min(coverage.retired_keys) >= count / 20);
    assert!(coverage.starts_on_coded_links >= count / 10);
}

#[test]
fn the_histories_fail_when_any_one_sync_is_left_out_or_retried() {
    let omissions = [
        Omission::FileSync("journal-"),
        Omission::FileSync("journal.tmp"),
        Omission::FileSync("head.tmp"),
        Omission::FileSync("snapshot.tmp"),
        Omission::DirectorySync("journal-"),
        Omission::DirectorySync("head"),
        Omission::DirectorySync("snapshot"),
        Omission::FileSync("cursor.tmp"),
        Omission::DirectorySync("cursor"),
        Omission::SyncFailure,
    ];
    for omission in omissions {
        let run = |seed| history::run(seed, Some(omission), &mut Coverage::default()).err();
        let failure = (0..5000).find_map(run);
        println!("{omission:?}: {failure:.150?}");
        assert!(failure.is_some(), "no history needs {omission:?}");
    }
}
