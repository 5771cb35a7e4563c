//! A network as one client: its campaigns, and its honest users.

use super::*;

/// `*` is a fresh name, and `#` one of several brands or hosts in turn.
pub const SHAPES: [(&str, &[&str]); 12] = [
    ("*.#/login.php", &["pages.dev"]),
    ("*.#/", &["netlify.app"]),
    ("*.#/", &["free-sites.example"]),
    ("*.#/signin.html", &["pages.dev", "web.app", "vercel.app", "github.io", "workers.dev"]),
    ("*-#-login.com/", &["paypal"]),
    ("#-*.shop/", &["dhl"]),
    ("*#login.net/", &["paypal", "apple", "chase"]),
    ("#.*.top/signin", &["paypal.com"]),
    ("#.*.xyz/", &["apple.com", "gov.uk.com", "hsbc.co.uk", "irs.gov"]),
    ("#.*.icu/", &["netflix"]),
    ("#/*", &["bit.ly"]),
    ("#/*", &["tinyurl.com", "is.gd", "t.co", "cutt.ly", "rb.gy"]),
];

pub fn fill((shape, fixed): (&str, &[&str]), name: Pattern, n: u64) -> String {
    shape.replace('*', &name(n)).replace('#', fixed[n as usize % fixed.len()])
}

#[track_caller]
fn assert_caught(outcome: &Outcome, example: &str) {
    let is_caught = outcome.first_flagged.is_some_and(|n| n <= 25)
        && outcome.first_refused.is_some_and(|n| n <= 50);
    assert!(is_caught, "{example} {outcome:?}");
}

#[test]
fn a_networks_campaign_of_fresh_names_is_flagged_by_the_25th_and_throttled_by_the_50th() {
    for (shape, name) in SHAPES.into_iter().flat_map(|shape| RANDOM_NAMES.map(|name| (shape, name)))
    {
        for (sender, seconds) in
            [(Sender::Campus, 1), (Sender::Site, DAY / 2), (Sender::OneAddress, 60)]
        {
            let outcome = detector().run(sender, 100, 0..seconds, |n| fill(shape, name, n));
            assert_caught(&outcome, &fill(shape, name, 1));
            assert!(outcome.refused >= 50, "{} {outcome:?}", fill(shape, name, 1));
        }
    }
}

#[test]
fn no_choice_of_names_or_of_the_tables_key_lets_a_networks_campaign_through() {
    for seed in 1..=56 {
        let mut detector = Detector::new(256 << 10, [seed; 16]);
        let name = RANDOM_NAMES[usize::from(seed) % RANDOM_NAMES.len()];
        let sender = [Sender::Campus, Sender::Site][usize::from(seed) % 2];
        for (round, shape) in (0..).zip([0, 4, 7, 10].map(|index| SHAPES[index])) {
            let url = |n| fill(shape, name, 1000 * u64::from(seed) + 100 * round + n);
            let start = round * 10 * DAY;
            assert_caught(&detector.run(sender, 50, start..start + 600, url), &url(1));
        }
    }
}

#[test]
fn a_shortener_that_is_on_no_list_is_known_by_its_looks() {
    for site in ["zq.lu", "myshorturl.example"] {
        let outcome = detector().run(Sender::Site, 60, 0..1, |n| format!("{site}/{}", letters(n)));
        assert_caught(&outcome, site);
    }
    let video = |n| format!("youtu.be/{}", letters(n));
    assert_eq!(detector().run(Sender::Site, 60, 0..1, video).flagged, 0);
}

#[test]
fn a_campaign_is_caught_amid_as_many_honest_links_of_its_network_which_pass() {
    for shape in [0, 4, 7, 10].map(|index| SHAPES[index]) {
        let mut detector = detector();
        let verdicts = (1..=50).map(|n| {
            assert_eq!(detector.send(Sender::Campus.source(n), &article(n), n), Verdict::Clean);
            detector.send(Sender::Campus.source(n + 99), &fill(shape, letters, n), n)
        });
        let verdicts: Vec<_> = verdicts.collect();
        assert_ne!(verdicts[24], Verdict::Clean, "{shape:?}");
        assert!(verdicts.iter().any(|it| matches!(it, Verdict::Throttle { .. })), "{shape:?}");
    }
}

#[test]
fn a_networks_campaign_closes_nothing_to_other_networks_nor_the_brand_to_its_own() {
    let mut detector = detector();
    for shape in [0, 4, 7, 10].map(|index| SHAPES[index]) {
        detector.run(Sender::Campus, 100, 0..1, |n| fill(shape, letters, n));
    }
    detector.run(Sender::Campus, 100, 0..1, |n| format!("gag{n}.com/"));
    for url in ["jane.pages.dev/login.php", "bit.ly/menu", "my-paypal-story.com/", "9gag.com/"] {
        assert_eq!(detector.send(stranger(), url, 2), Verdict::Clean, "{url}");
    }
    assert_eq!(detector.send(from("203.0.113.77"), "www.paypal.com/signin", 2), Verdict::Clean);
    assert_eq!(detector.alerts().len(), 5);
}

#[test]
fn a_long_tail_of_small_sites_beside_a_popular_one_is_clean_at_any_speed() {
    let url = |n| match n % 10 {
        0 => format!("{}.github.io/posts/{}", letters(n), words(n, 3).join("-")),
        1..=5 => format!("code.example/project/pull/{n}"),
        _ => article(n),
    };
    for sender in [Sender::Key, Sender::OneAddress, Sender::Campus, Sender::Addresses(500)] {
        for seconds in [1, DAY / 4] {
            let outcome = detector().run(sender, 2500, 0..seconds, url);
            assert_eq!((outcome.flagged, outcome.refused), (0, 0), "{sender:?} {seconds}");
        }
    }
}

#[test]
fn a_few_campaigns_in_turn_do_not_pass_for_ordinary_links() {
    let url = |n| format!("{}.example/claim/your-prize?id={n}", letters(n % 3));
    assert!(detector().run(Sender::OneAddress, 400, 0..1, url).refused >= 90);
}
