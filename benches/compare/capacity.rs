//! The rows about how many links fit in how much memory.

use std::path::Path;

use crate::links::{Fixture, MILLION, MILLION_MIB};
use crate::process::seconds;
use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Report, Runs, rounds};
use crate::rivals::{Layout, Nginx, Redis};
use crate::site::Site;
use crate::speed::LONG_WORK;

const LEAST_MIB: usize = 16;
const DEFAULT_MIB: usize = 32;
const MIB: f64 = (1 << 20) as f64;

pub fn memory(fixture: &Fixture, report: &mut Report) {
    let file = fixture.import_file(MILLION);
    let [import_seconds, importing, restarting] = rounds(|| {
        let site = Site::new();
        let server = site.start(MILLION_MIB);
        let import_seconds = seconds(|| assert_eq!(server.import(&file), MILLION));
        let importing = server.process.peak_mib();
        // Killed, so that the restart replays a journal as well as a snapshot.
        drop(server);
        let server = site.start(MILLION_MIB);
        assert_eq!(server.links(), MILLION);
        [import_seconds, importing, server.process.peak_mib()]
    });
    let server = fixture.million().start(MILLION_MIB);
    let key = server.key();
    fixture.visits(MILLION, "keep-alive").send_during(server.address, || {
        LONG_WORK.iter().for_each(|(_, method, path)| server.fetch(&key, method, path));
    });
    let serving = Runs::one(server.process.peak_mib());
    server.stop();

    let budget = AtMost(MILLION_MIB as f64);
    report.judge("Seconds to import a million links", &import_seconds, AtMost(60.0));
    report.judge("Peak MiB while importing", &importing.worst(), budget);
    report.judge("Peak MiB while restarting after SIGKILL", &restarting.worst(), budget);
    report.judge("Peak MiB while serving", &serving, budget);
    let redis = |layout| Redis::holding(&fixture.links, layout).server.process.peak_mib();
    for (name, peak_mib) in [
        ("nginx", Nginx::new(&fixture.links).start().process.peak_mib()),
        ("Redis", redis(Layout::Keys)),
        ("Redis packed in hashes", redis(Layout::Hashes)),
    ] {
        let ratio = serving.over(&Runs::one(peak_mib));
        report.note(name, format_args!("{peak_mib:.1} MiB; linklet takes {ratio} of that"));
    }
}

/// Every size runs with the same settings, so that only the number of links differs.
pub fn growth(fixture: &Fixture, report: &mut Report) {
    const COUNTS: [usize; 3] = [100_000, 300_000, MILLION];
    let smaller = [COUNTS[0], COUNTS[1]].map(|count| fixture.site_with(count, MILLION_MIB));
    let sites = [&smaller[0], &smaller[1], fixture.million()];
    let visits = COUNTS.map(|count| fixture.visits(count, "keep-alive"));
    let figures: [Runs; 9] = rounds(|| {
        let by_size = [0, 1, 2].map(|size| {
            let started = std::time::Instant::now();
            let server = sites[size].start(MILLION_MIB);
            let start_seconds = started.elapsed().as_secs_f64();
            // A write waits for what the start has left to do.
            server.key();
            let cpu_us = visits[size].cpu_us(&server.process, server.address);
            let snapshot_seconds = seconds(|| server.stop());
            [start_seconds, cpu_us, snapshot_seconds]
        });
        by_size.as_flattened().try_into().unwrap()
    });
    for ((count, site), figures) in COUNTS.into_iter().zip(sites).zip(figures.chunks(3)) {
        let disk_bytes: u64 = site.files().iter().map(|file| file.1).sum();
        report.note(format_args!("{count} links: seconds to start"), &figures[0]);
        report.note("  µs of CPU for a redirect", &figures[1]);
        report.note("  seconds to save and stop", &figures[2]);
        report.note("  MiB on disk", Runs::one(disk_bytes as f64 / MIB));
    }
}

/// The least `memory` at which an empty instance imports the links, and restarts with them.
pub fn smallest(fixture: &Fixture, report: &mut Report) {
    for count in [100_000, 300_000, MILLION] {
        let holds = |memory_mib: usize| {
            let site = Site::new();
            let server = site.start(memory_mib);
            let imported = server.import(&fixture.import_file(count));
            let peak_mib = server.process.peak_mib();
            server.stop();
            imported == count
                && peak_mib <= memory_mib as f64
                && site.try_start(memory_mib).is_some_and(|server| server.links() == count)
        };
        let sizes: Vec<_> = (LEAST_MIB..=count / 10_000 + 43).collect();
        let least = sizes.get(sizes.partition_point(|mib| !holds(*mib)));
        let least = Runs::one(least.map_or(f64::INFINITY, |mib| *mib as f64));
        let what = format!("Smallest `memory` for {count} links, MiB");
        match count {
            MILLION => report.judge(what, &least, AtMost(MILLION_MIB as f64)),
            _ => report.note(what, least),
        }
    }
    let files = fixture.million().files();
    let snapshot = files.iter().find(|file| file.0 == "snapshot").expect("it was stopped");
    report.judge("Their snapshot, MiB", &Runs::one(snapshot.1 as f64 / MIB), AtMost(60.0));
}

pub fn default_memory(fixture: &Fixture, report: &mut Report) {
    let plain = fixture.import_file(MILLION / 2);
    fill(report, "Links in the default 32 MiB", DEFAULT_MIB, &plain, 280_000);
    let titled = fixture.titled_file(MILLION / 2);
    fill(report, "Links with a title and a tag in 32 MiB", DEFAULT_MIB, &titled, 170_000);
    fill(report, "Links in 16 MiB", LEAST_MIB, &plain, 60_000);
}

/// Imports half a million links, which is more than fit.
fn fill(report: &mut Report, what: &str, memory_mib: usize, file: &Path, links_min: u32) {
    let site = Site::new();
    let server = site.start(memory_mib);
    let held = server.import(file);
    assert!(held < MILLION / 2, "the store must be full");
    let mut peak_mib = server.process.peak_mib();
    drop(server);
    let mut lost = 0;
    // First from the journal that the kill left, and then from a snapshot.
    for _ in 0..2 {
        let server = site.start(memory_mib);
        lost += held.abs_diff(server.links());
        peak_mib = peak_mib.max(server.process.peak_mib());
        server.stop();
    }
    report.judge(what, &Runs::one(held as f64), AtLeast(links_min.into()));
    report.judge("  Links lost by restarting it full", &Runs::one(lost as f64), AtMost(0.0));
    report.judge("  Its peak MiB", &Runs::one(peak_mib), AtMost(memory_mib as f64));
}
