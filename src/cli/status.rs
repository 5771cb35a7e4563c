//! `linklet status`.

use linklet::routes::wire;

use super::control::Control;
use super::failure::Outcome;
use super::notify;
use super::output::{Grouped, Output, size};

pub fn run(control: &Control, out: &mut Output) -> Outcome {
    out.either(&control.get::<wire::Status>("/api/status")?, |out, status| {
        let wire::Status { storage, history, sketch, totals, .. } = status;
        let links = format!(
            "{} of about {} ({:.0}% full)",
            Grouped(status.links),
            Grouped(status.links_capacity),
            100.0 * status.store_fill
        );
        let files = format!(
            "snapshot {}, journal {}",
            size(storage.snapshot_bytes),
            size(storage.journal_bytes)
        );
        let statistics = match history.lost_clicks {
            0 => size(history.bytes),
            lost => format!(
                "{}; clicks that it lost since the start: {}",
                size(history.bytes),
                Grouped(lost)
            ),
        };
        let limiter = format!(
            "sketch {:.1}% full, with a {:.3}% chance of refusing early",
            100.0 * sketch.fill,
            100.0 * sketch.false_refusal_chance
        );
        let since_start = format!(
            "{} redirected, {} created, {} refused",
            Grouped(totals.redirects),
            Grouped(totals.creations),
            Grouped(totals.refusals)
        );
        let mut fields = vec![
            ("Version", Some(status.version.clone())),
            ("Short URLs", Some(format!("{}/CODE", status.base_url))),
            ("Mode", Some(status.mode.replace('_', " "))),
            ("Links", Some(links)),
            ("Memory", Some(size(status.memory as u64))),
            ("Keys", Some(Grouped(status.keys).to_string())),
            ("Open reports", Some(Grouped(status.open_reports).to_string())),
            ("Open alerts", Some(Grouped(status.open_alerts).to_string())),
            ("Blocklist", status.blocklist_warning.clone()),
            ("Notices", status.notices.as_ref().map(notify::describe)),
            ("Storage", Some(format!("{} ({files})", storage.state))),
            ("Storage error", storage.error.clone()),
            ("Last snapshot", Some(storage.last_snapshot_at.clone().unwrap_or("none yet".into()))),
            ("History", Some(statistics)),
            ("History error", history.error.clone()),
            ("Limiter", Some(limiter)),
            ("Started", Some(status.started_at.clone())),
            ("Since then", Some(since_start)),
        ];
        for certificate in &status.certificates {
            fields.push(("Certificate", Some(describe(certificate))));
            fields.push(("Certificate error", certificate.error.clone()));
        }
        out.fields(&fields);
    });
    Ok(())
}

fn describe(certificate: &wire::Certificate) -> String {
    let wire::Certificate { name, expires_at, next_attempt_at, .. } = certificate;
    let state = expires_at.as_ref().map_or("none yet".into(), |time| format!("valid until {time}"));
    match next_attempt_at {
        Some(time) => format!("{name}: {state}; asking for the next at {time}"),
        None => format!("{name}: {state}"),
    }
}
