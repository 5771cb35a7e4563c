//! The routes that look after the instance as a whole.

use std::io::Write;
use std::time::SystemTime;

use super::reply::swept;
use crate::clicks::Day;
use crate::link::{LinkId, Time};
use crate::routes::exchange::Exchange;
use crate::routes::input::invalid;
use crate::routes::refusal::status_and_name;
use crate::routes::typed::{self, Content, Json, Output, Query, Reply, Unread};
use crate::routes::wire;
use crate::shortener::{DayClicks, Problem};

pub fn status(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Status>> {
    let status = exchange.shortener.status();
    let last_snapshot = status.storage.last_snapshot.map(|time| {
        Time::since_epoch(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    });
    let certificates = exchange.entrance.certificate_status().into_iter();
    let certificates = certificates.map(|certificate| wire::Certificate {
        name: certificate.name,
        source: if certificate.is_by_acme { "acme" } else { "files" }.into(),
        expires_at: certificate.expires_at.map(|time| time.to_string()),
        next_attempt_at: certificate.next_attempt_at.map(|time| time.to_string()),
        error: certificate.error,
    });
    let body = wire::Status {
        version: env!("CARGO_PKG_VERSION").into(),
        mode: exchange.settings.access().name().into(),
        base_url: exchange.shortener.base_url().as_str().trim_end_matches('/').into(),
        started_at: status.started_at.to_string(),
        links: status.usage.links,
        links_capacity: status.usage.links_capacity,
        store_fill: status.usage.fraction,
        memory: status.memory_bytes,
        keys: status.keys,
        open_reports: status.open_reports,
        open_alerts: status.open_alerts,
        blocklist_warning: exchange.shortener.blocklist_shortfall(),
        notices: exchange.entrance.notice_status().map(|notices| wire::Notices {
            host: notices.host,
            last_delivery_at: notices.last_delivery.map(|time| time.to_string()),
            error: notices.last_failure.map(|(_, cause)| cause),
            waiting: notices.waiting,
        }),
        storage: wire::Storage {
            state: if status.storage.writable { "ok" } else { "failing" }.into(),
            error: status.storage.error,
            last_snapshot_at: last_snapshot.map(|time| time.to_string()),
            snapshot_bytes: status.storage.snapshot_bytes,
            journal_bytes: status.storage.journal_bytes,
        },
        history: wire::History {
            bytes: status.history.bytes,
            lost_clicks: status.history.lost_clicks,
            error: status.history.error,
        },
        sketch: wire::Sketch {
            width: status.sketch.width,
            depth: status.sketch.depth,
            fill: status.sketch.fill,
            false_refusal_chance: status.sketch.false_refusal_chance,
        },
        totals: wire::Totals {
            redirects: status.counts.redirects,
            creations: status.counts.creations,
            refusals: status.counts.refusals,
        },
        certificates: certificates.collect(),
    };
    typed::json(exchange, 200, &body)
}

pub fn import(
    exchange: &mut Exchange,
    batch: Unread<Json<wire::Import>>,
) -> Reply<Json<wire::ImportReport>> {
    exchange.take_batch_turn()?;
    let (report, days_added) = {
        let _turn = exchange.shortener.import_turn();
        let Json(batch) = batch.read_now(exchange.request)?;
        // First, so that its refusal leaves everything as it was.
        let history = batch.history.filter(|_| !batch.dry_run);
        let days_added = history.map(|history| import_history(exchange, history)).transpose()?;
        match batch.salvage {
            true => (exchange.shortener.salvage(batch.links.0, batch.dry_run)?, days_added),
            false => (exchange.shortener.import(batch.links.0, batch.dry_run)?, days_added),
        }
    };
    let refused = report.refused.into_iter().map(|(index, problem)| wire::RefusedRow {
        index,
        error: status_and_name(problem.cause).1.into(),
        message: problem.message.into(),
    });
    let left_behind =
        report.left_behind.into_iter().map(|(index, message)| wire::LeftBehind { index, message });
    let body = wire::ImportReport {
        left_behind: left_behind.collect(),
        days_added,
        imported: report.imported,
        unchanged: report.unchanged,
        refused: refused.collect(),
        keys_created: report.keys_created,
        domains_not_added: report.domains_not_added,
    };
    typed::json(exchange, 200, &body)
}

fn import_history(exchange: &Exchange, history: wire::ImportedHistory) -> Result<usize, Problem> {
    let days = history.days.0.into_iter().map(|wire::ImportedDay { date, clicks, bot_clicks }| {
        let day = Day::parse(&date).ok_or_else(|| invalid("write each `date` as 2031-03-14"))?;
        Ok(DayClicks { day, clicks: clicks.unwrap_or(0), bot_clicks: bot_clicks.unwrap_or(0) })
    });
    let days = days.collect::<Result<_, Problem>>()?;
    exchange.shortener.import_days(&exchange.caller, &history.link, days)
}

pub struct Export;

impl Output for Export {
    const CONTENT: &[Content] =
        &[Content::of_type("application/x-ndjson"), Content::of_type("text/csv")];
}

/// The caller's links, which for an admin are all of them.
pub fn export(exchange: &mut Exchange, Query(query): Query<wire::ExportQuery>) -> Reply<Export> {
    let wire::ExportQuery { format, cursor, filter } = query;
    exchange.take_heavy_turn()?;
    let from = cursor.unwrap_or(LinkId(0));
    let (piece, mut next) =
        exchange.shortener.export_piece(&exchange.caller, &filter, format, from);
    let disposition = format!("attachment; filename=\"links.{}\"", format.name());
    exchange.response.header("Content-Disposition", disposition);
    if let Some(LinkId(id)) = next.take_if(|_| cursor.is_some()) {
        exchange.response.header_number("Next-Cursor", id.into());
    }
    exchange.send_with(200, format.content_type(), move |body| body.write_all(&piece))?;
    typed::by_hand(exchange.send_more(|exchange| {
        while let Some(from) = next {
            exchange.pass_heavy_turn()?;
            let piece;
            (piece, next) =
                exchange.shortener.export_piece(&exchange.caller, &filter, format, from);
            exchange.response.resume().write_all(&piece)?;
        }
        Ok(())
    }))
}

pub fn prune(exchange: &mut Exchange, Json(prune): Json<wire::Prune>) -> Reply<Json<wire::Sweep>> {
    let wire::Prune { dry_run } = prune;
    exchange.take_heavy_turn()?;
    let sweep = exchange.shortener.prune(&exchange.caller, dry_run)?;
    typed::json(exchange, 200, &swept(sweep, &exchange.shortener.domains(), dry_run))
}

pub fn compact(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.shortener.compact()?;
    typed::nothing(exchange)
}

pub fn checkpoint(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.shortener.checkpoint()?;
    typed::nothing(exchange)
}
