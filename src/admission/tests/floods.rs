//! A day of floods beside honest visitors, with the default limits and the default sketch.
//! `benches/floods.rs` plays the same through the whole shortener, and for 30 days.

use std::net::{IpAddr, Ipv6Addr};

use super::*;

const DEFAULT_SIZES: Sizes = Sizes { width: 18_560, ..SIZES };
const HONEST_LINKS: u32 = 2_000;

#[derive(Clone, Copy, PartialEq)]
enum Sending {
    Valid,
    Invalid,
}

/// The seconds at which an honest visitor was refused, and how many of those a solution let in.
#[derive(Debug, Default, PartialEq)]
struct Refusals {
    at_seconds: Vec<u32>,
    lifted: usize,
}

fn shorten(admission: &Admission, from: Address, ask: Option<&Ask>, now: Now) -> Ruling {
    let ruling = admission.admit(Action::Shorten, Client::Address(from), now);
    match ask {
        _ if !ruling.is_admitted() => ruling,
        Some(ask) => admission.charge(Client::Address(from), ask, now),
        None => admission.charge_failure(from, now),
    }
}

/// The flood sends 30,000 requests in the first ten minutes, and as many in the rest of the day.
fn play(
    sending: Sending,
    mut flooder: impl FnMut(&mut fastrand::Rng) -> IpAddr,
) -> (Refusals, Admission) {
    let admission = Admission::new(Policies::default(), DEFAULT_SIZES, [7; 16]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut refusals = Refusals::default();
    let mut links = 0;
    for second in 0..86_400 {
        let now = at(second.into());
        let requests = if second < 600 { 50 } else { u32::from(second % 3 == 0) };
        for _ in 0..requests {
            let from = Address::new(flooder(&mut random), 64);
            let _ = shorten(&admission, from, (sending == Sending::Valid).then_some(&LINK), now);
        }
        if second % (86_400 / HONEST_LINKS) == 0 {
            // Each of 667 networks makes three links, hours apart.
            let visitor =
                Address::new(Ipv6Addr::new(0x2a00, links % 667, 0, 0, 0, 0, 0, 1).into(), 64);
            links = (links + 1).min(2_000);
            if links < 2_000 && !shorten(&admission, visitor, Some(&LINK), now).is_admitted() {
                refusals.at_seconds.push(second);
                let solved = Ask { is_solved: true, ..LINK };
                refusals.lifted +=
                    usize::from(shorten(&admission, visitor, Some(&solved), now).is_admitted());
            }
        }
    }
    (refusals, admission)
}

fn one_of(networks: u32) -> impl FnMut(&mut fastrand::Rng) -> IpAddr {
    move |random| {
        let wide = u128::from(0x2400_0000 + random.u32(..networks)) << 96;
        Ipv6Addr::from_bits(wide | random.u128(..1 << 80)).into()
    }
}

fn named_by(admission: &Admission) -> Vec<String> {
    admission.take_flood().unwrap().networks.iter().map(Network::to_string).collect()
}

#[test]
fn a_flood_from_a_whole_wide_network_refuses_nobody_else_and_is_named() {
    for sending in [Sending::Valid, Sending::Invalid] {
        let (refusals, admission) = play(sending, |random| {
            Ipv6Addr::from_bits(0x2001_0db8 << 96 | random.u128(..1 << 96)).into()
        });
        assert_eq!(
            (refusals, named_by(&admission)),
            (Refusals::default(), vec!["2001:db8::/32".into()])
        );
        let (refusals, admission) =
            play(sending, |random| [198, 51, random.u8(..), random.u8(..)].into());
        assert_eq!(
            (refusals, named_by(&admission)),
            (Refusals::default(), vec!["198.51.0.0/16".into()])
        );
    }
}

#[test]
fn a_flood_from_a_thousand_networks_refuses_others_only_in_its_first_minutes() {
    let (refusals, _) = play(Sending::Valid, one_of(1_000));
    assert!(refusals.at_seconds.iter().all(|second| *second < 300), "{refusals:?}");
    assert_eq!(refusals.lifted, refusals.at_seconds.len());
    assert_eq!(play(Sending::Invalid, one_of(1_000)).0, Refusals::default());
}

#[test]
fn in_a_flood_from_a_hundred_thousand_networks_a_solution_always_gets_through() {
    let (refusals, _) = play(Sending::Valid, one_of(100_000));
    assert!(refusals.at_seconds.len() > 1_000, "the flood takes all that needs no solution");
    assert_eq!(refusals.lifted, refusals.at_seconds.len());
    assert_eq!(play(Sending::Invalid, one_of(100_000)).0, Refusals::default());
}

#[test]
fn the_shared_quota_is_spent_by_rank_and_never_exceeded() {
    for (challenge, totals) in
        [(Challenge::Auto, [300, 450, 800, 1_000]), (Challenge::Off, [300, 450, 1_000, 1_000])]
    {
        let all_anonymous = Limits::new(0, 0, 1_000).into();
        let admission = start(Policies { all_anonymous, ..everywhere(Limits::default()) });
        let (mut total, mut network) = (0, 0);
        let turns = [(1, 2_000, false), (15, 10, false), (400, 3, false), (400, 3, true)];
        let reached = turns.map(|(networks, links_each, is_solved)| {
            let ask = Ask { challenge, is_solved, ..LINK };
            for _ in 0..networks {
                network += 1;
                let admitted =
                    |_: &u32| shorten(&admission, ip(network), Some(&ask), at(1.0)).is_admitted();
                total += (0..links_each).filter(admitted).count();
            }
            total
        });
        assert_eq!(reached, totals);
    }
}

#[test]
fn a_link_that_the_store_refused_is_given_back_to_everyone() {
    let all_anonymous = Limits::new(0, 0, 1).into();
    let admission = start(Policies { all_anonymous, ..Policies::default() });
    for (number, stored_bytes) in [(1, None), (2, Some(50))] {
        let ruling = shorten(&admission, ip(number), Some(&LINK), at(1.0));
        assert!(ruling.is_admitted());
        admission.settle(address(number), &LINK, &ruling, stored_bytes, at(1.0));
    }
    assert!(!shorten(&admission, ip(3), Some(&LINK), at(1.0)).is_admitted());
}

#[test]
fn reports_from_everywhere_never_fill_the_sketch_against_a_newcomer() {
    let admission = start(Policies::default());
    let report = |number, seconds| {
        admission.admit(Action::Report, address(number), at(seconds)).is_admitted()
    };
    for step in 0..40_000 {
        report(step % 700, f64::from(step));
    }
    assert!((1_000..1_100).filter(|number| report(*number, 50_000.0)).count() >= 95);
}

/// With the room of an empty store of 32 MiB.
fn link_of(bytes: u32, is_solved: bool) -> Ask {
    Ask { bytes, room_bytes: 10_000_000, is_solved, ..LINK }
}

fn from(text: &str) -> Address {
    Address::new(text.parse().unwrap(), 64)
}

#[test]
fn a_home_line_that_solves_challenges_shuts_out_nobody_at_its_provider() {
    let admission = Admission::new(Policies::default(), DEFAULT_SIZES, [7; 16]);
    let send = |text: &str, ask: Ask, second: u32| {
        shorten(&admission, from(text), Some(&ask), at(second.into())).is_admitted()
    };
    let taken =
        (0..400).filter(|n| send(&format!("2001:db8:7:{:x}::1", n % 8), link_of(2_048, true), *n));
    assert!((100..200).contains(&taken.count()));
    assert!(send("2001:db8:9999::1", link_of(60, false), 400));
    assert!(send("2001:db8:8888::1", link_of(2_048, true), 400));
}

#[test]
fn long_urls_from_one_wide_network_refuse_no_long_url_and_no_busy_provider_elsewhere() {
    let admission = Admission::new(Policies::default(), DEFAULT_SIZES, [7; 16]);
    let send = |text: &str, bytes, second: u32| {
        shorten(&admission, from(text), Some(&link_of(bytes, false)), at(second.into()))
            .is_admitted()
    };
    let taken = (0..256).take_while(|n| send(&format!("198.51.{n}.1"), 2_048, *n)).count();
    assert!((50..100).contains(&taken));
    assert!(
        send("192.0.2.1", 1_600, 300)
            && send("203.0.113.1", 600, 300)
            && send("203.0.113.1", 600, 300)
    );
    assert!((0..300).all(|n| send(&format!("2a02:8100:{n:x}::1"), 60, 1_000 + n)));
}

#[test]
fn the_alert_names_first_who_used_up_the_share_although_they_have_stopped() {
    let admission = Admission::new(Policies::default(), DEFAULT_SIZES, [7; 16]);
    let send = |text: &str, second: u32| {
        shorten(&admission, from(text), Some(&link_of(2_048, false)), at(second.into()))
            .is_admitted()
    };
    for n in 0..80 {
        send(&format!("198.51.{n}.1"), n);
    }
    let refused = (0..40).filter(|n| !send(&format!("2a02:8100:{n:x}::1"), 9_000 + n));
    assert!(refused.count() >= 25);
    assert_eq!(named_by(&admission)[0], "198.51.0.0/16");
}
