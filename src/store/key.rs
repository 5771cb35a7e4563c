//! An API key as it is stored.

use crate::link::{KeyId, Time};

/// A key's secret is never stored, only its hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub id: KeyId,
    pub name: String,
    pub hash: [u8; 32],
    pub admin: bool,
    pub tier: String,
    pub created_at: Time,
    /// A revoked key stays until its place is needed. Then only its name does, for its links.
    pub revoked: bool,
}

/// A key that the store has yet to give an id.
#[derive(Clone, Debug)]
pub struct NewKey {
    pub name: String,
    pub hash: [u8; 32],
    pub admin: bool,
    pub tier: String,
    pub created_at: Time,
}
