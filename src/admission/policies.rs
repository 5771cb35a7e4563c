//! The `[limits]` tables.

use std::collections::BTreeMap;

use crate::limit::Limits;

const STANDARD: Limits = Limits::new(20, 300, 5_000);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policies {
    /// Shortening, per address.
    pub anonymous: Limits,
    /// Shortening, all addresses together.
    pub all_anonymous: Limits,
    /// Following links, per address.
    pub redirect: Limits,
    /// Wrong keys and sign-ins, per address.
    pub failed_auth: Limits,
    /// Abuse reports, per address.
    pub reports: Limits,
    /// Every other request, per key or else per address.
    pub other: Limits,
    /// Shortening, per key.
    pub tiers: BTreeMap<String, Limits>,
}

impl Policies {
    /// A key whose tier has gone from the settings is `standard`, not unlimited.
    pub fn tier(&self, name: &str) -> Limits {
        *self.tiers.get(name).or_else(|| self.tiers.get("standard")).unwrap_or(&STANDARD)
    }

    pub fn tier_names(&self) -> Vec<String> {
        self.tiers.keys().cloned().collect()
    }

    pub(super) fn of(&self, limit: PerAddress) -> Limits {
        match limit {
            PerAddress::Anonymous => self.anonymous,
            PerAddress::Redirect => self.redirect,
            PerAddress::FailedAuth => self.failed_auth,
            PerAddress::Reports => self.reports,
            PerAddress::Other => self.other,
        }
    }
}

impl Default for Policies {
    fn default() -> Self {
        let tiers = [
            ("standard", STANDARD),
            ("bulk", Limits::new(200, 6_000, 200_000)),
            ("unlimited", Limits::default()),
        ];
        Self {
            anonymous: Limits::new(0, 60, 200),
            all_anonymous: Limits::new(0, 1_200, 20_000),
            redirect: Limits::new(200, 0, 0),
            failed_auth: Limits::new(0, 10, 0),
            reports: Limits::new(0, 5, 50),
            other: Limits::new(50, 0, 0),
            tiers: tiers.map(|(name, limits)| (name.to_owned(), limits)).into(),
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
