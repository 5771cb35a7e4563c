//! A data directory that a whole server of the first release wrote, seen through today's API.

use std::time::Duration;

use linklet::store::Store;
use linklet::store::disk::record::Record;
use linklet::store::disk::{Directory, Reader};
use serde_json::json;

use super::{released, serve_copy_of};
use crate::support::{Client, PUBLIC, Site, files};

// These open nothing but the fixture.
const ROOT_KEY: &str = "linklet_d0b5042f72f75ea929e764eaa262d7c1d93d67b2";
const ADA_KEY: &str = "linklet_78f6867691db584fd0e5a04bc097fc89e9beb854";
const REVOKED_KEY: &str = "linklet_5b4329094eee22cd49065ac23d74b0c9d86e9248";
const SETTINGS: &str = "
    sketch.width = 1200
    limits.anonymous.per_day = 10
    limits.tiers.standard.per_day = 10
";
const DAY: Duration = Duration::from_secs(24 * 3600);

/// The server, on the day after its first links were made, which is when it stopped.
fn resumed() -> (Site, Client) {
    let mut site = Site::with(&format!("{PUBLIC}{SETTINGS}"));
    site.clock.advance(DAY);
    serve_copy_of(&released().join("served"), &mut site);
    let root = site.holder_of(ROOT_KEY);
    (site, root)
}

#[test]
fn its_keys_blocks_and_reports_still_hold() {
    let (site, root) = resumed();
    assert_eq!(site.holder_of(ADA_KEY).get("/api/links/menu").json(200)["owner"], "ada");
    site.holder_of(ADA_KEY).get("/api/keys").refused(403, "forbidden");
    site.holder_of(REVOKED_KEY).get("/api/links").refused(401, "unauthorized");
    root.shorten("https://www.spam.example/").refused(403, "blocked_domain");
    let report = root.get("/api/reports").json(200)["reports"][0].take();
    let fields = ["code", "count", "reason", "first_at", "last_at"].map(|name| &report[name]);
    let (first_at, last_at) = ("2031-03-14T09:30:00Z", "2031-03-15T09:30:00Z");
    assert_eq!(json!(fields), json!(["menu", 2, "Täuschung", first_at, last_at]));
}

#[test]
fn its_click_history_is_kept() {
    let stats = resumed().1.get("/api/links/menu/stats").json(200);
    let days = json!([{"date": "2031-03-14", "clicks": 3}, {"date": "2031-03-15", "clicks": 2}]);
    let referrers =
        json!([{"host": "news.example", "clicks": 3}, {"host": "blog.example", "clicks": 2}]);
    let fields = ["clicks", "bot_clicks", "days", "referrers", "since"].map(|name| &stats[name]);
    assert_eq!(json!(fields), json!([5, 1, days, referrers, "2031-03-14T09:30:00Z"]));
}

#[test]
fn its_quotas_are_not_renewed() {
    let (site, _) = resumed();
    let left = |client: Client| {
        (0..).take_while(|_| client.shorten("https://example.com/").status != 429).count()
    };
    let clients =
        [site.visitor_at("192.0.2.1"), site.holder_of(ADA_KEY), site.visitor_at("192.0.2.2")];
    assert_eq!(clients.map(left), [6, 7, 10]);
}

#[test]
fn its_alert_still_takes_down_the_links_from_before_it_was_raised() {
    let (_site, root) = resumed();
    let alert = root.get("/api/alerts").json(200)["alerts"][0].take();
    let fields = ["rule", "client", "action", "count"].map(|name| &alert[name]);
    assert_eq!(json!(fields), json!(["look_alikes", "spam", "throttled", 6]));
    let flagged = root.get("/api/links?flagged=true").json(200);
    assert_eq!(flagged["links"].as_array().unwrap().len(), 4);
    assert_eq!(root.post("/api/takedowns", json!({"alert": alert["id"]})).json(200)["count"], 8);
}

/// A full store fits its `memory` only with the dictionary that it was filled with.
#[test]
fn its_dictionary_is_taken_over_unchanged() {
    let copy = files::write(&files::read(&released().join("served")));
    let directory = Directory::open(copy.path()).unwrap();
    let mut reader = Reader::of_store(&directory).unwrap().unwrap();
    let mut pieces = Vec::new();
    while let Some((record, _)) = reader.next_record().unwrap() {
        if let Record::Section { kind: 0, bytes, .. } = record {
            pieces.push(bytes.to_vec());
        }
    }
    let store = Store::open_stopped(copy.path(), 3 << 20).unwrap();
    assert!(pieces.len() > 1 && store.table().dictionary().to_bytes() == Some(pieces.concat()));
}
