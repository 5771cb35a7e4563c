//! Which links an alert takes, whom it names, and its dismissal.

use super::networks::{SHAPES, fill};
use super::*;

/// Sends a campaign, and counts the admitted links that its alerts would leave live.
fn left_live(sender: Sender, links: u64, pattern: impl Fn(u64) -> String) -> (Detector, usize) {
    let mut detector = detector();
    let verdicts: Vec<_> =
        (1..=links).map(|n| (n, detector.send(sender.source(n), &pattern(n), 100 + n))).collect();
    let restarted = restarted(&mut detector);
    let alerts = restarted.alerts();
    assert_eq!(alerts.len(), 1, "{} {alerts:#?}", pattern(1));
    let is_left = |&&(n, verdict): &&(u64, Verdict)| {
        verdict == Verdict::Clean && !restarted.takes(sender.source(n), &pattern(n), 100 + n)
    };
    let left = verdicts.iter().filter(is_left).count();
    (restarted, left)
}

impl Detector {
    fn takes(&self, source: Source, url: &str, seconds: u64) -> bool {
        let url = format!("https://{url}");
        self.is_of_campaign(&self.alerts()[0], &stored(source, &url, seconds, Verdict::Clean))
    }
}

#[test]
fn an_alert_takes_all_of_a_networks_campaign_and_nothing_from_elsewhere_or_before() {
    for (shape, name) in SHAPES.into_iter().flat_map(|shape| RANDOM_NAMES.map(|name| (shape, name)))
    {
        for sender in [Sender::Campus, Sender::OneAddress] {
            let url = fill(shape, name, 1);
            let (detector, left) = left_live(sender, 60, |n| fill(shape, name, n));
            assert_eq!(left, 0, "{url} {sender:?}");
            assert!(!detector.takes(stranger(), &url, 110), "{url}");
            assert!(!detector.takes(BULK, &url, 110), "{url}");
            assert!(!detector.takes(sender.source(1), &url, 100), "{url}");
            assert!(!detector.takes(sender.source(1), "www.paypal.com/signin", 110), "{url}");
            assert!(detector.alerts()[0].resembles(&format!("https://{url}")), "{url}");
            assert!(!detector.alerts()[0].resembles("https://www.paypal.com/signin"), "{url}");
        }
    }
}

#[test]
fn an_alert_of_every_rule_takes_its_campaigns_first_links() {
    let everyone = [Sender::Key, Sender::OneAddress, Sender::Site, Sender::Addresses(500)];
    let cases: [(Pattern, &[Sender]); 7] = [
        (|n| format!("prize.example/{n}"), &everyone),
        (|n| format!("{}.prize.example/", letters(n)), &everyone),
        (|n| format!("{}.com/wp-content/x7/gate.php", letters(n)), &everyone),
        (|n| format!("bank-login.{}.com/", letters(n)), &everyone),
        (LOOK_ALIKES[0], &everyone),
        (|n| format!("{}.com/", letters(n)), &everyone[..3]),
        (|n| format!("bit.ly/{}", letters(n)), &everyone),
    ];
    for (pattern, senders) in cases {
        for &sender in senders {
            assert_eq!(left_live(sender, 400, pattern).1, 0, "{} {sender:?}", pattern(1));
        }
    }
}

#[test]
fn an_alert_for_a_path_takes_its_senders_plain_names_and_others_alike() {
    let name = |n| if n % 20 == 2 { letters(n) } else { RANDOM_NAMES[3](n) + "7x" };
    assert_eq!(left_live(Sender::OneAddress, 60, |n| format!("{}.com/x7/gate.php", name(n))).1, 0);
}

#[test]
fn a_crowds_campaign_spares_a_site_that_was_in_use_before_it() {
    let mut detector = detector();
    detector.send(stranger(), "9gag.com/", 0);
    detector.run(Sender::Addresses(500), 40, 2 * DAY..2 * DAY + 40, |n| format!("gag{n}.com/"));
    assert!(detector.takes(Sender::Addresses(500).source(1), "gag1.com/", 2 * DAY + 1));
    assert!(!detector.takes(stranger(), "9gag.com/funny", 2 * DAY + 1));
}

#[test]
fn an_alert_offers_an_address_or_network_to_ban_and_never_a_keys_name() {
    let ranges = |source: &dyn Fn(u64) -> Source<'static>| {
        let mut detector = detector();
        (1..60).for_each(|n| _ = detector.send(source(n), &LOOK_ALIKES[0](n), 0));
        detector.only_alert().ranges().join(" ")
    };
    assert_eq!(ranges(&|n| Sender::OneAddress.source(n)), "203.0.113.9");
    assert_eq!(ranges(&|_| from("2001:db8::1")), "2001:db8::/64");
    assert_eq!(ranges(&|n| Sender::Campus.source(n)), "203.0.113.0/24");
    assert_eq!(ranges(&|n| Sender::Site.source(n)), "2001:db8:ffff::/48");
    assert_eq!(ranges(&|n| Sender::Addresses(99).source(n)), "");
    assert_eq!(ranges(&|_| Source::Key { id: BULK_ID, name: "192.0.2.1" }), "");
    let mut detector = detector();
    detector.record_flood("192.0.2.0/24, 2001:db8::/32", 99, at(0));
    assert_eq!(detector.only_alert().ranges(), ["192.0.2.0/24", "2001:db8::/32"]);
}

#[test]
fn a_dismissed_alert_opens_again_when_it_escalates_or_goes_on() {
    let mut detector = detector();
    let send = |detector: &mut Detector, links: std::ops::RangeInclusive<u64>| {
        links.for_each(|n| _ = detector.send(BULK, &LOOK_ALIKES[0](n), 0));
        detector.open_alerts()
    };
    assert_eq!(send(&mut detector, 1..=5), 1);
    let id = detector.only_alert().id;
    assert_eq!([(); 2].map(|()| detector.set_dismissed(id, true)), [Some(true), Some(false)]);
    assert_eq!(send(&mut detector, 6..=8), 0);
    assert_eq!(send(&mut detector, 9..=9), 1);
    detector.set_dismissed(id, true);
    let mut detector = restarted(&mut detector);
    assert_eq!(send(&mut detector, 10..=28), 0);
    assert_eq!(send(&mut detector, 29..=29), 1);
}
