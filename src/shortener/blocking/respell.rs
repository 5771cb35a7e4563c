//! Spells a URL that was found inside another as a browser would ask for it.
//!
//! `Url::parse` does that too, but allocates, and this runs on a redirect.

use std::fmt::Write;
use std::net::{Ipv4Addr, Ipv6Addr};

use idna::uts46::{AsciiDenyList, ErrorPolicy, Hyphens, ProcessingSuccess, Uts46};
use percent_encoding::{CONTROLS, percent_encode};

/// No name in DNS is longer, and `idna` reads one this long without allocating.
const NAME_CHARS_MAX: usize = 253;

/// Writes the URL whose scheme and slashes came before `text` over `out`. False if it has no host
/// that can be read, as when that is still escaped.
pub fn respell(text: &[u8], out: &mut String) -> bool {
    let (text, _) = split_before(text, |byte| byte == b'#');
    let (authority, tail) = split_before(text, |byte| is_slash(byte) || byte == b'?');
    let site = authority.rsplit(|byte| *byte == b'@').next().unwrap_or_default();
    out.clear();
    out.push_str("https://");
    let Some(after_host) = push_host(site, out) else { return false };
    let port = after_host.strip_prefix(b":").and_then(|port| str::from_utf8(port).ok());
    if let Some(port) = port.and_then(|port| port.parse::<u16>().ok()) {
        out.push(':');
        out.push_str(itoa::Buffer::new().format(port));
    }
    let (path, query) = split_before(tail.trim_ascii_end(), |byte| byte == b'?');
    push_path(path, out);
    out.extend(percent_encode(query, CONTROLS));
    true
}

pub fn is_slash(byte: u8) -> bool {
    matches!(byte, b'/' | b'\\')
}

/// Gives what follows the host.
fn push_host<'t>(site: &'t [u8], out: &mut String) -> Option<&'t [u8]> {
    if let Some(inside) = site.strip_prefix(b"[") {
        let (address, rest) = split_before(inside, |byte| byte == b']');
        write!(out, "[{}]", str::from_utf8(address).ok()?.parse::<Ipv6Addr>().ok()?).ok()?;
        return rest.get(1..);
    }
    let ends_name = |byte: u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    let (name, rest) = split_before(site, |byte| ends_name(byte) && !b"-_.".contains(&byte));
    if name.is_empty() || rest.starts_with(b"%") {
        return None;
    }
    let (name, start) = (str::from_utf8(name).ok()?, out.len());
    if name.is_ascii() {
        out.push_str(name);
        out[start..].make_ascii_lowercase();
    } else {
        push_punycode(name, out)?;
    }
    if let Some(address) = address_in(&out[start..]) {
        out.truncate(start);
        write!(out, "{address}").ok()?;
    }
    Some(rest)
}

// Its buffers would otherwise be on the stack of every search.
#[cold]
#[inline(never)]
fn push_punycode(name: &str, out: &mut String) -> Option<()> {
    if name.chars().count() > NAME_CHARS_MAX {
        return None;
    }
    // Not into a buffer of fixed size: `idna` panics if that fills within a label.
    let outcome = Uts46::new().process(
        name.as_bytes(),
        AsciiDenyList::URL,
        Hyphens::Allow,
        ErrorPolicy::FailFast,
        |_, _, _| false,
        out,
        None,
    );
    (outcome == Ok(ProcessingSuccess::WroteToSink)).then_some(())
}

/// Browsers read `3221225985` and `0xc0.0.01001` as addresses.
fn address_in(name: &str) -> Option<Ipv4Addr> {
    let mut numbers = heapless::Vec::<u32, 4>::new();
    for part in name.strip_suffix('.').unwrap_or(name).split('.') {
        let (digits, radix) = match part.strip_prefix("0x") {
            Some("") => ("0", 16),
            Some(digits) => (digits, 16),
            None => (part, if part.starts_with('0') { 8 } else { 10 }),
        };
        numbers.push(u32::from_str_radix(digits, radix).ok()?).ok()?;
    }
    // The last number fills all the bytes that the others leave.
    let mut octets = numbers.pop()?.to_be_bytes();
    for (octet, number) in octets.iter_mut().zip(numbers) {
        *octet = u8::try_from(number).ok().filter(|_| *octet == 0)?;
    }
    Some(octets.into())
}

/// Without its `.` and `..` segments.
fn push_path(path: &[u8], out: &mut String) {
    let root = out.len();
    let mut ends_in_folder = true;
    for segment in path.split(|byte| is_slash(*byte)).skip(1) {
        let is = |dots: &[&str]| dots.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(segment));
        let is_parent = is(&["..", ".%2e", "%2e.", "%2e%2e"]);
        ends_in_folder = is_parent || is(&[".", "%2e"]);
        if is_parent {
            out.truncate(root + out[root..].rfind('/').unwrap_or(0));
        } else if !ends_in_folder {
            out.push('/');
            out.extend(percent_encode(segment, CONTROLS));
        }
    }
    if ends_in_folder {
        out.push('/');
    }
}

fn split_before(text: &[u8], is_end: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| is_end(*byte)).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::page_of;

    #[test]
    fn a_url_comes_to_the_same_page_as_by_the_standards_parser() {
        let long_in_punycode: String = ('一'..).step_by(7).take(220).collect();
        let sites = [
            "A.Example.",
            "u:p@x@a.example:0443",
            "BÜCHER。example:81",
            "3221225985",
            "0xC0.0.01001.",
            "192.0x.513",
            "1a.example",
            &long_in_punycode,
            "[2001:DB8:0::1]:81",
        ];
        let tails =
            ["", "?", "/a/./b/../c", "\\a\\%2E%2e", "/../a//", "/é \"<{`?é '/../#x", "/a/. "];
        let mut ours = String::new();
        for text in sites.iter().flat_map(|site| tails.map(|tail| format!("{site}{tail}"))) {
            let standard = url::Url::parse(&format!("https://{text}")).unwrap();
            let standard = format!("https://{}", &standard[url::Position::BeforeHost..]);
            assert!(respell(text.as_bytes(), &mut ours), "{text}");
            assert_eq!(page_of(&ours), page_of(&standard), "{text}");
        }
    }
}
