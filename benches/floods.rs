//! Floods of shortening beside honest visitors: the whole shortener with its default settings and a
//! real store, on a clock that the benchmark moves. It fails if an honest visitor is shut out.
//!
//! Every link is synced, so put `TMPDIR` on a tmpfs. `CORPUS` names the honest visitors' URLs.

#[path = "support/corpus.rs"]
mod corpus;

use std::net::{IpAddr, Ipv6Addr};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use base64::Engine;
use fastrand::Rng;
use linklet::abuse::Mode;
use linklet::admission::{Action, Address};
use linklet::config::{MemoryPlan, Settings};
use linklet::limit::Now;
use linklet::shortener::challenge::{COST, KEY_BYTES};
use linklet::shortener::{
    Attempt, Caller, Cause, Clock, Draft, Problem, Role, Shortener, Surroundings,
};
use serde_json::json;

const DAY_SECONDS: u64 = 86_400;
const HONEST_LINKS_A_DAY: usize = 2_000;
/// In the first ten minutes of each day, and then as many again in the rest of it.
const FLOOD_REQUESTS: u64 = 120_000;
/// Solving takes long, so only so many refusals of a row are tried again with a solution.
const SOLUTIONS_MAX: usize = 20;

#[derive(Default)]
struct Seconds(AtomicU64);

impl Clock for Seconds {
    fn now(&self) -> Now {
        let monotonic = Duration::from_secs(self.0.load(Relaxed));
        Now { monotonic, unix: Duration::from_secs(22_000 * DAY_SECONDS) + monotonic }
    }
}

struct Site {
    shortener: Arc<Shortener>,
    clock: Arc<Seconds>,
    _folder: tempfile::TempDir,
}

impl Site {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut settings =
            Settings { data_dir: folder.path().into(), public: Some(true), ..Settings::default() };
        // So that the limits alone stand against the flood.
        settings.abuse.detector = Mode::Off;
        let clock = Arc::<Seconds>::default();
        let base_url = "https://sho.rt".parse().unwrap();
        let surroundings = Surroundings {
            base_url,
            clock: clock.clone(),
            seed: [1; 16],
            progress: Box::new(|| ()),
        };
        let shortener =
            Shortener::open(&settings, MemoryPlan::new(&settings).unwrap(), surroundings).unwrap();
        Self { shortener, clock, _folder: folder }
    }

    fn shorten(&self, caller: &Caller, draft: Draft) -> Result<(), Problem> {
        let ruling = self.shortener.admit(Action::Shorten, caller, self.clock.now());
        Problem::unless_admitted(&ruling)?;
        let mut attempt = Attempt::new(ruling);
        let made = self.shortener.shorten(caller, draft, &mut attempt);
        let _ = self.shortener.conclude(caller, attempt);
        made.map(drop)
    }

    fn solution(&self) -> String {
        let puzzle = self.shortener.challenge();
        let derive = |counter: u32| {
            let password = [&puzzle.nonce[..], &counter.to_be_bytes()].concat();
            pbkdf2::pbkdf2_hmac_array::<sha2::Sha256, KEY_BYTES>(&password, &puzzle.salt, COST)
        };
        let key = (0..).map(derive).find(|key| key.starts_with(&puzzle.key_prefix)).unwrap();
        let parameters =
            json!({"nonce": hex::encode(puzzle.nonce), "expiresAt": puzzle.expires_at.unix()});
        let challenge =
            json!({"parameters": parameters, "signature": hex::encode(puzzle.signature)});
        let payload = json!({"challenge": challenge, "solution": {"derivedKey": hex::encode(key)}});
        base64::prelude::BASE64_STANDARD.encode(payload.to_string())
    }

    fn fill(&self) -> f64 {
        self.shortener.status().usage.fraction
    }
}

#[derive(Clone, Copy)]
struct Flood {
    source: Source,
    /// None sends no URL.
    url_bytes: Option<usize>,
    days: u64,
}

#[derive(Clone, Copy)]
enum Source {
    Ipv6Wide,
    Ipv4Wide,
    Networks(u32),
}

#[derive(Default)]
struct Outcome {
    flood_links: usize,
    /// Of honest visitors, in a day's first five minutes and after them.
    refused_early: usize,
    refused_later: usize,
    /// Of those, how many no solution would have let in, or did not.
    shut_out: usize,
    fill: f64,
}

fn stranger(ip: IpAddr) -> Caller {
    Caller::Anonymous(Address::new(ip, 64))
}

fn draft(url: &str) -> Draft {
    Draft { url: Some(url.into()), ..Draft::default() }
}

/// No dictionary shortens it.
fn noise(random: &mut Rng, bytes: usize) -> String {
    let start = "https://flood.example/?";
    let path =
        std::iter::repeat_with(|| random.char('('..='~')).filter(|letter| !"<>".contains(*letter));
    start.chars().chain(path).take(bytes).collect()
}

impl Flood {
    fn play(self, urls: &[String]) -> Outcome {
        let (site, mut random) = (Site::new(), Rng::with_seed(1));
        let mut outcome = Outcome::default();
        let long_urls: Vec<_> =
            (0..4_000).map(|_| noise(&mut random, self.url_bytes.unwrap_or(0))).collect();
        let requests = FLOOD_REQUESTS / self.days.min(10);
        let mut solutions = 0;
        for day in 0..self.days {
            let mut visits = honest_visits(&mut random);
            for second in 0..DAY_SECONDS {
                site.clock.0.store(day * DAY_SECONDS + second, Relaxed);
                let sent_by = |second: u64| {
                    requests * second.min(600) / 600 + requests * second / DAY_SECONDS
                };
                for _ in sent_by(second)..sent_by(second + 1) {
                    let url = random.choice(&long_urls).unwrap();
                    let made = site.shorten(&stranger(self.source.pick(&mut random)), draft(url));
                    outcome.flood_links += usize::from(made.is_ok());
                }
                while let Some((_, ip)) = visits.pop_if(|visit| visit.0 == second) {
                    let url = random.choice(urls).unwrap();
                    let Err(problem) = site.shorten(&stranger(ip), draft(url)) else { continue };
                    // Real people paste a URL twice, too.
                    if problem.cause == Cause::InvalidUrl {
                        continue;
                    }
                    *if second < 300 {
                        &mut outcome.refused_early
                    } else {
                        &mut outcome.refused_later
                    } += 1;
                    let mut gets_through = matches!(problem.cause, Cause::Challenged { .. });
                    if gets_through && solutions < SOLUTIONS_MAX {
                        solutions += 1;
                        let solved = Draft { solution: Some(site.solution()), ..draft(url) };
                        gets_through = site.shorten(&stranger(ip), solved).is_ok();
                    }
                    if !gets_through {
                        eprintln!("{url} was shut out: {problem}");
                    }
                    outcome.shut_out += usize::from(!gets_through);
                }
            }
        }
        Outcome { fill: site.fill(), ..outcome }
    }
}

impl Source {
    fn pick(self, random: &mut Rng) -> IpAddr {
        let (wide, host_bits) = match self {
            Self::Ipv4Wide => return [198, 51, random.u8(..), random.u8(..)].into(),
            Self::Ipv6Wide => (0x2001_0db8, 96),
            Self::Networks(count) => (0x2400_0000 + random.u32(..count), 80),
        };
        Ipv6Addr::from_bits(u128::from(wide) << 96 | random.u128(..1 << host_bits)).into()
    }
}

/// The second and the address of each, the latest first.
fn honest_visits(random: &mut Rng) -> Vec<(u64, IpAddr)> {
    let mut visits = Vec::new();
    while visits.len() < HONEST_LINKS_A_DAY {
        let ip = Ipv6Addr::new(0x2a00, random.u16(..), random.u16(..), 0, 0, 0, 0, 1).into();
        for _ in 0..random.usize(1..=3) {
            visits.push((random.u64(..DAY_SECONDS), ip));
        }
    }
    visits.sort_unstable_by_key(|visit| std::cmp::Reverse(visit.0));
    visits
}

/// The share of the store that a standard key takes in a day.
fn one_key(url_bytes: usize) -> f64 {
    let (site, mut random) = (Site::new(), Rng::with_seed(1));
    let key =
        Caller::Key(site.shortener.create_key("greedy", Role::Member, None, None).unwrap().key);
    for second in (0..DAY_SECONDS).step_by(10) {
        site.clock.0.store(second, Relaxed);
        let _ = site.shorten(&key, draft(&noise(&mut random, url_bytes)));
    }
    site.fill()
}

fn main() -> ExitCode {
    // An ordinary link is one that counts as one.
    let mut urls = corpus::urls(80_000);
    urls.retain(|url| url.len() <= 512);
    let mut is_met = true;
    println!(
        "| Flood | Sends | Its links | Honest refused in the first 5 minutes | Later | Shut out | Store |"
    );
    let sources = [
        ("One IPv6 /32", Source::Ipv6Wide, 1),
        ("One IPv4 /16", Source::Ipv4Wide, 1),
        ("1,000 networks", Source::Networks(1_000), 1),
        ("100,000 networks", Source::Networks(100_000), 1),
        ("1,000 networks, 30 days", Source::Networks(1_000), 30),
    ];
    for (name, source, days) in sources {
        for (sends, url_bytes) in [("no URL", None), ("80 bytes", Some(80)), ("2 KiB", Some(2_048))]
        {
            if days > 1 && url_bytes != Some(2_048) {
                continue;
            }
            let Outcome { flood_links, refused_early, refused_later, shut_out, fill } =
                Flood { source, url_bytes, days }.play(&urls);
            let is_row_met = shut_out == 0
                && match source {
                    Source::Ipv6Wide | Source::Ipv4Wide => refused_early + refused_later == 0,
                    Source::Networks(..=1_000) => refused_later == 0,
                    Source::Networks(_) => true,
                };
            is_met &= is_row_met;
            let missed = if is_row_met { "" } else { " MISSED" };
            println!(
                "| {name} | {sends} | {flood_links} | {refused_early} | {refused_later} | {shut_out} | {:.0}% |{missed}",
                100.0 * fill
            );
        }
    }
    for url_bytes in [500, 32 * 1024] {
        let fill = one_key(url_bytes);
        is_met &= fill <= 0.2;
        println!(
            "A standard key with URLs of {url_bytes} bytes takes {:.2}% of the store in a day",
            100.0 * fill
        );
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
