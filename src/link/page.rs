//! Which destinations are one page in different spellings.

use std::borrow::Cow;

use percent_encoding::percent_encode_byte;

use super::Destination;
use super::destination::without_user;

/// A server tells these from their escapes. It reads any other byte the same either way.
const DELIMITERS: &[u8] = b"/\\?#&=+;%";

/// What all spellings of a serialised destination's page have in common: no `http://` or
/// `https://` nor their ports, no user name, no dot after the host, no fragment, no empty query,
/// and one way to write each byte.
pub fn page_of(destination: &str) -> Cow<'_, str> {
    let mut page = Cow::Borrowed("");
    Destination::spell_page(destination, |piece| match piece {
        "" => {}
        _ if page.is_empty() => page = piece.into(),
        _ => page.to_mut().push_str(piece),
    });
    page
}

impl Destination {
    /// Gives [`page_of`] a piece at a time, and allocates nothing.
    pub fn spell_page<'d>(destination: &'d str, mut give: impl FnMut(&'d str)) {
        let whole = destination.split('#').next().unwrap_or_default();
        let Some(rest) = whole.strip_prefix("https://").or_else(|| whole.strip_prefix("http://"))
        else {
            return give(whole);
        };
        let rest = without_user(rest);
        let rest = rest.strip_suffix('?').filter(|rest| !rest.contains('?')).unwrap_or(rest);
        let (site, mut tail) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let port_at = site.rfind(':').filter(|_| !site.ends_with(']'));
        let (host, port) = site.split_at(port_at.unwrap_or(site.len()));
        if host.ends_with('.') || matches!(port, ":80" | ":443") {
            give(host.trim_end_matches('.'));
            give(if matches!(port, ":80" | ":443") { "" } else { port });
        } else if tail.contains(['%', '&', ' ']) {
            give(site);
        } else {
            return give(rest);
        }
        while let Some(at) = memchr::memchr3(b'%', b'&', b' ', tail.as_bytes()) {
            let (spelling, bytes) = respell(&tail[at..]);
            give(&tail[..at]);
            give(spelling);
            tail = &tail[at + bytes..];
        }
        give(tail);
    }
}

/// The one spelling of what `text` starts with, and how many bytes that stands for.
fn respell(text: &str) -> (&str, usize) {
    const GRAPHIC: &str = "!\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`\
                           abcdefghijklmnopqrstuvwxyz{|}~";
    let mut byte = [0];
    let digits = text.strip_prefix('%').and_then(|rest| rest.get(..2));
    if digits.is_some_and(|digits| hex::decode_to_slice(digits, &mut byte).is_ok()) {
        return match byte[0] {
            plain @ b'!'..=b'~' if !DELIMITERS.contains(&plain) => {
                (&GRAPHIC[usize::from(plain - b'!')..][..1], 3)
            }
            other => (percent_encode_byte(other), 3),
        };
    }
    match text {
        // Feeds have URLs as they stood in an e-mail's HTML.
        _ if text.starts_with("&amp;") => ("&", 5),
        _ if text.starts_with(' ') => ("%20", 1),
        _ => (&text[..1], 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_a_page_are_one_and_other_pages_are_not() {
        let page = page_of("https://a.example/log-in%2F");
        for same in [
            "http://a.example/log-in%2F",
            "https://guest:x@a.example/log-in%2F",
            "https://a.example../log-in%2F#x",
            "https://a.example/log-in%2F?",
            "http://a.example.:443/log-in%2F",
            "https://a.example/%6cog%2Din%2f",
        ] {
            assert_eq!(page_of(same), page, "{same}");
        }
        for other in [
            "https://a.example/log-in/",
            "https://a.example/Log-in%2F",
            "https://a.example/log-in%2F?a",
            "https://a.example:81/log-in%2F",
            "https://www.a.example/log-in%2F",
            "ftp://a.example/log-in%2F",
        ] {
            assert_ne!(page_of(other), page, "{other}");
        }
        assert_eq!(page_of("http://a.example.:81/100%?a%2"), "a.example:81/100%?a%2");
        assert_eq!(page_of("http://[::1]/%7b a%c3%a9?b%40c&amp;%26"), "[::1]/{%20a%C3%A9?b@c&%26");
    }

    #[test]
    fn an_escape_is_its_own_byte_unless_that_is_a_delimiter() {
        for byte in b'!'..=b'~' {
            let plain = format!("a.example/x{}x", char::from(byte));
            let page = page_of(&format!("https://a.example/x%{byte:02x}x")).into_owned();
            assert_eq!(page == plain, !DELIMITERS.contains(&byte), "{plain}");
        }
    }
}
