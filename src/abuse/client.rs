//! Who sends a link: an address in its network, or a key.

use std::fmt::Write;

use super::rule::Scope;
use super::signal::digest;
use crate::admission::{Address, Network};
use crate::link::{KeyId, SourceMark};

#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// With the mark of its network.
    Address(Address, SourceMark),
    Key {
        id: KeyId,
        name: &'a str,
    },
}

/// A source, as buckets and alerts know it.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub source: Source<'a>,
    /// Of itself, its network and its wide network. A key is all three.
    digests: [u64; 3],
}

impl<'a> Client<'a> {
    pub fn of(source: Source<'a>) -> Self {
        let digests = match source {
            Source::Key { id, .. } => [id.0.get().into(); 3],
            Source::Address(address, _) => {
                let mut label = heapless::String::<48>::new();
                write!(label, "{address}").expect("an address and its prefix fit");
                let [network, wide] = address.networks().map(number_of);
                [digest(&["address", &label]), network, wide]
            }
        };
        Self { source, digests }
    }

    pub fn digest_in(&self, scope: Scope) -> u64 {
        match scope {
            Scope::Client => self.digests[0],
            Scope::Network => self.digests[1],
            Scope::Everyone => 0,
        }
    }

    /// Its wide network and its network.
    pub fn origin(&self) -> [u64; 2] {
        [self.digests[2], self.digests[1]]
    }

    pub fn owner(&self) -> Option<KeyId> {
        match self.source {
            Source::Key { id, .. } => Some(id),
            Source::Address(..) => None,
        }
    }

    pub fn mark(&self) -> Option<SourceMark> {
        match self.source {
            Source::Address(_, mark) => Some(mark),
            Source::Key { .. } => None,
        }
    }

    pub fn label(&self) -> String {
        match self.source {
            Source::Address(address, _) => address.to_string(),
            Source::Key { name, .. } => name.into(),
        }
    }

    pub fn network_label(&self) -> String {
        match self.source {
            Source::Address(address, _) => address.networks()[0].to_string(),
            Source::Key { name, .. } => name.into(),
        }
    }
}

/// Above every key's id, since the prefix length comes first.
fn number_of(network: Network) -> u64 {
    network.to_bytes().into_iter().fold(0, |number, byte| number << 8 | u64::from(byte))
}
