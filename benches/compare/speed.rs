//! The rows about time.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::links::{Fixture, Link, MILLION, MILLION_MIB, agent, visits_to, write_lines};
use crate::process::{output_of, scratch_folder, seconds};
use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Report, Runs, rounds};
use crate::rivals::{Layout, Nginx, Redis, Rival};
use crate::site::Site;
use crate::wrk::{CONNECTIONS, RUN, Requests};

/// A snapshot, an export, and a search that reads every link and finds none.
pub const LONG_WORK: [(&str, &str, &str); 3] = [
    ("a snapshot", "POST", "/api/checkpoint"),
    ("an export", "GET", "/api/export"),
    ("a search", "GET", "/api/links?q=no-link-says-this"),
];

pub fn redirect(fixture: &Fixture, report: &mut Report) {
    let visits = fixture.visits(MILLION, "keep-alive");
    let server = fixture.million().start(MILLION_MIB);
    server.process.wait_until_idle();
    let (nginx, constant) = (Nginx::new(&fixture.links).start(), Rival::constant());
    for link in fixture.links.iter().step_by(MILLION / 100) {
        assert!(link.is_served_by(server.address) && link.is_served_by(nginx.address));
    }
    let [ours, nginx, constant] = rounds(|| {
        [
            visits.cpu_us(&server.process, server.address),
            visits.cpu_us(&nginx.process, nginx.address),
            visits.cpu_us(&constant.process, constant.address),
        ]
    });
    report.note("linklet, µs of CPU", &ours);
    report.note("nginx", &nginx);
    report.note("may_minihttp sending a constant", &constant);
    report.judge("CPU for a redirect, over nginx's", &ours.over(&nginx), AtMost(0.9));
    report.judge("CPU for a redirect, over may_minihttp's", &ours.over(&constant), AtMost(1.2));
    server.stop();
}

/// Only the last of 16 rules holds, and a domain is blocked, so that every URL must be clear of it.
pub fn rules(fixture: &Fixture, report: &mut Report) {
    const LINKS: usize = 100;
    const URL: &str = "https://example.org/an/address/of/the/usual/length?with=a&query=too";
    let mut rules: Vec<_> = (0..15)
        .map(|number| match number % 4 {
            0 => json!({"url": URL, "device": "android"}),
            1 => json!({"url": URL, "language": "de"}),
            2 => json!({"url": URL, "country": "JP"}),
            _ => json!({"url": URL, "query": format!("utm_source={number}")}),
        })
        .collect();
    rules.push(json!({"url": fixture.links[0].url, "country": "AT", "query": "utm_source=mail"}));
    let (site, folder) = (Site::new(), scratch_folder());
    let server = site.start_with(32, |command| {
        command.arg("--country-header=CF-IPCountry");
    });
    let file = folder.path().join("links.jsonl");
    write_lines(&file, 0..2 * LINKS, |number| match number % 2 {
        0 => json!({"code": format!("p{}", number / 2), "url": fixture.links[0].url}),
        _ => json!({"code": format!("r{}", number / 2), "url": URL, "rules": rules}),
    });
    assert_eq!(server.import(&file), 2 * LINKS);
    output_of(&mut site.command(&["block", "spam.example"]));
    let last = agent().get(format!("http://{}/r0?utm_source=mail", server.address));
    let last = last.header("CF-IPCountry", "AT").call().unwrap();
    assert_eq!(last.headers()["location"], fixture.links[0].url);

    let visits = ["p", "r"].map(|kind| {
        let targets =
            (0..LINKS).map(|number| format!("{kind}{number}?utm_medium=a&utm_source=mail"));
        visits_to(targets.cycle(), "CF-IPCountry: AT\r\n")
    });
    let [plain, ruled] =
        rounds(|| visits.each_ref().map(|visits| visits.cpu_us(&server.process, server.address)));
    report.note("a plain link, µs of CPU", &plain);
    report.note("one with 16 rules", &ruled);
    report.judge(
        "CPU for a redirect by 16 rules, over a plain one",
        &ruled.over(&plain),
        AtMost(1.3),
    );
    server.stop();
}

pub fn connection(fixture: &Fixture, report: &mut Report) {
    let visits = fixture.visits(MILLION, "close");
    let server = fixture.million().start(MILLION_MIB);
    server.process.wait_until_idle();
    let nginx = Nginx::new(&fixture.links).start();
    let [ours, nginx] = rounds(|| {
        [
            visits.cpu_us(&server.process, server.address),
            visits.cpu_us(&nginx.process, nginx.address),
        ]
    });
    report.note("linklet, µs of CPU", &ours);
    report.note("nginx", &nginx);
    report.judge("CPU on a new connection, over nginx's", &ours.over(&nginx), AtMost(1.2));
    server.stop();
}

/// A request to shorten a URL that is like the link's, and new.
pub fn creation(link: &Link, number: u32, key: &str) -> String {
    let body = json!({ "url": format!("{}#{number:x}", link.url) }).to_string();
    format!(
        "POST /api/shorten HTTP/1.1\r\nHost: sho.rt\r\nAuthorization: Bearer {key}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub fn create(fixture: &Fixture, report: &mut Report) {
    /// More than a run can send, since a repeated URL makes no link.
    const PREPARED: usize = 400_000;
    const REDIS_CREATIONS: usize = 100_000;
    let site = fixture.million().copy();
    // The runs add up to two million links.
    let server = site.start(4 * MILLION_MIB);
    server.process.wait_until_idle();
    let (key, redis) = (server.key(), Redis::holding(&fixture.links, Layout::Keys));
    let mut random = fastrand::Rng::with_seed(4);
    let [ours, redis] = rounds(|| {
        let links = fixture.links[..PREPARED].iter();
        let requests = Requests::new(links.map(|link| creation(link, random.u32(..), &key)));
        let before = server.links();
        let outcome = requests.send(server.address);
        assert!((server.links() - before) as f64 >= outcome.answered, "an answer made no link");
        [outcome.per_second, redis.creations_per_second(REDIS_CREATIONS, &fixture.links[0].url)]
    });
    report.note(format_args!("linklet, creations a second on {CONNECTIONS} connections"), &ours);
    report.note("Redis with appendfsync always", &redis);
    report.judge("Durable creations, over Redis's", &ours.over(&redis), AtLeast(0.7));
}

pub fn start(fixture: &Fixture, report: &mut Report) {
    let (site, nginx) = (fixture.million(), Nginx::new(&fixture.links));
    let [ours, nginx] = rounds(|| {
        let started = Instant::now();
        let server = site.start(MILLION_MIB);
        assert!(fixture.links[MILLION - 1].is_served_by(server.address));
        let ours = started.elapsed().as_secs_f64();
        server.stop();
        let started = Instant::now();
        let _nginx = nginx.start();
        [ours, started.elapsed().as_secs_f64()]
    });
    report.note("linklet, seconds", &ours);
    report.note("nginx", &nginx);
    report.judge("Start to first redirect, over nginx's", &ours.over(&nginx), AtMost(0.1));
}

pub fn latency(fixture: &Fixture, report: &mut Report) {
    let visits = fixture.visits(MILLION, "keep-alive");
    let server = fixture.million().start(MILLION_MIB);
    server.process.wait_until_idle();
    let key = server.key();
    let run = |(_, method, path)| seconds(|| server.fetch(&key, method, path));
    for work in LONG_WORK {
        let [quiet, busy, alone, loaded, kept] = rounds(|| {
            let quiet = visits.send(server.address);
            let alone = run(work);
            let mut loaded = 0.0;
            let busy = visits.send_during(server.address, || loaded = run(work));
            assert!(loaded > alone / 4.0, "{} had nothing to do under load", work.0);
            [quiet.p99_ms, busy.p99_ms, alone, loaded, busy.per_second / quiet.per_second]
        });
        let name = work.0;
        report.note(format_args!("{name} alone, seconds"), &alone);
        report.note(format_args!("{name} under full load, seconds"), &loaded);
        report.note("redirects a second meanwhile, over quiet", &kept);
        report.note("p99 when quiet, ms", &quiet);
        report.note("p99 meanwhile", &busy);
        report.judge(
            format_args!("p99 during {name}, over quiet"),
            &busy.over(&quiet),
            AtMost(3.0),
        );
    }
    server.stop();
}

pub fn idle(fixture: &Fixture, report: &mut Report) {
    /// For the last clicks to be journalled and sealed.
    const SETTLING: Duration = Duration::from_secs(10);
    let site = fixture.million();
    let server = site.start(MILLION_MIB);
    fixture.visits(MILLION, "keep-alive").send(server.address);
    sleep(SETTLING);
    let (files, written_bytes) = (site.files(), server.process.written_bytes());
    let [wakeups] = rounds(|| {
        let before = server.process.wakeups();
        sleep(RUN);
        [(server.process.wakeups() - before) as f64 / RUN.as_secs_f64()]
    });
    let written = Runs::one((server.process.written_bytes() - written_bytes) as f64);
    let changed = site.files().iter().filter(|file| !files.contains(file)).count();
    report.judge("Wake-ups a second when idle", &wakeups, AtMost(5.0));
    report.judge("Bytes written when idle", &written, AtMost(0.0));
    report.judge("Files changed when idle", &Runs::one(changed as f64), AtMost(0.0));
    server.stop();
}
