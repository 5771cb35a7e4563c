//! What one client's heavy requests and bursts mean for the others.

use std::io::Read;

use serde_json::json;

use crate::support::wire::{Client, get};
use crate::support::{Site, in_parallel};

/// 1,500 links, whose export is more than the kernel buffers for a client that doesn't read.
fn filled() -> (Site, crate::support::Client) {
    let site = Site::open();
    let admin = site.admin();
    for batch in 0..30 {
        let url = |row| format!("https://example.com/{batch}/{row}/{}", "a".repeat(600));
        let rows: Vec<_> = (0..50).map(|row| json!({"url": url(row)})).collect();
        assert_eq!(admin.post("/api/import", json!({"links": rows})).json(200)["imported"], 50);
    }
    (site, admin)
}

/// Asks for `path`, and returns once the answer has begun.
fn begin(site: &Site, secret: &str, path: &str) -> Client {
    let request = get(path).replace("\r\n\r\n", &format!("\r\nX-API-Key: {secret}\r\n\r\n"));
    let mut client = Client::connect(site.address());
    client.send(request).0.get_ref().peek(&mut [0]).unwrap();
    client
}

#[test]
fn readers_that_pause_hold_up_nobody_and_still_get_everything() {
    let (site, admin) = filled();
    let secret = site.secret(json!({"name": "slow", "admin": true}));
    let paths = ["/api/export", "/api/links?limit=1000"].repeat(4);
    let mut paused: Vec<_> = paths.iter().map(|path| begin(&site, &secret, path)).collect();
    assert_eq!(admin.get("/api/links").json(200)["links"].as_array().unwrap().len(), 50);
    assert_eq!(site.user("other").get("/api/links").json(200)["links"], json!([]));
    admin.post("/api/prune", json!({})).json(200);
    for (client, path) in paused.iter_mut().zip(paths) {
        assert!(client.answer().body == admin.get(path).body, "{path}");
    }
}

#[test]
fn a_list_is_the_same_while_its_keys_other_lists_hold_all_the_room() {
    let (site, _) = filled();
    let secret = site.secret(json!({"name": "slow", "admin": true}));
    let list = |query: &str| {
        let answer = begin(&site, &secret, &format!("/api/links?{query}")).answer();
        serde_json::from_slice::<serde_json::Value>(&answer.body).unwrap()
    };
    let second = format!("limit=700&cursor={}", list("limit=700")["next_cursor"].as_str().unwrap());
    let queries =
        ["limit=63", "limit=64&count=true", "limit=500&q=/2", "limit=1000&q=/7/", &second];
    let pages = queries.map(list);
    let back = format!("limit=700&cursor={}", pages[4]["previous_cursor"].as_str().unwrap());
    let whole = list(&back)["links"].as_array().unwrap().clone();

    let _paused = [(); 2].map(|()| begin(&site, &secret, "/api/links?limit=1000"));
    assert!(queries.map(list) == pages);
    assert!(list(&back)["links"].as_array().unwrap()[..] == whole[700 - 63..]);
}

#[test]
fn an_export_ends_unfinished_when_its_key_is_revoked_or_rotated() {
    let (site, admin) = filled();
    for (name, method, tail) in [("one", "DELETE", ""), ("two", "POST", "/rotate")] {
        let secret = site.secret(json!({"name": name, "admin": true}));
        let mut export = begin(&site, &secret, "/api/export");
        assert!(admin.send(method, &format!("/api/keys/{name}{tail}"), "").status < 300);
        let mut text = String::new();
        export.0.read_to_string(&mut text).unwrap();
        assert!(!text.contains("example.com/29/") && !text.ends_with("\r\n0\r\n\r\n"));
    }
}

#[test]
fn an_export_in_pieces_is_the_whole_export() {
    let (_site, admin) = filled();
    for format in ["jsonl", "csv"] {
        let (mut joined, mut next) = (Vec::new(), Some("0".to_owned()));
        while let Some(cursor) = next {
            let piece = admin.get(&format!("/api/export?format={format}&cursor={cursor}"));
            assert!(piece.status == 200 && piece.body.len() < 40 << 10);
            next = piece.header("next-cursor").map(String::from);
            joined.extend(piece.body);
        }
        assert!(joined == admin.get(&format!("/api/export?format={format}")).body);
    }
}

#[test]
fn a_search_over_many_steps_finds_every_match_in_order() {
    let (_site, admin) = filled();
    let found = admin.get("/api/links?q=/7/aaa").json(200);
    let urls = found["links"].as_array().unwrap().iter().map(|link| link["url"].as_str().unwrap());
    let batches: Vec<u32> =
        urls.map(|url| url.split('/').nth(3).unwrap().parse().unwrap()).collect();
    assert_eq!(batches, (0..30).rev().collect::<Vec<_>>());
    assert!(found["next_cursor"].is_null());
}

#[test]
fn bursts_of_writes_from_more_clients_than_slots_all_succeed() {
    let site = Site::open();
    let user = site.user("burst").with("Connection", "close");
    let code = user.create(json!({"url": "example.com", "max_clicks": 100}));
    let visitor = site.visitor().with("Connection", "close");
    let statuses = in_parallel(100, || visitor.send("POST", &format!("/{code}"), "").status);
    assert_eq!(statuses, [303; 100]);
    let url = || format!("example.com/{}", fastrand::u64(..));
    assert_eq!(in_parallel(200, || user.shorten(&url()).status), [201; 200]);
}
