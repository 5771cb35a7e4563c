//! The `[limits.*]` tables. Their meanings and defaults are in [`Policies`].

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::declare::Kind;
use super::values::{Bytes, Rate};
use crate::admission::{Allowance, Policies};
use crate::limit::Limits;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitsTable {
    anonymous: ShorteningRates,
    anonymous_network: ShorteningRates,
    all_anonymous: ShorteningRates,
    redirect: Rates,
    failed_auth: Rates,
    reports: Rates,
    other: Rates,
    tiers: BTreeMap<TierName, ShorteningRates>,
}

impl Kind for LimitsTable {
    type Value = Policies;

    fn value(self, _: &Path) -> Policies {
        let defaults = Policies::default();
        let mut tiers = defaults.tiers;
        for (TierName(name), rates) in self.tiers {
            let tier = tiers.entry(name).or_default();
            *tier = rates.over(tier.requests);
        }
        let anonymous = self.anonymous.over(defaults.anonymous.requests);
        let mut anonymous_network = self.anonymous_network.over(anonymous.widened().requests);
        // Its own `per_day` sets its bytes, unless they were written for an address.
        let is_off = self.anonymous_network.per_day.is_some_and(|rate| rate.0.is_none());
        if self.anonymous.bytes_per_day.is_some()
            && self.anonymous_network.bytes_per_day.is_none()
            && !is_off
        {
            anonymous_network.bytes_per_day = anonymous.widened().bytes_per_day;
        }
        Policies {
            anonymous,
            anonymous_network,
            all_anonymous: self.all_anonymous.over(defaults.all_anonymous.requests),
            redirect: self.redirect.over(defaults.redirect),
            failed_auth: self.failed_auth.over(defaults.failed_auth),
            reports: self.reports.over(defaults.reports),
            other: self.other.over(defaults.other),
            tiers,
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rates {
    per_second: Option<Rate>,
    per_minute: Option<Rate>,
    per_day: Option<Rate>,
}

impl Rates {
    fn over(self, defaults: Limits) -> Limits {
        Limits {
            per_second: self.per_second.map_or(defaults.per_second, |rate| rate.0),
            per_minute: self.per_minute.map_or(defaults.per_minute, |rate| rate.0),
            per_day: self.per_day.map_or(defaults.per_day, |rate| rate.0),
        }
    }
}

// `flatten` would lose the refusal of unknown keys, and the lines of errors.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ShorteningRates {
    per_second: Option<Rate>,
    per_minute: Option<Rate>,
    per_day: Option<Rate>,
    bytes_per_day: Option<Bytes>,
}

impl ShorteningRates {
    fn over(&self, defaults: Limits) -> Allowance {
        let Self { per_second, per_minute, per_day, ref bytes_per_day } = *self;
        let requests = Rates { per_second, per_minute, per_day }.over(defaults);
        match bytes_per_day {
            Some(Bytes(bytes)) => {
                Allowance { requests, bytes_per_day: *bytes, is_held_to_store: false }
            }
            None => requests.into(),
        }
    }
}

#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct TierName(String);

impl TryFrom<String> for TierName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let fits = (1..=64).contains(&name.len());
        fits.then_some(Self(name)).ok_or("a tier's name has 1 to 64 bytes")
    }
}
