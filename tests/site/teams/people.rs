//! `[sign_in]`.

use std::time::Duration;

use linklet::store::PEOPLE_MAX;
use serde_json::{Value, json};

use crate::pages::browser::{PLACE, assert_shows};
use crate::support::{Client, NO_LIMITS, PUBLIC, Site};

const PRIVATE: &str = "base_url = 'https://sho.rt'\ntrusted_proxies = ['127.0.0.1']\n";
const SIGN_IN: &str = "[sign_in]\nuser_header = 'Remote-User'\nadmins = ['Boss@example.com']\n";

impl Site {
    /// A private instance whose proxy signs people in.
    pub fn of_company() -> Self {
        Self::with(&format!("{PRIVATE}{NO_LIMITS}{SIGN_IN}"))
    }

    pub fn person(&self, name: &str) -> Client {
        self.visitor().with("Remote-User", name)
    }

    pub fn browser_of(&self, name: &str) -> Client {
        self.browser().with("Remote-User", name)
    }
}

pub fn codes(client: &Client) -> Vec<Value> {
    let links = client.get("/api/links").json(200);
    links["links"].as_array().unwrap().iter().map(|link| link["code"].clone()).collect()
}

/// Enrols people who own a link each, far faster than their own requests would.
fn import_people(admin: &Client, numbers: std::ops::Range<usize>) {
    let row = |number| {
        let owner = format!("{number:052}@example.com");
        json!({"url": PLACE, "code": format!("p{number}"), "owner": owner, "owner_signs_in": true})
    };
    for rows in numbers.map(row).collect::<Vec<_>>().chunks(500) {
        let report = admin.post("/api/import", json!({"links": rows})).json(200);
        assert_eq!(report["imported"], rows.len(), "{report}");
    }
}

#[test]
fn each_person_owns_their_links_in_any_letter_case_and_after_a_restart() {
    let mut site = Site::of_company();
    let ada = site.browser_of("ada@example.com");
    let form = ada.form("/admin/new", "New link").with("url", PLACE).with("code", "hers");
    let page = ada.page(ada.press(&form).next());
    assert_shows(&page, "by <bdi>ada@example.com</bdi>");
    assert!(!page.contains("Sign out"));
    site.person("bob").create(json!({"url": PLACE, "code": "his"}));
    site.restart();
    assert_eq!(codes(&site.person("ADA@example.com")), ["hers"]);
    assert_eq!(codes(&site.person("bob")), ["his"]);
    site.person("bob").delete("/api/links/hers").refused(404, "not_found");
    site.visitor().get("/api/links").refused(401, "unauthorized");
    site.person("").get("/api/links").refused(401, "unauthorized");
}

#[test]
fn a_cookie_that_spells_a_persons_name_cannot_make_their_form_act_twice() {
    let site = Site::of_company();
    let ada = site.browser_of("ada");
    let form = ada.form("/admin/new", "New link").with("url", PLACE).with("code", "hers");
    let first = ada.press(&form);
    let stranger = site.browser().with("Cookie", "__Host-linklet_session=ada");
    stranger.submit("/hers", &[("once", "1")]).next();
    assert_eq!(ada.press(&form).next(), first.next());
}

#[test]
fn the_settings_give_the_roles_and_a_reload_changes_them() {
    let site = Site::of_company();
    let (ada, boss) = (site.person("ada"), site.person("boss@example.com"));
    boss.create(json!({"url": PLACE, "code": "plan"}));
    boss.get("/api/status").json(200);
    ada.get("/api/status").refused(403, "forbidden");
    let viewers = "[sign_in]\nuser_header = 'Remote-User'\nrole = 'viewer'";
    site.reload(&format!("{PRIVATE}{NO_LIMITS}{viewers}")).unwrap();
    assert_eq!(codes(&ada), ["plan"]);
    ada.shorten(PLACE).refused(403, "forbidden");
    boss.get("/api/status").refused(403, "forbidden");
    for bad in ["role = 'owner'", "admins = ['a, b']", "user_header = 'Remote-User:'"] {
        assert_shows(&site.reload(&format!("[sign_in]\n{bad}")).unwrap_err().0, "write");
    }
}

#[test]
fn the_header_means_nothing_from_an_untrusted_peer_or_without_the_setting() {
    let untrusted = "base_url = 'https://sho.rt'\ntrusted_proxies = ['192.0.2.1']\n";
    for settings in [format!("{untrusted}{SIGN_IN}"), PRIVATE.into()] {
        let site = Site::with(&settings);
        let boss = site.person("boss@example.com").with("X-Forwarded-For", "192.0.2.1");
        boss.get("/api/status").refused(401, "unauthorized");
        assert_eq!(boss.get("/admin").next(), "/admin/sign-in");
    }
}

#[test]
fn a_header_that_is_not_one_name_signs_nobody_in_and_says_why() {
    let site = Site::of_company();
    let twice = site.person("boss@example.com").with("Remote-User", "ada");
    assert_shows(&twice.get("/api/links").refused(403, "forbidden"), "twice");
    for name in
        ["boss@example.com, ada", "{http.reverse_proxy.header.Remote-User}", &"a".repeat(129)]
    {
        assert_shows(&site.person(name).get("/api/links").refused(403, "forbidden"), "not one");
        assert_eq!(site.browser_of(name).get("/admin/links").status, 403);
        assert_eq!(site.browser_of(name).get("/-/style.css").status, 200);
        assert_shows(&site.browser_of(name).page("/admin/sign-in"), "API key");
    }
    assert_shows(&site.browser_of("<b>&").page("/admin/links"), "&#60;b&#62;&#38;");
}

#[test]
fn another_site_cant_act_as_a_person_through_a_form_the_api_or_yourls() {
    let site = Site::of_company();
    let ada = site.person("ada");
    for (name, value) in [("Sec-Fetch-Site", "cross-site"), ("Origin", "https://other.example")] {
        for path in ["/", "/admin/new", "/api/shorten"] {
            assert_eq!(ada.with(name, value).submit(path, &[("url", PLACE)]).status, 403, "{path}");
        }
    }
    assert_eq!(ada.get(&format!("/yourls-api.php?action=shorturl&url={PLACE}")).status, 403);
    assert!(codes(&site.admin()).is_empty());
    assert_eq!(ada.with("Origin", "https://sho.rt").shorten(PLACE).status, 201);
}

#[test]
fn a_person_gets_nothing_of_a_key_of_the_same_name_and_a_key_beats_the_header() {
    let site = Site::of_company();
    let root = site.admin();
    root.create(json!({"url": PLACE, "code": "keys"}));
    site.person("root").create(json!({"url": PLACE, "code": "persons"}));
    assert_eq!(codes(&site.person("root")), ["persons"]);
    site.person("root").get("/api/keys").refused(403, "forbidden");
    root.with("Remote-User", "ada").get("/api/keys").json(200);
    assert_eq!(root.post("/api/takedowns", json!({"owner": "root"})).json(200)["count"], 1);
    assert_eq!(root.get("/api/links/keys").json(200)["state"], "blocked");
}

#[test]
fn an_export_brings_each_person_their_links_where_people_sign_in() {
    let old = Site::of_company();
    old.person("ada").create(json!({"url": PLACE, "code": "hers"}));
    let row = old.admin().get("/api/export").json(200);
    let import = |site: &Site| site.admin().post("/api/import", json!({"links": [row]})).json(200);
    let new = Site::of_company();
    assert_eq!(import(&new)["keys_created"], json!([]));
    assert_eq!(codes(&new.person("ada")), ["hers"]);
    assert_shows(&import(&Site::open()).to_string(), "set `[sign_in] user_header` first");
}

#[test]
fn five_thousand_people_fit_each_with_limits_of_their_own() {
    let limits = "[limits]\nother.per_second = 'off'\ntiers.standard.per_day = 1\n";
    let mut site = Site::with(&format!("{PUBLIC}{limits}{SIGN_IN}"));
    import_people(&site.admin(), 0..5000);
    site.restart();
    let person = |number: usize| site.person(&format!("{number:052}@example.com"));
    for number in (0..5000).step_by(4) {
        person(number).create(json!({"url": PLACE, "title": "t"}));
    }
    assert_eq!(codes(&person(4999)), ["p4999"]);
    person(4996).shorten(PLACE).refused(429, "rate_limited");
    assert_eq!(site.user("key").shorten(PLACE).status, 201);
}

#[test]
fn once_there_is_no_room_people_without_links_make_way() {
    let site = Site::of_company();
    let root = site.admin();
    let row = |n| json!({"url": PLACE, "code": format!("p{n}"), "owner": format!("p{n}"), "owner_signs_in": true});
    for rows in (1..PEOPLE_MAX).map(row).collect::<Vec<_>>().chunks(500) {
        root.post("/api/import", json!({"links": rows})).json(200);
    }
    assert!(codes(&site.person("reader")).is_empty());
    site.person("newcomer").create(json!({"url": PLACE}));
    assert_shows(&site.person("reader").get("/api/links").refused(507, "store_full"), "no room");
    assert_eq!(root.delete("/api/links/p1").status, 204);
    site.clock.advance(Duration::from_secs(60));
    assert!(codes(&site.person("reader")).is_empty());
    assert_eq!(codes(&site.person("p2")), ["p2"]);
}

#[test]
fn the_header_means_nothing_on_an_added_domain() {
    let site = Site::of_company();
    let boss = site.person("boss@example.com");
    boss.post("/api/domains", json!({"host": "go.example"})).json(201);
    boss.with("Host", "go.example").get("/api/status").refused(401, "unauthorized");
}

#[test]
fn revoking_a_key_with_its_links_spares_those_of_a_person_of_that_name() {
    let site = Site::of_company();
    site.user("ada").create(json!({"url": "example.org", "code": "keys"}));
    site.person("ada").create(json!({"url": PLACE, "code": "persons"}));
    let boss = site.browser_of("boss@example.com");
    boss.submit("/admin/keys/revoke?name=ada", &[("take_down", "true")]).next();
    assert_eq!(["/keys", "/persons"].map(|path| site.visitor().get(path).status), [410, 302]);
    site.admin().post("/api/keys/ada/give", json!({"to": "ada"})).json(200);
    assert_eq!(codes(&site.person("ada")), ["persons", "keys"]);
}
