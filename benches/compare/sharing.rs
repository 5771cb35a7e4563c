//! The rows in which others flood the server, or its disk or log stalls, while visitors follow links
//! and an admin lists them.

use std::io::{Read, Write};
use std::iter::successors;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use crate::flood::{self, Caller, Habit};
use crate::links::{Fixture, Link, Stage, write_lines};
use crate::process::{output_of, scratch_folder};
use crate::report::Target::AtMost;
use crate::report::{Report, rounds};
use crate::site::Site;
use crate::stall::{StallingDisk, fill};

/// The default, with 96 connections.
const MEMORY_MIB: usize = 32;
const LINKS: usize = 200_000;
const CLIENTS_MAX: usize = 20;
const PROXY: Ipv4Addr = Ipv4Addr::LOCALHOST;
const MEASURED: Duration = Duration::from_millis(1250);
/// For a load to build up, and a stall to be told from a pause. Failures count from the start.
const LEAD_IN: Duration = Duration::from_millis(1250);
const VISIT_PERIOD: Duration = Duration::from_millis(1);
/// A request that takes longer has failed.
const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Load<'a> {
    callers: Vec<Caller>,
    stalled_disk: Option<&'a StallingDisk>,
    has_full_log: bool,
}

pub fn readers(fixture: &Fixture, report: &mut Report) {
    let path = format!("/-/qr.svg?code={}", utf8_percent_encode(&long_code(), CONTROLS));
    // One client needs enough to take the spare buffers and then every heavy turn.
    for (clients, count) in [(1, 6), (CLIENTS_MAX, 3)] {
        let request = get(&path, "").repeat(20);
        let callers = from_each(clients, count, |_| (request.clone(), Habit::NeverReads));
        let name = format!("{clients} × {count} unread connections");
        measure(fixture, report, &name, &Load { callers, ..Load::default() });
    }
}

pub fn searches(fixture: &Fixture, report: &mut Report) {
    const PER_SECOND: u32 = 45;
    let users = &stage(fixture).users;
    for clients in [1, CLIENTS_MAX] {
        // Each search has a connection of its own, and none waits for an earlier one.
        let count = ((LEAD_IN + MEASURED).as_secs_f64() * f64::from(PER_SECOND)) as usize;
        let mut callers = from_each(clients, count, |client| {
            let key = format!("X-API-Key: {}\r\n", users[client]);
            (get("/api/links?q=no-link-says-this", &key), Habit::AsksAfter(Duration::from_mins(1)))
        });
        for (caller, number) in callers.iter_mut().zip(0..) {
            caller.delay = Duration::from_secs(number) / (PER_SECOND * clients as u32);
        }
        let name = format!("{clients} × {PER_SECOND} searches a second");
        measure(fixture, report, &name, &Load { callers, ..Load::default() });
    }
}

pub fn connections(fixture: &Fixture, report: &mut Report) {
    for clients in [1, CLIENTS_MAX] {
        let callers = from_each(clients, 200, |_| (get("/healthz", ""), Habit::AsksAtOnce));
        let name = format!("{clients} × 200 connections");
        measure(fixture, report, &name, &Load { callers, ..Load::default() });
    }
    let request = get("/healthz", "X-Forwarded-For: 192.0.2.1\r\n");
    let mut callers = from_each(1, 200, |_| (request.clone(), Habit::AsksAtOnce));
    callers.iter_mut().for_each(|caller| caller.source = PROXY);
    let load = Load { callers, ..Load::default() };
    measure(fixture, report, "200 connections by the proxy", &load);
}

/// Each of 100 addresses asks about as often as the default `[limits.other]` allows.
pub fn challenges(fixture: &Fixture, report: &mut Report) {
    let zeros = |bytes| "00".repeat(bytes);
    let parameters = json!({"nonce": zeros(16), "expiresAt": u32::MAX});
    let challenge = json!({"parameters": parameters, "signature": zeros(16)});
    let payload = json!({"challenge": challenge, "solution": {"derivedKey": zeros(32)}});
    let altcha = BASE64_STANDARD.encode(payload.to_string());
    let body = json!({"url": "https://example.com/", "altcha": altcha}).to_string();
    let head = "POST /api/shorten HTTP/1.1\r\nHost: sho.rt";
    let wrong = format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    for (name, request) in [("challenges", get("/api/challenge", "")), ("wrong solutions", wrong)] {
        let habit = Habit::AsksAfter(Duration::from_millis(20));
        let callers = from_each(100, 1, |_| (request.clone(), habit));
        measure(fixture, report, name, &Load { callers, ..Load::default() });
    }
}

pub fn stalled_disk(fixture: &Fixture, report: &mut Report) {
    let visit = |_| (get("/counted", ""), Habit::AsksAfter(Duration::from_secs(1)));
    let disk = StallingDisk::new();
    let load =
        Load { callers: from_each(300, 1, visit), stalled_disk: Some(&disk), ..Load::default() };
    measure(fixture, report, "a stalled disk", &load);
}

pub fn full_log(fixture: &Fixture, report: &mut Report) {
    // This header, from a peer that is no proxy, makes the scheduler itself write a warning.
    let request = get("/healthz", "X-Forwarded-For: 192.0.2.1\r\n");
    let callers = from_each(1, 1, |_| (request.clone(), Habit::AsksAfter(MEASURED)));
    measure(
        fixture,
        report,
        "a full log",
        &Load { callers, has_full_log: true, ..Load::default() },
    );
}

fn measure(fixture: &Fixture, report: &mut Report, name: &str, load: &Load) {
    let (stage, links) = (stage(fixture), &fixture.links[..LINKS]);
    let [quiet, busy, failures, list, answers] = rounds(|| {
        let (_unread, log) = std::io::pipe().unwrap();
        // A new server for each round, since a load may leave much work behind.
        let server = stage.site.start_with(MEMORY_MIB, |command: &mut Command| {
            command.envs(load.stalled_disk.into_iter().flat_map(StallingDisk::variables));
            if load.has_full_log {
                command.stderr(log.try_clone().unwrap());
            }
        });
        let address = server.address;
        let quiet = visit(address, links, MEASURED);
        assert_eq!(quiet.failures, 0, "redirects failed without any load");
        load.stalled_disk.inspect(|disk| disk.stall());
        fill(&log);
        let is_over = AtomicBool::new(false);
        let figures = thread::scope(|scope| {
            let flood = scope.spawn(|| flood::run(&load.callers, address, &is_over));
            let early = visit(address, links, LEAD_IN);
            let list = scope.spawn(|| {
                sleep(MEASURED / 2);
                let key = format!("X-API-Key: {}\r\nX-Forwarded-For: 10.0.0.1\r\n", stage.admin);
                time(address, "/api/links", &key, "\"next_cursor\"").unwrap_or(TIMEOUT)
            });
            let busy = visit(address, links, MEASURED);
            let list = list.join().unwrap().as_secs_f64();
            is_over.store(true, Relaxed);
            let failures = (early.failures + busy.failures) as f64;
            [quiet.p99_ms, busy.p99_ms, failures, list, flood.join().unwrap() as f64]
        });
        load.stalled_disk.inspect(|disk| disk.resume());
        figures
    });
    report.note(format_args!("{name}: answers that the load got"), &answers);
    report.note("p99 when quiet, ms", &quiet);
    report.note("p99 meanwhile", &busy);
    report.judge(format_args!("Failed redirects beside {name}"), &failures.worst(), AtMost(0.0));
    report.judge(format_args!("p99 beside {name}, over quiet"), &busy.over(&quiet), AtMost(3.0));
    report.judge(format_args!("Seconds for a list beside {name}"), &list.worst(), AtMost(2.0));
}

struct Visits {
    failures: usize,
    p99_ms: f64,
}

/// A visitor each millisecond, each from a network of its own and on a new connection.
fn visit(address: SocketAddr, links: &[Link], duration: Duration) -> Visits {
    let (started, mut times, mut failures) = (Instant::now(), Vec::new(), 0);
    let mut random = fastrand::Rng::with_seed(5);
    while started.elapsed() < duration {
        let Link { code, url } = &links[random.usize(..links.len())];
        let visitor = format!("X-Forwarded-For: 3fff:{:x}::1\r\n", random.u16(..0x1000));
        let taken = time(address, &format!("/{code}"), &visitor, &format!("Location: {url}\r\n"));
        failures += usize::from(taken.is_none());
        // Visitors who would have come meanwhile would have waited for the rest of that time.
        let taken = taken.unwrap_or(TIMEOUT);
        times.extend(successors(Some(taken), |left| left.checked_sub(VISIT_PERIOD)));
        sleep(VISIT_PERIOD.saturating_sub(taken));
    }
    times.sort();
    Visits { failures, p99_ms: times[times.len() * 99 / 100].as_secs_f64() * 1e3 }
}

/// From connecting to the close. None unless the answer came in time, and has `expected` in it.
fn time(address: SocketAddr, path: &str, headers: &str, expected: &str) -> Option<Duration> {
    let request = get(path, &format!("{headers}Connection: close\r\n"));
    let (started, mut answer) = (Instant::now(), String::new());
    let mut stream = TcpStream::connect_timeout(&address, TIMEOUT).ok()?;
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream.write_all(request.as_bytes()).ok()?;
    stream.read_to_string(&mut answer).ok()?;
    Some(started.elapsed()).filter(|taken| *taken < TIMEOUT && answer.contains(expected))
}

fn get(path: &str, headers: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nHost: sho.rt\r\n{headers}\r\n")
}

/// `count` connections from each client in turn. No two clients share a /24.
fn from_each(clients: usize, count: usize, ask: impl Fn(usize) -> (String, Habit)) -> Vec<Caller> {
    let caller = |number: usize| {
        let client = number % clients;
        let source = Ipv4Addr::new(127, 1 + (client % 250) as u8, (client / 250) as u8, 1);
        let (request, habit) = ask(client);
        Caller { source, request, habit, delay: Duration::ZERO }
    };
    (0..clients * count).map(caller).collect()
}

/// Its QR code is the largest.
fn long_code() -> String {
    "𠮷".repeat(100)
}

fn stage(fixture: &Fixture) -> &Stage {
    fixture.stage.get_or_init(|| {
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
        let (site, folder) = (Site::new(), scratch_folder());
        let server = site.start(MEMORY_MIB);
        let run = |arguments: &[&str]| output_of(&mut site.command(arguments)).trim().to_owned();
        let users = (0..CLIENTS_MAX).map(|user| run(&["key", "create", &format!("user{user}")]));
        let users = users.collect();
        let file = folder.path().join("links.jsonl");
        write_lines(&file, fixture.links[..LINKS].iter().zip(0..), |(Link { code, url }, place)| {
            let user = if place % 2 == 0 { 0 } else { place / 2 % CLIENTS_MAX };
            json!({ "url": url, "code": code, "custom_code": false, "owner": format!("user{user}") })
        });
        assert_eq!(server.import(&file), LINKS);
        run(&["add", "example.com", "--code", &long_code()]);
        run(&["add", "example.com", "--code", "counted", "--max-clicks", "1000000"]);
        let admin = server.key();
        server.stop();
        Stage { site, admin, users }
    })
}
