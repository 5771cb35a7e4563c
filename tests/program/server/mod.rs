//! The real program, run as a service manager would run it.

mod metrics;
mod service;
mod stalls;
mod systemd;
