use std::time::Duration;

use serde_json::json;

use super::browser::{PLACE, assert_shows, between, error_of};
use crate::support::{PUBLIC, Site};

#[test]
fn the_front_page_makes_a_link_and_shows_it_with_its_qr_code() {
    let site = Site::open();
    let page = site.browser().submit_and_follow("/", &[("url", PLACE), ("expires_in", "3600s")]);
    let path = between(&page, "data-copy=\"https://sho.rt", "\"")[0];
    assert_eq!(site.visitor().get(path).header("location"), Some(PLACE));
    assert_shows(&page, "Works until 14 Mar 2031, 10:30 UTC");
    let picture = site.browser().get(between(&page, "<img src=\"", "\"")[1]);
    assert_eq!(picture.body, site.admin().get(&format!("/api/links{path}/qr.svg")).body);
}

#[test]
fn a_refused_address_stays_in_its_field_beside_the_cause() {
    let reply = Site::open().browser().submit("/", &[("url", "ftp://example.com")]);
    assert_shows(error_of(reply.html(400), "url"), "not accepted");
    assert_shows(reply.text(), "value=\"ftp://example.com\"");
}

#[test]
fn the_form_and_the_api_share_one_limit() {
    let site = Site::with(&format!("{PUBLIC}[limits.anonymous]\nper_minute = 2"));
    site.visitor().shorten(PLACE).json(201);
    site.browser().submit("/", &[("url", PLACE)]).next();
    let reply = site.browser().submit("/", &[("url", PLACE)]);
    assert_shows(error_of(reply.html(429), "url"), "try again in 30s");
    assert_eq!(reply.header("retry-after"), Some("30"));
    site.visitor().shorten(PLACE).refused(429, "rate_limited");
}

#[test]
fn no_expiry_is_offered_beyond_the_operators_longest() {
    let site = Site::with(&format!("{PUBLIC}anonymous_expires_in = '7d'"));
    let page = site.browser().page("/");
    let choices = between(&page, ">after ", "</option>");
    assert_eq!(choices, ["7 days", "1 hour", "1 day"]);
    assert!(!page.contains("never"));
}

#[test]
fn a_private_instance_says_so_and_shortens_only_for_those_signed_in() {
    let site = Site::with("public = false");
    let page = site.browser().page("/");
    assert_shows(&page, "is private");
    assert_shows(&page, "href=\"/admin/sign-in\"");
    assert_shows(site.browser().submit("/", &[("url", PLACE)]).html(401), "is private");
    let (browser, program) = site.member("ada", false);
    browser.submit("/", &[("url", PLACE)]).next();
    assert_eq!(program.get("/api/links").json(200)["links"][0]["owner"], "ada");
}

#[test]
fn a_local_trial_shortens_for_this_machine_alone() {
    let site = Site::with("");
    let own = site.browser().with("Origin", &format!("http://{}", site.address()));
    assert_shows(&own.submit_and_follow("/", &[("url", PLACE)]), "local trial");
    let forwarded = site.browser().with("X-Forwarded-For", "203.0.113.9");
    assert_shows(forwarded.submit("/", &[("url", PLACE)]).html(401), "is private");
}

#[test]
fn a_preview_shows_the_destination_in_punycode_and_is_no_click() {
    let site = Site::open();
    let ada = site.user("ada");
    ada.create(json!({"url": "https://аpple.example/", "code": "a/café", "title": "Secret plan"}));
    for path in ["/a/caf%C3%A9+", "/A/caf%C3%A9%2B"] {
        let page = site.browser().page(path);
        assert_shows(&page, "https://xn--pple-43d.example/");
        assert!(!page.contains("Secret plan"));
    }
    assert_eq!(ada.get("/api/links/a%2Fcaf%C3%A9").json(200)["clicks"], 0);
}

#[test]
fn no_visitors_page_gives_away_a_limited_or_stopped_links_destination() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": PLACE, "code": "once", "max_clicks": 1}));
    admin.create(json!({"url": format!("{PLACE}/down"), "code": "down"}));
    admin.post("/api/takedowns", json!({"code": "down"})).json(200);
    let bot = site.browser().with("User-Agent", "Slackbot 1.0");
    let long = "x".repeat(501);
    for (reply, status) in [
        (bot.get("/once"), 200),
        (bot.get("/once+"), 200),
        (bot.get("/?made=once"), 200),
        (bot.submit("/-/report", &[("code", "once"), ("reason", &long)]), 400),
        (bot.get("/down+"), 410),
        (bot.get("/?made=down"), 200),
    ] {
        assert!(!reply.html(status).contains("example.com/place"), "{}", reply.text());
    }
}

#[test]
fn a_report_reaches_the_queue_within_its_limit() {
    let site = Site::with(&format!("{PUBLIC}[limits.reports]\nper_minute = 1"));
    let admin = site.admin();
    admin.create(json!({"url": PLACE, "code": "café"}));
    let form = [("code", "café"), ("reason", "It asks\r\nfor cards")];
    assert_shows(&site.browser().submit_and_follow("/-/report", &form), "Thank you");
    let again = site.browser().submit("/-/report", &form);
    assert_shows(error_of(again.html(429), "reason"), "Too many requests");
    assert_shows(again.text(), "for cards</textarea>");
    let report = &admin.get("/api/reports").json(200)["reports"][0];
    assert_eq!((&report["count"], &report["reason"]), (&json!(1), &json!("It asks\nfor cards")));
}

#[test]
fn a_browser_is_told_what_happened_in_a_page_and_a_program_in_json() {
    let site = Site::with(&format!("{PUBLIC}[limits.redirect]\nper_second = 3"));
    site.user("ada").create(json!({"url": PLACE, "code": "old", "expires_in": "1h"}));
    site.clock.advance(Duration::from_hours(2));
    let browser = site.browser();
    assert_shows(browser.get("/missing").html(404), "no such link");
    assert_shows(browser.get("/old").html(410), "has expired");
    site.visitor().get("/old").refused(410, "gone");
    let throttled = browser.get("/old");
    assert_shows(throttled.html(429), "try again in 1s");
    assert_eq!(throttled.header("retry-after"), Some("1"));
    assert_shows(browser.get("/admin/missing").html(404), "no such page");
    browser.get("/api/links").refused(401, "unauthorized");
}

#[test]
fn a_throttled_visitor_still_gets_the_assets_and_may_keep_them() {
    let site = Site::with(&format!("{PUBLIC}[limits.other]\nper_second = 1"));
    let browser = site.browser();
    browser.page("/");
    let refusal = browser.get("/");
    let stylesheet = browser.get(between(refusal.html(429), "\"stylesheet\" href=\"", "\"")[0]);
    assert_eq!(stylesheet.header("cache-control"), Some("public, max-age=31536000, immutable"));
    let stale = browser.get("/-/style.css?v=0");
    assert_eq!(stale.header("cache-control"), Some("public, max-age=3600"));
    assert_eq!(browser.get("/favicon.ico").header("content-type"), Some("image/x-icon"));
}
