//! What the detector counts, and how much of each it tolerates.

use serde::{Deserialize, Serialize};

const MINUTE: u16 = 60;
const HOUR: u16 = 3600;

/// Alerts store a rule by its position, so add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    SignInPages,
    OtherShorteners,
}

/// Whose links fill a bucket. Alerts store this by its position too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Scope {
    /// An address or a key.
    Client,
    Everyone,
    /// An IPv4 /24, an IPv6 /48 or a key.
    Network,
}

/// What the detector remembers of a domain.
#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    /// It has links, and no alert blames it. Others' campaigns can't get it refused.
    pub is_known: bool,
    /// Its first link is less than a day old.
    pub is_young: bool,
    /// It came in the instance's first hour, when even the most popular site is new.
    pub is_early: bool,
}

/// The marks on one leaky bucket.
#[derive(Clone, Copy)]
pub(super) struct Thresholds {
    pub flag_above: f32,
    pub throttle_above: Option<f32>,
    /// The time in which one member leaks out.
    pub drain_seconds: u16,
    /// The members that leak out with each ordinary link in the bucket's scope. So a family must
    /// be a large share of the traffic as well as fast, and a busy client is no suspect for that.
    pub drain_per_link: f32,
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
            Self::SignInPages => "sign_in_pages",
            Self::OtherShorteners => "other_shorteners",
        }
    }

    /// The most telling has the lowest.
    pub(super) fn rank(self) -> u8 {
        match self {
            Self::LookAlikes => 0,
            Self::SameWord => 1,
            Self::SameSubdomain => 2,
            Self::SamePath => 3,
            Self::ManyHosts => 4,
            Self::SignInPages => 5,
            Self::OtherShorteners => 6,
            Self::ManyLinks => 7,
            Self::NewDomain => 8,
            Self::ManyDomains => 9,
            Self::Flood => 10,
        }
    }

    /// Where a rule has a bucket for everyone, a network is flagged before it can fill that alone.
    pub(super) fn thresholds(self, scope: Scope, has_key: bool, standing: Standing) -> Thresholds {
        use Scope::{Client, Everyone, Network};
        // Flag above, throttle without a key above, throttle a key above, drain.
        let (flag, keyless, key, drain_seconds) = match (self, scope) {
            (Self::LookAlikes, Client) => (4., Some(8.), Some(8.), 3 * HOUR),
            (Self::SameSubdomain | Self::SamePath, Client) => (4., Some(8.), None, 3 * HOUR),
            (Self::LookAlikes | Self::SameSubdomain | Self::SamePath, Network) => {
                (8., Some(20.), None, 2 * HOUR)
            }
            (Self::LookAlikes | Self::SameSubdomain | Self::SamePath, Everyone) => {
                (10., Some(20.), None, HOUR)
            }
            (Self::SameWord, Client) => (10., Some(12.), Some(50.), 3 * HOUR),
            (Self::ManyHosts, Client) => (10., Some(20.), Some(100.), HOUR),
            (Self::ManyHosts, Everyone) => (20., None, None, 30 * MINUTE),
            (Self::SameWord | Self::ManyHosts | Self::SignInPages, _) => {
                (16., Some(36.), Some(100.), HOUR)
            }
            (Self::OtherShorteners, _) => (16., Some(36.), None, HOUR),
            (Self::ManyLinks, Client) => {
                (if has_key { 300. } else { 50. }, Some(100.), None, MINUTE)
            }
            (Self::ManyLinks, _) => {
                (if standing.is_young { 80. } else { 250. }, Some(500.), None, MINUTE)
            }
            (Self::NewDomain, _) => (100., None, None, 5 * MINUTE),
            (Self::ManyDomains | Self::Flood, _) => (50., None, None, 30 * MINUTE),
        };
        Thresholds {
            flag_above: flag,
            throttle_above: if has_key { key } else { keyless },
            drain_seconds,
            drain_per_link: self.drain_per_link(scope, standing),
        }
    }

    fn drain_per_link(self, scope: Scope, standing: Standing) -> f32 {
        let may_be_popular = !standing.is_young || standing.is_early;
        match (self, scope) {
            (Self::ManyLinks | Self::NewDomain, _) if may_be_popular => 8.,
            (Self::ManyLinks, _) => 1. / 8.,
            (Self::ManyHosts, Scope::Everyone) if standing.is_early => 1. / 2.,
            (Self::ManyHosts, Scope::Everyone) => 1. / 32.,
            (_, Scope::Everyone) | (Self::NewDomain | Self::Flood, _) => 1. / 500.,
            (Self::LookAlikes | Self::SameSubdomain | Self::SamePath | Self::SignInPages, _) => {
                1. / 50.
            }
            (Self::SameWord | Self::OtherShorteners, _) => 1. / 20.,
            (Self::ManyHosts, _) => 1. / 3.,
            (Self::ManyDomains, _) => 1.,
        }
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
