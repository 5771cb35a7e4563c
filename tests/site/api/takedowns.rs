//! Takedowns: what they reach, their record, and their undoing.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Client, NO_LIMITS, PUBLIC, Site, eventually};

const BAD: &str = "https://bad.example/login";
const DAY: Duration = Duration::from_hours(24);

#[track_caller]
fn take_down(admin: &Client, body: Value) -> Value {
    admin.post("/api/takedowns", body).json(200)
}

fn statuses<const N: usize>(site: &Site, codes: [&str; N]) -> [u16; N] {
    codes.map(|code| site.visitor().get(&format!("/{code}")).status)
}

fn import(admin: &Client, rows: impl Iterator<Item = Value>) {
    for batch in Vec::from_iter(rows).chunks(500) {
        assert_eq!(
            admin.post("/api/import", json!({"links": batch})).json(200)["imported"],
            batch.len()
        );
    }
}

#[test]
fn a_takedown_by_code_takes_the_twins_and_keeps_every_spelling_out() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let (admin, ada) = (site.holder_of(&secret), site.user("ada"));
    let spellings = [BAD, "http://bad.example/login", "https://BAD.example./log%69n#x"];
    for (url, code) in spellings.iter().zip(["a", "b", "c"]) {
        ada.create(json!({"url": url, "code": code}));
    }
    ada.create(json!({"url": format!("{BAD}?other"), "code": "other"}));
    let foreseen = take_down(&admin, json!({"code": "b", "dry_run": true}));
    assert_eq!(json!([foreseen["count"], foreseen["twins"], foreseen["id"]]), json!([3, 2, null]));
    assert_eq!(take_down(&admin, json!({"code": "b"}))["id"], 1);
    site.restart();
    assert_eq!(statuses(&site, ["a", "b", "c", "other"]), [410, 410, 410, 302]);
    for url in [BAD, "http://bad.example./login?#y"] {
        site.visitor().shorten(url).refused(403, "blocked_domain");
    }
    assert_eq!(take_down(&site.holder_of(&secret), json!({"code": "b", "undo": true}))["count"], 3);
    assert_eq!(statuses(&site, ["a", "b", "c"]), [302; 3]);
    assert_eq!(site.visitor().shorten(BAD).status, 201);
}

#[test]
fn a_takedown_by_owner_keeps_no_url_out_and_spares_twins_and_an_earlier_key_of_the_name() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let admin = site.holder_of(&secret);
    site.user("ada").create(json!({"url": "google.com", "code": "earlier"}));
    admin.delete("/api/keys/ada");
    site.user("ada").create(json!({"url": "google.com", "code": "later"}));
    let taken = take_down(&admin, json!({"owner": "ada"}));
    assert_eq!(json!([taken["count"], taken["remaining"]]), json!([1, 1]));
    for _ in 0..2 {
        assert_eq!(statuses(&site, ["earlier", "later"]), [302, 410]);
        assert_eq!(site.visitor().shorten("google.com").status, 201);
        site.restart();
    }
    let admin = site.holder_of(&secret);
    assert_eq!(take_down(&admin, json!({"owner": "ada", "earlier_keys": true}))["count"], 1);

    let rows: Vec<Value> =
        admin.get("/api/export").text().lines().map(|row| row.parse().unwrap()).collect();
    let other = Site::open();
    import(&other.admin(), rows.into_iter());
    assert_eq!(statuses(&other, ["later"]), [410]);
    assert_eq!(other.visitor().shorten("google.com").status, 201);
}

#[test]
fn a_link_that_went_with_its_owner_can_still_have_its_page_kept_out() {
    let site = Site::open();
    let admin = site.admin();
    site.user("ada").create(json!({"url": BAD, "code": "p"}));
    take_down(&admin, json!({"owner": "ada"}));
    assert_eq!(take_down(&admin, json!({"code": "p"}))["id"], 2);
    site.visitor().shorten(BAD).refused(403, "blocked_domain");
    assert_eq!(take_down(&admin, json!({"undo_id": 2}))["count"], 0);
    assert_eq!([statuses(&site, ["p"])[0], site.visitor().shorten(BAD).status], [410, 201]);
}

#[test]
fn an_undo_restores_exactly_what_its_takedown_took_with_the_reports() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let (admin, ada) = (site.holder_of(&secret), site.user("ada"));
    for code in ["before", "plain", "again", "deleted"] {
        ada.create(json!({"url": format!("example.com/{code}"), "code": code}));
    }
    site.visitor().post("/api/reports", json!({"code": "plain", "reason": "spam"}));
    take_down(&admin, json!({"code": "before"}));
    assert_eq!(take_down(&admin, json!({"owner": "ada"}))["count"], 3);
    take_down(&admin, json!({"code": "again", "undo": true}));
    take_down(&admin, json!({"code": "again"}));
    admin.delete("/api/links/deleted");
    assert_eq!(admin.get("/api/reports").json(200)["reports"], json!([]));
    site.restart();

    let admin = site.holder_of(&secret);
    for (dry_run, count) in [(true, 1), (false, 1), (false, 0)] {
        assert_eq!(take_down(&admin, json!({"undo_id": 2, "dry_run": dry_run}))["count"], count);
    }
    assert_eq!(statuses(&site, ["before", "plain", "again"]), [410, 302, 410]);
    assert_eq!(admin.get("/api/reports").json(200)["reports"][0]["reason"], "spam");
    let listed = admin.get("/api/takedowns").json(200)["takedowns"].take();
    let expected = json!({
        "id": 2, "at": "2031-03-14T09:30:00Z", "by": "root", "what": "key ada", "count": 3,
        "deleted": false, "undone": true, "can_undo": false,
    });
    assert_eq!((&listed[1], &listed[0]["can_undo"]), (&expected, &json!(true)));
    admin.post("/api/takedowns", json!({"undo_id": 9})).refused(404, "not_found");
}

#[test]
fn a_source_is_a_strangers_network_over_thirty_days_and_is_then_forgotten() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let make = |site: &Site, address| site.visitor_at(address).create(json!({"url": "google.com"}));
    let old = make(&site, "2001:db8:1::1");
    site.clock.advance(20 * DAY);
    let [recent, neighbour] =
        ["2001:db8:1:1::1", "2001:db8:2::1"].map(|address| make(&site, address));
    let keyed =
        site.user("ada").with("X-Forwarded-For", "2001:db8:1::1").create(json!({"url": BAD}));
    site.restart();
    site.clock.advance(11 * DAY);
    let (admin, newest) = (site.holder_of(&secret), make(&site, "2001:db8:1:ffff::1"));
    assert_eq!(take_down(&admin, json!({"code": newest, "same_source": true}))["count"], 2);
    assert_eq!(
        statuses(&site, [&old, &recent, &newest, &neighbour, &keyed]),
        [302, 410, 410, 302, 302]
    );
    make(&site, "192.0.2.1");
    for code in [&old, &keyed] {
        admin
            .post("/api/takedowns", json!({"code": code, "same_source": true}))
            .refused(400, "invalid_request");
    }
    let browser = site.browser_after(&site.sign_in(&secret));
    let has_mark =
        |code: &str| browser.page(&format!("/admin/link?code={code}")).contains("Same network");
    eventually(|| !has_mark(&old));
    assert!(has_mark(&recent));
}

#[test]
fn a_deleting_takedown_frees_the_room_and_keeps_the_page_out_until_it_is_undone() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let (admin, ada) = (site.holder_of(&secret), site.user("ada"));
    for (url, code) in [(BAD, "a"), (BAD, "b"), ("google.com", "c"), ("worse.example", "d")] {
        ada.create(json!({"url": url, "code": code}));
    }
    site.visitor().post("/api/reports", json!({"code": "b"}));
    assert_eq!(take_down(&admin, json!({"code": "a", "delete": true}))["count"], 2);
    take_down(&admin, json!({"code": "d"}));
    assert_eq!(take_down(&admin, json!({"owner": "ada", "delete": true}))["count"], 2);
    site.restart();
    let admin = site.holder_of(&secret);
    let status = admin.get("/api/status").json(200);
    assert_eq!(json!([status["links"], status["open_reports"]]), json!([0, 0]));
    let shortened =
        || [BAD, "worse.example", "google.com"].map(|url| site.visitor().shorten(url).status);
    assert_eq!(shortened(), [403, 403, 201]);
    let undone = take_down(&admin, json!({"undo_id": 1}));
    assert_eq!(json!([undone["count"], undone["deleted"]]), json!([0, true]));
    assert_eq!(shortened(), [201, 403, 201]);
    admin
        .post("/api/takedowns", json!({"undo_id": 1, "delete": true}))
        .refused(400, "invalid_request");
}

#[test]
fn an_alert_takes_its_whole_campaign_and_says_what_it_leaves() {
    let site = Site::with(&format!("{PUBLIC}{NO_LIMITS}[abuse]\ndetector = 'flag'"));
    let admin = site.admin();
    site.visitor().shorten("example.com").json(201);
    site.clock.advance(2 * DAY);
    admin.create(json!({"url": "fresh.example/about", "code": "keyed"}));
    for number in 0..300 {
        let sender = site.visitor_at(&format!("10.{}.{}.1", number / 200, number % 200));
        sender.shorten(&format!("fresh.example/{number}")).json(201);
    }
    let alerts = admin.get("/api/alerts").json(200)["alerts"].take();
    let taken = take_down(&admin, json!({"alert": alerts[0]["id"]}));
    assert_eq!(json!([taken["count"], taken["remaining"]]), json!([300, 1]), "{alerts}");
    assert_eq!(statuses(&site, ["keyed"]), [302]);
    assert_eq!(admin.get("/api/status").json(200)["open_alerts"], 0);
}

#[test]
fn a_takedown_of_many_batches_is_undone_whole() {
    let site = Site::open();
    let admin = site.admin();
    let owner = |number: usize| if number.is_multiple_of(7) { "bob" } else { "ada" };
    import(&admin, (0..7000).map(|n| json!({"url": format!("a.example/{n}"), "code": format!("n{n}"), "owner": owner(n)})));
    assert_eq!(take_down(&admin, json!({"owner": "ada"}))["count"], 6000);
    assert_eq!(statuses(&site, ["n0", "n1", "n6999"]), [302, 410, 410]);
    assert_eq!(take_down(&admin, json!({"undo_id": 1}))["count"], 6000);
    assert_eq!(admin.get("/api/links?state=blocked").json(200)["links"], json!([]));
}

#[test]
fn the_oldest_takedowns_make_way_and_no_id_is_used_twice() {
    let site = Site::open();
    let admin = site.admin();
    import(
        &admin,
        (1..=260).map(|n| json!({"url": format!("a.example/{n}"), "code": format!("n{n}")})),
    );
    for number in 1..=260 {
        assert_eq!(take_down(&admin, json!({"code": format!("n{number}")}))["id"], number);
    }
    assert_eq!(admin.get("/api/takedowns").json(200)["takedowns"].as_array().unwrap().len(), 250);
    admin.post("/api/takedowns", json!({"undo_id": 1})).refused(404, "not_found");
    site.visitor().shorten("a.example/1").refused(403, "blocked_domain");
    assert_eq!(take_down(&admin, json!({"code": "n1", "undo": true}))["count"], 1);
}

#[test]
fn an_alert_spares_a_known_site_whose_name_its_campaign_imitates() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": "9gag.com"}));
    site.clock.advance(2 * DAY);
    let send = |number, url: &str| site.visitor_at(&format!("10.0.{number}.1")).shorten(url);
    (1..=14).for_each(|number| _ = send(number, &format!("gag{number}.com")));
    let honest = send(99, "9gag.com/cats").json(201)["code"].take();
    assert_eq!(take_down(&admin, json!({"alert": 1}))["count"], 14);
    assert_eq!(statuses(&site, [honest.as_str().unwrap()]), [302]);
}

#[test]
fn a_restoring_counts_the_links_that_a_block_still_stops() {
    let site = Site::open();
    let (admin, ada) = (site.admin(), site.user("ada"));
    ada.create(json!({"url": BAD, "code": "bad"}));
    ada.create(json!({"url": "example.com", "code": "fine"}));
    admin.post("/api/blocklist", json!({"domain": "bad.example"}));
    for undo in [json!({"undo_id": 1}), json!({"owner": "ada", "undo": true})] {
        take_down(&admin, json!({"owner": "ada"}));
        let restored = take_down(&admin, undo);
        assert_eq!(json!([restored["count"], restored["still_blocked"]]), json!([2, 1]));
        assert_eq!(statuses(&site, ["bad", "fine"]), [410, 302]);
    }
}

#[test]
fn a_takedown_or_an_undo_that_changes_nothing_says_why() {
    let site = Site::open();
    let admin = site.admin();
    site.user("ada").create(json!({"url": BAD}));
    for down in [0, 1] {
        assert_eq!(take_down(&admin, json!({"owner": "ada"}))["already_down"], down);
    }
    for undone in [false, true] {
        assert_eq!(take_down(&admin, json!({"undo_id": 1}))["already_undone"], undone);
    }
    take_down(&admin, json!({"owner": "ada", "delete": true}));
    assert_eq!(take_down(&admin, json!({"undo_id": 2}))["keeps_pages_out"], false);
    let deleting = admin.get("/api/takedowns").json(200)["takedowns"][0].take();
    assert_eq!(json!([deleting["can_undo"], deleting["undone"]]), json!([false, false]));
}

#[test]
fn a_takedown_tells_when_its_link_has_left_the_page_that_was_reported() {
    let site = Site::open();
    let (admin, ada) = (site.admin(), site.user("ada"));
    ada.create(json!({"url": BAD, "code": "a"}));
    let report = || site.visitor().post("/api/reports", json!({"code": "a"}));
    let is_edited =
        || take_down(&admin, json!({"code": "a", "dry_run": true}))["edited_since_report"].take();
    report();
    for (url, has_left) in [("http://bad.example/login#x", false), ("example.com", true)] {
        ada.patch("/api/links/a", json!({"url": url})).json(200);
        assert_eq!(is_edited(), has_left, "{url}");
    }
    report();
    assert_eq!(is_edited(), false);
}
