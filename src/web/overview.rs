//! The dashboard's first page.

use std::net::IpAddr;
use std::time::SystemTime;

use askama::Template;
use bytesize::ByteSize;

use super::Frame;
use super::abuse::{AlertRow, Notices, ReportRow};
use super::chart::Bars;
use super::text::{Count, Moment, Share, span};
use crate::certificates::CertificateStatus;
use crate::config::Access;
use crate::link::Time;
use crate::shortener::{BusyClient, Counts, Status, Window};

/// Each window's name in a URL, and its label.
pub const WINDOWS: [(Window, &str, &str); 3] = [
    (Window::FiveMinutes, "5m", "5 minutes"),
    (Window::Hour, "1h", "1 hour"),
    (Window::Day, "24h", "24 hours"),
];

#[derive(Template)]
#[template(path = "overview.html", config = "src/web/askama.toml")]
pub struct Overview {
    pub frame: Frame,
    pub now: Time,
    pub status: Status,
    pub access: Access,
    pub window: Window,
    pub activity: Vec<Counts>,
    pub clients: Vec<BusyClient>,
    pub networks: Vec<BusyClient>,
    /// The latest few of those that are open.
    pub reports: Vec<ReportRow>,
    pub alerts: Vec<AlertRow>,
    pub certificates: Vec<CertificateStatus>,
    pub notices: Option<Notices>,
    /// A peer that forwards requests and is not in `trusted_proxies`.
    pub untrusted_proxy: Option<IpAddr>,
}

struct Series {
    name: &'static str,
    class: &'static str,
    bars: Bars,
}

struct Client<'a> {
    name: &'a str,
    /// None for a key.
    is_banned: Option<bool>,
    requests: Count,
    refused: Count,
    /// Both as parts of the busiest client's requests.
    requests_share: Share,
    refused_share: Share,
}

impl Overview {
    fn series(&self) -> [Series; 3] {
        let series = |name, class, noun, pick: fn(&Counts) -> u64| {
            let ages = (0..self.activity.len() as u64).rev();
            let bars = self.activity.iter().zip(ages).map(|(counts, age)| {
                (pick(counts), how_long_ago(age * self.window.step_seconds()))
            });
            Series { name, class, bars: Bars::new(noun, bars) }
        };
        [
            series("Redirects", "redirects", "redirect", |counts| counts.redirects),
            series("Creations", "creations", "new link", |counts| counts.creations),
            series("Refusals", "refusals", "refusal", |counts| counts.refusals),
        ]
    }

    /// The window's name in a URL, and its label.
    fn window_names(&self) -> (&'static str, &'static str) {
        let named = WINDOWS.into_iter().find(|named| named.0 == self.window);
        named.map(|named| (named.1, named.2)).expect("every window has a name")
    }

    fn step(&self) -> String {
        span(self.window.step_seconds())
    }

    /// Each list that has entries, under its heading.
    fn rankings(&self) -> impl Iterator<Item = (&'static str, &[BusyClient])> {
        let lists = [("Address or key", &self.clients[..]), ("Network", &self.networks[..])];
        lists.into_iter().filter(|(_, list)| !list.is_empty())
    }

    fn rows<'a>(&self, list: &'a [BusyClient]) -> impl Iterator<Item = Client<'a>> {
        let most = self.rankings().map(|(_, list)| list[0].requests).max().unwrap_or(0);
        list.iter().map(move |client| Client {
            name: &client.name,
            is_banned: client.is_banned,
            requests: Count(client.requests),
            refused: Count(client.refused),
            requests_share: Share::of(client.requests, most),
            refused_share: Share::of(client.refused, most),
        })
    }

    fn open_cases(&self) -> String {
        let counts =
            [(self.status.open_reports, "open report"), (self.status.open_alerts, "open alert")];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        counts.map(|(count, noun)| Count::from(count).of(noun)).collect::<Vec<_>>().join(" and ")
    }

    fn links(&self) -> Count {
        self.status.usage.links.into()
    }

    /// To two digits, since it is an estimate.
    fn links_capacity(&self) -> Count {
        let capacity = self.status.usage.links_capacity;
        let step = 10_usize.pow(capacity.max(10).ilog10() - 1);
        (capacity / step * step).max(self.status.usage.links).into()
    }

    fn store_fill(&self) -> Share {
        Share(self.status.usage.fraction)
    }

    fn sketch_fill(&self) -> Share {
        Share(self.status.sketch.fill)
    }

    fn sketch_error(&self) -> Share {
        Share(self.status.sketch.false_refusal_chance)
    }

    fn sketch_width(&self) -> Count {
        self.status.sketch.width.into()
    }

    fn last_snapshot(&self) -> Option<Moment> {
        let since_epoch = self.status.storage.last_snapshot?.duration_since(SystemTime::UNIX_EPOCH);
        Some(Moment { time: Time::since_epoch(since_epoch.ok()?), now: self.now })
    }

    fn certificate_expiry(&self) -> Option<Time> {
        self.certificates.iter().filter_map(|certificate| certificate.expires_at).min()
    }

    fn started(&self) -> Moment {
        Moment { time: self.status.started_at, now: self.now }
    }

    fn audience(&self) -> &'static str {
        match self.access {
            Access::Public => "anyone",
            Access::LocalTrial => "keys, and this machine",
            Access::Private => "keys only",
        }
    }

    fn memory(&self) -> ByteSize {
        ByteSize(self.status.memory_bytes as u64)
    }

    fn disk(&self) -> ByteSize {
        ByteSize(self.status.storage.snapshot_bytes + self.status.storage.journal_bytes)
    }
}

fn how_long_ago(seconds: u64) -> String {
    match seconds {
        0 => "now".into(),
        _ => format!("{} ago", humantime::format_duration(std::time::Duration::from_secs(seconds))),
    }
}
