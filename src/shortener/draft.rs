//! The fields of a link as a client sent them, their checks, and which of them need a key.
//!
//! Nothing here matches with `..`, so the compiler asks about every new field.

use std::num::{NonZeroU32, NonZeroU64};

use super::rules::parse_rules;
use super::{Cause, OwnDomains, Problem};
use crate::link::{
    AlertId, Code, Destination, DestinationError, DestinationRules, DomainId, Link, LinkId,
    Password, PasswordHash, Reach, Rules, Tags, Time, TimeError, Title,
};
use crate::transfer::{Row, WrittenRule};

/// More than a link can have, since empty and repeated ones are dropped.
pub const TAGS_SENT_MAX: usize = 64;
/// Marks a link that was flagged elsewhere, under an alert that this instance never had.
const FLAGGED_ELSEWHERE: AlertId = AlertId(NonZeroU32::MAX);

/// A field that was left out is `None`, and one to clear is `Some(None)`.
#[derive(Default)]
pub struct Draft {
    pub url: Option<String>,
    pub code: Option<String>,
    pub domain: Option<Option<String>>,
    pub title: Option<Option<String>>,
    pub tags: Option<Vec<String>>,
    pub expires_at: Option<Option<String>>,
    pub expires_in: Option<Option<String>>,
    pub max_clicks: Option<Option<u64>>,
    pub forward_query: Option<bool>,
    /// Whether it may be set depends on the caller, so it is taken out before the checks.
    pub owner: Option<Option<String>>,
    pub forward_path: Option<bool>,
    pub starts_at: Option<Option<String>>,
    pub rules: Option<Vec<WrittenRule>>,
    pub password: Option<Option<String>>,
    /// Of a challenge. It is no field of the link.
    pub solution: Option<String>,
    /// A person is there, who can be asked what a space in the URL means.
    pub is_from_a_page: bool,
    /// As in YOURLS, a title or a code doesn't keep a later request for the URL from finding it.
    pub is_known_by_url: bool,
}

/// A draft whose every value is valid.
pub(super) struct Changes {
    pub destination: Option<Destination>,
    pub code: Option<Code>,
    pub domain: Option<Option<DomainId>>,
    title: Option<Option<Title>>,
    tags: Option<Tags>,
    expires_at: Option<Option<Time>>,
    max_clicks: Option<Option<NonZeroU64>>,
    forward_query: Option<bool>,
    forward_path: Option<bool>,
    starts_at: Option<Option<Time>>,
    pub rules: Option<Rules>,
    pub password: Option<Option<NewPassword>>,
}

pub(super) enum NewPassword {
    Typed(Password),
    Hashed(Box<PasswordHash>),
}

impl Draft {
    /// Hashing it takes long.
    pub fn sets_password(&self) -> bool {
        matches!(self.password, Some(Some(_)))
    }

    pub(super) fn check(
        self,
        rules: &DestinationRules,
        domains: &OwnDomains,
        may_have_user: &dyn Fn(&str) -> bool,
        now: Time,
    ) -> Result<Changes, Problem> {
        let Self {
            url,
            code,
            domain,
            title,
            tags,
            expires_at,
            expires_in,
            max_clicks,
            forward_query,
            owner: _,
            forward_path,
            starts_at,
            rules: written_rules,
            password,
            solution: _,
            is_from_a_page,
            is_known_by_url: _,
        } = self;
        let parse = |text: &str| match Destination::parse_new(text, rules, is_from_a_page)? {
            url if url.has_user() && !may_have_user(url.as_str()) => {
                Err(DestinationError::Credentials)
            }
            url => Ok(url),
        };
        let destination = url.as_deref().map(parse);
        let password = match password {
            Some(Some(text)) => Some(Some(NewPassword::Typed(Password::parse(&text)?))),
            unchanged_or_cleared => unchanged_or_cleared.map(|_| None),
        };
        Ok(Changes {
            destination: destination.transpose()?,
            code: code.map(|code| Code::parse(&code)).transpose()?,
            domain: domain.map(|host| domains.named(&host.unwrap_or_default())).transpose()?,
            title: title.map(|text| Title::parse(&text.unwrap_or_default())).transpose()?,
            tags: tags.map(Tags::parse).transpose()?,
            expires_at: expiry(expires_at, expires_in, now)?,
            max_clicks: max_clicks.map(click_limit).transpose()?,
            forward_query,
            forward_path,
            starts_at: starts_at.map(|text| time("starts_at", &text, Time::parse)).transpose()?,
            rules: written_rules.map(|written| parse_rules(&written, parse)).transpose()?,
            password,
        })
    }
}

impl Changes {
    /// What they cost of `bytes_per_day`.
    pub fn text_bytes(&self) -> usize {
        let Self {
            destination,
            code,
            domain: _,
            title,
            tags,
            expires_at: _,
            max_clicks: _,
            forward_query: _,
            forward_path: _,
            starts_at: _,
            rules,
            password,
        } = self;
        let texts = [
            destination.as_ref().map(Destination::as_str),
            code.as_ref().map(Code::as_str),
            title.as_ref().and_then(Option::as_ref).map(Title::as_str),
        ];
        let text_bytes: usize =
            texts.into_iter().flatten().chain(tags.iter().flat_map(Tags::iter)).map(str::len).sum();
        let rule_bytes = rules.as_ref().map_or(0, |rules| rules.as_bytes().len());
        let has_password = matches!(password, Some(Some(_)));
        text_bytes + rule_bytes + if has_password { size_of::<PasswordHash>() } else { 0 }
    }

    /// Refuses what would have `link` expire before it starts.
    pub fn check_span(&self, link: &Link) -> Result<(), Problem> {
        let is_changed = self.starts_at.is_some() || self.expires_at.is_some();
        match (self.starts_at.unwrap_or(link.starts_at), self.expires_at.unwrap_or(link.expires_at))
        {
            (Some(first), Some(last)) if is_changed && first > last => Err(Cause::InvalidRequest
                .because("`starts_at` is after the expiry, so the link would never work")),
            _ => Ok(()),
        }
    }

    pub fn apply(self, link: &mut Link) {
        fn set<T>(field: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *field = value;
            }
        }
        let Self {
            destination,
            code,
            domain,
            title,
            tags,
            expires_at,
            max_clicks,
            forward_query,
            forward_path,
            starts_at,
            rules,
            password,
        } = self;
        link.custom_code |= code.as_ref().is_some_and(|code| *code != link.code);
        if expires_at.is_some() {
            // Whoever sets a stranger's link's expiry has taken it over.
            (link.unused_expires_at, link.keyless) = (None, false);
        }
        set(&mut link.code, code);
        set(&mut link.domain, domain);
        set(&mut link.destination, destination);
        set(&mut link.title, title);
        set(&mut link.tags, tags);
        set(&mut link.expires_at, expires_at);
        set(&mut link.max_clicks, max_clicks);
        set(&mut link.forward_query, forward_query);
        set(&mut link.forward_path, forward_path);
        set(&mut link.starts_at, starts_at);
        set(&mut link.rules, rules);
        match password {
            Some(Some(NewPassword::Typed(_))) => unreachable!("a password is hashed first"),
            Some(Some(NewPassword::Hashed(hash))) => link.password = Some(hash),
            Some(None) => link.password = None,
            None => {}
        }
    }
}

/// The first field of `link` that only a key may set.
pub(super) fn first_extra_field(link: &Link) -> Option<&'static str> {
    let extra = |(name, setter): (_, Setter)| (setter == Setter::Key).then_some(name);
    chosen_fields(link).find_map(extra)
}

/// On whichever domain.
pub(super) fn is_only_a_url(link: &Link) -> bool {
    chosen_fields(link).all(|(name, _)| name == "domain")
}

/// Who may set a field.
#[derive(PartialEq)]
enum Setter {
    Anyone,
    Key,
}

/// What the link's maker asked for beside its URL, by the fields' names in the API.
fn chosen_fields(link: &Link) -> impl Iterator<Item = (&'static str, Setter)> {
    let Link {
        destination: _,
        custom_code,
        domain,
        title,
        tags,
        expires_at,
        max_clicks,
        forward_query,
        forward_path,
        starts_at,
        rules,
        password,
        // No request sets these.
        unused_expires_at: _,
        keyless: _,
        id: _,
        code: _,
        created_at: _,
        clicks: _,
        owner: _,
        bare: _,
        alert: _,
        taken_down: _,
        source: _,
    } = link;
    let fields = [
        ("code", *custom_code, Setter::Key),
        ("domain", domain.is_some(), Setter::Key),
        ("title", title.is_some(), Setter::Key),
        ("tags", !tags.is_empty(), Setter::Key),
        ("expires_at", expires_at.is_some(), Setter::Anyone),
        ("max_clicks", max_clicks.is_some(), Setter::Key),
        ("forward_query", *forward_query, Setter::Key),
        ("forward_path", *forward_path, Setter::Key),
        ("starts_at", starts_at.is_some(), Setter::Key),
        ("rules", !rules.is_empty(), Setter::Key),
        ("password", password.is_some(), Setter::Key),
    ];
    fields.into_iter().filter_map(|(name, is_set, setter)| is_set.then_some((name, setter)))
}

/// The link in an imported row, whose URLs have been read. It is for the caller to find the
/// owner's key, and the domain.
pub(super) fn imported(
    row: &Row,
    destination: Destination,
    rules: Rules,
    new_code: impl FnOnce() -> Code,
    now: Time,
) -> Result<Link, Problem> {
    let Row {
        url: _,
        short_url: _,
        domain: _,
        code,
        custom_code,
        created_at,
        clicks,
        owner,
        owner_signs_in: _,
        state,
        flagged,
        title,
        tags,
        expires_at,
        unused_expires_at,
        keyless,
        spares_url,
        max_clicks,
        forward_query,
        forward_path,
        starts_at,
        rules: _,
        password_hash,
    } = row;
    let reach = if *spares_url == Some(true) { Reach::Link } else { Reach::Page };
    let mut link = Link {
        id: LinkId(0),
        destination,
        code: code.as_deref().map(Code::parse_imported).transpose()?.unwrap_or_else(new_code),
        custom_code: code.is_some() && *custom_code != Some(false),
        created_at: time("created_at", created_at, Time::parse)?.unwrap_or(now),
        clicks: clicks.unwrap_or(0),
        owner: None,
        domain: None,
        bare: false,
        title: Title::parse(title.as_deref().unwrap_or_default())?,
        tags: Tags::parse(tags)?,
        expires_at: time("expires_at", expires_at, Time::parse_expiry)?,
        unused_expires_at: time("unused_expires_at", unused_expires_at, Time::parse_expiry)?,
        keyless: *keyless == Some(true) && owner.is_none(),
        max_clicks: click_limit(*max_clicks)?,
        forward_query: *forward_query == Some(true),
        forward_path: *forward_path == Some(true),
        starts_at: time("starts_at", starts_at, Time::parse)?,
        rules,
        password: password_hash.as_deref().map(PasswordHash::parse).transpose()?.map(Box::new),
        alert: (*flagged == Some(true)).then_some(FLAGGED_ELSEWHERE),
        taken_down: (state.as_deref() == Some("blocked")).then_some(reach),
        source: None,
    };
    // A row without a code is known again by its destination, so a second import adds nothing.
    link.bare = (code.is_none() && row.is_plain()) || (owner.is_some() && is_only_a_url(&link));
    Ok(link)
}

fn click_limit(max_clicks: Option<u64>) -> Result<Option<NonZeroU64>, Problem> {
    match max_clicks {
        Some(0) => Err(Cause::InvalidRequest.because("`max_clicks` must be at least 1")),
        limit => Ok(limit.and_then(NonZeroU64::new)),
    }
}

pub(super) fn expiry(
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

fn time(
    field: &str,
    text: &Option<String>,
    parse: fn(&str) -> Result<Time, TimeError>,
) -> Result<Option<Time>, Problem> {
    let time = text.as_deref().map(str::trim).map(parse).transpose();
    time.map_err(|error| Cause::InvalidRequest.because(format!("`{field}`: {error}")))
}
