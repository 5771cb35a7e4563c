//! What the suites share.

#![allow(dead_code, reason = "each suite uses a part")]

pub mod client;
pub mod files;
pub mod http;
pub mod mmdb;
pub mod program;
pub mod receiver;
mod site;
pub mod stall;
pub mod store;
mod threads;
pub mod tls;
pub mod wire;

#[allow(unused_imports, reason = "each suite uses a part")]
pub use self::{
    client::{Client, Reply},
    site::{NO_LIMITS, PUBLIC, START_UNIX, Site},
    threads::{eventually, in_parallel},
};

/// The line that gives these settings the least `memory` that they start in.
pub fn least_memory(settings: &str) -> &'static str {
    match (
        settings.contains("[https]"),
        settings.contains("[notify]") || settings.contains("[sign_in]"),
    ) {
        (true, _) => "memory = '22MiB'\n",
        (_, true) => "memory = '18MiB'\n",
        _ => "memory = '16MiB'\n",
    }
}

/// A number from the environment, for a shorter or a longer run.
pub fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}
