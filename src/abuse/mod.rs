//! Defences against spam that stays within the rate limits: the detector and the blocklists.
//!
//! Nothing here locks or asks the time. `docs/abuse.md` describes the rules for operators.

mod alert;
mod alert_log;
mod blocklist;
mod cache;
mod detector;
mod domain;
mod name;
mod rule;
mod signal;
#[cfg(test)]
mod tests;

pub use alert::{Action, Alert, RestoreError};
pub use alert_log::ALERTS_MAX;
pub use blocklist::{BlocklistError, FileBlocklist, OddLine};
pub use detector::{Detector, Mode, Source, Verdict};
pub use domain::{Domain, DomainError, DomainSet};
pub use rule::Rule;
