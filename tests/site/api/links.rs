use std::time::Duration;

use serde_json::json;

use crate::support::{Client, Site};

fn codes(client: &Client, query: &str) -> Vec<String> {
    let page = client.get(&format!("/api/links?{query}")).json(200);
    let links = page["links"].as_array().unwrap();
    links.iter().map(|link| link["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn anothers_link_is_as_good_as_missing() {
    let site = Site::open();
    let (ada, bob) = (site.user("ada"), site.user("bob"));
    ada.create(json!({"url": "example.com", "code": "hers"}));
    let nobodys = site.visitor().create(json!({"url": "example.com"}));
    for code in ["hers", &nobodys] {
        for (method, rest) in
            [("GET", ""), ("PATCH", ""), ("DELETE", ""), ("GET", "/stats"), ("GET", "/qr.svg")]
        {
            bob.send(method, &format!("/api/links/{code}{rest}"), "{}").refused(404, "not_found");
        }
    }
    assert!(codes(&bob, "owner=ada").is_empty());
    assert_eq!(codes(&site.admin(), ""), [&nobodys, "hers"]);
}

#[test]
fn an_edit_changes_what_is_sent_and_null_clears() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "ada"}));
    let ada = site.holder_of(&secret);
    let sent = json!({"url": "a.example", "code": "p", "title": "T", "tags": ["t"], "max_clicks": 1, "expires_in": "1d"});
    let mut link = ada.post("/api/shorten", sent).json(201);
    assert_eq!([302, 410], [(); 2].map(|()| site.visitor().get("/p").status));
    let changes = json!({"url": "https://b.example/", "max_clicks": null, "expires_at": null, "forward_query": true});
    link.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    link["clicks"] = json!(1);
    assert_eq!(ada.patch("/api/links/p", changes).json(200), link);
    for wrong in [json!({"url": null}), json!({"code": null}), json!({"clicks": 0})] {
        ada.patch("/api/links/p", wrong).refused(400, "invalid_request");
    }
    ada.patch("/api/links/p", json!({"url": "javascript:1"})).refused(400, "invalid_url");
    site.restart();
    assert_eq!(site.holder_of(&secret).get("/api/links/p").json(200), link);
    assert_eq!(site.visitor().get("/p?x").header("location"), Some("https://b.example/?x"));
}

#[test]
fn a_link_can_move_to_a_free_code() {
    let site = Site::open();
    let ada = site.user("ada");
    ada.create(json!({"url": "a.example", "code": "taken"}));
    let path = format!("/api/links/{}", ada.create(json!({"url": "b.example"})));
    ada.patch(&path, json!({"code": "Taken"})).refused(409, "code_taken");
    assert_eq!(
        ada.patch(&path, json!({"code": "new"})).json(200)["short_url"],
        "https://sho.rt/new"
    );
    assert_eq!([ada.get(&path).status, site.visitor().get("/NEW").status], [404, 302]);
}

#[test]
fn a_cursor_walks_every_link_once_while_links_come_and_go() {
    let site = Site::open();
    let admin = site.admin();
    let rows: Vec<_> =
        (0..300).map(|n| json!({"url": "a.example", "code": format!("c{n}")})).collect();
    admin.post("/api/import", json!({"links": rows})).json(200);
    let newest_first: Vec<_> = (0..300).rev().map(|n| format!("c{n}")).collect();
    assert_eq!(codes(&admin, ""), newest_first[..50]);
    let first = admin.get("/api/links?limit=200").json(200);
    admin.create(json!({"url": "a.example"}));
    admin.delete("/api/links/c99");
    let rest = format!("limit=99&cursor={}", first["next_cursor"].as_str().unwrap());
    assert_eq!(codes(&admin, &rest), newest_first[201..]);
    assert!(admin.get(&format!("/api/links?{rest}")).json(200)["next_cursor"].is_null());
    for wrong in ["limit=0", "limit=1001", "cursor=x", "state=new", "colour=red"] {
        admin.get(&format!("/api/links?{wrong}")).refused(400, "invalid_request");
    }
}

#[test]
fn links_are_searched_and_filtered() {
    let site = Site::open();
    let (admin, ada) = (site.admin(), site.user("ada"));
    ada.create(
        json!({"url": "a.example/Shoes", "code": "one", "tags": ["sale"], "expires_in": "1h"}),
    );
    admin.create(json!({"url": "b.example", "code": "two", "title": "ÜBER shoes"}));
    admin.create(json!({"url": "c.example", "code": "three", "tags": ["sales"]}));
    site.clock.advance(Duration::from_hours(2));
    for (query, found) in [
        ("q=SHOES", &["two", "one"][..]),
        ("q=%C3%BCber", &["two"]),
        ("q=https://sho.rt/three", &["three"]),
        ("q=sale", &["three", "one"]),
        ("tag=sale", &["one"]),
        ("owner=root&q=shoes", &["two"]),
        ("state=expired", &["one"]),
        ("flagged=true", &[]),
    ] {
        assert_eq!(codes(&admin, query), found, "{query}");
    }
}

#[test]
fn pruning_removes_only_expired_and_exhausted_links() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": "a.example", "code": "old", "expires_in": "1h"}));
    admin.create(json!({"url": "b.example", "code": "used", "max_clicks": 1}));
    admin.create(json!({"url": "c.example", "code": "spam", "expires_in": "1h"}));
    admin.create(json!({"url": "d.example", "code": "live"}));
    admin.post("/api/takedowns", json!({"code": "spam"}));
    site.visitor().get("/used");
    site.clock.advance(Duration::from_hours(2));
    assert_eq!(admin.post("/api/prune", json!({"dry_run": true})).json(200)["count"], 2);
    assert_eq!(admin.get("/api/status").json(200)["links"], 4);
    assert_eq!(admin.post("/api/prune", json!({})).json(200)["count"], 2);
    assert_eq!(codes(&admin, ""), ["live", "spam"]);
}
