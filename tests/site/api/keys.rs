use serde_json::json;

use crate::support::{PUBLIC, Site};

const URL: &str = "https://example.com/";

#[test]
fn a_private_instance_shortens_only_for_a_key_in_either_header() {
    let site = Site::with("public = false");
    let reply = site.visitor().shorten(URL);
    assert!(reply.refused(401, "unauthorized").contains("linklet key create"));
    assert_eq!(reply.header("www-authenticate"), Some("Bearer"));
    let secret = site.secret(json!({"name": "ada"}));
    assert_eq!(site.holder_of(&secret).shorten(URL).json(201)["owner"], "ada");
    assert_eq!(site.visitor().with("X-API-Key", &secret).shorten(URL).json(200)["owner"], "ada");
}

#[test]
fn wrong_keys_are_throttled_and_a_right_one_from_there_still_works() {
    let site = Site::with(PUBLIC);
    let ada = site.user("ada");
    for _ in 0..10 {
        site.holder_of("guess").shorten(URL).refused(401, "unauthorized");
    }
    site.holder_of("guess").shorten(URL).refused(429, "rate_limited");
    assert_eq!(ada.shorten(URL).status, 201);
}

#[test]
fn a_key_outlives_a_restart_and_only_its_hash_is_stored() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "ada"}));
    site.restart();
    assert_eq!(site.holder_of(&secret).shorten(URL).status, 201);
    let files = std::fs::read_dir(site.settings().data_dir).unwrap();
    let stored: Vec<u8> =
        files.flat_map(|file| std::fs::read(file.unwrap().path())).flatten().collect();
    let holds = |text: &str| memchr::memmem::find(&stored, text.as_bytes()).is_some();
    assert!(holds("ada") && !holds(&secret[8..]));
}

#[test]
fn rotating_keeps_the_links_and_a_reused_name_inherits_none() {
    let site = Site::open();
    let (admin, old) = (site.admin(), site.user("ada"));
    old.create(json!({"url": URL, "code": "hers"}));
    admin.post("/api/keys", json!({"name": "ada"})).refused(409, "name_taken");
    let rotated = admin.post("/api/keys/ada/rotate", json!({})).json(200);
    let new = site.holder_of(rotated["key"].as_str().unwrap());
    assert_eq!([&old, &new].map(|key| key.get("/api/links/hers").status), [401, 200]);

    assert_eq!(admin.delete("/api/keys/ada").status, 204);
    admin.delete("/api/keys/ada").refused(404, "not_found");
    assert_eq!([&new, &site.user("ada")].map(|key| key.get("/api/links/hers").status), [401, 404]);
    assert_eq!(site.visitor().get("/hers").status, 302);
    assert_eq!(admin.get("/api/links/hers").json(200)["owner"], "ada");
}

#[test]
fn keys_are_listed_with_their_tiers_and_without_secrets() {
    let site = Site::open();
    let admin = site.admin();
    assert_eq!(admin.post("/api/keys", json!({"name": "ci", "tier": "bulk"})).status, 201);
    let message = admin
        .post("/api/keys", json!({"name": "x", "tier": "gold"}))
        .refused(400, "invalid_request");
    assert!(message.contains("bulk, standard, unlimited"));
    admin.post("/api/keys", json!({"name": "a\nb"})).refused(400, "invalid_request");
    let at = "2031-03-14T09:30:00Z";
    let keys = json!([
        {"name": "root", "admin": true, "role": "admin", "domains": null, "tier": "unlimited", "created_at": at},
        {"name": "ci", "admin": false, "role": "member", "domains": null, "tier": "bulk", "created_at": at},
    ]);
    assert_eq!(admin.get("/api/keys").json(200)["keys"], keys);
}

#[test]
fn every_route_but_the_open_ones_needs_a_key_and_all_but_links_an_admins() {
    let site = Site::open();
    let ada = site.user("ada");
    let open = [
        ("POST", "/api/shorten"),
        ("POST", "/api/reports"),
        ("GET", "/api/openapi.json"),
        ("GET", "/api/challenge"),
    ];
    let guarded = linklet::routes::ROUTES.iter().filter(|route| {
        route.path.starts_with("/api/") && !open.contains(&(route.method, route.path))
    });
    for route in guarded {
        let path = route.path.replace(['{', '}'], "");
        site.visitor().send(route.method, &path, "").refused(401, "unauthorized");
        let forbidden = ada.send(route.method, &path, "").status == 403;
        let is_about_links = path.starts_with("/api/links")
            || ["/api/export", "/api/stats"].contains(&&*path)
            || (route.method, &*path) == ("GET", "/api/domains");
        assert_eq!(forbidden, !is_about_links, "{path}");
    }
}

#[test]
fn a_right_key_is_taken_beside_a_proxys_own_bearer_token() {
    let site = Site::open();
    let secret = site.secret(json!({"name": "ada"}));
    let proxied = site.holder_of("eyJhbGciOi.proxy");
    assert_eq!(proxied.with("X-API-Key", &secret).shorten(URL).json(201)["owner"], "ada");
    proxied.with("X-API-Key", "guess").shorten(URL).refused(401, "unauthorized");
    assert_eq!(site.user("bob").with("X-API-Key", &secret).shorten(URL).json(201)["owner"], "bob");
}
