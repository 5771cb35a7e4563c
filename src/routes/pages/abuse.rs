//! The dashboard's reports, alerts and blocklist.

use super::links::see_link;
use super::reply::{self, frame, see_other};
use crate::link::AlertId;
use crate::routes::api::abuse::carry_out;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::wire;
use crate::shortener::{Cause, Problem, Selection};
use crate::web::Paged;
use crate::web::abuse::{Abuse, AlertRow, Campaign, Done, ReportRow};

const PATH: &str = "/admin/abuse";
const PAGE_CASES_MAX: usize = 8;
const PAGE_DOMAINS_MAX: usize = 36;

pub fn show(exchange: &mut Exchange) -> Answer {
    let page = page(exchange)?;
    reply::page(exchange, &page)
}

pub fn campaign(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let id = alert_in(&mut Fields::of_query(exchange.request)?, "id")?;
    let alert = exchange.shortener.alerts().into_iter().find(|alert| Some(alert.id) == id);
    let alert = alert.ok_or_else(|| {
        Cause::NotFound.because("there is no such alert; old ones make way for new ones")
    })?;
    let (shortener, selection) = (exchange.shortener, Selection::Alert(alert.id));
    let working = shortener.take_down(&exchange.caller, &selection, false, true)?.links.into();
    let taken_down = shortener.restore(&exchange.caller, &selection, true)?.links.into();
    let alert = AlertRow::new(alert, exchange.time());
    reply::page(exchange, &Campaign { frame: frame(exchange), alert, working, taken_down })
}

pub fn take_down(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let mut form = Fields::of_body(exchange.request)?;
    let undo = form.take("undo").is_some();
    if let Some(alert) = alert_in(&mut form, "alert")? {
        let asked = wire::Takedown { alert: Some(alert.0), undo, ..Default::default() };
        let links = carry_out(exchange, asked)?.links.count;
        let done = if undo { "restored" } else { "taken-down" };
        let (alert, links) = (alert.0.to_string(), links.to_string());
        return see_other(exchange, PATH, &[("done", done), ("alert", &alert), ("links", &links)]);
    }
    let code = form.take("code").unwrap_or_default();
    carry_out(exchange, wire::Takedown { code: Some(code.clone()), undo, ..Default::default() })?;
    match undo {
        true => see_link(exchange, &code, "restored"),
        false => see_other(exchange, PATH, &[("done", "link-taken-down"), ("code", &code)]),
    }
}

pub fn dismiss(exchange: &mut Exchange) -> Answer {
    let code = Fields::of_body(exchange.request)?.take("code").unwrap_or_default();
    exchange.shortener.dismiss_report(exchange.shortener.report_of(&code)?.link)?;
    see_other(exchange, PATH, &[("done", "dismissed")])
}

pub fn block(exchange: &mut Exchange) -> Answer {
    let domain = Fields::of_body(exchange.request)?.take("domain").unwrap_or_default();
    match exchange.shortener.block(&domain) {
        Ok(_) => see_other(exchange, PATH, &[("done", "blocked")]),
        Err(problem) => {
            let page = Abuse { domain, error: Some((&problem).into()), ..page(exchange)? };
            reply::refused(exchange, &problem, &page)
        }
    }
}

pub fn unblock(exchange: &mut Exchange) -> Answer {
    let domain = Fields::of_body(exchange.request)?.take("domain").unwrap_or_default();
    exchange.shortener.unblock(&domain)?;
    see_other(exchange, PATH, &[("done", "unblocked")])
}

/// Yields.
fn page(exchange: &mut Exchange) -> Result<Abuse, Problem> {
    exchange.take_heavy_turn()?;
    let (shortener, now) = (exchange.shortener, exchange.time());
    let mut query = Fields::of_query(exchange.request)?;
    let reports = shortener.reports().map(|report| ReportRow::new(report, now));
    let reports =
        Paged::new(reports, shortener.open_reports(), query.take_count("reports")?, PAGE_CASES_MAX);
    let alerts = shortener.alerts().into_iter().map(|alert| AlertRow::new(alert, now));
    let alerts = Paged::of(alerts, query.take_count("alerts")?, PAGE_CASES_MAX);
    let (domains, domains_in_files) = shortener.blocklist();
    Ok(Abuse {
        frame: frame(exchange),
        reports,
        alerts,
        blocked: Paged::of(domains.into_iter(), query.take_count("domains")?, PAGE_DOMAINS_MAX),
        domains_in_files,
        done: done_in(exchange, &mut query)?,
        domain: String::new(),
        error: None,
    })
}

/// Anyone can write a URL, so no text is taken from it but the code of a link that is down.
fn done_in(exchange: &Exchange, query: &mut Fields) -> Result<Option<Done>, Problem> {
    let alert = alert_in(query, "alert")?;
    let links = query.take_count("links")?;
    Ok(match query.take("done").unwrap_or_default().as_str() {
        "link-taken-down" => {
            let Some(code) = query.take("code") else { return Ok(None) };
            match exchange.shortener.link(&exchange.caller, &code) {
                Ok(view) if view.link.taken_down.is_some() => {
                    Some(Done::LinkTakenDown { code: view.link.code.to_string() })
                }
                _ => None,
            }
        }
        "taken-down" => alert.map(|id| Done::CampaignTakenDown { alert: id.0.get(), links }),
        "restored" => Some(Done::CampaignRestored { links }),
        "dismissed" => Some(Done::Dismissed),
        "blocked" => Some(Done::Blocked),
        "unblocked" => Some(Done::Unblocked),
        _ => None,
    })
}

fn alert_in(fields: &mut Fields, name: &str) -> Result<Option<AlertId>, Problem> {
    fields.take_as(name, "an alert's number", |text| text.parse().ok().map(AlertId))
}
