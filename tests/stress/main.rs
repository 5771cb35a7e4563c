//! Checks that try to break a running program. They take minutes, so only `run` starts them.

mod client;
mod crowd;
mod damage;
mod full_disk;
mod kills;
mod max_clicks;
mod memory;
mod mix;
mod resident;
mod server;
#[path = "../support/mod.rs"]
mod support;
