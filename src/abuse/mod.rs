//! Defences against spam that stays within the rate limits: the detector and the blocklists.
//!
//! Nothing here locks or asks the time. `docs/detector.md` describes the rules for operators.

mod alert;
mod alert_log;
mod blocklist;
mod cache;
mod client;
mod detector;
mod domain;
mod looks;
mod name;
mod rule;
mod sighting;
mod signal;
mod tally;
#[cfg(test)]
mod tests;
mod trace;

pub use alert::{Action, Alert, RestoreError};
pub use alert_log::ALERTS_MAX;
pub use blocklist::{BlocklistError, FileBlocklist, OddLine, fuzz};
pub use client::Source;
pub use detector::{Detector, Mode, StoredLink, Verdict};
pub use domain::{Domain, DomainError, DomainSet};
pub use rule::Rule;
