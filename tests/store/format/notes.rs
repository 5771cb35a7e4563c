//! A data directory with reports' evidence, bans, takedowns, source marks and a session. Its last
//! takedown and ban are only in the journal. It must never be changed or made again.

use std::path::Path;

use serde_json::{Value, json};

use super::serve_copy_of;
use crate::support::{Client, Site};

// These open nothing but the fixture.
const ROOT_KEY: &str = "linklet_d656e095f91a6ed5f5e5fb3eef030a517aecb0f1";
const ROOT_COOKIE: &str = "__Host-linklet_session=0.67380de12f5db202bfa990b169b2aa95";

fn resumed() -> (Site, Client) {
    let mut site = Site::open();
    serve_copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/notes"), &mut site);
    let root = site.holder_of(ROOT_KEY);
    (site, root)
}

fn listed(root: &Client, name: &str, fields: &[&str]) -> Value {
    let answer = root.get(&format!("/api/{name}")).json(200);
    let rows = answer[name].as_array().unwrap().iter();
    rows.map(|row| Value::from_iter(fields.iter().map(|field| row[field].clone()))).collect()
}

#[test]
fn its_bans_and_its_session_still_hold() {
    let (site, root) = resumed();
    let bans =
        json!([["192.0.2.0/24", "spam", "2031-03-21T09:30:00Z"], ["2001:db8::/48", null, null]]);
    assert_eq!(listed(&root, "bans", &["range", "reason", "expires_at"]), bans);
    site.visitor_at("192.0.2.7").shorten("example.com").refused(403, "banned");
    assert_eq!(site.visitor().with("Cookie", ROOT_COOKIE).get("/admin/keys").status, 200);
}

#[test]
fn its_report_of_a_deleted_link_keeps_the_evidence() {
    let fields = ["code", "state", "count", "url", "other_urls", "reasons"];
    let (first, second) = ("https://first.example/", "https://second.example/");
    let report = json!(["moved", "deleted", 2, first, [second], ["Täuschung", "malware"]]);
    assert_eq!(listed(&resumed().1, "reports", &fields), json!([report]));
}

#[test]
fn its_takedowns_keep_their_pages_out_and_can_be_undone() {
    let (site, root) = resumed();
    let record = json!([
        [3, "root", "key eve", 1, false],
        [2, "root", "link gone", 1, true],
        [1, "root", "link bad", 2, false]
    ]);
    assert_eq!(listed(&root, "takedowns", &["id", "by", "what", "count", "deleted"]), record);
    let shortenings = || {
        ["bad.example/login", "gone.example/kit", "example.com"]
            .map(|url| site.visitor().shorten(url).status)
    };
    let visits = || ["/bad", "/twin", "/eve"].map(|path| site.visitor().get(path).status);
    assert_eq!((shortenings(), visits()), ([403, 403, 201], [410; 3]));
    for (id, count) in [(1, 2), (2, 0), (3, 1)] {
        assert_eq!(root.post("/api/takedowns", json!({"undo_id": id})).json(200)["count"], count);
    }
    assert_eq!((shortenings(), visits()), ([201; 3], [302; 3]));
    let reports = listed(&root, "reports", &["code", "reason"]);
    assert!(reports.as_array().unwrap().contains(&json!(["bad", "phishing"])), "{reports}");
}

#[test]
fn its_source_marks_match_a_new_link_of_the_same_network() {
    let (site, root) = resumed();
    for (address, stored_links) in [("203.0.113.99", 2), ("198.51.100.99", 1)] {
        let code = site.visitor_at(address).create(json!({"url": "example.net"}));
        let taken = root.post("/api/takedowns", json!({"code": code, "same_source": true}));
        assert_eq!(taken.json(200)["count"], stored_links + 1);
    }
}
