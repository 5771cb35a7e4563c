//! The pages that need no sign-in.

use std::time::Duration;

use askama::Template;

use super::Frame;
use super::links::ShortLink;
use super::rules::conditions_in_words;
use super::text::{Sentence, clip, date, exact, exact_span, without_https};
use crate::link::{Destination, ForwardedPath, State, host_of};
use crate::shortener::{Cause, LinkView, Problem};

/// All of any link made without a key. More would let a slow reader hold much memory.
const PREVIEW_CHARS_MAX: usize = 2048;
const RULE_CHARS_MAX: usize = 200;
/// Enough for its host, which is all that is counted.
const REFERER_CHARS_MAX: usize = 300;
const LIVES_SECONDS: [u64; 4] = [3_600, 86_400, 7 * 86_400, 30 * 86_400];

#[derive(Template)]
#[template(path = "home.html", config = "src/web/askama.toml")]
pub struct Home {
    pub frame: Frame,
    pub is_trial: bool,
    /// The longest that this visitor's links may live.
    pub life_max: Option<Duration>,
    pub url: String,
    pub expires_in: String,
    pub error: Option<Sentence>,
    /// The script solves a challenge, and sends the form again.
    pub is_challenged: bool,
    pub made: Option<Made>,
    /// The address names this link, with no proof that it was just made.
    pub named: Option<Made>,
}

impl Home {
    /// The value and the label of each choice of expiry, the default first.
    fn lives(&self) -> impl Iterator<Item = (String, String)> {
        let after = |seconds| format!("after {}", exact_span(seconds));
        let longest = self.life_max.map(|life| life.as_secs());
        let shorter =
            LIVES_SECONDS.into_iter().filter(move |life| *life < longest.unwrap_or(u64::MAX));
        std::iter::once((String::new(), longest.map_or("never".into(), after)))
            .chain(shorter.map(move |life| (format!("{life}s"), after(life))))
    }
}

/// The link that the visitor has just made.
pub struct Made {
    short: ShortLink,
    destination: String,
    expires: Option<String>,
    expires_unless_followed: Option<String>,
}

impl Made {
    /// Anyone can ask for this view of any code, so it shows no more than the preview does.
    pub fn of(view: &LinkView) -> Option<Self> {
        (view.state == State::Active && !view.link.is_secret()).then(|| Self {
            short: ShortLink::of(view),
            destination: clip(without_https(view.link.destination.as_str()), 120),
            expires: view.link.expires_at.map(exact),
            expires_unless_followed: (view.link.unused_expires_at)
                .filter(|_| view.link.clicks == 0)
                .map(exact),
        })
    }
}

#[derive(Template)]
#[template(path = "private.html", config = "src/web/askama.toml")]
pub struct Private {
    pub frame: Frame,
}

/// Also the warning page, which is a preview that can't be skipped.
#[derive(Template)]
#[template(path = "preview.html", config = "src/web/askama.toml")]
pub struct Preview<'r> {
    frame: Frame,
    short: ShortLink,
    /// The visitor's, if the link does anything with them.
    path: String,
    query: &'r str,
    /// None for a link whose destination is only for those who open it.
    target: Option<Target>,
    /// Each with the visitors that it is for.
    other_targets: Vec<(String, Target)>,
    has_password: bool,
    created: String,
    expires: Option<String>,
    is_flagged: bool,
    is_warning: bool,
    referer: String,
    report: ReportForm,
}

struct Target {
    /// In punycode, so that a look-alike letter can't pass for another.
    host: Option<String>,
    url: String,
}

#[derive(Default)]
pub struct ReportForm {
    pub is_sent: bool,
    pub reason: String,
    pub error: Option<Sentence>,
}

impl<'r> Preview<'r> {
    pub fn new(
        frame: Frame,
        view: LinkView,
        path: ForwardedPath,
        query: &'r str,
        report: ReportForm,
    ) -> Self {
        let link = &view.link;
        let forwarded = if link.forward_query { query } else { "" };
        let target = |url, chars_max| Target::of(url, path, forwarded, chars_max);
        let rules = link.rules.iter().filter(|_| !link.is_secret());
        Self {
            frame,
            short: ShortLink::of(&view),
            path: path.escaped().collect(),
            query: if link.rules.iter().ask_for_query() { query } else { forwarded },
            target: (!link.is_secret())
                .then(|| target(link.destination.as_str(), PREVIEW_CHARS_MAX)),
            other_targets: rules
                .map(|rule| (conditions_in_words(rule), target(rule.url(), RULE_CHARS_MAX)))
                .collect(),
            has_password: link.password.is_some(),
            created: date(link.created_at),
            expires: link.expires_at.map(exact),
            is_flagged: link.alert.is_some(),
            is_warning: false,
            referer: String::new(),
            report,
        }
    }

    /// The way on becomes a button, since a link's address could be handed out.
    pub fn warn(&mut self, referer: &str) {
        (self.is_warning, self.referer) = (true, clip(referer, REFERER_CHARS_MAX));
    }
}

impl Target {
    fn of(destination: &str, path: ForwardedPath, query: &str, chars_max: usize) -> Self {
        let mut url = String::new();
        if path.join(destination, |piece| url += piece).is_err() {
            url = destination.into();
        }
        let url = Destination::with_query(url.as_bytes(), query.as_bytes()).concat();
        Self {
            host: host_of(destination).map(|host| clip(host, 255)),
            url: clip(&String::from_utf8_lossy(&url), chars_max),
        }
    }
}

/// Stands before a link that has a password.
#[derive(Template)]
#[template(path = "locked.html", config = "src/web/askama.toml")]
pub struct Locked {
    frame: Frame,
    referer: String,
    error: Option<Sentence>,
}

impl Locked {
    pub fn new(frame: Frame, referer: &str, problem: Option<&Problem>) -> Self {
        Self { frame, referer: clip(referer, REFERER_CHARS_MAX), error: problem.map(Into::into) }
    }
}

/// Stands before a `max_clicks` link, so that a bot can't spend it.
#[derive(Template)]
#[template(path = "button.html", config = "src/web/askama.toml")]
pub struct Button {
    frame: Frame,
    referer: String,
}

impl Button {
    pub fn new(frame: Frame, referer: &str) -> Self {
        Self { frame, referer: clip(referer, REFERER_CHARS_MAX) }
    }
}

#[derive(Template)]
#[template(path = "refusal.html", config = "src/web/askama.toml")]
pub struct Refusal {
    frame: Frame,
    status: u16,
    heading: &'static str,
    message: Sentence,
    /// A link that has ended, and may still be reported.
    ended: Option<(ShortLink, ReportForm)>,
}

impl Refusal {
    pub fn new(frame: Frame, status: u16, problem: &Problem) -> Self {
        let heading = match problem.cause {
            Cause::NotFound => "Nothing at this address",
            Cause::Changed => "That has changed meanwhile",
            Cause::Gone => "This link no longer works",
            Cause::RateLimited { .. }
            | Cause::Challenged { .. }
            | Cause::SuspectedAbuse { .. }
            | Cause::Busy => "One moment, please",
            Cause::Unauthorized | Cause::Forbidden | Cause::BlockedDomain | Cause::Banned => {
                "Not allowed"
            }
            Cause::StorageUnavailable | Cause::StoreFull => "That could not be saved",
            _ => "That did not work",
        };
        Self { frame, status, heading, message: problem.into(), ended: None }
    }

    pub fn of_link(frame: Frame, gone: &Problem, view: LinkView, report: ReportForm) -> Self {
        Self { ended: Some((ShortLink::of(&view), report)), ..Self::new(frame, 410, gone) }
    }
}
