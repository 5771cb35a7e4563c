//! `rules`, and the checks that their URLs share with `url`.

use serde_json::{Value, json};

use crate::support::{Client, NO_LIMITS, PUBLIC, Site};

const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Mobile/15E148";
const ANDROID: &str = "Mozilla/5.0 (Linux; Android 10; K) Chrome/130.0.0.0 Mobile Safari/537.36";
const WINDOWS: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Firefox/140.0";

fn with_rule(code: &str, url: &str) -> Value {
    let rules = [json!({"device": "ios", "url": url})];
    json!({"url": format!("example.com/{code}"), "code": code, "rules": rules})
}

fn state(client: &Client, code: &str) -> Value {
    client.get(&format!("/api/links/{code}")).json(200)["state"].take()
}

#[test]
fn the_first_rule_whose_conditions_all_hold_gives_the_destination_and_no_cache_keeps_it() {
    let mut site = Site::with(&format!("{PUBLIC}[redirect]\nstatus = 301\nmax_age = '1h'"));
    let rules = json!([
        {"url": "https://a.example/", "device": "ios", "language": "de"},
        {"url": "https://b.example/", "query": "ref=poster"},
        {"url": "https://c.example/", "device": "mobile"},
        {"url": "https://d.example/", "device": "desktop", "language": "pt-BR"},
    ]);
    let link = json!({"url": "e.example", "code": "app", "rules": rules, "forward_query": true});
    assert_eq!(site.admin().post("/api/shorten", link).json(201)["rules"], rules);
    site.restart();
    for (agent, language, query, location) in [
        (IPHONE, "de-AT,en;q=0.8", "?ref=poster", "a.example/?ref=poster"),
        (IPHONE, "en,de;q=0.8", "?x&ref=poster", "b.example/?x&ref=poster"),
        (IPHONE, "en", "", "c.example/"),
        (ANDROID, "de", "", "c.example/"),
        (WINDOWS, "pt-br", "", "d.example/"),
        (WINDOWS, "pt", "", "e.example/"),
        ("curl/8", "pt-BR", "", "e.example/"),
    ] {
        let visitor = site.visitor().with("User-Agent", agent).with("Accept-Language", language);
        let reply = visitor.get(&format!("/app{query}"));
        assert_eq!(reply.location(302), format!("https://{location}"), "{agent} {language}");
        assert_eq!(reply.header("cache-control"), Some("no-store"));
    }
    let preview = site.visitor().get("/app+");
    for shown in ["a.example", "b.example", "c.example", "d.example", "e.example", "ref=poster"] {
        assert!(preview.text().contains(shown), "{shown}");
    }
}

#[test]
fn a_counted_click_follows_the_rules_and_null_clears_them() {
    let site = Site::open();
    let (ada, phone) = (site.user("ada"), site.visitor().with("User-Agent", IPHONE));
    ada.create(with_rule("a", "apps.example"));
    ada.patch("/api/links/a", json!({"max_clicks": 2})).json(200);
    assert!(!site.visitor().get("/a+").text().contains("apps.example"));
    assert_eq!(phone.get("/a").location(302), "https://apps.example/");
    assert_eq!(ada.patch("/api/links/a", json!({"rules": null})).json(200)["rules"], json!([]));
    assert_eq!(phone.get("/a").location(302), "https://example.com/a");
}

#[test]
fn a_bad_rule_is_refused_by_its_number_in_a_new_link_an_edit_and_an_import() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": "example.com", "code": "old"}));
    let good = json!({"device": "ios", "url": "example.org"});
    for (rule, error, said) in [
        (json!({"device": "ios", "url": "javascript:1"}), "invalid_url", "not accepted"),
        (json!({"device": "ios", "url": "https://sho.rt/a"}), "invalid_url", "this shortener"),
        (json!({"device": "tv", "url": "example.org"}), "invalid_request", "the device must be"),
        (json!({"url": "example.org"}), "invalid_request", "no condition"),
    ] {
        let link = json!({"url": "example.com", "rules": [good, rule]});
        let message = admin.post("/api/shorten", link.clone()).refused(400, error);
        assert!(message.starts_with("rule 2: ") && message.contains(said), "{message}");
        assert_eq!(admin.patch("/api/links/old", link.clone()).refused(400, error), message);
        let report = admin.post("/api/import", json!({"links": [link]})).json(200);
        assert_eq!(report["refused"][0]["message"], message);
    }
    let many = |count| json!({"url": "example.com", "rules": vec![&good; count]});
    admin.create(many(16));
    assert!(admin.post("/api/shorten", many(17)).refused(400, "invalid_request").contains("16"));
}

#[test]
fn rules_that_are_too_long_together_are_refused_and_cost_no_other_row() {
    let site = Site::open();
    let admin = site.admin();
    let long = json!({"device": "ios", "url": format!("example.org/{}", "x".repeat(20_000))});
    let link = json!({"url": "example.com", "rules": [long, long]});
    assert!(
        admin
            .post("/api/shorten", link.clone())
            .refused(400, "invalid_request")
            .contains("too long")
    );
    let report =
        admin.post("/api/import", json!({"links": [link, {"url": "a.example"}]})).json(200);
    assert_eq!((&report["imported"], report["refused"].as_array().unwrap().len()), (&json!(1), 1));
}

#[test]
fn only_a_key_may_set_any_of_the_advanced_fields() {
    let site = Site::open();
    for (name, value) in [
        ("rules", json!([{"device": "ios", "url": "example.org"}])),
        ("password", json!("open sesame")),
        ("starts_at", json!("2040-01-01")),
        ("forward_path", json!(true)),
    ] {
        let reply = site.visitor().post("/api/shorten", json!({"url": "example.com", name: value}));
        assert!(reply.refused(403, "forbidden").contains(name));
    }
}

#[test]
fn a_block_of_a_rules_domain_stops_the_link_for_everyone_until_it_is_lifted() {
    let site = Site::open();
    let admin = site.admin();
    admin.post("/api/blocklist", json!({"domain": "worse.example"})).json(201);
    admin.post("/api/shorten", with_rule("b", "worse.example")).refused(403, "blocked_domain");
    admin.create(with_rule("a", "www.bad.example"));
    admin.patch("/api/links/a", with_rule("a", "worse.example")).refused(403, "blocked_domain");
    assert_eq!(site.visitor().get("/a").status, 302);

    let trial = json!({"domain": "bad.example", "dry_run": true});
    assert_eq!(admin.post("/api/blocklist", trial).json(200)["links"], 1);
    admin.post("/api/blocklist", json!({"domain": "bad.example"})).json(201);
    assert_eq!(site.visitor().get("/a").status, 410);
    assert_eq!(admin.get("/api/links?state=blocked").json(200)["links"][0]["state"], "blocked");
    admin.delete("/api/blocklist/bad.example");
    assert_eq!(site.visitor().get("/a").status, 302);
}

#[test]
fn a_takedown_takes_twins_by_rule_and_keeps_a_rules_page_out() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(with_rule("first", "bad.example/x"));
    admin.create(with_rule("ruled", "http://bad.example/x#y"));
    admin.create(with_rule("other", "good.example"));
    let taken = admin.post("/api/takedowns", json!({"code": "first"})).json(200);
    assert_eq!(json!([taken["count"], taken["twins"]]), json!([2, 1]));
    assert_eq!([state(&admin, "ruled"), state(&admin, "other")], ["blocked", "active"]);
    admin.shorten("bad.example/x").refused(403, "blocked_domain");
    admin
        .post("/api/shorten", with_rule("new", "example.com/first"))
        .refused(403, "blocked_domain");

    admin.post("/api/takedowns", json!({"undo_id": taken["id"]})).json(200);
    let plain = admin.create(json!({"url": "bad.example/x"}));
    assert_eq!(admin.post("/api/takedowns", json!({"code": plain})).json(200)["twins"], 2);
}

#[test]
fn a_twin_by_rule_keeps_none_of_its_other_pages_out() {
    for (delete, is_down_already) in [(false, false), (true, false), (false, true), (true, true)] {
        let site = Site::open();
        let admin = site.admin();
        admin.create(json!({"code": "bad", "url": "bad.example/x"}));
        site.user("ada").create(with_rule("twin", "bad.example/x"));
        if is_down_already {
            admin.post("/api/takedowns", json!({"owner": "ada"})).json(200);
        }
        let taken =
            admin.post("/api/takedowns", json!({"code": "bad", "delete": delete})).json(200);
        assert_ne!(site.visitor().get("/twin").status, 302);
        admin.shorten("bad.example/x").refused(403, "blocked_domain");
        admin.shorten("example.com/twin").json(201);

        admin.post("/api/takedowns", json!({"undo_id": taken["id"]})).json(200);
        assert_eq!(site.visitor().get("/twin").status == 302, !delete && !is_down_already);
    }
}

#[test]
fn the_detector_a_search_and_a_report_see_a_rules_url() {
    let site = Site::open();
    let (ada, admin) = (site.user("ada"), site.admin());
    let is_flagged = |number: &u32| {
        let link = with_rule(&format!("l{number}"), &format!("paypal-login-{number}.example"));
        ada.post("/api/shorten", link).json(201)["flagged"] == true
    };
    let flagged = (0..40).find(is_flagged).unwrap();
    let taken = admin.post("/api/takedowns", json!({"alert": 1, "dry_run": true})).json(200);
    assert_eq!(taken["count"], flagged + 1);
    assert_eq!(ada.get("/api/links?q=LOGIN-0.").json(200)["links"][0]["code"], "l0");
    site.visitor().post("/api/reports", json!({"code": "l0"}));
    let report = &admin.get("/api/reports").json(200)["reports"][0];
    assert_eq!(report["rule_urls"], json!(["https://paypal-login-0.example/"]));
}

#[test]
fn a_report_keeps_the_rules_that_were_reported_and_warns_of_others() {
    let site = Site::open();
    let (ada, admin) = (site.user("ada"), site.admin());
    let report = || site.visitor().post("/api/reports", json!({"code": "a"}));
    let rule_urls = || admin.get("/api/reports").json(200)["reports"][0]["rule_urls"].take();
    let trial = json!({"code": "a", "dry_run": true});
    let warns =
        || admin.post("/api/takedowns", trial.clone()).json(200)["edited_since_report"].take();
    ada.create(with_rule("a", "bad.example"));
    report();
    assert_eq!(warns(), false);
    ada.patch("/api/links/a", with_rule("a", "good.example")).json(200);
    let both = json!(["https://bad.example/", "https://good.example/"]);
    assert_eq!((rule_urls(), warns()), (both.clone(), json!(true)));
    report();
    assert_eq!(warns(), false);
    assert_eq!(ada.delete("/api/links/a").status, 204);
    assert_eq!(rule_urls(), both);
}

#[test]
fn a_report_has_room_for_the_longest_code_reasons_and_rules() {
    let site = Site::open();
    let admin = site.admin();
    let code = "字".repeat(64);
    admin.create(json!({"code": code, "url": "example.com"}));
    for round in 0..5 {
        let url = |number| format!("https://example.com/{round}/{number}/{}", "x".repeat(1000));
        let rules = Vec::from_iter((0..16).map(|at| json!({"device": "ios", "url": url(at)})));
        let path = format!("/api/links/{}", "%E5%AD%97".repeat(64));
        admin.patch(&path, json!({"url": url(16), "rules": rules})).json(200);
        let report = json!({"code": code, "reason": format!("{round}{}", "字".repeat(499))});
        assert!(admin.post("/api/reports", report).status < 300);
    }
    let report = &admin.get("/api/reports").json(200)["reports"][0];
    assert_eq!((&report["count"], report["rule_urls"].as_array().unwrap().len()), (&json!(5), 32));
    assert!(report["rule_urls"][15].as_str().unwrap().starts_with("https://example.com/0/15/"));
}

#[test]
fn rules_count_towards_the_days_bytes() {
    let site =
        Site::with(&NO_LIMITS.replace("standard = {", "standard = { bytes_per_day = '2KiB',"));
    let ada = site.user("ada");
    ada.create(with_rule("a", &format!("example.org/{}", "x".repeat(2048))));
    ada.shorten("example.com").refused(429, "rate_limited");
}

#[test]
fn a_plus_after_the_query_asks_for_the_preview_only_if_no_rule_reads_the_query() {
    let site = Site::open();
    let (ada, browser) = (site.user("ada"), site.browser());
    let rules = [json!({"query": "topic=c++", "url": "b.example"})];
    ada.create(json!({"url": "a.example", "code": "read", "rules": rules}));
    assert_eq!(browser.get("/read?topic=c++").location(302), "https://b.example/");
    assert!(browser.get("/read+?topic=c++").html(200).contains("href=\"/read?topic=c++\""));

    ada.create(with_rule("unread", "b.example"));
    assert!(browser.get("/unread?topic=c++").html(200).contains("href=\"/unread\""));
}
