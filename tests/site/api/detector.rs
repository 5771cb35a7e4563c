//! The detector, as a client meets it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{PUBLIC, Site};

const DAY: Duration = Duration::from_secs(86_400);

fn name(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    (0..10).map(|_| random.digit(36)).collect()
}

/// Shortens from a network of the number's own, and tells whether the link was flagged.
fn is_flagged(site: &Site, number: u64, url: &str) -> bool {
    let link = site.visitor_at(&format!("2001:db8:{number:x}::1")).shorten(url).json(201);
    link["flagged"] == true
}

/// Sends imitations of `9gag.com` from many networks, until one is refused.
fn imitate_9gag(site: &Site) {
    let status = |number| {
        site.visitor_at(&format!("10.0.{number}.1")).shorten(&format!("gag{number}.com")).status
    };
    assert!((1..=24).any(|number| status(number) == 429));
}

#[test]
fn campaigns_from_one_network_are_flagged_by_the_25th_link_and_throttled_by_the_50th() {
    let shapes =
        ["*.pages.dev/login.php", "*-paypal-login.com", "paypal.com.*.top/signin", "bit.ly/*"];
    let site = Site::with(PUBLIC);
    for (network, shape) in (0..).zip(shapes) {
        let send = |number: u64| {
            let address = match network % 2 {
                0 => format!("10.{network}.0.{number}"),
                _ => format!("2001:db8:{network}:{number}::1"),
            };
            site.visitor_at(&address).shorten(&shape.replace('*', &name(100 * network + number)))
        };
        let replies: Vec<_> = (1..=50).map(send).collect();
        assert!(replies[..25].iter().any(|it| it.status == 201 && it.json(201)["flagged"] == true));
        replies[49].refused(429, "suspected_abuse");
    }
    let alerts = site.admin().get("/api/alerts").json(200)["alerts"].take();
    let clients: Vec<_> = alerts.as_array().unwrap().iter().map(|alert| &alert["client"]).collect();
    assert_eq!(clients, ["2001:db8:3::/48", "10.2.0.0/24", "2001:db8:1::/48", "10.0.0.0/24"]);
}

#[test]
fn a_restart_keeps_what_is_familiar_and_what_was_flagged() {
    let mut site = Site::open();
    assert!(!is_flagged(&site, 0, "9gag.com"));
    let flagged = (0..110).filter(|&n| is_flagged(&site, n, &format!("prize.example/{n}")));
    assert_eq!(flagged.count(), 10);
    site.clock.advance(DAY + DAY / 4);
    site.restart();
    assert!(is_flagged(&site, 999, "prize.example/today"));
    imitate_9gag(&site);
    assert!(!is_flagged(&site, 999, "9gag.com/cats"));
}

#[test]
fn imported_links_make_their_domains_familiar_at_once() {
    let site = Site::open();
    let links = json!([{"url": "https://9gag.com/"}, {"url": "https://video.example/"}]);
    assert_eq!(site.admin().post("/api/import", json!({"links": links})).json(200)["imported"], 2);
    imitate_9gag(&site);
    assert!(!is_flagged(&site, 999, "9gag.com/cats"));
    assert!(!(0..110).any(|n| is_flagged(&site, n, &format!("video.example/{n}"))));
}

#[test]
fn links_too_old_for_the_start_are_learnt_in_the_background() {
    let mut site = Site::open();
    let admin = site.admin();
    let gap = admin.create(json!({"url": "gone.example"}));
    let import = |links: Vec<Value>| admin.post("/api/import", json!({"links": links})).json(200);
    import(vec![json!({"url": "https://9gag.com/"})]);
    for batch in 0..5 {
        import(
            (0..500).map(|n| json!({"url": format!("https://a.example/{batch}/{n}")})).collect(),
        );
    }
    assert_eq!(admin.delete(&format!("/api/links/{gap}")).status, 204);
    site.restart();
    imitate_9gag(&site);
    let deadline = Instant::now() + Duration::from_secs(30);
    while site.visitor().shorten("9gag.com/cats").status != 201 {
        assert!(Instant::now() < deadline, "it stays closed");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn a_clock_set_forward_and_back_freezes_neither_the_detector_nor_the_limits() {
    let site = Site::with(&format!("{PUBLIC}[limits.anonymous]\nper_minute = 10\nper_day = 'off'"));
    let visitor = site.visitor_at("192.0.2.1");
    let imitate = |number| visitor.shorten(&format!("usps-{number}.com"));
    site.clock.set_ahead(400 * DAY);
    (1..=8).for_each(|number| _ = imitate(number).json(201));
    imitate(9).refused(429, "suspected_abuse");
    let has_room = |number| visitor.shorten(&format!("example.com/{number}")).status == 201;
    assert!(!(1..=10).all(has_room));

    site.clock.set_ahead(Duration::ZERO);
    visitor.shorten("example.org").refused(429, "rate_limited");
    site.clock.advance(Duration::from_secs(60));
    visitor.shorten("example.org").json(201);
    site.clock.advance(DAY);
    assert_eq!(imitate(10).json(201)["flagged"], false);
    assert!((11..=18).map(imitate).any(|reply| reply.status == 429));
    imitate(19).refused(429, "suspected_abuse");
}

#[test]
fn an_edit_of_a_destination_costs_bytes_of_the_days_quota_and_a_refused_one_raises_no_alert() {
    let site = Site::with(&format!("{PUBLIC}[limits.tiers.standard]\nbytes_per_day = '2KiB'"));
    let ada = site.user("ada");
    ada.create(json!({"url": "example.com", "code": "p"}));
    let url = |n| format!("https://usps-{n}.com/?{}", "a".repeat(700));
    let edit = |n| ada.patch("/api/links/p", json!({"url": url(n)}));
    assert_eq!([1, 2, 3].map(|n| edit(n).status), [200; 3]);
    (4..12).for_each(|n| _ = edit(n).refused(429, "rate_limited"));
    ada.shorten("example.org").refused(429, "rate_limited");
    assert_eq!(site.admin().get("/api/alerts").json(200)["alerts"], json!([]));
}

#[test]
fn a_new_destination_costs_a_link_of_the_days_quota_and_another_edit_does_not() {
    let site = Site::with(&format!("{PUBLIC}[limits.tiers.standard]\nper_day = 4"));
    let ada = site.user("ada");
    ada.create(json!({"url": "example.com", "code": "p"}));
    let edit = |n| ada.patch("/api/links/p", json!({"url": format!("https://usps-{n}.com/")}));
    assert_eq!([1, 2, 3].map(|n| edit(n).status), [200; 3]);
    edit(4).refused(429, "rate_limited");
    ada.shorten("example.org").refused(429, "rate_limited");
    ada.patch("/api/links/p", json!({"url": "https://usps-3.com/", "title": "A"})).json(200);
}
