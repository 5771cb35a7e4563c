//! Replays honest URLs through the detector at 10,000 a day, and prints what it flagged and
//! throttled. `CORPUS=path` names a file whose lines begin with a URL; without it, URLs are generated.
//! `LINKS_PER_DAY=N` sets another rate, `TAIL=N` leaves out every host with more than N URLs, and
//! `ALERTS=1` lists the alerts.

#[path = "support/corpus.rs"]
mod corpus;

use std::collections::HashMap;
use std::hint::black_box;
use std::io::Write;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::time::Instant;

use linklet::abuse::{Detector, FileBlocklist, Source, Verdict};
use linklet::admission::Address;
use linklet::link::{Destination, DestinationRules, KeyId, SourceMark, Time};

const LINKS_PER_DAY: u64 = 10_000;
const GENERATED_URLS: usize = 80_000;
const FLAGGED_PERCENT_MAX: f64 = 0.1;
/// Its share of the least `memory`, of the default, and at most.
const DETECTOR_KIB: [usize; 3] = [256, 640, 2048];
const BLOCKED_DOMAINS: usize = 200_000;

#[derive(Clone, Copy, Debug)]
enum Sender {
    ManyAddresses,
    Campus,
    OneKey,
    OneAddress,
}

impl Sender {
    const ALL: [Self; 4] = [Self::ManyAddresses, Self::Campus, Self::OneKey, Self::OneAddress];

    /// One of 2,000 networks, one of 250 addresses in a /24, or always the same.
    fn source(self, random: &mut fastrand::Rng) -> Source<'static> {
        let (network, host) = match self {
            Self::ManyAddresses => (random.u16(..2000), 1),
            Self::Campus => (0, random.u8(..250)),
            Self::OneAddress => (0, 1),
            Self::OneKey => return Source::Key { id: KeyId(NonZeroU32::MIN), name: "bulk" },
        };
        let [high, low] = network.to_be_bytes();
        let address = Address::new(IpAddr::from([10, high, low, host]), 64);
        Source::Address(address, SourceMark([low, high, 0]))
    }
}

fn main() -> ExitCode {
    let text = match std::env::var("CORPUS") {
        Ok(path) => {
            std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
        }
        Err(_) => corpus::urls(GENERATED_URLS).join("\n"),
    };
    let rules = DestinationRules {
        schemes: vec!["http".into(), "https".into()],
        base_url: "https://sho.rt".parse().unwrap(),
    };
    let started = Instant::now();
    // The parser drops tabs, so further columns would pass for words of the path.
    let first_column = text.lines().filter_map(|line| line.split('\t').next());
    let mut urls: Vec<_> =
        first_column.filter_map(|url| Destination::parse(url, &rules).ok()).collect();
    assert!(!urls.is_empty(), "CORPUS has no URL");
    let parse_ns = ns_each(started, urls.len());
    if let Some(most) = setting("TAIL") {
        keep_small_hosts(&mut urls, most);
    }
    let per_day = setting("LINKS_PER_DAY").unwrap_or(LINKS_PER_DAY);
    println!("{} URLs at {per_day} a day; parsing one takes {parse_ns:.0} ns\n", urls.len());

    println!("memory    sender         throttled  flagged           alerts  ns a link  x parsing");
    let mut all_met = true;
    for memory_kib in DETECTOR_KIB {
        for sender in Sender::ALL {
            all_met &= replay(&urls, per_day, memory_kib, sender, parse_ns);
        }
    }
    let verdict = if all_met { "met" } else { "MISSED" };
    println!("\nTarget, none throttled and at most {FLAGGED_PERCENT_MAX}% flagged: {verdict}");
    time_blocklist(&urls);
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|error| panic!("{name}: {error}")))
}

fn keep_small_hosts(urls: &mut Vec<Destination>, most: u64) {
    let mut counts = HashMap::new();
    for url in urls.iter() {
        *counts.entry(url.host().map(String::from)).or_insert(0) += 1;
    }
    urls.retain(|url| counts[&url.host().map(String::from)] <= most);
}

fn replay(
    urls: &[Destination],
    per_day: u64,
    memory_kib: usize,
    sender: Sender,
    parse_ns: f64,
) -> bool {
    let mut detector = Detector::new(memory_kib << 10, [1; 16]);
    let mut random = fastrand::Rng::with_seed(1);
    let (mut flagged, mut throttled) = (0, 0);
    let started = Instant::now();
    for (n, url) in (0..).zip(urls) {
        let now = Time::from_unix(1_900_000_000 + n * 86_400 / per_day).unwrap();
        match detector.inspect(sender.source(&mut random), url, now) {
            Verdict::Clean => {}
            Verdict::Flag(_) => flagged += 1,
            Verdict::Throttle { .. } => throttled += 1,
        }
    }
    let ns = ns_each(started, urls.len());
    let percent = 100. * f64::from(flagged) / urls.len() as f64;
    let alerts = detector.alerts();
    println!(
        "{memory_kib:>4} KiB  {:<13}  {throttled:>9}  {flagged:>7} ({percent:>5.2}%)  {:>6}  {ns:>9.0}  {:>9.1}",
        format!("{sender:?}"),
        alerts.len(),
        ns / parse_ns,
    );
    if std::env::var_os("ALERTS").is_some() {
        alerts.iter().for_each(|alert| println!("    {}", alert.describe()));
    }
    throttled == 0 && percent <= FLAGGED_PERCENT_MAX
}

fn time_blocklist(urls: &[Destination]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let text: String = (0..BLOCKED_DOMAINS).map(|n| format!("0.0.0.0 bad-{n}.example\n")).collect();
    file.write_all(text.as_bytes()).unwrap();
    let mut list = FileBlocklist::with_capacity(BLOCKED_DOMAINS, [1; 16]);
    let started = Instant::now();
    list.load(&[file.path().to_owned()]).unwrap();
    let load_ms = started.elapsed().as_millis();
    let started = Instant::now();
    black_box(urls.iter().filter_map(Destination::host).filter(|host| list.covers(host)).count());
    println!(
        "Blocklist of {} domains: {} bytes, {load_ms} ms to load, {:.0} ns a lookup",
        list.len(),
        FileBlocklist::memory_bytes(BLOCKED_DOMAINS),
        ns_each(started, urls.len()),
    );
}

fn ns_each(started: Instant, count: usize) -> f64 {
    started.elapsed().as_nanos() as f64 / count as f64
}
