//! What one URL looks like by itself: a sign-in page, a short link, or an article.

use super::name::Site;

/// Sought inside names and paths, so none is a part of an everyday word.
#[rustfmt::skip]
const SIGN_IN_WORDS: &[&str] = &[
    "account", "billing", "confirm", "log-in", "login", "logon", "password", "secure", "sign-in",
    "signin", "unlock", "verif", "wallet", "webmail", "webscr",
];
/// A title that mentions such a word is longer than this.
const SIGN_IN_SEGMENT_BYTES_MAX: usize = 24;
/// Labels that make a subdomain read as a whole domain, as in `paypal.com.evil.example`.
const ENDINGS: &[&str] = &["co", "com", "gov", "net", "org"];
/// Services whose links can lead anywhere.
#[rustfmt::skip]
const SHORTENERS: &[&str] = &[
    "adf.ly", "bit.do", "bit.ly", "bitly.com", "bl.ink", "buff.ly", "clck.ru", "cutt.ly", "cutt.us",
    "dlvr.it", "dub.sh", "goo.gl", "goo.su", "ift.tt", "is.gd", "j.mp", "kutt.it", "lnkd.in",
    "ouo.io", "ow.ly", "qrco.de", "rb.gy", "rebrand.ly", "s.id", "short.gy", "short.io",
    "shorte.st", "shorturl.at", "surl.li", "t.co", "t.ly", "tiny.cc", "tiny.one", "tinyurl.com",
    "u.to", "v.gd", "vk.cc",
];
/// These look like shorteners, but lead only to their own site.
const OWN_SHORT_DOMAINS: &[&str] =
    &["a.co", "amzn.to", "flic.kr", "redd.it", "t.me", "wa.me", "youtu.be"];
const SHORTENER_WORDS: &[&str] = &["link", "lnk", "short", "tiny", "url"];

/// A destination's path, without the slashes at its end, and whether a query follows.
#[derive(Clone, Copy, Default)]
pub struct Path<'a> {
    pub text: &'a str,
    has_query: bool,
}

impl<'a> Path<'a> {
    const BYTES_MAX: usize = 256;

    pub fn of(destination: &'a str) -> Self {
        let mut colons = memchr::memchr_iter(b':', destination.as_bytes());
        let rest = colons.find_map(|at| destination[at..].strip_prefix("://")).unwrap_or_default();
        let end = memchr::memchr2(b'?', b'#', rest.as_bytes()).unwrap_or(rest.len());
        let text = rest[..end].find('/').map_or("", |start| rest[start..end].trim_end_matches('/'));
        Self {
            text: &text[..text.floor_char_boundary(Self::BYTES_MAX)],
            has_query: rest[end..].starts_with('?'),
        }
    }

    /// Whether it has words in it, as the address of an article has.
    pub fn is_readable(self) -> bool {
        let is_word = |part: &&str| {
            (3..=16).contains(&part.len())
                && part.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
                && part.contains(['a', 'e', 'i', 'o', 'u'])
        };
        self.text.split(['/', '-', '_', '.', '+']).filter(is_word).nth(1).is_some()
    }

    /// What URLs from one template share, whatever is filled in.
    pub fn shape(self, site: &Site<'_>) -> u64 {
        let last = self.text.rsplit('/').next().unwrap_or_default();
        u64::from_le_bytes([
            self.text.matches('/').count().min(5) as u8,
            last.matches(['-', '_']).count().min(5) as u8,
            last.contains('.').into(),
            self.has_query.into(),
            site.has_www.into(),
            site.subdomain.is_empty().into(),
            0,
            0,
        ])
    }
}

/// How a URL poses as a sign-in page, if it does. Real ones are of the last kind, so campaigns of
/// the other kinds leave them alone.
pub fn sign_in_kind(site: &Site<'_>, is_plain: bool, path: Path<'_>) -> Option<&'static str> {
    let has_word = |text: &str| SIGN_IN_WORDS.iter().any(|word| text.contains(word));
    if poses_as_domain(site.subdomain) {
        return Some("false domain");
    } else if has_word(site.label) {
        return Some("name");
    }
    let is_sign_in = |segment: &str| {
        segment.len() <= SIGN_IN_SEGMENT_BYTES_MAX && has_word(&segment.to_ascii_lowercase())
    };
    if !has_word(site.subdomain) && !path.text.split('/').any(is_sign_in) {
        return None;
    }
    Some(match site.shared_host {
        Some(_) => "on a shared host",
        None if !is_plain => "on an odd name",
        None => "on a plain name",
    })
}

pub fn poses_as_domain(subdomain: &str) -> bool {
    subdomain.split(['.', '-']).skip(1).any(|label| ENDINGS.contains(&label))
}

pub fn is_known_shortener(site: &Site<'_>, path: Path<'_>) -> bool {
    !path.text.is_empty() && SHORTENERS.contains(&site.domain)
}

/// Nothing but a code, on a very short domain or one that is named for the trade.
pub fn looks_like_short_link(site: &Site<'_>, path: Path<'_>) -> bool {
    let code = path.text.get(1..).unwrap_or_default();
    let is_short = (1..=5).contains(&site.label.len()) && site.domain.len() == site.label.len() + 3;
    (3..=16).contains(&code.len())
        && code.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        && site.subdomain.is_empty()
        && (is_short || SHORTENER_WORDS.iter().any(|word| site.label.contains(word)))
        && !OWN_SHORT_DOMAINS.contains(&site.domain)
}
