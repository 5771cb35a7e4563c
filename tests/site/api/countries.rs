//! Where a visitor's country comes from.

use serde_json::json;

use crate::support::mmdb::country_database;
use crate::support::{Client, NO_LIMITS, PUBLIC, Site};

fn link_for_countries(site: &Site) {
    let rules = ["AT", "jp"].map(|it| json!({"country": it, "url": format!("{it}.example")}));
    site.admin().create(json!({"url": "other.example", "code": "c", "rules": rules}));
}

#[track_caller]
fn sent_to(visitor: &Client) -> String {
    visitor.get("/c").location(302).replace("https://", "").replace(".example/", "")
}

fn settings(more: &str) -> String {
    format!("{PUBLIC}country_database = 'c.mmdb'\n{more}\n{NO_LIMITS}")
}

fn site_with_database(file: Vec<u8>, more_settings: &str) -> Site {
    let mut site = Site::open();
    std::fs::write(site.folder.path().join("c.mmdb"), file).unwrap();
    site.reload(&settings(more_settings)).unwrap();
    site.restart();
    link_for_countries(&site);
    site
}

#[test]
fn a_country_rule_is_refused_where_no_country_is_known() {
    let site = Site::open();
    let admin = site.admin();
    let link = json!({"url": "a.example", "rules": [{"country": "AT", "url": "b.example"}]});
    let message = admin.post("/api/shorten", link.clone()).refused(400, "invalid_request");
    assert!(message.contains("`country_header` or `country_database`"), "{message}");
    let report = admin.post("/api/import", json!({"links": [link]})).json(200);
    assert_eq!(report["refused"][0]["message"], message);
}

#[test]
fn the_header_is_believed_only_from_a_trusted_proxy() {
    for (proxies, place) in [("['127.0.0.1']", "at"), ("['192.0.2.1']", "other")] {
        let site = Site::with(&format!("trusted_proxies = {proxies}\ncountry_header = 'X-Land'"));
        link_for_countries(&site);
        assert_eq!(sent_to(&site.visitor().with("x-land", "JP").with("x-land", "at")), place);
        assert_eq!(sent_to(&site.visitor()), "other");
    }
}

#[test]
fn the_database_tells_neighbours_apart_and_stands_in_for_the_header() {
    let networks = [("192.0.2.0/25", "AT"), ("192.0.2.128/26", "JP"), ("2001:db8:1::/48", "JP")];
    // Past what 24 bits can point to.
    let site =
        site_with_database(country_database(&networks, 1 << 24), "country_header = 'X-Land'");
    for (address, place) in [
        ("192.0.2.1", "at"),
        ("192.0.2.127", "at"),
        ("192.0.2.128", "jp"),
        ("192.0.2.192", "other"),
        ("::ffff:192.0.2.1", "at"),
        ("2001:db8:1::1", "jp"),
        ("2001:db8:2::1", "other"),
    ] {
        assert_eq!(sent_to(&site.visitor_at(address)), place, "{address}");
    }
    assert_eq!(sent_to(&site.visitor_at("192.0.2.1").with("X-Land", "JP")), "jp");
    assert_eq!(sent_to(&site.visitor_at("192.0.2.1").with("X-Land", "XX")), "at");
}

#[test]
fn a_reload_takes_a_new_file_and_keeps_the_old_in_place_of_a_bad_one() {
    let site = site_with_database(country_database(&[("192.0.2.0/24", "AT")], 0), "");
    let replace = |bytes: &[u8]| {
        std::fs::write(site.folder.path().join("new"), bytes).unwrap();
        std::fs::rename(site.folder.path().join("new"), site.folder.path().join("c.mmdb")).unwrap();
        site.reload(&settings(""))
    };
    let error = replace(b"\x1f\x8b an archive").unwrap_err().to_string();
    assert!(error.contains("c.mmdb") && error.contains("unpack it"), "{error}");
    assert_eq!(sent_to(&site.visitor_at("192.0.2.1")), "at");
    replace(&country_database(&[("192.0.2.0/24", "JP")], 0)).unwrap();
    assert_eq!(sent_to(&site.visitor_at("192.0.2.1")), "jp");
}

#[test]
fn a_file_that_is_damaged_or_cut_while_in_use_stops_no_visitor() {
    let whole = country_database(&[("192.0.0.0/8", "AT")], 2048);
    let site = site_with_database(whole.clone(), "");
    let file = site.folder.path().join("c.mmdb");
    std::fs::write(&file, "").unwrap();
    assert_eq!(sent_to(&site.visitor_at("192.0.2.1")), "other");
    // The record and the metadata.
    for at in whole.len() - 160..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xff;
        std::fs::write(&file, damaged).unwrap();
        if site.reload(&settings("")).is_ok() {
            assert_ne!(sent_to(&site.visitor_at("192.0.2.1")), "jp");
        }
    }
}
