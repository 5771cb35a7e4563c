//! An API key as it is stored, and its role.

use std::str::FromStr;
use std::sync::Arc;

use crate::link::{DomainId, KeyId, Time};

/// A key's secret is never stored, only its hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub id: KeyId,
    pub name: String,
    pub hash: [u8; 32],
    pub role: Role,
    pub domains: KeyDomains,
    pub tier: Box<str>,
    pub created_at: Time,
    /// A revoked key stays until its place is needed. Then only its name does, for its links.
    pub revoked: bool,
}

// The memory plan counts on it: a larger key would take room from a full store's links.
const _: () = assert!(size_of::<Key>() <= 96);

/// Where a key works: by default, on every domain. None among them is `base_url`'s.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyDomains(Option<Arc<Vec<Option<DomainId>>>>);

impl KeyDomains {
    /// Every domain, if `domains` is empty.
    pub fn only(mut domains: Vec<Option<DomainId>>) -> Self {
        domains.sort_unstable();
        domains.dedup();
        domains.shrink_to_fit();
        Self((!domains.is_empty()).then(|| Arc::new(domains)))
    }

    /// None if the key is not held.
    pub fn listed(&self) -> Option<&[Option<DomainId>]> {
        self.0.as_deref().map(Vec::as_slice)
    }

    pub fn include(&self, domain: Option<DomainId>) -> bool {
        self.listed().is_none_or(|listed| listed.binary_search(&domain).is_ok())
    }

    /// With what the allocator adds to its two blocks.
    pub(super) fn allocated_bytes(&self) -> usize {
        self.listed().map_or(0, |listed| 80 + size_of_val(listed))
    }
}

/// No secret has this hash.
const NO_SECRET: [u8; 32] = [0; 32];

impl Key {
    /// What a person whom a proxy signs in acts as. It is never stored.
    pub fn of_person(id: KeyId, name: String, role: Role) -> Self {
        let (tier, created_at) = (role.default_tier().into(), Time::default());
        Self {
            id,
            name,
            hash: NO_SECRET,
            role,
            domains: KeyDomains::default(),
            tier,
            created_at,
            revoked: false,
        }
    }

    pub fn is_person(&self) -> bool {
        self.hash == NO_SECRET
    }
}

/// A key that the store has yet to give an id.
#[derive(Clone, Debug)]
pub struct NewKey {
    pub name: String,
    pub hash: [u8; 32],
    pub role: Role,
    pub domains: KeyDomains,
    pub tier: String,
    pub created_at: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Reads every link, and changes nothing.
    Viewer,
    /// Reads and changes its own links.
    #[default]
    Member,
    /// Reads every link, and changes all but the blocked ones.
    Editor,
    Admin,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Viewer, Self::Member, Self::Editor, Self::Admin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Member => "member",
            Self::Editor => "editor",
            Self::Admin => "admin",
        }
    }

    pub fn reads_every_link(self) -> bool {
        self != Self::Member
    }

    pub fn may_write(self) -> bool {
        self != Self::Viewer
    }

    pub fn default_tier(self) -> &'static str {
        if self == Self::Admin { "unlimited" } else { "standard" }
    }
}

impl FromStr for Role {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let role = Self::ALL.into_iter().find(|role| role.name() == name);
        role.ok_or("write \"viewer\", \"member\", \"editor\" or \"admin\"".into())
    }
}
