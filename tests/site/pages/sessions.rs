use std::time::Duration;

use serde_json::json;

use super::browser::{PLACE, assert_shows, between, error_of};
use crate::support::{PUBLIC, Site};

#[test]
fn the_cookie_is_kept_from_scripts_other_sites_and_plain_http() {
    for (base_url, path, name, scope) in [
        ("https://sho.rt", "", "__Host-linklet_session", "Path=/; Secure"),
        ("https://example.com/s", "/s", "linklet_session", "Path=/s; Secure"),
        ("http://sho.rt", "", "linklet_session", "Path=/"),
    ] {
        let site = Site::with(&format!("base_url = '{base_url}'"));
        let secret = site.secret(json!({"name": "ada"}));
        let reply = site.browser().submit(&format!("{path}/admin/sign-in"), &[("key", &secret)]);
        assert_eq!(reply.next(), format!("{path}/admin"));
        let (cookie, flags) = reply.header("set-cookie").unwrap().split_once("; ").unwrap();
        assert!(cookie.starts_with(&format!("{name}=")) && !cookie.contains(&secret));
        assert_eq!(flags, format!("Max-Age=1209600; HttpOnly; SameSite=Lax; {scope}"));
    }
}

#[test]
fn a_session_dies_with_its_key() {
    let site = Site::open();
    let admin = site.admin();
    let [rotated, revoked, bystander] = ["a", "b", "c"].map(|name| site.member(name, false).0);
    assert!(rotated.is_signed_in() && revoked.is_signed_in());
    admin.post("/api/keys/a/rotate", json!({})).json(200);
    admin.delete("/api/keys/b");
    site.user("b");
    assert!(!rotated.is_signed_in() && !revoked.is_signed_in() && bystander.is_signed_in());
}

#[test]
fn a_session_ends_at_sign_out_even_if_its_cookie_was_copied_and_after_two_weeks() {
    let site = Site::open();
    let [leaver, stayer] = ["a", "b"].map(|name| site.member(name, false).0);
    let reply = leaver.submit("/admin/sign-out", &[]);
    assert_shows(reply.header("set-cookie").unwrap(), "=; Max-Age=0;");
    assert!(!leaver.is_signed_in());
    site.clock.advance(Duration::from_hours(14 * 24));
    assert!(stayer.is_signed_in());
    site.clock.advance(Duration::from_secs(1));
    assert!(!stayer.is_signed_in());
}

#[test]
fn a_cookie_changed_in_any_place_is_no_session() {
    let site = Site::open();
    site.admin();
    let reply = site.sign_in(&site.secret(json!({"name": "ada"})));
    let cookie = reply.header("set-cookie").unwrap().split(';').next().unwrap();
    assert!(site.browser().with("Cookie", cookie).is_signed_in());
    for place in cookie.find('=').unwrap() + 1..cookie.len() {
        let mut changed = cookie.to_owned();
        changed.replace_range(place..=place, if &cookie[place..=place] == "1" { "2" } else { "1" });
        assert!(!site.browser().with("Cookie", &changed).is_signed_in(), "{changed}");
    }
}

#[test]
fn a_session_is_no_key_to_the_api() {
    let site = Site::open();
    site.member("root", true).0.get("/api/keys").refused(401, "unauthorized");
}

#[test]
fn a_form_from_another_site_is_refused() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    program.create(json!({"url": PLACE, "code": "keep"}));
    let delete = "/admin/link/delete?code=keep";
    for (header, value) in [
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
        ("Origin", "https://other.example"),
        ("Origin", "https://sho.rt.other.example"),
        ("Origin", "http://sho.rt"),
        ("Origin", "null"),
    ] {
        for path in [delete, "/", "/-/report", "/admin/keys", "/admin/sign-in", "/admin/sign-out"] {
            assert_shows(browser.with(header, value).submit(path, &[]).html(403), "another site");
        }
    }
    browser.page(delete);
    program.get("/api/links/keep").json(200);
    browser.with("Origin", "https://sho.rt").submit(delete, &[]).next();
    program.get("/api/links/keep").refused(404, "not_found");
}

#[test]
fn wrong_sign_ins_are_throttled_with_the_apis_and_lock_no_right_key_out() {
    let site = Site::with(&format!("{PUBLIC}[limits.failed_auth]\nper_minute = 3"));
    let secret = site.secret(json!({"name": "ada"}));
    site.holder_of("guess").get("/api/links").refused(401, "unauthorized");
    for status in [401, 401, 429] {
        let reply = site.sign_in("linklet_guess");
        error_of(reply.html(status), "key");
        assert!(reply.header("set-cookie").is_none() && !reply.text().contains("linklet_guess"));
    }
    assert!(site.browser_after(&site.sign_in(&format!(" {secret}\n"))).is_signed_in());
}

#[test]
fn a_sign_in_returns_to_the_page_that_was_asked_for_and_never_leaves_the_dashboard() {
    let site = Site::open();
    let secret = site.secret(json!({"name": "ada"}));
    let form = site.browser().page(site.browser().get("/admin/link?code=a").next());
    assert_shows(&form, "name=\"next\" value=\"/admin/link?code=a\"");
    for (next, expected) in [
        ("/admin/link?code=a", "/admin/link?code=a"),
        ("//other.example", "/admin"),
        ("/admin/../promo", "/admin"),
        ("/administrator", "/admin"),
        ("/admin?\r\nSet-Cookie: a", "/admin"),
    ] {
        let reply = site.browser().submit("/admin/sign-in", &[("key", &secret), ("next", next)]);
        assert_eq!(reply.next(), expected);
    }
}

#[test]
fn a_key_that_is_no_admin_reaches_only_its_own_links() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    program.create(json!({"url": PLACE, "code": "mine"}));
    site.user("bob").create(json!({"url": PLACE, "code": "theirs"}));
    assert_eq!(browser.get("/admin").next(), "/admin/links");
    for path in ["/admin/links", "/admin/export?format=csv"] {
        let reply = browser.get(path);
        assert!(reply.text().contains("mine") && !reply.text().contains("theirs"));
    }
    assert!(!browser.page("/admin/links?owner=bob").contains("theirs"));
    for path in ["/admin/link?code=theirs", "/admin/link/delete?code=theirs"] {
        browser.get(path).html(404);
        browser.submit(path, &[("url", "example.org")]).html(404);
    }
    for path in ["live", "abuse", "abuse/alert?id=1", "keys", "keys/rotate", "keys/revoke"] {
        browser.get(&format!("/admin/{path}")).html(403);
    }
    let abuse = ["takedown", "dismiss", "block", "unblock"].map(|verb| format!("abuse/{verb}"));
    let others = ["link/takedown", "keys", "keys/rotate?name=bob", "keys/revoke?name=bob"];
    for path in abuse.into_iter().chain(others.map(String::from)) {
        let path = format!("/admin/{path}");
        browser.submit(&path, &[("code", "theirs")]).html(403);
        assert_eq!(site.browser().submit(&path, &[]).next(), "/admin/sign-in");
    }
}

#[test]
fn a_sign_out_ends_only_that_browsers_session_and_a_restart_changes_neither() {
    let mut site = Site::open();
    let secret = site.secret(json!({"name": "ada"}));
    let sign_ins = [(); 20].map(|()| site.sign_in(&secret));
    site.browser_after(&sign_ins[17]).submit("/admin/sign-out", &[]).next();
    for _ in 0..2 {
        for (number, reply) in sign_ins.iter().enumerate() {
            assert_eq!(site.browser_after(reply).is_signed_in(), number != 17);
        }
        site.restart();
    }
    let cookie = sign_ins[0].header("set-cookie").unwrap();
    let random = between(cookie, ".", ";")[0];
    for file in std::fs::read_dir(site.settings().data_dir).unwrap() {
        let stored = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(memchr::memmem::find(&stored, random.as_bytes()).is_none());
    }
}
