//! Traffic spikes on a virtual clock: the limiter beside other designs, then against its targets.
//! Prints Markdown tables, the same on every run, and fails if a target is missed.

#[path = "../support/request.rs"]
mod request;
mod rivals;
mod traffic;

use std::fmt;
use std::net::Ipv4Addr;
use std::num::NonZeroU32;
use std::process::ExitCode;

use linklet::admission::{Action, Address, Admission, Allowance, Client, Policies, Sizes, Who};
use linklet::limit::{Limiter, Limits, Size};
use rivals::{ExactBuckets, PER_MINUTE, TOKEN_MILLIS, WindowSketch};
use traffic::{LOUD, MINUTES, REGULARS, Traffic, at, is_honest};

const SECRET: [u8; 16] = [7; 16];
const LIMITS: Limits =
    Limits { per_second: None, per_minute: NonZeroU32::new(PER_MINUTE), per_day: None };
const SIZES: Sizes = Sizes { width: 16_384, depth: 4, keys_max: 0, top_clients_bytes: 96 << 10 };

fn main() -> ExitCode {
    compare("Calm", Traffic::CALM, &[(256, 4), (1_024, 4), (4_096, 4)]);
    let shapes = [(4_096, 4), (8_192, 4), (65_536, 1), (32_768, 2), (16_384, 4), (8_192, 8)];
    compare("1M strangers a minute", Traffic::FLOOD, &[&shapes[..], &[(65_536, 4)]].concat());
    let botnet = Traffic { bot_requests_a_minute: 50_000 * 90, ..Traffic::CALM };
    compare("50,000 bots at 90 a minute", botnet, &[(16_384, 4), (65_536, 4), (262_144, 4)]);
    quotas();
    top_clients();
    if targets() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// What a limiter did to the traffic.
#[derive(Default)]
struct Outcome {
    honest_requests: u64,
    honest_refused: u64,
    /// The most by which any client's admitted requests overdrew a true bucket, in tokens.
    excess: f64,
}

impl Outcome {
    fn of(traffic: Traffic, mut admit: impl FnMut(u32, u64) -> bool) -> Self {
        let mut outcome = Self::default();
        let mut full_at_millis = vec![0; REGULARS as usize];
        traffic.play(|client, millis| {
            let is_admitted = admit(client, millis);
            outcome.honest_requests += u64::from(is_honest(client));
            outcome.honest_refused += u64::from(is_honest(client) && !is_admitted);
            if is_admitted && let Some(full_at) = full_at_millis.get_mut(client as usize) {
                *full_at = millis.max(*full_at) + TOKEN_MILLIS;
                let taken = (*full_at - millis) as f64 / TOKEN_MILLIS as f64;
                outcome.excess = outcome.excess.max(taken - f64::from(PER_MINUTE));
            }
        });
        outcome
    }

    fn refused_percent(&self) -> f64 {
        100.0 * self.honest_refused as f64 / self.honest_requests as f64
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.honest_refused {
            0 => write!(formatter, "0")?,
            _ => write!(formatter, "{:.3}%", self.refused_percent())?,
        }
        if self.excess > 0.0 {
            write!(formatter, " (+{:.0})", self.excess.ceil())?;
        }
        Ok(())
    }
}

fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn compare(title: &str, traffic: Traffic, shapes: &[(usize, usize)]) {
    heading(
        &format!("{title}: honest requests refused (+ the most admitted beyond a true bucket)"),
        &["Width × depth", "KiB", "linklet", "Reset each minute", "Two sliding windows"],
    );
    for &(width, depth) in shapes {
        let size = Size { width, depth };
        let mut limiter = Limiter::new(LIMITS, size, SECRET);
        let ours =
            Outcome::of(traffic, |client, millis| limiter.admit(client, at(millis)).is_admitted());
        let [resetting, sliding] = [WindowSketch::resetting(size), WindowSketch::sliding(size)]
            .map(|mut sketch| Outcome::of(traffic, |client, millis| sketch.admit(client, millis)));
        let kib = width * depth * 4 / 1024;
        println!("| {width} × {depth} | {kib} | {ours} | {resetting} | {sliding} |");
    }
    let mut buckets = ExactBuckets::default();
    let exact = Outcome::of(traffic, |client, millis| buckets.admit(client, millis));
    println!(
        "\nExact buckets: {exact} of {} refused, holding up to {} clients.",
        exact.honest_requests, buckets.clients_max
    );
}

fn quotas() {
    const QUOTA: u32 = 200;
    heading(
        "A quota of 200: what a newcomer finds missing (mean, worst of 10,000), by width",
        &["Strangers that day", "6144", "49152"],
    );
    for strangers in [20_000_u32, 200_000, 2_000_000, 20_000_000] {
        let cells = [6_144, 49_152].map(|width| {
            let limits = Limits { per_day: NonZeroU32::new(QUOTA), ..Limits::default() };
            let mut limiter = Limiter::new(limits, Size { width, depth: 4 }, SECRET);
            (0..strangers).for_each(|client| _ = limiter.admit(client, at(0)));
            let missing: Vec<u32> = (strangers..strangers + 10_000)
                .filter_map(|client| limiter.peek(client, at(0)).tightest())
                .map(|standing| QUOTA - standing.remaining)
                .collect();
            let mean = f64::from(missing.iter().sum::<u32>()) / missing.len() as f64;
            format!("{mean:.1}, {}", missing.iter().max().unwrap_or(&0))
        });
        println!("| {strangers} | {} |", cells.join(" | "));
    }
}

fn address(client: u32) -> Address {
    Address::new(Ipv4Addr::from_bits(client).into(), 64)
}

/// Traffic through the server's own admission, with only `anonymous.per_minute` on.
struct Flood {
    outcome: Outcome,
    loud_listed: usize,
    /// Over the loud clients listed.
    count_error_percent_max: f64,
}

impl Flood {
    fn run(traffic: Traffic, sizes: Sizes) -> Self {
        let policies = Policies {
            anonymous: LIMITS.into(),
            anonymous_network: Allowance::default(),
            all_anonymous: Allowance::default(),
            ..Policies::default()
        };
        let admission = Admission::new(policies, sizes, SECRET);
        // The loud clients arrive with the flood at full strength, in the period that counts cover.
        let loud_from_millis = (MINUTES - 1) * 60_000 - 15_000;
        let mut sent = [0_u64; LOUD as usize];
        let outcome = Outcome::of(traffic, |client, millis| {
            if client < LOUD {
                if millis < loud_from_millis {
                    return false;
                }
                sent[client as usize] += 1;
            }
            let client = Client::Address(address(client));
            request::request(&admission, Action::Shorten, client, at(millis)).is_admitted()
        });
        let top = admission.top_clients(at(MINUTES * 60_000 - 1));
        let errors: Vec<f64> = (0..LOUD)
            .zip(sent)
            .filter_map(|(client, sent)| {
                let listed = top.iter().find(|it| it.who == Who::Address(address(client)))?;
                Some(100.0 * listed.requests.abs_diff(sent) as f64 / sent as f64)
            })
            .collect();
        let count_error_percent_max = errors.iter().copied().fold(0.0, f64::max);
        Self { outcome, loud_listed: errors.len(), count_error_percent_max }
    }
}

fn top_clients() {
    heading(
        "Top clients: how many of the ten loud ones are listed, and the worst count's error",
        &["Strangers a minute", "Loud requests a minute", "64 KiB", "96 KiB"],
    );
    for (strangers_a_minute, loud_requests_a_minute) in
        [(0, 180), (1_000_000, 180), (1_000_000, 600), (10_000_000, 600), (10_000_000, 6_000)]
    {
        let traffic = Traffic { strangers_a_minute, loud_requests_a_minute, ..Traffic::CALM };
        let cells = [64 << 10, 96 << 10].map(|top_clients_bytes| {
            let flood = Flood::run(traffic, Sizes { top_clients_bytes, ..SIZES });
            format!("{}, {:.1}%", flood.loud_listed, flood.count_error_percent_max)
        });
        println!("| {strangers_a_minute} | {loud_requests_a_minute} | {} |", cells.join(" | "));
    }
}

/// Returns whether all are met.
fn targets() -> bool {
    let Flood { outcome, loud_listed, count_error_percent_max } = Flood::run(Traffic::FLOOD, SIZES);
    let admission = Admission::new(Policies::default(), Sizes { width: 8_192, ..SIZES }, SECRET);
    let visitors_refused = (0..20_000)
        .map(|visitor| (Client::Address(address(visitor)), at(u64::from(visitor) / 20)))
        .filter(|&(client, now)| !admission.admit(Action::Redirect, client, now).is_admitted())
        .count();
    let rows = [
        (
            "Under 0.01% of honest requests refused amid 1M strangers a minute, in 256 KiB",
            format!("{} of {}", outcome.honest_refused, outcome.honest_requests),
            outcome.refused_percent() < 0.01,
        ),
        ("Nobody admitted beyond a true bucket", outcome.excess.to_string(), outcome.excess == 0.0),
        ("At least 9 of the ten loud clients listed", loud_listed.to_string(), loud_listed >= 9),
        (
            "Their counts within 10%",
            format!("{count_error_percent_max:.1}%"),
            count_error_percent_max <= 10.0,
        ),
        (
            "None of 20,000 visitors in one second refused",
            visitors_refused.to_string(),
            visitors_refused == 0,
        ),
    ];
    heading("Targets", &["Target", "Result", "Met"]);
    for (target, result, is_met) in &rows {
        println!("| {target} | {result} | {} |", if *is_met { "yes" } else { "NO" });
    }
    rows.iter().all(|(.., is_met)| *is_met)
}
