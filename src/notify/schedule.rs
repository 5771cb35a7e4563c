//! When each notice goes: grouping, and retries. It has no socket, and is told the time.
//!
//! Each kind of event has a lane of its own, which holds one notice on its way and a count of what
//! has happened since. So memory is fixed, and a flood of one kind takes nothing from another.

use std::collections::BTreeMap;
use std::time::Duration;

use super::news::{Event, News};

const MINUTE: u64 = 60;
const HOUR: Duration = Duration::from_secs(60 * MINUTE);
/// Seconds between a lane's notices, of which the last repeats. After an hour without a notice
/// they start over.
const PAUSES: [u64; 4] = [MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE];
/// Seconds between a notice's attempts, likewise.
const BACKOFF: [u64; 5] = [5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE];
const RETRY_AFTER_MAX: Duration = HOUR;
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 60 * MINUTE);

/// Every attempt has the same id and the same news, so that a receiver can tell a repeat.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub id: u128,
    pub news: News,
}

/// Its times are monotonic.
#[derive(Default)]
pub struct Schedule {
    lanes: BTreeMap<Event, Lane>,
    /// The receiver asked for nothing to be sent before this.
    held_until: Duration,
}

#[derive(Default)]
struct Lane {
    outgoing: Option<Outgoing>,
    gathered: Option<News>,
    /// When the last notice was made, and how many came before it in this run.
    last: Option<(Duration, usize)>,
}

struct Outgoing {
    notice: Notice,
    made_at: Duration,
    due_at: Duration,
    failures: usize,
}

/// What becomes of a notice after a failed attempt.
#[derive(Debug, PartialEq)]
pub enum Fate {
    FirstRetry,
    LaterRetry,
    GivenUp,
}

impl Schedule {
    pub fn add(&mut self, news: News) {
        let gathered = &mut self.lanes.entry(news.event()).or_default().gathered;
        let count = news.count.saturating_add(gathered.as_ref().map_or(0, |before| before.count));
        *gathered = Some(News { count, ..news });
    }

    /// The most urgent notice that is due. It stays due until its attempt is reported.
    pub fn due(&mut self, now: Duration, new_id: impl FnOnce() -> u128) -> Option<Notice> {
        if now < self.held_until {
            return None;
        }
        let lane = self.lanes.values_mut().find(|lane| lane.is_due(now))?;
        if lane.outgoing.is_none() {
            let notice = Notice { id: new_id(), news: lane.gathered.take()? };
            lane.outgoing = Some(Outgoing { notice, made_at: now, due_at: now, failures: 0 });
            let run = lane.last.filter(|(at, _)| now < *at + HOUR);
            lane.last = Some((now, run.map_or(0, |(_, earlier)| earlier + 1)));
        }
        lane.outgoing.as_ref().map(|outgoing| outgoing.notice.clone())
    }

    /// It was delivered, or is not to be tried again.
    pub fn remove(&mut self, notice: &Notice) {
        if let Some(lane) = self.lane_of(notice) {
            lane.outgoing = None;
        }
    }

    /// `retry_after` is how long the receiver asked to be left alone.
    pub fn failed(&mut self, notice: &Notice, retry_after: Duration, now: Duration) -> Fate {
        self.held_until = now + retry_after.min(RETRY_AFTER_MAX);
        let outgoing = self.lane_of(notice).and_then(|lane| lane.outgoing.as_mut());
        let Some(outgoing) = outgoing.filter(|it| now < it.made_at + GIVE_UP_AFTER) else {
            self.remove(notice);
            return Fate::GivenUp;
        };
        outgoing.due_at = now + step(&BACKOFF, outgoing.failures);
        outgoing.failures += 1;
        if outgoing.failures == 1 { Fate::FirstRetry } else { Fate::LaterRetry }
    }

    /// For when the receiver is known to be back, or is another.
    pub fn retry_at_once(&mut self) {
        self.held_until = Duration::ZERO;
        for outgoing in self.lanes.values_mut().filter_map(|lane| lane.outgoing.as_mut()) {
            outgoing.due_at = Duration::ZERO;
        }
    }

    /// How many notices are yet to be delivered.
    pub fn waiting(&self) -> usize {
        let held = |lane: &Lane| {
            usize::from(lane.outgoing.is_some()) + usize::from(lane.gathered.is_some())
        };
        self.lanes.values().map(held).sum()
    }

    fn lane_of(&mut self, notice: &Notice) -> Option<&mut Lane> {
        let lane = self.lanes.get_mut(&notice.news.event())?;
        (lane.outgoing.as_ref()?.notice.id == notice.id).then_some(lane)
    }
}

impl Lane {
    fn is_due(&self, now: Duration) -> bool {
        let has_paused = self.last.is_none_or(|(at, earlier)| now >= at + step(&PAUSES, earlier));
        match &self.outgoing {
            Some(outgoing) => now >= outgoing.due_at,
            None => self.gathered.is_some() && has_paused,
        }
    }
}

fn step(seconds: &[u64], index: usize) -> Duration {
    Duration::from_secs(seconds[index.min(seconds.len() - 1)])
}

#[cfg(test)]
mod tests {
    use super::super::news::Happening;
    use super::*;
    use crate::link::Time;

    const DAY: u64 = 86_400;
    const REPORT: Happening = Happening::Report(None);

    fn one(latest: Happening) -> News {
        News { count: 1, latest, at: Time::default() }
    }

    /// Each attempt's second and notice.
    fn attempts(
        seconds: u64,
        happens: impl Fn(u64) -> Vec<Happening>,
        is_up: impl Fn(u64) -> bool,
    ) -> Vec<(u64, Notice)> {
        let (mut schedule, mut attempts) = (Schedule::default(), Vec::new());
        for second in 0..seconds {
            let now = Duration::from_secs(second);
            happens(second).into_iter().for_each(|latest| schedule.add(one(latest)));
            while let Some(notice) = schedule.due(now, || attempts.len() as u128) {
                match is_up(second) {
                    true => schedule.remove(&notice),
                    false => _ = schedule.failed(&notice, Duration::ZERO, now),
                }
                attempts.push((second, notice));
            }
        }
        attempts
    }

    fn report_if(happens: bool) -> Vec<Happening> {
        if happens { vec![REPORT] } else { Vec::new() }
    }

    fn seconds_and_counts(attempts: &[(u64, Notice)]) -> Vec<(u64, u64)> {
        attempts.iter().map(|(second, notice)| (*second, notice.news.count)).collect()
    }

    #[test]
    fn the_first_goes_at_once_and_a_burst_is_counted_in_a_few_more() {
        let happens = |second| report_if(second < 100 || second == 4_000 || second == 4_001);
        let sent = seconds_and_counts(&attempts(DAY, happens, |_| true));
        assert_eq!(sent, [(0, 1), (60, 60), (360, 39), (4_000, 1), (4_060, 1)]);
    }

    #[test]
    fn no_rhythm_of_reports_makes_more_than_75_notices_a_day() {
        let fastest_cycle = |second| [0, 60, 360, 1_260].contains(&(second % 4_860));
        assert_eq!(attempts(DAY, |second| report_if(fastest_cycle(second)), |_| true).len(), 72);
        for period in [1, 61, 301, 901, 1_801, 3_601] {
            let sent = attempts(DAY, |second| report_if(second % period == 0), |_| true);
            assert!((24..=75).contains(&sent.len()), "{} at {period}", sent.len());
        }
    }

    #[test]
    fn a_flood_of_one_kind_delays_no_other() {
        let happens = |second| match second {
            500 => vec![REPORT, Happening::DataLost],
            _ => vec![REPORT; 10],
        };
        let sent = attempts(600, happens, |_| true);
        let lost = sent.iter().find(|(_, notice)| notice.news.event() == Event::DataLost);
        assert_eq!(lost.unwrap().0, 500);
    }

    #[test]
    fn a_notice_is_retried_unchanged_and_what_happened_meanwhile_follows_it() {
        let sent = attempts(DAY, |second| report_if(second < 50), |second| second > 2_000);
        let retries = [0, 5, 20, 80, 380, 1_280, 2_180].map(|second| (second, 1));
        assert_eq!(seconds_and_counts(&sent), [&retries[..], &[(2_180, 49)]].concat());
        assert!(sent[..7].iter().all(|(_, notice)| *notice == sent[0].1));
        assert_ne!(sent[7].1.id, sent[0].1.id);
    }

    #[test]
    fn a_notice_is_given_up_after_a_day() {
        let sent = attempts(2 * DAY, |second| report_if(second == 0), |_| false);
        assert!((DAY..DAY + 900).contains(&sent.last().unwrap().0));
    }

    #[test]
    fn retry_after_holds_every_kind_for_up_to_an_hour_or_until_the_receiver_is_back() {
        let mut schedule = Schedule::default();
        schedule.add(one(REPORT));
        let report = schedule.due(Duration::ZERO, || 1).unwrap();
        assert_eq!(schedule.failed(&report, Duration::MAX, Duration::ZERO), Fate::FirstRetry);
        schedule.add(one(Happening::DataLost));
        assert_eq!(schedule.due(HOUR - Duration::from_secs(1), || 2), None);
        let lost = schedule.due(HOUR, || 2).unwrap();
        assert_eq!((lost.news.event(), schedule.waiting()), (Event::DataLost, 2));
        schedule.failed(&lost, HOUR, HOUR);
        schedule.retry_at_once();
        assert_eq!(schedule.due(HOUR, || 3), Some(lost));
    }
}
