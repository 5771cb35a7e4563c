//! One link's top referrers, and the host name in a `Referer` header.

use serde::{Deserialize, Serialize};

const HOSTS_MAX: usize = 6;
const HOST_BYTES_MAX: usize = 64;
/// Shared by a link's hosts: six of 21 bytes, or fewer long ones.
const NAMES_BYTES_MAX: usize = 128;
/// The longest name that DNS allows, and a port.
const AUTHORITY_BYTES_MAX: usize = 253 + 6;

/// The heaviest hosts of a stream. A host that finds no room takes the lightest one's place and
/// weight, but only once as many clicks have been turned away as that one weighs. So a long tail
/// can't churn the list, and a host that turns busy late still gets in.
#[derive(Clone, Default)]
pub struct Referrers {
    /// Each host's length in `names`, and its count.
    hosts: heapless::Vec<(u8, Count), HOSTS_MAX, u8>,
    names: heapless::Vec<u8, NAMES_BYTES_MAX, u8>,
    turned_away: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Count {
    /// Clicks since the host got its place.
    pub clicks: u32,
    /// `clicks`, plus the weight of the host that it displaced.
    weight: u32,
}

impl Referrers {
    pub fn count(&mut self, host: &[u8]) {
        let known = self.iter().position(|(name, _)| name == host);
        if let Some(place) = known {
            let count = &mut self.hosts[place].1;
            count.clicks = count.clicks.saturating_add(1);
            count.weight = count.weight.saturating_add(1);
            return;
        }
        let mut inherited = 0;
        // Each turn removes a host, and any one fits an empty list.
        while !self.push(host, Count { clicks: 1, weight: u32::saturating_add(inherited, 1) }) {
            let weights = self.hosts.iter().map(|(_, count)| count.weight);
            match weights.zip(0..).min() {
                Some((weight, place)) if weight <= self.turned_away => {
                    self.remove(place);
                    inherited = weight;
                }
                _ => {
                    self.turned_away = self.turned_away.saturating_add(1);
                    return;
                }
            }
        }
        self.turned_away = 0;
    }

    /// False if there is no room.
    pub fn push(&mut self, host: &[u8], count: Count) -> bool {
        !self.hosts.is_full()
            && self.names.extend_from_slice(host).is_ok()
            && self.hosts.push((host.len() as u8, count)).is_ok()
    }

    fn remove(&mut self, place: usize) {
        let start: usize = self.hosts[..place].iter().map(|&(bytes, _)| usize::from(bytes)).sum();
        let (bytes, _) = self.hosts.remove(place);
        self.names.drain(start..start + usize::from(bytes));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Count)> {
        self.hosts.iter().scan(self.names.as_slice(), |rest, &(bytes, count)| {
            Some((rest.split_off(..usize::from(bytes))?, count))
        })
    }

    pub fn clicks(&self) -> u64 {
        self.hosts.iter().map(|(_, count)| u64::from(count.clicks)).sum()
    }
}

/// The header's host in lower case, without `www.`; of a very long one, the last labels.
/// Anyone can send any header, so what is no plausible host name is no referrer. Nor is an IP
/// address, which may be the visitor's own.
pub fn host_of(referer: &[u8]) -> Option<heapless::Vec<u8, HOST_BYTES_MAX>> {
    let scheme_bytes = referer.iter().take(16).position(|&byte| byte == b':')?;
    let rest = referer[scheme_bytes..].strip_prefix(b"://")?;
    let rest = &rest[..rest.len().min(AUTHORITY_BYTES_MAX + 1)];
    let authority = &rest[..memchr::memchr3(b'/', b'?', b'#', rest).unwrap_or(rest.len())];
    if authority.len() > AUTHORITY_BYTES_MAX {
        return None;
    }
    let host = authority.rsplit(|&byte| byte == b'@').next()?.split(|&byte| byte == b':').next()?;
    let mut host = host.strip_suffix(b".").unwrap_or(host);
    if host.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"www.")) {
        host = &host[4..];
    }
    while host.len() > HOST_BYTES_MAX {
        host = &host[memchr::memchr(b'.', host)? + 1..];
    }
    let is_label = |label: &[u8]| {
        label.first().is_some_and(u8::is_ascii_alphanumeric)
            && label.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    };
    let top_level = &host[memchr::memrchr(b'.', host)? + 1..];
    let plausible = top_level.first().is_some_and(u8::is_ascii_alphabetic)
        && host.split(|&byte| byte == b'.').all(is_label);
    plausible.then(|| host.iter().map(u8::to_ascii_lowercase).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(referer: &str) -> Option<String> {
        host_of(referer.as_bytes()).map(|host| String::from_utf8(host.to_vec()).unwrap())
    }

    #[test]
    fn a_referrer_is_reduced_to_its_host() {
        for referer in [
            "https://example.com",
            "HTTP://WWW.Example.COM.:8080/a?b#c",
            "https://user:secret@example.com/x@y.org",
            "https://example.com?next=https://other.org/",
            &format!("https://{}.example.com/{}", "a".repeat(60), "b".repeat(9000)),
        ] {
            assert_eq!(host(referer).as_deref(), Some("example.com"), "{referer}");
        }
        assert_eq!(host("android-app://com.slack/").as_deref(), Some("com.slack"));
    }

    #[test]
    fn what_is_no_host_name_is_no_referrer() {
        let long = format!("https://{}com/", "a.".repeat(200));
        let odd = ["<b>.com", "=1+1.com", "-a.com", "a..com", "é.com", "a b.com", "localhost", ""];
        let addresses = ["203.0.113.9", "[2001:db8::1]:80"];
        for name in odd.into_iter().chain(addresses) {
            assert_eq!(host(&format!("https://{name}/")), None, "{name}");
        }
        for referer in ["", "about:blank", "example.com", &long] {
            assert_eq!(host(referer), None, "{referer}");
        }
    }

    #[test]
    fn a_host_that_turns_busy_late_gets_in_through_a_long_tail() {
        let mut referrers = Referrers::default();
        let mut random = fastrand::Rng::with_seed(1);
        for click in 0..600 {
            referrers.count(format!("early{}.org", click % 6).as_bytes());
        }
        for click in 0..9000 {
            let tail = format!("{}{click}.org", "t".repeat(random.usize(1..20)));
            referrers.count(if random.u8(..3) == 0 { b"late.org" } else { tail.as_bytes() });
        }
        let (name, count) = referrers.iter().max_by_key(|(_, count)| count.clicks).unwrap();
        assert_eq!(name, b"late.org");
        assert!((2500..3100).contains(&count.clicks), "{}", count.clicks);
    }
}
