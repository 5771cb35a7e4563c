//! Whole campaigns and honest traffic, on a clock of the test's own.

mod alerts;
mod campaigns;
mod memory;
mod networks;
mod takedowns;

use std::num::NonZeroU32;

use super::*;
use crate::admission::Address;
use crate::link::{Destination, KeyId, SourceMark, Time};

const DAY: u64 = 86_400;
const BULK_ID: KeyId = KeyId(NonZeroU32::MIN);
const BULK: Source = Source::Key { id: BULK_ID, name: "bulk" };

type Pattern = fn(u64) -> String;

const LOOK_ALIKES: [Pattern; 10] = [
    |n| format!("secure-paypa1-{n:03}.example/login"),
    |n| format!("usps-{n:03}.com/"),
    |n| format!("dhl{n}.top/parcel/{n}"),
    |n| format!("{n}-netfl1x.co.uk/account/verify"),
    |n| format!("www.wells{n}fargo.net/"),
    |n| format!("{}-{n}.org/", ["google-docs", "g00gle-docs", "goog1e-d0cs"][n as usize % 3]),
    |n| format!("amazon-refund-{}.shop/", letters(n)),
    |n| format!("chase-{:04x}1.info/", n * 97),
    |n| format!("{}-{n}.com/", ["аpple", "applé", "app1e"][n as usize % 3]),
    |n| format!("meta-appeal-{n}.pages.dev/case/review"),
];

/// A different meaningless word for each number.
fn letters(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    (0..9).map(|_| random.lowercase()).collect()
}

fn at(seconds: u64) -> Time {
    Time::from_unix(1_900_000_000 + seconds).unwrap()
}

fn from(address: &str) -> Source<'static> {
    let address = Address::new(address.parse().unwrap(), 64);
    let [a, b, c, ..] = signal::digest(&[&address.networks()[0].to_string()]).to_le_bytes();
    Source::Address(address, SourceMark([a, b, c]))
}

fn stranger() -> Source<'static> {
    from("198.51.100.1")
}

#[derive(Clone, Copy, Debug)]
enum Sender {
    Key,
    OneAddress,
    /// Many addresses of one /24.
    Campus,
    /// Many /64s of one /48.
    Site,
    /// Each in a network of its own.
    Addresses(u64),
}

impl Sender {
    fn source(self, n: u64) -> Source<'static> {
        match self {
            Self::Key => BULK,
            Self::OneAddress => from("203.0.113.9"),
            Self::Campus => from(&format!("203.0.113.{}", n % 250)),
            Self::Site => from(&format!("2001:db8:ffff:{n:x}::")),
            Self::Addresses(count) => from(&format!("2001:db8:{:x}::", n % count)),
        }
    }
}

#[derive(Debug, Default)]
struct Outcome {
    flagged: u64,
    refused: u64,
    /// Counting from 1.
    first_flagged: Option<u64>,
    first_refused: Option<u64>,
}

fn detector() -> Detector {
    Detector::new(256 << 10, [3; 16])
}

impl Detector {
    fn send(&mut self, source: Source, url: &str, seconds: u64) -> Verdict {
        let url = url::Url::parse(&format!("https://{url}")).unwrap();
        self.inspect(source, &Destination::from_stored(url.into()).unwrap(), at(seconds))
    }

    /// Spreads links evenly over a span of seconds.
    fn run(
        &mut self,
        sender: Sender,
        links: u64,
        span: std::ops::Range<u64>,
        pattern: impl Fn(u64) -> String,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        for n in 1..=links {
            match self.send(
                sender.source(n),
                &pattern(n),
                span.start + (span.end - span.start) * n / links,
            ) {
                Verdict::Clean => {}
                Verdict::Flag(_) => {
                    outcome.flagged += 1;
                    outcome.first_flagged.get_or_insert(n);
                }
                Verdict::Throttle { .. } => {
                    outcome.refused += 1;
                    outcome.first_refused.get_or_insert(n);
                }
            }
        }
        outcome
    }

    #[track_caller]
    fn only_alert(&self) -> Alert {
        let mut alerts = self.alerts();
        assert_eq!(alerts.len(), 1, "{alerts:#?}");
        alerts.remove(0)
    }
}

/// A fresh name for each number, in each style that a spammer's script might use.
const RANDOM_NAMES: [Pattern; 7] = [
    letters,
    |n| format!("{:08x}", fastrand::Rng::with_seed(n).u32(..)),
    |n| fastrand::Rng::with_seed(n).u32(1_000_000..).to_string(),
    |n| {
        let mut random = fastrand::Rng::with_seed(n);
        (0..8).map(|_| random.digit(36)).collect()
    },
    |n| words(n, 3).concat(),
    |n| words(n, 4).join("-"),
    |n| format!("{}{}", words(n, 1)[0], 100 + n),
];

/// Pronounceable, and seldom the same.
fn words(number: u64, count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(number);
    let mut letter = |of: &str| random.choice(of.as_bytes()).map(|&byte| char::from(byte)).unwrap();
    (0..count)
        .map(|_| ["bdfgkmpst", "aeou", "bdfgkmpst", "aeou"].map(&mut letter).iter().collect())
        .collect()
}

/// An article on a site of its own.
fn article(n: u64) -> String {
    let folders = ["", "blog/", "2030/04/"][n as usize % 3];
    let www = ["", "www."][n as usize % 2];
    format!("{www}{}.org/{folders}{}", letters(n << 20), words(n, 2 + n as usize % 5).join("-"))
}

/// Another detector, with this one's alerts.
fn restarted(before: &mut Detector) -> Detector {
    let mut after = Detector::new(256 << 10, [9; 16]);
    for (id, bytes) in before.take_changes() {
        after.restore(id, &bytes.unwrap()).unwrap();
    }
    after
}

fn stored<'a>(
    source: Source,
    destination: &'a str,
    seconds: u64,
    verdict: Verdict,
) -> StoredLink<'a> {
    let client = client::Client::of(source);
    let alert = if let Verdict::Flag(alert) = verdict { Some(alert) } else { None };
    StoredLink {
        destination,
        owner: client.owner(),
        source: client.mark(),
        created_at: at(seconds),
        alert,
    }
}
