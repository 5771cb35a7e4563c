//! What a request says of its visitor, and the little of it that statistics keep.

mod agents;
mod audience;
mod bots;
mod browser;
mod day;
mod device;
mod language;
mod referrer;

use std::net::IpAddr;

pub use agents::{Agent, Agents};
pub use audience::Audience;
pub use bots::is_bot;
pub use browser::{Browser, browser_of};
pub use day::Day;
pub use device::device_of;
pub use language::language_of;
pub use referrer::{HOST_BYTES_MAX, HostName, host_of};

/// What one visit adds to its link's history.
#[derive(Clone)]
pub struct Trace {
    pub day: Day,
    pub audience: Audience,
    /// Empty if there is none.
    pub referrer: HostName,
    /// Set while the country has yet to be looked up. It never reaches the disk.
    pub address: Option<IpAddr>,
}

impl Trace {
    pub fn of(audience: Audience, day: Day) -> Self {
        Self { day, audience, referrer: HostName::new(), address: None }
    }
}
