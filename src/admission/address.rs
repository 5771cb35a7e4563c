//! A client without a key, and the networks around it.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// An IPv4 address, or the IPv6 network that counts as one client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    V4([u8; 4]),
    V6 { network: [u8; 16], prefix: u8 },
}

impl Address {
    /// An IPv4-mapped address is its IPv4 address. A prefix over 128 is 128.
    pub fn new(ip: IpAddr, ipv6_prefix: u8) -> Self {
        Self(match ip.to_canonical() {
            IpAddr::V4(ip) => Kind::V4(ip.octets()),
            IpAddr::V6(ip) => {
                let prefix = ipv6_prefix.min(128);
                let host_mask = u128::MAX.unbounded_shr(prefix.into());
                Kind::V6 { network: (ip.to_bits() & !host_mask).to_be_bytes(), prefix }
            }
        })
    }

    /// Its network, which one site or one home has, and the wide one that a provider has.
    pub fn networks(self) -> [Network; 2] {
        let prefixes = match self.0 {
            Kind::V4(_) => [24, 16],
            Kind::V6 { .. } => [48, 32],
        };
        prefixes.map(|prefix| {
            let mut bytes = [0; 6];
            let length = usize::from(prefix / 8);
            bytes[..length].copy_from_slice(&self.as_bytes()[..length]);
            Network { prefix, bytes }
        })
    }

    /// 4 or 16 bytes.
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Kind::V4(octets) => octets,
            Kind::V6 { network, .. } => network,
        }
    }
}

/// An IPv4 /24 or /16, or an IPv6 /48 or /32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Network {
    prefix: u8,
    bytes: [u8; 6],
}

impl Network {
    /// Seven bytes, which no address or key has.
    pub fn to_bytes(self) -> [u8; 7] {
        let [a, b, c, d, e, f] = self.bytes;
        [self.prefix, a, b, c, d, e, f]
    }

    /// The wide network that it is part of, or else itself.
    pub fn wide(self) -> Self {
        let prefix = if self.prefix <= 24 { 16 } else { 32 };
        let mut bytes = self.bytes;
        bytes[usize::from(prefix / 8)..].fill(0);
        Self { prefix, bytes }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut octets = [0; 16];
        octets[..self.bytes.len()].copy_from_slice(&self.bytes);
        let first = match self.prefix {
            ..=24 => IpAddr::from([octets[0], octets[1], octets[2], 0]),
            _ => IpAddr::from(octets),
        };
        write!(formatter, "{first}/{}", self.prefix)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::V4(octets) => Ipv4Addr::from(octets).fmt(formatter),
            Kind::V6 { network, prefix: 128 } => Ipv6Addr::from(network).fmt(formatter),
            Kind::V6 { network, prefix } => {
                write!(formatter, "{}/{prefix}", Ipv6Addr::from(network))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_cut_to_the_part_that_is_one_client() {
        for (ip, prefix, shown) in [
            ("203.0.113.9", 16, "203.0.113.9"),
            ("::ffff:203.0.113.9", 64, "203.0.113.9"),
            ("2001:db8::1:2:3:4", 64, "2001:db8::/64"),
            ("2001:db8:0:12ff::1", 56, "2001:db8:0:1200::/56"),
            ("2001:db8::1", 128, "2001:db8::1"),
            ("2001:db8::1", 200, "2001:db8::1"),
            ("2001:db8::1", 0, "::/0"),
        ] {
            assert_eq!(Address::new(ip.parse().unwrap(), prefix).to_string(), shown);
        }
    }
}
