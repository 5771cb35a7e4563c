//! The routes that show abuse and answer it.

use super::reply::{swept, write_list};
use crate::http::Request;
use crate::link::AlertId;
use crate::routes::exchange::{Exchange, JSON};
use crate::routes::input::{self, Fields, invalid};
use crate::routes::typed::{self, Content, Input, Json, Reply};
use crate::routes::wire;
use crate::shortener::{Ban, BanDraft, BusyClient, Cause, Problem, Selection, Takedown, Taken};

pub fn top_clients(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::TopClients>> {
    let shown = |list: Vec<BusyClient>| {
        let shown = |BusyClient { name, is_banned, requests, refused }| wire::TopClient {
            banned: is_banned,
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
        dismissed: alert.is_dismissed,
        ranges: alert.ranges(),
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

pub fn dismiss_alert(exchange: &mut Exchange, _: ()) -> Reply<()> {
    close_alert(exchange, &exchange.parameter)?;
    typed::nothing(exchange)
}

/// For the dashboard too. Yields.
pub fn close_alert(exchange: &Exchange, id: &str) -> Result<(), Problem> {
    let id = id
        .trim()
        .parse()
        .map_err(|_| Cause::NotFound.because("an alert's id is a number from 1"))?;
    match exchange.shortener.dismiss_alert(AlertId(id))? {
        true => Ok(()),
        false => Err(Cause::NotFound.because("that alert was dismissed already")),
    }
}

pub fn blocklist(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Blocklist>> {
    exchange.take_heavy_turn()?;
    let (domains, domains_in_files) = exchange.shortener.blocklist();
    let pages_in_files = exchange.shortener.pages_in_files();
    typed::json(exchange, 200, &wire::Blocklist { domains, domains_in_files, pages_in_files })
}

pub fn block(
    exchange: &mut Exchange,
    Json(block): Json<wire::Block>,
) -> Reply<Json<wire::Blocked>> {
    let (domain, links, is_new) = if block.dry_run {
        exchange.take_heavy_turn()?;
        let (domain, links) =
            exchange.shortener.links_stopped_by_block(&exchange.caller, &block.domain)?;
        (domain, Some(links), false)
    } else {
        let (domain, is_new) = exchange.shortener.block(&block.domain)?;
        (domain, None, is_new)
    };
    let message = domain.is_address().then(|| {
        format!("a block is for links whose destination is {domain}; to keep a client at that address from shortening, use `linklet ban`")
    });
    let blocked = wire::Blocked { domain: domain.to_string(), links, message };
    typed::json(exchange, if is_new { 201 } else { 200 }, &blocked)
}

pub fn unblock(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::StillCovered>> {
    exchange.shortener.unblock(&exchange.parameter)?;
    lifted(exchange, exchange.shortener.still_blocked(&exchange.parameter))
}

pub fn take_down(
    exchange: &mut Exchange,
    Json(asked): Json<wire::Takedown>,
) -> Reply<Json<wire::Taken>> {
    if asked.code.is_none() && Fields::of_query(exchange.request)?.take_filled("domain").is_some() {
        return Err(invalid("`domain` goes only with `code`; the others cover every domain"));
    }
    let dry_run = asked.dry_run;
    let taken = carry_out(exchange, asked)?;
    let taken = wire::Taken {
        id: taken.id,
        sweep: swept(taken.links, &exchange.shortener.domains(), dry_run),
        twins: taken.twins,
        remaining: taken.remaining,
        already_down: taken.already_down,
        still_blocked: taken.still_blocked,
        deleted: taken.deletes,
        keeps_pages_out: taken.keeps_pages_out,
        already_undone: taken.was_undone,
        edited_since_report: taken.is_edited_since_report,
    };
    typed::json(exchange, 200, &taken)
}

/// For the dashboard too. Yields.
pub fn carry_out(exchange: &mut Exchange, asked: wire::Takedown) -> Result<Taken, Problem> {
    let wire::Takedown {
        code,
        same_source,
        owner,
        earlier_keys,
        alert,
        undo_id,
        delete,
        undo,
        dry_run,
    } = asked;
    if same_source && code.is_none() {
        return Err(invalid("`same_source` needs the `code` of a link from that source"));
    } else if earlier_keys && owner.is_none() {
        return Err(invalid("`earlier_keys` needs an `owner`"));
    } else if delete && (undo || undo_id.is_some()) {
        return Err(invalid("`delete` can't go with an undo"));
    }
    let code = code.map(|link| exchange.name_sent(&link)).transpose()?;
    exchange.take_heavy_turn()?;
    let (shortener, caller) = (exchange.shortener, &exchange.caller);
    let selection = match (code, owner, alert, undo_id) {
        (Some(code), None, None, None) if same_source => Selection::Source(code),
        (Some(code), None, None, None) => Selection::Code(code),
        (None, Some(name), None, None) => {
            Selection::Owner { name, with_earlier_keys: earlier_keys }
        }
        (None, None, Some(alert), None) => Selection::Alert(AlertId(alert)),
        (None, None, None, Some(id)) => return shortener.undo_takedown(caller, id.get(), dry_run),
        _ => return Err(invalid("send exactly one of `code`, `owner`, `alert` and `undo_id`")),
    };
    match undo {
        true => shortener.restore(caller, &selection, dry_run),
        false => shortener.take_down(caller, &selection, delete, dry_run),
    }
}

pub fn takedowns(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Takedowns>> {
    exchange.take_heavy_turn()?;
    let shown = |Takedown { entry, can_undo }| wire::PastTakedown {
        id: entry.id,
        at: entry.at().to_string(),
        by: entry.by().into(),
        what: entry.target.to_string(),
        count: entry.count,
        deleted: entry.deletes,
        undone: entry.is_undone,
        can_undo,
    };
    let takedowns = exchange.shortener.takedowns().into_iter().map(shown).collect();
    typed::json(exchange, 200, &wire::Takedowns { takedowns })
}

pub fn bans(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Bans>> {
    exchange.take_heavy_turn()?;
    let bans = exchange.shortener.bans().into_iter().map(shown_ban).collect();
    typed::json(exchange, 200, &wire::Bans { bans })
}

pub fn ban(exchange: &mut Exchange, Json(new): Json<wire::NewBan>) -> Reply<Json<wire::Ban>> {
    let wire::NewBan { range, reason, expires_at, expires_in } = new;
    let (ban, is_new) =
        exchange.shortener.ban(BanDraft { range, reason, expires_at, expires_in })?;
    typed::json(exchange, if is_new { 201 } else { 200 }, &shown_ban(ban))
}

pub fn unban(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::StillCovered>> {
    let (range, wider) = exchange.shortener.unban(&exchange.parameter)?;
    lifted(exchange, wider.map(|wider| format!("{range} is still banned as part of {wider}")))
}

fn shown_ban(Ban { range, reason, expires_at }: Ban) -> wire::Ban {
    wire::Ban {
        range: range.to_string(),
        reason: Some(reason).filter(|reason| !reason.is_empty()),
        expires_at: expires_at.map(|time| time.to_string()),
    }
}

/// 204, unless there is something to add.
fn lifted(exchange: &mut Exchange, message: Option<String>) -> Reply<Json<wire::StillCovered>> {
    match message {
        Some(message) => typed::json(exchange, 200, &wire::StillCovered { message }),
        None => typed::by_hand(exchange.send_nothing()),
    }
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
        &exchange.name_sent(&report.code)?,
        &report.reason.unwrap_or_default(),
    )?;
    typed::nothing(exchange)
}

pub fn reports(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Reports>> {
    exchange.take_heavy_turn()?;
    let reports = exchange.shortener.reports().map(|report| wire::Report {
        state: report.state_name().into(),
        code: report.code,
        domain: report.domain.map(|domain| domain.host.to_string()),
        url: report.url,
        current_url: report.current_url,
        count: report.count,
        reason: report.reason,
        reasons: report.reasons,
        other_urls: report.other_urls,
        rule_urls: report.rule_urls,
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
    let link = exchange.shortener.report_of(&exchange.parameter)?.link;
    exchange.shortener.dismiss_report(link)?;
    typed::nothing(exchange)
}
