//! What a person types to find a link, and how it is compared with the link's text.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;
use memchr::memmem::Finder;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::link::{Code, DomainId, host_of, is_blank};
use crate::shortener::OwnDomains;

/// The last takes the rest of the text, as a phrase. That bounds a search's cost for each link.
const WORDS_MAX: usize = 16;
/// What people put around and between words, as other searches have taught them.
const MARKS: [char; 9] = ['"', '\'', '“', '”', '„', '‘', '’', ',', ';'];
/// No host or tag is longer. Decoding longer ones would cost each step of a search many times its time.
pub const NAME_BYTES_MAX: usize = 256;
const PUNYCODE: &str = "xn--";
/// Stands between a link's texts, so that no word is found across two.
const SEPARATOR: char = '\n';

/// Words that must all be in a link, in any order.
pub struct Words {
    words: Vec<Word>,
    /// The link at hand, folded.
    text: String,
}

struct Word {
    /// As it was typed, and decoded if that differs.
    spellings: Vec<Finder<'static>>,
    /// If it is one of this instance's short URLs: its domain, and how a link's text begins with its code.
    start: Option<(Option<DomainId>, String)>,
}

impl Words {
    pub fn new(text: &str, domains: &OwnDomains) -> Self {
        Self {
            words: split(text).map(|word| Word::new(word, domains)).collect(),
            text: String::new(),
        }
    }

    /// `labels` begin with the code.
    pub fn are_in<'l, 'u>(
        &mut self,
        domain: Option<DomainId>,
        labels: impl Iterator<Item = &'l str>,
        urls: impl IntoIterator<Item = &'u str>,
    ) -> bool {
        self.text.clear();
        // So that `/code` finds it too.
        self.text.push('/');
        for label in labels {
            push_folded(label, &mut self.text);
            self.text.push(SEPARATOR);
        }
        for url in urls {
            push_folded(url, &mut self.text);
            self.text.push(SEPARATOR);
            if let Cow::Owned(decoded) = as_shown(url) {
                push_folded(&decoded, &mut self.text);
                self.text.push(SEPARATOR);
            }
        }
        self.words.iter().all(|word| word.is_in(domain, &self.text))
    }
}

impl Word {
    fn new(word: &str, domains: &OwnDomains) -> Self {
        let mut spellings = vec![folded(word), folded(&decoded_word(word))];
        spellings.dedup();
        Self {
            spellings: spellings.iter().map(|text| Finder::new(text).into_owned()).collect(),
            start: code_in_short_url(word, domains)
                .map(|(domain, code)| (domain, format!("/{}", folded(&code)))),
        }
    }

    fn is_in(&self, domain: Option<DomainId>, text: &str) -> bool {
        self.spellings.iter().any(|spelling| spelling.find(text.as_bytes()).is_some())
            || self
                .start
                .as_ref()
                .is_some_and(|(own, start)| *own == domain && text.starts_with(start))
    }
}

/// The domain and the code that a search of a single word may mean.
pub fn code_named_by(text: &str, domains: &OwnDomains) -> Option<(Option<DomainId>, String)> {
    let mut words = split(text);
    let word = words.next().filter(|_| words.next().is_none())?;
    let alone = || (None, decoded_word(word.strip_prefix('/').unwrap_or(word)));
    Some(code_in_short_url(word, domains).unwrap_or_else(alone))
}

pub fn is_same_but_for_case(one: &str, other: &str) -> bool {
    match one.is_ascii() && other.is_ascii() {
        true => one.eq_ignore_ascii_case(other),
        false => folded(one) == folded(other),
    }
}

fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    (1..=WORDS_MAX).map_while(move |number| {
        rest = rest.trim_matches(is_blank);
        let word;
        let parts = rest.split_once(char::is_whitespace).filter(|_| number < WORDS_MAX);
        (word, rest) = parts.unwrap_or((rest, ""));
        let word = word.trim_end_matches(is_blank);
        // Marks alone are searched for as they are.
        [word.trim_matches(MARKS), word].into_iter().find(|word| !word.is_empty())
    })
}

/// The scheme may be missing, and whatever a visit forgives may follow the code.
fn code_in_short_url(word: &str, domains: &OwnDomains) -> Option<(Option<DomainId>, String)> {
    let parts = word.split_once("://").filter(|parts| !parts.0.contains('/'));
    let address = parts.map_or(word, |parts| parts.1);
    if !(1..=NAME_BYTES_MAX).contains(&address.find('/')?) {
        return None;
    }
    let domain = domains.in_address(word).map(|(domain, _)| domain.id);
    let base = &Url::parse(domains.start_of(domain)).ok()?;
    let url = Url::parse(&format!("http://{address}")).ok()?;
    let [host, own_host] = [&url, base].map(|url| url.host_str().unwrap_or_default());
    let is_own = host.trim_start_matches("www.") == own_host.trim_start_matches("www.")
        && url.port().is_none_or(|port| Some(port) == base.port_or_known_default());
    if !is_own {
        return None;
    }
    let path = url.path().strip_prefix(base.path().trim_end_matches('/'))?.strip_prefix('/')?;
    let path = percent_decode_str(path).decode_utf8_lossy();
    let code = Code::without_trailing(&path);
    let code = code.strip_suffix('+').unwrap_or(code);
    (!code.is_empty()).then(|| (domain, code.into()))
}

/// A word can be any part of a URL, with or without its scheme.
fn decoded_word(word: &str) -> String {
    let host = host_of(word).or_else(|| word.split(['/', ':']).next());
    decoded(word, host).into_owned()
}

/// A destination as a browser shows it. It is borrowed if there is nothing to decode.
fn as_shown(destination: &str) -> Cow<'_, str> {
    match destination.contains('%') || destination.contains(PUNYCODE) {
        true => decoded(destination, host_of(destination)),
        false => destination.into(),
    }
}

fn decoded<'t>(text: &'t str, host: Option<&str>) -> Cow<'t, str> {
    let unescaped = percent_decode_str(text).decode_utf8_lossy();
    let is_encoded = |host: &&str| host.len() <= NAME_BYTES_MAX && host.contains(PUNYCODE);
    let Some(host) = host.filter(is_encoded) else { return unescaped };
    match idna::domain_to_unicode(host) {
        (name, Ok(())) => unescaped.replacen(host, &name, 1).into(),
        (_, Err(_)) => unescaped,
    }
}

fn folded(text: &str) -> String {
    let mut folded = String::new();
    push_folded(text, &mut folded);
    folded
}

/// Adds `text` as it is in any letter case, however its accents were typed.
fn push_folded(text: &str, out: &mut String) {
    if text.is_ascii() {
        let start = out.len();
        out.push_str(text);
        return out[start..].make_ascii_lowercase();
    }
    for letter in ComposingNormalizerBorrowed::new_nfc().normalize(text).chars() {
        match letter.is_ascii() {
            true => out.push(letter.to_ascii_lowercase()),
            false => out.extend(Code::folded(letter.encode_utf8(&mut [0; 4]))),
        }
    }
}
