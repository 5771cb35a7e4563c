//! Who holds how much of something that clients share.

use std::net::IpAddr;

/// An IPv4 address, an IPv6 /64, or an account. The high bits of an address are its network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Client(u64);

/// The bits to drop for a /16 or IPv6 /32, for a /24 or /48, and for the address itself.
const LEVELS: [u32; 3] = [32, 16, 0];
/// IPv4 addresses and accounts are kept in IPv6's multicast range, from which nobody connects.
const IPV4: u64 = 0xff00 << 48;
const ACCOUNTS: u64 = 0xff80 << 48;
/// A browser or a proxy makes a difference this small by chance.
const DIFFERENCE_MIN: u32 = 3;

impl Client {
    #[inline]
    pub fn at(ip: IpAddr) -> Self {
        Self(match ip {
            IpAddr::V4(ip) => {
                let bits = u64::from(ip.to_bits());
                IPV4 | (bits >> 16) << 32 | (bits & 0xff00) << 8 | (bits & 0xff)
            }
            IpAddr::V6(ip) => (ip.to_bits() >> 64) as u64,
        })
    }

    /// An account is a network of its own, wherever its requests come from.
    pub fn account(number: u32) -> Self {
        Self(ACCOUNTS | u64::from(number) << 32)
    }
}

/// How often a client's wide network, its network and it itself were counted. They compare in that
/// order, so that a network gains nothing by using many addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weight([u32; 3]);

impl Weight {
    /// For one client, without the cost of sorting the `others`.
    pub fn among(client: Client, others: impl Iterator<Item = Client>) -> Self {
        let mut counts = [0; 3];
        for other in others {
            for (count, bits) in counts.iter_mut().zip(LEVELS) {
                *count += u32::from(other.0 >> bits == client.0 >> bits);
            }
        }
        Self(counts)
    }

    /// Of its wide network, and of its network.
    pub fn of_networks(self) -> (usize, usize) {
        (self.0[0] as usize, self.of_network())
    }

    pub fn of_network(self) -> usize {
        self.0[1] as usize
    }

    pub fn of_client(self) -> usize {
        self.0[2] as usize
    }

    pub fn plus_one(self) -> Self {
        Self(self.0.map(|count| count + 1))
    }

    /// At most half of `other`, at the widest level where the two clearly differ.
    pub fn is_far_below(self, other: Self) -> bool {
        for (own, other) in self.0.into_iter().zip(other.0) {
            let (less, more) = (own.min(other), own.max(other));
            if more >= 2 * less && more >= less + DIFFERENCE_MIN {
                return own == less;
            }
        }
        false
    }
}

/// Sorted, so that counts are exact and no client can choose a collision. It is taken only when
/// something runs short.
pub struct Census(Vec<Client>);

impl Census {
    pub fn with_capacity(clients: usize) -> Self {
        Self(Vec::with_capacity(clients))
    }

    pub fn take(&mut self, clients: impl Iterator<Item = Client>) {
        self.0.clear();
        self.0.extend(clients);
        self.0.sort_unstable();
    }

    pub fn weight(&self, client: Client) -> Weight {
        let mut kin = self.0.as_slice();
        Weight(LEVELS.map(|bits| {
            let network = client.0 >> bits;
            // Most networks have one client, however many connections, and need no search.
            if kin.first().is_some_and(|first| first.0 >> bits < network) {
                kin = &kin[kin.partition_point(|other| other.0 >> bits < network)..];
            }
            if kin.last().is_some_and(|last| last.0 >> bits > network) {
                kin = &kin[..kin.partition_point(|other| other.0 >> bits <= network)];
            }
            kin.len() as u32
        }))
    }

    pub fn heaviest(&self) -> Weight {
        self.0.chunk_by(Client::eq).map(|same| self.weight(same[0])).max().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(ip: &str) -> Client {
        Client::at(ip.parse().unwrap())
    }

    #[test]
    fn a_client_is_counted_with_its_network_and_its_wide_network() {
        let addresses = "192.0.2.1 192.0.2.1 192.0.2.2 192.0.3.1 192.1.2.1 2001:db8:1:1::1 \
            2001:db8:1:1::2 2001:db8:1:2::1 2001:db8:2:1::1 2001:db9:1:1::1";
        let mut census = Census::with_capacity(0);
        census.take(addresses.split_whitespace().map(at).chain([1, 1, 2].map(Client::account)));
        assert_eq!(census.weight(at("192.0.2.1")), Weight([4, 3, 2]));
        assert_eq!(census.weight(at("2001:db8:1:1::9")), Weight([4, 3, 2]));
        assert_eq!(census.weight(at("192.0.9.9")), Weight([4, 0, 0]));
        assert_eq!(census.weight(Client::account(1)), Weight([2, 2, 2]));
        assert_eq!(census.heaviest(), Weight([4, 3, 2]));
    }

    #[test]
    fn many_addresses_of_one_network_outweigh_a_busier_address_elsewhere() {
        assert!(Weight([6, 6, 6]).is_far_below(Weight([90, 90, 1])));
        assert!(!Weight([90, 90, 1]).is_far_below(Weight([6, 6, 6])));
        assert!(Weight([96, 96, 1]).is_far_below(Weight([96, 96, 5])));
        assert!(!Weight([1, 1, 1]).is_far_below(Weight([3, 3, 3])));
    }
}
