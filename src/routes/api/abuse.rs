//! The routes that show abuse and answer it.

use super::reply::{swept, write_list};
use crate::link::AlertId;
use crate::routes::exchange::{Answer, Exchange, JSON};
use crate::routes::input::{self, Fields, invalid};
use crate::routes::wire;
use crate::shortener::Selection;

pub fn top_clients(exchange: &mut Exchange) -> Answer {
    let clients = exchange.shortener.top_clients().into_iter().map(|busy| wire::TopClient {
        client: busy.name,
        requests: busy.requests,
        refused: busy.refused,
    });
    exchange.send_json(200, &wire::TopClients { clients: clients.collect() })
}

pub fn alerts(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn();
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
    exchange.send_json(200, &wire::Alerts { alerts: alerts.collect() })
}

pub fn blocklist(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn();
    let (domains, domains_in_files) = exchange.shortener.blocklist();
    exchange.send_json(200, &wire::Blocklist { domains, domains_in_files })
}

pub fn block(exchange: &mut Exchange) -> Answer {
    let block: wire::Block = input::json(exchange.request)?;
    let (domain, is_new) = exchange.shortener.block(&block.domain)?;
    exchange.send_json(if is_new { 201 } else { 200 }, &wire::Block { domain: domain.to_string() })
}

pub fn unblock(exchange: &mut Exchange) -> Answer {
    exchange.shortener.unblock(&exchange.parameter)?;
    exchange.send_nothing()
}

pub fn take_down(exchange: &mut Exchange) -> Answer {
    let wire::Takedown { code, owner, alert, undo, dry_run } = input::json(exchange.request)?;
    let selection = match (code, owner, alert) {
        (Some(code), None, None) => Selection::Code(code),
        (None, Some(owner), None) => Selection::Owner(owner),
        (None, None, Some(alert)) => Selection::Alert(AlertId(alert)),
        _ => return Err(invalid("send exactly one of `code`, `owner` and `alert`")),
    };
    exchange.take_heavy_turn();
    let sweep = exchange.shortener.take_down(selection, undo, dry_run)?;
    exchange.send_json(200, &swept(sweep, dry_run))
}

pub fn report(exchange: &mut Exchange) -> Answer {
    let report = if input::is_json(exchange.request) {
        input::json(exchange.request)?
    } else {
        let mut form = Fields::of_body(exchange.request)?;
        let code = form.take("code").ok_or_else(|| invalid("`code` is missing"))?;
        let reason = form.take("reason");
        form.finish()?;
        wire::NewReport { code, reason }
    };
    exchange.shortener.report(&report.code, &report.reason.unwrap_or_default())?;
    exchange.send_nothing()
}

pub fn reports(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn();
    let reports = exchange.shortener.reports().map(|report| wire::Report {
        code: report.link.link.code.to_string(),
        url: report.link.link.destination.as_str().into(),
        count: report.count,
        reason: report.reason,
        first_at: report.first_at.to_string(),
        last_at: report.last_at.to_string(),
    });
    exchange.send_with(200, JSON, |body| {
        body.write_all(b"{\"reports\":")?;
        write_list(body, reports)?;
        body.write_all(b"}\n")
    })
}

pub fn dismiss_report(exchange: &mut Exchange) -> Answer {
    exchange.shortener.dismiss_report(&exchange.parameter)?;
    exchange.send_nothing()
}
