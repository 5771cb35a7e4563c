//! Mixed load that fills every table, with more clients than the server has seats.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::Mutex;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::client::Client;
use crate::mix::{self, COUNTRY_HEADER, Clients, KINDS};
use crate::resident::Resident;
use crate::support::program::{Folder, Server};
use crate::support::tls::{Authority, Issued};
use crate::support::variable;

const CLIENTS: usize = 160;
/// In a crowd most large requests are turned away, so every other spell has only these clients.
const STEADY_CLIENTS: usize = 48;
const SPELL_SECONDS: u64 = 15;
/// Every limit is counted, and few are reached.
const LIMITS: &str = "
    [limits]
    all_anonymous = { per_minute = 100000, per_day = 10000000 }
    other = { per_second = 10000, per_day = 10000000 }
";

/// How often each kind of request got each status. 0 is no answer.
type Tally = BTreeMap<&'static str, BTreeMap<u16, u64>>;

fn send_until(end: Instant, is_steady: bool, clients: &Clients, tally: &Mutex<Tally>) {
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        sleep(Duration::from_millis(fastrand::u64(..300)));
        if !is_steady && (left.as_secs() / SPELL_SECONDS) % 2 == 1 {
            continue;
        }
        let kind = mix::pick();
        let status = (kind.send)(clients).map_or(0, |reply| reply.status);
        *tally.lock().unwrap().entry(kind.name).or_default().entry(status).or_default() += 1;
    }
}

/// What an operator does meanwhile, over the control socket and by signal.
fn operate_until(end: Instant, folder: &Folder, server: &Server) {
    while Instant::now() < end {
        for command in [&["status"][..], &["top"], &["list", "--limit", "1000"], &["export"]] {
            folder.ok(command);
        }
        server.signal(Signal::HUP);
        sleep(Duration::from_secs(10).min(end.saturating_duration_since(Instant::now())));
    }
}

fn folder_with(settings: &str) -> Folder {
    Folder::public(&format!(
        "snapshot_interval = '20s'\ncountry_header = '{COUNTRY_HEADER}'\n{settings}\n{LIMITS}"
    ))
}

/// Each call of `connect` gives a connection of its own.
fn assert_stays_within(mib: u64, folder: Folder, connect: impl Fn(&Server) -> Client + Sync) {
    let server = folder.start();
    let mut resident = Resident::of(server.process_id());
    let keys = [folder.admin_key(), folder.key(&["bulk", "--tier", "bulk"])];
    let tally = Mutex::default();
    let end = Instant::now() + Duration::from_secs(variable("STRESS_SECONDS", 600));
    thread::scope(|scope| {
        let load = scope.spawn(|| {
            mix::prepare(&Clients::new(connect(&server), &keys));
            let clients: Vec<_> =
                (0..CLIENTS).map(|_| Clients::new(connect(&server), &keys)).collect();
            thread::scope(|scope| {
                for (number, clients) in clients.into_iter().enumerate() {
                    let tally = &tally;
                    scope.spawn(move || send_until(end, number < STEADY_CLIENTS, &clients, tally));
                }
                operate_until(end, &folder, &server);
            });
        });
        while !load.is_finished() {
            resident.sample();
            sleep(Duration::from_millis(100));
        }
    });
    let status = server.holder_of(&keys[0]).send("GET /api/status", "").json(200);
    resident.sample();
    server.kill();

    let server = folder.start();
    let mut restarted = Resident::of(server.process_id());
    restarted.sample();
    let links = server.holder_of(&keys[0]).send("GET /api/status", "").json(200)["links"].take();
    server.stop();

    let tally = tally.into_inner().unwrap();
    let requests: u64 = tally.values().flat_map(BTreeMap::values).sum();
    let [peak, high_water, restart] =
        [resident.peak_bytes, resident.high_water_bytes, restarted.peak_bytes].map(|it| it >> 10);
    let lines: String = tally.iter().map(|(name, got)| format!("  {name}: {got:?}\n")).collect();
    println!(
        "{lines}{mib} MiB is {} KiB; {requests} requests left {links} links; \
         peak {peak} KiB (VmHWM {high_water}), and {restart} KiB to restart",
        mib << 10,
    );
    assert!(peak.max(restart) <= mib << 10, "more than {mib} MiB was resident");
    assert_eq!(links, status["links"]);
    assert_covers_everything(&tally);
}

fn assert_covers_everything(tally: &Tally) {
    for kind in KINDS {
        let statuses = &tally[kind.name];
        assert!(statuses.contains_key(&kind.status), "{} never got a {}", kind.name, kind.status);
        assert!(!statuses.contains_key(&500), "{} got a 500", kind.name);
    }
    assert!(tally.values().any(|statuses| statuses.contains_key(&507)), "the store never filled");
}

#[test]
#[ignore = "run by tests/stress/run"]
fn mixed_load_stays_within_the_least_memory() {
    assert_stays_within(16, folder_with("memory = '16MiB'"), Server::visitor);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn mixed_load_stays_within_the_default_memory() {
    assert_stays_within(32, folder_with(""), Server::visitor);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn mixed_load_over_https_stays_within_the_default_memory() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let folder = folder_with(&format!(
        "https = {{ listen = '{address}', certificate_file = 'pair.pem', key_file = 'pair.pem' }}"
    ));
    let authority = Authority::new();
    let Issued { certificate, key } = authority.issue(&format!("sho.rt {}", address.ip()));
    folder.write("pair.pem", certificate + &key);
    let tls = authority.agent_tls();
    assert_stays_within(32, folder, |_| Client::at(format!("https://{address}"), tls.clone()));
}
