//! Who the client is, behind proxies.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use ipnet::IpNet;

use super::request::{Peer, Request};

const HEADER: &str = "x-forwarded-for";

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
    let mut lines = request.headers_named(HEADER);
    let peer = request.peer();
    match is_proxy(peer, trusted) {
        true => ClientAddress { ip: last_hop(lines, peer, trusted), ignored_forwarding: false },
        false => ClientAddress { ip: peer.ip(), ignored_forwarding: lines.next().is_some() },
    }
}

/// The same from a request that has not been parsed: the peer, unless `bytes` hold its whole head.
/// It is only used to share out what is short.
pub(super) fn client_in_head(bytes: &[u8], peer: Peer, trusted: &[IpNet]) -> IpAddr {
    let end = is_proxy(peer, trusted).then(|| memchr::memmem::find(bytes, b"\r\n\r\n")).flatten();
    let lines = bytes[..end.unwrap_or(0)].split(|&byte| byte == b'\n').filter_map(|line| {
        let (name, rest) = line.split_at_checked(HEADER.len())?;
        rest.strip_prefix(b":").filter(|_| name.eq_ignore_ascii_case(HEADER.as_bytes()))
    });
    last_hop(lines, peer, trusted)
}

#[inline]
pub fn is_proxy(peer: Peer, trusted: &[IpNet]) -> bool {
    match peer {
        Peer::Ip(ip) => trusted.iter().any(|range| range.contains(&ip)),
        Peer::Unix => true,
    }
}

fn last_hop<'a>(
    lines: impl DoubleEndedIterator<Item = &'a [u8]>,
    proxy: Peer,
    trusted: &[IpNet],
) -> IpAddr {
    let mut ip = proxy.ip();
    let entries = lines.rev().flat_map(|line| line.rsplit(|&byte| byte == b','));
    for entry in entries.map(<[u8]>::trim_ascii).filter(|entry| !entry.is_empty()) {
        // What stands left of an unreadable entry is the client's own claim.
        let Some(hop) = parse_entry(entry) else { break };
        ip = hop.to_canonical();
        if !is_proxy(Peer::Ip(ip), trusted) {
            break;
        }
    }
    ip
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
