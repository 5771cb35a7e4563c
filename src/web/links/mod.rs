//! The dashboard's pages about one link.

pub mod list;
pub mod selection;

use askama::Template;

use super::Frame;
use super::abuse::Done;
use super::chart::Bars;
use super::link_form::Form;
use super::rules::conditions_in_words;
use super::text::{Count, Moment, Share, clip, date, exact, without_https};
use crate::clicks::LinkStats;
use crate::link::{State, Time};
use crate::shortener::LinkView;

const DESTINATION_CHARS_MAX: usize = 200;
const RULE_CHARS_MAX: usize = 100;
const DAY_SECONDS: u64 = 86_400;

pub struct ShortLink {
    pub(super) code: String,
    /// What the dashboard's pages know it by.
    pub(super) name: String,
    pub(super) url: String,
    /// The URL up to its code, without the scheme.
    pub(super) start: String,
}

impl ShortLink {
    pub(super) fn of(view: &LinkView) -> Self {
        let code = view.link.code.to_string();
        let address = view.short_url.split_once("://").map_or("", |parts| parts.1);
        let base = address.rsplitn(code.split('/').count() + 1, '/').last().unwrap_or_default();
        Self {
            start: format!("{base}/"),
            url: view.short_url.clone(),
            name: view.name().into(),
            code,
        }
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
    days_shown: u64,
    first_day: String,
    stats: LinkStats,
    pub form: Form,
    /// The query of the list that led here.
    pub list: Option<String>,
    /// Of the link's values, whatever `form` holds.
    marks: String,
    pub done: Option<Done>,
}

impl Detail {
    pub fn new(frame: Frame, view: LinkView, stats: LinkStats, now: Time) -> Self {
        let today = now.unix() / DAY_SECONDS;
        let has_older =
            stats.days.first().is_some_and(|day| day.0.unix() / DAY_SECONDS + 30 <= today);
        let days_shown = if has_older { 90 } else { 30 };
        let first = today.saturating_sub(days_shown - 1);
        let midnight = |day| Time::from_unix(day * DAY_SECONDS).unwrap_or_default();
        let days = (first..=today).map(midnight).map(|day| {
            let clicks = stats.days.iter().find(|counted| counted.0 == day).map_or(0, |day| day.1);
            (clicks, day.civil().strftime("%-d %b").to_string())
        });
        let form = Form::of(&view);
        Self {
            frame,
            short: ShortLink::of(&view),
            marks: form.marks(),
            form,
            days: Bars::new("click", days),
            days_shown,
            first_day: date(midnight(first)),
            view,
            now,
            stats,
            list: None,
            done: None,
        }
    }

    fn destination(&self) -> String {
        clip(self.view.link.destination.as_str(), DESTINATION_CHARS_MAX)
    }

    fn rules(&self) -> impl Iterator<Item = (String, String)> {
        let rules = self.view.link.rules.iter();
        rules.map(|rule| {
            (conditions_in_words(rule), clip(without_https(rule.url()), RULE_CHARS_MAX))
        })
    }

    fn start(&self) -> Option<String> {
        self.view.link.starts_at.filter(|start| self.now < *start).map(exact)
    }

    fn created(&self) -> Moment {
        Moment { time: self.view.link.created_at, now: self.now }
    }

    fn expiry(&self) -> Option<String> {
        self.view.link.last_second().map(exact)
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
        self.frame.may_write() && (self.view.state != State::Blocked || self.frame.is_admin())
    }
}

#[derive(Template)]
#[template(path = "link_delete.html", config = "src/web/askama.toml")]
pub struct Delete {
    frame: Frame,
    id: u32,
    name: String,
    code: String,
    destination: String,
    clicks: Count,
    list: Option<String>,
}

impl Delete {
    pub fn new(frame: Frame, view: LinkView, list: Option<String>) -> Self {
        Self {
            frame,
            id: view.link.id.0,
            name: view.name().into(),
            code: without_https(view.name()).into(),
            destination: clip(view.link.destination.as_str(), DESTINATION_CHARS_MAX),
            clicks: Count(view.link.clicks),
            list,
        }
    }
}
