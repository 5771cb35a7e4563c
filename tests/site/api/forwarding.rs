//! `forward_path`.

use serde_json::json;

use crate::support::Site;

#[test]
fn an_exact_code_wins_and_then_the_longest_that_forwards() {
    let site = Site::open();
    let ada = site.user("ada");
    for (code, url, forward_path) in [
        ("docs", "a.example/d/?v=1#top", true),
        ("docs/api", "b.example/api", true),
        ("docs/faq", "c.example/faq", false),
        ("café", "d.example", true),
    ] {
        ada.create(
            json!({"code": code, "url": url, "forward_path": forward_path, "forward_query": true}),
        );
    }
    for (path, location) in [
        ("/docs", "https://a.example/d/?v=1#top"),
        ("/docs/x/y?q=%7e+%2F", "https://a.example/d/x/y?v=1&q=%7e+%2F#top"),
        ("/docs/api", "https://b.example/api"),
        ("/DOCS/api/V2/", "https://b.example/api/V2/"),
        ("/docs/faq.", "https://c.example/faq"),
        ("/docs/faq/1", "https://a.example/d/faq/1?v=1#top"),
        ("/caf%C3%A9/C++", "https://d.example/C++"),
        ("/caf%C3%A9//evil.example/%ff", "https://d.example//evil.example/%ff"),
    ] {
        assert_eq!(site.visitor().get(path).location(302), location, "{path}");
    }
    assert_eq!(ada.get("/api/links/docs").json(200)["clicks"], 3);
    assert!(site.visitor().get("/docs/faq+").text().contains("https://c.example/faq"));
    assert_eq!(site.visitor().get("/docsx/y").status, 404);
    ada.patch("/api/links/docs", json!({"forward_path": false})).json(200);
    assert_eq!(site.visitor().get("/docs/x").status, 404);
}

#[test]
fn a_path_that_climbs_is_too_long_or_is_blocked_is_no_click() {
    let site = Site::open();
    let ada = site.user("ada");
    ada.create(json!({"code": "d", "url": "a.example/d", "forward_path": true, "max_clicks": 1}));
    for path in ["/../y", "/x/%2E%2e/y", "/..%5Cy", &"/x".repeat(1025)] {
        site.visitor().get(&format!("/d{path}")).refused(400, "invalid_request");
    }
    std::fs::write(site.folder.path().join("feed"), "https://a.example/d/bad").unwrap();
    site.reload("[abuse]\nblocklist_files = ['feed']").unwrap();
    site.visitor().get("/d/bad").refused(410, "gone");
    assert_eq!(site.visitor().get("/d/good").location(302), "https://a.example/d/good");
}

#[test]
fn the_warning_page_shows_the_forwarded_path_and_its_button_keeps_it() {
    let site = Site::with("[abuse]\nwarning_page = 'flagged'");
    let row = json!({"url": "a.example/d", "code": "d", "flagged": true, "forward_path": true});
    site.admin().post("/api/import", json!({"links": [row]})).json(200);
    let page = site.visitor().get("/d/x%20y");
    assert!(page.text().contains(">https://a.example/d/x%20y<"), "{}", page.text());
    assert!(page.text().contains("action=\"/d/x%20y\""), "{}", page.text());
    assert_eq!(
        site.visitor().send("POST", "/d/x%20y", "").location(303),
        "https://a.example/d/x%20y"
    );
}

#[test]
fn a_path_does_not_lead_to_a_page_that_was_taken_down() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"code": "d", "url": "a.example/d", "forward_path": true}));
    for (page, delete) in [("kept", false), ("deleted", true)] {
        let code = admin.create(json!({"url": format!("http://a.example/d/{page}")}));
        admin.post("/api/takedowns", json!({"code": code, "delete": delete})).json(200);
        site.visitor().get(&format!("/d/{page}")).refused(410, "gone");
    }
    assert_eq!(site.visitor().get("/d/good").location(302), "https://a.example/d/good");
    assert_eq!(admin.get("/api/links/d").json(200)["clicks"], 1);
}
