//! What stands around the links in JSON: an API's page, or a map from codes.

use serde::de::{Deserialize, IgnoredAny};
use serde_json::Value;

use super::ColumnChoice;
use super::cells::is_url;
use super::choice::key_of;
use super::columns::{Column, Layout};

/// The keys that links are found under.
const HOLDERS: [&str; 5] = ["data", "links", "shorturls", "urls", "redirects"];
const DEPTH_MAX: u8 = 3;
/// How many members tell a map from a link.
const SAMPLE_MEMBERS_MAX: usize = 50;
/// Where Shlink and YOURLS say, after a page's links, how many there are in all.
const TOTALS: [&str; 2] = ["\"totalItems\"", "\"total_links\""];
const PAGE_END_BYTES_MAX: usize = 1024;

pub struct Opening {
    /// Through the bracket that the links follow.
    pub bytes: usize,
    pub brackets: u8,
    /// Each link follows its key.
    pub is_map: bool,
    /// How many links there are on all pages, if it says.
    pub total: u64,
}

impl Opening {
    /// None if `text` is at a link itself.
    pub fn of(text: &[u8], choices: &[ColumnChoice]) -> Option<Self> {
        Self::within(text, 1, choices)
    }

    fn within(text: &[u8], brackets: u8, choices: &[ColumnChoice]) -> Option<Self> {
        let (mut rest, mut total) = (text.strip_prefix(b"{")?, 0);
        while let Some((key, value)) = member(rest) {
            let key = key_of(&key);
            if HOLDERS.contains(&key.as_str()) && brackets < DEPTH_MAX {
                let inner = match value.first() {
                    Some(b'[') => {
                        Some(Self { bytes: 1, brackets: brackets + 1, is_map: false, total })
                    }
                    _ => Self::within(value, brackets + 1, choices),
                };
                if let Some(inner) = inner {
                    return Some(Self { bytes: text.len() - value.len() + inner.bytes, ..inner });
                }
            } else if key == "total" {
                total = parse(value).map_or(0, |(total, _)| total);
            }
            let Ok((IgnoredAny, after)) = parse(value) else { break };
            rest = after;
        }
        is_map(&text[1..], choices).then_some(Self { bytes: 1, brackets, is_map: true, total })
    }
}

/// What the text after a page's links says: how many there are in all, and whether more follow.
pub fn page_end(text: &[u8]) -> (u64, bool) {
    let text = &text[..text.len().min(PAGE_END_BYTES_MAX)];
    let value_of = |key: &str| {
        let (_, value) = member(&text[memchr::memmem::find(text, key.as_bytes())?..])?;
        parse::<Value>(value).ok().map(|(value, _)| value)
    };
    let total = TOTALS.into_iter().find_map(value_of);
    let total = total.and_then(|total| total.as_u64().or_else(|| total.as_str()?.parse().ok()));
    let next = value_of("\"next\"");
    (total.unwrap_or(0), next.is_some_and(|next| next.as_str().is_some_and(is_url)))
}

/// Whether most of these members lead somewhere, and they are not the fields of one link.
fn is_map(mut members: &[u8], choices: &[ColumnChoice]) -> bool {
    let (mut names, mut urls, mut others) = (Vec::new(), 0, 0);
    while names.len() < SAMPLE_MEMBERS_MAX
        && let Some((name, value)) = member(members)
        && let Ok((value, after)) = parse::<Value>(value)
    {
        match value {
            Value::String(text) if is_url(text.trim()) => urls += 1,
            // An address without its scheme, or a path.
            Value::String(text) if text.contains(['.', '/']) && !text.contains(' ') => {}
            Value::Object(link) => {
                let keys: Vec<_> = link.into_iter().map(|(key, _)| key).collect();
                urls += usize::from(Layout::of(&keys, choices).has(Column::Url));
            }
            Value::String(_) => others += 1,
            _ => {}
        }
        names.push(name);
        members = after;
    }
    let after = members.trim_ascii_start().strip_prefix(b"}").map(<[u8]>::trim_ascii_start);
    let is_one_of_many = after.is_some_and(|after| after.starts_with(b"{"));
    let layout = Layout::of(&names, choices);
    // A code may be `url` or `link` too.
    let is_link = layout.has(Column::Url) && (urls < names.len() || layout.ignored().count() == 0);
    urls > others && !is_link && !is_one_of_many
}

/// The next key of an object, and the text from its value on.
pub fn member(text: &[u8]) -> Option<(String, &[u8])> {
    let text = text.trim_ascii_start();
    let (key, after) = parse(text.strip_prefix(b",").unwrap_or(text)).ok()?;
    Some((key, after.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start()))
}

/// The first value, and what follows it.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, &'a [u8])> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_slice(text))?;
    Ok((value, &text[values.byte_offset()..]))
}
