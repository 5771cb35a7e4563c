//! Keys that are held to some domains. `roles` tries every route on a link of another domain.

use serde_json::{Value, json};

use super::people::codes;
use crate::pages::browser::{PLACE, assert_shows, between};
use crate::support::{Client, Site};

fn agency() -> (Site, Client) {
    let site = Site::open();
    let root = site.admin();
    for host in ["a.example", "b.example", "c.example"] {
        root.post("/api/domains", json!({"host": host})).json(201);
        root.create(json!({"url": PLACE, "code": &host[..1], "domain": host}));
    }
    (site, root)
}

#[test]
fn a_held_key_makes_sees_and_moves_links_only_on_its_domains_even_after_a_restart() {
    let (mut site, _) = agency();
    let key = json!({"name": "k", "role": "editor", "domains": ["B.example", "a.example"]});
    let secret = site.secret(key);
    site.restart();
    let held = site.holder_of(&secret);
    assert_eq!(codes(&held), ["b", "a"]);
    let hosts = held.get("/api/domains").json(200)["domains"].take();
    assert_eq!(hosts.as_array().unwrap().len(), 2);
    held.create(json!({"url": PLACE, "domain": "a.example"}));
    assert_shows(&held.shorten(PLACE).refused(403, "forbidden"), "a.example, b.example");
    for domain in [json!("c.example"), json!("sho.rt"), Value::Null] {
        held.post("/api/shorten", json!({"url": PLACE, "domain": domain})).json(403);
        held.patch("/api/links/a?domain=a.example", json!({"domain": domain})).json(403);
    }
    held.patch("/api/links/a?domain=a.example", json!({"domain": "b.example"})).json(200);
    held.delete("/api/links/c?domain=c.example").refused(404, "not_found");
}

#[test]
fn a_key_with_one_domain_makes_links_there_and_gains_no_other_once_it_is_removed() {
    let (site, root) = agency();
    let held = site.holder_of(&site.secret(json!({"name": "k", "domains": ["a.example"]})));
    assert_eq!(held.shorten(PLACE).json(201)["domain"], "a.example");
    assert_eq!(root.get("/api/keys").json(200)["keys"][1]["domains"], json!(["a.example"]));
    let of_two = site.secret(json!({"name": "two", "domains": ["a.example", "b.example"]}));
    assert_eq!(root.delete("/api/domains/a.example?delete_links=true").status, 204);
    assert_eq!(site.holder_of(&of_two).shorten(PLACE).json(201)["domain"], "b.example");
    root.post("/api/domains", json!({"host": "d.example"})).json(201);
    assert_shows(&held.shorten(PLACE).refused(403, "forbidden"), "removed");
    held.post("/api/shorten", json!({"url": PLACE, "domain": "d.example"})).json(403);
    assert_eq!(root.get("/api/keys").json(200)["keys"][1]["domains"], json!([]));
}

#[test]
fn a_key_is_not_held_to_nothing_or_to_an_unknown_domain_and_an_admin_is_not_held() {
    let (_site, root) = agency();
    for (role, domains, said) in [
        ("member", json!([]), "empty"),
        ("member", json!(["a.example", " "]), "empty"),
        ("member", json!(["d.example"]), "has not been added"),
        ("admin", json!(["a.example"]), "editor"),
    ] {
        let key = json!({"name": "k", "role": role, "domains": domains});
        assert_shows(&root.post("/api/keys", key).refused(400, "invalid_request"), said);
    }
}

#[test]
fn the_dashboard_makes_a_held_key_and_offers_it_only_its_domains() {
    let (site, _) = agency();
    let (admin, _) = site.member("boss", true);
    let form = admin.form("/admin/keys", "Create key").with("name", "k");
    let issued = admin.press(&form.with("domains", "a.example, b.example"));
    assert_shows(&admin.page("/admin/keys"), "only on a.example, b.example");
    let secret = between(issued.html(200), "class=\"secret\">", "<")[0];
    let held = site.browser_after(&site.sign_in(secret));
    assert_eq!(held.get("/").next(), "/admin/links");
    let page = held.page("/admin/new");
    let choice = between(&page, "name=\"domain\"", "</select>")[0];
    assert_eq!(between(choice, "<option>", "<"), ["a.example", "b.example"]);
    assert!(!page.contains("c.example"));
    let made = held.submit_and_follow("/admin/new", &[("url", PLACE), ("domain", "b.example")]);
    assert_shows(&made, "https://b.example/");
}

#[test]
fn a_held_key_finds_the_link_that_it_made_or_is_told_how() {
    let (site, _) = agency();
    let held = site.holder_of(&site.secret(json!({"name": "k", "domains": ["a.example"]})));
    held.get(&format!("/yourls-api.php?format=json&action=shorturl&keyword=y&url={PLACE}"))
        .json(200);
    for action in ["expand", "url-stats"] {
        let found = held.get(&format!("/yourls-api.php?format=json&action={action}&shorturl=y"));
        assert_shows(&found.json(200).to_string(), "https://a.example/y");
    }
    assert_shows(&held.get("/api/links/y").refused(404, "not_found"), "?domain=");
}

#[test]
fn a_held_key_is_given_no_link_that_it_would_not_see() {
    let (site, root) = agency();
    let held = site.holder_of(&site.secret(json!({"name": "k", "domains": ["a.example"]})));
    let ada = site.user("ada");
    for (code, domain) in [("x", "a.example"), ("y", "b.example")] {
        ada.create(json!({"url": PLACE, "code": code, "domain": domain}));
    }
    for (reply, said) in [
        (root.post("/api/shorten", json!({"url": PLACE, "owner": "k"})), "this link"),
        (root.patch("/api/links/y?domain=b.example", json!({"owner": "k"})), "held to a.example"),
        (root.post("/api/keys/ada/give", json!({"to": "k"})), "1 of those links"),
    ] {
        assert_shows(&reply.refused(400, "invalid_request"), said);
    }
    assert_eq!(codes(&ada), ["y", "x"]);
    let moved = json!({"owner": "k", "domain": "a.example"});
    root.patch("/api/links/y?domain=b.example", moved).json(200);
    root.post("/api/keys/ada/give", json!({"to": "k"})).json(200);
    assert_eq!(codes(&held), ["y", "x"]);
}
