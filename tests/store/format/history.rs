//! A data directory with a day's file, notes, and a log that a kill left ahead of the totals. It
//! must never be changed or made again.

use std::path::Path;

use serde_json::json;

use super::serve_copy_of;
use crate::support::Site;

#[test]
fn its_days_its_log_and_its_notes_mean_what_they_did() {
    let mut site = Site::open();
    serve_copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/history"), &mut site);
    let root = site.admin();
    let expected = json!({
        "from": "2031-02-13", "to": "2031-03-14", "clicks": 4, "bot_clicks": 1,
        "days": [{"date": "2031-03-13", "clicks": 3}, {"date": "2031-03-14", "clicks": 1}],
        "links": [{"code": "menu", "domain": null, "clicks": 3}, {"code": "app", "domain": null, "clicks": 1}],
        "referrers": [
            {"host": "news.example", "clicks": 2}, {"host": "blog.example", "clicks": 1}, {"host": null, "clicks": 1},
        ],
        "countries": [{"country": "AT", "clicks": 2}, {"country": "JP", "clicks": 1}, {"country": null, "clicks": 1}],
        "devices": [{"device": "ios", "clicks": 3}, {"device": null, "clicks": 1}],
        "browsers": [{"browser": "Safari", "clicks": 3}, {"browser": "curl", "clicks": 1}],
    });
    assert_eq!(root.get("/api/stats").json(200), expected);
    let menu = root.get("/api/links/menu/stats").json(200);
    assert_eq!(menu["clicks"], 3);
    assert!(menu["referrers_since"].as_str().unwrap().starts_with("2031-03-13T09:00"), "{menu}");
}
