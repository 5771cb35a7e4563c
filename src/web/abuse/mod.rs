//! The dashboard's pages about reports, alerts, takedowns, bans and blocked domains.

mod done;
mod takedown;

use std::collections::BTreeSet;

use askama::Template;

pub use done::Done;
pub use takedown::{Confirmation, Deed, Subject};

use super::text::{Count, Moment, Sentence, clip, exact, without_https};
use super::{Frame, Paged};
use crate::abuse::{Alert, Rule};
use crate::link::{Time, host_of};
use crate::notify::NoticeStatus;
use crate::shortener::{Ban, Report, Takedown};

const URL_CHARS_MAX: usize = 160;
/// Each choice of a ban's length: its value, and its label.
const BAN_LIVES: [(&str, &str); 4] =
    [("1d", "A day"), ("7d", "7 days"), ("30d", "30 days"), ("", "For good")];

#[derive(Template)]
#[template(path = "abuse.html", config = "src/web/askama.toml")]
pub struct Abuse {
    pub frame: Frame,
    pub reports: Paged<ReportRow>,
    pub alerts: Paged<AlertRow>,
    pub takedowns: Paged<TakedownRow>,
    pub bans: Paged<BanRow>,
    pub blocked: Paged<String>,
    pub listed_in_files: usize,
    pub notices: Option<Notices>,
    pub done: Option<Done>,
    /// A domain that could not be blocked, and why.
    pub domain: String,
    pub error: Option<Sentence>,
}

impl Abuse {
    fn in_files(&self) -> String {
        format!("{} more", Count::from(self.listed_in_files))
    }
}

pub struct Notices {
    pub(super) host: String,
    delivered: Option<Moment>,
    pub(super) failure: Option<(Moment, String)>,
}

impl Notices {
    pub fn of(status: Option<NoticeStatus>, now: Time) -> Option<Self> {
        let NoticeStatus { host, last_delivery, last_failure, .. } = status?;
        Some(Self {
            host,
            delivered: last_delivery.map(|time| Moment { time, now }),
            failure: last_failure.map(|(time, cause)| (Moment { time, now }, cause)),
        })
    }
}

pub struct ReportRow {
    link: u32,
    name: String,
    /// As it is shown.
    pub(super) code: String,
    state: &'static str,
    has_source: bool,
    pub(super) destination: String,
    host: Option<String>,
    other_destinations: Vec<String>,
    current_destination: Option<String>,
    /// Each once.
    rule_hosts: String,
    reasons: Vec<String>,
    pub(super) count: Count,
    pub(super) last: Moment,
}

impl ReportRow {
    pub fn new(report: Report, now: Time) -> Self {
        let clipped = |url: &String| clip(url, URL_CHARS_MAX);
        let others =
            report.other_urls.iter().filter(|url| Some(*url) != report.current_url.as_ref());
        Self {
            link: report.link.0,
            state: report.state_name(),
            has_source: report.has_source,
            destination: clipped(&report.url),
            host: host_of(&report.url).map(|host| clip(host, 255)),
            other_destinations: others.map(clipped).collect(),
            rule_hosts: hosts_in(&report.rule_urls),
            current_destination: report.current_url.as_ref().map(clipped),
            count: Count(report.count.into()),
            last: Moment { time: report.last_at, now },
            reasons: report.reasons,
            code: without_https(&report.name).into(),
            name: report.name,
        }
    }
}

pub struct AlertRow {
    id: u32,
    pub(super) description: String,
    pub(super) family: String,
    pub(super) action: &'static str,
    is_dismissed: bool,
    /// A flood's alert is about requests, and selects no link.
    has_links: bool,
    ranges: Vec<String>,
    pub(super) last: Moment,
}

impl AlertRow {
    pub fn new(alert: Alert, now: Time) -> Self {
        Self {
            id: alert.id.0.get(),
            description: alert.describe(),
            action: alert.action.name(),
            is_dismissed: alert.is_dismissed,
            has_links: alert.rule != Rule::Flood,
            ranges: alert.ranges(),
            last: Moment { time: alert.last_at, now },
            family: alert.family,
        }
    }
}

pub struct TakedownRow {
    takedown: Takedown,
    count: Count,
    at: Moment,
}

impl TakedownRow {
    pub fn new(takedown: Takedown, now: Time) -> Self {
        Self {
            count: Count(takedown.entry.count),
            at: Moment { time: takedown.entry.at(), now },
            takedown,
        }
    }
}

pub struct BanRow {
    range: String,
    reason: String,
    until: Option<String>,
}

impl From<Ban> for BanRow {
    fn from(Ban { range, reason, expires_at }: Ban) -> Self {
        Self { range: range.to_string(), reason, until: expires_at.map(exact) }
    }
}

impl Done {
    pub fn of_ban(Ban { range, expires_at, .. }: &Ban, is_new: bool) -> Self {
        let term = expires_at.map_or("for good".into(), |end| format!("until {}", exact(end)));
        let replacing = if is_new { "" } else { ", in place of its earlier ban" };
        format!("{range} is banned {term}{replacing}. Its links go on working.").into()
    }
}

#[derive(Template)]
#[template(path = "ban.html", config = "src/web/askama.toml")]
pub struct BanForm {
    pub frame: Frame,
    pub range: String,
    /// The range holds the viewer's own address.
    pub is_own: bool,
    pub reason: String,
    /// Empty for good.
    pub expires_in: String,
    pub error: Option<Sentence>,
}

#[derive(Template)]
#[template(path = "block.html", config = "src/web/askama.toml")]
pub struct Block {
    pub frame: Frame,
    pub domain: String,
    pub is_address: bool,
    pub links: usize,
}

impl Block {
    fn stopped(&self) -> String {
        Count::from(self.links).of("working link")
    }
}

fn hosts_in(urls: &[String]) -> String {
    let hosts: BTreeSet<_> = urls.iter().map(|url| host_of(url).unwrap_or(url)).collect();
    clip(&Vec::from_iter(hosts).join(", "), URL_CHARS_MAX)
}
