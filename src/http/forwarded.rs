//! Who the client is, behind proxies.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ipnet::IpNet;

use super::request::{Peer, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientAddress {
    /// Loopback for a Unix peer that names no client.
    pub ip: IpAddr,
    /// A peer that is not trusted sent `X-Forwarded-For`.
    pub ignored_forwarding: bool,
}

/// The peer's address or, from a trusted proxy, the rightmost `X-Forwarded-For` entry that is not
/// one. A Unix peer is always trusted.
pub fn client_address(request: &Request<'_>, trusted: &[IpNet]) -> ClientAddress {
    let is_trusted = |ip: IpAddr| trusted.iter().any(|range| range.contains(&ip));
    let mut lines = request.headers_named("x-forwarded-for");
    let mut ip = match request.peer() {
        Peer::Ip(ip) if !is_trusted(ip) => {
            return ClientAddress { ip, ignored_forwarding: lines.next().is_some() };
        }
        Peer::Ip(ip) => ip,
        Peer::Unix => Ipv4Addr::LOCALHOST.into(),
    };
    let entries = lines.rev().flat_map(|line| line.rsplit(|&byte| byte == b','));
    for entry in entries.map(<[u8]>::trim_ascii).filter(|entry| !entry.is_empty()) {
        // What stands left of an unreadable entry is the client's own claim.
        let Some(hop) = parse_entry(entry) else { break };
        ip = hop.to_canonical();
        if !is_trusted(ip) {
            break;
        }
    }
    ClientAddress { ip, ignored_forwarding: false }
}

/// Some proxies add the port, or brackets.
fn parse_entry(entry: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(entry).ok()?;
    if let Ok(ip) = text.parse() {
        return Some(ip);
    }
    if let Ok(address) = text.parse::<SocketAddr>() {
        return Some(address.ip());
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        return bracketed.strip_suffix(']')?.parse().ok();
    }
    // Without brackets, a port can be told from the address only in `::ffff:192.0.2.1:4711`.
    let (address, port) = text.rsplit_once(':')?;
    port.parse::<u16>().ok()?;
    address.parse::<Ipv6Addr>().ok()?.to_ipv4_mapped().map(IpAddr::V4)
}
