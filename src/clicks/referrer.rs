//! The host name in a `Referer` header.

pub const HOST_BYTES_MAX: usize = 64;
/// The longest name that DNS allows, and a port.
const AUTHORITY_BYTES_MAX: usize = 253 + 6;

pub type HostName = heapless::Vec<u8, HOST_BYTES_MAX, u8>;

/// The header's host in lower case, without `www.`; of a very long one, the last labels.
/// Anyone can send any header, so what is no plausible host name is no referrer. Nor is an IP
/// address, which may be the visitor's own.
pub fn host_of(referer: &[u8]) -> Option<HostName> {
    let scheme_bytes = referer.iter().take(16).position(|&byte| byte == b':')?;
    let rest = referer[scheme_bytes..].strip_prefix(b"://")?;
    let rest = &rest[..rest.len().min(AUTHORITY_BYTES_MAX + 1)];
    let authority = &rest[..memchr::memchr3(b'/', b'?', b'#', rest).unwrap_or(rest.len())];
    if authority.len() > AUTHORITY_BYTES_MAX {
        return None;
    }
    let host = &authority[memchr::memrchr(b'@', authority).map_or(0, |at| at + 1)..];
    let host = &host[..memchr::memchr(b':', host).unwrap_or(host.len())];
    let mut host = host.strip_suffix(b".").unwrap_or(host);
    if host.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"www.")) {
        host = &host[4..];
    }
    while host.len() > HOST_BYTES_MAX {
        host = &host[memchr::memchr(b'.', host)? + 1..];
    }
    let top_level = &host[memchr::memrchr(b'.', host)? + 1..];
    let mut name = HostName::from_slice(host).ok()?;
    let (mut is_plausible, mut before) = (top_level.first()?.is_ascii_alphabetic(), b'.');
    for byte in &mut name {
        // A label starts with a letter or a digit.
        is_plausible &=
            byte.is_ascii_alphanumeric() || (before != b'.' && matches!(byte, b'-' | b'_' | b'.'));
        before = *byte;
        byte.make_ascii_lowercase();
    }
    is_plausible.then_some(name)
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
}
