//! The fields of a link as a client sent them, and their checks.

use std::num::NonZeroU64;

use super::{Cause, Problem};
use crate::link::{Code, Destination, DestinationRules, Link, Tags, Time, Title};

/// More than a link can have, since empty and repeated ones are dropped.
pub const TAGS_SENT_MAX: usize = 64;

/// A field that was left out is `None`, and one to clear is `Some(None)`.
#[derive(Default)]
pub struct Draft {
    pub url: Option<String>,
    pub code: Option<String>,
    pub title: Option<Option<String>>,
    pub tags: Option<Vec<String>>,
    pub expires_at: Option<Option<String>>,
    pub expires_in: Option<Option<String>>,
    pub max_clicks: Option<Option<u64>>,
    pub forward_query: Option<bool>,
}

/// A draft whose every value is valid.
pub(super) struct Changes {
    pub destination: Option<Destination>,
    pub code: Option<Code>,
    title: Option<Option<Title>>,
    tags: Option<Tags>,
    expires_at: Option<Option<Time>>,
    max_clicks: Option<Option<NonZeroU64>>,
    forward_query: Option<bool>,
}

impl Draft {
    pub(super) fn check(self, rules: &DestinationRules, now: Time) -> Result<Changes, Problem> {
        let title = |text: Option<String>| Title::parse(&text.unwrap_or_default());
        Ok(Changes {
            destination: self.url.map(|url| Destination::parse(&url, rules)).transpose()?,
            code: self.code.map(|code| Code::parse(&code)).transpose()?,
            title: self.title.map(title).transpose()?,
            tags: self.tags.map(Tags::parse).transpose()?,
            expires_at: expiry(self.expires_at, self.expires_in, now)?,
            max_clicks: self.max_clicks.map(click_limit).transpose()?,
            forward_query: self.forward_query,
        })
    }
}

impl Changes {
    pub fn apply(self, link: &mut Link) {
        fn set<T>(field: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *field = value;
            }
        }
        link.custom_code |= self.code.as_ref().is_some_and(|code| *code != link.code);
        set(&mut link.code, self.code);
        set(&mut link.destination, self.destination);
        set(&mut link.title, self.title);
        set(&mut link.tags, self.tags);
        set(&mut link.expires_at, self.expires_at);
        set(&mut link.max_clicks, self.max_clicks);
        set(&mut link.forward_query, self.forward_query);
    }
}

/// The first field of `link` that is more than a URL and an expiry.
pub(super) fn first_extra_field(link: &Link) -> Option<&'static str> {
    let fields = [
        ("code", link.custom_code),
        ("title", link.title.is_some()),
        ("tags", !link.tags.is_empty()),
        ("max_clicks", link.max_clicks.is_some()),
        ("forward_query", link.forward_query),
    ];
    fields.into_iter().find(|field| field.1).map(|field| field.0)
}

pub(super) fn is_only_a_url(link: &Link) -> bool {
    link.expires_at.is_none() && first_extra_field(link).is_none()
}

pub(super) fn click_limit(max_clicks: Option<u64>) -> Result<Option<NonZeroU64>, Problem> {
    match max_clicks {
        Some(0) => Err(Cause::InvalidRequest.because("`max_clicks` must be at least 1")),
        limit => Ok(limit.and_then(NonZeroU64::new)),
    }
}

fn expiry(
    at: Option<Option<String>>,
    within: Option<Option<String>>,
    now: Time,
) -> Result<Option<Option<Time>>, Problem> {
    let invalid = |message: String| Cause::InvalidRequest.because(message);
    let sent = at.is_some() || within.is_some();
    match (at.flatten(), within.flatten()) {
        (None, None) => Ok(sent.then_some(None)),
        (Some(_), Some(_)) => Err(invalid("send `expires_at` or `expires_in`, not both".into())),
        (Some(at), None) => match Time::parse_expiry(at.trim()) {
            Ok(time) if time >= now => Ok(Some(Some(time))),
            Ok(time) => Err(invalid(format!("`expires_at` must not be past, and {time} is"))),
            Err(error) => Err(invalid(format!("`expires_at`: {error}"))),
        },
        (None, Some(within)) => match humantime::parse_duration(&within) {
            Ok(life) if life.as_secs() > 0 => Ok(Some(Some(now.saturating_add(life)))),
            _ => Err(invalid("`expires_in`: write a duration such as 30m, 12h or 7d".into())),
        },
    }
}
