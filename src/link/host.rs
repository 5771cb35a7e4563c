//! The name of a domain that short links are on, and a code on such a domain.

use std::fmt;

use super::{DomainId, is_blank};

const HOST_BYTES_MAX: usize = 253;

/// In lower case and punycode, with no port and no dot at its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(Box<str>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a domain is a name such as go.example: no path, no wildcard and no IP address")]
pub struct HostError;

/// What tells a link from every other. A bare code is one on `base_url`'s domain.
#[derive(Clone, Copy)]
pub struct Slug<'a> {
    pub domain: Option<DomainId>,
    pub code: &'a str,
}

impl Host {
    /// Takes a name as people paste it, also as a site's address.
    pub fn parse(text: &str) -> Result<Self, HostError> {
        match Self::split(text) {
            Some((host, "" | "/")) => Ok(host),
            _ => Err(HostError),
        }
    }

    /// The host of an address with or without its scheme, and what follows the host and any port.
    pub fn split(address: &str) -> Option<(Self, &str)> {
        let address = address.trim_matches(is_blank);
        let after_scheme = address.split_once("://").filter(|parts| !parts.0.contains('/'));
        let address = after_scheme.map_or(address, |parts| parts.1);
        let (authority, rest) =
            address.split_at(address.find(['/', '?', '#']).unwrap_or(address.len()));
        let (name, port) = authority.split_once(':').unwrap_or((authority, ""));
        let Ok(url::Host::Domain(name)) = url::Host::parse(name) else { return None };
        let name = name.strip_suffix('.').unwrap_or(&name);
        let is_label = |label: &str| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
            (1..=63).contains(&label.len()) && label.bytes().all(is_allowed)
        };
        let is_valid = name.len() <= HOST_BYTES_MAX
            && name.split('.').all(is_label)
            && port.bytes().all(|byte| byte.is_ascii_digit());
        is_valid.then(|| (Self(name.into()), rest))
    }

    pub fn from_stored(name: &str) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl<'a, Text: AsRef<str> + ?Sized> From<&'a Text> for Slug<'a> {
    fn from(code: &'a Text) -> Self {
        Self { domain: None, code: code.as_ref() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_the_same_however_it_is_pasted() {
        for text in ["go.example", " GO.Example. ", "https://go.example/", "go.example:8443"] {
            assert_eq!(Host::parse(text).unwrap().as_str(), "go.example", "{text}");
        }
        assert_eq!(Host::parse("bücher.example").unwrap().as_str(), "xn--bcher-kva.example");
        assert_eq!(Host::parse("go").unwrap().as_str(), "go");
        let wrong = [
            "",
            ".",
            "a..b",
            "*.example",
            "go.example/s",
            "192.0.2.1",
            "[::1]",
            "a b",
            "a@b",
            "a:b",
        ];
        for text in wrong {
            assert_eq!(Host::parse(text), Err(HostError), "{text}");
        }
    }
}
