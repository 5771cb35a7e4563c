//! Finds what is new by comparing the instance with how it was, so that no request does any of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::news::{Happening, News, ReportedLink};
use crate::certificates::{CertificateStatus, Certificates};
use crate::link::{AlertId, LinkId, Time};
use crate::shortener::{Report, Shortener};
use crate::store;

const FILL_TOLD: f64 = 0.8;
/// A store must empty to this before its filling is news again.
const FILL_FORGOTTEN: f64 = 0.75;
/// A disk must work this long before its failing is news again. A full one takes a write now and
/// then.
const FAULT_FORGOTTEN_AFTER: Duration = Duration::from_secs(15 * 60);
/// A certificate runs out while it is ignored, so it is news again after this long.
const REMINDER_PERIOD: Duration = Duration::from_hours(24);

pub struct Watch {
    certificates: Option<Arc<Certificates>>,
    last_alert: Option<AlertId>,
    first_reports: u64,
    /// Those that were open when a report was last news.
    cases: BTreeSet<(LinkId, Time)>,
    health: Health,
}

impl Watch {
    /// The alerts and reports so far are old. A full store or a failing disk is still news.
    pub fn starting_from(shortener: &Shortener, certificates: Option<Arc<Certificates>>) -> Self {
        Self {
            certificates,
            last_alert: shortener.alerts().iter().map(|alert| alert.id).max(),
            first_reports: shortener.first_reports(),
            cases: shortener.reports().map(|report| case_of(&report)).collect(),
            health: Health::default(),
        }
    }

    /// What has happened since the last look. It reads only memory.
    pub fn look(&mut self, shortener: &Shortener) -> impl Iterator<Item = News> + use<> {
        let (at, now) = (shortener.now(), shortener.clock().now().monotonic);
        let fill = shortener.store().table().usage().fraction;
        let certificates = self.certificates.as_ref().map(|it| it.status()).unwrap_or_default();
        let found = [
            self.health.of_certificates(certificates, now).map(|latest| (1, latest)),
            self.health.of_disk(shortener.store().status(), now).map(|latest| (1, latest)),
            self.health.of_store(fill).map(|latest| (1, latest)),
            self.new_reports(shortener),
            self.new_alerts(shortener),
        ];
        found.into_iter().flatten().map(move |(count, latest)| News { count, latest, at })
    }

    fn new_alerts(&mut self, shortener: &Shortener) -> Option<(u64, Happening)> {
        let mut alerts = shortener.alerts();
        alerts.retain(|alert| Some(alert.id) > self.last_alert);
        let latest = alerts.iter().max_by_key(|alert| alert.id)?;
        self.last_alert = Some(latest.id);
        Some((
            alerts.len() as u64,
            Happening::Alert { id: latest.id, description: latest.describe() },
        ))
    }

    fn new_reports(&mut self, shortener: &Shortener) -> Option<(u64, Happening)> {
        let count = shortener.first_reports() - self.first_reports;
        if count == 0 {
            return None;
        }
        self.first_reports += count;
        // The first in the list may be an old case that was reported again.
        let known = std::mem::take(&mut self.cases);
        let mut latest = None;
        for report in shortener.reports() {
            self.cases.insert(case_of(&report));
            if latest.is_none() && !known.contains(&case_of(&report)) {
                latest = Some(ReportedLink::new(&report.code, &report.url));
            }
        }
        Some((count, Happening::Report(latest)))
    }
}

/// A link that is reported after a dismissal has a new case.
fn case_of(report: &Report) -> (LinkId, Time) {
    (report.link, report.first_at)
}

/// Turns states that last, or come and go, into things that happen once.
#[derive(Default)]
struct Health {
    is_fill_told: bool,
    fault_told: Option<Fault>,
    failed_at: Duration,
    certificates_told: BTreeMap<String, Duration>,
}

/// Only a worse one is news.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fault {
    Snapshots,
    Writes,
    Lost,
}

impl Health {
    fn of_store(&mut self, fill: f64) -> Option<Happening> {
        let was_told = self.is_fill_told;
        self.is_fill_told = fill >= if was_told { FILL_FORGOTTEN } else { FILL_TOLD };
        let percent = (fill * 100.0) as u8;
        (self.is_fill_told && !was_told).then_some(Happening::StoreFilling { percent })
    }

    fn of_certificates(
        &mut self,
        mut all: Vec<CertificateStatus>,
        now: Duration,
    ) -> Option<Happening> {
        all.retain(|certificate| certificate.error.is_some());
        let told = &mut self.certificates_told;
        told.retain(|name, at| {
            now < *at + REMINDER_PERIOD && all.iter().any(|it| it.name == *name)
        });
        let CertificateStatus { name, expires_at, error, .. } =
            all.into_iter().find(|certificate| !told.contains_key(&certificate.name))?;
        told.insert(name.clone(), now);
        Some(Happening::CertificateFailing { name, cause: error?, expires_at })
    }

    fn of_disk(&mut self, status: store::Status, now: Duration) -> Option<Happening> {
        let Some(cause) = status.error else {
            self.fault_told.take_if(|_| now >= self.failed_at + FAULT_FORGOTTEN_AFTER);
            return None;
        };
        self.failed_at = now;
        let (fault, happening) = match (status.is_lost, status.writable) {
            (true, _) => (Fault::Lost, Happening::DataLost),
            (_, false) => (Fault::Writes, Happening::DiskFailing { cause, is_writable: false }),
            (_, true) => (Fault::Snapshots, Happening::DiskFailing { cause, is_writable: true }),
        };
        if Some(fault) <= self.fault_told {
            return None;
        }
        self.fault_told = Some(fault);
        Some(happening)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_hovers_around_80_percent_is_news_once() {
        let mut health = Health::default();
        let fills = [0.799, 0.8, 0.79, 0.81, 0.76, 1.0, 0.74, 0.79, 0.93];
        let told: Vec<_> = fills.into_iter().filter_map(|fill| health.of_store(fill)).collect();
        assert_eq!(told, [80, 93].map(|percent| Happening::StoreFilling { percent }));
    }

    #[test]
    fn a_failing_certificate_is_news_each_day_and_again_after_a_renewal() {
        let mut health = Health::default();
        let mut is_news = |hour, is_failing: bool| {
            let status = CertificateStatus {
                name: "sho.example".into(),
                is_by_acme: true,
                expires_at: None,
                next_attempt_at: None,
                error: is_failing.then(|| "down".into()),
            };
            health.of_certificates(vec![status], Duration::from_hours(hour)).is_some()
        };
        let looks = [(0, false), (1, true), (24, true), (25, true), (26, false), (27, true)];
        let told = looks.map(|(hour, is_failing)| is_news(hour, is_failing));
        assert_eq!(told, [false, true, false, true, false, true]);
    }

    #[test]
    fn a_disk_is_news_when_it_gets_worse_or_fails_after_a_long_recovery() {
        let good = store::Status { writable: true, ..Default::default() };
        let no_snapshot = store::Status { error: Some("full".into()), ..good.clone() };
        let no_write = store::Status { writable: false, ..no_snapshot.clone() };
        let lost = store::Status { is_lost: true, ..no_write.clone() };
        let failing =
            |is_writable| Some(Happening::DiskFailing { cause: "full".into(), is_writable });
        let mut health = Health::default();
        for (minute, status, news) in [
            (0, &no_snapshot, failing(true)),
            (1, &no_write, failing(false)),
            (2, &no_snapshot, None),
            (16, &good, None),
            (17, &no_write, None),
            (32, &good, None),
            (33, &no_write, failing(false)),
            (34, &lost, Some(Happening::DataLost)),
            (99, &lost, None),
        ] {
            let now = Duration::from_secs(60 * minute);
            assert_eq!(health.of_disk(status.clone(), now), news, "at minute {minute}");
        }
    }
}
