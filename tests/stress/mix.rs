//! The requests of the mixed load: every route, at the largest sizes allowed.

use std::net::{Ipv4Addr, Ipv6Addr};

use linklet::http::{BODY_BYTES_MAX, HEAD_BYTES_MAX};
use linklet::link::{DESTINATION_BYTES_MAX, RULES_MAX, TAG_CHARS_MAX, TAGS_MAX, TITLE_CHARS_MAX};
use linklet::store::{BLOCKS_MAX, KEYS_MAX, NOTES_PER_KIND_MAX};
use serde_json::{Value, json};

use crate::client::{Client, link, numbered_links, random_url};
use crate::support::Reply;

/// Few enough to leave room for anonymous links in the least `memory`.
const LASTING_LINKS: usize = 5_000;
const LARGE_LINKS: usize = 16;
pub const COUNTRY_HEADER: &str = "X-Country";
const OTHER_DOMAIN: &str = "go.example";

/// Several callers on one connection.
pub struct Clients {
    nobody: Client,
    admin: Client,
    bulk: Client,
    signed_in: Client,
}

pub struct Kind {
    pub name: &'static str,
    /// How often it is sent, beside the others.
    weight: u32,
    /// It must get this at least once, or it isn't reaching its handler.
    pub status: u16,
    pub send: fn(&Clients) -> Option<Reply>,
}

const fn kind(
    name: &'static str,
    weight: u32,
    status: u16,
    send: fn(&Clients) -> Option<Reply>,
) -> Kind {
    Kind { name, weight, status, send }
}

pub const KINDS: &[Kind] = &[
    kind("redirect", 1500, 302, |it| {
        let referer = format!("https://{}.example/", word(40));
        get(&it.stranger().with("Referer", &referer), &format!("/{}", lasting()))
    }),
    kind("longest redirect", 40, 302, |it| {
        get(&it.stranger(), &format!("/{}?{}", large(), "q".repeat(HEAD_BYTES_MAX - 512)))
    }),
    kind("most headers", 20, 302, |it| {
        let pad = |client: Client, number| client.with(&format!("X-{number}"), &"v".repeat(320));
        get(&(0..95).fold(it.stranger(), pad), &format!("/{}", lasting()))
    }),
    kind("rule", 60, 302, |it| {
        let visitor = it.stranger().with("Accept-Language", one_of("de fr-CA en"));
        get(&visitor.with("Host", OTHER_DOMAIN), &format!("/advanced?ref={}", word(1)))
    }),
    kind("forwarded path", 20, 302, |it| {
        get(&it.stranger().with("Host", OTHER_DOMAIN), &format!("/advanced/{}", word(2000)))
    }),
    kind("password", 1, 303, |it| it.browser().try_send("POST /locked", "password=sesame")),
    kind("scheduled link", 10, 404, |it| get(&it.browser(), "/scheduled")),
    kind("miss", 40, 404, |it| get(&it.stranger(), &format!("/{}", "%C3%A9".repeat(100)))),
    kind("wrong key", 20, 401, |it| get(&it.stranger().with("X-API-Key", &word(40)), "/api/links")),
    kind("anonymous link", 100, 201, |it| {
        let url = format!("https://bücher{}.example/{}", word(8), word(1900));
        shorten(&it.stranger(), json!({"url": url, "expires_in": "2s"}))
    }),
    kind("campaign", 100, 429, |it| {
        let brand = char::from(fastrand::u8(b'a'..=b'z')).to_string().repeat(fastrand::usize(3..9));
        let url = format!("https://{brand}-login-{}.example/", fastrand::u16(..));
        shorten(&it.bulk, json!({"url": url, "expires_in": "2s"}))
    }),
    kind("largest link", 20, 201, |it| {
        let mut link = largest_link(&emoji(100));
        link["expires_in"] = "2s".into();
        it.admin.try_send("POST /api/shorten", &largest_body(&link))
    }),
    kind("advanced link", 20, 201, |it| {
        let mut link = advanced_link(&word(20));
        link["expires_in"] = "2s".into();
        shorten(&it.admin, link)
    }),
    kind("largest edit", 20, 200, |it| {
        let code = large();
        it.admin.try_send(&format!("PATCH /api/links/{code}"), &largest_body(&largest_link(&code)))
    }),
    kind("largest form", 10, 400, |it| {
        let form = format!("url={}", "%E2%98%95".repeat(BODY_BYTES_MAX / 9 - 1));
        it.admin.with("Transfer-Encoding", "chunked").try_send("POST /api/shorten", &form)
    }),
    kind("longest host", 10, 400, |it| {
        shorten(&it.admin, json!({"url": format!("https://{}.example/", "ü.ﷺ".repeat(5000))}))
    }),
    kind("most tags", 10, 400, |it| {
        shorten(&it.admin, json!({"url": random_url(), "tags": vec!["t"; BODY_BYTES_MAX / 4 - 64]}))
    }),
    kind("deepest JSON", 40, 400, |it| {
        let field = ["url", "tags", "unknown"][fastrand::usize(..3)];
        it.stranger().try_send("POST /api/shorten", &format!("{{\"{field}\":{}", "[".repeat(3000)))
    }),
    kind("too large", 5, 413, |it| {
        it.stranger().try_send("POST /api/shorten", &" ".repeat(BODY_BYTES_MAX + 1))
    }),
    kind("import", 15, 200, |it| {
        let row = |_| json!({"url": random_url(), "title": word(100), "max_clicks": 1});
        let rows: Vec<_> = (0..500).map(row).collect();
        it.admin.try_send("POST /api/import", &largest_body(&json!({"links": rows})))
    }),
    kind("refused import", 5, 200, |it| {
        let rows = vec![link(&"?".repeat(100), &format!("ftp://{}", word(120))); 500];
        it.admin.try_send("POST /api/import", &largest_body(&json!({"links": rows})))
    }),
    kind("counted click", 20, 302, |it| get(&it.stranger(), "/counted")),
    kind("show", 40, 200, |it| get(&it.admin, &format!("/api/links/{}", large()))),
    kind("statistics", 40, 200, |it| get(&it.admin, &format!("/api/links/{}/stats", lasting()))),
    kind("all statistics", 4, 200, |it| {
        let queries = "limit=1000 format=csv&by=referrers format=csv&by=links owner=root";
        get(&it.admin, &format!("/api/stats?{}", one_of(queries)))
    }),
    kind("challenge", 10, 200, |it| get(&it.stranger(), "/api/challenge")),
    kind("QR code", 10, 200, |it| {
        let format = if fastrand::bool() { "svg" } else { "png" };
        get(&it.admin, &format!("/api/links/{}/qr.{format}", "%F0%9F%98%80".repeat(100)))
    }),
    kind("list", 5, 200, |it| get(&it.admin, "/api/links?limit=1000")),
    kind("search", 2, 200, |it| get(&it.admin, "/api/links?limit=1000&q=LARGE")),
    kind("export", 1, 200, |it| get(&it.admin, "/api/export?format=csv")),
    kind("overview", 40, 200, |it| {
        let routes = "status top-clients alerts keys blocklist reports domains bans takedowns \
                      openapi.json";
        get(&it.admin, &format!("/api/{}", one_of(routes)))
    }),
    kind("report", 20, 204, |it| report(&it.stranger(), fastrand::usize(..NOTES_PER_KIND_MAX))),
    kind("takedown", 2, 200, |it| {
        let takedown = json!({"owner": one_of("root bulk"), "dry_run": true});
        it.admin.try_send("POST /api/takedowns", &takedown.to_string())
    }),
    kind("prune", 2, 200, |it| it.admin.try_send("POST /api/prune", "{}")),
    kind("checkpoint", 1, 204, |it| it.admin.try_send("POST /api/checkpoint", "")),
    kind("compaction", 1, 204, |it| it.admin.try_send("POST /api/compact", "")),
    kind("YOURLS", 10, 200, |it| {
        let query = format!("action=stats&filter={}&limit=1000", one_of("top bottom last rand"));
        get(&it.admin, &format!("/yourls-api.php?{query}&format={}", one_of("json xml")))
    }),
    kind("preview", 40, 200, |it| get(&it.browser(), &format!("/{}+", large()))),
    kind("public page", 60, 200, |it| {
        let pages = "/ /?made=large0 /admin/sign-in /-/style.css /-/script.js /-/qr.svg?code=n0";
        get(&it.browser(), one_of(pages))
    }),
    kind("public form", 30, 303, |it| {
        let url = format!("https://example.com/{}", "%26".repeat(fastrand::usize(..3000)));
        it.browser().try_send("POST /", &format!("url={url}&expires_in=2s"))
    }),
    kind("dashboard", 60, 200, |it| {
        let pages = "/admin /admin/live /admin/live?window=24h /admin/links /admin/new \
                     /admin/link?code=large0 /admin/link?code=n0 /admin/abuse /admin/keys \
                     /admin/domains";
        get(&it.signed_in, one_of(pages))
    }),
    kind("dashboard search", 4, 200, |it| {
        get(&it.signed_in, one_of("/admin/links?q=LARGE /admin/abuse/alert?id=1 /admin/stats"))
    }),
    kind("dashboard form", 10, 400, |it| {
        let form = format!("url=https://example.com/&title={}", "<".repeat(BODY_BYTES_MAX - 64));
        it.signed_in.try_send("POST /admin/new", &form)
    }),
];

impl Clients {
    pub fn new(nobody: Client, [admin, bulk]: &[String; 2]) -> Self {
        let welcome = nobody.expect(303, "POST /admin/sign-in", &format!("key={admin}"));
        let cookie = welcome.header("set-cookie").unwrap().split(';').next().unwrap();
        let signed_in = nobody.with("Cookie", cookie);
        let [admin, bulk] = [admin, bulk].map(|key| nobody.with("X-API-Key", key));
        Self { nobody, admin, bulk, signed_in }
    }

    fn stranger(&self) -> Client {
        let address = match fastrand::bool() {
            true => Ipv4Addr::from(fastrand::u32(..)).to_string(),
            false => Ipv6Addr::from(fastrand::u128(..)).to_string(),
        };
        self.nobody.with("X-Forwarded-For", &address).with(COUNTRY_HEADER, one_of("AT BR JP US"))
    }

    fn browser(&self) -> Client {
        self.stranger().with("Accept", "text/html")
    }
}

/// Makes the links that the load asks for, and as many keys, blocks and reports as there can be.
pub fn prepare(clients: &Clients) {
    let admin = &clients.admin;
    admin.import(&numbered_links("n", LASTING_LINKS));
    (0..LARGE_LINKS).for_each(|number| admin.create(largest_link(&format!("large{number}"))));
    admin.create(link(&"😀".repeat(100), &random_url()));
    admin.create(json!({"code": "counted", "url": random_url(), "max_clicks": u32::MAX}));
    admin.expect(201, "POST /api/domains", &json!({"host": OTHER_DOMAIN}).to_string());
    admin.create(advanced_link("advanced"));
    admin.create(json!({"code": "locked", "url": random_url(), "password": "sesame"}));
    admin.create(json!({"code": "scheduled", "url": random_url(), "starts_at": "2099-01-01"}));
    for _ in 2..KEYS_MAX {
        admin.expect(201, "POST /api/keys", &json!({"name": word(64)}).to_string());
    }
    for _ in 0..BLOCKS_MAX {
        let block = json!({"domain": format!("{}.example", word(40))});
        admin.expect(201, "POST /api/blocklist", &block.to_string());
    }
    for number in 0..NOTES_PER_KIND_MAX {
        assert_eq!(report(&clients.stranger(), number).unwrap().status, 204);
    }
}

pub fn pick() -> &'static Kind {
    let mut ticket = fastrand::u32(..KINDS.iter().map(|kind| kind.weight).sum::<u32>());
    let wins = |kind: &&Kind| ticket.checked_sub(kind.weight).map(|rest| ticket = rest).is_none();
    KINDS.iter().find(wins).unwrap()
}

fn get(client: &Client, path: &str) -> Option<Reply> {
    client.try_send(&format!("GET {path}"), "")
}

fn shorten(client: &Client, link: Value) -> Option<Reply> {
    client.try_send("POST /api/shorten", &link.to_string())
}

fn report(client: &Client, number: usize) -> Option<Reply> {
    let report = json!({"code": format!("n{number}"), "reason": emoji(500)});
    client.try_send("POST /api/reports", &report.to_string())
}

fn largest_link(code: &str) -> Value {
    let start = "https://large.example/?";
    let url = format!("{start}{}", word(DESTINATION_BYTES_MAX - start.len()));
    let tags: Vec<_> = (0..TAGS_MAX).map(|_| emoji(TAG_CHARS_MAX)).collect();
    let title = emoji(TITLE_CHARS_MAX);
    json!({"code": code, "url": url, "title": title, "tags": tags, "forward_query": true})
}

fn advanced_link(code: &str) -> Value {
    let conditions = [("device", "ios"), ("language", "de"), ("country", "JP"), ("query", "ref=a")];
    let rule =
        |(name, value): (&str, &str)| json!({name: value, "url": random_url() + &word(2000)});
    let rules: Vec<_> = conditions.into_iter().cycle().take(RULES_MAX).map(rule).collect();
    json!({
        "code": code, "domain": OTHER_DOMAIN, "url": random_url(), "rules": rules,
        "forward_path": true, "starts_at": "2020-01-01", "owner": "bulk",
    })
}

fn largest_body(json: &Value) -> String {
    let text = json.to_string();
    " ".repeat(BODY_BYTES_MAX - text.len()) + &text
}

fn lasting() -> String {
    format!("n{}", fastrand::usize(..LASTING_LINKS))
}

fn large() -> String {
    format!("large{}", fastrand::usize(..LARGE_LINKS))
}

fn one_of(words: &str) -> &str {
    fastrand::choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

fn word(letters: usize) -> String {
    let mut bytes = vec![0; letters.div_ceil(2)];
    fastrand::fill(&mut bytes);
    hex::encode(bytes)[..letters].to_owned()
}

/// Four bytes each.
fn emoji(count: usize) -> String {
    (0..count).map(|_| fastrand::char('😀'..='🙏')).collect()
}
