mod crowds;
mod floods;
mod saving;

use std::net::Ipv4Addr;
use std::num::NonZeroU32;
use std::time::Duration;

use super::*;
use crate::limit::{Limits, Period};

const SIZES: Sizes = Sizes { width: 1024, depth: 4, keys_max: 8, top_clients_bytes: 32 << 10 };
const DAY_SECONDS: f64 = 86_400.0;
const ACTIONS: [Action; 4] = [Action::Shorten, Action::Redirect, Action::Report, Action::Other];

fn at(seconds: f64) -> Now {
    let monotonic = Duration::from_secs_f64(seconds);
    Now { monotonic, unix: Duration::from_secs(20_000 * 86_400) + monotonic }
}

/// Neighbouring numbers are in unrelated networks.
fn ip(number: u32) -> Address {
    Address::new(Ipv4Addr::from_bits(number.reverse_bits()).into(), 64)
}

fn address(number: u32) -> Client<'static> {
    Client::Address(ip(number))
}

fn key_id(id: u32) -> KeyId {
    KeyId(NonZeroU32::new(id).unwrap())
}

fn key(id: u32, tier: &str) -> Client<'_> {
    Client::Key { id: key_id(id), tier }
}

fn start(policies: Policies) -> Admission {
    Admission::new(policies, SIZES, [7; 16])
}

/// The same limits in every table but `anonymous_network` and `all_anonymous`, which are off.
fn everywhere(limits: Limits) -> Policies {
    Policies {
        anonymous: limits.into(),
        anonymous_network: Allowance::default(),
        all_anonymous: Allowance::default(),
        redirect: limits,
        failed_auth: limits,
        reports: limits,
        other: limits,
        tiers: [("standard".to_owned(), limits.into())].into(),
    }
}

/// An ordinary link, in a store with plenty of room.
const LINK: Ask = Ask {
    bytes: 70,
    store_bytes: 1 << 40,
    room_bytes: 1 << 40,
    challenge: Challenge::Auto,
    is_solved: false,
};

/// Takes a request through every step, as the server does.
fn request(admission: &Admission, action: Action, client: Client<'_>, now: Now) -> Ruling {
    let mut ruling = admission.admit(action, client, now);
    if action == Action::Shorten && ruling.is_admitted() {
        ruling = admission.charge(client, &Ask { is_solved: true, ..LINK }, now);
    }
    admission.count(client.who(), !ruling.is_admitted(), now);
    ruling
}

/// How many of 300 requests at one instant get in.
fn burst(admission: &Admission, action: Action, client: Client<'_>, seconds: f64) -> usize {
    (0..300).filter(|_| request(admission, action, client, at(seconds)).is_admitted()).count()
}

/// A burst on every action by an address and by a key, and one of wrong keys.
fn bursts(admission: &Admission, seconds: f64) -> [usize; 9] {
    let mut admitted = [0; 9];
    for (index, action) in ACTIONS.into_iter().enumerate() {
        admitted[index] = burst(admission, action, address(1), seconds);
        admitted[4 + index] = burst(admission, action, key(1, "standard"), seconds);
    }
    admitted[8] =
        (0..300).filter(|_| admission.failed_auth(ip(1), at(seconds)).is_admitted()).count();
    admitted
}

#[test]
fn each_action_has_its_own_default_limit() {
    let admission = start(Policies::default());
    assert_eq!(bursts(&admission, 1.0), [60, 200, 5, 50, 20, 200, 5, 50, 10]);
    assert_eq!(burst(&admission, Action::Shorten, address(2), 1.0), 60);
}

#[test]
fn every_table_takes_every_period() {
    for limits in [Limits::new(3, 0, 0), Limits::new(0, 3, 0), Limits::new(0, 0, 3)] {
        assert_eq!(bursts(&start(everywhere(limits)), 1.0), [3; 9]);
        let shared = start(Policies { all_anonymous: limits.into(), ..Policies::default() });
        assert_eq!(burst(&shared, Action::Shorten, address(1), 1.0), 3);
        assert_eq!(burst(&shared, Action::Shorten, address(2), 1.0), 0);
    }
}

#[test]
fn keys_follow_their_tier_and_an_unknown_tier_is_standard() {
    let admission = start(Policies::default());
    for (id, tier, admitted) in
        [(4, "standard", 20), (2, "bulk", 200), (3, "unlimited", 300), (1, "gone", 20)]
    {
        assert_eq!(burst(&admission, Action::Shorten, key(id, tier), 1.0), admitted);
    }
}

#[test]
fn keys_beyond_the_table_share_one_limit_until_a_place_is_freed() {
    let admission = Admission::new(Policies::default(), Sizes { keys_max: 1, ..SIZES }, [7; 16]);
    let shorten = |id| burst(&admission, Action::Shorten, key(id, "standard"), 1.0);
    assert_eq!([1, 2, 3].map(shorten), [20, 20, 0]);
    admission.forget_key(key_id(1));
    assert_eq!(shorten(3), 20);
}

#[test]
fn a_refusal_by_one_limit_charges_neither_the_address_nor_the_crowd() {
    let admission =
        start(Policies { all_anonymous: Limits::new(0, 70, 1_000).into(), ..Policies::default() });
    assert_eq!(burst(&admission, Action::Shorten, address(1), 1.0), 60);
    assert_eq!(burst(&admission, Action::Shorten, address(2), 1.0), 7);
    assert_eq!(burst(&admission, Action::Shorten, address(3), 1.0), 3);
    let decision = request(&admission, Action::Shorten, address(4), at(1.0)).decision;
    let standings: Vec<_> = decision.standings().map(|it| (it.remaining, it.shared)).collect();
    assert_eq!(standings, [(60, false), (200, false), (0, true), (930, true)]);
    assert_eq!(decision.tightest().map(|it| (it.period, it.limit)), Some((Period::Minute, 70)));
    assert_eq!(decision.retry_after_seconds(), Some(1));
}

#[test]
fn threads_together_get_one_buckets_worth() {
    let admission = start(Policies::default());
    let admitted: usize = std::thread::scope(|scope| {
        let threads =
            [(); 4].map(|()| scope.spawn(|| burst(&admission, Action::Shorten, address(1), 1.0)));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(admitted, 60);
}

#[test]
fn a_reload_keeps_what_clients_have_used() {
    for limits in [|n| Limits::new(n, 0, 0), |n| Limits::new(0, n, 0), |n| Limits::new(0, 0, n)] {
        let admission = start(everywhere(limits(10)));
        assert_eq!(bursts(&admission, 1_000.0), [10; 9]);
        for (limit, admitted) in [(10, 0), (17, 7), (4, 0)] {
            admission.reload(everywhere(limits(limit)));
            assert_eq!(bursts(&admission, 1_000.0), [admitted; 9]);
        }
        assert_eq!(bursts(&admission, DAY_SECONDS), [4; 9]);
    }
}

#[test]
fn a_reload_can_turn_any_limit_on() {
    for limits in [Limits::new(3, 0, 0), Limits::new(0, 3, 0), Limits::new(0, 0, 3)] {
        let admission = start(everywhere(Limits::default()));
        assert_eq!(bursts(&admission, 1_000.0), [300; 9]);
        admission.reload(everywhere(limits));
        assert_eq!(bursts(&admission, 1_000.0), [3; 9]);
    }
}

#[test]
fn turning_a_quota_off_and_on_does_not_renew_it() {
    let quota = everywhere(Limits::new(0, 0, 3));
    let admission = start(quota.clone());
    assert_eq!(bursts(&admission, 1.0), [3; 9]);
    admission.reload(everywhere(Limits::default()));
    assert_eq!(bursts(&admission, 2.0), [300; 9]);
    admission.reload(quota);
    assert_eq!(bursts(&admission, 3.0), [0; 9]);
}

#[test]
fn lowering_a_limit_does_not_bring_back_tokens_already_refilled() {
    let admission = start(everywhere(Limits::new(0, 6_000, 0)));
    assert_eq!(bursts(&admission, 1.0), [300; 9]);
    admission.sweep(at(11.0));
    admission.reload(everywhere(Limits::new(0, 60, 0)));
    assert_eq!(bursts(&admission, 11.0), [60; 9]);
}

#[test]
fn the_planned_memory_is_what_is_held_however_many_clients_come() {
    for (width, top_kib, kib_max) in [(8_192, 38, 717), (65_536, 96, 4_608)] {
        let sizes = Sizes { width, depth: 4, keys_max: 1_000, top_clients_bytes: top_kib << 10 };
        let admission = Admission::new(Policies::default(), sizes, [7; 16]);
        admission.reload(everywhere(Limits::new(9, 9, 9)));
        for number in 1..1_500 {
            let _ = request(&admission, Action::Shorten, address(number), at(1.0));
            let _ = request(&admission, Action::Shorten, key(number, "standard"), at(1.0));
        }
        let state = admission.lock();
        let sketches: usize = state.sketches.iter().map(Sketches::allocated_bytes).sum();
        let links = size_of_val(&*state.bytes.grid().cells) + size_of_val(&*state.ledger.entries);
        let held =
            sketches + links + state.keys.allocated_bytes() + state.busiest.allocated_bytes();
        assert_eq!(sizes.memory_bytes(), held + size_of::<Admission>());
        assert!(sizes.memory_bytes() <= kib_max << 10, "{}", sizes.memory_bytes());
    }
}
