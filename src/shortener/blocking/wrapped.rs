//! The URLs that a destination carries, as a redirector's does: `https://r.example/?to=https://…`.
//!
//! Each parameter is decoded in place, as its redirector would. If that shows a URL, its own
//! parameters are next. So every byte is read a few times for each level, and nothing is allocated.

use super::respell::{is_slash, respell};
use crate::link::DESTINATION_BYTES_MAX;

/// A level is a URL inside another, or one more round of percent-encoding.
pub const DEPTH_MAX: usize = 12;
/// A host can be longer in punycode, or as an address in full.
const GROWTH_BYTES_MAX: usize = 1024;

pub struct Unwrapper {
    text: Vec<u8>,
    url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    TooDeep,
    Match,
}

type Test<'t> = &'t dyn Fn(&str) -> bool;

impl Unwrapper {
    pub fn new() -> Self {
        Self {
            text: Vec::with_capacity(DESTINATION_BYTES_MAX),
            url: String::with_capacity(DESTINATION_BYTES_MAX + GROWTH_BYTES_MAX),
        }
    }

    /// Gives `test` each URL inside `destination`, spelled as a destination would be.
    pub fn search(&mut self, destination: &str, test: Test) -> Option<Finding> {
        let rest = destination.split_once(':')?.1.trim_start_matches('/').as_bytes();
        memchr::memchr3(b'?', b':', b'%', rest)?;
        self.text.clear();
        self.text.extend_from_slice(rest);
        Search { url: &mut self.url, test }.parameters(&mut self.text, 0)
    }
}

struct Search<'s> {
    url: &'s mut String,
    test: Test<'s>,
}

impl Search<'_> {
    fn parameters(&mut self, text: &mut [u8], depth: usize) -> Option<Finding> {
        if self.takes_the_rest(text) {
            return Some(Finding::Match);
        }
        let mut finding = None;
        for parameter in text.split_mut(|byte| matches!(byte, b'&' | b'#')) {
            finding = finding.max(self.parameter(parameter, depth));
            if finding == Some(Finding::Match) {
                break;
            }
        }
        finding
    }

    fn parameter(&mut self, text: &mut [u8], depth: usize) -> Option<Finding> {
        let escaped_bytes = text.len();
        let text = decode(text);
        let may_hide_more = text.len() < escaped_bytes && text.contains(&b'%');
        let start = first_url(text);
        if start.is_none() && !may_hide_more {
            return None;
        }
        if depth == DEPTH_MAX {
            return Some(Finding::TooDeep);
        }
        let Some(start) = start else { return self.parameters(text, depth + 1) };
        let is_read = respell(&text[start..], self.url);
        if is_read && (self.test)(self.url) {
            return Some(Finding::Match);
        }
        if !is_read && may_hide_more {
            return self.parameters(text, depth + 1);
        }
        let (before, url) = text.split_at_mut(start);
        // Cut short of its colon and slashes, so that this URL is not found again.
        let end = before.iter().rposition(|byte| !is_slash(*byte)).unwrap_or(0);
        self.parameters(&mut before[..end], depth + 1).max(self.parameters(url, depth + 1))
    }

    /// Some redirectors take all that follows, so an `&` may be the inner URL's own.
    fn takes_the_rest(&mut self, text: &[u8]) -> bool {
        let Some(end) = memchr::memchr(b'&', text) else { return false };
        first_url(&text[..end]).is_some_and(|start| {
            text[start..end].contains(&b'?')
                && respell(&text[start..], self.url)
                && (self.test)(self.url)
        })
    }
}

/// One round of percent-decoding. A browser drops the tabs and line breaks of a URL.
fn decode(text: &mut [u8]) -> &mut [u8] {
    let Some(first) = memchr::memchr(b'%', text) else { return text };
    let (mut read, mut written) = (first, first);
    while read < text.len() {
        let mut byte = [text[read]];
        let digits = text.get(read + 1..read + 3).filter(|_| byte == *b"%");
        let is_escape =
            digits.is_some_and(|digits| hex::decode_to_slice(digits, &mut byte).is_ok());
        read += if is_escape { 3 } else { 1 };
        if !matches!(&byte, b"\t" | b"\n" | b"\r") {
            text[written] = byte[0];
            written += 1;
        }
    }
    &mut text[..written]
}

/// Where the first URL's host begins. Browsers take `https:host` and `/\host` too.
fn first_url(text: &[u8]) -> Option<usize> {
    memchr::memchr3_iter(b':', b'=', b'?', text).find_map(|at| {
        let rest = text[at + 1..].trim_ascii_start();
        let slashes = rest.iter().take_while(|byte| is_slash(**byte)).count();
        let follows = |scheme: &[u8]| {
            text[(at + 1).saturating_sub(scheme.len())..=at].eq_ignore_ascii_case(scheme)
        };
        // The slashes may be yet to be decoded.
        let is_loose = || !rest[slashes..].starts_with(b"%") && text[at] == b':';
        let is_url = slashes >= 2 || (is_loose() && (follows(b"http:") || follows(b"https:")));
        is_url.then_some(text.len() - rest.len() + slashes)
    })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

    use super::*;

    const PAGE: &str = "https://bad.example/a%20b?c=1&d=2";

    fn escaped(text: &str) -> String {
        utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
    }

    fn search(destination: &str, test: impl Fn(&str) -> bool) -> Option<Finding> {
        Unwrapper::new().search(destination, &test)
    }

    fn has_bad_host(tail: &str) -> bool {
        let is_bad = |url: &str| crate::link::host_of(url) == Some("bad.example");
        search(&format!("https://r.example/{tail}"), is_bad) == Some(Finding::Match)
    }

    #[test]
    fn a_host_is_found_wherever_a_redirector_would_lead_to_it() {
        for tail in [
            "url?q=https://bad.example",
            "?a=1&Next=HTTP://BAD.Example:81&b=2",
            "?https://bad.example/",
            "#https://bad.example/",
            "L0/https:%2F%2Fbad.example%2F/1",
            "?q=https%253A%252F%252Fbad.example",
            "?q=https:%252F%252Fbad.example",
            "?q=https://bad%252Eexample%252Fx",
            "?q=//bad.example",
            "?q=%20/%5Cbad.example",
            "?q=https:bad.example",
            "?q=ht%09tps:/bad.ex%0Aample",
            "?q=https%3A%2F%2Fgood.example%26a%252Fb%40bad.example",
            "?q=https://%EF%BD%82ad%E3%80%82exam%C2%ADple/",
            "?q=https://good.example/,https://bad.example/",
            "?q=https%253A%252F%252Fbad.example%2523https://good.example",
            "?text=see+https://bad.example+now",
        ] {
            assert!(has_bad_host(tail), "{tail}");
        }
    }

    #[test]
    fn a_mention_or_a_neighbour_is_not_taken_for_the_host() {
        for tail in [
            "search?q=bad.example",
            "search?q=site:bad.example/a",
            "/bad.example/a?b",
            "?q=https://good.example/bad.example",
            "?q=https://bad.example.org",
            "?q=https://bad.example%252Eorg",
            "?q=https://bad.example@good.example",
            "?q=https://good.example&mail=me@bad.example",
            "?q=%zz%&r=https://&s=http:",
        ] {
            assert!(!has_bad_host(tail), "{tail}");
        }
    }

    #[test]
    fn a_page_is_found_whole_down_to_the_deepest_level_and_a_deeper_one_is_admitted_to() {
        let wraps: [fn(&str) -> String; 2] =
            [|url| format!("https://r.example/?a=1&u={}&b=2", escaped(url)), escaped];
        for wrap in wraps {
            let mut inner = PAGE.to_owned();
            for depth in 1..=DEPTH_MAX + 1 {
                let destination = format!("https://r.example/?u={}&z", escaped(&inner));
                let expected = if depth > DEPTH_MAX { Finding::TooDeep } else { Finding::Match };
                assert_eq!(search(&destination, |url| url == PAGE), Some(expected), "{depth}");
                inner = wrap(&inner);
            }
        }
        let unescaped = format!("https://r.example/?{PAGE}");
        assert_eq!(search(&unescaped, |url| url == PAGE), Some(Finding::Match));
    }

    #[test]
    fn no_number_of_decoys_hides_a_url_and_each_is_read_once() {
        let seen = RefCell::new(0);
        let destination = format!("https://r.example/?{}u={PAGE}", "u=//a.example&".repeat(2000));
        let finding = search(&destination, |url| {
            *seen.borrow_mut() += 1;
            url.contains("bad")
        });
        assert_eq!((finding, seen.into_inner()), (Some(Finding::Match), 2001));
    }

    #[test]
    fn no_text_outgrows_the_buffers() {
        let pieces = "% %25 %2F %C3%A9 %FF %20 / \\ : = ? & # @ . .. [ ] https: //a 0x1 %2e";
        let pieces: Vec<_> = pieces.split(' ').chain([" "]).collect();
        let (mut random, mut unwrapper) = (fastrand::Rng::with_seed(1), Unwrapper::new());
        let room = unwrapper.url.capacity();
        let mut texts: Vec<String> = (0..5000)
            .map(|_| (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect())
            .collect();
        texts.extend(pieces.iter().map(|piece| piece.repeat(32_700 / piece.len())));
        for text in texts {
            unwrapper.search(&format!("x:?=//a/{text}"), &|url| !url.is_ascii());
            assert!(unwrapper.url.is_ascii() && unwrapper.url.capacity() == room, "{text}");
        }
    }
}
