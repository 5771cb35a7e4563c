//! Other destinations for some of a link's visitors.
//!
//! Rules are kept as they are stored, so that a redirect reads them in place. Each is:
//!
//! ```text
//! device: u8 | country: 2 letters | the lengths of the next three: u8, u8, u16 LE
//! language | query | url
//! ```
//!
//! A condition that is not set is zero, or empty.

use percent_encoding::percent_decode;

use super::{Country, Destination, Device};

pub const RULES_MAX: usize = 16;
/// The length that BCP 47 asks implementations to allow.
const LANGUAGE_BYTES_MAX: usize = 35;
const QUERY_BYTES_MAX: usize = 255;
/// Of a visitor's query. Keeps the work per redirect bounded.
const PARAMETERS_MAX: usize = 64;
const HEAD_BYTES: usize = 7;

/// In the order in which they are tried.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules(Box<[u8]>);

/// Goes through stored rules, and allocates nothing.
#[derive(Clone, Default)]
pub struct RuleList<'a>(&'a [u8]);

#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub device: Option<Device>,
    pub country: Option<Country>,
    language: &'a [u8],
    query: &'a [u8],
    url: &'a [u8],
}

/// A rule's conditions as someone wrote them. An empty one is not set.
pub struct Conditions<'a> {
    pub device: &'a str,
    pub language: &'a str,
    pub country: &'a str,
    pub query: &'a str,
}

/// What rules ask about a visitor.
#[derive(Clone, Copy, Default)]
pub struct Traits<'a> {
    pub device: Option<Device>,
    pub language: &'a [u8],
    pub country: Option<Country>,
    /// Not decoded.
    pub query: &'a [u8],
    /// The country has yet to be read from the disk.
    pub lacks_country: bool,
}

/// The choice depends on a country that has yet to be read.
pub struct NeedsCountry;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    #[error("a link has at most {RULES_MAX} rules")]
    TooMany,
    #[error("it has no condition; give it a device, language, country or query")]
    NoCondition,
    #[error("the device must be ios, android, mobile, desktop, windows, macos or linux")]
    Device,
    #[error("the language must be one tag, such as de or pt-BR")]
    Language,
    #[error("the country must be one ISO 3166 code of two letters, such as AT or GB")]
    Country,
    #[error(
        "the query must be one name=value, such as ref=poster, of up to {QUERY_BYTES_MAX} bytes"
    )]
    Query,
}

impl Rules {
    pub fn push(&mut self, conditions: Conditions, url: &Destination) -> Result<(), RuleError> {
        let Conditions { device, language, country, query } = conditions;
        let written = [device, language, country, query].map(str::trim);
        let [device, language, country, query] = written;
        if self.iter().count() == RULES_MAX {
            return Err(RuleError::TooMany);
        } else if written == [""; 4] {
            return Err(RuleError::NoCondition);
        } else if !language.is_empty() && !is_language(language) {
            return Err(RuleError::Language);
        } else if !query.is_empty() && !is_parameter(query) {
            return Err(RuleError::Query);
        }
        let device = match device {
            "" => 0,
            name => Device::from_name(name).ok_or(RuleError::Device)? as u8,
        };
        let [first, second] = match country {
            "" => [0; 2],
            code => Country::parse(code).ok_or(RuleError::Country)?.0,
        };
        let url = url.as_str();
        let [low, high] = u16::try_from(url.len()).expect("a URL has up to 32 KiB").to_le_bytes();
        let head = [device, first, second, language.len() as u8, query.len() as u8, low, high];
        let parts = [&self.0[..], &head, language.as_bytes(), query.as_bytes(), url.as_bytes()];
        self.0 = parts.concat().into();
        Ok(())
    }

    /// Rules read back from storage, which later rules for input must not refuse.
    pub fn from_stored(bytes: &[u8]) -> Option<Self> {
        let is_url = |url: &str| Destination::from_stored(url.into()).is_some();
        let mut list = RuleList(bytes);
        let are_readable = list.all(|rule| {
            rule.country.is_none_or(|country| country.0.is_ascii())
                && rule.language.is_ascii()
                && str::from_utf8(rule.query).is_ok()
                && str::from_utf8(rule.url).is_ok_and(is_url)
        });
        (are_readable && list.is_empty()).then(|| Self(bytes.into()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn iter(&self) -> RuleList<'_> {
        RuleList(&self.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> RuleList<'a> {
    /// `bytes` came from [`Rules::as_bytes`].
    pub fn of(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn urls(self) -> impl Iterator<Item = &'a str> + Clone {
        self.map(|rule| rule.url())
    }

    pub fn ask_for_query(mut self) -> bool {
        self.any(|rule| !rule.query.is_empty())
    }

    /// The URL of the first rule whose conditions all hold.
    pub fn choose(self, visitor: &Traits) -> Result<Option<&'a str>, NeedsCountry> {
        for rule in self.filter(|rule| rule.suits_but_for_country(visitor)) {
            if rule.country.is_none() || rule.country == visitor.country {
                return Ok(Some(rule.url()));
            } else if visitor.lacks_country {
                return Err(NeedsCountry);
            }
        }
        Ok(None)
    }
}

impl<'a> Iterator for RuleList<'a> {
    type Item = Rule<'a>;

    #[inline]
    fn next(&mut self) -> Option<Rule<'a>> {
        let (head, rest) = self.0.split_first_chunk::<HEAD_BYTES>()?;
        let [device, first, second, language_bytes, query_bytes, low, high] = *head;
        let (language, rest) = rest.split_at_checked(language_bytes.into())?;
        let (query, rest) = rest.split_at_checked(query_bytes.into())?;
        let (url, rest) = rest.split_at_checked(u16::from_le_bytes([low, high]).into())?;
        let device = match device {
            0 => None,
            number => Some(*Device::ALL.get(usize::from(number) - 1)?),
        };
        self.0 = rest;
        let country = (first != 0).then_some(Country([first, second]));
        Some(Rule { device, country, language, query, url })
    }
}

impl<'a> Rule<'a> {
    pub fn url(&self) -> &'a str {
        text(self.url)
    }

    pub fn language(&self) -> Option<&'a str> {
        Some(text(self.language)).filter(|tag| !tag.is_empty())
    }

    pub fn query(&self) -> Option<&'a str> {
        Some(text(self.query)).filter(|query| !query.is_empty())
    }

    #[inline]
    fn suits_but_for_country(&self, visitor: &Traits) -> bool {
        let is_device =
            |wanted| visitor.device.is_some_and(|it| wanted == it || wanted == it.family());
        self.device.is_none_or(is_device)
            && (self.language.is_empty() || is_within(visitor.language, self.language))
            && (self.query.is_empty() || has_parameter(visitor.query, self.query))
    }
}

fn is_language(tag: &str) -> bool {
    let is_subtag = |subtag: &str| {
        (1..=8).contains(&subtag.len()) && subtag.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let first = tag.split('-').next().unwrap_or_default();
    tag.len() <= LANGUAGE_BYTES_MAX
        && (2..=3).contains(&first.len())
        && first.bytes().all(|byte| byte.is_ascii_alphabetic())
        && tag.split('-').all(is_subtag)
}

fn is_parameter(text: &str) -> bool {
    text.len() <= QUERY_BYTES_MAX
        && text.contains('=')
        && !text.starts_with(['=', '?'])
        && !text.contains(|letter: char| letter == '&' || letter.is_control())
}

/// Whether `tag` is `range`, or a narrower form of it.
fn is_within(tag: &[u8], range: &[u8]) -> bool {
    tag.split_at_checked(range.len()).is_some_and(|(start, rest)| {
        matches!(rest, [] | [b'-', ..]) && start.eq_ignore_ascii_case(range)
    })
}

fn has_parameter(mut query: &[u8], wanted: &[u8]) -> bool {
    for _ in 0..PARAMETERS_MAX {
        let end = memchr::memchr(b'&', query).unwrap_or(query.len());
        if is_same_parameter(&query[..end], wanted) {
            return true;
        }
        let Some(rest) = query.get(end + 1..) else { break };
        query = rest;
    }
    false
}

/// However either is escaped.
fn is_same_parameter(one: &[u8], other: &[u8]) -> bool {
    let is_alike = |(one, other): &(&u8, &u8)| one == other && **one != b'%';
    let alike = one.iter().zip(other).take_while(is_alike).count();
    match (&one[alike..], &other[alike..]) {
        ([], []) => true,
        (one @ [b'%' | b'+', ..], other) | (one, other @ [b'%' | b'+', ..]) => {
            decoded(one).eq(decoded(other))
        }
        _ => false,
    }
}

/// A plus is a space, escaped or not, so that either may be written for the other.
fn decoded(text: &[u8]) -> impl Iterator<Item = u8> {
    percent_decode(text).map(|byte| if byte == b'+' { b' ' } else { byte })
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("a rule's texts were strings")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules([device, language, country, query]: [&str; 4]) -> Result<Rules, RuleError> {
        let mut rules = Rules::default();
        let url = Destination::from_stored("https://a.example/".into()).unwrap();
        rules.push(Conditions { device, language, country, query }, &url).map(|()| rules)
    }

    #[test]
    fn a_language_takes_in_its_narrower_forms_only() {
        for (tag, range, is_taken) in [
            ("de-AT", "de", true),
            ("DE-at", "de-AT", true),
            ("de", "de-AT", false),
            ("del", "de", false),
            ("", "de", false),
        ] {
            assert_eq!(is_within(tag.as_bytes(), range.as_bytes()), is_taken, "{tag} {range}");
        }
    }

    #[test]
    fn a_parameter_matches_whole_in_any_place_and_spelling() {
        for (query, wanted, is_found) in [
            ("a=1&ref=mail&b", "ref=mail", true),
            ("ref=K%c3%b6ln+Nord", "ref=Köln Nord", true),
            ("r%65f=a%26b", "ref=a%26b", true),
            ("ref=c%2B%2B", "ref=c++", true),
            ("ref=", "ref=", true),
            ("ref=mails", "ref=mail", false),
            ("xref=mail&ref=Mail", "ref=mail", false),
            ("a=x%26ref=mail", "ref=mail", false),
            ("", "ref=", false),
        ] {
            assert_eq!(has_parameter(query.as_bytes(), wanted.as_bytes()), is_found, "{query}");
        }
    }

    #[test]
    fn a_condition_that_could_never_hold_is_refused() {
        for (conditions, error) in [
            (["", " ", "", ""], RuleError::NoCondition),
            (["iphone", "", "", ""], RuleError::Device),
            (["", "german", "", ""], RuleError::Language),
            (["", "de,fr", "", ""], RuleError::Language),
            (["", "de_AT", "", ""], RuleError::Language),
            (["", "", "UK", ""], RuleError::Country),
            (["", "", "", "ref"], RuleError::Query),
            (["", "", "", "?ref=a"], RuleError::Query),
            (["", "", "", "a=1&b=2"], RuleError::Query),
        ] {
            assert_eq!(rules(conditions), Err(error), "{conditions:?}");
        }
    }

    #[test]
    fn stored_rules_read_back_and_no_part_of_them_does() {
        let rules = rules(["iOS", "de-AT", "at", "a=é"]).unwrap();
        let bytes = rules.as_bytes();
        assert_eq!(bytes, "\x01AT\x05\x04\x12\0de-ATa=éhttps://a.example/".as_bytes());
        assert_eq!(Rules::from_stored(bytes).as_ref(), Some(&rules));
        assert!((1..bytes.len()).all(|end| Rules::from_stored(&bytes[..end]).is_none()));
    }
}
