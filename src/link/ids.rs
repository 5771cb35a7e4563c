//! The numbers by which the store knows links, keys, domains, alerts and strangers' networks.

use std::num::NonZeroU32;

/// Ids rise in order of creation, from 1, and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(pub u32);

/// The id of an API key or of a person. It is never reused, so a new key can't inherit a revoked
/// one's links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyId(pub NonZeroU32);

/// The id of one of the detector's alerts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AlertId(pub NonZeroU32);

/// A keyed hash of the network (IPv4 /24 or IPv6 /48) that a request without a key came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceMark(pub [u8; 3]);

/// An added domain's id. It is never reused, so a key that was held to one gains no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DomainId(pub NonZeroU32);
