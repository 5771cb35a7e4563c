//! The dashboard's pages about reports, alerts and blocked domains.

use askama::Template;

use super::text::{Count, Moment, Sentence, clip, without_https};
use super::{Frame, Paged};
use crate::abuse::{Alert, Rule};
use crate::link::Time;
use crate::shortener::{Report, Sweep};

const URL_CHARS_MAX: usize = 160;
const CAMPAIGN_LINKS_MAX: usize = 50;

#[derive(Template)]
#[template(path = "abuse.html", config = "src/web/askama.toml")]
pub struct Abuse {
    pub frame: Frame,
    pub reports: Paged<ReportRow>,
    pub alerts: Paged<AlertRow>,
    pub blocked: Paged<String>,
    pub domains_in_files: usize,
    pub done: Option<Done>,
    /// A domain that could not be blocked, and why.
    pub domain: String,
    pub error: Option<Sentence>,
}

impl Abuse {
    fn in_files(&self) -> String {
        Count::from(self.domains_in_files).of("more domain")
    }
}

/// What has just been done.
pub enum Done {
    LinkTakenDown { code: String },
    CampaignTakenDown { alert: u32, links: usize },
    CampaignRestored { links: usize },
    Dismissed,
    Blocked,
    Unblocked,
}

impl Done {
    fn text(&self) -> String {
        let counted = |links: &usize| Count::from(*links).of("link");
        match self {
            Self::LinkTakenDown { code } => format!("Took down {code}."),
            Self::CampaignTakenDown { links: 0, .. } => "No link was left to take down.".into(),
            Self::CampaignTakenDown { links, .. } => format!("Took down {}.", counted(links)),
            Self::CampaignRestored { links } => format!("Restored {}.", counted(links)),
            Self::Dismissed => "The report is dismissed, and its link still works.".into(),
            Self::Blocked => "The domain is blocked, and its links have stopped.".into(),
            Self::Unblocked => "The domain is no longer blocked.".into(),
        }
    }

    /// The field and the value that select what to restore.
    fn undo(&self) -> Option<(&'static str, String)> {
        match self {
            Self::LinkTakenDown { code } => Some(("code", code.clone())),
            Self::CampaignTakenDown { alert, links: 1.. } => Some(("alert", alert.to_string())),
            _ => None,
        }
    }
}

pub struct ReportRow {
    code: String,
    destination: String,
    reason: String,
    count: Count,
    last: Moment,
}

impl ReportRow {
    pub fn new(report: Report, now: Time) -> Self {
        Self {
            code: report.code,
            destination: clip(&report.url, URL_CHARS_MAX),
            reason: report.reason,
            count: Count(report.count.into()),
            last: Moment { time: report.last_at, now },
        }
    }
}

pub struct AlertRow {
    id: u32,
    description: String,
    family: String,
    action: &'static str,
    /// A flood's alert is about requests, and selects no link.
    has_links: bool,
    last: Moment,
}

impl AlertRow {
    pub fn new(alert: Alert, now: Time) -> Self {
        Self {
            id: alert.id.0.get(),
            description: alert.describe(),
            action: alert.action.name(),
            has_links: alert.rule != Rule::Flood,
            last: Moment { time: alert.last_at, now },
            family: alert.family,
        }
    }
}

/// What an alert's takedown would reach, and what it has reached.
#[derive(Template)]
#[template(path = "campaign.html", config = "src/web/askama.toml")]
pub struct Campaign {
    pub frame: Frame,
    pub alert: AlertRow,
    pub working: Sample,
    pub taken_down: Sample,
}

pub struct Sample {
    count: Count,
    /// The code and destination of the oldest.
    links: Vec<(String, String)>,
}

impl From<Sweep> for Sample {
    fn from(sweep: Sweep) -> Self {
        let links = sweep.listed.into_iter().take(CAMPAIGN_LINKS_MAX);
        let links = links.map(|(code, url)| (code, clip(without_https(&url), URL_CHARS_MAX / 2)));
        Self { count: sweep.count.into(), links: links.collect() }
    }
}

impl Sample {
    fn is_cut(&self) -> bool {
        self.count.0 > self.links.len() as u64
    }
}
