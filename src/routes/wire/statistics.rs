//! `/api/stats`, and a link's own statistics.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clicks;
use crate::link::Time;
use crate::routes::input::{Fields, invalid};
use crate::routes::typed::FromFields;
use crate::shortener::{self, Filter, OTHER, Problem, Ranking};

pub const DAYS_DEFAULT: i32 = 30;
pub const ROWS_DEFAULT: usize = 20;
const ROWS_MAX: usize = 1000;

#[derive(JsonSchema)]
pub struct StatisticsQuery {
    /// One link. Without it, every link that the key may read and the other fields select.
    pub code: Option<String>,
    /// In any letter case.
    pub tag: Option<String>,
    pub owner: Option<String>,
    /// An added one, or base_url's.
    pub domain: Option<String>,
    /// The first day, in UTC. By default, 29 days before the last.
    #[schemars(with = "String", extend("format" = "date"))]
    pub from: Option<clicks::Day>,
    /// The last day. By default, today.
    #[schemars(with = "String", extend("format" = "date"))]
    pub to: Option<clicks::Day>,
    /// The rows of each list but `days`, beside (other).
    #[schemars(range(min = 1, max = ROWS_MAX), extend("default" = ROWS_DEFAULT))]
    pub limit: Option<usize>,
    /// With csv, the answer is the list that `by` names, whole.
    #[schemars(rename = "format", with = "String", extend("enum" = ["json", "csv"]))]
    pub is_csv: bool,
    #[schemars(with = "String", extend("enum" = List::ALL.map(List::name), "default" = "days"))]
    pub by: List,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Days,
    Links,
    Referrers,
    Countries,
    Devices,
    Browsers,
}

/// Every list adds up to `clicks`. Null is unknown or direct, and (other) holds what is not listed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Statistics {
    #[schemars(extend("format" = "date"))]
    pub from: String,
    #[schemars(extend("format" = "date"))]
    pub to: String,
    pub clicks: u64,
    pub bot_clicks: u64,
    /// Those that had clicks, the oldest first.
    pub days: Vec<Day>,
    pub links: Vec<LinkClicks>,
    pub referrers: Vec<HostClicks>,
    pub countries: Vec<CountryClicks>,
    pub devices: Vec<DeviceClicks>,
    pub browsers: Vec<BrowserClicks>,
    /// Days that may lack clicks, because the disk was full, stalled or damaged. Left out if none does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Day {
    #[schemars(extend("format" = "date"))]
    pub date: String,
    pub clicks: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct LinkClicks {
    pub code: String,
    pub domain: Option<String>,
    pub clicks: u64,
}

macro_rules! rows {
    ($($row:ident $name:ident),*) => {$(
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[schemars(inline)]
        pub struct $row {
            pub $name: Option<String>,
            pub clicks: u64,
        }

        impl $row {
            fn all(ranking: &Ranking) -> Vec<Self> {
                let row = |(name, clicks): (Option<&str>, _)| Self { $name: name.map(String::from), clicks };
                ranking.rows().map(row).collect()
            }
        }
    )*};
}

rows!(HostClicks host, CountryClicks country, DeviceClicks device, BrowserClicks browser);

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Gap {
    #[schemars(extend("format" = "date"))]
    pub date: String,
    /// Of all links together. Null if it is unknown, or the key doesn't read every link.
    pub lost_clicks: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    pub clicks: u64,
    pub bot_clicks: u64,
    pub days: Vec<Day>,
    /// The busiest hosts.
    pub referrers: Vec<Referrer>,
    /// Days count from here.
    #[schemars(extend("format" = "date-time"))]
    pub since: String,
    /// Referrers and bots count from here.
    #[schemars(extend("format" = "date-time"))]
    pub referrers_since: String,
    /// Clicks whose referrer is not listed, or was not kept.
    #[serde(default)]
    pub other_referrers_clicks: u64,
    /// As in /api/stats.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Referrer {
    pub host: String,
    pub clicks: u64,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct History {
    pub bytes: u64,
    /// Since `started_at`. Links' totals have them.
    pub lost_clicks: u64,
    /// Why it can't be written.
    pub error: Option<String>,
}

impl List {
    pub const ALL: [Self; 6] =
        [Self::Days, Self::Links, Self::Referrers, Self::Countries, Self::Devices, Self::Browsers];

    pub fn name(self) -> &'static str {
        ["days", "links", "referrers", "countries", "devices", "browsers"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|list| list.name() == name)
    }
}

impl FromFields for StatisticsQuery {
    fn take(query: &mut Fields) -> Result<Self, Problem> {
        let date = "a date such as 2031-03-14";
        let lists = "days, links, referrers, countries, devices or browsers";
        let is_csv = |text: &str| ["json", "csv"].contains(&text).then_some(text == "csv");
        Ok(Self {
            code: query.take_filled("code"),
            tag: query.take_filled("tag"),
            owner: query.take_filled("owner"),
            domain: query.take_filled("domain"),
            from: query.take_as("from", date, clicks::Day::parse)?,
            to: query.take_as("to", date, clicks::Day::parse)?,
            limit: query.take_as("limit", "a number from 1 to 1000", |text| {
                text.parse().ok().filter(|limit| (1..=ROWS_MAX).contains(limit))
            })?,
            is_csv: query.take_as("format", "json or csv", is_csv)?.unwrap_or(false),
            by: query.take_as("by", lists, List::from_name)?.unwrap_or(List::Days),
        })
    }
}

impl StatisticsQuery {
    /// The first day and the last.
    pub fn days(&self, now: Time) -> Result<[clicks::Day; 2], Problem> {
        let to = self.to.unwrap_or(clicks::Day::of(now).max(self.from.unwrap_or_default()));
        let first_of_all = clicks::Day::parse("0000-01-01").expect("a valid literal");
        let from = self.from.unwrap_or(to.plus(1 - DAYS_DEFAULT).max(first_of_all));
        if from > to {
            return Err(invalid(format_args!("`from`, {from}, is after `to`, {to}")));
        }
        Ok([from, to])
    }

    pub fn filter(&self) -> Filter {
        let (tag, owner, domain) = (self.tag.clone(), self.owner.clone(), self.domain.clone());
        Filter { tag, owner, domain, ..Filter::default() }
    }
}

impl Statistics {
    pub fn new([from, to]: [clicks::Day; 2], report: Box<shortener::Statistics>) -> Self {
        let other = Some(report.other_links_clicks()).filter(|clicks| *clicks > 0);
        let other = other.map(|clicks| LinkClicks { code: OTHER.into(), domain: None, clicks });
        let (days, gaps) = (days_of(&report), gaps_of(&report));
        let links = report.links.into_iter();
        let links =
            links.map(|it| LinkClicks { code: it.code, domain: it.host, clicks: it.clicks });
        Self {
            from: from.to_string(),
            to: to.to_string(),
            clicks: report.clicks,
            bot_clicks: report.bot_clicks,
            days,
            links: links.chain(other).collect(),
            referrers: HostClicks::all(&report.breakdowns.referrers),
            countries: CountryClicks::all(&report.breakdowns.countries),
            devices: DeviceClicks::all(&report.breakdowns.devices),
            browsers: BrowserClicks::all(&report.breakdowns.browsers),
            gaps,
        }
    }
}

impl Stats {
    /// `link` is the link's total and the time of its creation.
    pub fn new(
        (clicks, created_at): (u64, Time),
        report: &shortener::Statistics,
        now: Time,
    ) -> Self {
        let [since, referrers_since] = report.since.map(|since| since.max(created_at).min(now));
        // An import brings days from before this server's history began.
        let first_day =
            report.days.first().map(|(day, _)| *day).filter(|day| *day < clicks::Day::of(since));
        let since = first_day.map_or(since, clicks::Day::start);
        let (mut referrers, mut other_referrers_clicks) = (Vec::new(), 0);
        for row in report.breakdowns.referrers.rows() {
            match row {
                (Some(OTHER), clicks) => other_referrers_clicks = clicks,
                (Some(host), clicks) => referrers.push(Referrer { host: host.into(), clicks }),
                (None, _) => {}
            }
        }
        Self {
            clicks,
            bot_clicks: report.bot_clicks,
            days: days_of(report),
            referrers,
            since: since.to_string(),
            referrers_since: referrers_since.to_string(),
            other_referrers_clicks,
            gaps: gaps_of(report),
        }
    }
}

fn days_of(report: &shortener::Statistics) -> Vec<Day> {
    report.days.iter().map(|(day, clicks)| Day { date: day.to_string(), clicks: *clicks }).collect()
}

fn gaps_of(report: &shortener::Statistics) -> Vec<Gap> {
    report
        .gaps
        .iter()
        .map(|&(day, lost_clicks)| Gap { date: day.to_string(), lost_clicks })
        .collect()
}
