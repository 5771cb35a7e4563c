//! Whole campaigns and honest traffic, on a clock of the test's own.

mod alerts;
mod campaigns;

use std::num::NonZeroU32;

use super::*;
use crate::link::{Destination, KeyId, Time};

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

#[derive(Clone, Copy)]
enum Sender {
    Key,
    OneAddress,
    Addresses(u64),
}

#[derive(Debug, Default)]
struct Outcome {
    flagged: u64,
    refused: u64,
    /// Counting from 1.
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
            let address = match sender {
                Sender::Addresses(count) => format!("2001:db8:{:x}::/64", n % count),
                _ => "203.0.113.9".to_owned(),
            };
            let source =
                if matches!(sender, Sender::Key) { BULK } else { Source::Address(&address) };
            match self.send(source, &pattern(n), span.start + (span.end - span.start) * n / links) {
                Verdict::Clean => {}
                Verdict::Flag(_) => outcome.flagged += 1,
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
