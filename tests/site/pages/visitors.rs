use std::time::Duration;

use serde_json::json;

use super::browser::{PLACE, assert_shows, between, error_of};
use crate::support::{NO_LIMITS, PUBLIC, Site};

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
fn the_form_asks_about_words_after_a_url_but_not_about_a_files_name() {
    let site = Site::open();
    let send = |url| site.browser().submit("/", &[("url", url)]);
    for (url, cause) in [
        ("https://example.com/a have a look at this", "words after"),
        ("https://example.com/a.pdf\u{a0}Thanks.", "words after"),
        ("https://example.com/?q=two words", "%20"),
        ("https://example.com/a or https://example.com/b.pdf", "two URLs"),
        ("https://example.com/ahttps://example.org/b", "two URLs"),
        ("example.com/watch?v=1http://example.org/", "two URLs"),
        ("https://example.com/a,https://example.org/b", "two URLs"),
        ("example.com/a example.org/b", "words after"),
        ("https://example.com/a via example.com", "words after"),
        ("https://example.com/a see you at 5.30", "words after"),
    ] {
        assert_shows(error_of(send(url).html(400), "url"), cause);
    }
    for url in [
        "https://example.com/Annual report.pdf",
        "https://example.com/Annual report (2).docx#page2",
        "https://example.com/Shared Documents/Forms",
        "https://example.com/?q=two words&page=2",
        "https://example.com/meeting notes.org",
        "https://example.com/disk 2.001",
        "https://example.com/web/2020/https://example.org/",
        "https://example.com/?all=https://example.org/a,https://example.org/b",
        "https://example.com/?note=see%20https://example.org/",
    ] {
        let made = send(url);
        let visit = site.visitor().get(&format!("/{}", between(made.next(), "made=", "&")[0]));
        assert_eq!(visit.header("location"), Some(&*url.replace(' ', "%20")));
    }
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
    let site = Site::with(&format!("{PUBLIC}anonymous_expires_in = '36h'"));
    assert_eq!(between(&site.browser().page("/"), ">after ", "<"), ["36 hours", "1 hour", "1 day"]);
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

#[test]
fn the_operators_contact_and_terms_are_on_every_visitors_page() {
    let abuse = "[abuse]\ncontact = 'abuse@sho.rt'\nterms_url = 'https://sho.example/terms'";
    let site = Site::with(&format!("{PUBLIC}{abuse}\nwarning_page = 'anonymous'"));
    let private = Site::with(&format!("public = false\n{abuse}"));
    let code = site.visitor().create(json!({"url": PLACE}));
    let paths = ["/".into(), format!("/{code}"), format!("/{code}+"), "/missing".into()];
    let replies = paths.map(|path| site.browser().get(&path));
    for reply in replies.iter().chain([&private.browser().get("/")]) {
        assert_shows(reply.text(), "<a href=\"mailto:abuse@sho.rt\">abuse@sho.rt</a>");
        assert_shows(reply.text(), "<a href=\"https://sho.example/terms\">Terms");
    }
    site.reload(&format!("{PUBLIC}[abuse]\ncontact = 'https://sho.example/write'")).unwrap();
    let page = site.browser().page("/");
    assert_shows(&page, "<a href=\"https://sho.example/write\">Contact</a>");
    assert!(!page.contains("Terms"));
}

#[test]
fn a_link_that_has_ended_can_be_reported_and_a_blocked_one_claims_no_report() {
    let site = Site::with(&format!("{PUBLIC}{NO_LIMITS}reports.per_minute = 'off'"));
    let (admin, browser) = (site.admin(), site.browser());
    admin.create(json!({"url": PLACE, "code": "old", "expires_in": "1h"}));
    admin.create(json!({"url": PLACE, "code": "spent", "max_clicks": 1}));
    browser.get("/spent");
    site.clock.advance(Duration::from_hours(2));
    let mut thanks = String::new();
    for code in ["old", "spent"] {
        let report =
            |reason: &str| browser.submit("/-/report", &[("code", code), ("reason", reason)]);
        thanks = report("Phishing").next().into();
        for (reply, status, text) in [
            (browser.get(&format!("/{code}")), 410, "Send report"),
            (browser.get(&format!("/{code}+")), 410, "Send report"),
            (report(&"x".repeat(501)), 400, "xx</textarea>"),
            (browser.get(&thanks), 410, "Thank you"),
        ] {
            assert_shows(reply.html(status), text);
            assert!(!reply.text().contains("example.com"));
        }
        site.visitor().get(&format!("/{code}+")).refused(410, "gone");
    }
    assert_eq!(admin.get("/api/reports").json(200)["reports"].as_array().unwrap().len(), 2);

    admin.post("/api/blocklist", json!({"domain": "example.com"})).json(201);
    let report = browser.submit("/-/report", &[("code", "old")]);
    for reply in [report, browser.get("/old"), browser.get(&thanks)] {
        assert_shows(reply.html(410), "has been blocked");
        assert!(!reply.text().contains("report"), "{}", reply.text());
    }
}

#[test]
fn a_page_claims_only_what_a_form_has_just_done() {
    let site = Site::open();
    let browser = site.browser();
    site.admin().create(json!({"url": PLACE, "code": "other"}));
    let made = browser.submit("/", &[("url", PLACE)]).next().to_owned();
    let code = between(&made, "made=", "&")[0];
    let reported = browser.submit("/-/report", &[("code", code)]).next().to_owned();
    let claims = [(&made, "is ready"), (&reported, "Thank you")];
    for (address, claim) in claims {
        assert_shows(&browser.page(address), claim);
        let (by_hand, receipt) = address.split_once("&receipt=").unwrap();
        let later = format!("{by_hand}&receipt=9{receipt}");
        for forged in [by_hand, &address.replace(code, "other"), &later] {
            assert!(!browser.page(forged).contains(claim), "{forged}");
        }
    }
    site.clock.advance(Duration::from_mins(16));
    assert!(claims.iter().all(|(address, claim)| !browser.page(address).contains(claim)));
    assert_shows(&browser.page(&made), &format!("href=\"/{code}+\""));
}

#[test]
fn a_plus_at_the_very_end_previews_unless_the_query_is_the_destinations() {
    let site = Site::open();
    let (admin, browser) = (site.admin(), site.browser());
    admin.create(json!({"url": PLACE, "code": "p"}));
    admin.create(json!({"url": "https://example.com/?a#b", "code": "q", "forward_query": true}));
    for path in ["/p+.", "/p+%20", "/p%2B)", "/p.+", "/p?utm_source=x+", "/P?x=1+."] {
        assert_shows(&browser.page(path), ">https://example.com/place<");
    }
    assert_eq!(admin.get("/api/links/p").json(200)["clicks"], 0);
    assert_eq!(site.visitor().get("/p?x=1+").header("location"), Some(PLACE));
    assert_eq!(browser.get("/q?x=1+").header("location"), Some("https://example.com/?a&x=1+#b"));
    let page = browser.page("/q+?x=1");
    assert_shows(&page, ">https://example.com/?a&#38;x=1#b<");
    assert_shows(&page, "href=\"/q?x=1\"");
}

#[test]
fn a_stranger_is_told_of_no_command_and_no_setting() {
    let site = Site::with(&format!("{PUBLIC}[abuse]\nallowed_domains = ['good.example']"));
    let stranger = site.browser().with("X-Forwarded-For", "192.0.2.1");
    assert_shows(&site.browser().page("/admin/sign-in"), "linklet key create");
    let replies = [
        (stranger.get("/admin/sign-in"), 200),
        (stranger.get("/api/links"), 401),
        (stranger.submit("/", &[("url", "other.example")]), 403),
    ];
    for (reply, status) in replies {
        assert_eq!(reply.status, status);
        assert!(!reply.text().contains("key create") && !reply.text().contains("allowed_domains"));
    }
}

#[test]
fn an_oversized_paste_gets_a_page_and_a_program_gets_json() {
    let site = Site::open();
    let send = |path, accept| {
        let head = format!("POST {path} HTTP/1.1\r\nHost: a\r\nAccept: {accept}\r\n");
        site.raw(format!("{head}Content-Length: 200000\r\n\r\nurl=").as_bytes())
    };
    let page = send("/", "text/html,*/*");
    assert!(page.starts_with("HTTP/1.1 413") && page.contains("Content-Type: text/html"), "{page}");
    assert_shows(&page, "<h1>That is too long</h1>");
    for json in [send("/", "*/*"), send("/api/shorten", "text/html")] {
        assert_shows(&json, "\"error\":\"too_large\"");
    }
}
