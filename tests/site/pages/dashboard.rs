use std::time::Duration;

use serde_json::json;

use super::browser::{PLACE, assert_shows, between, error_of};
use crate::support::{Client, PUBLIC, Site};

fn listed_codes(page: &str) -> Vec<&str> {
    between(page, "<a href=\"/admin/link?code=", "\"")
}

fn status_of(site: &Site, code: &str) -> u16 {
    site.visitor().get(&format!("/{code}")).status
}

fn totals(browser: &Client, window: &str) -> String {
    let page = browser.page(&format!("/admin/live?window={window}"));
    between(&page, "</span> <strong>", "</strong>").join(" ")
}

#[test]
fn the_overview_charts_each_window_and_ranks_the_busiest_clients() {
    let site = Site::with(&format!("{PUBLIC}[limits.redirect]\nper_second = 5"));
    let (browser, program) = site.member("root", true);
    program.create(json!({"url": PLACE, "code": "p"}));
    for _ in 0..7 {
        site.visitor_at("203.0.113.9").get("/p");
    }
    let page = browser.page("/admin");
    let first = between(&page, "<tr><th scope=\"row\">", "</tr>")[0];
    assert_shows(first, "203.0.113.9");
    assert_shows(first, ">7</td>");
    assert_shows(first, "refused\">2</td>");
    assert_eq!(totals(&browser, "5m"), "5 1 2");
    site.clock.advance(Duration::from_mins(6));
    assert_eq!([totals(&browser, "5m"), totals(&browser, "1h")], ["0 0 0", "5 1 2"]);
}

#[test]
fn a_banner_names_a_proxy_that_is_not_trusted() {
    let site = Site::with("public = true");
    let (browser, _) = site.member("root", true);
    assert!(!browser.page("/admin").contains("trusted_proxies"));
    site.visitor_at("203.0.113.9").get("/healthz");
    assert_shows(&browser.page("/admin"), "<code>\"127.0.0.1\"</code> to <code>trusted_proxies");
}

#[test]
fn a_banner_says_when_storage_is_failing() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    assert!(!browser.page("/admin").contains("Storage is failing"));
    // A checkpoint starts the journal's next file, and can't while a folder has its name.
    let obstacle = site.folder.path().join("data/journal-0000000002");
    std::fs::create_dir(&obstacle).unwrap();
    program.post("/api/checkpoint", json!({})).refused(503, "storage_unavailable");
    let page = browser.page("/admin");
    std::fs::remove_dir(&obstacle).unwrap();
    assert_shows(&page, "Storage is failing");
}

#[test]
fn every_empty_view_says_what_to_do_first() {
    let site = Site::open();
    assert_shows(&site.browser().page("/admin/sign-in"), "no key yet");
    let (browser, _) = site.member("root", true);
    for (path, advice) in [
        ("/admin", "Make the first link"),
        ("/admin/links", "Paste an address above"),
        ("/admin/links?q=none", "see all links"),
        ("/admin/abuse", "Visitors report a link from its preview"),
        ("/admin/abuse", "Enter a domain to block it"),
        ("/admin/keys", "a key of its own"),
        ("/admin/stats", "Share a link"),
    ] {
        assert_shows(&browser.page(path), advice);
    }
    assert_shows(&browser.submit_and_follow("/admin/new", &[("url", PLACE)]), "Share the link");
}

#[test]
fn the_form_sets_every_field_and_puts_each_error_beside_its_own() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    let mut form = [
        ("url", PLACE),
        ("code", "a/b"),
        ("title", "Menu"),
        ("tags", "food, print"),
        ("expires_at", "2031-04-01"),
        ("max_clicks", "9"),
        ("forward_query", "true"),
    ];
    assert_shows(&browser.submit_and_follow("/admin/new", &form), "Your short link is ready");
    let link = program.get("/api/links/a%2Fb").json(200);
    let fields = ["title", "tags", "expires_at", "max_clicks", "forward_query"].map(|f| &link[f]);
    assert_eq!(json!(fields), json!(["Menu", ["food", "print"], "2031-04-01T23:59:59Z", 9, true]));
    error_of(browser.submit("/admin/new", &form).html(409), "code");
    form[1].1 = "";
    let long = "x".repeat(501);
    for (index, wrong) in ["ftp://a", "api", &long, &long, "2030-01-01", "0"].iter().enumerate() {
        let mut form = form;
        form[index].1 = wrong;
        let reply = browser.submit("/admin/new", &form);
        assert!(!error_of(reply.html(400), form[index].0).contains('_'));
        assert_shows(reply.text(), &format!("value=\"{wrong}\""));
    }
}

#[test]
fn an_edit_keeps_what_the_form_cannot_show() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    let link = json!({
        "url": PLACE, "code": "p", "title": "two\nlines", "tags": ["a,b"], "expires_in": "1h",
    });
    let mut expected = program.post("/api/shorten", link).json(201);
    site.clock.advance(Duration::from_hours(48));
    let page = browser.page("/admin/link?code=p");
    let shown = |name| (name, between(&page, &format!("name=\"{name}\" value=\""), "\"")[0]);
    let mut form = ["url", "code", "title", "tags", "expires_at", "max_clicks"].map(shown);
    form[0].1 = "https://example.org/";
    assert_shows(&browser.submit_and_follow("/admin/link?code=p", &form), "saved");
    (expected["url"], expected["state"]) = ("https://example.org/".into(), "expired".into());
    assert_eq!(program.get("/api/links/p").json(200), expected);
}

#[test]
fn a_links_page_shows_its_days_and_referrers() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    program.create(json!({"url": PLACE, "code": "p"}));
    site.visitor().get("/p");
    site.clock.advance(Duration::from_hours(48));
    for _ in 0..2 {
        site.visitor().with("Referer", "https://news.example/item").get("/p");
    }
    let page = browser.page("/admin/link?code=p");
    let days = between(&page, "\"><title>", "</title>");
    assert_eq!(days[27..], ["Fri 14 Mar: 1 click", "Sat 15 Mar: 0 clicks", "Sun 16 Mar: 2 clicks"]);
    assert_shows(&page, "news.example</bdi> <b>2</b> <small>67%<");
}

#[test]
fn a_report_is_dismissed_or_taken_down_in_one_step_and_that_can_be_undone() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    for code in ["fine", "bad"] {
        program.create(json!({"url": format!("{PLACE}/{code}"), "code": code}));
        site.visitor().post("/api/reports", json!({"code": code}));
    }
    let page = browser.submit_and_follow("/admin/abuse/dismiss", &[("code", "fine")]);
    assert_eq!(listed_codes(&page), ["bad"]);
    let page = browser.submit_and_follow("/admin/abuse/takedown", &[("code", "bad")]);
    assert_shows(&page, "No open reports");
    assert_shows(&page, ">Undo<");
    assert_eq!([status_of(&site, "fine"), status_of(&site, "bad")], [302, 410]);
    browser.submit_and_follow("/admin/abuse/takedown", &[("code", "bad"), ("undo", "true")]);
    assert_eq!(status_of(&site, "bad"), 302);
}

#[test]
fn an_alert_lists_its_links_and_takes_them_down() {
    let site = Site::open();
    let (browser, _) = site.member("root", true);
    for number in 0..6 {
        site.visitor_at("203.0.113.9").shorten(&format!("usps-{number}.example")).json(201);
    }
    assert_shows(&browser.page("/admin/abuse"), "sent links to look-alike domains");
    let page = browser.page("/admin/abuse/alert?id=1");
    let statuses = || listed_codes(&page).iter().map(|code| status_of(&site, code)).collect();
    let before: Vec<_> = statuses();
    let done = browser.submit_and_follow("/admin/abuse/takedown", &[("alert", "1")]);
    assert_shows(&done, "Took down 6 links");
    assert_eq!((before, statuses()), (vec![302; 6], vec![410; 6]));
}

#[test]
fn a_takedown_with_twins_is_counted_first_and_undone_from_the_record() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    for code in ["a", "b"] {
        program.create(json!({"url": PLACE, "code": code}));
    }
    let page = browser.submit_and_follow("/admin/abuse/takedown", &[("code", "a")]);
    assert_shows(&page, ">Take down 2 links<");
    assert_eq!(status_of(&site, "a"), 302);
    let form = [("code", "a"), ("link", "1"), ("counted", "true")];
    assert_shows(&browser.submit_and_follow("/admin/abuse/takedown", &form), "takedown?undo_id=1");
    assert_shows(&browser.page("/admin/abuse/takedown?undo_id=1"), ">Restore 2 links<");
    for said in ["Restored 2 links", "That takedown was undone already"] {
        assert_shows(
            &browser.submit_and_follow("/admin/abuse/takedown", &[("undo_id", "1")]),
            said,
        );
    }
}

#[test]
fn one_click_keeps_out_no_page_but_the_one_that_was_reported() {
    let site = Site::open();
    let ((browser, _), ada) = (site.member("root", true), site.user("ada"));
    ada.create(json!({"url": "bad.example/login", "code": "p"}));
    site.visitor().post("/api/reports", json!({"code": "p"}));
    ada.patch("/api/links/p", json!({"url": PLACE}));
    let page = browser.submit_and_follow("/admin/abuse/takedown", &[("code", "p")]);
    assert_shows(&page, "edited after it was reported");
    assert_shows(&page, "href=\"?owner=ada\"");
    assert_eq!(site.visitor().shorten(PLACE).status, 201);
}

#[test]
fn a_ban_says_what_it_replaces_and_stops_the_edits_of_a_session() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    program.create(json!({"url": PLACE, "code": "p"}));
    program.post("/api/bans", json!({"range": "203.0.113.9"}));
    let ban = [("range", "203.0.113.9"), ("expires_in", "1d")];
    let page = browser.submit_and_follow("/admin/abuse/ban", &ban);
    assert_shows(&page, "until 15 Mar 2031, 09:30 UTC, in place of its earlier ban");
    let edit = browser.form("/admin/link?code=p", "name=\"was\"").with("url", "example.org");
    assert_shows(browser.with("X-Forwarded-For", "203.0.113.9").press(&edit).html(403), "banned");
    assert_eq!(program.get("/api/links/p").json(200)["url"], PLACE);
}

#[test]
fn dismissing_and_restoring_claim_nothing_of_a_link_that_stays_blocked() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    program.create(json!({"url": PLACE, "code": "p"}));
    site.visitor().post("/api/reports", json!({"code": "p"}));
    assert_shows(&browser.page("/admin"), "1 open report");
    assert_shows(&browser.page("/admin/abuse/block?domain=example.com"), "1 working link");
    program.post("/api/blocklist", json!({"domain": "example.com"}));
    let dismissed = browser.submit_and_follow("/admin/abuse/dismiss", &[("code", "p")]);
    assert_shows(&dismissed, "The report is dismissed.<");
    program.post("/api/takedowns", json!({"code": "p"}));
    let restored =
        browser.submit_and_follow("/admin/link/takedown", &[("code", "p"), ("undo", "true")]);
    assert_shows(&restored, "It is still blocked");
    assert!(!browser.page("/admin/abuse?said=Forged").contains("Forged"));
}

#[test]
fn a_busy_address_is_banned_from_the_overview_and_ones_own_only_after_a_warning() {
    let site = Site::open();
    let (browser, _) = site.member("root", true);
    site.visitor_at("203.0.113.9").get("/missing");
    assert_shows(&browser.page("/admin"), "/admin/abuse/ban?range=203.0.113.9");
    let page = browser
        .submit_and_follow("/admin/abuse/ban", &[("range", "203.0.113.9"), ("expires_in", "1d")]);
    assert_shows(&page, "Lift the ban of 203.0.113.9");
    assert_shows(&browser.page("/admin"), ">banned<");
    assert_shows(
        browser.submit("/admin/abuse/ban", &[("range", "127.0.0.0/8")]).html(200),
        "your own address",
    );
    assert_eq!(site.visitor().shorten(PLACE).status, 201);
    browser.submit_and_follow("/admin/abuse/unban", &[("range", "203.0.113.9")]);
    assert_eq!(site.visitor_at("203.0.113.9").shorten(PLACE).status, 201);
}

#[test]
fn a_domain_is_blocked_and_unblocked() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    program.create(json!({"url": PLACE, "code": "p"}));
    error_of(browser.submit("/admin/abuse/block", &[("domain", "not a name")]).html(400), "domain");
    let page = browser.submit_and_follow("/admin/abuse/block", &[("domain", "Example.com")]);
    assert_shows(&page, "Unblock example.com");
    assert_eq!(status_of(&site, "p"), 410);
    browser.submit_and_follow("/admin/abuse/unblock", &[("domain", "example.com")]);
    assert_eq!(status_of(&site, "p"), 302);
}

#[test]
fn a_key_is_shown_once_then_rotated_and_revoked_with_its_links() {
    let site = Site::open();
    let (browser, _) = site.member("root", true);
    let issue = |path, form: &[_]| {
        between(browser.submit(path, form).html(200), "data-copy=\"", "\"")[0].to_owned()
    };
    let first = issue("/admin/keys", &[("name", "ada b"), ("tier", "bulk")]);
    site.holder_of(&first).create(json!({"url": PLACE, "code": "p"}));
    let list = browser.page("/admin/keys");
    assert!(list.contains("bulk tier") && !list.contains(&first));
    error_of(browser.submit("/admin/keys", &[("name", "ada b")]).html(409), "name");
    let second = issue("/admin/keys/rotate?name=ada%20b", &[]);
    let status = |secret| site.holder_of(secret).get("/api/links/p").status;
    assert_eq!([status(&first), status(&second)], [401, 200]);
    browser.submit_and_follow("/admin/keys/revoke?name=ada%20b", &[("take_down", "true")]);
    assert_eq!([status(&second), status_of(&site, "p")], [401, 410]);
}

#[test]
fn rotating_ones_own_key_keeps_only_this_browser_signed_in() {
    let site = Site::open();
    let (before, _) = site.member("root", true);
    let after = site.browser_after(&before.submit("/admin/keys/rotate?name=root", &[]));
    assert!(after.is_signed_in() && !before.is_signed_in());
}

#[test]
fn the_test_button_says_how_a_notice_fared_and_the_overview_warns_of_a_failure() {
    let receiver = crate::support::receiver::Receiver::new();
    let site = Site::with(&receiver.settings());
    let (browser, _) = site.member("root", true);
    let press = |status| {
        std::thread::scope(|scope| {
            scope.spawn(|| _ = receiver.next().answer(status));
            browser.submit_and_follow("/admin/abuse/notify", &[])
        })
    };
    assert_shows(&press("500 No"), "The test notice to 127.0.0.1");
    assert_shows(&browser.page("/admin"), "Notices don’t arrive");
    assert_shows(&press("200 OK"), "The receiver took the test notice.");
    assert!(!browser.page("/admin").contains("Notices don’t arrive"));
}
