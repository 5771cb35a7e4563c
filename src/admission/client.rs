//! Who a request is from.

use super::address::Address;
use crate::link::KeyId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client<'a> {
    Address(Address),
    Key { id: KeyId, tier: &'a str },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Who {
    Address(Address),
    Key(KeyId),
}

impl Client<'_> {
    pub fn who(self) -> Who {
        match self {
            Self::Address(address) => Who::Address(address),
            Self::Key { id, .. } => Who::Key(id),
        }
    }
}
