//! The Statistics page, and the panel that a link's page shares with it.

mod countries;
mod curve;
mod span;

use askama::Template;

pub use span::Span;

use self::curve::Curve;
use self::span::{PRESETS, long};
use super::Frame;
use super::text::{Count, Moment, Share, clip};
use crate::link::{Device, Link, Time};
use crate::shortener::{Filter, MissingCode, OTHER, Ranking, Statistics};

const GAPS_NAMED_MAX: usize = 5;

#[derive(Template)]
#[template(path = "stats.html", config = "src/web/askama.toml")]
pub struct Page {
    pub frame: Frame,
    pub filter: Filter,
    pub panel: Box<Panel>,
    /// Only for admins.
    pub missing: Option<Vec<MissingCode>>,
    pub now: Time,
}

#[derive(Template)]
#[template(path = "stats_panel.html", config = "src/web/askama.toml")]
pub struct Panel {
    report: Box<Statistics>,
    span: Span,
    curve: Curve,
    base: String,
    path: &'static str,
    /// The query that selects the page's links.
    place: Vec<(&'static str, String)>,
    has_countries: bool,
    /// A link's total, and its limit.
    total: Option<(Count, Option<Count>)>,
}

struct List {
    title: &'static str,
    /// Its name in the API, if it has a CSV.
    name: Option<&'static str>,
    rows: Vec<Row>,
    hint: Option<&'static str>,
}

struct Row {
    name: String,
    flag: Option<String>,
    href: Option<String>,
    /// Unknown, direct or other.
    is_vague: bool,
    clicks: Count,
    /// Of all clicks, and of the list's most.
    percent: String,
    bar: Share,
}

struct Change {
    class: &'static str,
    text: String,
}

impl Page {
    fn last_asked(&self, code: &MissingCode) -> Moment {
        Moment { time: code.last_at, now: self.now }
    }

    /// Each condition, its value, and the page without it.
    fn conditions(&self) -> impl Iterator<Item = (&'static str, String, String)> {
        self.filter.fields().map(|(name, value)| {
            let others = self.panel.place().filter(|field| field.0 != name);
            (name, clip(value, 64), self.panel.address(self.panel.path, others, self.panel.span))
        })
    }
}

impl Panel {
    pub fn new(
        report: Box<Statistics>,
        mut span: Span,
        (base, path, place): (String, &'static str, Vec<(&'static str, String)>),
        has_countries: bool,
    ) -> Self {
        if span.is_all() {
            let first = report.days.first().map_or(span.to, |(day, _)| *day);
            span.from = first.min(span.to.plus(-6));
        }
        let curve = Curve::new(&report.days, span.from, span.to);
        Self { report, span, curve, base, path, place, has_countries, total: None }
    }

    /// Makes it a link's.
    pub fn show_total(&mut self, link: &Link) {
        self.total = Some((Count(link.clicks), link.max_clicks.map(|max| Count(max.get()))));
    }

    fn place(&self) -> impl Iterator<Item = (&str, &str)> {
        self.place.iter().map(|(name, value)| (*name, value.as_str()))
    }

    fn address<'a>(
        &self,
        path: &str,
        fields: impl Iterator<Item = (&'a str, &'a str)>,
        span: Span,
    ) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs(fields).extend_pairs(span.fields()).finish();
        format!("{}{path}{}{query}", self.base, if query.is_empty() { "" } else { "?" })
    }

    /// Each one's label and address, and whether it is the one shown.
    fn presets(&self) -> impl Iterator<Item = (&'static str, String, bool)> {
        PRESETS.into_iter().map(|(name, label, _)| {
            let span = Span { preset: Some(name), ..self.span };
            (label, self.address(self.path, self.place(), span), self.span.preset == Some(name))
        })
    }

    fn csv(&self, list: &str) -> String {
        let fields = self.place().filter(|(name, _)| *name != "list");
        let fields = fields.chain([("format", "csv"), ("by", list)]);
        self.address("/admin/stats.csv", fields, Span { preset: None, ..self.span })
    }

    fn clicks(&self) -> Count {
        Count(self.report.clicks)
    }

    fn bot_clicks(&self) -> Count {
        Count(self.report.bot_clicks)
    }

    /// None if there is nothing to compare with.
    fn change(&self) -> Option<Change> {
        let (now, before) = (self.report.clicks as f64, self.report.compared_clicks as f64);
        let percent = ((now - before) / before * 100.0).round();
        let (class, text) = match percent {
            _ if before == 0.0 => return None,
            1.0.. => ("up", format!("↑ {}%", Count(percent as u64))),
            ..=-1.0 => ("down", format!("↓ {}%", -percent)),
            _ => ("level", "0%".into()),
        };
        Some(Change { class, text })
    }

    fn before(&self) -> (String, Count) {
        let days = self.span.days() as u64;
        let period =
            if days == 1 { "Day before".into() } else { format!("{} days before", Count(days)) };
        (period, Count(self.report.compared_clicks))
    }

    /// A sentence about the days that may lack clicks.
    fn gaps(&self) -> Option<String> {
        let gaps = &self.report.gaps;
        let named = gaps.iter().rev().take(GAPS_NAMED_MAX).map(|(day, lost)| match lost {
            Some(lost) => format!("{} ({} of all links)", long(*day), Count(*lost).of("click")),
            None => long(*day),
        });
        let named = named.collect::<Vec<_>>().join(", ");
        match gaps.len().saturating_sub(GAPS_NAMED_MAX) {
            _ if gaps.is_empty() => None,
            0 => Some(named),
            more => Some(format!("{named} and {}", Count::from(more).of("earlier day"))),
        }
    }

    fn lists(&self) -> impl Iterator<Item = List> {
        (0..6).filter_map(|place| self.list(place)).filter(|list| !list.rows.is_empty())
    }

    fn list(&self, place: usize) -> Option<List> {
        let lists = &self.report.breakdowns;
        let list = |title, name, rows| List { title, name, rows: self.scaled(rows), hint: None };
        Some(match place {
            0 if self.total.is_none() => list("Links", Some("links"), self.link_rows()),
            1 => list(
                "Referrers",
                Some("referrers"),
                rows(&lists.referrers, "Direct or unknown", |_| {}),
            ),
            2 => {
                let hint = "Countries need country_header or country_database in the settings.";
                let named = rows(&lists.countries, "Unknown", |row| {
                    (row.flag, row.name) =
                        (Some(countries::flag(&row.name)), countries::name(&row.name).into());
                });
                List {
                    hint: (!self.has_countries).then_some(hint),
                    ..list("Countries", Some("countries"), named)
                }
            }
            3 => {
                let named = rows(&lists.devices, "Unknown", |row| {
                    row.name = device_label(&row.name).into()
                });
                list("Devices", Some("devices"), named)
            }
            4 => list("Browsers", Some("browsers"), rows(&lists.browsers, "Unknown", |_| {})),
            5 => {
                let linked = rows(&self.report.tags, "", |row| {
                    let others = self.place().filter(|(name, _)| *name != "tag");
                    row.href = Some(self.address(
                        self.path,
                        others.chain([("tag", &*row.name)]),
                        self.span,
                    ));
                });
                list("Tags", None, linked)
            }
            _ => return None,
        })
    }

    fn link_rows(&self) -> Vec<Row> {
        let listed = self.report.links.iter().map(|link| {
            let name =
                link.host.iter().map(|host| format!("{host}/")).collect::<String>() + &link.code;
            let fields = [("code", Some(&*link.code)), ("domain", link.host.as_deref())];
            let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
            Row {
                href: Some(self.address("/admin/link", fields, self.span)),
                ..Row::new(name, link.clicks)
            }
        });
        let other = Some(self.report.other_links_clicks()).filter(|clicks| *clicks > 0);
        listed.chain(other.map(|clicks| Row::vague(OTHER, clicks))).collect()
    }

    fn scaled(&self, mut rows: Vec<Row>) -> Vec<Row> {
        let most = rows.first().map_or(0, |row| row.clicks.0);
        for row in &mut rows {
            row.bar = Share::of(row.clicks.0, most);
            row.percent = match Share::of(row.clicks.0, self.report.clicks).0 * 100.0 {
                ..1.0 => "<1%".into(),
                percent => format!("{percent:.0}%"),
            };
        }
        rows
    }
}

impl askama::filters::HtmlSafe for Panel {}

impl Row {
    fn new(name: String, clicks: u64) -> Self {
        let (clicks, percent, bar) = (Count(clicks), String::new(), Share(0.0));
        Self { name, flag: None, href: None, is_vague: false, clicks, percent, bar }
    }

    fn vague(name: &str, clicks: u64) -> Self {
        Self { is_vague: true, ..Self::new(name.into(), clicks) }
    }
}

/// `dress` gets the rows that have a name of their own.
fn rows(ranking: &Ranking, unknown: &str, dress: impl Fn(&mut Row)) -> Vec<Row> {
    let rows = ranking.rows().map(|(name, clicks)| match name {
        None => Row::vague(unknown, clicks),
        Some(OTHER) => Row::vague(OTHER, clicks),
        Some(name) => {
            let mut row = Row::new(name.into(), clicks);
            dress(&mut row);
            row
        }
    });
    rows.collect()
}

fn device_label(name: &str) -> &'static str {
    match Device::from_name(name) {
        Some(Device::Ios) => "iOS",
        Some(Device::Android) => "Android",
        Some(Device::Mobile) => "Other mobile",
        Some(Device::Windows) => "Windows",
        Some(Device::Macos) => "macOS",
        Some(Device::Linux) => "Linux",
        Some(Device::Desktop) | None => "Other desktop",
    }
}
