//! Go-links: an unknown code, and the address bar.

use serde_json::json;

use crate::pages::browser::{Form, PLACE, assert_shows, between};
use crate::support::{Client, NO_LIMITS, PUBLIC, Site};

fn offered(browser: &Client, path: &str) -> Vec<String> {
    let reply = browser.get(path);
    assert_eq!(reply.header("cache-control"), Some("no-store"));
    between(reply.html(404), "<h3><a href=\"/", "\"").into_iter().map(String::from).collect()
}

#[test]
fn a_person_is_offered_the_nearest_working_links_of_those_that_they_may_read() {
    let site = Site::of_company();
    let (ada, root) = (site.person("ada"), site.admin());
    for code in ["team-wiki-old", "wiki", "menu", "wikis"] {
        ada.create(json!({"url": format!("{PLACE}/{code}"), "code": code}));
    }
    root.post("/api/takedowns", json!({"code": "wikis"})).json(200);
    root.post("/api/domains", json!({"host": "go.example"})).json(201);
    root.create(json!({"url": "example.org/b", "code": "wiki2", "domain": "go.example"}));
    site.person("bob").create(json!({"url": "example.org/b", "code": "wike"}));
    let generated = ada.create(json!({"url": "example.org/a"}));
    assert_eq!(offered(&site.browser_of("ada"), "/wik"), ["wiki", "team-wiki-old"]);
    assert_eq!(offered(&site.browser_of("bob"), "/wik"), ["wike"]);
    let boss = site.browser_of("boss@example.com");
    assert_eq!(offered(&boss, "/wik"), ["wiki", "wike", "team-wiki-old"]);
    assert!(offered(&boss, &format!("/{}", &generated[1..])).is_empty());
}

#[test]
fn the_page_of_a_miss_creates_that_link_and_a_viewers_has_no_form() {
    let site = Site::open();
    let (ada, _) = site.member("ada", false);
    let form = Form::within(ada.get("/lunch%20menu").html(404), "Create the link");
    ada.press(&form.with("url", PLACE)).next();
    assert_eq!(site.visitor().get("/lunch-menu").header("location"), Some(PLACE));
    assert!(!ada.get("/%22%3E%3Cb%3E").html(404).contains("<b>"));
    let secret = site.secret(json!({"name": "vi", "role": "viewer"}));
    let viewer = site.browser_after(&site.sign_in(&secret));
    assert_eq!(offered(&viewer, "/lunch"), ["lunch-menu"]);
    assert!(!viewer.get("/lunch").text().contains("/admin/new"));
}

#[test]
fn a_stranger_gets_the_same_miss_whatever_links_there_are_and_whatever_they_claim() {
    let site = Site::open();
    let before = site.browser().get("/wik").html(404).to_owned();
    let (ada, key) = site.member("ada", false);
    key.create(json!({"url": PLACE, "code": "wiki"}));
    let forged = site.browser().with("Cookie", "__Host-linklet_session=0.00");
    for stranger in [site.browser(), site.browser_of("ada"), forged] {
        assert_eq!(stranger.get("/wik").html(404), before);
    }
    assert!(!before.contains("opensearch") && !key.get("/wik").text().contains("wiki"));
    let elsewhere = "redirect.not_found = 'https://example.org/'";
    site.reload(&format!("{PUBLIC}{elsewhere}\n{NO_LIMITS}")).unwrap();
    assert_eq!(site.browser().get("/wik").status, 302);
    assert_eq!(offered(&ada, "/wik"), ["wiki"]);
}

#[test]
fn the_address_bar_leads_to_a_code_and_never_off_the_site() {
    let site = Site::of_company();
    assert_shows(&site.browser_of("ada").page("/"), "href=\"/-/opensearch.xml\" title=\"sho.rt\"");
    let description = site.visitor().get("/-/opensearch.xml");
    assert_eq!(description.header("content-type"), Some("application/opensearchdescription+xml"));
    assert_shows(description.text(), "template=\"https://sho.rt/-/go?q={searchTerms}\"");
    for (typed, path) in [
        ("team%2Fwiki+", "team/wiki"),
        ("caf%C3%A9+menu", "caf%C3%A9%20menu"),
        ("//other.example", "other.example"),
        ("%5Cother.example%0D%0Ax", "%5Cother.example%0D%0Ax"),
    ] {
        let reply = site.visitor().get(&format!("/-/go?q={typed}"));
        assert_eq!(reply.header("location"), Some(&*format!("https://sho.rt/{path}")));
    }
}
