//! The dashboard's pages about links.

use askama::Template;

use super::Frame;
use super::chart::Bars;
use super::text::{Count, Moment, Sentence, Share, clip, date, exact, without_https};
use crate::clicks::LinkStats;
use crate::link::{Link, State, Time};
use crate::shortener::{Cause, Filter, LinkView, Problem};

const ROW_CHARS_MAX: usize = 90;
const ROW_TAGS_MAX: usize = 3;
const DAY_SECONDS: u64 = 86_400;

#[derive(Template)]
#[template(path = "links.html", config = "src/web/askama.toml")]
pub struct List {
    pub frame: Frame,
    pub rows: Vec<Row>,
    pub filter: Filter,
    /// The queries of the first page, unless this is it, and of the next.
    pub newest: Option<String>,
    pub older: Option<String>,
    pub has_deleted: bool,
}

impl List {
    fn is_filtered(&self) -> bool {
        let Filter { search, tag, owner, state, flagged } = &self.filter;
        search.is_some() || tag.is_some() || owner.is_some() || state.is_some() || flagged.is_some()
    }
}

pub struct ShortLink {
    pub(super) code: String,
    pub(super) url: String,
    /// The URL up to its code, without the scheme.
    pub(super) start: String,
}

impl ShortLink {
    pub(super) fn of(view: &LinkView) -> Self {
        let code = view.link.code.to_string();
        let address = view.short_url.split_once("://").map_or("", |parts| parts.1);
        let base = address.rsplitn(code.split('/').count() + 1, '/').last().unwrap_or_default();
        Self { start: format!("{base}/"), url: view.short_url.clone(), code }
    }
}

pub struct Row {
    short: ShortLink,
    title: Option<String>,
    destination: String,
    tags: Vec<String>,
    more_tags: usize,
    owner: Option<String>,
    state: State,
    is_flagged: bool,
    clicks: Count,
    created: Moment,
}

impl Row {
    pub fn new(view: LinkView, now: Time) -> Self {
        let link = &view.link;
        Self {
            short: ShortLink::of(&view),
            title: link.title.as_ref().map(|title| clip(title.as_str(), ROW_CHARS_MAX)),
            destination: clip(without_https(link.destination.as_str()), ROW_CHARS_MAX),
            tags: link.tags.iter().take(ROW_TAGS_MAX).map(String::from).collect(),
            more_tags: link.tags.iter().len().saturating_sub(ROW_TAGS_MAX),
            state: view.state,
            is_flagged: link.alert.is_some(),
            clicks: Count(link.clicks),
            created: Moment { time: link.created_at, now },
            owner: view.owner_name,
        }
    }
}

/// The fields of a link as a form shows and sends them.
#[derive(Default)]
pub struct Form {
    pub url: String,
    pub code: String,
    pub title: String,
    pub tags: String,
    pub expires_at: String,
    pub max_clicks: String,
    pub forward_query: bool,
    pub problem: Option<Problem>,
}

impl Form {
    pub fn of(link: &Link) -> Self {
        // A browser would change these in a one-line field, which would pass for an edit.
        let one_line = |text: &str| text.replace(['\r', '\n', '\0'], " ");
        Self {
            url: link.destination.as_str().into(),
            code: link.code.to_string(),
            title: link.title.as_ref().map(|title| one_line(title.as_str())).unwrap_or_default(),
            tags: one_line(&link.tags.iter().collect::<Vec<_>>().join(", ")),
            expires_at: link.expires_at.map(|time| time.date().to_string()).unwrap_or_default(),
            max_clicks: link.max_clicks.map(|max| max.to_string()).unwrap_or_default(),
            forward_query: link.forward_query,
            problem: None,
        }
    }

    /// The error to show beside a field. One that is no other field's goes to `url`, the first.
    fn error(&self, field: &str) -> Option<Sentence> {
        let problem = self.problem.as_ref()?;
        let mentions = [
            ("expires_at", "expires_at"),
            ("max_clicks", "max_clicks"),
            ("title", "title"),
            ("tag", "tags"),
        ];
        let mentioned = mentions.into_iter().find(|mention| problem.message.contains(mention.0));
        let at_fault = match (problem.cause, mentioned) {
            (Cause::InvalidCode | Cause::CodeTaken, _) => "code",
            (Cause::InvalidRequest, Some((_, name))) => name,
            _ => "url",
        };
        (at_fault == field).then(|| problem.into())
    }
}

#[derive(Template)]
#[template(path = "link_new.html", config = "src/web/askama.toml")]
pub struct New {
    pub frame: Frame,
    pub form: Form,
}

#[derive(Template)]
#[template(path = "link.html", config = "src/web/askama.toml")]
pub struct Detail {
    frame: Frame,
    short: ShortLink,
    view: LinkView,
    now: Time,
    days: Bars,
    first_day: String,
    stats: LinkStats,
    pub form: Form,
    /// The name of what has just been done.
    pub done: String,
}

impl Detail {
    pub fn new(frame: Frame, view: LinkView, stats: LinkStats, now: Time) -> Self {
        let today = now.unix() / DAY_SECONDS;
        let has_older =
            stats.days.first().is_some_and(|day| day.0.unix() / DAY_SECONDS + 30 <= today);
        let first = today.saturating_sub(if has_older { 89 } else { 29 });
        let midnight = |day| Time::from_unix(day * DAY_SECONDS).unwrap_or_default();
        let days = (first..=today).map(midnight).map(|day| {
            let clicks = stats.days.iter().find(|counted| counted.0 == day).map_or(0, |day| day.1);
            (clicks, day.civil().strftime("%-d %b").to_string())
        });
        Self {
            frame,
            short: ShortLink::of(&view),
            form: Form::of(&view.link),
            days: Bars::new("click", days),
            first_day: date(midnight(first)),
            view,
            now,
            stats,
            done: String::new(),
        }
    }

    fn notice(&self) -> Option<&'static str> {
        match self.done.as_str() {
            "created" => Some("Your short link is ready."),
            "found" => Some("You had already shortened this address. Here is that link."),
            "saved" => Some("Your changes are saved."),
            "restored" => Some("The takedown is lifted."),
            _ => None,
        }
    }

    fn destination(&self) -> String {
        clip(self.view.link.destination.as_str(), 200)
    }

    fn created(&self) -> Moment {
        Moment { time: self.view.link.created_at, now: self.now }
    }

    fn expiry(&self) -> Option<String> {
        self.view.link.expires_at.map(exact)
    }

    fn clicks(&self) -> Count {
        Count(self.view.link.clicks)
    }

    fn click_limit(&self) -> Option<Count> {
        self.view.link.max_clicks.map(|max| Count(max.get()))
    }

    fn bot_clicks(&self) -> Count {
        Count(self.stats.bot_clicks)
    }

    fn days_since(&self) -> String {
        date(self.stats.since)
    }

    fn referrers_since(&self) -> String {
        date(self.stats.referrers_since)
    }

    fn referrers(&self) -> impl Iterator<Item = (&str, Count, Share)> {
        let most = self.stats.referrers.first().map_or(0, |referrer| referrer.1);
        let referrers = self.stats.referrers.iter();
        referrers
            .map(move |(host, clicks)| (host.as_str(), Count(*clicks), Share::of(*clicks, most)))
    }

    fn is_editable(&self) -> bool {
        self.view.state != State::Blocked || self.frame.is_admin()
    }
}

#[derive(Template)]
#[template(path = "link_delete.html", config = "src/web/askama.toml")]
pub struct Delete {
    pub frame: Frame,
    pub row: Row,
}
