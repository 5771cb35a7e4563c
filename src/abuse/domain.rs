//! Domains as operators name them, and the hosts that they cover.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::fmt::{self, Write};
use std::net::{IpAddr, Ipv6Addr};

use url::{Host, Url};

pub(super) const DOMAIN_BYTES_MAX: usize = 253;
const LABEL_BYTES_MAX: usize = 63;
const QUOTED_CHARS_MAX: usize = 80;

/// A domain or IP address as a destination spells it: lower case, punycode, no trailing dot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Domain(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} {problem}")]
pub struct DomainError {
    text: String,
    problem: &'static str,
}

impl Domain {
    /// Reads a domain, `*.domain`, an IP address, or the host of a pasted URL.
    pub fn parse(text: &str) -> Result<Self, DomainError> {
        let text = text.trim();
        let refuse = |problem| Err(DomainError::new(text, problem));
        if let Ok(address) = text.parse() {
            return Ok(Self::of_address(address));
        }
        if text.parse::<ipnet::IpNet>().is_ok() {
            return refuse("is a range of addresses; name each address by itself");
        }
        let rest = text.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '?']));
        let rest = rest.map_or(text, |(_, rest)| rest);
        let rest = rest.strip_prefix("*.").or(rest.strip_prefix('.')).unwrap_or(rest);
        // The URL parser would drop a tab or line break, and so join two names.
        let url = Url::parse(&format!("http://{rest}")).ok().filter(|url| {
            url.username().is_empty()
                && !rest.starts_with(['/', '\\'])
                && !rest.contains(char::is_control)
        });
        match url.as_ref().and_then(Url::host) {
            Some(Host::Ipv6(address)) => Ok(Self::of_address(address.into())),
            // The standard reads "42" and "10.1" as addresses too.
            Some(Host::Ipv4(address)) if rest.starts_with(&address.to_string()) => {
                Ok(Self::of_address(address.into()))
            }
            Some(Host::Domain(name)) if name.contains('*') => {
                refuse("has a wildcard inside; name a domain, which covers its subdomains")
            }
            Some(Host::Domain(name)) if is_dns_name(name.trim_end_matches('.')) => {
                Ok(Self(name.trim_end_matches('.').to_owned()))
            }
            _ => refuse("is not a domain; write one such as example.com"),
        }
    }

    /// Like `parse`, but `com` or `co.uk` needs its star: a slip would stop most links at once.
    pub fn parse_to_block(text: &str) -> Result<Self, DomainError> {
        let text = text.trim();
        if text.parse::<ipnet::IpNet>().is_ok() {
            let problem = "is a range of addresses, and a block is for one destination; to keep \
                           a range's clients from shortening, use `linklet ban`";
            return Err(DomainError::new(text, problem));
        }
        let domain = Self::parse(text)?;
        let name = domain.as_str();
        let is_registry = psl::suffix(name.as_bytes())
            .is_some_and(|suffix| suffix == name && suffix.typ() == Some(psl::Type::Icann));
        if (is_registry || !name.contains(['.', ':'])) && !text.starts_with("*.") {
            let problem = "is an ending that many sites share; to block them all, put *. before it";
            return Err(DomainError::new(text, problem));
        }
        Ok(domain)
    }

    fn of_address(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        })
    }

    /// A name read back from storage, which later rules must not refuse.
    pub fn from_stored(name: &str) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is an IP address, which an operator may have taken for a client's.
    pub fn is_address(&self) -> bool {
        self.0.starts_with('[') || self.0.parse::<IpAddr>().is_ok()
    }
}

fn is_dns_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=LABEL_BYTES_MAX).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    name.len() <= DOMAIN_BYTES_MAX && name.split('.').all(is_label)
}

impl DomainError {
    pub(super) fn new(text: &str, problem: &'static str) -> Self {
        Self { text: text.chars().take(QUOTED_CHARS_MAX).collect(), problem }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl Borrow<str> for Domain {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// Up to a few thousand domains, each standing for its subdomains too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DomainSet(BTreeSet<Domain>);

impl DomainSet {
    /// Whether the host, or a parent of it, is in the set. Allocates nothing.
    pub fn covers(&self, host: &str) -> bool {
        !self.is_empty() && and_parents(&canonical_host(host)).any(|name| self.0.contains(name))
    }

    /// The widest domain of the set that has `domain` as a subdomain.
    pub fn parent_of(&self, domain: &Domain) -> Option<&Domain> {
        and_parents(domain.as_str()).skip(1).filter_map(|name| self.0.get(name)).last()
    }

    pub fn insert(&mut self, domain: Domain) -> bool {
        self.0.insert(domain)
    }

    pub fn remove(&mut self, domain: &Domain) -> bool {
        self.0.remove(domain)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Domain> {
        self.0.iter()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Domain> for DomainSet {
    fn from_iter<I: IntoIterator<Item = Domain>>(domains: I) -> Self {
        Self(domains.into_iter().collect())
    }
}

/// A destination's host as a `Domain` spells it. An overlong one keeps the last labels that fit.
pub(super) fn canonical_host(host: &str) -> heapless::String<DOMAIN_BYTES_MAX> {
    let host = host.trim_end_matches('.');
    let mapped = host.strip_prefix('[').and_then(|rest| {
        rest.trim_end_matches(']').parse::<Ipv6Addr>().ok().and_then(|ip| ip.to_ipv4_mapped())
    });
    let mut canonical = heapless::String::new();
    let written = match mapped {
        Some(address) => write!(canonical, "{address}"),
        None => canonical
            .write_str(and_parents(host).find(|name| name.len() <= DOMAIN_BYTES_MAX).unwrap_or("")),
    };
    debug_assert!(written.is_ok());
    canonical.make_ascii_lowercase();
    canonical
}

/// `a.b.c`, `b.c`, `c`. The tail of an IP address is never a `Domain`, so it matches nothing.
pub(super) fn and_parents(host: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(host), |name| name.split_once('.').map(|(_, parent)| parent))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_domain_gives_the_spelling_of_a_destination() {
        for (text, expected) in [
            (" Evil.Example. ", "evil.example"),
            ("*.evil.example", "evil.example"),
            (".evil.example", "evil.example"),
            ("HTTPS://evil.example:8443/a?b=http://c.example", "evil.example"),
            ("evil.example/go?to=https://good.example", "evil.example"),
            ("BÜCHER.example", "xn--bcher-kva.example"),
            ("XN--BCHER-KVA.example", "xn--bcher-kva.example"),
            ("_a.evil。example", "_a.evil.example"),
            ("*.zip", "zip"),
            ("192.0.2.1:80", "192.0.2.1"),
            ("::ffff:192.0.2.1", "192.0.2.1"),
            ("2001:DB8:0::1", "[2001:db8::1]"),
            ("http://[2001:db8::1]/", "[2001:db8::1]"),
        ] {
            assert_eq!(Domain::parse(text).unwrap().as_str(), expected);
            assert_eq!(Domain::parse(expected).unwrap().as_str(), expected);
        }
    }

    #[test]
    fn what_is_not_one_domain_is_refused() {
        let long = "a".repeat(64) + ".example";
        let odd = ["", ".", "*", "a..b", "a b.c", "a.b\nc.d", "a.b,c.d", "me@a.b", "/etc", "10.1"];
        for text in odd.into_iter().chain(["ads.*.example", "192.0.2.0/24", "||a.b^", &long]) {
            assert!(Domain::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_ending_that_many_sites_share_is_blocked_only_with_its_star() {
        for ending in ["com", "CO.UK.", ".zip", "https://com/", "paypal"] {
            assert!(Domain::parse_to_block(ending).is_err(), "{ending}");
        }
        for text in ["*.com", " *.co.uk", "evil.co.uk", "github.io", "192.0.2.1", "2001:db8::1"] {
            assert_eq!(Domain::parse_to_block(text), Ok(Domain::parse(text).unwrap()));
        }
    }

    #[test]
    fn an_address_is_told_from_a_name_and_a_range_is_sent_to_ban() {
        let is_address = |text| Domain::parse(text).unwrap().is_address();
        assert_eq!(["192.0.2.1", "2001:db8::1", "1.example"].map(is_address), [true, true, false]);
        for range in ["192.0.2.0/24", " 2001:db8::/48"] {
            assert!(Domain::parse_to_block(range).unwrap_err().to_string().contains("linklet ban"));
        }
    }

    #[test]
    fn a_set_covers_subdomains_in_any_spelling_and_no_neighbour() {
        let set: DomainSet = ["evil.example", "bücher.example", "192.0.2.1"]
            .into_iter()
            .map(|text| Domain::parse(text).unwrap())
            .collect();
        let overlong = "a.".repeat(9000) + "evil.example";
        for host in ["A.b.EVIL.example.", "xn--bcher-kva.example", "[::ffff:c000:201]", &overlong] {
            assert!(set.covers(host), "{host}");
        }
        for host in ["notevil.example", "evil.example.org", "example", "192.0.2.11", ""] {
            assert!(!set.covers(host), "{host}");
        }
    }
}
