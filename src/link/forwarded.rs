//! Adding what follows a code to a destination's path.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};

use super::{DESTINATION_BYTES_MAX, host_of};

const PATH_BYTES_MAX: usize = 2048;
/// What a browser would have escaped, and the backslash, which it would read as a slash.
const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'?').add(b'\\');

/// Empty, or a path as a visitor sent it, which starts with a slash and never climbs.
#[derive(Clone, Copy, Default)]
pub struct ForwardedPath<'a>(&'a str);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("the path after the short link is too long to pass on")]
    TooLong,
    #[error("the path after the short link has \"..\" in it, and is not passed on")]
    Climbs,
    #[error("this link's destination takes no path; leave out what follows the short link")]
    NoHost,
}

impl<'a> ForwardedPath<'a> {
    /// `text` starts with a slash.
    pub fn parse(text: &'a str) -> Result<Self, PathError> {
        if text.len() > PATH_BYTES_MAX {
            return Err(PathError::TooLong);
        }
        if text.contains(['.', '%']) && climbs(text) {
            return Err(PathError::Climbs);
        }
        Ok(Self(text))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// In ASCII.
    pub fn escaped(self) -> impl Iterator<Item = &'a str> {
        utf8_percent_encode(self.0, ESCAPED)
    }

    /// Gives the serialised `destination` with this path after its own, a piece at a time.
    pub fn join(self, destination: &str, mut give: impl FnMut(&str)) -> Result<(), PathError> {
        if self.is_empty() {
            give(destination);
            return Ok(());
        }
        // There, a path that began with two slashes would name one.
        host_of(destination).ok_or(PathError::NoHost)?;
        if destination.len() + self.escaped().map(str::len).sum::<usize>() > DESTINATION_BYTES_MAX {
            return Err(PathError::TooLong);
        }
        let path_end = memchr::memchr2(b'?', b'#', destination.as_bytes());
        let (start, end) = destination.split_at(path_end.unwrap_or(destination.len()));
        give(start.strip_suffix('/').unwrap_or(start));
        self.escaped().for_each(&mut give);
        give(end);
        Ok(())
    }
}

/// Servers and their proxies may each decode a path before they split it, and may trim a segment
/// or end it early.
#[inline(never)]
fn climbs(path: &str) -> bool {
    let mut decoded = heapless::Vec::<u8, PATH_BYTES_MAX>::new();
    for byte in path.bytes() {
        decoded.push(byte).expect("its length was checked");
        while let Some(escape @ [b'%', _, _]) = decoded.last_chunk::<3>()
            && percent_decode(escape).count() == 1
            && let Some(byte) = percent_decode(escape).next()
        {
            let start = decoded.len() - escape.len();
            decoded[start] = byte;
            decoded.truncate(start + 1);
        }
    }
    decoded.split(|byte| b"/\\".contains(byte)).any(|segment| {
        let name = segment.iter().take_while(|byte| !b";?#\0".contains(byte));
        name.filter(|byte| **byte > b' ').eq(b"..")
    })
}

#[cfg(test)]
mod tests {
    use url::Url;

    use super::*;

    fn joined(destination: &str, path: &str) -> Result<String, PathError> {
        let mut whole = String::new();
        ForwardedPath::parse(path)?.join(destination, |piece| whole += piece).map(|()| whole)
    }

    #[test]
    fn a_path_goes_before_the_query_with_one_slash_between() {
        for (destination, path, whole) in [
            ("https://a.example/", "/x/y", "https://a.example/x/y"),
            ("https://a.example/d/?q=/#f", "/x/", "https://a.example/d/x/?q=/#f"),
            ("https://a.example/d#/f?", "/a%2Fb...c", "https://a.example/d/a%2Fb...c#/f?"),
            ("https://a.example/", "/100%25/%zz/..a", "https://a.example/100%25/%zz/..a"),
            ("app://host", "/é\\#", "app://host/%C3%A9%5C%23"),
        ] {
            assert_eq!(joined(destination, path).unwrap(), whole);
        }
        assert_eq!(joined("app:/", "//b.example"), Err(PathError::NoHost));
    }

    #[test]
    fn no_spelling_of_a_parent_segment_is_passed_on() {
        let plain = ["/..", "/a/../..", "/%2e%2E/x", "/.%2e", "/..%2fx", "/a%5c..\\x"];
        let ended_early = ["/..;a/x", "/..%20/", "/..%3fx", "/..%23x", "/..%00x"];
        let escaped_again = ["/%252e%252e/x", "/..%25252fx", "/.%25%32%65", "/.%%32e/x"];
        for path in [&plain[..], &ended_early, &escaped_again].concat() {
            assert_eq!(joined("https://a.example/d", path), Err(PathError::Climbs), "{path}");
        }
    }

    #[test]
    fn whatever_is_passed_on_stays_on_the_host_and_below_the_path() {
        let pieces =
            ["/", "\\", ".", "..", "%2e", "%2f", "\t", "@", ":", "#", "?", "b.example", "é"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut passed = 0;
        for _ in 0..5_000 {
            let drawn = (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]);
            let path = format!("/{}", drawn.collect::<String>());
            for destination in ["https://a.example/", "https://a.example/d/"] {
                let Ok(whole) = joined(destination, &path) else { continue };
                assert!(Url::parse(&whole).unwrap().as_str().starts_with(destination), "{path}");
                passed += 1;
            }
        }
        assert!(passed > 5_000);
    }
}
