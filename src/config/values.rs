//! The values that settings take, each read the same way from a flag, a variable or the file.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use bytesize::{ByteSize, GIB, MIB};
use ipnet::IpNet;
use serde::de::{self, Deserialize, Deserializer};
use url::{Host, Url};

use super::declare::Kind;
use crate::abuse::{Domain, DomainSet, Mode};
use crate::admission::Challenge;
use crate::http::ListenAddress;
use crate::store::{Role, is_person_name};

/// Makes kinds of types that the program uses just as serde reads them.
macro_rules! plain_values {
    ($($name:ty),*) => {$(
        impl Kind for $name {
            type Value = Self;

            fn value(self, _: &Path) -> Self {
                self
            }
        }
    )*};
}

plain_values!(bool, Mode, WarningPage);

/// Which links get a page before their redirect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WarningPage {
    Off,
    Flagged,
    /// Those too that were made without a key.
    Anonymous,
}

impl Kind for PathBuf {
    type Value = Self;

    fn value(self, folder: &Path) -> Self {
        folder.join(self)
    }
}

impl<K: Kind> Kind for Vec<K> {
    type Value = Vec<K::Value>;

    fn value(self, folder: &Path) -> Self::Value {
        self.into_iter().map(|item| item.value(folder)).collect()
    }
}

/// Defines a kind by the function that reads it from text.
macro_rules! text_value {
    ($name:ident($inner:ty), $parse:expr) => {
        #[derive(Clone)]
        pub struct $name(pub $inner);

        impl Kind for $name {
            type Value = $inner;

            fn value(self, _: &Path) -> $inner {
                self.0
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let parse: fn(&str) -> Result<$inner, String> = $parse;
                parse(text.trim()).map(Self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Text(Self::from_str))
            }
        }
    };
}

/// Parses inside the visitor, so that an error points at the value and not at its list.
struct Text<T>(fn(&str) -> Result<T, String>);

impl<T> Text<T> {
    /// With what the setting says of a text that it can't read, which has an example.
    fn unquoted<E: de::Error>(&self, found: de::Unexpected<'_>) -> E {
        let error = E::invalid_type(found, self);
        match self.0("") {
            Err(advice) if advice.starts_with("write") => {
                E::custom(format!("{}; {advice}", error.to_string().trim_end()))
            }
            _ => error,
        }
    }
}

impl<T> de::Visitor<'_> for Text<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("text in quotes")
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<T, E> {
        Err(self.unquoted(de::Unexpected::Bool(flag)))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        Err(self.unquoted(de::Unexpected::Signed(number)))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

text_value!(Listen(ListenAddress), |text| text.parse().map_err(|error| format!("{error}")));

text_value!(DomainName(Domain), |text| Domain::parse(text).map_err(|error| error.to_string()));

text_value!(Memory(usize), |text| {
    let ByteSize(bytes) = text.parse().map_err(|_| "write a size such as \"32MiB\"")?;
    match (16 * MIB..=4 * GIB).contains(&bytes) {
        true => usize::try_from(bytes).map_err(|error| error.to_string()),
        false => Err("memory must be from 16MiB to 4GiB".into()),
    }
});

text_value!(DiskSize(u64), |text| match text.parse() {
    Ok(ByteSize(bytes)) if bytes >= MIB => Ok(bytes),
    Ok(_) => Err("it must be at least 1MiB".into()),
    Err(_) => Err("write a size such as \"256MiB\"".into()),
});

text_value!(ChallengeMode(Challenge), |text| match text {
    "auto" => Ok(Challenge::Auto),
    "always" => Ok(Challenge::Always),
    "off" => Ok(Challenge::Off),
    _ => Err("write \"auto\", \"always\" or \"off\"".into()),
});

text_value!(Bytes(Option<NonZeroU64>), |text| match text.parse() {
    _ if text == "off" => Ok(None),
    Ok(ByteSize(bytes @ 1..)) if bytes < 4 * GIB => Ok(NonZeroU64::new(bytes)),
    _ => Err("write a size under 4GiB, such as \"2500KiB\", or \"off\" for no limit".into()),
});

text_value!(Span(Duration), |text| {
    humantime::parse_duration(text)
        .map_err(|error| format!("{error}; write a duration such as \"30s\", \"5m\" or \"90d\""))
});

text_value!(Interval(Duration), |text| match text.parse()? {
    Span(span) if span >= Duration::from_secs(1) => Ok(span),
    _ => Err("it must be at least \"1s\"".into()),
});

text_value!(WebUrl(Url), |text| {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("write a whole URL, starting with https:// or http://".into())
});

// As a `mailto:` URL, or that of a page.
text_value!(Contact(Url), |text| {
    let mailbox = text.strip_prefix("mailto:").unwrap_or(text);
    let is_mailbox = mailbox.split_once('@').is_some_and(|(name, host)| {
        !name.is_empty() && host.contains('.') && !mailbox.contains([' ', '<', '>', ':', '?', '#'])
    });
    let url = match is_mailbox {
        true => Url::parse(&format!("mailto:{mailbox}")).ok(),
        false => text.parse().ok().map(|WebUrl(url)| url),
    };
    url.ok_or("write an e-mail address, or the whole URL of a contact page".into())
});

text_value!(SigningKey(Vec<u8>), |text| {
    let key = match text.strip_prefix("whsec_") {
        Some(encoded) => (STANDARD_PAD_INDIFFERENT.decode(encoded))
            .map_err(|_| "what follows whsec_ in `secret` must be base64")?,
        None => text.into(),
    };
    if key.is_empty() {
        return Err("write a long random text, or leave `secret` out".into());
    }
    Ok(key)
});

text_value!(BaseUrl(Url), |text| {
    let WebUrl(url) = text.parse()?;
    let plain = url.query().is_none() && url.fragment().is_none() && !url.authority().contains('@');
    plain.then_some(url).ok_or("a base URL has a host and perhaps a path, but no more".into())
});

text_value!(Proxy(IpNet), |text| {
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(|address| address.to_canonical().into()))
        .map_err(|_| "write an address or a range, such as \"127.0.0.1\" or \"10.0.0.0/8\"".into())
});

text_value!(Scheme(String), |text| {
    Url::parse(&format!("{text}://host"))
        .ok()
        .map(|url| url.scheme().to_owned())
        .filter(|scheme| scheme.eq_ignore_ascii_case(text))
        .ok_or("write a scheme without its colon, such as \"mailto\"".into())
});

// In lower case.
text_value!(HeaderName(String), |text| {
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    match !text.is_empty() && text.bytes().all(is_name) {
        true => Ok(text.to_ascii_lowercase()),
        false => Err("write a header's name alone, with no colon or space".into()),
    }
});

text_value!(PersonName(String), |text| match is_person_name(text) {
    true => Ok(text.into()),
    false => Err("write one name as the proxy sends it, such as \"me@example.com\"".into()),
});

text_value!(RoleName(Role), str::parse);

text_value!(MetricsListen(SocketAddr), |text| match text.parse()? {
    Listen(ListenAddress::Tcp(address)) if address.ip().is_loopback() => Ok(address),
    _ => Err("metrics are served on loopback only, such as \"127.0.0.1:9180\"".into()),
});

text_value!(TcpListen(SocketAddr), |text| match text.parse() {
    Ok(ListenAddress::Tcp(address)) => Ok(address),
    _ => Err("write an IP address and a port, such as \"[::]:443\" or \"0.0.0.0:80\"".into()),
});

text_value!(Mailbox(String), |text| match text.parse() {
    Ok(Contact(url)) if url.scheme() == "mailto" && !text.contains(',') => Ok(url.path().into()),
    _ => Err("write one e-mail address, such as \"me@example.com\"".into()),
});

text_value!(AcmeDirectory(Url), |text| {
    let is_loopback = |url: &Url| match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        _ => false,
    };
    let url = text.parse().ok().map(|WebUrl(url)| url);
    url.filter(|url| {
        (url.scheme() == "https" || is_loopback(url)) && !url.authority().contains('@')
    })
    .ok_or("write the URL of the authority's directory, starting with https://".into())
});

#[derive(Clone, serde::Deserialize)]
#[serde(transparent)]
pub struct Domains(Vec<DomainName>);

impl Kind for Domains {
    type Value = DomainSet;

    fn value(self, _: &Path) -> DomainSet {
        self.0.into_iter().map(|name| name.0).collect()
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(try_from = "i64", bound = "T: TryFrom<i64>")]
pub struct Between<T, const MIN: i64, const MAX: i64>(T);

impl<T: TryFrom<i64>, const MIN: i64, const MAX: i64> Kind for Between<T, MIN, MAX> {
    type Value = T;

    fn value(self, _: &Path) -> T {
        self.0
    }
}

impl<T: TryFrom<i64>, const MIN: i64, const MAX: i64> TryFrom<i64> for Between<T, MIN, MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        match T::try_from(number) {
            Ok(value) if (MIN..=MAX).contains(&number) => Ok(Self(value)),
            _ => Err(format!("write a whole number from {MIN} to {MAX}")),
        }
    }
}

impl<T: TryFrom<i64>, const MIN: i64, const MAX: i64> FromStr for Between<T, MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().unwrap_or(MIN - 1).try_into()
    }
}

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(try_from = "i64")]
pub struct RedirectStatus(pub u16);

impl Kind for RedirectStatus {
    type Value = u16;

    fn value(self, _: &Path) -> u16 {
        self.0
    }
}

impl TryFrom<i64> for RedirectStatus {
    type Error = &'static str;

    fn try_from(status: i64) -> Result<Self, Self::Error> {
        match status {
            301 | 302 | 307 | 308 => Ok(Self(status as u16)),
            _ => Err("a redirect's status is 301, 302, 307 or 308"),
        }
    }
}

/// A number of requests, or None for `"off"`.
#[derive(Clone, Copy)]
pub struct Rate(pub Option<NonZeroU32>);

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RateVisitor)
    }
}

struct RateVisitor;

impl de::Visitor<'_> for RateVisitor {
    type Value = Rate;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a number from 1 to {}, or \"off\" for no limit", u32::MAX)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Rate, E> {
        match u32::try_from(number).ok().and_then(NonZeroU32::new) {
            Some(rate) => Ok(Rate(Some(rate))),
            None => Err(E::invalid_value(de::Unexpected::Signed(number), &self)),
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Rate, E> {
        match text {
            "off" => Ok(Rate(None)),
            _ => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
        }
    }
}
