//! `linklet stats`.

use std::io;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use linklet::clicks::Day;
use linklet::routes::wire::{self, List};

use super::columns::Column::{Name, Number};
use super::columns::Columns;
use super::control::Control;
use super::failure::{Failure, Outcome};
use super::output::{Grouped, Output, counted, note};

/// Without `--by`, only the latest are shown.
const SHOWN_DAYS_MAX: usize = 14;

/// Show clicks by day, link, referrer, country, device and browser
#[derive(Args)]
#[command(after_help = "Examples:
  linklet stats
  linklet stats menu --by referrers
  linklet stats --tag spring --from 2031-01-01 --to 2031-03-31 --by countries --csv")]
pub struct Statistics {
    /// A code or a short URL [default: every link]
    link: Option<String>,
    /// Only links with this tag, in any letter case
    #[arg(long)]
    tag: Option<String>,
    /// Only this key's links
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Only links on this domain, which may be base_url's
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    /// The first day, in UTC [default: 29 days before the last]
    #[arg(long, value_name = "DATE", value_parser = day)]
    from: Option<Day>,
    /// The last day [default: today]
    #[arg(long, value_name = "DATE", value_parser = day)]
    to: Option<Day>,
    /// Show only this list
    #[arg(long, value_name = "LIST", value_parser = PossibleValuesParser::new(List::ALL.map(List::name))
        .try_map(|name| List::from_name(&name).ok_or("there is no such list")))]
    by: Option<List>,
    /// Rows of each list [default: 10, or 20 with --by or --json]
    #[arg(long, value_name = "COUNT", conflicts_with = "csv")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: Option<u16>,
    /// Write one list whole, as CSV: the days, unless --by names another
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

fn day(text: &str) -> Result<Day, &'static str> {
    Day::parse(text.trim()).ok_or("write a date such as 2031-03-14")
}

impl Statistics {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        let path = self.path(control, out.wants_json)?;
        if self.csv {
            // Read whole first, so that a pause in the output holds nothing in the server.
            let incomplete = |error| Failure::new(format_args!("the list is incomplete: {error}"));
            let mut whole = tempfile::spooled_tempfile(1 << 20);
            io::copy(&mut control.request("GET", &path, b"")?, &mut whole).map_err(incomplete)?;
            io::Seek::rewind(&mut whole).map_err(incomplete)?;
            // `out` keeps its own error.
            let _ = io::copy(&mut whole, out);
            return Ok(());
        }
        let statistics: wire::Statistics = control.get(&path)?;
        out.either(&statistics, |out, statistics| print(out, statistics, self.by));
        warn_of_gaps(&statistics.gaps);
        Ok(())
    }

    fn path(&self, control: &Control, wants_json: bool) -> Outcome<String> {
        let code = self
            .link
            .as_ref()
            .map(|link| control.name_in(link, self.domain.as_deref()))
            .transpose()?;
        let domain = self.domain.clone().filter(|_| code.is_none());
        if let Some(host) = &domain {
            // A mistyped domain must not pass for one that has no clicks.
            control.domains()?.named(host).map_err(Failure::new)?;
        }
        let is_overview = self.by.is_none() && !wants_json;
        let fields = [
            ("code", code),
            ("tag", self.tag.clone()),
            ("owner", self.owner.clone()),
            ("domain", domain),
            ("from", self.from.map(|day| day.to_string())),
            ("to", self.to.map(|day| day.to_string())),
            ("limit", self.limit.or(is_overview.then_some(10)).map(|limit| limit.to_string())),
            ("by", self.by.map(|list| list.name().into())),
            ("format", self.csv.then(|| "csv".into())),
        ];
        let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Ok(format!("/api/stats?{query}"))
    }
}

fn print(out: &mut Output, statistics: &wire::Statistics, by: Option<List>) {
    let wire::Statistics { from, to, clicks, bot_clicks, .. } = statistics;
    let (people, bots) =
        (counted(*clicks as usize, "click"), counted(*bot_clicks as usize, "visit"));
    out.line(format_args!("{people} from {from} to {to} (UTC), and {bots} by bots."));
    let lists = List::ALL.into_iter().filter(|list| *clicks > 0 && by.is_none_or(|by| by == *list));
    for list in lists {
        let (heading, mut rows) = rows_of(statistics, list);
        if list == List::Days && by.is_none() && rows.len() > SHOWN_DAYS_MAX {
            let earlier = rows.drain(..rows.len() - SHOWN_DAYS_MAX).map(|(_, clicks)| clicks).sum();
            rows.insert(0, ("(earlier)".into(), earlier));
        }
        let rows = rows.into_iter().map(|(name, count)| {
            [
                name,
                Grouped(count).to_string(),
                format!("{:.1}%", 100.0 * count as f64 / *clicks as f64),
            ]
        });
        out.line("");
        Columns::new([Name(heading), Number("CLICKS"), Number("SHARE")]).print(out, rows);
    }
}

fn rows_of(all: &wire::Statistics, list: List) -> (&'static str, Vec<(String, u64)>) {
    let or = |name: &Option<String>, unknown: &str| name.clone().unwrap_or(unknown.into());
    let link = |it: &wire::LinkClicks| match &it.domain {
        Some(domain) => format!("{domain}/{}", it.code),
        None => it.code.clone(),
    };
    match list {
        List::Days => ("DAY", all.days.iter().map(|it| (it.date.clone(), it.clicks)).collect()),
        List::Links => ("LINK", all.links.iter().map(|it| (link(it), it.clicks)).collect()),
        List::Referrers => (
            "REFERRER",
            all.referrers.iter().map(|it| (or(&it.host, "(direct)"), it.clicks)).collect(),
        ),
        List::Countries => (
            "COUNTRY",
            all.countries.iter().map(|it| (or(&it.country, "(unknown)"), it.clicks)).collect(),
        ),
        List::Devices => (
            "DEVICE",
            all.devices.iter().map(|it| (or(&it.device, "(unknown)"), it.clicks)).collect(),
        ),
        List::Browsers => (
            "BROWSER",
            all.browsers.iter().map(|it| (or(&it.browser, "(unknown)"), it.clicks)).collect(),
        ),
    }
}

pub fn warn_of_gaps(gaps: &[wire::Gap]) {
    for wire::Gap { date, lost_clicks } in gaps {
        let lost = lost_clicks.map_or("some clicks".into(), |lost| counted(lost as usize, "click"));
        note(format_args!(
            "warning: the server's statistics lack {lost} of {date}, because its disk was full, \
             stalled or damaged; links' totals have them"
        ));
    }
}
