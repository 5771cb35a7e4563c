use serde_json::{Value, json};

use crate::support::{Client, PUBLIC, Site};

fn look_alike(number: usize) -> String {
    format!("https://secure-paypa1-{number:03}.example/login")
}

/// The links that a campaign makes before its first refusal, which must be the detector's.
fn campaign(client_for: impl Fn(usize) -> Client) -> Vec<Value> {
    let mut links = Vec::new();
    for number in 1..=500 {
        let reply = client_for(number).shorten(&look_alike(number));
        if reply.status != 201 {
            reply.refused(429, "suspected_abuse");
            assert!(reply.header("retry-after").is_some());
            break;
        }
        links.push(reply.json(201));
    }
    links
}

fn follow(site: &Site, link: &Value) -> u16 {
    site.visitor().get(&format!("/{}", link["code"].as_str().unwrap())).status
}

#[test]
fn a_campaign_is_flagged_then_throttled_and_its_one_alert_takes_it_down() {
    let mut site = Site::with(PUBLIC);
    let bystander = site.visitor().shorten("https://www.paypal.com/").json(201);
    let spammer = site.holder_of(&site.secret(json!({"name": "spam", "tier": "bulk"})));
    let links = campaign(|_| spammer.clone());
    assert!(
        links.len() < 10
            && links[0]["flagged"] == false
            && links.last().unwrap()["flagged"] == true
    );
    assert!(links.iter().all(|link| follow(&site, link) == 302));

    site.restart();
    let admin = site.admin();
    let alerts = admin.get("/api/alerts").json(200)["alerts"].take();
    assert_eq!(alerts.as_array().unwrap().len(), 1);
    assert_eq!((&alerts[0]["client"], &alerts[0]["action"]), (&json!("spam"), &json!("throttled")));
    for (dry_run, undo, status) in [(true, false, 302), (false, false, 410), (false, true, 302)] {
        let takedown = json!({"alert": alerts[0]["id"], "dry_run": dry_run, "undo": undo});
        assert_eq!(admin.post("/api/takedowns", takedown).json(200)["count"], links.len());
        assert!(links.iter().all(|link| follow(&site, link) == status));
        assert_eq!(follow(&site, &bystander), 302);
    }
}

#[test]
fn a_campaign_spread_over_addresses_is_throttled_too() {
    let site = Site::with(PUBLIC);
    let links =
        campaign(|number| site.visitor_at(&format!("10.0.{}.{}", number / 250, number % 250)));
    assert!(links.len() < 25, "{}", links.len());
}

#[test]
fn the_unlimited_tier_and_flag_mode_are_never_throttled() {
    let site = Site::with(&format!("{PUBLIC}[abuse]\ndetector = 'flag'"));
    let admin = site.admin();
    assert!((0..30).all(|number| admin.shorten(&look_alike(number)).json(201)["flagged"] == false));
    let flags = (0..30).map(|number| site.visitor().shorten(&look_alike(number)).json(201));
    assert!(flags.skip(10).all(|link| link["flagged"] == true));
}

#[test]
fn an_edit_of_a_destination_is_checked_like_a_new_link() {
    let site = Site::open();
    let ada = site.user("ada");
    ada.create(json!({"url": "example.com", "code": "p"}));
    site.admin().post("/api/blocklist", json!({"domain": "bad.example"}));
    ada.patch("/api/links/p", json!({"url": "bad.example"})).refused(403, "blocked_domain");
    assert!(
        (0..10)
            .any(|number| ada.patch("/api/links/p", json!({"url": look_alike(number)})).status
                == 429)
    );
    assert_eq!(ada.get("/api/links/p").json(200)["flagged"], true);
}

#[test]
fn a_block_stops_a_domains_links_at_once_in_every_spelling() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let spellings =
        ["bücher.example", "WWW.BÜCHER.example./x", "http://a.b.xn--bcher-kva.example:81"];
    let links = spellings.map(|url| site.visitor().shorten(url).json(201));
    let block = json!({"domain": "Bücher.example."});
    let blocked = site.holder_of(&secret).post("/api/blocklist", block).json(201);
    assert_eq!(blocked["domain"], "xn--bcher-kva.example");
    for _ in 0..2 {
        for (url, link) in spellings.iter().zip(&links) {
            site.visitor().shorten(url).refused(403, "blocked_domain");
            assert_eq!(follow(&site, link), 410);
        }
        site.restart();
    }
    assert_eq!(site.visitor().shorten("notbücher.example").status, 201);
    let admin = site.holder_of(&secret);
    assert_eq!(
        admin.get("/api/links?state=blocked").json(200)["links"].as_array().unwrap().len(),
        3
    );
    assert!(
        admin
            .delete("/api/blocklist/www.xn--bcher-kva.example")
            .refused(404, "not_found")
            .contains("parent")
    );
    assert_eq!(admin.delete("/api/blocklist/b%C3%BCcher.example").status, 204);
    assert_eq!(follow(&site, &links[0]), 302);
}

#[test]
fn blocklist_files_stop_old_links_and_allowed_domains_only_new_ones() {
    let site = Site::with(PUBLIC);
    let [bad, other] =
        ["a.bad.example", "other.example"].map(|url| site.visitor().shorten(url).json(201));
    std::fs::write(site.folder.path().join("hosts"), "# list\n0.0.0.0 bad.example\n").unwrap();
    let abuse = "[abuse]\nblocklist_files = ['hosts']\nallowed_domains = ['good.example']";
    site.reload(&format!("{PUBLIC}{abuse}")).unwrap();
    assert_eq!([follow(&site, &bad), follow(&site, &other)], [410, 302]);
    site.visitor().shorten("other.example").refused(403, "blocked_domain");
    assert_eq!(site.visitor().shorten("www.good.example").status, 201);
}

#[test]
fn a_link_taken_down_is_out_of_its_owners_hands_and_cannot_be_made_again() {
    let site = Site::open();
    let (admin, ada) = (site.admin(), site.user("ada"));
    ada.create(json!({"url": "example.com/bad", "code": "bad"}));
    let swept = admin.post("/api/takedowns", json!({"code": "bad"})).json(200);
    assert_eq!(
        swept["links"],
        json!([{"code": "bad", "domain": null, "url": "https://example.com/bad"}])
    );
    assert_eq!(ada.get("/api/links/bad").json(200)["state"], "blocked");
    ada.patch("/api/links/bad", json!({"url": "example.com"})).refused(403, "forbidden");
    ada.delete("/api/links/bad").refused(403, "forbidden");
    site.visitor().shorten("example.com/bad").refused(403, "blocked_domain");
    assert_eq!(site.visitor().shorten("example.com/good").status, 201);
    admin
        .post("/api/takedowns", json!({"owner": "ada", "code": "bad"}))
        .refused(400, "invalid_request");
    admin.post("/api/takedowns", json!({"owner": "nobody"})).refused(404, "not_found");
    assert_eq!(admin.delete("/api/links/bad").status, 204);
}

#[test]
fn a_dismissed_alert_stays_listed_and_is_no_longer_open() {
    let mut site = Site::with(PUBLIC);
    let secret = site.secret(json!({"name": "root", "admin": true}));
    campaign(|_| site.visitor_at("203.0.113.9"));
    let open =
        |site: &Site| site.holder_of(&secret).get("/api/status").json(200)["open_alerts"].take();
    assert_eq!(open(&site), 1);
    assert_eq!(site.holder_of(&secret).delete("/api/alerts/1").status, 204);
    site.restart();
    let admin = site.holder_of(&secret);
    assert_eq!(open(&site), 0);
    assert_eq!(admin.get("/api/alerts").json(200)["alerts"][0]["dismissed"], true);
    for id in ["1", "2", "one"] {
        admin.delete(&format!("/api/alerts/{id}")).refused(404, "not_found");
    }
}

#[test]
fn a_block_is_counted_first_and_its_lifting_says_what_still_covers_the_name() {
    let site = Site::open();
    let admin = site.admin();
    let link = site.visitor().shorten("www.bad.example").json(201);
    let block = |body| admin.post("/api/blocklist", body);
    assert_eq!(block(json!({"domain": "bad.example", "dry_run": true})).json(200)["links"], 1);
    assert_eq!(follow(&site, &link), 302);
    for domain in ["www.bad.example", "bad.example"] {
        assert_eq!(block(json!({"domain": domain})).json(201), json!({"domain": domain}));
    }
    let answer = admin.delete("/api/blocklist/www.bad.example").json(200);
    assert!(answer["message"].as_str().unwrap().contains("still"), "{answer}");
    assert_eq!(follow(&site, &link), 410);
    let answer = block(json!({"domain": "192.0.2.1"})).json(201);
    assert!(answer["message"].as_str().unwrap().contains("linklet ban"), "{answer}");
}
