//! Blocked domains and pages.

use linklet::config::MemoryPlan;
use linklet::shortener::{Caller, Shortener, Surroundings};
use serde_json::json;

use crate::support::{NO_LIMITS, PUBLIC, Site};

const WRAPPED: [&str; 4] = [
    "https://www.google.com/url?q=https://bad.example/",
    "https://r.example/?a=1&To=HTTPS%3A%2F%2FWWW.BAD.EXAMPLE%2Fx",
    "https://r.example/?u=https%253A%252F%252Fbad.example",
    "https://r.example/?u=https%3A%2F%2Fs.example%2F%3Fv%3Dhttp%253A%252F%252Fbad.example",
];

fn list_in_a_file(site: &Site, text: &str) {
    std::fs::write(site.folder.path().join("feed.txt"), text).unwrap();
    site.reload(&format!("{PUBLIC}{NO_LIMITS}[abuse]\nblocklist_files = ['feed.txt']")).unwrap();
}

#[test]
fn a_redirector_does_not_hide_a_domain_from_a_block_or_a_file() {
    for is_in_file in [false, true] {
        let mut site = Site::open();
        let (admin, ada) = (site.admin(), site.user("ada"));
        let codes = WRAPPED.map(|url| ada.create(json!({"url": url})));
        ada.create(json!({"url": "https://www.google.com/search?q=bad.example", "code": "search"}));
        match is_in_file {
            true => list_in_a_file(&site, "bad.example"),
            false => drop(admin.post("/api/blocklist", json!({"domain": "bad.example"})).json(201)),
        }
        for url in WRAPPED {
            let message = site.visitor().shorten(url).refused(403, "blocked_domain");
            assert!(message.contains("another inside it"), "{message}");
            ada.patch("/api/links/search", json!({"url": url})).refused(403, "blocked_domain");
        }
        site.restart();
        for code in codes {
            site.visitor().get(&format!("/{code}")).refused(410, "gone");
        }
        assert_eq!(site.visitor().get("/search").status, 302);
    }
}

#[test]
fn a_url_too_deep_to_check_is_refused_only_when_new_and_while_something_is_blocked() {
    let site = Site::open();
    let url = format!("https://r.example/{}", "?u=https://r.example/".repeat(13));
    let code = site.visitor().create(json!({"url": url}));
    site.admin().post("/api/blocklist", json!({"domain": "bad.example"})).json(201);
    assert!(site.visitor().shorten(&url).refused(400, "invalid_url").contains("too deep"));
    assert_eq!(site.visitor().get(&format!("/{code}")).status, 302);
}

#[test]
fn a_feed_blocks_its_pages_in_every_spelling_and_spares_their_hosts() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": "https://host.example/a/log-in?id=1#x", "code": "old"}));
    list_in_a_file(
        &site,
        "# Feed\r\nhttp://host.example/a/log-in?id=1\r\nhttp://site.example/\r\n",
    );
    site.visitor().get("/old").refused(410, "gone");
    let message =
        admin.shorten("HOST.example./a/b/../log%2Din?id=1").refused(403, "blocked_domain");
    assert!(message.contains("this page"), "{message}");
    for url in [
        "https://r.example/?u=https%3A%2F%2FHost.example%3A443%2Fa%2Flog-in%3Fid%3D1&z=1",
        "https://www.site.example/any",
    ] {
        admin.shorten(url).refused(403, "blocked_domain");
    }
    for url in ["host.example", "host.example/a/log-in?id=2", "r.example/?u=http://host.example/a"]
    {
        admin.shorten(url).json(201);
    }
    assert_eq!(admin.get("/api/blocklist").json(200)["domains_in_files"], 1);
    list_in_a_file(&site, "");
    assert_eq!(site.visitor().get("/old").status, 302);
}

#[test]
fn what_cannot_be_unblocked_or_blocked_is_told_where_to_turn() {
    let site = Site::open();
    let admin = site.admin();
    list_in_a_file(&site, "b.bad.example\nfiled.example\nhttps://good.example/kit");
    admin.post("/api/blocklist", json!({"domain": "bad.example"})).json(201);
    let why = |name| admin.delete(&format!("/api/blocklist/{name}")).refused(404, "not_found");
    assert!(why("a.bad.example").ends_with("the parent domain bad.example; unblock that one"));
    assert!(why("b.bad.example").contains("bad.example, and also by `blocklist_files`"));
    assert!(why("a.filed.example").contains("blocked by `blocklist_files`"));
    for page in ["http%3A%2F%2Fgood.example%2Fkit", "good.example%2Fkit"] {
        assert!(why(page).starts_with("that page of good.example is blocked by `blocklist_files`"));
    }
    assert_eq!(why("good.example"), "good.example is not blocked");
    let range = admin.post("/api/blocklist", json!({"domain": "192.0.2.0/24"}));
    assert!(range.refused(400, "invalid_request").contains("linklet ban"));
}

#[test]
fn a_block_is_counted_beforehand_and_an_unblock_knows_what_is_left() {
    let mut settings = Site::open().settings();
    let folder = tempfile::tempdir().unwrap();
    settings.data_dir = folder.path().join("data");
    let plan = MemoryPlan::new(&settings).unwrap();
    let shortener = Shortener::open(&settings, plan, Surroundings::of_command(&settings)).unwrap();
    let others = ["bad.example", "a.bad.example", "notbad.example"];
    let rows = WRAPPED.iter().chain(&others).map(|url| json!({"url": url}));
    let rows = rows.chain([json!({"url": "bad.example/old", "expires_at": "2001-01-01"})]);
    let rows = rows.map(|row| serde_json::from_value(row).unwrap()).collect();
    assert_eq!(shortener.import(rows, false).unwrap().imported, 8);
    let stopped = || shortener.links_stopped_by_block(&Caller::Operator, "BAD.example").unwrap().1;
    assert_eq!(stopped(), 6);
    shortener.block("a.bad.example").unwrap();
    assert_eq!(stopped(), 5);

    shortener.block("bad.example").unwrap();
    shortener.unblock("a.bad.example").unwrap();
    assert!(shortener.still_blocked("a.bad.example").unwrap().contains("domain bad.example"));
    shortener.unblock("bad.example").unwrap();
    assert_eq!(shortener.still_blocked("a.bad.example"), None);
    shortener.close().unwrap();
}
