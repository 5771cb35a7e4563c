//! A link's password.

use std::time::Duration;

use serde_json::json;

use crate::support::{Client, Reply, Site, in_parallel};

const PASSWORD: &str = "open sésame";
const PLACE: &str = "https://hidden.example/place";

fn site_with_a_locked_link() -> (Site, Client) {
    let site = Site::open();
    let ada = site.user("ada");
    let rules = [json!({"query": "v=2", "url": "hidden.example/second"})];
    ada.create(json!({
        "url": PLACE, "code": "locked", "password": PASSWORD, "rules": rules, "forward_path": true,
    }));
    (site, ada)
}

fn guess(visitor: &Client, path: &str, password: &str) -> Reply {
    visitor.submit(path, &[("password", password), ("once", "1")])
}

#[test]
fn only_the_right_password_leads_on_and_counts_a_click() {
    let (site, ada) = site_with_a_locked_link();
    let visitor = site.visitor();
    let page = visitor.get("/locked");
    assert!(page.html(200).contains("type=\"password\""));
    assert_eq!(page.header("cache-control"), Some("no-store"));
    for wrong in ["", "Open sésame", &"x".repeat(300)] {
        let refusal = guess(&visitor, "/locked", wrong);
        assert!(refusal.html(403).contains("type=\"password\""));
        assert!(!refusal.header("content-security-policy").unwrap().contains("form-action"));
    }
    assert_eq!(guess(&visitor, "/locked", PASSWORD).location(303), PLACE);
    assert_eq!(
        guess(&visitor, "/locked/a?v=2", PASSWORD).next(),
        "https://hidden.example/second/a"
    );
    let link = ada.get("/api/links/locked").json(200);
    assert_eq!(json!([link["has_password"], link["clicks"]]), json!([true, 2]));
    assert!(!link.to_string().contains("pbkdf2") && link.get("password").is_none());

    ada.patch("/api/links/locked", json!({"password": "new"})).json(200);
    assert_eq!(guess(&visitor, "/locked", PASSWORD).status, 403, "not even as a second click");
    ada.patch("/api/links/locked", json!({"password": ""})).refused(400, "invalid_request");
    ada.patch("/api/links/locked", json!({"password": null})).json(200);
    assert_eq!(visitor.get("/locked").location(302), PLACE);
}

#[test]
fn nothing_else_reveals_the_destination() {
    let (site, _) = site_with_a_locked_link();
    let (browser, bob) = (site.browser(), site.user("bob"));
    let bot = site.visitor().with("User-Agent", "Slackbot 1.0");
    let mut row = json!({"url": PLACE, "code": "warned", "flagged": true});
    let admin = site.admin();
    let exported: serde_json::Value = admin.get("/api/export").json(200);
    row["password_hash"] = exported["password_hash"].clone();
    admin.post("/api/import", json!({"links": [row]})).json(200);
    site.reload("public = true\n[abuse]\nwarning_page = 'flagged'").unwrap();
    let long = "x".repeat(501);
    for (number, (reply, status)) in [
        (browser.get("/locked+"), 200),
        (browser.get("/locked?v=2+"), 200),
        (browser.get("/LOCKED./"), 200),
        (browser.get("/locked/a"), 200),
        (browser.get("/?made=locked"), 200),
        (browser.send("HEAD", "/locked", ""), 200),
        (browser.with("Sec-Purpose", "prefetch").get("/locked"), 200),
        (bot.get("/locked"), 200),
        (browser.submit("/locked", &[]), 200),
        (browser.get("/warned"), 200),
        (browser.submit("/warned", &[]), 200),
        (browser.submit("/-/report", &[("code", "locked"), ("reason", &long)]), 400),
        (bob.get("/api/links/locked"), 404),
        (bob.get("/api/links?q=hidden"), 200),
        (bob.get("/yourls-api.php?action=expand&shorturl=locked&format=json"), 404),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(reply.status, status, "{number}");
        assert!(!format!("{:?}{}", reply.headers, reply.text()).contains("hidden.ex"), "{number}");
    }
    assert_eq!(guess(&browser, "/warned", PASSWORD).next(), PLACE);
}

#[test]
fn wrong_guesses_stop_their_address_and_then_their_network_and_nobody_else() {
    let (site, _) = site_with_a_locked_link();
    let status =
        |address: &str, password| guess(&site.visitor_at(address), "/locked", password).status;
    let guesser = site.visitor_at("192.0.2.1");
    let statuses = in_parallel(14, || guess(&guesser, "/locked", "wrong").status);
    assert_eq!(statuses.iter().filter(|status| **status == 403).count(), 10, "{statuses:?}");
    let refusal = guess(&guesser, "/locked", PASSWORD);
    assert_eq!((refusal.status, refusal.header("retry-after")), (429, Some("6")));
    assert_eq!(guesser.with("X-API-Key", "wrong").get("/api/links").status, 401);
    // Right ones cost nothing.
    assert!((0..11).all(|_| status("192.0.2.200", PASSWORD) == 303));

    assert!((0..40).all(|number| status(&format!("192.0.2.{}", 10 + number), "wrong") == 403));
    assert_eq!([status("192.0.2.200", PASSWORD), status("192.0.3.1", PASSWORD)], [429, 303]);
    site.clock.advance(Duration::from_secs(6));
    assert_eq!(status("192.0.2.1", PASSWORD), 303);
}

#[test]
fn a_second_click_spends_no_second_use_and_a_wrong_password_none() {
    let (site, ada) = site_with_a_locked_link();
    ada.patch("/api/links/locked", json!({"max_clicks": 1})).json(200);
    assert_eq!(guess(&site.visitor(), "/locked", "wrong").status, 403);
    for _ in 0..2 {
        assert_eq!(guess(&site.visitor(), "/locked", PASSWORD).next(), PLACE);
    }
    let another = site.visitor().submit("/locked", &[("password", PASSWORD), ("once", "2")]);
    another.refused(410, "gone");
}

#[test]
fn equal_passwords_have_different_hashes_and_none_is_stored_as_typed() {
    let (site, ada) = site_with_a_locked_link();
    ada.create(json!({"url": PLACE, "password": PASSWORD}));
    let export = ada.get("/api/export");
    let hashes: Vec<_> =
        export.text().split("$pbkdf2-sha256$").skip(1).map(|it| &it[..60]).collect();
    assert!(hashes.len() == 2 && hashes[0] != hashes[1]);
    for file in std::fs::read_dir(site.settings().data_dir).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(PASSWORD));
    }
}
