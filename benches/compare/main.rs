//! `make bench`: linklet beside nginx, Redis and may_minihttp, on loopback.
//!
//! Each argument names a row to run; with none, all run. `CORPUS` names a file of URLs, `TITLED`
//! one with titles and tags too, and `LINKLET` another build to measure. The exit status is 1 if a
//! target is missed.

mod capacity;
#[path = "../support/corpus.rs"]
mod corpus;
mod counts;
mod crowd;
mod flood;
mod https;
mod links;
mod process;
mod report;
mod rivals;
mod sharing;
mod site;
mod speed;
#[path = "../../tests/support/stall.rs"]
mod stall;
mod statistics;
#[path = "../../tests/support/threads.rs"]
#[allow(dead_code, reason = "it is the tests'")]
mod threads;
#[path = "../../tests/support/tls.rs"]
#[allow(dead_code, reason = "it is the tests'")]
mod tls;
#[path = "../../tests/support/wire.rs"]
#[allow(dead_code, reason = "it is the tests'")]
mod wire;
mod wrk;

use std::process::ExitCode;

use links::Fixture;
use report::Report;

type Row = fn(&Fixture, &mut Report);

const ROWS: [(&str, Row); 25] = [
    ("memory", capacity::memory),
    ("redirect", speed::redirect),
    ("rules", speed::rules),
    ("connection", speed::connection),
    ("create", speed::create),
    ("counts", counts::per_request),
    ("start", speed::start),
    ("latency", speed::latency),
    ("idle", speed::idle),
    ("clicks", statistics::exactness),
    ("year", statistics::year),
    ("growth", capacity::growth),
    ("smallest", capacity::smallest),
    ("default", capacity::default_memory),
    ("crowd", crowd::peak_memory),
    ("readers", sharing::readers),
    ("searches", sharing::searches),
    ("connections", sharing::connections),
    ("challenges", sharing::challenges),
    ("stall", sharing::stalled_disk),
    ("log", sharing::full_log),
    ("browsers", https::browsers),
    ("unfinished", https::unfinished_handshakes),
    ("handshakes", https::handshake_flood),
    ("tls", https::connection),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [role, address] = &wanted[..]
        && role == rivals::CONSTANT_ROLE
    {
        rivals::serve_constant(address);
    }
    let names = ROWS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("there is no row `{unknown}`; choose from {}", names.join(", "));
        return ExitCode::from(2);
    }

    process::take_load_core();
    let fixture = Fixture::new();
    let mut report = Report::default();
    for (name, run) in ROWS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n{name}");
            run(&fixture, &mut report);
        }
    }
    report.close()
}
