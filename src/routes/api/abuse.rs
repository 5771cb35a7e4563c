//! The routes that show abuse and answer it.

use super::reply::{swept, write_list};
use crate::http::Request;
use crate::link::AlertId;
use crate::routes::exchange::{Exchange, JSON};
use crate::routes::input::{self, Fields, invalid};
use crate::routes::typed::{self, Content, Input, Json, Reply};
use crate::routes::wire;
use crate::shortener::{BusyClient, Problem, Selection};

pub fn top_clients(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::TopClients>> {
    let shown = |list: Vec<BusyClient>| {
        let shown = |BusyClient { name, requests, refused }| wire::TopClient {
            client: name,
            requests,
            refused,
        };
        list.into_iter().map(shown).collect()
    };
    let (clients, networks) = (exchange.shortener.top_clients(), exchange.shortener.top_networks());
    typed::json(
        exchange,
        200,
        &wire::TopClients { clients: shown(clients), networks: shown(networks) },
    )
}

pub fn challenge(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Challenge>> {
    let challenge = exchange.shortener.challenge().into();
    typed::json(exchange, 200, &challenge)
}

pub fn alerts(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Alerts>> {
    exchange.take_heavy_turn()?;
    let alerts = exchange.shortener.alerts().into_iter().map(|alert| wire::Alert {
        description: alert.describe(),
        id: alert.id.0,
        rule: alert.rule.name().into(),
        action: alert.action.name().into(),
        count: alert.count,
        first_at: alert.first_at.to_string(),
        last_at: alert.last_at.to_string(),
        client: alert.client,
        family: alert.family,
    });
    typed::json(exchange, 200, &wire::Alerts { alerts: alerts.collect() })
}

pub fn blocklist(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Blocklist>> {
    exchange.take_heavy_turn()?;
    let (domains, domains_in_files) = exchange.shortener.blocklist();
    typed::json(exchange, 200, &wire::Blocklist { domains, domains_in_files })
}

pub fn block(exchange: &mut Exchange, Json(block): Json<wire::Block>) -> Reply<Json<wire::Block>> {
    let (domain, is_new) = exchange.shortener.block(&block.domain)?;
    let status = if is_new { 201 } else { 200 };
    typed::json(exchange, status, &wire::Block { domain: domain.to_string() })
}

pub fn unblock(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.shortener.unblock(&exchange.parameter)?;
    typed::nothing(exchange)
}

pub fn take_down(
    exchange: &mut Exchange,
    Json(takedown): Json<wire::Takedown>,
) -> Reply<Json<wire::Sweep>> {
    let wire::Takedown { code, owner, alert, undo, dry_run } = takedown;
    let selection = match (code, owner, alert) {
        (Some(code), None, None) => Selection::Code(code),
        (None, Some(owner), None) => Selection::Owner(owner),
        (None, None, Some(alert)) => Selection::Alert(AlertId(alert)),
        _ => return Err(invalid("send exactly one of `code`, `owner` and `alert`")),
    };
    exchange.take_heavy_turn()?;
    let sweep = exchange.shortener.take_down(&exchange.caller, selection, undo, dry_run)?;
    typed::json(exchange, 200, &swept(sweep, dry_run))
}

/// A form is taken too.
impl Input for wire::NewReport {
    const BODY: &[Content] = Json::<Self>::BODY;

    fn read(request: &Request) -> Result<Self, Problem> {
        if input::is_json(request) {
            return input::json(request);
        }
        let mut form = Fields::of_body(request)?;
        let code = form.take("code").ok_or_else(|| invalid("`code` is missing"))?;
        let reason = form.take("reason");
        form.finish()?;
        Ok(Self { code, reason })
    }
}

pub fn report(exchange: &mut Exchange, report: wire::NewReport) -> Reply<()> {
    exchange.shortener.report(
        &exchange.caller,
        &report.code,
        &report.reason.unwrap_or_default(),
    )?;
    typed::nothing(exchange)
}

pub fn reports(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Reports>> {
    exchange.take_heavy_turn()?;
    let reports = exchange.shortener.reports().map(|report| wire::Report {
        code: report.link.link.code.to_string(),
        url: report.link.link.destination.as_str().into(),
        count: report.count,
        reason: report.reason,
        first_at: report.first_at.to_string(),
        last_at: report.last_at.to_string(),
    });
    typed::stream(exchange, 200, JSON, |body| {
        body.write_all(b"{\"reports\":")?;
        write_list(body, reports)?;
        body.write_all(b"}\n")
    })
}

pub fn dismiss_report(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.shortener.dismiss_report(&exchange.parameter)?;
    typed::nothing(exchange)
}
