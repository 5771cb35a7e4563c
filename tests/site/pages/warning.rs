//! The page before a flagged or keyless link.

use serde_json::json;

use super::browser::{PLACE, assert_shows, between};
use crate::support::{Client, NO_LIMITS, PUBLIC, Site};

fn settings(warning_page: &str) -> String {
    let redirect = "[redirect]\nstatus = 301\nmax_age = '1h'";
    format!("{PUBLIC}{NO_LIMITS}{redirect}\n[abuse]\nwarning_page = '{warning_page}'")
}

fn import(admin: &Client, link: serde_json::Value) {
    assert_eq!(admin.post("/api/import", json!({"links": [link]})).json(200)["imported"], 1);
}

#[test]
fn the_setting_chooses_the_links_and_spares_the_operators_own() {
    let site = Site::open();
    let admin = site.admin();
    let strangers = site.visitor().create(json!({"url": PLACE}));
    admin.patch(&format!("/api/links/{strangers}"), json!({"tags": ["odd"]})).json(200);
    import(&admin, json!({"url": PLACE, "code": "unmarked", "custom_code": false}));
    let keyed = admin.create(json!({"url": PLACE, "expires_in": "1h"}));
    import(&admin, json!({"url": PLACE, "code": "flagged", "flagged": true}));
    import(&admin, json!({"url": PLACE, "code": "moved"}));
    import(&admin, json!({"url": PLACE, "code": "titled", "custom_code": false, "title": "T"}));
    import(&admin, json!({"url": "https://example.com/listed"}));
    let listed = admin.get("/api/links?q=listed").json(200)["links"][0]["code"].take();
    let codes =
        ["flagged", &strangers, "unmarked", &keyed, "moved", "titled", listed.as_str().unwrap()];
    for (warning_page, warned) in [("off", 0), ("flagged", 1), ("anonymous", 3)] {
        site.reload(&settings(warning_page)).unwrap();
        for (place, code) in codes.iter().enumerate() {
            let status = site.browser().get(&format!("/{code}")).status;
            assert_eq!(status, if place < warned { 200 } else { 301 }, "{warning_page}: {code}");
        }
    }
}

#[test]
fn only_continue_is_a_click_and_it_keeps_the_query_and_the_referrer() {
    let site = Site::with(&settings("flagged"));
    let admin = site.admin();
    import(&admin, json!({"url": PLACE, "code": "f", "flagged": true, "forward_query": true}));
    let reply = site.browser().with("Referer", "https://news.example/a").get("/f?a=b+c");
    assert_eq!(reply.header("cache-control"), Some("no-store"));
    assert!(!reply.header("content-security-policy").unwrap().contains("form-action"));
    let page = reply.html(200);
    for text in ["https://example.com/place?a=b+c<", ">Continue<", "Report this link"] {
        assert_shows(page, text);
    }
    assert_eq!(admin.get("/api/links/f").json(200)["clicks"], 0);

    let form = [("referer", between(page, "name=\"referer\" value=\"", "\"")[0])];
    let browser =
        site.browser().with("Origin", "https://sho.rt").with("Referer", "https://sho.rt/");
    let reply = browser.submit(between(page, "action=\"", "\"")[0], &form);
    assert_eq!(reply.next(), "https://example.com/place?a=b+c");
    assert_eq!(reply.header("cache-control"), Some("no-store"));
    let stats = admin.get("/api/links/f/stats").json(200);
    assert_eq!((&stats["clicks"], &stats["bot_clicks"]), (&json!(1), &json!(0)));
    assert_eq!(stats["referrers"], json!([{"host": "news.example", "clicks": 1}]));
}

#[test]
fn no_address_agent_or_other_sites_form_skips_the_warning() {
    let site = Site::with(&settings("anonymous"));
    let path = format!("/{}", site.visitor().create(json!({"url": PLACE})));
    let browser = site.browser();
    for reply in [
        site.visitor().get(&path),
        site.visitor().send("HEAD", &path, ""),
        browser.with("User-Agent", "Slackbot 1.0").get(&path),
        browser.with("Sec-Fetch-Site", "same-origin").get(&format!("{path}.?referer=&continue=1")),
        browser.with("Sec-Fetch-Site", "cross-site").submit(&path, &[]),
        browser.with("Sec-Fetch-Site", "same-site").submit(&path, &[]),
        browser.with("Origin", "null").submit(&path, &[]),
        browser.with("Origin", "https://spam.example").submit(&path, &[]),
    ] {
        assert_eq!((reply.status, reply.header("location")), (200, None));
    }
    assert_eq!(site.admin().get(&format!("/api/links{path}")).json(200)["clicks"], 0);
}

#[test]
fn a_limited_link_or_a_preview_has_one_page_before_the_destination() {
    let site = Site::with(&settings("flagged"));
    import(&site.admin(), json!({"url": PLACE, "code": "once", "flagged": true, "max_clicks": 1}));
    let scanner = site.browser().with("User-Agent", "Slackbot 1.0");
    for page in [site.browser().page("/once"), scanner.page("/once"), scanner.page("/once+")] {
        assert_eq!(between(&page, "action=\"", "\"")[0], "/once");
        assert!(!page.contains("example.com"));
    }
    assert_eq!(scanner.submit("/once", &[]).next(), PLACE);
    assert_shows(scanner.submit("/once", &[]).html(410), "used up");
}
