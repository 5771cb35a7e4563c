use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{NO_LIMITS, PUBLIC, Site, in_parallel};

const PLACE: &str = "https://example.com/p";
const CURL: &str = "curl/8.5.0";
const SLACK: &str = "Slackbot-LinkExpanding 1.0";

/// The status, the `Location` and the link's clicks after one visit to a new link.
fn visit(site: &Site, mut link: Value, request: &str, agent: &str) -> (u16, Option<String>, u64) {
    let owner = site.user(&format!("owner {}", fastrand::u64(..)));
    link.as_object_mut().unwrap().entry("url").or_insert(PLACE.into());
    let code = owner.create(link).replace('/', "%2F").replace('é', "%C3%A9");
    let (method, path) = request.split_once(' ').unwrap();
    let reply = site.visitor().with("User-Agent", agent).send(method, path, "");
    let clicks = owner.get(&format!("/api/links/{code}")).json(200)["clicks"].as_u64().unwrap();
    assert_eq!(owner.delete(&format!("/api/links/{code}")).status, 204);
    assert!(reply.status != 200 || !reply.text().contains("example.com"));
    (reply.status, reply.header("location").map(String::from), clicks)
}

#[test]
fn a_link_is_found_as_people_type_and_paste_it() {
    let site = Site::open();
    for (code, request) in [
        ("promo", "GET /promo"),
        ("promo", "GET /promo/"),
        ("promo", "GET /promo)."),
        ("promo", "GET /promo%20"),
        ("promo", "GET /promo%E2%80%8B"),
        ("promo", "GET /promo%E3%80%82%C2%A0"),
        ("promo", "GET /promo%22%3E"),
        ("promo", "GET /Promo"),
        ("promo", "GET /promo?fbclid=x"),
        ("café", "GET /caf%C3%A9"),
        ("café", "GET /Cafe%CC%81!"),
        ("café", "GET /CAF%C3%89"),
        ("café", "GET /CAFE%CC%81."),
        ("docs/v1.2", "GET /docs/v1.2"),
    ] {
        let seen = visit(&site, json!({"code": code}), request, CURL);
        assert_eq!(seen, (302, Some(PLACE.into()), 1), "{request}");
    }
}

#[test]
fn a_head_request_and_a_preview_fetcher_are_redirected_but_are_no_clicks() {
    let site = Site::open();
    for (request, agent) in [("HEAD /promo", CURL), ("GET /promo", SLACK)] {
        let seen = visit(&site, json!({"code": "promo"}), request, agent);
        assert_eq!(seen, (302, Some(PLACE.into()), 0), "{request}");
    }
}

#[test]
fn a_scanner_neither_spends_nor_learns_a_one_time_link_but_its_button_does() {
    let site = Site::open();
    let once = || json!({"code": "promo", "max_clicks": 1});
    let telegram = "TelegramBot (like TwitterBot)";
    assert_eq!(visit(&site, once(), "GET /promo", telegram), (200, None, 0));
    assert_eq!(visit(&site, once(), "HEAD /promo", CURL), (200, None, 0));
    assert_eq!(visit(&site, once(), "POST /promo", telegram), (303, Some(PLACE.into()), 1));
}

#[test]
fn a_browsers_prefetch_is_no_click_spends_nothing_and_is_not_kept() {
    let site = Site::with(&format!("{PUBLIC}{NO_LIMITS}[redirect]\nmax_age = '1h'"));
    let admin = site.admin();
    admin.create(json!({"url": PLACE, "code": "once", "max_clicks": 1}));
    admin.create(json!({"url": PLACE, "code": "often"}));
    for (name, purpose) in [
        ("Sec-Purpose", "prefetch;prerender"),
        ("Purpose", "prefetch"),
        ("X-Moz", "prefetch"),
        ("X-Purpose", "preview"),
    ] {
        for (code, location) in [("once", None), ("often", Some(PLACE))] {
            let reply = site.visitor().with(name, purpose).get(&format!("/{code}"));
            assert_eq!(reply.header("location"), location, "{name}");
            assert_eq!(reply.header("cache-control"), Some("no-store"));
            assert_eq!(admin.get(&format!("/api/links/{code}")).json(200)["clicks"], 0);
        }
    }
    assert_eq!(site.visitor().get("/once").header("location"), Some(PLACE));
}

#[test]
fn a_query_is_forwarded_byte_for_byte_before_the_fragment() {
    let link = json!({"code": "q", "url": "https://example.com/?a=1#top", "forward_query": true});
    let (_, location, _) = visit(&Site::open(), link, "GET /q?Some%20Name=x+y", CURL);
    assert_eq!(location.unwrap(), "https://example.com/?a=1&Some%20Name=x+y#top");
}

#[test]
fn a_generated_code_is_not_found_in_another_case() {
    let site = Site::open();
    let code = site.visitor().create(json!({"url": PLACE}));
    let other_case =
        [code.to_uppercase(), code.to_lowercase()].into_iter().find(|other| *other != code);
    let path = format!("/{}", other_case.unwrap_or("missing".into()));
    site.visitor().get(&path).refused(404, "not_found");
    site.visitor().get("/%FF%00").refused(404, "not_found");
}

#[test]
fn codes_that_differ_by_a_case_outside_ascii_are_each_served_and_a_third_is_not_guessed() {
    let mut site = Site::open();
    let ada = site.user("ada");
    for code in ["été", "ÉTÉ"] {
        ada.create(json!({"url": format!("https://example.com/{}", code == "été"), "code": code}));
    }
    ada.post("/api/shorten", json!({"url": PLACE, "code": "éTé"})).refused(409, "code_taken");
    site.restart();
    let location = |path| site.visitor().get(path).header("location").map(String::from);
    for (path, is_small) in
        [("/%C3%A9t%C3%A9", true), ("/%C3%A9T%C3%A9", true), ("/%C3%89T%C3%89", false)]
    {
        assert_eq!(location(path), Some(format!("https://example.com/{is_small}")));
    }
    assert_eq!(location("/%C3%89t%C3%A9"), None);
    site.admin().delete("/api/links/%C3%89T%C3%89");
    assert_eq!(location("/%C3%89t%C3%A9").unwrap(), "https://example.com/true");
}

#[test]
fn max_clicks_lets_exactly_that_many_of_a_crowd_through() {
    let mut site =
        Site::with(&format!("{PUBLIC}[redirect]\nstatus = 301\nmax_age = '1h'\n{NO_LIMITS}"));
    site.user("ada").create(json!({"url": PLACE, "code": "five", "max_clicks": 5}));
    let visitor = site.visitor();
    let replies = in_parallel(100, || visitor.get("/five"));
    let count = |status| replies.iter().filter(|reply| reply.status == status).count();
    assert_eq!((count(302), count(410)), (5, 95));
    assert!(replies.iter().all(|reply| reply.header("cache-control") == Some("no-store")));
    site.restart();
    site.visitor().get("/five").refused(410, "gone");
}

#[test]
fn a_link_works_through_its_day_of_expiry_and_no_cache_outlasts_it() {
    let site = Site::with(&format!("{PUBLIC}[redirect]\nstatus = 308\nmax_age = '1h'"));
    let ada = site.user("ada");
    ada.create(json!({"url": PLACE, "code": "today", "expires_at": "2031-03-14"}));
    let reply = site.visitor().get("/today");
    assert_eq!((reply.status, reply.header("cache-control")), (308, Some("public, max-age=3600")));
    site.clock.advance(Duration::from_mins(14 * 60 + 29));
    assert_eq!(site.visitor().get("/today").header("cache-control"), Some("public, max-age=59"));
    site.clock.advance(Duration::from_mins(1));
    site.visitor().get("/today").refused(410, "gone");
    assert_eq!(ada.get("/api/links/today").json(200)["state"], "expired");
    ada.post("/api/shorten", json!({"url": PLACE, "code": "today"})).refused(409, "code_taken");
}

#[test]
fn an_unknown_code_can_lead_to_a_page_of_the_operators() {
    let site = Site::with("[redirect]\nstatus = 301\nnot_found = 'https://example.com/'");
    let reply = site.visitor().get("/missing");
    assert_eq!((reply.status, reply.header("location")), (302, Some("https://example.com/")));
    site.visitor().get("/api/missing").refused(404, "not_found");
}

#[test]
fn links_and_routes_sit_under_the_base_path() {
    let site = Site::with("public = true\nbase_url = 'https://example.com/s/'");
    let link = site.visitor().post("/s/api/shorten", json!({"url": PLACE})).json(201);
    let code = link["code"].as_str().unwrap();
    assert_eq!(link["short_url"], format!("https://example.com/s/{code}"));
    let status = |path: &str| site.visitor().get(path).status;
    assert_eq!(status(&format!("/s/{code}")), 302);
    assert_eq!([status(&format!("/{code}")), status(&format!("/s{code}"))], [404, 404]);
    assert_eq!(["/s/healthz", "/healthz", "/s/readyz", "/s/robots.txt"].map(status), [200; 4]);
}

#[test]
fn a_wrong_method_is_told_the_right_ones() {
    let site = Site::open();
    for (method, path, allowed) in [
        ("GET", "/api/shorten", "POST"),
        ("PUT", "/api/links/a", "GET, HEAD, PATCH, DELETE"),
        ("DELETE", "/promo", "GET, HEAD, POST"),
    ] {
        let reply = site.visitor().send(method, path, "");
        reply.refused(405, "method_not_allowed");
        assert_eq!(reply.header("allow"), Some(allowed));
    }
}

#[test]
fn statistics_count_days_referrers_and_bots_and_outlive_a_restart() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "ada"}));
    site.holder_of(&secret).create(json!({"url": PLACE, "code": "p"}));
    let reader = site.visitor().with("Referer", "https://news.example/item?id=1");
    reader.get("/p");
    site.clock.advance(Duration::from_hours(24));
    reader.get("/p");
    site.visitor().get("/p");
    site.visitor().with("User-Agent", SLACK).get("/p");
    site.restart();
    let stats = site.holder_of(&secret).get("/api/links/p/stats").json(200);
    assert_eq!((&stats["clicks"], &stats["bot_clicks"]), (&json!(3), &json!(1)));
    let days = json!([{"date": "2031-03-14", "clicks": 1}, {"date": "2031-03-15", "clicks": 2}]);
    assert_eq!(stats["days"], days);
    assert_eq!(stats["referrers"], json!([{"host": "news.example", "clicks": 2}]));
    assert_eq!(stats["since"], "2031-03-14T09:30:00Z");
}
