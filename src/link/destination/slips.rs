//! What people paste by mistake, and the URL standard would turn into a dead link.

/// Parameters that hold a message, which may mention a URL after a space.
const PROSE_PARAMETERS: [&str; 9] =
    ["text", "body", "message", "status", "subject", "title", "description", "q", "query"];
const EXTENSION_CHARS_MAX: usize = 10;
/// They end a site's name far more often than a file's or a folder's.
const SITE_ENDINGS: [&str; 5] = [".com", ".net", ".com/", ".net/", ".org/"];
const OPENING_MARKS: [char; 8] = ['<', '(', '[', '"', '\'', '“', '‘', '«'];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Slip {
    #[error("there are two URLs here; send one at a time")]
    TwoUrls,
    #[error("there are words before the URL; send only the URL")]
    WordsBefore,
    #[error(
        "there are words after the URL; remove them or, if they are part of it, write each space \
         as %20"
    )]
    WordsAfter,
    #[error("there are brackets or quotes around the URL; send only the URL")]
    Enclosed,
    #[error("there is a space before the site's name; remove it")]
    SpaceBeforeHost,
    #[error("the URL starts with http twice; remove the first")]
    TwoSchemes,
    #[error("the site's name has a comma; it may be meant as a dot")]
    Comma,
    #[error("the site's name has a dot too many")]
    EmptyLabel,
    #[error("the site's name has {0:?} in it, which no name can")]
    Character(char),
}

/// In the trimmed text of a web URL that could be read.
pub fn in_text(text: &str, is_from_a_page: bool) -> Option<Slip> {
    let pasted_twice = text.split_at_checked(text.len() / 2).is_some_and(|(one, two)| one == two);
    if (pasted_twice && starts_url(text)) || (is_from_a_page && runs_into_another_url(text)) {
        return Some(Slip::TwoUrls);
    }
    // Nearly every URL ends here. Without an early exit, it compiles to vector instructions.
    if text.bytes().fold(true, |all, byte| all & byte.is_ascii_graphic()) {
        return None;
    }
    let (first, rest) = text.split_once(char::is_whitespace)?;
    let words_before_url = rest.split_whitespace().position(starts_url);
    if is_from_a_page {
        let last = rest.split_whitespace().next_back().unwrap_or_default();
        return match words_before_url {
            Some(_) if !ends_in_prose(first) => Some(Slip::TwoUrls),
            None if ends_a_url(last) => None,
            _ => Some(Slip::WordsAfter),
        };
    }
    // A program may have left any parameter's text unescaped.
    let is_amid_words = words_before_url? > 0 && first.contains(['?', '#']);
    (!is_amid_words && !ends_in_prose(first)).then_some(Slip::TwoUrls)
}

/// A better cause than the parser's for text that it could not read.
pub fn behind_failure(text: &str, is_url: impl Fn(&str) -> bool) -> Option<Slip> {
    if text.starts_with(OPENING_MARKS) && text.split(OPENING_MARKS).any(starts_url) {
        return Some(Slip::Enclosed);
    }
    let (first, rest) = text.split_once(char::is_whitespace)?;
    match (is_url(first), rest.split_whitespace().any(starts_url)) {
        (true, true) => Some(Slip::TwoUrls),
        (true, false) => Some(Slip::WordsAfter),
        (false, true) if !starts_url(first) => Some(Slip::WordsBefore),
        (false, _) => {
            (starts_url(first) && first.ends_with("://")).then_some(Slip::SpaceBeforeHost)
        }
    }
}

/// In the host of a serialised web URL.
pub fn in_host(host: &str, url: &str) -> Option<Slip> {
    let is_odd = |character: &char| !character.is_alphanumeric() && !"-_.[:]".contains(*character);
    let name = host.strip_suffix('.').unwrap_or(host);
    if matches!(host, "http" | "https") {
        Some(Slip::TwoSchemes)
    } else if (host.ends_with("http") || host.ends_with("https"))
        && url.contains(&format!("//{host}//"))
    {
        Some(Slip::TwoUrls)
    } else if let Some(odd) = host.chars().find(is_odd) {
        Some(if odd == ',' { Slip::Comma } else { Slip::Character(odd) })
    } else {
        name.split('.').any(str::is_empty).then_some(Slip::EmptyLabel)
    }
}

pub fn starts_url(word: &str) -> bool {
    let starts =
        |start: &str| word.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    starts("http://") || starts("https://") || starts("www.")
}

/// As when a URL is pasted into a field that holds one already. A URL that is meant as a part of
/// another follows a sign or an escape: `/web/2020/https://…`, `?to=https://…`, `%20https://…`.
fn runs_into_another_url(text: &str) -> bool {
    let mut befores = text.match_indices("://").map(|(at, _)| &text[..at]);
    let inner = befores.find_map(|before| {
        let outer = before.strip_suffix("https").or_else(|| before.strip_suffix("http"));
        outer.filter(|outer| outer.contains('/'))
    });
    inner.is_some_and(|outer| {
        let is_after_escape = outer.bytes().nth_back("20".len()) == Some(b'%');
        let is_listed = outer.ends_with([',', ';']) && !outer.contains(['?', '#']);
        let is_after_word = outer.ends_with(|last: char| last.is_ascii_alphanumeric());
        (is_listed || (is_after_word && !is_after_escape)) && !ends_in_prose(outer)
    })
}

fn ends_in_prose(url: &str) -> bool {
    let parameter = url.rsplit_once(['?', '&']).and_then(|(_, last)| last.split_once('='));
    parameter.is_some_and(|(name, _)| PROSE_PARAMETERS.contains(&name))
}

/// Whether what follows the last space goes on as a URL does: `report.pdf`, `Files/`, `b&c=d`.
fn ends_a_url(word: &str) -> bool {
    let is_extension = |text: &str| {
        (1..=EXTENSION_CHARS_MAX).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let file = word.split(['?', '#']).next().unwrap_or_default();
    let first_segment = file.split_inclusive('/').next().unwrap_or_default();
    if SITE_ENDINGS.iter().any(|ending| first_segment.ends_with(ending)) || is_decimal(word) {
        return false;
    }
    word.contains(['/', '=']) || file.rsplit_once('.').is_some_and(|(_, end)| is_extension(end))
}

/// A time or a price, such as `5.30`. The numbered part of an archive, `2.001`, is none.
fn is_decimal(word: &str) -> bool {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let parts = word.trim_start_matches(['$', '€', '£']).split_once('.');
    parts.is_some_and(|(whole, part)| is_number(whole) && is_number(part) && part.len() <= 2)
}
