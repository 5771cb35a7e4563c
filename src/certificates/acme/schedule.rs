//! When to ask the authority for what, for one name. It has no clock and no disk.
//!
//! It is saved before each request that the authority limits, so a crash counts as a failure.
//! Let's Encrypt allows five failed validations an hour, and five equal certificates a week.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::certificates::pair::Life;
use crate::link::Time;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;
const WEEK: u64 = 7 * DAY;

/// After any attempt. It doubles with each failure.
const RETRY_SECONDS_MIN: u64 = 5;
const RETRY_SECONDS_MAX: u64 = 30 * MINUTE;
/// After the first order of a week, the second, and so on.
const ORDER_PAUSES: [u64; 8] =
    [MINUTE, 10 * MINUTE, 20 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 6 * HOUR];
const ORDERS_PER_HOUR_MAX: usize = 5;
/// After a certificate that was due when it came. That makes under five a week.
const USELESS_ORDER_PAUSE: u64 = 36 * HOUR;
/// RFC 9773, 4.3.
const ADVICE_SECONDS: u64 = 6 * HOUR;

/// Times are Unix seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// Attempts since the last certificate.
    attempts: u32,
    retry_at: u64,
    /// The latest, oldest first.
    orders: Vec<u64>,
    order_at: u64,
    /// What the authority itself asked for, which nothing shortens.
    barred_until: u64,
    advised_at: Option<u64>,
    ask_at: u64,
    pub order: Option<OpenOrder>,
    pub error: Option<String>,
}

/// Enough to go on with an order after a crash, so that it needs no second one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenOrder {
    pub url: String,
    pub key_pem: String,
}

impl Schedule {
    /// When to try for a certificate, beside one of this `life`.
    pub fn attempt_at(&self, life: Option<Life>) -> Time {
        let due_at = life.map_or(0, |life| match self.advised_at {
            // Whatever the advice, there must be time left to fail in.
            Some(advised_at) => advised_at.min(life.last_of(10).unix()),
            None => life.last_of(3).unix(),
        });
        let order_at = if self.order.is_some() { 0 } else { self.order_at.max(due_at) };
        time(order_at.max(self.retry_at).max(self.barred_until))
    }

    /// When to ask the authority when it would renew.
    pub fn ask_at(&self) -> Time {
        time(self.ask_at)
    }

    pub fn begin_attempt(&mut self, now: Time) {
        self.attempts = self.attempts.saturating_add(1);
        self.pause_attempts(now);
    }

    pub fn begin_order(&mut self, now: Time) {
        self.orders.retain(|at| at + WEEK > now.unix());
        if self.orders.len() == ORDER_PAUSES.len() {
            self.orders.remove(0);
        }
        self.order_at = now.unix() + ORDER_PAUSES[self.orders.len().min(ORDER_PAUSES.len() - 1)];
        self.orders.push(now.unix());
    }

    pub fn fail(&mut self, error: String, retry_after: Option<Duration>, now: Time) {
        self.error = Some(error);
        self.pause_attempts(now);
        if let Some(pause) = retry_after {
            self.barred_until = now.unix() + pause.as_secs().min(WEEK);
        }
    }

    pub fn succeed(&mut self, life: Life, now: Time) {
        *self = Self {
            orders: std::mem::take(&mut self.orders),
            order_at: self.order_at.min(now.saturating_add(life.length() / 3).unix()),
            ..Self::default()
        };
        if life.last_of(3) <= now {
            self.order_at = now.unix() + USELESS_ORDER_PAUSE;
            self.error = Some(format!(
                "the new certificate is valid until {}, and it is {now} here; check this \
                 machine's clock",
                life.end
            ));
        }
    }

    /// The operator may have mended what failed.
    pub fn hurry(&mut self, now: Time) {
        if self.attempts > 0 {
            let oldest = self.orders.iter().rev().nth(ORDERS_PER_HOUR_MAX - 1);
            self.order_at = self.order_at.min(oldest.map_or(now.unix(), |at| at + HOUR));
            self.retry_at = 0;
        }
    }

    pub fn begin_asking(&mut self, now: Time) {
        self.ask_at = now.unix() + ADVICE_SECONDS;
    }

    /// Picks a moment of the window by `chance`, so that the authority's clients spread out.
    pub fn advise(&mut self, window: Life, chance: u64, retry_after: Option<Duration>, now: Time) {
        let (start, end) = (window.start.unix(), window.end.unix());
        if start >= end {
            return;
        }
        self.advised_at.take_if(|at| !(start..end).contains(at));
        self.advised_at.get_or_insert(start + chance % (end - start));
        if let Some(pause) = retry_after {
            self.ask_at = now.unix() + pause.as_secs().clamp(MINUTE, DAY);
        }
    }

    /// A pause that was noted while the clock was wrong must not last for years.
    pub fn bring_near(&mut self, now: Time) {
        let now = now.unix();
        self.retry_at = self.retry_at.min(now + RETRY_SECONDS_MAX);
        self.order_at = self.order_at.min(now + USELESS_ORDER_PAUSE);
        self.barred_until = self.barred_until.min(now + WEEK);
        self.ask_at = self.ask_at.min(now + DAY);
        self.orders.iter_mut().for_each(|at| *at = now.min(*at));
    }

    fn pause_attempts(&mut self, now: Time) {
        let doublings = self.attempts.saturating_sub(1).min(16);
        self.retry_at = now.unix() + (RETRY_SECONDS_MIN << doublings).min(RETRY_SECONDS_MAX);
    }
}

fn time(unix: u64) -> Time {
    Time::since_epoch(Duration::from_secs(unix))
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u64 = 1_900_000_000;

    fn day(number: u64) -> Time {
        time(START + number * DAY)
    }

    fn days(start: u64, end: u64) -> Life {
        Life { start: day(start), end: day(end) }
    }

    /// The times of a week's orders, each of which ends as `end` says.
    fn orders_of_a_week(end: impl Fn(&mut Schedule, Time)) -> Vec<u64> {
        let (mut schedule, mut now, mut orders) = (Schedule::default(), day(0), Vec::new());
        while now < day(7) {
            schedule.begin_attempt(now);
            schedule.begin_order(now);
            orders.push(now.unix());
            end(&mut schedule, now);
            schedule = serde_json::from_str(&serde_json::to_string(&schedule).unwrap()).unwrap();
            schedule.bring_near(now);
            now = schedule.attempt_at(None).max(now);
        }
        orders
    }

    fn most_in_an_hour(orders: &[u64]) -> usize {
        let within =
            |start: &u64| orders.iter().filter(|at| (*start..start + HOUR).contains(at)).count();
        orders.iter().map(within).max().unwrap()
    }

    #[test]
    fn failures_crashes_and_reloads_never_make_over_five_orders_an_hour() {
        let crashing = orders_of_a_week(|_, _| ());
        assert_eq!((most_in_an_hour(&crashing), crashing.len()), (4, 34));
        let failing = orders_of_a_week(|schedule, now| schedule.fail("no".into(), None, now));
        assert_eq!(failing, crashing);
        assert_eq!(most_in_an_hour(&orders_of_a_week(Schedule::hurry)), 5);
    }

    #[test]
    fn a_wrong_clock_gets_at_most_five_certificates_a_week_and_is_named() {
        let long_over = Life { start: time(0), end: time(90 * DAY) };
        let orders = orders_of_a_week(|schedule, now| {
            schedule.succeed(long_over, now);
            assert!(schedule.error.as_ref().unwrap().contains("clock"));
            schedule.hurry(now);
        });
        assert_eq!(orders.len(), 5);
    }

    #[test]
    fn an_authority_that_is_down_is_tried_again_soon_and_then_each_half_hour() {
        let (mut schedule, mut pauses) = (Schedule::default(), Vec::new());
        for _ in 0..40 {
            schedule.begin_attempt(day(0));
            pauses.push(schedule.attempt_at(None).unix() - START);
        }
        assert_eq!((&pauses[..3], pauses[39]), (&[5, 10, 20][..], 30 * MINUTE));
    }

    #[test]
    fn the_pause_that_an_authority_asks_for_outlasts_a_reload() {
        let mut schedule = Schedule::default();
        schedule.begin_attempt(day(0));
        schedule.fail("too many".into(), Some(Duration::from_secs(2 * DAY)), day(0));
        schedule.hurry(day(0));
        assert_eq!(schedule.attempt_at(None), day(2));
    }

    #[test]
    fn renewal_is_in_the_advised_window_or_else_with_a_third_of_the_life_left() {
        let (mut schedule, life) = (Schedule::default(), Some(days(0, 90)));
        assert_eq!(schedule.attempt_at(life), day(60));
        assert_eq!(schedule.attempt_at(Some(days(0, 45))), day(30));
        schedule.advise(days(70, 72), DAY, Some(Duration::from_secs(1)), day(1));
        assert_eq!(schedule.attempt_at(life), day(71));
        assert_eq!(schedule.ask_at(), time(START + DAY + MINUTE));
        // The same advice keeps its moment, and one that is backwards is ignored.
        schedule.advise(days(70, 72), 5, None, day(2));
        schedule.advise(days(9, 8), 0, None, day(2));
        assert_eq!(schedule.attempt_at(life), day(71));
        schedule.advise(days(1, 2), 0, None, day(3));
        assert_eq!(schedule.attempt_at(life), day(1));
        schedule.advise(days(95, 99), 0, None, day(3));
        assert_eq!(schedule.attempt_at(life), day(81));
    }

    #[test]
    fn a_pause_noted_in_a_wrong_year_ends_within_a_week() {
        let mut schedule = Schedule::default();
        schedule.begin_order(day(9000));
        schedule.fail("no".into(), Some(Duration::from_secs(1)), day(9000));
        schedule.bring_near(day(0));
        assert_eq!(schedule.attempt_at(None), day(7));
    }
}
