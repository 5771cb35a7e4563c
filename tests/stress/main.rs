//! Checks that try to break a running program. They take minutes, so only `run` starts them.

mod client;
mod crowd;
mod damage;
#[allow(dead_code, reason = "the format tests use the rest")]
#[path = "../format/files.rs"]
mod files;
mod full_disk;
mod kills;
mod max_clicks;
mod memory;
mod mix;
mod resident;
mod server;
#[path = "../support/mod.rs"]
mod support;

use std::thread::sleep;
use std::time::{Duration, Instant};

/// A number from the environment, for a shorter or a longer run.
fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

/// How long it took until `is_done`.
#[track_caller]
fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) -> Duration {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(20), "gave up waiting until {what}");
        sleep(Duration::from_millis(20));
    }
    start.elapsed()
}
