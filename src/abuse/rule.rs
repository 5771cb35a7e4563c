//! What the detector counts, and how much of each it tolerates.

use serde::{Deserialize, Serialize};

const MINUTE: u16 = 60;
const HOUR: u16 = 3600;

/// The most telling comes first. Alerts store a rule by its position, so add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rule {
    LookAlikes,
    SameWord,
    SameSubdomain,
    SamePath,
    ManyHosts,
    ManyLinks,
    NewDomain,
    ManyDomains,
    /// Raised by the limits, and not by a bucket.
    Flood,
}

/// Whose links fill a bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Scope {
    Client,
    Everyone,
}

/// The marks on one leaky bucket.
#[derive(Clone, Copy)]
pub(super) struct Thresholds {
    pub flag_above: f32,
    pub throttle_above: Option<f32>,
    /// The time in which one member leaks out.
    pub drain_seconds: u16,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::LookAlikes => "look_alikes",
            Self::SameWord => "same_word",
            Self::SameSubdomain => "same_subdomain",
            Self::SamePath => "same_path",
            Self::ManyHosts => "many_hosts",
            Self::ManyLinks => "many_links",
            Self::NewDomain => "new_domain",
            Self::ManyDomains => "many_domains",
            Self::Flood => "flood",
        }
    }

    pub(super) fn thresholds(self, scope: Scope, has_key: bool) -> Thresholds {
        use Scope::{Client, Everyone};
        // Flag above, throttle an address above, throttle a key above, drain.
        let (flag, address, key, drain_seconds) = match (self, scope) {
            (Self::LookAlikes, Client) => (4., Some(8.), Some(8.), 3 * HOUR),
            (Self::SameWord, _) => (10., Some(12.), Some(50.), 3 * HOUR),
            (Self::SameSubdomain | Self::SamePath, Client) => (4., Some(8.), None, 3 * HOUR),
            (Self::LookAlikes | Self::SameSubdomain | Self::SamePath, Everyone) => {
                (10., Some(20.), None, HOUR)
            }
            (Self::ManyHosts, Client) => (10., Some(20.), Some(100.), HOUR),
            (Self::ManyHosts, Everyone) => (20., None, None, 30 * MINUTE),
            (Self::ManyLinks, _) => (if has_key { 300. } else { 50. }, Some(100.), None, MINUTE),
            (Self::NewDomain, _) => (100., None, None, 5 * MINUTE),
            (Self::ManyDomains | Self::Flood, _) => (50., None, None, 30 * MINUTE),
        };
        let throttle_above = if has_key { key } else { address };
        Thresholds { flag_above: flag, throttle_above, drain_seconds }
    }

    /// Whether its families are patterns of naming, which are one campaign whoever sends them.
    pub(super) fn is_about_naming(self) -> bool {
        matches!(self, Self::LookAlikes | Self::SameSubdomain | Self::SamePath)
    }
}

impl Thresholds {
    /// Bounds how long a bucket stays full after a campaign that was only flagged.
    pub fn level_max(self) -> f32 {
        self.throttle_above.unwrap_or(0.).max(2. * self.flag_above)
    }
}
