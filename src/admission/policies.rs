//! The `[limits]` tables.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use crate::limit::Limits;

/// A day's bytes by default, for each of the day's links. A longer URL counts as several links.
pub const LINK_BYTES: u32 = 512;
/// A network gets this many times an address's limits, and a wide one as many times a network's.
pub const NETWORK_FACTOR: u32 = 5;
const STANDARD: Limits = Limits::new(20, 300, 5_000);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policies {
    /// Shortening, per address.
    pub anonymous: Allowance,
    /// Shortening, per network.
    pub anonymous_network: Allowance,
    /// Shortening, all addresses together.
    pub all_anonymous: Allowance,
    /// Following links, per address.
    pub redirect: Limits,
    /// Wrong keys and sign-ins, per address.
    pub failed_auth: Limits,
    /// Abuse reports, per address.
    pub reports: Limits,
    /// Every other request, per key or else per address.
    pub other: Limits,
    /// Shortening, per key.
    pub tiers: BTreeMap<String, Allowance>,
}

/// A table that limits shortening.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allowance {
    pub requests: Limits,
    pub bytes_per_day: Option<NonZeroU64>,
    /// For a tier: its keys also stop at a fifth of the store a day, however small that is.
    pub is_held_to_store: bool,
}

impl From<Limits> for Allowance {
    /// With the default for bytes.
    fn from(requests: Limits) -> Self {
        let bytes = |links: NonZeroU32| u64::from(links.get()) * u64::from(LINK_BYTES);
        Self {
            requests,
            bytes_per_day: requests.per_day.map(bytes).and_then(NonZeroU64::new),
            // A larger tier is meant for filling a store.
            is_held_to_store: requests.per_day.is_some() && requests.per_day <= STANDARD.per_day,
        }
    }
}

impl Allowance {
    /// That of the next wider network.
    pub fn widened(self) -> Self {
        let factor = NonZeroU32::new(NETWORK_FACTOR).expect("it is not zero");
        let Limits { per_second, per_minute, per_day } = self.requests;
        let [per_second, per_minute, per_day] =
            [per_second, per_minute, per_day].map(|limit| Some(limit?.saturating_mul(factor)));
        Self {
            requests: Limits { per_second, per_minute, per_day },
            bytes_per_day: self.bytes_per_day.map(|bytes| bytes.saturating_mul(factor.into())),
            ..self
        }
    }
}

impl Policies {
    /// A key whose tier has gone from the settings is `standard`, not unlimited.
    pub fn tier(&self, name: &str) -> Allowance {
        let tier = self.tiers.get(name).or_else(|| self.tiers.get("standard"));
        tier.copied().unwrap_or_else(|| STANDARD.into())
    }

    pub fn tier_names(&self) -> Vec<String> {
        self.tiers.keys().cloned().collect()
    }

    /// For shortening: an address's, its network's and its wide network's.
    pub(super) fn nested_anonymous(&self) -> [Allowance; 3] {
        [self.anonymous, self.anonymous_network, self.anonymous_network.widened()]
    }

    /// For their own limits, or for the pace.
    pub(super) fn counts_anonymous_bytes(&self) -> bool {
        self.anonymous.bytes_per_day.or(self.anonymous_network.bytes_per_day).is_some()
            || self.all_anonymous.requests.per_day.is_some()
    }

    /// The limits that a table's sketches keep time by.
    pub(super) fn of(&self, limit: PerAddress) -> Limits {
        match limit {
            PerAddress::Anonymous => {
                let (own, network) = (self.anonymous.requests, self.anonymous_network.requests);
                Limits {
                    per_second: own.per_second.or(network.per_second),
                    per_minute: own.per_minute.or(network.per_minute),
                    per_day: own.per_day.or(network.per_day),
                }
            }
            PerAddress::Redirect => self.redirect,
            PerAddress::FailedAuth => self.failed_auth,
            PerAddress::Reports => self.reports,
            PerAddress::Other => self.other,
        }
    }
}

/// An address's limits, its network's and its wide network's.
pub(super) fn nested(address: Limits) -> [Limits; 3] {
    let address = Allowance::from(address);
    [address, address.widened(), address.widened().widened()].map(|each| each.requests)
}

impl Default for Policies {
    fn default() -> Self {
        let tiers = [
            ("standard", STANDARD),
            ("bulk", Limits::new(200, 6_000, 200_000)),
            ("unlimited", Limits::default()),
        ];
        let anonymous = Allowance::from(Limits::new(0, 60, 200));
        Self {
            anonymous,
            anonymous_network: anonymous.widened(),
            all_anonymous: Limits::new(0, 1_200, 20_000).into(),
            redirect: Limits::new(200, 0, 0),
            failed_auth: Limits::new(0, 10, 0),
            reports: Limits::new(0, 5, 50),
            other: Limits::new(50, 0, 0),
            tiers: tiers.map(|(name, limits)| (name.to_owned(), limits.into())).into(),
        }
    }
}

/// The tables that apply per address, and so are kept in sketches.
#[derive(Clone, Copy)]
pub(super) enum PerAddress {
    Anonymous,
    Redirect,
    FailedAuth,
    Reports,
    Other,
}

impl PerAddress {
    /// In the order in which they are saved.
    pub const ALL: [Self; 5] =
        [Self::Anonymous, Self::Redirect, Self::FailedAuth, Self::Reports, Self::Other];
}
