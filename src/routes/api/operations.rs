//! The routes that look after the instance as a whole.

use std::time::SystemTime;

use super::reply::swept;
use crate::link::Time;
use crate::routes::exchange::{Answer, Exchange, JSON};
use crate::routes::input::{self, Fields};
use crate::routes::refusal::status_and_name;
use crate::routes::wire;
use crate::transfer::Format;

pub fn status(exchange: &mut Exchange) -> Answer {
    let status = exchange.shortener.status();
    let last_snapshot = status.storage.last_snapshot.map(|time| {
        Time::since_epoch(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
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
        storage: wire::Storage {
            state: if status.storage.writable { "ok" } else { "failing" }.into(),
            error: status.storage.error,
            last_snapshot_at: last_snapshot.map(|time| time.to_string()),
            snapshot_bytes: status.storage.snapshot_bytes,
            journal_bytes: status.storage.journal_bytes,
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
    };
    exchange.send_json(200, &body)
}

pub fn import(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn();
    let report = {
        let _turn = exchange.shortener.import_turn();
        let batch: wire::Import = input::json(exchange.request)?;
        exchange.shortener.import(batch.links.0, batch.dry_run)?
    };
    let refused = report.refused.into_iter().map(|(index, problem)| wire::RefusedRow {
        index,
        error: status_and_name(problem.cause).1.into(),
        message: problem.message.into(),
    });
    let body = wire::ImportReport {
        imported: report.imported,
        unchanged: report.unchanged,
        refused: refused.collect(),
        keys_created: report.keys_created,
    };
    exchange.send_json(200, &body)
}

/// The caller's links, which for an admin are all of them.
pub fn export(exchange: &mut Exchange) -> Answer {
    let mut query = Fields::of_query(exchange.request)?;
    let format = query.take_as("format", "jsonl or csv", |text| text.parse().ok())?;
    let format = format.unwrap_or(Format::Jsonl);
    query.finish()?;
    let disposition = match format {
        Format::Jsonl => "attachment; filename=\"links.jsonl\"",
        Format::Csv => "attachment; filename=\"links.csv\"",
    };
    exchange.take_heavy_turn();
    exchange.response.header("Content-Disposition", disposition);
    let (shortener, caller) = (exchange.shortener, exchange.caller.clone());
    exchange.send_with(200, format.content_type(), |body| shortener.export(&caller, format, body))
}

pub fn prune(exchange: &mut Exchange) -> Answer {
    let wire::Prune { dry_run } = input::json(exchange.request)?;
    exchange.take_heavy_turn();
    let sweep = exchange.shortener.prune(dry_run)?;
    exchange.send_json(200, &swept(sweep, dry_run))
}

pub fn checkpoint(exchange: &mut Exchange) -> Answer {
    exchange.shortener.checkpoint()?;
    exchange.send_nothing()
}

pub fn openapi(exchange: &mut Exchange) -> Answer {
    // Many tools can't resolve a relative server, so the document is given the real one.
    let (before, after) = include_str!("openapi.json")
        .split_once("\"/\"")
        .expect("the first lone slash is the server");
    let server = exchange.shortener.base_url().as_str().trim_end_matches('/');
    exchange.send_with(200, JSON, |body| {
        body.write_all(before.as_bytes())?;
        serde_json::to_writer(&mut *body, server)?;
        body.write_all(after.as_bytes())
    })
}
