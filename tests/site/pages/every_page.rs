//! Rules that hold for every page, on a site under a base path whose every list is full.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::json;

use super::browser::{assert_shows, between};
use crate::support::{NO_LIMITS, Reply, Site};

/// It would leave an element, an attribute or a text area that didn't escape it.
const HOSTILE: &str = "\"'></textarea></title><hostile>";
const PAGE_BYTES_MAX: usize = 60_000;

struct Seen {
    path: String,
    reply: Reply,
    assets_bytes: usize,
}

static PAGES: LazyLock<Vec<Seen>> = LazyLock::new(|| {
    let site = Site::with(&format!(
        "public = true\nbase_url = 'https://sho.rt/s'\ntrusted_proxies = ['127.0.0.1']\n\
         {NO_LIMITS}reports = {{ per_minute = 'off', per_day = 'off' }}"
    ));
    let secret = site.secret(json!({"name": "root", "admin": true}));
    fill(&site, &secret);
    let admin = site.browser_after(&site.browser().submit("/s/admin/sign-in", &[("key", &secret)]));
    let bot = site.browser().with("User-Agent", "Slackbot 1.0");
    let text = percent_encoding::utf8_percent_encode(HOSTILE, percent_encoding::NON_ALPHANUMERIC);
    let selection = (1..=25).fold(format!("list=q={text}"), |all, id| format!("{all}&link={id}"));
    let mut replies = Vec::new();
    for (client, path, status) in [
        (&bot, "".into(), 200),
        (&bot, "?made=link-0".into(), 200),
        (&bot, "link-0+".into(), 200),
        (&bot, "once".into(), 200),
        (&bot, "locked".into(), 200),
        (&bot, "ruled+".into(), 200),
        (&admin, "admin/link?code=ruled".into(), 200),
        (&bot, text.to_string(), 404),
        (&bot, format!("admin/sign-in?next=/admin?{text}"), 200),
        (&admin, "admin".into(), 200),
        (&admin, "admin/links".into(), 200),
        (&admin, "admin/links?q=link-".into(), 200),
        (&admin, format!("admin/links?q={text}&tag={text}&owner={text}"), 200),
        (&admin, format!("admin/links/tag?{selection}"), 200),
        (&admin, format!("admin/links/delete?{selection}"), 200),
        (&admin, "admin/new".into(), 200),
        (&admin, format!("admin/link?code=link-0&done={text}"), 200),
        (&admin, "admin/link/delete?code=link-0".into(), 200),
        (&admin, format!("admin/abuse?done=link-taken-down&code={text}"), 200),
        (&admin, "admin/abuse/alert?id=1".into(), 200),
        (&admin, "admin/abuse/takedown?code=link-0&delete=true".into(), 200),
        (&admin, "admin/abuse/takedown?undo_id=1".into(), 200),
        (&admin, "admin/abuse/block?domain=example.com".into(), 200),
        (&admin, format!("admin/abuse/ban?range={text}&reason={text}"), 200),
        (&admin, "admin/domains".into(), 200),
        (&admin, "admin/domain?host=go.example".into(), 200),
        (&admin, "admin/domain/remove?host=go.example".into(), 200),
        (&admin, "admin/keys".into(), 200),
        (&admin, format!("admin/keys/give?name={text}"), 200),
        (&admin, format!("admin/keys/give?name=root&to={text}"), 400),
        (&admin, "link-".into(), 404),
        (&admin, text.to_string(), 404),
        (&admin, "admin/keys/rotate?name=root".into(), 200),
        (&admin, "admin/keys/revoke?name=root".into(), 200),
    ] {
        replies.push((client.get(&format!("/s/{path}")), path, status));
    }
    let long = HOSTILE.repeat(20);
    let fields = ["url", "code", "title", "tags", "expires_at", "max_clicks", "domain", "name"];
    let hostile = fields.map(|name| (name, HOSTILE));
    for (path, form, status) in [
        ("", &hostile[..], 400),
        ("-/report", &[("code", "link-0"), ("reason", &long)], 400),
        ("admin/new", &hostile, 400),
        ("admin/link?code=link-0", &hostile, 400),
        ("admin/abuse/block", &hostile, 400),
        ("admin/keys", &hostile, 400),
        ("admin/keys", &[("name", "new")], 200),
    ] {
        replies.push((admin.submit(&format!("/s/{path}"), form), format!("POST {path}"), status));
    }
    let seen = replies.into_iter().map(|(reply, path, status)| {
        let page = reply.html(status);
        let tags = ["<link ", "<script ", "<img "].map(|tag| between(page, tag, ">")).concat();
        let assets: BTreeSet<_> = tags.into_iter().flat_map(addresses_in).collect();
        let assets = assets.into_iter().map(|address| admin.get(address));
        let sizes = assets.inspect(|asset| assert_eq!(asset.status, 200)).map(|it| it.body.len());
        Seen { assets_bytes: sizes.sum(), path, reply }
    });
    seen.collect()
});

/// More than a page of everything, with texts as long as a stranger may make them.
fn fill(site: &Site, secret: &str) {
    let admin = site.holder_of(secret);
    let make = |link| admin.post("/s/api/shorten", link).json(201);
    let text = |chars| format!("{HOSTILE}{}", "x".repeat(chars - HOSTILE.len()));
    let tags: Vec<_> = (10..26).map(|number| format!("{}{number}", text(62))).collect();
    for number in 0..40 {
        let (url, code) = (format!("https://example.com/{}", text(2000)), format!("link-{number}"));
        make(json!({"url": url, "code": code, "title": text(500), "tags": tags}));
        site.visitor().post("/s/api/reports", json!({"code": code, "reason": text(500)}));
        let name = format!("a-domain-of-some-length-{number}.example");
        admin.post("/s/api/blocklist", json!({"domain": name})).json(201);
        admin.post("/s/api/keys", json!({"name": name})).json(201);
        let ban = json!({"range": format!("2001:db8:{number}::/48"), "reason": text(200)});
        admin.post("/s/api/bans", ban).json(201);
        let code = make(json!({"url": format!("example.org/{number}")}))["code"].take();
        admin.post("/s/api/takedowns", json!({"code": code})).json(200);
    }
    let url = format!("https://example.com/{}", text(900));
    let domain = json!({"host": "go.example", "root_url": url, "not_found": url});
    admin.post("/s/api/domains", domain).json(201);
    make(json!({"url": "example.com", "code": "once", "max_clicks": 1}));
    make(json!({"url": "example.com", "code": "locked", "password": HOSTILE}));
    let rule =
        json!({"url": format!("example.com/{}", text(100)), "query": format!("a={HOSTILE}")});
    make(json!({"url": "example.com", "code": "ruled", "rules": vec![rule; 16]}));
    for day in 0..90 {
        site.clock.advance(Duration::from_hours(24));
        let referrer = format!("https://{}.example{}/", day % 7, ["", "'\"<hostile>"][day % 2]);
        site.visitor().with("Referer", &referrer).get("/s/link-0");
    }
    let words = "usps paypal netflix amazon google binance fedex spotify chase steam";
    for (client, word) in words.split(' ').enumerate() {
        for number in 0..6 {
            let url = format!("{word}-{number}.example/{word}{}", text(300));
            let sender = site.visitor_at(&format!("203.0.{client}.1"));
            sender.post("/s/api/shorten", json!({"url": url})).json(201);
        }
    }
    // Every bar of the overview's three charts.
    let browser =
        site.browser_after(&site.browser().submit("/s/admin/sign-in", &[("key", secret)]));
    for step in 0..60 {
        site.clock.advance(Duration::from_secs(5));
        browser.page("/s/admin/live");
        site.visitor().get("/s/link-1");
        make(json!({"url": format!("example.com/{step}")}));
        (0..11).for_each(|_| drop(site.holder_of("wrong").get("/s/api/links")));
    }
}

fn addresses_in(html: &str) -> Vec<&str> {
    ["href=\"", "src=\"", "action=\"", "data-poll=\""].map(|it| between(html, it, "\"")).concat()
}

#[test]
fn users_text_stays_text() {
    for Seen { path, reply, .. } in PAGES.iter() {
        assert!(!reply.text().contains("<hostile") && !reply.text().contains("\"'"), "{path}");
    }
    for wanted in ["admin/links?q=link-", "admin/link?", "admin/abuse?", "POST -/report"] {
        let page = PAGES.iter().find(|page| page.path.starts_with(wanted)).unwrap();
        assert_shows(page.reply.text(), "&#60;hostile&#62;");
    }
}

#[test]
fn no_page_may_run_inline_script_be_framed_or_be_cached() {
    for Seen { path, reply, .. } in PAGES.iter() {
        let policy = reply.header("content-security-policy").unwrap();
        for rule in ["default-src 'none';", "script-src 'self';", "frame-ancestors 'none'"] {
            assert_shows(policy, rule);
        }
        let leads_away = ["once", "locked"].contains(&path.as_str());
        assert_eq!(policy.contains("form-action 'self'"), !leads_away, "{path}");
        assert!(!policy.contains("unsafe") && !reply.text().contains(" style="), "{path}");
        assert_eq!(reply.header("cache-control"), Some("no-store"));
        assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
    }
}

#[test]
fn every_address_in_a_page_is_under_the_base_path() {
    for Seen { path, reply, .. } in PAGES.iter() {
        for address in addresses_in(reply.text()) {
            let starts = ["/s/", "https://sho.rt/s/", "?", "#"];
            assert!(starts.iter().any(|start| address.starts_with(start)), "{path}: {address}");
        }
    }
}

#[test]
fn every_page_is_under_60_kb_with_its_assets() {
    for Seen { path, reply, assets_bytes } in PAGES.iter() {
        let bytes = reply.body.len() + assets_bytes;
        println!("{bytes:6} bytes, {assets_bytes} of them assets: /{path}");
        assert!(*assets_bytes > 0 && bytes < PAGE_BYTES_MAX, "{path}: {bytes}");
    }
}

#[test]
fn every_form_that_changes_something_acts_once() {
    for Seen { path, reply, .. } in PAGES.iter() {
        for form in between(reply.text(), "<form ", "</form>") {
            let acts = form.contains("method=\"post\"") && !form.contains("/admin/sign-");
            assert_eq!(form.contains("name=\"once\""), acts, "{path}: {form}");
        }
    }
}
