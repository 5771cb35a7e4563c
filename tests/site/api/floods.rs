//! One client can't take what all share: the allowance, the room, or the queue of reports.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Client, NO_LIMITS, PUBLIC, Site};

const URL: &str = "https://example.com/";
const NO_DETECTOR: &str = "abuse.detector = 'off'\n";

fn site_with(settings: &str) -> Site {
    Site::with(&format!("{PUBLIC}{NO_DETECTOR}{settings}"))
}

/// No dictionary shortens it.
fn noise(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let letter = || random.choice(('A'..='~').collect::<Vec<_>>()).unwrap();
    format!("{URL}?").chars().chain(std::iter::repeat_with(letter)).take(bytes).collect()
}

/// How many requests are admitted before the first refusal.
fn admitted(mut request: impl FnMut(u64) -> u16) -> usize {
    (0..5_000).take_while(|number| request(*number) < 429).count()
}

fn fill(admin: &Client) -> f64 {
    admin.get("/api/status").json(200)["store_fill"].as_f64().unwrap()
}

#[test]
fn empty_posts_from_a_home_line_cost_only_that_line_and_raise_an_alert() {
    let site = site_with("");
    let from = |number: u64| site.visitor_at(&format!("2001:db8:7:{:x}::1", number % 100));
    assert_eq!(admitted(|number| from(number).send("POST", "/api/shorten", "").status), 300);
    for number in 0..30 {
        let reply = from(number).shorten(URL);
        assert!(reply.refused(429, "rate_limited").contains("for your network is 300 a minute"));
        assert_eq!(reply.header("RateLimit"), Some("\"network-minute\";r=0;t=1"));
    }
    site.visitor_at("2001:db8:8::1").shorten(URL).json(201);
    let admin = site.admin();
    let alert = admin.get("/api/alerts").json(200)["alerts"][0].take();
    assert_eq!(
        json!([alert["rule"], alert["family"], alert["count"]]),
        json!(["flood", "2001:db8:7::/48", 31])
    );
    let network =
        json!({"client": "2001:db8:7::/48", "requests": 331, "refused": 31, "banned": false});
    assert_eq!(admin.get("/api/top-clients").json(200)["networks"], json!([network]));
}

#[test]
fn a_request_that_makes_no_link_costs_its_sender_and_nobody_else() {
    let site = site_with("limits = { anonymous.per_day = 3, all_anonymous.per_day = 1 }");
    let sender = site.visitor_at("192.0.2.1");
    let left = |body| {
        sender.send("POST", "/api/shorten", body).header("X-RateLimit-Remaining").map(String::from)
    };
    assert_eq!(
        ["{", "url=x", "url=a.example&title=t"].map(left),
        ["2", "1", "0"].map(|left| Some(left.into()))
    );
    sender.shorten(URL).refused(429, "rate_limited");
    site.visitor_at("192.0.2.2").shorten(URL).json(201);
}

#[test]
fn a_networks_limits_follow_an_addresss_unless_they_are_written() {
    let in_network =
        |site: &Site| admitted(|n| site.visitor_at(&format!("192.0.2.{n}")).shorten(URL).status);
    let site = site_with("limits.anonymous.per_minute = 2");
    assert_eq!(in_network(&site), 10);
    let in_wide_network =
        admitted(|n| site.visitor_at(&format!("192.0.{}.1", n + 3)).shorten(URL).status);
    assert_eq!(in_wide_network, 40);
    let site =
        site_with("limits = { anonymous.per_minute = 'off', anonymous_network.per_minute = 7 }");
    assert_eq!(in_network(&site), 7);
    site.clock.advance(Duration::from_secs(9));
    assert_eq!(in_network(&site), 1);
}

#[test]
fn bytes_are_counted_by_the_day_and_the_link_that_crosses_the_line_is_admitted() {
    let site =
        site_with("[limits]\nanonymous.bytes_per_day = '2500B'\ntiers.standard.per_day = 10");
    let (visitor, ada) = (site.visitor_at("192.0.2.1"), site.user("ada"));
    assert_eq!(admitted(|n| visitor.shorten(&noise(n, 1_000)).status), 3);
    let message = visitor.shorten(URL).refused(429, "rate_limited");
    assert!(message.contains("2.4 KiB a day") && message.contains("14h 30m"), "{message}");

    let path = format!("/api/links/{}", ada.create(json!({"url": noise(0, 1_000)})));
    assert_eq!(admitted(|n| ada.patch(&path, json!({"url": noise(n, 1_000)})).status), 5);
    ada.shorten(URL).refused(429, "rate_limited");
    ada.patch(&path, json!({"expires_in": "1h"})).json(200);
    site.clock.advance(Duration::from_hours(15));
    visitor.shorten(URL).json(201);
    ada.shorten(URL).json(201);
}

#[test]
fn a_standard_key_takes_at_most_a_fifth_of_the_smallest_store_in_a_day() {
    let site = site_with("");
    let ada = site.user("ada");
    let links = admitted(|number| {
        site.clock.advance(Duration::from_secs(1));
        ada.shorten(&noise(number, 16_000)).status
    });
    let message = ada.shorten(&noise(99, 16_000)).refused(429, "rate_limited");
    assert!(message.contains("share of the room"), "{message}");
    assert!((0.18..=0.2).contains(&fill(&site.admin())), "{links} links");
    site.user("bob").shorten(URL).json(201);
}

#[test]
fn long_urls_from_many_networks_take_little_of_the_room_in_a_day() {
    let site = site_with("");
    for number in 0..40 {
        site.visitor_at(&format!("198.{number}.0.1")).shorten(&noise(number, 2_048));
    }
    assert!((0.01..0.025).contains(&fill(&site.admin())));
    site.visitor_at("192.0.2.1").shorten(URL).json(201);
}

#[test]
fn expired_keyless_links_give_their_room_back_when_it_is_short_and_no_others_do() {
    let mut site = site_with(NO_LIMITS);
    let (visitor, admin) = (site.visitor(), site.admin());
    let brief = |url: String| json!({"url": url, "expires_in": "1h"});
    let early = visitor.create(brief(URL.into()));
    let taken_down = visitor.create(brief(format!("{URL}phish")));
    admin.post("/api/takedowns", json!({"code": taken_down})).json(200);
    let row =
        json!({"url": URL, "code": "theirs", "custom_code": false, "expires_at": "2031-03-14"});
    admin.post("/api/import", json!({"links": [row]})).json(200);
    let kept = [admin.create(brief(URL.into())), "theirs".into(), taken_down];
    let lasting = visitor.create(json!({"url": URL}));
    site.clock.advance(Duration::from_hours(24));
    visitor.shorten(URL).json(201);
    visitor.get(&format!("/{early}")).refused(410, "gone");

    admitted(|number| visitor.post("/api/shorten", brief(noise(number, 2_048))).status);
    visitor.shorten(&noise(0, 2_048)).refused(507, "store_full");
    site.restart();
    site.clock.advance(Duration::from_hours(2));
    let visitor = site.visitor();
    visitor.shorten(&noise(0, 2_048)).json(201);
    assert!(fill(&site.holder_of(&site.secret(json!({"name": "b", "admin": true})))) < 0.01);
    let status = |code: &String| visitor.get(&format!("/{code}")).status;
    assert_eq!(
        (kept.each_ref().map(status), status(&lasting), status(&early)),
        ([410; 3], 302, 404)
    );
}

#[test]
fn a_keyless_link_that_no_person_follows_in_time_expires() {
    let settings = "anonymous_unused_expires_in = '30d'\nredirect.max_age = '1h'\n";
    let mut site = site_with(&format!("{settings}{NO_LIMITS}"));
    let root = site.secret(json!({"name": "root", "admin": true}));
    let (visitor, admin) = (site.visitor(), site.holder_of(&root));
    let made = visitor.shorten(URL).json(201);
    assert_eq!(
        json!([made["expires_at"], made["unused_expires_at"]]),
        json!([null, "2031-04-13T09:30:00Z"])
    );
    let [followed, previewed, adopted] = [(); 3].map(|()| visitor.create(json!({"url": URL})));
    let keyed = admin.create(json!({"url": URL}));
    visitor.get(&format!("/{followed}"));
    let by_a_bot =
        visitor.with("User-Agent", "Slackbot 1.0").send("HEAD", &format!("/{previewed}"), "");
    assert_eq!(by_a_bot.header("Cache-Control"), Some("no-store"));
    admin.patch(&format!("/api/links/{adopted}"), json!({"expires_at": null})).json(200);
    let export = admin.get("/api/export");
    let rows: Vec<Value> = export.text().lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(json!([rows[0]["keyless"], rows[4]["keyless"]]), json!([true, null]));
    let moved = site_with(NO_LIMITS);
    moved.admin().post("/api/import", json!({"links": rows})).json(200);

    site.restart();
    for site in [&site, &moved] {
        site.clock.advance(Duration::from_hours(31 * 24));
        let status = |code: &String| site.visitor().get(&format!("/{code}")).status;
        assert_eq!([&followed, &previewed, &adopted, &keyed].map(status), [302, 410, 302, 302]);
    }
}

#[test]
fn a_full_queue_of_reports_drops_the_heaviest_reporters_newest_for_anyone_else() {
    let site = site_with("limits.reports = { per_minute = 'off', per_day = 'off' }");
    let admin = site.admin();
    let rows: Vec<_> = (0..140).map(|n| json!({"url": URL, "code": format!("c{n}")})).collect();
    admin.post("/api/import", json!({"links": rows})).json(200);
    let report = |address: &str, n: u64| {
        site.visitor_at(address).post("/api/reports", json!({"code": format!("c{n}")})).status
    };
    assert_eq!(admitted(|n| report(&format!("192.0.2.{}", n % 3), n)), 128);
    // Another network repeats the newest, and it then counts as that one's.
    assert_eq!(
        [report("198.51.100.1", 127), report("203.0.113.1", 130), report("192.0.2.9", 131)],
        [204; 3]
    );
    assert_eq!(report("192.0.2.1", 132), 507);
    let reports = admin.get("/api/reports").json(200)["reports"].take();
    let has = |code| reports.as_array().unwrap().iter().any(|report| report["code"] == code);
    assert_eq!(["c0", "c127", "c130", "c131", "c132"].map(has), [true, true, true, true, false]);
    // Repeating them all from a second network protects none.
    for n in 0..100 {
        report("2001:db8::1", n);
    }
    assert_eq!(report("2a00:1::1", 133), 204);
}

#[test]
fn top_counts_every_request_and_every_refusal() {
    let site = Site::with(&format!("{PUBLIC}{NO_LIMITS}"));
    for path in ["/healthz", "/readyz", "/-/style.css", "/favicon.ico", "/nothing"] {
        site.visitor_at("192.0.2.1").get(path);
    }
    let spammer = site.visitor_at("198.51.100.1");
    let statuses = (0..30).map(|n| spammer.shorten(&format!("https://paypa1-{n}.example/")).status);
    let throttled = statuses.filter(|status| *status == 429).count();
    assert!(throttled > 0);
    let clients = json!([
        {"client": "198.51.100.1", "requests": 30, "refused": throttled, "banned": false},
        {"client": "192.0.2.1", "requests": 5, "refused": 0, "banned": false},
    ]);
    assert_eq!(
        site.admin().get("/api/top-clients").json(200),
        json!({"clients": clients, "networks": []})
    );
}
