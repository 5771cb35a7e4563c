use serde_json::json;

use crate::support::{NO_LIMITS, PUBLIC, Site, in_parallel};

#[test]
fn a_destination_arrives_as_a_browser_would_ask_for_it() {
    let site = Site::open();
    for (url, location) in [
        ("https://example.com/?abc+123", "https://example.com/?abc+123"),
        ("https://example.com/?abc#123", "https://example.com/?abc#123"),
        ("https://example.com/a%23b", "https://example.com/a%23b"),
        (
            "https://example.com/#/p?mail=a%2Bb%40example.org",
            "https://example.com/#/p?mail=a%2Bb%40example.org",
        ),
        ("https://example.com/?c=%24+1%0Ar", "https://example.com/?c=%24+1%0Ar"),
        ("https://example.com/Case/Path?B=2&a=1&a=0", "https://example.com/Case/Path?B=2&a=1&a=0"),
        ("http://[2001:db8::1]:8443/x", "http://[2001:db8::1]:8443/x"),
        ("HTTPS://Example.COM:443", "https://example.com/"),
        ("http://tübingen.example/straße", "http://xn--tbingen-n2a.example/stra%C3%9Fe"),
        ("https://example.com/a b", "https://example.com/a%20b"),
        ("  https://example.com/pasted \n", "https://example.com/pasted"),
        ("\u{200b}https://example.com/a", "https://example.com/a"),
        ("https://example.com/a\u{200e}", "https://example.com/a"),
        ("\u{202a}https://example.com/a\u{202c}", "https://example.com/a"),
        ("\u{feff} \u{2066}example.com/a\u{2069}\u{200d}", "https://example.com/a"),
        ("https://example.com/❤️", "https://example.com/%E2%9D%A4%EF%B8%8F"),
        ("https://example.com/a have a look", "https://example.com/a%20have%20a%20look"),
        ("example.com/?text=see https://a.b", "https://example.com/?text=see%20https://a.b"),
        ("example.com/?x=do see https://a.b", "https://example.com/?x=do%20see%20https://a.b"),
        ("https://a_b.example./http://c.example", "https://a_b.example./http://c.example"),
        ("example.com/ahttp://b.example", "https://example.com/ahttp://b.example"),
        ("grafana:3000/d/1", "http://grafana:3000/d/1"),
        ("example.com/typed", "https://example.com/typed"),
        ("www.example.com:8443/typed", "https://www.example.com:8443/typed"),
    ] {
        let link = site.visitor().shorten(url).json(201);
        assert_eq!(link["url"], location);
        let reply = site.visitor().get(&format!("/{}", link["code"].as_str().unwrap()));
        assert_eq!((reply.status, reply.header("location")), (302, Some(location)));
    }
}

#[test]
fn what_is_no_safe_destination_is_refused() {
    let site = Site::open();
    for url in [
        "",
        "hello",
        "not a url",
        "https://",
        "https://example.com/a\r\nSet-Cookie: x=1",
        "javascript:alert(1)",
        "data:text/html,hi",
        "mailto:someone@example.org",
        "https://bank.example@example.com/",
        "https://sho.rt/abc",
    ] {
        site.visitor().shorten(url).refused(400, "invalid_url");
    }
}

#[test]
fn a_slip_is_refused_with_its_cause_in_a_new_link_or_an_edit() {
    let site = Site::open();
    let ada = site.user("ada");
    ada.create(json!({"url": "example.com", "code": "old"}));
    for (url, cause) in [
        ("https://https://example.com/a", "http twice"),
        ("http://https//example.com/a", "http twice"),
        ("<https://example.com/a>", "brackets or quotes"),
        ("“https://example.com/a”", "brackets or quotes"),
        ("[the menu](https://example.com/a)", "brackets or quotes"),
        ("https:// example.com/a", "space before"),
        ("www.example,com", "comma"),
        ("https://example.com;/", "';'"),
        ("https://example..com/", "dot too many"),
        ("https://.example.com/", "dot too many"),
        ("https://example.com/a https://example.com/b", "two URLs"),
        ("https://example.com/?v=1\tHTTPS://example.com/b", "two URLs"),
        ("example.com/a and www.example.org", "two URLs"),
        ("https://example.com https://example.org", "two URLs"),
        ("https://example.comhttps://example.org", "two URLs"),
        ("https://example.com/ahttps://example.com/a", "two URLs"),
        ("https://example.com is good", "words after"),
        ("Look: https://example.com/a", "words before"),
    ] {
        for reply in [ada.shorten(url), ada.patch("/api/links/old", json!({"url": url}))] {
            let message = reply.refused(400, "invalid_url");
            assert!(message.contains(cause), "{url}: {message}");
        }
    }
}

#[test]
fn an_imported_or_stored_url_is_not_judged_again() {
    let site = Site::open();
    let admin = site.admin();
    for (code, url) in [("a", "https://example..com/"), ("b", "https://a.b/c https://d.e/")] {
        let rows = json!({"links": [{"code": code, "url": url}]});
        assert_eq!(admin.post("/api/import", rows).json(200)["imported"], 1);
        let path = format!("/api/links/{code}");
        let stored = admin.get(&path).json(200)["url"].take();
        admin.patch(&path, json!({"url": stored, "title": "Kept"})).json(200);
        assert_eq!(site.visitor().get(&format!("/{code}")).header("location"), stored.as_str());
    }
}

#[test]
fn a_listed_scheme_redirects() {
    let site = Site::with(&format!("{PUBLIC}schemes = ['https', 'mailto']"));
    let code = site.visitor().create(json!({"url": "mailto:someone@example.org"}));
    let reply = site.visitor().get(&format!("/{code}"));
    assert_eq!(reply.header("location"), Some("mailto:someone@example.org"));
}

#[test]
fn a_new_link_has_every_field() {
    let site = Site::open();
    let sent = json!({
        "url": "https://example.com/", "code": "café/1", "title": "<T>", "tags": ["a", "b"],
        "expires_in": "7d", "max_clicks": 3, "forward_query": true, "forward_path": true,
        "starts_at": "2031-03-14", "password": "p",
    });
    let expected = json!({
        "url": "https://example.com/", "code": "café/1", "title": "<T>", "tags": ["a", "b"],
        "expires_at": "2031-03-21T09:30:00Z", "max_clicks": 3, "forward_query": true,
        "forward_path": true, "starts_at": "2031-03-14T00:00:00Z", "has_password": true, "rules": [],
        "short_url": "https://sho.rt/caf%C3%A9/1", "created_at": "2031-03-14T09:30:00Z",
        "clicks": 0, "owner": "ada", "domain": null, "state": "active", "flagged": false,
    });
    let ada = site.user("ada");
    assert_eq!(ada.post("/api/shorten", sent).json(201), expected);
    assert_eq!(ada.get("/api/links/caf%C3%A9%2F1").json(200), expected);
}

#[test]
fn the_body_is_json_or_a_form_whatever_curl_calls_it() {
    let site = Site::open();
    let curl = site.visitor().with("Content-Type", "application/x-www-form-urlencoded");
    for body in
        ["{\"url\": \"https://example.com/?a=b\"}", "url=https%3A%2F%2Fexample.com%2F%3Fa%3Db"]
    {
        assert_eq!(
            curl.send("POST", "/api/shorten", body).json(201)["url"],
            "https://example.com/?a=b"
        );
    }
    let reply = curl.with("Accept", "text/plain").send("POST", "/api/shorten", "url=example.com");
    assert_eq!(reply.text().trim_end().strip_prefix("https://sho.rt/").map(str::len), Some(7));
    let library = site.visitor().with("Accept", "application/json, text/plain, */*");
    assert_eq!(library.shorten("example.com").json(201)["url"], "https://example.com/");
}

#[test]
fn a_media_type_with_a_weight_of_zero_is_never_the_answers() {
    let site = Site::open();
    for (parameters, is_wanted) in
        [(";q=0", false), (" ; charset=utf-8; Q=0.000, */*", false), (";q=0.001", true)]
    {
        let asking = |kind| site.visitor().with("Accept", &format!("{kind}{parameters}"));
        let text = asking("text/plain").shorten("example.com");
        let page = asking("text/html").get("/missing");
        for reply in [text, page] {
            let is_json = reply.header("content-type") == Some("application/json");
            assert_eq!(is_json, !is_wanted, "{parameters}");
        }
    }
}

#[test]
fn a_wrong_request_is_told_which_field_is_wrong() {
    let site = Site::open();
    let ada = site.user("ada");
    for (body, named) in [
        ("", "`url`"),
        ("{\"url\": 5}", "url"),
        ("{\"url\": \"a.example\", \"colour\": 1}", "colour"),
        ("{\"url\": \"a.example\", \"max_clicks\": 0}", "max_clicks"),
        ("{\"url\": \"a.example\", \"max_clicks\": -1}", "max_clicks"),
        ("{\"url\": \"a.example\", \"expires_in\": \"soon\"}", "expires_in"),
        ("{\"url\": \"a.example\", \"expires_at\": \"2031-03-13\"}", "expires_at"),
        ("{\"url\": \"a.example\"", "JSON"),
        ("url=https://a.example/?a=1&b=2", "`b`"),
        ("url=https://a.example/%E9", "UTF-8"),
    ] {
        let message = ada.send("POST", "/api/shorten", body).refused(400, "invalid_request");
        assert!(message.contains(named), "{body}: {message}");
    }
    let nested = format!("{{\"tags\": {}", "[".repeat(100_000));
    ada.send("POST", "/api/shorten", &nested).refused(400, "invalid_request");
}

#[test]
fn a_key_gets_its_bare_link_again_and_a_stranger_never_does() {
    let site = Site::open();
    let (ada, bob, url) = (site.user("ada"), site.user("bob"), "https://example.com/");
    let replies = in_parallel(8, || ada.shorten(url));
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 1);
    let first = ada.shorten(url).json(200);
    assert!(replies.iter().all(|reply| reply.json(reply.status) == first));
    assert_eq!(ada.post("/api/shorten", json!({"url": url, "title": "t"})).status, 201);
    assert_eq!(bob.shorten(url).status, 201);
    assert_ne!(site.visitor().shorten(url).json(201), site.visitor().shorten(url).json(201));
    ada.patch(&format!("/api/links/{}", first["code"].as_str().unwrap()), json!({"max_clicks": 1}));
    assert_eq!(ada.shorten(url).status, 201);
}

#[test]
fn a_chosen_code_is_given_once_in_any_letter_case() {
    let site = Site::open();
    let ada = site.user("ada");
    let choose = |code| ada.post("/api/shorten", json!({"url": "example.com", "code": code}));
    let replies = in_parallel(8, || choose("Promo").status);
    assert_eq!(replies.iter().filter(|status| **status == 201).count(), 1);
    choose("promo").refused(409, "code_taken");
    choose("api/x").refused(400, "invalid_code");
    assert_eq!(ada.delete("/api/links/Promo").status, 204);
    assert_eq!(choose("promo").status, 201);
}

#[test]
fn without_a_key_a_link_is_short_plain_and_may_be_made_to_expire() {
    let site = Site::with(&format!("{PUBLIC}anonymous_expires_in = '2d'"));
    let shorten = |body| site.visitor().post("/api/shorten", body);
    let message = shorten(json!({"url": "example.com", "code": "mine"})).refused(403, "forbidden");
    assert!(message.contains("`code`"));
    shorten(json!({"url": format!("example.com/{}", "a".repeat(2048))}))
        .refused(400, "invalid_url");
    for (asked, given) in [(None, "16"), (Some("9d"), "16"), (Some("1d"), "15")] {
        let link = shorten(json!({"url": "example.com", "expires_in": asked})).json(201);
        assert_eq!(link["expires_at"], format!("2031-03-{given}T09:30:00Z"));
    }
}

#[test]
fn a_local_trial_needs_no_key_only_from_this_machine() {
    let site = Site::with("");
    let link = site.visitor().shorten("example.com").json(201);
    assert!(
        link["short_url"].as_str().unwrap().starts_with(&format!("http://{}/", site.address()))
    );
    let own_page = site.visitor().with("Origin", &format!("http://{}", site.address()));
    assert_eq!(own_page.shorten("example.com").status, 201);
    for (name, value) in [
        ("Host", "rebound.example"),
        ("X-Forwarded-For", "127.0.0.1"),
        ("Forwarded", "for=203.0.113.9"),
        ("Origin", "https://other.example"),
        ("Origin", "null"),
    ] {
        site.visitor().with(name, value).shorten("example.com").refused(401, "unauthorized");
    }
}

#[test]
fn a_full_store_refuses_strangers_first_and_goes_on_redirecting_after_a_restart() {
    let mut site = Site::with(&format!("{PUBLIC}{NO_LIMITS}"));
    let admin = site.admin();
    let mut random = fastrand::Rng::with_seed(7);
    let mut long_url = || {
        let path: String = std::iter::repeat_with(|| random.alphanumeric()).take(30_000).collect();
        format!("https://example.com/{path}")
    };
    let (mut links, mut strangers_refused) = (Vec::new(), false);
    loop {
        let url = long_url();
        let reply = admin.shorten(&url);
        if reply.status != 201 {
            reply.refused(507, "store_full");
            break;
        }
        links.push((reply.json(201)["code"].as_str().unwrap().to_owned(), url));
        strangers_refused = site.visitor().shorten("example.com").status == 507;
    }
    assert!(strangers_refused);
    site.restart();
    for (code, url) in &links {
        assert_eq!(site.visitor().get(&format!("/{code}")).header("location"), Some(&**url));
    }
    let admin = site.holder_of(&site.secret(json!({"name": "second", "admin": true})));
    for (code, _) in &links[..8] {
        assert_eq!(admin.delete(&format!("/api/links/{code}")).status, 204);
    }
    assert_eq!(admin.shorten(&long_url()).status, 201);
}
