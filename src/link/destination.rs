//! Where a link leads.

mod slips;

use icu_properties::CodePointSetData;
use icu_properties::props::{DefaultIgnorableCodePoint, EmojiComponent, JoinControl};
use url::{Host, ParseError, Position, Url};

pub const DESTINATION_BYTES_MAX: usize = 32 * 1024;
/// Schemes that a number may follow, which is then no port.
const NUMBER_SCHEMES: [&str; 12] = [
    "tel",
    "sms",
    "fax",
    "callto",
    "facetime",
    "sip",
    "skype",
    "geo",
    "mailto",
    "urn",
    "data",
    "javascript",
];

/// A URL as the WHATWG standard serialises it: ASCII without control characters, so it is safe
/// in a `Location` header.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Destination(String);

/// What an instance accepts as a destination.
#[derive(Clone, Debug)]
pub struct DestinationRules {
    /// Lower case.
    pub schemes: Vec<String>,
    /// The instance's own address: a link to it could loop.
    pub base_url: Url,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DestinationError {
    #[error("the URL is empty; send one such as https://example.com/page")]
    Empty,
    #[error("the URL is longer than {0} bytes")]
    TooLong(usize),
    #[error("the URL has a line break inside; send one URL, on one line")]
    LineBreak,
    #[error("that is not a web address; send one such as https://example.com/page")]
    NoAddress,
    #[error("the URL is not valid: {0}")]
    Malformed(#[from] ParseError),
    #[error("\"{scheme}:\" links are not accepted here, only {allowed}")]
    Scheme { scheme: String, allowed: String },
    #[error("the URL has a user name or password, which can disguise its host; leave them out")]
    Credentials,
    #[error("the URL points to this shortener; send the address that it should lead to")]
    OwnUrl,
    #[error(transparent)]
    Slip(#[from] slips::Slip),
}

impl Destination {
    /// Reads a URL as a person would paste or type it, and keeps any that can be read.
    pub fn parse(text: &str, rules: &DestinationRules) -> Result<Self, DestinationError> {
        let text = text.trim_matches(is_blank);
        if text.is_empty() {
            return Err(DestinationError::Empty);
        }
        if text.len() > DESTINATION_BYTES_MAX {
            return Err(DestinationError::TooLong(DESTINATION_BYTES_MAX));
        }
        // The standard would drop it, and so join two lines into a URL that nobody meant.
        if memchr::memchr2(b'\r', b'\n', text.as_bytes()).is_some() {
            return Err(DestinationError::LineBreak);
        }
        let url = match Url::parse(text) {
            Ok(url) if !rules.is_host_and_port(&url) => url,
            Ok(_) | Err(ParseError::RelativeUrlWithoutBase) => rules.parse_without_scheme(text)?,
            Err(error) => return Err(error.into()),
        };
        rules.check(&url)?;
        Self::from_stored(url.into()).ok_or(DestinationError::TooLong(DESTINATION_BYTES_MAX))
    }

    /// Like `parse`, but refuses more than a URL. Only a person at a form can be asked about a space.
    pub fn parse_new(
        text: &str,
        rules: &DestinationRules,
        is_from_a_page: bool,
    ) -> Result<Self, DestinationError> {
        let parsed = Self::parse(text, rules);
        let text = text.trim_matches(is_blank);
        let slip = match &parsed {
            // Other schemes have their own idea of a space.
            Ok(url) if !url.is_web() => None,
            Ok(_) => slips::in_text(text, is_from_a_page),
            Err(DestinationError::TooLong(_) | DestinationError::LineBreak) => None,
            Err(_) => slips::behind_failure(text, |word| Self::parse(word, rules).is_ok()),
        };
        slip.map_or(parsed, |slip| Err(slip.into()))
    }

    /// Refuses a host that nobody can have meant. A link that has one already is left alone.
    pub fn check_host(&self) -> Result<(), DestinationError> {
        let slip =
            self.host().filter(|_| self.is_web()).and_then(|host| slips::in_host(host, &self.0));
        slip.map_or(Ok(()), |slip| Err(slip.into()))
    }

    fn is_web(&self) -> bool {
        slips::starts_url(&self.0)
    }

    /// A destination read back from storage, which later settings must not refuse.
    pub fn from_stored(text: String) -> Option<Self> {
        let printable = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
        (printable && (1..=DESTINATION_BYTES_MAX).contains(&text.len())).then_some(Self(text))
    }

    /// The parts of a serialised `destination` with `query` added before its fragment.
    pub fn with_query<'a>(destination: &'a [u8], query: &'a [u8]) -> [&'a [u8]; 4] {
        let fragment_at = memchr::memchr(b'#', destination).unwrap_or(destination.len());
        let (start, fragment) = destination.split_at(fragment_at);
        let joint: &[u8] = match memchr::memchr(b'?', start) {
            _ if query.is_empty() => b"",
            None => b"?",
            Some(at) if at + 1 == start.len() || start.ends_with(b"&") => b"",
            Some(_) => b"&",
        };
        [start, joint, query, fragment]
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn host(&self) -> Option<&str> {
        host_of(&self.0)
    }

    /// Whether a user name or password stands before the host. Only an admin may mean that.
    pub fn has_user(&self) -> bool {
        after_scheme(&self.0).is_some_and(|rest| without_user(rest).len() < rest.len())
    }
}

fn after_scheme(destination: &str) -> Option<&str> {
    destination[destination.bytes().position(|byte| byte == b':')?..].strip_prefix("://")
}

/// What follows a serialised destination's `//`, from its host on.
pub(super) fn without_user(rest: &str) -> &str {
    match rest.bytes().position(|byte| matches!(byte, b'@' | b'/' | b'?' | b'#')) {
        Some(at) if rest.as_bytes()[at] == b'@' => &rest[at + 1..],
        _ => rest,
    }
}

/// The host of a serialised destination, without parsing it again or allocating.
pub fn host_of(destination: &str) -> Option<&str> {
    let rest = without_user(after_scheme(destination)?);
    let end = match rest.starts_with('[') {
        true => rest.find(']')? + 1,
        false => rest
            .bytes()
            .position(|byte| matches!(byte, b':' | b'/' | b'?' | b'#'))
            .unwrap_or(rest.len()),
    };
    Some(&rest[..end]).filter(|host| !host.is_empty())
}

/// Space, or what apps put unseen around a link. An emoji's unseen last parts are its own.
pub fn is_blank(character: char) -> bool {
    if character.is_ascii() {
        return character <= ' ';
    }
    let ends_emoji = CodePointSetData::new::<EmojiComponent>().contains(character)
        && !CodePointSetData::new::<JoinControl>().contains(character);
    let is_unseen = CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character);
    character.is_whitespace() || (is_unseen && !ends_emoji)
}

impl DestinationRules {
    fn check(&self, url: &Url) -> Result<(), DestinationError> {
        if !self.allows(url.scheme()) {
            let scheme = url.scheme().chars().take(32).collect();
            return Err(DestinationError::Scheme { scheme, allowed: self.schemes.join(", ") });
        }
        // As in `https://example.com write to me@example.org`.
        if url[Position::BeforeUsername..Position::BeforeHost].contains("%20") {
            return Err(DestinationError::Credentials);
        }
        if self.is_own(url) {
            return Err(DestinationError::OwnUrl);
        }
        Ok(())
    }

    /// The standard reads `example.com:8443/x` as a URL of the scheme `example.com`.
    fn is_host_and_port(&self, url: &Url) -> bool {
        let port = url.path().split('/').next().unwrap_or_default();
        let is_scheme = self.allows(url.scheme()) || NUMBER_SCHEMES.contains(&url.scheme());
        (url.scheme().contains('.') || !is_scheme) && port.parse::<u16>().is_ok()
    }

    fn parse_without_scheme(&self, text: &str) -> Result<Url, DestinationError> {
        let text = text.strip_prefix("//").unwrap_or(text);
        let under = |scheme| {
            Url::parse(&format!("{scheme}://{text}")).map_err(|_| DestinationError::NoAddress)
        };
        let url = under("https")?;
        match url.host() {
            _ if text.starts_with(['/', '\\', '.']) => Err(DestinationError::NoAddress),
            // Without a scheme, that is an e-mail address.
            _ if url.authority().contains('@') => Err(DestinationError::Credentials),
            Some(Host::Domain(name)) if name.trim_matches('.').contains('.') => Ok(url),
            // No public certificate has a name of one label, so such a host seldom speaks https.
            Some(Host::Domain(name)) if url.port().is_some() => {
                if name != "localhost" && self.allows("http") { under("http") } else { Ok(url) }
            }
            Some(Host::Domain(name)) if text.to_lowercase().starts_with(&format!("{name}:443")) => {
                Ok(url)
            }
            // The standard reads "42" and "1.5" as addresses too.
            Some(Host::Ipv4(address)) if text.starts_with(&address.to_string()) => Ok(url),
            Some(Host::Ipv6(_)) => Ok(url),
            _ => Err(DestinationError::NoAddress),
        }
    }

    fn allows(&self, scheme: &str) -> bool {
        self.schemes.iter().any(|allowed| allowed == scheme)
    }

    fn is_own(&self, url: &Url) -> bool {
        let base = &self.base_url;
        let same_host = match (url.domain(), base.domain()) {
            _ if is_loopback(url) && is_loopback(base) => true,
            (Some(one), Some(other)) => one.trim_end_matches('.') == other.trim_end_matches('.'),
            _ => url.host() == base.host(),
        };
        let below_base = url
            .path()
            .strip_prefix(base.path().trim_end_matches('/'))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        // http and https on their default ports are one site.
        matches!(url.scheme(), "http" | "https")
            && same_host
            && url.port() == base.port()
            && below_base
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_under(base_url: &str, text: &str) -> Result<String, DestinationError> {
        let schemes = ["http", "https", "mailto"].map(String::from).into();
        let rules = DestinationRules { schemes, base_url: base_url.parse().unwrap() };
        Destination::parse(text, &rules).map(|destination| destination.0)
    }

    fn parse(text: &str) -> Result<String, DestinationError> {
        parse_under("https://sho.rt", text)
    }

    #[test]
    fn what_is_typed_without_a_scheme_must_look_like_an_address() {
        assert_eq!(parse("192.0.2.1:81/x").unwrap(), "https://192.0.2.1:81/x");
        assert_eq!(parse("localhost:3000").unwrap(), "https://localhost:3000/");
        assert_eq!(parse("\u{a0}//example.com/a\u{a0}").unwrap(), "https://example.com/a");
        for text in ["42", "1.5", "/index.html", "./a.b", "hello."] {
            assert_eq!(parse(text), Err(DestinationError::NoAddress), "{text}");
        }
    }

    #[test]
    fn a_name_and_a_number_are_a_host_and_port_unless_the_name_is_a_scheme() {
        for (text, url) in [
            ("grafana:3000/d/1", "http://grafana:3000/d/1"),
            ("Build_Box:80?a", "http://build_box/?a"),
            ("wiki:443/a", "https://wiki/a"),
            ("mailto:80", "mailto:80"),
        ] {
            assert_eq!(parse(text).unwrap(), url);
        }
        for text in ["tel:5550", "javascript:1/alert(1)", "grafana:70000"] {
            assert!(matches!(parse(text), Err(DestinationError::Scheme { .. })), "{text}");
        }
    }

    #[test]
    fn a_listed_scheme_is_accepted() {
        assert_eq!(parse("mailto:a@example.org").unwrap(), "mailto:a@example.org");
    }

    #[test]
    fn every_spelling_of_the_shortener_itself_is_refused() {
        for text in ["http://sho.rt/a", "SHO.RT./a", "https://sho.rt:443"] {
            assert_eq!(parse(text), Err(DestinationError::OwnUrl), "{text}");
        }
        let own = parse_under("http://127.0.0.1:8080", "http://localhost:8080/a");
        assert_eq!(own, Err(DestinationError::OwnUrl));
    }

    #[test]
    fn the_rest_of_the_site_is_a_destination_when_the_base_has_a_path() {
        let parse = |text| parse_under("https://example.com/s", text);
        assert!(parse("https://example.com/shop").is_ok());
        assert_eq!(parse("https://example.com/s/abc"), Err(DestinationError::OwnUrl));
    }

    #[test]
    fn the_size_limit_applies_after_escaping() {
        let with_path = |path: String| parse(&format!("https://example.com/{path}"));
        let room = DESTINATION_BYTES_MAX - "https://example.com/".len();
        assert_eq!(with_path("a".repeat(room)).unwrap().len(), DESTINATION_BYTES_MAX);
        let too_long = Err(DestinationError::TooLong(DESTINATION_BYTES_MAX));
        assert_eq!(with_path("a".repeat(room + 1)), too_long);
        assert_eq!(with_path("é".repeat(room / 4)), too_long);
    }

    #[test]
    fn a_forwarded_query_joins_the_destinations_own() {
        for (destination, location) in [
            ("https://a.example/", "https://a.example/?q=1"),
            ("https://a.example/?", "https://a.example/?q=1"),
            ("https://a.example/?a=why?", "https://a.example/?a=why?&q=1"),
            ("https://a.example/#/page?a", "https://a.example/?q=1#/page?a"),
        ] {
            let parts = Destination::with_query(destination.as_bytes(), b"q=1");
            assert_eq!(parts.concat(), location.as_bytes());
        }
    }

    #[test]
    fn the_host_is_found_without_parsing() {
        assert_eq!(host_of("https://a.example:81/x:y"), Some("a.example"));
        assert_eq!(host_of("http://[2001:db8::1]:81/"), Some("[2001:db8::1]"));
        assert_eq!(host_of("ftp://a.example:b%40c@d.example:81/@e"), Some("d.example"));
        assert_eq!(host_of("https://a.example/@b"), Some("a.example"));
        assert_eq!(host_of("mailto:a@example.org"), None);
    }
}
