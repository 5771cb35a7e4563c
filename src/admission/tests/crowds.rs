//! The floods of `benches/limiter.rs`, with traffic and tables scaled down alike.

use super::*;

#[test]
fn a_flood_refuses_no_honest_client_and_hides_no_loud_one() {
    // An eighth: 125,000 strangers a minute and 1,250 honest clients on 32 KiB.
    let sizes = Sizes { width: 2048, top_clients_bytes: 36 << 10, ..SIZES };
    let admission = Admission::new(everywhere(Limits::new(0, 60, 0)), sizes, [7; 16]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut loud = [(0_u64, 0_u64); 10];
    for step in 0..125_000 {
        let now = at(30.0 + f64::from(step) * 60.0 / 125_000.0);
        let admit =
            |number| request(&admission, Action::Shorten, address(number), now).is_admitted();
        admit(1_000_000 + step);
        if step % 10 == 0 {
            assert!(admit(100 + random.u32(..1_250)), "an honest client was refused");
        }
        if step % 25 == 0 {
            let number = random.usize(..10);
            loud[number].0 += 1;
            loud[number].1 += u64::from(!admit(number as u32));
        }
    }
    let top = admission.top_clients(at(90.0));
    for (number, (sent, refused)) in (0..).zip(loud) {
        assert!(sent - refused <= 60 + 60, "a bucket and a minute's refill");
        let listed = top.iter().find(|it| it.who == Who::Address(ip(number))).unwrap();
        assert!((sent * 9 / 10..=sent).contains(&listed.requests), "{listed:?} of {sent}");
        assert!((refused * 9 / 10..=refused).contains(&listed.refused));
    }
}

#[test]
fn twenty_thousand_visitors_in_a_second_are_all_redirected() {
    let admission = Admission::new(Policies::default(), Sizes { width: 8192, ..SIZES }, [7; 16]);
    for visitor in 0..20_000 {
        let now = at(f64::from(visitor) / 20_000.0);
        assert!(request(&admission, Action::Redirect, address(visitor), now).is_admitted());
    }
}

#[test]
fn top_clients_are_exact_when_few_and_cover_this_minute_and_the_last() {
    let admission = start(Policies::default());
    burst(&admission, Action::Shorten, key(1, "standard"), 10.0);
    burst(&admission, Action::Redirect, address(1), 10.0);
    admission.count(Who::Address(ip(1)), false, at(70.0));
    let listed = |who, requests, refused| Busy { who, requests, refused };
    assert_eq!(
        admission.top_clients(at(119.0)),
        [listed(Who::Address(ip(1)), 301, 100), listed(Who::Key(key_id(1)), 300, 280)]
    );
    assert_eq!(admission.top_clients(at(120.0)), [listed(Who::Address(ip(1)), 1, 0)]);
    assert_eq!(admission.top_clients(at(180.0)), []);
}

#[test]
fn top_clients_are_forgotten_after_a_silence_with_no_sweep() {
    let admission = start(Policies::default());
    burst(&admission, Action::Redirect, address(1), 10.0);
    assert_eq!(admission.top_clients(at(120.0)), []);
}

#[test]
fn health_foretells_how_many_newcomers_a_crowded_sketch_refuses() {
    let admission = start(everywhere(Limits::new(0, 1, 0)));
    let admit =
        |number| request(&admission, Action::Shorten, address(number), at(1.0)).is_admitted();
    assert_eq!(admission.sketch_health(at(1.0)).fill, 0.0);
    (0..2_000).for_each(|number| _ = admit(number));
    let before = admission.sketch_health(at(1.0));
    let refused = (2_000..2_200).filter(|&number| !admit(number)).count() as f64 / 200.0;
    assert!((0.8..0.9).contains(&before.fill), "{before:?}");
    assert!((before.false_refusal_chance - refused).abs() < 0.1, "{before:?}, {refused}");
    let later = admission.sketch_health(at(61.0));
    assert_eq!((later.fill, later.false_refusal_chance), (0.0, 0.0));
}

#[test]
fn a_client_that_joins_a_full_roster_brings_the_last_minutes_count() {
    let sizes = Sizes { width: 16_384, top_clients_bytes: 192 << 10, ..SIZES };
    let admission = Admission::new(everywhere(Limits::new(0, 5, 0)), sizes, [7; 16]);
    let send = |number, requests, seconds| {
        for _ in 0..requests {
            let _ = request(&admission, Action::Other, address(number), at(seconds));
        }
    };
    (1..700).for_each(|number| send(number, 30, 1.0));
    send(0, 25, 59.0);
    send(0, 25, 60.0);
    let expected = Busy { who: Who::Address(ip(0)), requests: 50, refused: 45 };
    assert_eq!(admission.top_clients(at(60.0))[0], expected);
}

#[test]
fn a_network_is_listed_when_several_of_its_addresses_are_busy() {
    let admission = start(Policies::default());
    let send = |text: String, is_refused| {
        admission.count(Who::Address(Address::new(text.parse().unwrap(), 64)), is_refused, at(1.0));
    };
    for number in 0..40 {
        send(format!("2001:db8:7:{number:x}::1"), true);
        send(format!("198.51.{number}.1"), false);
        send(format!("198.51.{number}.1"), false);
        send("192.0.2.1".into(), false);
    }
    let networks = admission.top_networks(at(1.0));
    let listed: Vec<_> =
        networks.iter().map(|it| (it.who.to_string(), it.requests, it.refused)).collect();
    assert_eq!(listed, [("198.51.0.0/16".into(), 80, 0), ("2001:db8:7::/48".into(), 40, 40)]);
}
