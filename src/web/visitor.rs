//! The pages that need no sign-in.

use std::time::Duration;

use askama::Template;

use super::Frame;
use super::links::ShortLink;
use super::text::{Sentence, clip, date, exact, span, without_https};
use crate::link::State;
use crate::shortener::{Cause, LinkView, Problem};

/// All of any link made without a key. More would let a slow reader hold much memory.
const PREVIEW_CHARS_MAX: usize = 2048;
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
}

impl Home {
    /// The value and the label of each choice of expiry, the default first.
    fn lives(&self) -> impl Iterator<Item = (String, String)> {
        let after = |seconds| format!("after {}", span(seconds));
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
        (view.state == State::Active && view.link.max_clicks.is_none()).then(|| Self {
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

#[derive(Template)]
#[template(path = "preview.html", config = "src/web/askama.toml")]
pub struct Preview {
    frame: Frame,
    short: ShortLink,
    /// None for a `max_clicks` link, whose destination is only for those who spend a click.
    target: Option<Target>,
    created: String,
    expires: Option<String>,
    is_flagged: bool,
    pub is_reported: bool,
    pub reason: String,
    pub error: Option<Sentence>,
}

struct Target {
    /// In punycode, so that a look-alike letter can't pass for another.
    host: Option<String>,
    url: String,
}

impl Preview {
    pub fn new(frame: Frame, view: LinkView) -> Self {
        let link = &view.link;
        Self {
            frame,
            short: ShortLink::of(&view),
            target: link.max_clicks.is_none().then(|| Target {
                host: link.destination.host().map(|host| clip(host, 255)),
                url: clip(link.destination.as_str(), PREVIEW_CHARS_MAX),
            }),
            created: date(link.created_at),
            expires: link.expires_at.map(exact),
            is_flagged: link.alert.is_some(),
            is_reported: false,
            reason: String::new(),
            error: None,
        }
    }
}

/// Stands before a `max_clicks` link, so that a bot can't spend it.
#[derive(Template)]
#[template(path = "button.html", config = "src/web/askama.toml")]
pub struct Button {
    pub frame: Frame,
}

#[derive(Template)]
#[template(path = "refusal.html", config = "src/web/askama.toml")]
pub struct Refusal {
    frame: Frame,
    status: u16,
    heading: &'static str,
    message: Sentence,
}

impl Refusal {
    pub fn new(frame: Frame, status: u16, problem: &Problem) -> Self {
        let heading = match problem.cause {
            Cause::NotFound => "Nothing at this address",
            Cause::Gone => "This link no longer works",
            Cause::RateLimited { .. }
            | Cause::Challenged { .. }
            | Cause::SuspectedAbuse { .. }
            | Cause::Busy => "One moment, please",
            Cause::Unauthorized | Cause::Forbidden | Cause::BlockedDomain => "Not allowed",
            Cause::StorageUnavailable | Cause::StoreFull => "That could not be saved",
            _ => "That did not work",
        };
        Self { frame, status, heading, message: problem.into() }
    }
}
