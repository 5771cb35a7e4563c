//! Who is flagged and refused, and who must not be.

use super::*;

#[test]
fn a_keys_look_alikes_are_throttled_by_the_tenth_under_one_alert() {
    for pattern in LOOK_ALIKES {
        let mut detector = detector();
        let outcome = detector.run(Sender::Key, 500, 0..10, pattern);
        assert!(outcome.first_refused.unwrap() <= 10, "{} {outcome:?}", pattern(1));
        assert!(outcome.flagged > 0 && outcome.refused >= 490, "{} {outcome:?}", pattern(1));
        let alert = detector.only_alert();
        assert_eq!((alert.rule, alert.action), (Rule::LookAlikes, Action::Throttled));
        assert_eq!(alert.client.as_deref(), Some("bulk"));
        assert_eq!(alert.count, outcome.flagged + outcome.refused);
    }
}

#[test]
fn look_alikes_from_many_addresses_are_throttled_by_the_25th_under_one_alert() {
    for (pattern, addresses) in LOOK_ALIKES.into_iter().flat_map(|each| [(each, 500), (each, 3)]) {
        let mut detector = detector();
        let outcome = detector.run(Sender::Addresses(addresses), 500, 0..10, pattern);
        assert!(outcome.first_refused.unwrap() <= 25, "{} {outcome:?}", pattern(1));
        assert!(outcome.refused >= 475, "{} {outcome:?}", pattern(1));
        assert_eq!(detector.only_alert().client, None);
    }
}

#[test]
fn a_keys_many_subdomains_are_flagged_and_then_throttled_by_the_110th() {
    let patterns: [Pattern; 4] = [
        |n| format!("login{n}.evil.example/"),
        |n| format!("{n}.cdn.prizes.co.uk/claim/now"),
        |n| format!("{}.wildcard.net/", letters(n)),
        |n| format!("{}.github.io/", letters(n)),
    ];
    for pattern in patterns {
        let mut detector = detector();
        let outcome = detector.run(Sender::Key, 500, 0..10, pattern);
        assert!(outcome.flagged > 0 && outcome.first_refused.unwrap() <= 110, "{outcome:?}");
        assert_eq!(detector.only_alert().rule, Rule::ManyHosts);
    }
}

#[test]
fn a_busy_key_gets_no_more_room_for_a_burst_of_subdomains() {
    let mut detector = detector();
    detector.run(Sender::Key, 5000, 0..DAY, |n| format!("shop.example/item/{n}"));
    let outcome = detector.run(Sender::Key, 500, DAY..DAY + 10, |n| format!("w{n}.evil.example/"));
    assert!(outcome.first_refused.unwrap() <= 110);
}

#[test]
fn an_address_that_spreads_a_campaign_over_a_day_gets_at_most_20_links() {
    let others: [Pattern; 3] = [
        |n| format!("{}-coinbase.com/", letters(n)),
        |n| format!("{}.com/wp-content/x7/gate.php", letters(n)),
        |n| format!("bank-login.{}.com/", letters(n)),
    ];
    for pattern in LOOK_ALIKES.into_iter().chain(others) {
        let mut detector = detector();
        let outcome = detector.run(Sender::OneAddress, 190, 0..DAY, pattern);
        assert!(outcome.refused >= 170, "{} {outcome:?}", pattern(1));
        detector.only_alert();
    }
}

#[test]
fn a_key_may_link_to_its_own_site_without_end() {
    let patterns: [Pattern; 3] = [
        |n| format!("shop.example/item/{n}"),
        |n| format!("www.my-store-24.de/spring/sale?customer={n}"),
        |n| format!("{}.acme.co.uk/offer/{n}", ["www", "help", "eu-shop", "blog"][n as usize % 4]),
    ];
    for pattern in patterns {
        assert_eq!(detector().run(Sender::Key, 500, 0..10, pattern).refused, 0);
    }
}

#[test]
fn a_crowd_may_shorten_one_video_site_even_when_it_is_new_here() {
    for site in ["www.youtube.com/watch?v=", "vimeo.com/", "v.clips24.example/play/video?id="] {
        let mut detector = detector();
        detector.send(stranger(), "example.org/", 0);
        let outcome =
            detector.run(Sender::Addresses(5000), 5000, DAY..DAY + 3600, |n| format!("{site}{n}"));
        assert_eq!(outcome.refused, 0);
        assert_eq!(detector.only_alert().rule, Rule::NewDomain);
    }
}

#[test]
fn the_imitated_brand_stays_open_to_everyone() {
    for (brand, stem) in
        [("paypal.com", "paypa1"), ("usps.com", "usps"), ("t-mobile.de", "t-mobile")]
    {
        for sender in [Sender::Key, Sender::OneAddress, Sender::Addresses(500)] {
            let mut detector = detector();
            let fake = |n| format!("my-account.{stem}-{n}.example/signin/verify");
            assert!(detector.run(sender, 200, 0..10, fake).refused > 0);
            for source in [stranger(), BULK, from("203.0.113.9")] {
                let real = format!("my-account.{brand}/signin/verify");
                assert_eq!(detector.send(source, &real, 11), Verdict::Clean, "{brand}");
            }
        }
    }
}

#[test]
fn a_spammer_cannot_get_a_site_in_use_refused_or_flagged() {
    let attacks: [(&str, Pattern); 5] = [
        ("bet365.com/live", |n| format!("bet{n}00.com/")),
        ("play.google.com/store/apps/details", |n| {
            format!("{}.com/store/apps/details", letters(n))
        }),
        ("www.youtube.com/watch?v=1", |n| format!("www.youtube.com/watch?v={n}")),
        ("jane.tumblr.com/", |n| format!("spam{n}.tumblr.com/")),
        ("jane.github.io/", |n| format!("spam{n}.github.io/")),
    ];
    for (honest, attack) in attacks {
        for sender in [Sender::Key, Sender::OneAddress, Sender::Addresses(500)] {
            let mut detector = detector();
            let front_page = honest.split('/').next().unwrap().replace("jane", "joe");
            detector.send(from("198.51.100.2"), &front_page, 0);
            detector.run(sender, 400, 2 * DAY..2 * DAY + 60, attack);
            assert_eq!(detector.send(stranger(), honest, 2 * DAY + 61), Verdict::Clean, "{honest}");
        }
    }
}

#[test]
fn a_flood_of_junk_washes_out_neither_a_throttled_campaign_nor_a_starting_one() {
    let junk = |n| format!("{0}.{0}.com/{0}/{n}", letters(n));
    let mut detector = detector();
    detector.run(Sender::OneAddress, 20, 0..1, LOOK_ALIKES[0]);
    let mut refused = 0;
    // A whole day's anonymous quota, at the fastest rate allowed, into the smallest tables.
    for round in 0..100 {
        let now = 1 + round * 10;
        detector.run(Sender::Addresses(200), 200, now..now + 10, |n| junk(round * 200 + n));
        let verdict = detector.send(BULK, &LOOK_ALIKES[1](round), now + 10);
        refused += u64::from(matches!(verdict, Verdict::Throttle { .. }));
    }
    assert!(refused >= 90, "{refused}");
    let again = detector.run(Sender::OneAddress, 10, 1001..1002, |n| LOOK_ALIKES[0](n + 100));
    assert_eq!(again.refused, 10);
}

#[test]
fn a_client_that_waits_as_told_is_admitted_however_often_it_asked() {
    let patterns: [Pattern; 3] =
        [LOOK_ALIKES[0], |n| format!("h{n}.evil.example/"), |n| format!("site.example/{n}")];
    for pattern in patterns {
        let mut detector = detector();
        detector.run(Sender::OneAddress, 300, 0..10, pattern);
        let mut send = |seconds| detector.send(from("203.0.113.9"), &pattern(999), seconds);
        let Verdict::Throttle { retry_after_seconds, .. } = send(10) else { panic!("admitted") };
        assert!(matches!(send(10 + retry_after_seconds - 3), Verdict::Throttle { .. }));
        assert!(matches!(send(10 + retry_after_seconds), Verdict::Flag(_)));
    }
}

#[test]
fn a_flagged_domain_is_flagged_again_and_a_refused_one_refused_again() {
    let mut detector = detector();
    detector.run(Sender::Key, 20, 0..1, LOOK_ALIKES[1]);
    assert!(matches!(detector.send(BULK, &LOOK_ALIKES[1](6), 2), Verdict::Flag(_)));
    assert!(matches!(detector.send(BULK, &LOOK_ALIKES[1](20), 2), Verdict::Throttle { .. }));
}

#[test]
fn unrelated_new_domains_are_flagged_only_if_they_are_most_of_a_clients_links() {
    let fresh = |n| format!("{}.com/", letters(n));
    let outcome = detector().run(Sender::Key, 200, 0..60, fresh);
    assert_eq!((outcome.flagged, outcome.refused), (150, 0));
    let mixed = |n| fresh(if n % 3 == 0 { n } else { n % 7 });
    assert_eq!(detector().run(Sender::Key, 600, 0..60, mixed).flagged, 0);
}

#[test]
fn a_busy_client_may_link_to_many_blogs_on_one_platform() {
    let url = |n| match n % 60 {
        0 | 30 => format!("{}.github.io/", letters(n)),
        15 => format!("rust-{}.org/", letters(n)),
        other => format!("{}.com/{n}", letters(other)),
    };
    for sender in [Sender::Key, Sender::OneAddress] {
        let outcome = detector().run(sender, 5000, 0..DAY / 2, url);
        assert_eq!(outcome.refused, 0);
        assert!(outcome.flagged < 50, "{outcome:?}");
    }
}

#[test]
fn the_mode_and_trusted_domains_hold_the_detector_back() {
    let run = |mode, trusted: &[&str]| {
        let mut detector = detector();
        detector.configure(mode, trusted.iter().map(|text| Domain::parse(text).unwrap()).collect());
        let outcome = detector.run(Sender::Key, 200, 0..1, |n| format!("c{n}.saas.example/"));
        (outcome.flagged, outcome.refused)
    };
    assert_eq!(run(Mode::Throttle, &[]), (90, 100));
    assert_eq!(run(Mode::Flag, &[]), (190, 0));
    assert_eq!(run(Mode::Off, &[]), (0, 0));
    assert_eq!(run(Mode::Throttle, &["SaaS.example"]), (0, 0));
}

#[test]
fn odd_hosts_and_a_wild_clock_keep_alerts_within_their_size() {
    let pieces =
        ["a", "-", ".", "..", "xn--", "xn--bcher-kva", "1", "www.", "com", "github.io", "/"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut detector = detector();
    for _ in 0..3000 {
        let length = if random.u8(..) == 0 { 3000 } else { random.usize(1..9) };
        let rest: String = (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let destination = Destination::from_stored(format!("app://{rest}")).unwrap();
        let now = [Time::default(), at(0), Time::from_unix(1 << 37).unwrap()][random.usize(..3)];
        detector.inspect(BULK, &destination, now);
    }
    detector.run(Sender::Key, 20, 0..1, |n| format!("{}.com/{}", letters(n), "x/9a".repeat(999)));
    let changes = detector.take_changes();
    assert!(!changes.is_empty());
    assert!(changes.iter().all(|(_, bytes)| bytes.as_ref().unwrap().len() <= 1024));
}
