//! A line of a list with no header: `url`, `code,url` or `short URL,url`.

use super::cells::{is_short_link, is_url, trim};
use super::columns::{Cells, Column};
use super::{dates, quoted, redirects};
use crate::link::Code;

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    /// With `is_unsure`, no line shows that nothing follows the URLs.
    Urls {
        is_unsure: bool,
    },
    Pairs {
        is_short_first: bool,
    },
}

impl List {
    /// A list is seldom quoted, so the URL runs to the end of the line.
    pub fn cells_of(self, texts: &[&str], raw: &[u8]) -> Result<Cells, String> {
        let is_pair = matches!(self, Self::Pairs { .. });
        let (first, url, rest) = parts(texts, is_pair);
        if is_pair && first.is_empty() {
            return Err("the row has one address, and the others a short and a long one".into());
        }
        if is_bullet(first) {
            let first = quoted(first);
            return Err(format!("{first} may be a bullet; remove it, or add the header code,url"));
        }
        let follows = |text| {
            let text = quoted(text);
            format!("{text} follows the URL; write a URL or code,url on each line, or add a header")
        };
        let mut cells = Cells::of_table();
        let raw = String::from_utf8_lossy(raw);
        let whole = match rest.last().map(|last| trim(last)) {
            None => url,
            Some(_) if is_url(trim(rest[0])) && !url.contains('?') => return Err(follows(rest[0])),
            Some(last) => (raw.find(url).zip(raw.rfind(last)))
                .and_then(|(start, last_start)| raw.get(start..last_start + last.len()))
                .filter(|whole| is_url(whole) && !whole.contains([' ', '\t', '"']))
                .ok_or_else(|| follows(last))?,
        };
        if let Some((_, word)) = whole.rsplit_once([' ', '\t'])
            && (redirects::is_status(word) || (is_url(word) && !whole.contains('?')))
        {
            return Err(follows(word));
        }
        if self == (Self::Urls { is_unsure: true }) && !goes_on(url, rest) {
            let end = quoted(&whole[url.len()..]);
            cells.remarks.push(format!("{end} was read as part of the URL"));
        }
        let (code, url) = match self {
            Self::Pairs { is_short_first: false } => (whole, first),
            _ => (first, whole),
        };
        let is_link = is_pair && is_short_link(code);
        cells.set(if is_link { Column::ShortLink } else { Column::Code }, code.into());
        cells.set(Column::Url, url.into());
        Ok(cells)
    }
}

/// Such as `*` or `12.`, which an imported code could be too.
fn is_bullet(word: &str) -> bool {
    word.trim_start_matches(|it: char| it.is_ascii_digit()).chars().count() == 1
        && Code::parse(word).is_err()
}

/// What stands before the URL, the URL up to any delimiter, and the cells after that.
pub fn parts<'t>(texts: &'t [&'t str], is_pair: bool) -> (&'t str, &'t str, &'t [&'t str]) {
    let first = trim(texts[0]);
    let spaced = first.split_once(' ').filter(|(_, rest)| is_url(rest.trim_start()));
    match (spaced, texts) {
        _ if is_url(first) && !is_pair => ("", first, &texts[1..]),
        (Some((code, url)), _) => {
            (code.strip_suffix(':').unwrap_or(code), url.trim_start(), &texts[1..])
        }
        (None, [_, url, rest @ ..]) => (first, trim(url), rest),
        (None, _) => ("", first, &[]),
    }
}

/// Whether any cells after a URL are plainly more of it, as in `/@48.2,16.4,12z` or `?ids=1,2`.
pub fn goes_on(url: &str, rest: &[&str]) -> bool {
    let is_of_a_url = |cell: &&str| {
        let has_extension = cell.rsplit_once('.').is_some_and(|(_, end)| {
            (2..=4).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_lowercase())
        });
        (cell.contains(['/', '&', '=', '%', '#']) || cell.starts_with(['_', '+']) || has_extension)
            && !is_url(cell)
    };
    let is_own_cell = |cell: &&str| cell.contains(' ') || dates::is_written_date(cell);
    let is_in_a_value =
        url.contains("/@") || url.split_once(['?', '#']).is_some_and(|it| it.1.contains('='));
    rest.is_empty()
        || (!rest.iter().any(is_own_cell) && (is_in_a_value || rest.iter().any(is_of_a_url)))
}
