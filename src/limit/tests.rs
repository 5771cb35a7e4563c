use std::collections::HashMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::meter::Meter;
use super::*;

const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_secs(86_400);
const MIDNIGHT: Duration = Duration::from_secs(20_000 * 86_400);
const ROOMY: Size = Size { width: 512, depth: 4 };

fn at(monotonic: Duration) -> Now {
    Now { monotonic, unix: MIDNIGHT + monotonic }
}

fn limiter(limits: Limits) -> Limiter {
    Limiter::new(limits, ROOMY, [7; 16])
}

fn bucket_limits(period: Period, limit: u32) -> Limits {
    if period == Period::Second { Limits::new(limit, 0, 0) } else { Limits::new(0, limit, 0) }
}

/// How many requests get in at one instant.
fn burst(limiter: &mut Limiter, now: Now) -> u32 {
    (0..200_000).take_while(|_| limiter.admit("a", now).is_admitted()).count() as u32
}

/// The textbook bucket. It counts tokens times the period in nanoseconds, and may go into debt.
#[derive(Clone, Copy)]
struct ExactBucket {
    limit: i128,
    token: i128,
    held: i128,
    filled_at: Duration,
}

impl ExactBucket {
    fn new(period: Period, limit: u32) -> Self {
        let (limit, token) = (i128::from(limit), i128::from(period.seconds()) * 1_000_000_000);
        Self { limit, token, held: limit * token, filled_at: Duration::ZERO }
    }

    fn refill(&mut self, now: Duration) {
        let gained = (now - self.filled_at).as_nanos() as i128 * self.limit;
        self.held = (self.held + gained).min(self.limit * self.token);
        self.filled_at = now;
    }

    /// The whole tokens that it would hold after `nanos` more of refilling.
    fn tokens(&self, nanos: i128) -> i128 {
        (self.held + nanos * self.limit).div_euclid(self.token)
    }

    /// The documented bound on a sketch's tick.
    fn tick_nanos(&self) -> i128 {
        (self.token >> 27) + 1
    }
}

fn any_rate() -> impl Strategy<Value = (Period, u32)> {
    let limit = prop_oneof![
        4 => 1..30_u32,
        1 => 30..=100_000_u32,
        1 => 100_000..=u32::MAX,
        1 => Just(u32::MAX),
    ];
    (prop_oneof![Just(Period::Second), Just(Period::Minute)], limit)
}

/// Steps of (pause in periods, client, requests). Ticks pass 2^32 after 1 to 32 periods.
fn any_traffic(clients: u8) -> impl Strategy<Value = Vec<(f64, u8, u8)>> {
    let pause = prop_oneof![
        2 => Just(0.0),
        2 => 0.0..1e-5,
        8 => 0.0..0.3,
        2 => 0.3..20.0,
        1 => 15.9..16.1,
        1 => 20.0..1e5,
    ];
    prop::collection::vec((pause, 0..clients, 1..12_u8), 1..120)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_crowded_sketch_never_admits_more_than_an_exact_bucket(
        (period, limit) in any_rate(),
        (width, depth) in (1..8_usize, 1..=8_usize),
        traffic in any_traffic(12),
    ) {
        let mut limiter = Limiter::new(bucket_limits(period, limit), Size { width, depth }, [7; 16]);
        let mut exact = [ExactBucket::new(period, limit); 12];
        let mut time = Duration::ZERO;
        for (pause, client, requests) in traffic {
            time += Duration::from_secs_f64(pause * period.seconds() as f64);
            let exact = &mut exact[usize::from(client)];
            exact.refill(time);
            for _ in 0..requests {
                let decision = limiter.admit(client, at(time));
                exact.held -= i128::from(decision.is_admitted()) * exact.token;
                let remaining = decision.tightest().unwrap().remaining;
                prop_assert!(i128::from(remaining) <= exact.tokens(exact.tick_nanos()));
            }
        }
    }

    #[test]
    fn a_roomy_sketch_and_a_meter_agree_with_an_exact_bucket(
        (period, limit) in any_rate(),
        traffic in any_traffic(3),
    ) {
        let limits = bucket_limits(period, limit);
        let (mut limiter, mut meters) = (limiter(limits), [Meter::default(); 3]);
        let mut exact = [[ExactBucket::new(period, limit); 2]; 3];
        let mut time = Duration::ZERO;
        for (pause, client, requests) in traffic {
            time += Duration::from_secs_f64(pause * period.seconds() as f64);
            let client = usize::from(client);
            for _ in 0..requests {
                let decisions =
                    [limiter.admit(client, at(time)), meters[client].admit(&limits, at(time))];
                let ticks = [exact[client][0].tick_nanos(), 1_000];
                for ((decision, exact), tick) in decisions.iter().zip(&mut exact[client]).zip(ticks) {
                    exact.refill(time);
                    prop_assert!(decision.is_admitted() || exact.tokens(-tick) < 1);
                    exact.held -= i128::from(decision.is_admitted()) * exact.token;
                    let remaining = i128::from(decision.tightest().unwrap().remaining);
                    prop_assert!((exact.tokens(-tick)..=exact.tokens(tick)).contains(&remaining));
                }
            }
        }
    }

    #[test]
    fn retry_after_is_enough_and_a_second_less_is_not(
        (per_second, per_minute, per_day) in (0..4_u32, 0..20_u32, 0..60_u32),
        traffic in any_traffic(1),
    ) {
        let mut limiter = limiter(Limits::new(per_second, per_minute, per_day));
        let mut time = Duration::ZERO;
        for (pause, _, requests) in traffic {
            time += Duration::from_secs_f64(pause);
            for _ in 0..requests {
                if let Some(seconds) = limiter.admit("a", at(time)).retry_after_seconds() {
                    time += Duration::from_secs(seconds);
                    prop_assert!(!limiter.admit("a", at(time - SECOND)).is_admitted());
                    prop_assert!(limiter.admit("a", at(time)).is_admitted());
                }
            }
        }
    }

    #[test]
    fn a_crowded_quota_never_admits_more_in_a_day(
        (quota, width) in (1..20_u32, 1..8_usize),
        traffic in any_traffic(12),
    ) {
        let mut limiter = Limiter::new(Limits::new(0, 0, quota), Size { width, depth: 2 }, [7; 16]);
        let mut admitted = HashMap::<_, u32>::new();
        let mut time = Duration::ZERO;
        for (pause, client, requests) in traffic {
            time += Duration::from_secs_f64(pause * 100.0);
            let count = admitted.entry((client, time.as_secs() / DAY.as_secs())).or_default();
            *count += (0..requests).filter(|_| limiter.admit(client, at(time)).is_admitted()).count() as u32;
            prop_assert!(*count <= quota);
        }
    }
}

#[test]
fn a_first_answer_leaves_one_less_than_any_limit() {
    for limit in [1, 7, 60, 100_000, 1 << 28, (1 << 28) + 1, u32::MAX] {
        let now = at(Duration::new(123_456, 789));
        let decision = limiter(Limits::new(limit, limit, limit)).admit("a", now);
        let remaining: Vec<_> = decision.standings().map(|it| it.remaining).collect();
        assert_eq!(remaining, [limit - 1; 3]);
    }
}

#[test]
fn a_burst_admits_exactly_the_buckets_size_and_half_a_period_refills_half() {
    for period in [Period::Second, Period::Minute] {
        for limit in [1, 7, 60, 100_000] {
            let mut limiter = limiter(bucket_limits(period, limit));
            let start = Duration::new(5, 123_456_789);
            let half_later = start + Duration::from_secs(period.seconds()) / 2;
            assert_eq!(burst(&mut limiter, at(start)), limit);
            assert_eq!(burst(&mut limiter, at(half_later)), limit / 2);
        }
    }
}

#[test]
fn a_client_that_never_lets_up_gets_the_rate_across_many_wraps_of_the_ticks() {
    let mut limiter = limiter(Limits::new(8, 0, 0));
    let admitted: u32 =
        (0..=1_000).map(|tenths| burst(&mut limiter, at(SECOND * tenths / 10))).sum();
    assert_eq!(admitted, 8 + 8 * 100);
}

#[test]
fn a_bucket_is_full_after_any_idleness() {
    // At 8 a second, 16 seconds are exactly 2^32 ticks.
    for idle in [SECOND, SECOND * 16, SECOND * 32, DAY, DAY * 36_500] {
        let mut limiter = limiter(Limits::new(8, 0, 0));
        assert_eq!(burst(&mut limiter, at(SECOND)), 8);
        assert_eq!(burst(&mut limiter, at(SECOND + idle)), 8);
    }
}

#[test]
fn a_refusal_or_a_peek_costs_nothing() {
    let mut limiter = limiter(Limits::new(2, 10, 100));
    for _ in 0..50 {
        let _ = limiter.peek("a", at(SECOND));
        let _ = limiter.admit("a", at(SECOND));
    }
    let decision = limiter.peek("a", at(SECOND));
    assert!(!decision.is_admitted());
    assert_eq!(decision.standings().map(|it| it.remaining).collect::<Vec<_>>(), [0, 8, 98]);
}

#[test]
fn standings_say_when_each_limit_is_full_again() {
    let mut limiter = limiter(Limits::new(0, 60, 200));
    let now = at(Duration::from_millis(100_500));
    let decision = (0..13).map(|_| limiter.admit("a", now)).fold(None, |_, it| Some(it)).unwrap();
    let standings: Vec<_> = decision.standings().collect();
    let summary = |it: &Standing| {
        (it.period.name(), it.remaining, it.reset_in_seconds, it.reset_unix - MIDNIGHT.as_secs())
    };
    assert_eq!(summary(&standings[0]), ("minute", 47, 13, 114));
    assert_eq!(summary(&standings[1]), ("day", 187, 86_300, 86_400));
    assert_eq!(decision.tightest(), Some(standings[0]));
}

#[test]
fn without_limits_everything_is_admitted_and_nothing_reported() {
    let decision = limiter(Limits::default()).admit("a", at(SECOND));
    assert!(decision.is_admitted());
    assert_eq!((decision.tightest(), decision.retry_after_seconds()), (None, None));
}

#[test]
fn a_quota_is_renewed_at_midnight() {
    let mut limiter = limiter(Limits::new(0, 0, 5));
    assert_eq!(burst(&mut limiter, at(SECOND)), 5);
    assert_eq!(burst(&mut limiter, at(DAY - Duration::from_nanos(1))), 0);
    assert_eq!(burst(&mut limiter, at(DAY)), 5);
}

#[test]
fn setting_the_wall_clock_back_and_forth_renews_no_quota() {
    let mut limiter = limiter(Limits::new(0, 0, 5));
    assert_eq!(burst(&mut limiter, at(SECOND)), 5);
    for back in [SECOND * 10, DAY * 3, Duration::ZERO, MIDNIGHT, Duration::ZERO] {
        let now = Now { monotonic: SECOND * 2, unix: MIDNIGHT + SECOND * 2 - back };
        assert_eq!(burst(&mut limiter, now), 0);
    }
}

#[test]
fn a_clock_that_was_ahead_holds_a_quota_under_two_days_and_retry_after_stays_true() {
    for ahead in [DAY / 24, DAY - SECOND * 60, DAY * 2, DAY * 3_650] {
        let mut limiter = limiter(Limits::new(0, 0, 5));
        let corrected = |monotonic| Now { monotonic, unix: MIDNIGHT + monotonic - ahead };
        assert_eq!(burst(&mut limiter, at(SECOND)), 5);
        let wait = limiter.admit("a", corrected(SECOND)).retry_after_seconds().unwrap();
        let wait = Duration::from_secs(wait);
        assert!(wait < DAY * 2);
        assert_eq!(burst(&mut limiter, corrected(wait)), 0);
        assert_eq!(burst(&mut limiter, corrected(wait + SECOND)), 5);
    }
}

#[test]
fn a_stale_monotonic_reading_neither_refills_nor_refuses() {
    let mut limiter = limiter(Limits::new(8, 0, 0));
    assert!(limiter.admit("a", at(SECOND * 100)).is_admitted());
    assert_eq!(burst(&mut limiter, at(SECOND * 50)), 7);
    assert_eq!(burst(&mut limiter, at(SECOND * 100)), 0);
}

#[test]
fn the_largest_times_overflow_nothing() {
    let limits = Limits::new(u32::MAX, u32::MAX, u32::MAX);
    let end = Now { monotonic: Duration::MAX, unix: Duration::MAX };
    for decision in [limiter(limits).admit("a", end), Meter::default().admit(&limits, end)] {
        assert_eq!(decision.tightest().unwrap().remaining, u32::MAX - 1);
    }
}

#[test]
#[should_panic(expected = "the depth from 1 to 8")]
fn a_sketch_without_rows_is_refused() {
    Limiter::new(Limits::default(), Size { width: 16, depth: 0 }, [7; 16]);
}

#[test]
fn the_scarcest_limit_says_when_one_more_request_fits() {
    let scarcest = |decision: Decision| {
        let (standing, more_in_seconds) = decision.scarcest().unwrap();
        (standing.period, standing.remaining, more_in_seconds)
    };
    let mut limiter = limiter(Limits::new(0, 3, 4));
    let start = DAY - 50 * SECOND;
    assert_eq!(scarcest(limiter.peek("a", at(start))), (Period::Minute, 3, 0));
    for left in [2, 1, 0, 0] {
        assert_eq!(scarcest(limiter.admit("a", at(start))), (Period::Minute, left, 20));
    }
    assert_eq!(scarcest(limiter.admit("a", at(start + 15 * SECOND))), (Period::Minute, 0, 5));
    // Both are used up. The minute's is the last to be full, but the day's the last to have room.
    let last = limiter.admit("a", at(start + 20 * SECOND));
    assert_eq!(last.tightest().unwrap().period, Period::Minute);
    assert_eq!(scarcest(last), (Period::Day, 0, 30));
}
