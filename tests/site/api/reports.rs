//! Visitors' reports, and the evidence that they keep.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Client, NO_LIMITS, PUBLIC, Site};

fn unlimited() -> Site {
    Site::with(&format!("{PUBLIC}{NO_LIMITS}reports = {{ per_minute = 'off', per_day = 'off' }}"))
}

fn report(client: &Client, code: &str, reason: &str) {
    assert_eq!(client.post("/api/reports", json!({"code": code, "reason": reason})).status, 204);
}

fn reports(admin: &Client) -> Value {
    admin.get("/api/reports").json(200)["reports"].take()
}

#[test]
fn reports_are_limited_counted_per_link_and_closed_by_a_takedown() {
    let mut site = Site::with(PUBLIC);
    let code = site.visitor().create(json!({"url": "example.com"}));
    let report =
        |reason: &str| site.visitor().post("/api/reports", json!({"code": code, "reason": reason}));
    report(&"a".repeat(501)).refused(400, "invalid_request");
    assert_eq!(
        ["", "phishing", "junk", "", ""].map(|reason| report(reason).status),
        [204, 204, 204, 204, 429]
    );
    site.clock.advance(Duration::from_mins(1));
    site.restart();
    let admin = site.admin();
    let reports = admin.get("/api/reports").json(200)["reports"].take();
    assert_eq!(reports.as_array().unwrap().len(), 1);
    assert_eq!((&reports[0]["count"], &reports[0]["reason"]), (&json!(4), &json!("phishing")));
    admin.post("/api/takedowns", json!({"code": format!("https://sho.rt/{code}")})).json(200);
    assert_eq!(admin.get("/api/reports").json(200)["reports"], json!([]));
}

#[test]
fn the_queue_of_reports_is_bounded_and_dismissing_makes_room() {
    let site = Site::with(&format!(
        "{PUBLIC}{NO_LIMITS}reports = {{ per_minute = 'off', per_day = 'off' }}"
    ));
    let admin = site.admin();
    let rows: Vec<_> =
        (0..=128).map(|n| json!({"url": "a.example", "code": n.to_string()})).collect();
    admin.post("/api/import", json!({"links": rows})).json(200);
    let report =
        |n: u32| site.visitor().post("/api/reports", json!({"code": n.to_string()})).status;
    assert!((0..128).all(|n| report(n) == 204));
    assert_eq!([report(128), report(0)], [507, 204]);
    assert_eq!(admin.delete("/api/reports/0").status, 204);
    assert_eq!([report(128), site.visitor().get("/0").status], [204, 302]);
}

#[test]
fn a_report_keeps_its_evidence_when_the_link_is_edited_renamed_and_deleted() {
    let mut site = unlimited();
    let (secret, ada) = (site.secret(json!({"name": "root", "admin": true})), site.user("ada"));
    ada.create(json!({"url": "bad.example/login", "code": "p"}));
    report(&site.visitor(), "p", "phishing");
    ada.patch("/api/links/p", json!({"url": "worse.example"})).json(200);
    report(&site.visitor(), "p", "malware now");
    ada.patch("/api/links/p", json!({"url": "example.com", "code": "q"})).json(200);
    let shown = |site: &Site| {
        let report = reports(&site.holder_of(&secret))[0].take();
        json!(
            ["code", "state", "url", "other_urls", "current_url", "reasons"]
                .map(|name| &report[name])
        )
    };
    let (first, then) = ("https://bad.example/login", ["https://worse.example/"]);
    let reasons = ["phishing", "malware now"];
    assert_eq!(shown(&site), json!(["q", "active", first, then, "https://example.com/", reasons]));
    assert_eq!(ada.delete("/api/links/q").status, 204);
    site.restart();
    assert_eq!(shown(&site), json!(["p", "deleted", first, then, null, reasons]));
    let admin = site.holder_of(&secret);
    assert_eq!(admin.delete("/api/reports/p").status, 204);
    assert_eq!(reports(&admin), json!([]));
}

#[test]
fn the_first_and_the_latest_reasons_are_kept_and_one_network_cannot_push_out_anothers() {
    let site = unlimited();
    let admin = site.admin();
    admin.create(json!({"url": "example.com", "code": "p"}));
    let loud = site.visitor_at("203.0.113.9");
    report(&loud, "p", "first");
    report(&site.visitor_at("198.51.100.1"), "p", "another's");
    for reason in ["a", "b", "c", "d", "d", "", "first"] {
        report(&loud, "p", reason);
    }
    assert_eq!(reports(&admin)[0]["reasons"], json!(["first", "another's", "c", "d"]));
}

#[test]
fn the_longest_reasons_and_destination_are_cut_and_not_refused() {
    let site = unlimited();
    let admin = site.admin();
    let url = format!("https://example.com/{}", "x".repeat(30_000));
    admin.create(json!({"url": url, "code": "p"}));
    for letter in ["𠮷", "𠀋", "𡈽", "𡌛", "𡑮"] {
        report(&site.visitor(), "p", &letter.repeat(500));
    }
    let report = reports(&admin)[0].take();
    let kept = report["url"].as_str().unwrap().strip_suffix('…').unwrap();
    assert!(kept.len() > 1000 && url.starts_with(kept) && report["current_url"].is_null());
    assert_eq!((&report["count"], report["reasons"].as_array().unwrap().len()), (&json!(5), 4));
}

#[test]
fn a_dead_link_is_reported_and_pruning_keeps_that() {
    let site = unlimited();
    let admin = site.admin();
    admin.create(json!({"url": "example.com", "code": "p", "expires_in": "1h"}));
    site.clock.advance(Duration::from_hours(2));
    report(&site.visitor(), "p", "was phishing");
    assert_eq!(reports(&admin)[0]["state"], "expired");
    assert_eq!(admin.post("/api/prune", json!({})).json(200)["count"], 1);
    assert_eq!(reports(&admin)[0]["url"], "https://example.com/");
}

#[test]
fn settled_reports_leave_room_for_new_ones_and_do_not_return_with_a_deletion() {
    let site = unlimited();
    let admin = site.admin();
    let row =
        |n: u32| json!({"url": format!("a.example/{n}"), "code": n.to_string(), "owner": "ada"});
    admin.post("/api/import", json!({"links": Vec::from_iter((0..128).map(row))})).json(200);
    (0..128).for_each(|n| report(&site.visitor(), &n.to_string(), ""));
    admin.post("/api/takedowns", json!({"owner": "ada"})).json(200);
    assert_eq!(admin.delete("/api/links/100").status, 204);
    assert_eq!(reports(&admin), json!([]));
    for code in ["a", "b", "c"] {
        admin.create(json!({"url": "example.com", "code": code}));
        report(&site.visitor(), code, "");
    }
    assert_eq!(admin.get("/api/status").json(200)["open_reports"], 3);
}
