//! The busiest addresses, keys and networks.

use std::time::Duration;

use siphasher::sip128::SipHasher13;

use super::address::Network;
use super::client::Who;
use crate::limit::grid::ClientHash;
use crate::limit::top::{Tally, Top};

const LISTED_MAX: usize = 10;
const NETWORKS_BYTES: usize = 32 << 10;

pub struct Busiest {
    clients: Top<Who>,
    networks: Top<Network>,
    /// The secret factors of a multiply-and-shift hash. Every request is hashed three times here,
    /// and no client sees a result.
    factors: [u128; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Busy<Name> {
    pub who: Name,
    /// Admitted or refused, in this minute of the monotonic clock and the one before: the last 60
    /// to 120 seconds. In a crowd it lacks those sent before the client stood out.
    pub requests: u64,
    /// How many of those a limit or the detector refused.
    pub refused: u64,
}

impl Busiest {
    pub fn new(clients_bytes: usize, secret: &SipHasher13) -> Self {
        Self {
            clients: Top::new(clients_bytes),
            networks: Top::new(NETWORKS_BYTES),
            factors: [0, 1, 2, 3].map(|index| secret.hash(&[index]).as_u128()),
        }
    }

    pub fn memory_bytes(clients_bytes: usize) -> usize {
        Top::<Who>::memory_bytes(clients_bytes) + Top::<Network>::memory_bytes(NETWORKS_BYTES)
    }

    #[cfg(test)]
    pub fn allocated_bytes(&self) -> usize {
        self.clients.allocated_bytes() + self.networks.allocated_bytes()
    }

    pub fn record(&mut self, who: Who, is_refused: bool, now: Duration) {
        let address = match who {
            Who::Address(address) => address,
            Who::Key(id) => {
                let hash = self.hash(&u64::from(id.0.get()).to_le_bytes());
                return self.clients.record(who, hash, is_refused, now);
            }
        };
        self.clients.record(who, self.hash(address.as_bytes()), is_refused, now);
        for network in address.networks() {
            self.networks.record(network, self.hash(&network.to_bytes()), is_refused, now);
        }
    }

    pub fn advance(&mut self, now: Duration) {
        self.clients.advance(now);
        self.networks.advance(now);
    }

    pub fn clients(&mut self, now: Duration) -> Vec<Busy<Who>> {
        self.clients.busiest(LISTED_MAX, now).into_iter().map(Busy::from).collect()
    }

    /// Only those that say something new: none that is nearly all one address or one network.
    pub fn networks(&mut self, now: Duration) -> Vec<Busy<Network>> {
        let networks = self.networks.busiest(usize::MAX, now);
        let mut parts: Vec<(Network, u32)> = Vec::new();
        for (who, tally) in self.clients.busiest(usize::MAX, now) {
            if let Who::Address(address) = who {
                parts.extend(address.networks().map(|network| (network, tally.requests)));
            }
        }
        let narrow = networks.iter().filter(|(network, _)| network.wide() != *network);
        parts.extend(narrow.map(|(network, tally)| (network.wide(), tally.requests)));
        let is_one_part = |(network, tally): &(Network, Tally)| {
            let most = tally.requests - tally.requests / 10;
            tally.requests == 1 || parts.iter().any(|part| part.0 == *network && part.1 >= most)
        };
        let telling = networks.into_iter().filter(|entry| !is_one_part(entry));
        telling.take(LISTED_MAX).map(Busy::from).collect()
    }

    /// Of up to 16 bytes.
    #[inline]
    fn hash(&self, bytes: &[u8]) -> ClientHash {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        let number = u128::from_le_bytes(padded);
        let words = [number & u128::from(u64::MAX), number >> 64, bytes.len() as u128, 1];
        let mut sum = 0_u128;
        for (word, factor) in words.into_iter().zip(self.factors) {
            sum = sum.wrapping_add(word.wrapping_mul(factor));
        }
        ((sum >> 64) as u64).into()
    }
}

impl<Name> From<(Name, Tally)> for Busy<Name> {
    fn from((who, tally): (Name, Tally)) -> Self {
        Self { who, requests: tally.requests.into(), refused: tally.refused.into() }
    }
}
