//! The `[limits.*]` tables. Their meanings and defaults are in [`Policies`].

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::declare::Kind;
use super::values::Rate;
use crate::admission::Policies;
use crate::limit::Limits;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitsTable {
    anonymous: Rates,
    all_anonymous: Rates,
    redirect: Rates,
    failed_auth: Rates,
    reports: Rates,
    other: Rates,
    tiers: BTreeMap<TierName, Rates>,
}

impl Kind for LimitsTable {
    type Value = Policies;

    fn value(self, _: &Path) -> Policies {
        let defaults = Policies::default();
        let mut tiers = defaults.tiers;
        for (TierName(name), rates) in self.tiers {
            let limits = tiers.entry(name).or_default();
            *limits = rates.over(*limits);
        }
        Policies {
            anonymous: self.anonymous.over(defaults.anonymous),
            all_anonymous: self.all_anonymous.over(defaults.all_anonymous),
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
