//! The real program, run as a service manager would run it.

mod blocklist;
mod detector;
mod lost_directory;
mod metrics;
mod notices;
pub mod service;
mod stalls;
mod systemd;
