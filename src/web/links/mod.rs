//! The dashboard's pages about one link.

pub mod list;
pub mod selection;

use askama::Template;

use super::Frame;
use super::abuse::Done;
use super::link_form::Form;
use super::rules::conditions_in_words;
use super::statistics::Panel;
use super::text::{Count, Moment, clip, exact, without_https};
use crate::link::{State, Time};
use crate::shortener::LinkView;

const DESTINATION_CHARS_MAX: usize = 200;
const RULE_CHARS_MAX: usize = 100;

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
    /// None beside a form that was refused.
    pub statistics: Option<Box<Panel>>,
    pub form: Form,
    /// The query of the list that led here.
    pub list: Option<String>,
    /// Of the link's values, whatever `form` holds.
    marks: String,
    pub done: Option<Done>,
}

impl Detail {
    pub fn new(frame: Frame, view: LinkView, now: Time) -> Self {
        let form = Form::of(&view);
        Self {
            frame,
            short: ShortLink::of(&view),
            marks: form.marks(),
            form,
            view,
            now,
            statistics: None,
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
