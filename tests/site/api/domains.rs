//! Added domains: their own codes, their fallbacks, and their lives.

use serde_json::{Value, json};

use crate::support::{Client, NO_LIMITS, PUBLIC, Site};

const GO: &str = "go.example";

fn add(admin: &Client, host: &str) -> Value {
    admin.post("/api/domains", json!({"host": host})).json(201)
}

/// Where a visit leads, or else its status.
fn visit(site: &Site, host: &str, path: &str) -> String {
    let reply = site.visitor().with("Host", host).get(path);
    reply.header("location").map_or(reply.status.to_string(), String::from)
}

/// `sale` on both domains.
fn with_two_sales(site: &Site) -> Client {
    let admin = site.admin();
    add(&admin, GO);
    admin.create(json!({"url": "https://a.example/", "code": "sale"}));
    admin.create(json!({"url": "https://b.example/", "code": "sale", "domain": GO}));
    admin
}

#[test]
fn each_domain_has_its_own_codes_and_any_other_host_has_base_urls() {
    let mut site = Site::open();
    let admin = with_two_sales(&site);
    admin.create(json!({"url": "https://c.example/", "code": "café", "domain": "GO.example."}));
    admin
        .post("/api/shorten", json!({"url": "d.example", "code": "SALE", "domain": GO}))
        .refused(409, "code_taken");
    for _ in 0..2 {
        for host in [GO, "GO.Example", "go.example:8443", "go.example.", "Go.example.:80"] {
            assert_eq!(visit(&site, host, "/sale"), "https://b.example/", "{host}");
        }
        for host in ["sho.rt", "www.go.example", "go.exampl", "192.0.2.1", "[::1]:80"] {
            assert_eq!(visit(&site, host, "/sale"), "https://a.example/", "{host}");
        }
        assert_eq!(visit(&site, GO, "/SALE)."), "https://b.example/");
        assert_eq!(visit(&site, GO, "/CAF%C3%89"), "https://c.example/");
        for path in ["/caf%C3%A9", "/https://go.example/sale", "/https://go.example/sale+"] {
            assert_eq!(visit(&site, "sho.rt", path), "404", "{path}");
        }
        site.restart();
    }
}

#[test]
fn every_route_that_takes_a_code_takes_its_domain() {
    let site = Site::open();
    let admin = with_two_sales(&site);
    visit(&site, GO, "/sale");
    let link = admin.get("/api/links/sale?domain=go.example").json(200);
    assert_eq!(json!([link["domain"], link["short_url"]]), json!([GO, "https://go.example/sale"]));
    assert_eq!(admin.get("/api/links/sale?domain=sho.rt").json(200)["domain"], Value::Null);
    admin.get("/api/links/sale?domain=other.example").refused(404, "not_found");
    assert_eq!(admin.get("/api/links/sale/stats?domain=go.example").json(200)["clicks"], 1);
    assert_eq!(admin.get("/api/links/sale/stats").json(200)["clicks"], 0);
    let picture = |path: &str| Some(admin.get(path)).filter(|it| it.status == 200).unwrap().body;
    assert!(
        picture("/api/links/sale/qr.svg?domain=go.example") != picture("/api/links/sale/qr.svg")
    );
    assert!(
        picture("/api/links/sale/qr.svg?domain=go.example")
            == picture("/-/qr.svg?code=sale&domain=go.example")
    );

    assert_eq!(
        site.visitor().post("/api/reports?domain=go.example", json!({"code": "sale"})).status,
        204
    );
    assert_eq!(admin.get("/api/reports").json(200)["reports"][0]["domain"], GO);
    admin.delete("/api/reports/sale").refused(404, "not_found");
    assert_eq!(admin.delete("/api/reports/sale?domain=go.example").status, 204);
    let taken = admin.post("/api/takedowns?domain=go.example", json!({"code": "sale"})).json(200);
    assert_eq!(
        taken["links"],
        json!([{"code": "sale", "domain": GO, "url": "https://b.example/"}])
    );
    assert_eq!(
        [GO, "sho.rt"].map(|host| visit(&site, host, "/sale")),
        ["410", "https://a.example/"]
    );
    assert_eq!(admin.delete("/api/links/sale?domain=go.example").status, 204);
    assert_eq!(
        [GO, "sho.rt"].map(|host| visit(&site, host, "/sale")),
        ["404", "https://a.example/"]
    );
}

#[test]
fn a_link_moves_between_domains_where_its_code_is_free() {
    let site = Site::open();
    let admin = with_two_sales(&site);
    admin.patch("/api/links/sale", json!({"domain": GO})).refused(409, "code_taken");
    admin
        .patch("/api/links/sale", json!({"domain": "other.example"}))
        .refused(400, "invalid_request");
    admin.patch("/api/links/sale", json!({"domain": GO, "code": "old"})).json(200);
    assert_eq!(admin.get("/api/domains").json(200)["domains"][0]["links"], 2);
    admin.patch("/api/links/sale?domain=go.example", json!({"domain": null})).json(200);
    assert_eq!(admin.get("/api/domains").json(200)["domains"][0]["links"], 1);
    assert_eq!(visit(&site, GO, "/old"), "https://a.example/");
    assert_eq!(visit(&site, "sho.rt", "/sale"), "https://b.example/");
}

#[test]
fn a_bare_url_has_one_link_on_each_domain_and_a_stranger_gets_no_domain() {
    let site = Site::open();
    add(&site.admin(), GO);
    let ada = site.user("ada");
    let on_go = json!({"url": "example.com", "domain": GO});
    let [first, plain] = [on_go.clone(), json!({"url": "example.com"})].map(|it| ada.create(it));
    assert_eq!(ada.post("/api/shorten", on_go.clone()).json(200)["code"], first);
    assert_eq!(ada.shorten("example.com").json(200)["code"], plain);
    assert!(
        site.visitor().post("/api/shorten", on_go).refused(403, "forbidden").contains("`domain`")
    );
}

#[test]
fn lists_searches_and_exports_tell_the_domains_apart() {
    let site = Site::open();
    let admin = with_two_sales(&site);
    for (query, expected) in [
        ("domain=go.example", json!([GO])),
        ("domain=sho.rt", json!([null])),
        ("domain=other.example", json!([])),
        ("q=go.example/sale", json!([GO])),
        ("q=https://sho.rt/sale", json!([null])),
        ("q=sale", json!([null, GO])),
    ] {
        let links = admin.get(&format!("/api/links?{query}")).json(200)["links"].take();
        let domains: Vec<_> =
            links.as_array().unwrap().iter().map(|link| &link["domain"]).collect();
        assert_eq!(json!(domains), expected, "{query}");
    }
    let export = admin.get("/api/export");
    let rows: Vec<Value> = export.text().lines().map(|line| line.parse().unwrap()).collect();
    let other = Site::open();
    let importer = other.admin();
    let import = |dry_run| {
        importer.post("/api/import", json!({"links": rows, "dry_run": dry_run})).json(200)
    };
    assert_eq!(import(true)["domains_not_added"], json!([GO]));
    add(&importer, GO);
    let report = import(false);
    assert_eq!(json!([report["imported"], report["domains_not_added"]]), json!([2, []]));
    assert_eq!(importer.get("/api/export").text(), export.text());
}

#[test]
fn a_domain_has_its_own_root_and_not_found_and_no_dashboard() {
    let site = Site::with(
        "base_url = 'https://example.org/s'\nredirect.not_found = 'https://main.example/'",
    );
    let admin = site.admin();
    admin.post("/s/api/domains", json!({"host": GO})).json(201);
    let link = admin.post("/s/api/shorten", json!({"url": "a.example", "code": "a", "domain": GO}));
    assert_eq!(link.json(201)["short_url"], "https://go.example/a");
    let visits = || {
        ["/a", "/", "/nothing", "/s/a", "/admin", "/admin/sign-in"]
            .map(|path| visit(&site, GO, path))
    };
    assert_eq!(visits(), ["https://a.example/", "404", "404", "404", "404", "404"]);
    let fallbacks = json!({"root_url": "home.example", "not_found": "https://lost.example/"});
    admin.patch("/s/api/domains/GO.example", fallbacks).json(200);
    admin.patch("/s/api/domains/go.example", json!({})).json(200);
    let (home, lost) = ("https://home.example/", "https://lost.example/");
    assert_eq!(visits(), ["https://a.example/", home, lost, lost, "404", "404"]);
    assert_eq!(visit(&site, "example.org", "/s/nothing"), "https://main.example/");
    assert_eq!(site.visitor().with("Host", GO).send("POST", "/", "url=a.example").status, 404);
    let cleared = admin.patch("/s/api/domains/go.example", json!({"root_url": null})).json(200);
    assert_eq!(cleared, json!({"host": GO, "root_url": null, "not_found": lost, "links": 1}));
}

#[test]
fn nothing_may_lead_to_one_of_our_domains() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": "https://go.example/older", "code": "older"}));
    add(&admin, GO);
    for url in ["go.example", "http://GO.example.:8080/x", "https://sho.rt/x"] {
        admin.shorten(url).refused(400, "invalid_url");
        admin
            .patch("/api/domains/go.example", json!({"not_found": url}))
            .refused(400, "invalid_url");
        assert_eq!(
            admin.post("/api/import", json!({"links": [{"url": url}]})).json(200)["imported"],
            0
        );
    }
    admin
        .post("/api/domains", json!({"host": "b.example", "root_url": "b.example/x"}))
        .refused(400, "invalid_url");
    admin.patch("/api/links/older", json!({"domain": GO})).refused(400, "invalid_url");
    admin.patch("/api/links/older", json!({"title": "It still works"})).json(200);
}

#[test]
fn a_domain_with_links_is_removed_only_with_them_and_its_name_can_be_added_again() {
    let site = Site::open();
    let admin = with_two_sales(&site);
    for (host, status, error) in [
        ("https://GO.example/", 409, "name_taken"),
        ("sho.rt", 409, "name_taken"),
        ("*.example", 400, "invalid_request"),
    ] {
        admin.post("/api/domains", json!({"host": host})).refused(status, error);
    }
    assert!(admin.delete("/api/domains/go.example").refused(409, "in_use").contains("1 link,"));
    assert_eq!(visit(&site, GO, "/sale"), "https://b.example/");
    assert_eq!(admin.delete("/api/domains/go.example?delete_links=true").status, 204);
    admin.delete("/api/domains/go.example").refused(404, "not_found");
    assert_eq!(visit(&site, GO, "/sale"), "https://a.example/");
    assert_eq!(add(&admin, GO)["links"], 0);
    assert_eq!(visit(&site, GO, "/sale"), "404");
}

#[test]
fn no_link_outlives_the_removal_of_its_domain() {
    let site = Site::open();
    let admin = site.admin();
    for round in 0..20 {
        let host = format!("d{round}.example");
        add(&admin, &host);
        let (made, removed) = std::thread::scope(|scope| {
            let link = json!({"url": "example.com", "domain": host});
            let made = scope.spawn(|| admin.post("/api/shorten", link).status);
            (admin.delete(&format!("/api/domains/{host}")).status, made.join().unwrap())
        });
        assert!(matches!((made, removed), (204, 400) | (409, 201)), "{made} {removed}");
    }
}

#[test]
fn a_hundred_domains_work_and_there_is_a_bound() {
    let mut site = Site::with(&format!("{PUBLIC}{NO_LIMITS}"));
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let admin = site.holder_of(&secret);
    let host = |number| format!("links.client-number-{number}.example");
    for number in 0..100 {
        let url = format!("https://client{number}.example/{}", "x".repeat(200));
        admin
            .post("/api/domains", json!({"host": host(number), "root_url": url, "not_found": url}))
            .json(201);
        admin.create(
            json!({"url": format!("a.example/{number}"), "code": "sale", "domain": host(number)}),
        );
    }
    site.restart();
    for number in 0..100 {
        assert_eq!(visit(&site, &host(number), "/sale"), format!("https://a.example/{number}"));
    }
    let admin = site.holder_of(&secret);
    (100..250).for_each(|number| _ = add(&admin, &host(number)));
    admin.post("/api/domains", json!({"host": GO})).refused(507, "store_full");
}

#[test]
fn the_largest_link_on_a_domain_is_read_again() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    add(&site.holder_of(&secret), GO);
    let tags: Vec<_> = ('𐐀'..).take(16).map(|letter| letter.to_string().repeat(64)).collect();
    let row = json!({
        "url": format!("https://example.com/{}", "x".repeat(32 * 1024 - 20)), "code": "𐐀".repeat(100),
        "title": "𐐀".repeat(500), "tags": tags, "max_clicks": u64::MAX, "flagged": true, "keyless": true,
        "expires_at": "9999-01-01T00:00:00Z", "unused_expires_at": "9999-01-01T00:00:00Z", "domain": GO,
    });
    let reply = site.holder_of(&secret).post("/api/import", json!({"links": [row]}));
    assert_eq!(reply.json(200)["imported"], 1);
    site.restart();
    assert_eq!(site.holder_of(&secret).get("/api/status").json(200)["links"], 1);
}

#[test]
fn a_domain_that_a_request_names_is_never_passed_over() {
    let site = Site::open();
    let admin = with_two_sales(&site);
    let by_short_url = "/api/links/https%3A%2F%2Fsho.rt%2Fsale?domain=";
    let said = admin.delete(&format!("{by_short_url}{GO}")).refused(404, "not_found");
    assert!(said.contains("not on go.example"), "{said}");
    admin.get(&format!("{by_short_url}sho.rt")).json(200);
    admin
        .post("/api/takedowns?domain=go.example", json!({"owner": "root"}))
        .refused(400, "invalid_request");
    let rows = ["go,example", "192.0.2.1", " "].map(|it| json!({"url": "c.example", "domain": it}));
    let report = admin.post("/api/import", json!({"links": rows, "dry_run": true})).json(200);
    assert_eq!(report["domains_not_added"], json!(["go,example", "192.0.2.1"]));
}

#[test]
fn a_form_from_another_site_to_an_added_domain_is_not_sent_to_base_url() {
    let site = Site::open();
    add(&site.admin(), GO);
    let stranger = site.visitor().with("Host", GO).with("Origin", "https://other.example");
    let said = stranger.submit("/-/report", &[("code", "sale")]).refused(403, "forbidden");
    assert!(!said.contains("sho.rt"), "{said}");
}
