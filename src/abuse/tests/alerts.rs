//! What alerts say, cover and keep.

use std::collections::BTreeMap;

use super::*;

#[test]
fn an_alert_says_what_was_seen() {
    let mut detector = detector();
    detector.run(Sender::OneAddress, 20, 0..20, LOOK_ALIKES[1]);
    let alert = detector.only_alert();
    assert_eq!((alert.first_at, alert.last_at), (at(5), at(20)));
    assert_eq!(
        alert.describe(),
        "203.0.113.9 sent links to look-alike domains such as usps-005.com; \
         16 requests were flagged or refused."
    );
}

#[test]
fn separate_campaigns_and_one_that_returns_after_a_quiet_day_get_new_alerts() {
    let mut detector = detector();
    for (pattern, start) in [(1, 0), (2, 0), (1, 2 * DAY)] {
        detector.run(Sender::Key, 20, start..start + 1, |n| LOOK_ALIKES[pattern](start + n));
    }
    let ids: Vec<_> = detector.alerts().iter().map(|alert| alert.id.0.get()).collect();
    assert_eq!(ids, [3, 2, 1]);
}

#[test]
fn an_alert_covers_the_links_made_before_it_was_raised() {
    let numbered: Pattern = |n| format!("login{n}.evil.example/");
    for pattern in LOOK_ALIKES.into_iter().chain([numbered]) {
        for (sender, owner) in [
            (Sender::Key, Some(BULK_ID)),
            (Sender::OneAddress, None),
            (Sender::Addresses(99), None),
        ] {
            let mut detector = detector();
            detector.run(sender, 40, 100..140, pattern);
            let alert = detector.only_alert();
            let url = |n| url::Url::parse(&format!("https://{}", pattern(n))).unwrap();
            assert!(
                (1..=40).all(|n| alert.includes(url(n).as_str(), owner, None, at(100 + n))),
                "{}",
                url(1)
            );
            assert!(!alert.includes(url(1).as_str(), owner, None, at(100)));
            assert!(!alert.includes(url(1).as_str(), Some(KeyId(NonZeroU32::MAX)), None, at(101)));
        }
    }
}

#[test]
fn an_alert_spares_bystanders() {
    let cases: [(Pattern, &str); 5] = [
        (|n| format!("paypa1-{n}.com/account/verify"), "https://www.paypal.com/account/verify"),
        (|n| format!("www.youtube.com/watch?v={n}"), "https://www.youtube.com/watch?v=cat"),
        (|n| format!("spam{n}.tumblr.com/"), "https://jane99.tumblr.com/"),
        (|n| format!("{}.github.io/", letters(n)), "https://jane.github.io/"),
        (|n| format!("{}.com/store/apps/x1", letters(n)), "https://google.com/store/apps/x1"),
    ];
    for (pattern, bystander) in cases {
        for sender in [Sender::Key, Sender::OneAddress] {
            let mut detector = detector();
            detector.run(sender, 400, 0..10, pattern);
            assert!(!detector.only_alert().includes(bystander, None, None, at(5)), "{bystander}");
        }
    }
}

#[test]
fn a_campaign_keeps_its_alert_and_its_throttle_across_a_restart() {
    for sender in [Sender::Key, Sender::OneAddress, Sender::Addresses(500)] {
        let mut before = detector();
        before.run(sender, 50, 0..10, LOOK_ALIKES[0]);
        let mut after = Detector::new(768 << 10, [9; 16]);
        for (id, bytes) in before.take_changes() {
            after.restore(id, &bytes.unwrap()).unwrap();
        }
        assert_eq!(after.alerts(), before.alerts());
        assert_eq!((before.take_changes(), after.take_changes()), (vec![], vec![]));
        assert_eq!(after.run(sender, 50, 60..70, |n| LOOK_ALIKES[0](n + 50)).refused, 50);
        assert_eq!(after.only_alert().count, before.only_alert().count + 50);
        after.run(sender, 50, 70..80, LOOK_ALIKES[1]);
        assert_eq!(after.alerts()[0].id.0.get(), 2);
    }
}

#[test]
fn an_alert_stored_in_the_first_format_still_covers_its_family() {
    let stored = hex::decode("0100010b3230332e302e3131332e390c757370732d3030352e636f6d011085e6fe890794e6fe8907010000abd9c1feb6e6abfc7601abd9c1feb6e6abfc768afd9e8be7a8c0bcab010098f1ff4081e6fe890794e6fe8907").unwrap();
    let (mut detector, id) = (detector(), crate::link::AlertId(NonZeroU32::MIN));
    for end in 0..stored.len() {
        assert_eq!(detector.restore(id, &stored[..end]), Err(RestoreError));
    }
    assert_eq!(detector.restore(id, &[&[2], &stored[1..]].concat()), Err(RestoreError));
    detector.restore(id, &stored).unwrap();
    let alert = detector.alert(id).unwrap();
    assert_eq!((alert.rule, alert.count, &*alert.family), (Rule::LookAlikes, 16, "usps-005.com"));
    assert!(alert.includes("https://usps-001.com/", None, None, at(1)));
}

#[test]
fn trivial_alerts_stay_bounded_and_do_not_push_out_a_throttled_campaign() {
    let mut detector = detector();
    detector.run(Sender::Key, 50, 0..1, LOOK_ALIKES[0]);
    let serious = detector.only_alert();
    let mut stored = BTreeMap::new();
    for round in 0..300 {
        let address = format!("2001:db8:{round:x}::");
        for n in 0..5 {
            detector.send(from(&address), &format!("{}-{n}.com", letters(round)), round);
        }
        for (id, bytes) in detector.take_changes() {
            match bytes {
                Some(bytes) => _ = stored.insert(id, bytes),
                None => assert!(stored.remove(&id).is_some()),
            }
            assert!(stored.len() <= ALERTS_MAX);
        }
    }
    assert!(detector.alerts().iter().map(|alert| &alert.id).eq(stored.keys().rev()));
    assert_eq!(detector.alerts()[0].id.0.get(), 301);
    assert_eq!(detector.alert(serious.id), Some(&serious));
}
