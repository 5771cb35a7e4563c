//! The Statistics page, and the Overview's charts.

use std::time::Duration;

use serde_json::json;

use super::browser::{assert_shows, between};
use crate::support::Site;

fn href_of(page: &str, text: &str) -> String {
    let before = page.split_once(text).unwrap().0;
    between(before, "href=\"", "\"").last().unwrap().replace("&#38;", "&").replace("&amp;", "&")
}

#[test]
fn a_tag_leads_to_its_links_and_those_to_their_own_pages_over_the_same_days() {
    let site = Site::open();
    let (browser, api) = site.member("ada", false);
    api.create(json!({"url": "example.com", "code": "poster", "tags": ["<b>Spring"]}));
    api.create(json!({"url": "example.com", "code": "flyer"}));
    let click = |code: &str, times| (0..times).for_each(|_| _ = site.visitor().get(code));
    click("/poster", 2);
    site.clock.advance(Duration::from_hours(24));
    click("/poster", 3);
    click("/flyer", 1);

    let all = browser.page("/admin/stats?period=today");
    assert_shows(&all, "↑ 100%");
    let tagged = browser.page(&href_of(&all, "&#60;b&#62;spring</a>"));
    assert!(tagged.contains("↑ 50%") && !tagged.contains("flyer") && !tagged.contains("<b>spring"));
    assert_eq!(
        browser.get(&href_of(&tagged, "Links as CSV")).text(),
        "code,domain,clicks\r\nposter,,3\r\n"
    );
    let own = browser.page(&href_of(&tagged, ">poster</a>"));
    assert_eq!(between(&own, "<strong>", "</strong>")[..4], ["3", "2", "0", "5"]);
    assert_shows(
        &browser.page("/admin/stats?from=2031-03-14&to=2031-03-01"),
        "1 Mar 2031 – 14 Mar 2031",
    );
}

#[test]
fn only_admins_see_the_codes_that_people_missed_until_those_are_made() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    for path in ["/pricing", "/jobs", "/pricing.", "/.env"] {
        assert_eq!(site.visitor().get(path).status, 404);
    }
    site.visitor().with("User-Agent", "Googlebot/2.1").get("/crawled");
    site.restart();
    let browser = site.browser_after(&site.sign_in(&secret));
    let page = browser.page("/admin/stats");
    assert_eq!(between(&page, "aria-label=\"Create ", "\""), ["pricing", "jobs"]);
    assert_shows(&page, "2 requests");
    assert!(browser.page(&href_of(&page, "Create pricing")).contains("value=\"pricing\""));
    site.holder_of(&secret).create(json!({"url": "example.com", "code": "pricing"}));
    assert_eq!(between(&browser.page("/admin/stats"), "aria-label=\"Create ", "\""), ["jobs"]);
    assert!(!site.member("ada", false).0.page("/admin/stats").contains("jobs"));
}

#[test]
fn the_overviews_charts_outlast_a_restart_and_move_on_meanwhile() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    site.holder_of(&secret).create(json!({"url": "example.com", "code": "menu"}));
    for redirects in [3, 2] {
        (0..redirects).for_each(|_| _ = site.visitor().get("/menu"));
        site.restart();
        site.clock.advance(Duration::from_mins(40));
        site.restart();
    }
    let browser = site.browser_after(&site.sign_in(&secret));
    for (window, total) in [("5m", 0), ("1h", 2), ("24h", 5)] {
        let page = browser.page(&format!("/admin?window={window}"));
        assert!(page.contains(&format!("\"{total} redirects in all")), "{window}");
    }
}
