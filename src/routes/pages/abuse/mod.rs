//! The dashboard's page about abuse, and the dismissing of reports and alerts.

pub mod bans;
pub mod blocks;
pub mod takedown;

use super::receipt::{self, see_done};
use super::reply::{self, frame};
use crate::link::State;
use crate::routes::api::abuse::close_alert;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::shortener::Problem;
use crate::web::abuse::{Abuse, AlertRow, BanRow, Done, Notices, ReportRow, TakedownRow};
use crate::web::{Paged, Sentence};

const PATH: &str = "/admin/abuse";
const PAGE_CASES_MAX: usize = 6;
const PAGE_DOMAINS_MAX: usize = 36;

pub fn show(exchange: &mut Exchange) -> Answer {
    let page = page(exchange)?;
    reply::page(exchange, &*page)
}

pub fn dismiss(exchange: &mut Exchange) -> Answer {
    let mut form = Fields::of_body(exchange.request)?;
    if let Some(id) = form.take("alert") {
        close_alert(exchange, &id)?;
        return tell(exchange, "The alert is dismissed. No link was changed.".into());
    }
    let link = match form.take_link_id()? {
        Some(id) => id,
        None => exchange.shortener.report_of(&form.take("code").unwrap_or_default())?.link,
    };
    let text = match exchange.shortener.dismiss_report(link)?.state {
        Some(State::Active) => "The report is dismissed, and its link still works.",
        _ => "The report is dismissed.",
    };
    tell(exchange, text.into())
}

pub fn test_notice(exchange: &mut Exchange) -> Answer {
    let done = match exchange.entrance.test_notice() {
        Ok(()) => Done::from("The receiver took the test notice."),
        Err(problem) => Done::partly(Sentence::from(&problem).plain()),
    };
    tell(exchange, done)
}

/// Goes back to the page, which says what was done.
fn tell(exchange: &mut Exchange, done: Done) -> Answer {
    tell_at(exchange, PATH, &[], done)
}

pub fn tell_at(exchange: &mut Exchange, path: &str, query: &[(&str, &str)], done: Done) -> Answer {
    let undo = done.undo.map(|id| id.to_string());
    let mut query = [query, &[("said", &done.text)]].concat();
    query.extend(undo.as_deref().map(|id| ("undo", id)));
    query.extend(done.is_partial.then_some(("partly", "true")));
    see_done(exchange, path, &query)
}

/// What [`tell_at`] said, if it did.
pub fn told(exchange: &Exchange) -> Result<Option<Done>, Problem> {
    let mut query = receipt::done(exchange)?;
    let undo = query.take("undo").and_then(|id| id.parse().ok());
    let is_partial = query.take("partly").is_some();
    Ok(query.take("said").map(|text| Done { text, undo, is_partial }))
}

/// Yields.
fn page(exchange: &mut Exchange) -> Result<Box<Abuse>, Problem> {
    exchange.take_heavy_turn()?;
    let (shortener, now) = (exchange.shortener, exchange.time());
    let mut query = Fields::of_query(exchange.request)?;
    let reports = shortener.reports().map(|report| ReportRow::new(report, now));
    let reports =
        Paged::new(reports, shortener.open_reports(), query.take_count("reports")?, PAGE_CASES_MAX);
    let mut alerts = shortener.alerts();
    alerts.sort_by_key(|alert| alert.is_dismissed);
    let alerts = alerts.into_iter().map(|alert| AlertRow::new(alert, now));
    let alerts = Paged::of(alerts, query.take_count("alerts")?, PAGE_CASES_MAX);
    let takedowns =
        shortener.takedowns().into_iter().map(|takedown| TakedownRow::new(takedown, now));
    let takedowns = Paged::of(takedowns, query.take_count("takedowns")?, PAGE_CASES_MAX);
    let bans = Paged::of(
        shortener.bans().into_iter().map(BanRow::from),
        query.take_count("bans")?,
        PAGE_CASES_MAX,
    );
    let (domains, domains_in_files) = shortener.blocklist();
    Ok(Box::new(Abuse {
        frame: frame(exchange),
        reports,
        alerts,
        takedowns,
        bans,
        blocked: Paged::of(domains.into_iter(), query.take_count("domains")?, PAGE_DOMAINS_MAX),
        listed_in_files: domains_in_files + shortener.pages_in_files(),
        notices: Notices::of(exchange.entrance.notice_status(), now),
        done: told(exchange)?,
        domain: String::new(),
        error: None,
    }))
}
