//! What the detector keeps over days, restarts and a wrong clock.

use super::*;

/// Sends links, and gives a detector that has only the stored alerts and links to go by.
fn run_and_restart(links: &[(Source, String, u64)]) -> [Detector; 2] {
    let mut before = detector();
    let verdicts: Vec<_> =
        links.iter().map(|(source, url, at)| before.send(*source, url, *at)).collect();
    let mut after = restarted(&mut before);
    for ((source, url, seconds), verdict) in links.iter().zip(verdicts) {
        if !matches!(verdict, Verdict::Throttle { .. }) {
            after.learn(
                &stored(*source, &format!("https://{url}"), *seconds, verdict),
                at(*seconds),
            );
        }
    }
    [before, after]
}

fn campaign(
    sender: Sender,
    links: u64,
    seconds: u64,
    pattern: Pattern,
) -> Vec<(Source<'static>, String, u64)> {
    (1..=links).map(|n| (sender.source(n), pattern(n), seconds)).collect()
}

#[test]
fn a_new_domain_is_seen_from_the_first_second_and_a_familiar_one_is_not_new_after_a_restart() {
    let crowd = Sender::Addresses(500);
    assert_eq!(detector().run(crowd, 300, 0..1, |n| format!("prize.example/{n}")).flagged, 200);
    for mut detector in run_and_restart(&[(stranger(), "video.example/".into(), 0)]) {
        let mut flagged = |site| {
            detector.run(crowd, 300, 2 * DAY..2 * DAY + 1, |n| format!("{site}/{n}")).flagged
        };
        assert_eq!([flagged("video.example"), flagged("prize.example")], [0, 200]);
    }
}

#[test]
fn an_honest_name_with_digits_stays_open_after_a_restart() {
    for mut detector in run_and_restart(&[(stranger(), "9gag.com/".into(), 0)]) {
        assert!(
            detector.run(Sender::Addresses(99), 24, 1..2, |n| format!("gag{n}.com/")).refused > 0
        );
        assert_eq!(detector.send(from("192.0.2.1"), "9gag.com/cats", 3), Verdict::Clean);
    }
}

#[test]
fn a_domain_flagged_yesterday_is_flagged_today_under_its_alert_and_clean_after_a_week() {
    let cases: [(Sender, u64, Pattern); 5] = [
        (Sender::Addresses(500), 150, |n| format!("prize.example/{n}")),
        (Sender::OneAddress, 60, |n| format!("prize.example/{n}")),
        (Sender::Key, 15, |n| format!("{}.prize.example/", letters(n))),
        (Sender::Key, 6, LOOK_ALIKES[0]),
        (Sender::Campus, 20, |n| format!("{}.pages.dev/", letters(n))),
    ];
    for (sender, links, pattern) in cases {
        for mut detector in run_and_restart(&campaign(sender, links, 0, pattern)) {
            let (id, url) = (detector.only_alert().id, pattern(links) + "?again");
            assert_eq!(detector.send(stranger(), &url, DAY + 3600), Verdict::Flag(id), "{url}");
            assert_eq!(detector.send(stranger(), &url, 9 * DAY), Verdict::Clean, "{url}");
        }
    }
}

#[test]
fn a_burst_to_a_site_in_use_is_held_against_its_sender_alone() {
    let mut links = vec![(stranger(), "video.example/".into(), 0)];
    links.extend(campaign(Sender::OneAddress, 60, 60, |n| format!("video.example/{n}")));
    for mut detector in run_and_restart(&links) {
        let mut send = |address, seconds| detector.send(from(address), "video.example/a", seconds);
        assert_eq!([send("192.0.2.1", DAY), send("203.0.113.10", DAY)], [Verdict::Clean; 2]);
        assert!(matches!(send("203.0.113.9", DAY), Verdict::Flag(_)));
        assert_eq!(send("203.0.113.9", 4 * DAY), Verdict::Clean);
    }
}

#[test]
fn a_clock_set_forward_and_back_freezes_neither_buckets_nor_alerts() {
    for ahead in [600, 7200, 400 * DAY] {
        for mut detector in run_and_restart(&campaign(Sender::Key, 20, ahead, LOOK_ALIKES[0])) {
            let mut send = |seconds| detector.send(BULK, &LOOK_ALIKES[0](99), seconds);
            if let Verdict::Throttle { retry_after_seconds, .. } = send(0) {
                assert!(matches!(send(retry_after_seconds), Verdict::Flag(_)), "{ahead}");
            }
            let outcome =
                detector.run(Sender::Key, 20, 3 * DAY..3 * DAY + 1, |n| LOOK_ALIKES[0](n + 100));
            assert_eq!((outcome.first_flagged, outcome.first_refused), (Some(5), Some(9)));
            assert_eq!(detector.alerts()[0].last_at, at(3 * DAY + 1));
            assert_eq!(detector.alerts().len(), 2);
        }
    }
}

#[test]
fn junk_alerts_push_out_each_other_and_not_a_real_one() {
    let junk_sources: [fn(u64) -> String; 3] = [
        |_| "192.0.2.1".into(),
        |round| format!("2001:db8:{round:x}::"),
        |round| format!("2001:{round:x}::"),
    ];
    // The real one is small, only flagged, and from yesterday or just now.
    for (address, start) in junk_sources.into_iter().zip([1, 1, DAY]) {
        for requests_each in [5, 9] {
            let mut detector = detector();
            detector.run(Sender::OneAddress, 5, 0..1, LOOK_ALIKES[0]);
            let real = detector.only_alert();
            for n in 0..1260 {
                let round = n / requests_each;
                detector.send(from(&address(round)), &format!("{}{n}.com", letters(round)), start);
            }
            assert_eq!(detector.alerts().len(), ALERTS_MAX);
            assert_eq!(detector.alert(real.id), Some(&real));
        }
    }
}
