//! The parts of a host, and the skeletons that make look-alike names equal.

use std::borrow::Cow;
use std::net::Ipv4Addr;

use icu_properties::CodePointMapData;
use icu_properties::props::GeneralCategory;

/// A skeleton ends with the word that reaches this length, so that a random tail changes nothing.
const SKELETON_CHARS_ENOUGH: usize = 10;
/// Longer than nearly any dictionary word: `photography...` names must stay apart.
const SKELETON_CHARS_MAX: usize = 16;
const SKELETON_CHARS_MIN: usize = 3;
const WORD_CHARS_MIN: usize = 3;
/// Of a longer name, the first two and the last two: a random part may be at either end.
const WORDS_MAX: usize = 4;

/// A host, split by the Public Suffix List.
#[derive(Debug, PartialEq)]
pub struct Site<'a> {
    /// What somebody registered: `example.co.uk`, `someone.github.io`, or an IP address.
    pub domain: &'a str,
    /// The domain's first label; empty for an IP address.
    pub label: &'a str,
    /// What precedes the domain, less `www`.
    pub subdomain: &'a str,
    pub has_www: bool,
    /// A suffix under which a company hands out names, such as `github.io`.
    pub shared_host: Option<&'a str>,
}

impl<'a> Site<'a> {
    /// `host` is lower case, with no trailing dot.
    pub fn of(host: &'a str) -> Self {
        if host.starts_with('[') || host.parse::<Ipv4Addr>().is_ok() {
            return Self {
                domain: host,
                label: "",
                subdomain: "",
                has_www: false,
                shared_host: None,
            };
        }
        let tail = |bytes: &[u8]| &host[host.len() - bytes.len()..];
        let listed = psl::domain(host.as_bytes());
        let domain = listed.map_or(host, |domain| tail(domain.as_bytes()));
        let suffix = listed.as_ref().map(psl::Domain::suffix);
        let private = suffix.filter(|suffix| suffix.typ() == Some(psl::Type::Private));
        let before = &host[..host.len() - domain.len()];
        Self {
            domain,
            label: domain.split('.').next().unwrap_or(domain),
            subdomain: before.strip_prefix("www.").unwrap_or(before).trim_end_matches('.'),
            has_www: before.starts_with("www."),
            shared_host: private.map(|suffix| tail(suffix.as_bytes())),
        }
    }
}

/// A label or subdomain, reduced to what its imitations share.
pub struct Name {
    /// One for each reading of its digits: as letters (`g00gle`) and as a serial (`usps10`).
    pub skeletons: [String; 2],
    /// The longer words of a hyphenated name.
    pub words: Vec<String>,
    /// Spelled as real brands mostly are: ASCII letters, with at most one hyphen.
    pub is_plain: bool,
}

impl Name {
    pub fn of(name: &str) -> Self {
        let latin: Vec<_> = name.split('.').map(to_latin).collect();
        let parts: Vec<_> = latin.iter().flat_map(|label| label.split(['-', '_'])).collect();
        let read = |digits_are_letters: bool| -> Vec<_> {
            let radix = if digits_are_letters { 10 } else { 16 };
            let words = parts.iter().filter(|word| !is_serial(word, radix));
            words.map(|word| fold(word, digits_are_letters)).collect()
        };
        let as_letters = read(true);
        // `88801` and `a7` have too few letters to tell apart, so they go by their shape.
        let shape = || name.replace(|digit: char| digit.is_ascii_digit(), "#");
        let skeleton = join(&as_letters).unwrap_or_else(shape);
        let has_digits = latin.iter().any(|label| label.bytes().any(|byte| byte.is_ascii_digit()));
        let as_serial = match has_digits {
            true => join(&read(false)).unwrap_or_else(shape),
            false => skeleton.clone(),
        };
        let is_word = |word: &String| parts.len() > 1 && word.len() >= WORD_CHARS_MIN;
        let mut words: Vec<_> = as_letters.into_iter().filter(is_word).collect();
        if words.len() > WORDS_MAX {
            words.drain(WORDS_MAX / 2..words.len() - WORDS_MAX / 2);
        }
        Self {
            skeletons: [skeleton, as_serial],
            words,
            is_plain: !name.is_empty()
                && name.splitn(2, '-').flat_map(str::bytes).all(|byte| byte.is_ascii_lowercase()),
        }
    }
}

/// Decodes punycode, drops accents and maps other scripts' look-alikes to Latin (UTS #39).
fn to_latin(label: &str) -> Cow<'_, str> {
    let Some(unicode) = label.strip_prefix("xn--").and_then(idna::punycode::decode_to_string)
    else {
        return label.into();
    };
    let categories = CodePointMapData::<GeneralCategory>::new();
    let mut latin = String::new();
    for letter in unicode.chars() {
        match letter.is_ascii() {
            true => latin.push(letter),
            false => latin.extend(
                unicode_security::skeleton(letter.encode_utf8(&mut [0; 4]))
                    .filter(|&part| categories.get(part) != GeneralCategory::NonspacingMark)
                    .flat_map(char::to_lowercase),
            ),
        }
    }
    latin.into()
}

/// `001` or, in radix 16, `3f9a`.
fn is_serial(word: &str, radix: u32) -> bool {
    word.chars().all(|digit| digit.is_digit(radix))
        && (word.is_empty() || word.bytes().any(|byte| byte.is_ascii_digit()))
}

fn fold(word: &str, digits_are_letters: bool) -> String {
    let stem = word.trim_end_matches(|digit: char| digit.is_ascii_digit());
    let word = if word.len() - stem.len() > 2 { stem } else { word };
    let letters = word.chars().filter_map(|letter| match letter {
        '0'..='9' if !digits_are_letters => None,
        '2' | '6' | '8' | '9' => None,
        '0' => Some('o'),
        '1' | 'i' => Some('l'),
        '3' => Some('e'),
        '4' => Some('a'),
        '5' => Some('s'),
        '7' => Some('t'),
        other => Some(other),
    });
    let mut folded = String::with_capacity(word.len());
    for letter in letters {
        let pair_as_one = match (folded.as_bytes().last(), letter) {
            (Some(b'r'), 'n') => Some('m'),
            (Some(b'v'), 'v') => Some('w'),
            _ => None,
        };
        folded.truncate(folded.len() - usize::from(pair_as_one.is_some()));
        folded.push(pair_as_one.unwrap_or(letter));
    }
    folded
}

fn join(words: &[String]) -> Option<String> {
    let mut skeleton = String::new();
    for (index, word) in words.iter().enumerate() {
        // One word, however long, says too little.
        if index >= 2 && skeleton.chars().count() >= SKELETON_CHARS_ENOUGH {
            break;
        }
        skeleton.push_str(word);
    }
    if let Some((end, _)) = skeleton.char_indices().nth(SKELETON_CHARS_MAX) {
        skeleton.truncate(end);
    }
    (skeleton.len() >= SKELETON_CHARS_MIN).then_some(skeleton)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn related(one: &str, other: &str) -> bool {
        let skeletons = |name| Name::of(&idna::domain_to_ascii(name).unwrap()).skeletons;
        skeletons(one).iter().any(|skeleton| skeletons(other).contains(skeleton))
    }

    #[test]
    fn imitations_of_one_name_share_a_skeleton() {
        for family in [
            &[
                "paypal-login",
                "paypa1-login-001",
                "paypal-login2",
                "paypallogin",
                "paypai-login-xq",
            ][..],
            &["google-docs", "g00gle-docs", "17-g00g1e-d0c5"],
            &["usps-001", "usps-500", "usps10", "37usps", "usps-3f9a"],
            &["microsoft", "rnicrosoft", "m1cr050ft", "mícrosoft", "micrоsоft"],
            &["88801", "88899"],
        ] {
            for name in family {
                assert!(related(family[0], name), "{name}");
            }
        }
    }

    #[test]
    fn names_that_only_begin_alike_stay_apart() {
        assert!(!related("photographybyjane", "photographyblog"));
        assert!(!related("photography-jane", "photography-tips"));
        assert!(!related("international-rivers", "international-crisis"));
        assert!(!related("o2", "t3"));
    }

    #[test]
    fn only_letters_and_one_hyphen_are_plain() {
        assert!(["paypal", "t-mobile"].iter().all(|name| Name::of(name).is_plain));
        let others = ["paypa1", "a-b-c", "a.b", "xn--bcher-kva", "a-1", ""];
        assert!(!others.iter().any(|name| Name::of(name).is_plain));
    }

    #[test]
    fn a_host_splits_at_its_public_suffix() {
        for (host, domain, label, subdomain, shared_host) in [
            ("www.a.b.shop.co.uk", "shop.co.uk", "shop", "a.b", None),
            ("www.shop.example", "shop.example", "shop", "", None),
            ("jo.github.io", "jo.github.io", "jo", "", Some("github.io")),
            ("localhost", "localhost", "localhost", "", None),
            ("192.0.2.1", "192.0.2.1", "", "", None),
        ] {
            let has_www = host.starts_with("www.");
            assert_eq!(Site::of(host), Site { domain, label, subdomain, has_www, shared_host });
        }
    }
}
