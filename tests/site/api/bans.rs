//! Addresses that may not shorten, report or sign in.

use std::time::Duration;

use serde_json::json;

use crate::support::{PUBLIC, Site};

#[test]
fn a_banned_range_still_follows_links_but_cannot_shorten_edit_report_or_sign_in() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    site.holder_of(&secret).create(json!({"url": "example.com", "code": "p"}));
    let ban = json!({"range": " 192.0.2.77/24 ", "reason": "private note", "expires_in": "7d"});
    let banned = site.holder_of(&secret).post("/api/bans", ban).json(201);
    let listed = json!({"range": "192.0.2.0/24", "reason": "private note", "expires_at": "2031-03-21T09:30:00Z"});
    assert_eq!(banned, listed);
    site.restart();
    let admin = site.holder_of(&secret);
    assert_eq!(admin.get("/api/bans").json(200), json!({"bans": [listed]}));
    for address in ["192.0.2.1", "::ffff:192.0.2.255"] {
        let (visitor, browser) =
            (site.visitor_at(address), site.browser().with("X-Forwarded-For", address));
        assert!(!visitor.shorten("example.org").refused(403, "banned").contains("private"));
        visitor.with("X-API-Key", &secret).shorten("example.org").refused(403, "banned");
        let edit = json!({"url": "example.org"});
        visitor.with("X-API-Key", &secret).patch("/api/links/p", edit).refused(403, "banned");
        visitor.post("/api/reports", json!({"code": "p"})).refused(403, "banned");
        assert_eq!(visitor.get("/yourls-api.php?action=shorturl&url=example.org").status, 403);
        let form = [("url", "example.org"), ("code", "p"), ("key", &secret)];
        for path in ["/", "/-/report", "/admin/sign-in"] {
            assert!(browser.submit(path, &form).html(403).contains("banned"), "{path}");
        }
        assert_eq!(visitor.get("/p").status, 302);
    }
    assert_eq!(site.visitor_at("192.0.3.1").shorten("example.org").status, 201);
    site.clock.advance(Duration::from_hours(7 * 24) + Duration::from_secs(1));
    assert_eq!(site.visitor_at("192.0.2.1").shorten("example.org").status, 201);
    assert_eq!(admin.get("/api/bans").json(200), json!({"bans": []}));
}

#[test]
fn a_range_is_read_as_people_write_it_and_anything_else_is_refused() {
    let site = Site::open();
    let admin = site.admin();
    for (written, read) in [
        ("192.0.2.1", "192.0.2.1"),
        ("192.0.2.2/32", "192.0.2.2"),
        ("::ffff:198.51.100.0/120", "198.51.100.0/24"),
        ("[2001:DB8::1]", "2001:db8::/64"),
        ("2001:db8:1:2::/48", "2001:db8:1::/48"),
    ] {
        assert_eq!(admin.post("/api/bans", json!({"range": written})).json(201)["range"], read);
    }
    for range in ["", "spam.example", "192.0.2.0/33", "192.0.2.*"] {
        admin.post("/api/bans", json!({"range": range})).refused(400, "invalid_request");
    }
    site.visitor_at("2001:db8::2").shorten("example.org").refused(403, "banned");
    site.user("ada").get("/api/bans").refused(403, "forbidden");
}

#[test]
fn lifting_a_ban_says_what_still_covers_it() {
    let site = Site::open();
    let admin = site.admin();
    let statuses = ["192.0.2.1", "192.0.2.0/24", "192.0.2.1"]
        .map(|range| admin.post("/api/bans", json!({"range": range})).status);
    assert_eq!(statuses, [201, 201, 200]);
    let still = admin.delete("/api/bans/192.0.2.1").json(200);
    assert_eq!(still["message"], "192.0.2.1 is still banned as part of 192.0.2.0/24");
    assert!(admin.delete("/api/bans/192.0.2.1").refused(404, "not_found").contains("192.0.2.0/24"));
    assert_eq!(admin.delete("/api/bans/192.0.2.0%2F24").status, 204);
    admin.delete("/api/bans/192.0.2.0/24").refused(404, "not_found");
    assert_eq!(site.visitor_at("192.0.2.1").shorten("example.org").status, 201);
}

#[test]
fn a_banned_address_spends_none_of_its_neighbours_allowance() {
    let site = Site::with(&format!("{PUBLIC}[limits.anonymous_network]\nper_day = 3"));
    site.admin().post("/api/bans", json!({"range": "192.0.2.1"})).json(201);
    for _ in 0..5 {
        site.visitor_at("192.0.2.1").shorten("example.org").refused(403, "banned");
    }
    assert_eq!(site.visitor_at("192.0.2.2").shorten("example.org").status, 201);
}
