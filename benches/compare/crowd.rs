//! The memory plan's worst case: every connection asks for every route with the largest requests,
//! while the store imports, trains, snapshots and reloads, and its registry is full.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use linklet::http::BODY_BYTES_MAX;
use linklet::link::DESTINATION_BYTES_MAX;
use linklet::store::{BLOCKS_MAX, KEYS_MAX, NOTES_PER_KIND_MAX};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::https::Visitors;
use crate::links::{Fixture, Link, agent};
use crate::report::{Report, Runs, Target};
use crate::site::Site;

/// Suffixes from all over the public suffix list, whose look-up is a long stretch of code.
const SUFFIXES: &str = "ac aero ar at au bd bg biz br by ca ch cloud cn co com cz de dev dk edu \
    es eu fi fr gov gr hk hu id il in info io ir it jp kr la link me mx my net nl no nz org ph pk \
    pl pro pt ro ru se sg site sk th to tr tw ua uk us vn xyz za рф 中国 香港 ไทย";

const ATTEMPTS_MAX: usize = 60;

pub fn peak_memory(fixture: &Fixture, report: &mut Report) {
    for (memory_mib, has_https) in [(16, false), (32, false), (32, true), (96, false)] {
        let site = Site::new();
        let https = has_https.then(|| site.turn_https_on());
        let plan = site.plan(memory_mib);
        let planned = |name: &str| plan[name].as_u64().unwrap() as usize;
        let server = site.start(memory_mib);
        let key = server.key();
        let cookie = sign_in(server.address, &key);
        let client = || {
            let (agent, origin) = match &https {
                Some(https) => (https.agent(), format!("https://{}", https.address)),
                None => (agent(), format!("http://{}", server.address)),
            };
            Client { agent, origin, key: &key, cookie: &cookie }
        };
        let file = fixture.import_file(planned("links_capacity") / 2);
        client().fill_registry();
        let _idle = https.as_ref().map(|https| {
            server.import(&fixture.import_file(1));
            let idle = Visitors::of(https, &fixture.links[0]).crowd();
            // Until they are stale, the one address below would have to make room among its own.
            thread::sleep(Duration::from_secs(5));
            idle
        });

        let everyone = Barrier::new(planned("max_connections"));
        thread::scope(|scope| {
            scope.spawn(|| server.import(&file));
            for number in 0..planned("max_connections") {
                let (client, everyone) = (client(), &everyone);
                scope.spawn(move || {
                    // Each holds a connection before any goes on, so that every stack is used.
                    client.send("GET", "/healthz", "");
                    everyone.wait();
                    client.tour(number, &fixture.links[number]);
                });
            }
            server.process.signal(Signal::HUP);
        });
        let peak = Runs::one(server.process.peak_mib());
        let (connections, kind) = (planned("max_connections"), if has_https { "TLS " } else { "" });
        let what = format!("Peak MiB of {memory_mib}, {connections} {kind}connections");
        report.judge(what, &peak, Target::AtMost(memory_mib as f64));
        server.stop();
    }
}

fn sign_in(address: SocketAddr, key: &str) -> String {
    let response =
        agent().post(format!("http://{address}/admin/sign-in")).send_form([("key", key)]);
    let cookie = response.unwrap().headers()["set-cookie"].to_str().unwrap().to_owned();
    cookie.split(';').next().unwrap().into()
}

struct Client<'a> {
    agent: ureq::Agent,
    origin: String,
    key: &'a str,
    cookie: &'a str,
}

impl Client<'_> {
    fn fill_registry(&self) {
        // The import's owner needs a key too.
        for number in 0..KEYS_MAX - 2 {
            self.expect(201, "/api/keys", json!({ "name": format!("{number:064}") }));
        }
        for number in 0..BLOCKS_MAX {
            let domain = format!("{number:040}.example");
            self.send("POST", "/api/blocklist", &json!({ "domain": domain }).to_string());
        }
        for number in 0..NOTES_PER_KIND_MAX {
            let code = format!("reported-{number}");
            self.expect(201, "/api/shorten", json!({ "url": "https://a.example/", "code": code }));
            let report = json!({ "code": code, "reason": "🦀".repeat(500) });
            self.send("POST", "/api/reports", &report.to_string());
        }
    }

    fn tour(&self, number: usize, link: &Link) {
        let code = format!("é{number}");
        let tags: Vec<_> = (0..16).map(|tag| format!("{tag:02}{}", "🦀".repeat(62))).collect();
        let url = format!("https://a.example/{}", "~".repeat(DESTINATION_BYTES_MAX - 100));
        let largest = json!({ "url": url, "code": code, "title": "🦀".repeat(500), "tags": tags });
        let at = format!("/api/links/%C3%A9{number}");
        self.send("POST", "/api/shorten", &largest.to_string());
        for tail in ["", "/stats", "/qr.svg", "/qr.png"] {
            self.send("GET", &format!("{at}{tail}"), "");
        }
        self.send("GET", &format!("/%C3%A9{number}"), "");
        self.send("GET", &format!("/%C3%A9{number}+"), "");
        let page = format!("/admin/link?code=%C3%A9{number}");
        assert_eq!(self.send("GET", &page, ""), 200, "{page}");
        self.send("POST", &page, &format!("url=https://bücher.example/{number}&tags=a,b"));
        self.send("PATCH", &at, r#"{"expires_in": "7d", "max_clicks": 5}"#);
        self.send("POST", &format!("/%C3%A9{number}"), "");
        self.send("GET", "/api/links?limit=1000", "");
        self.send("DELETE", &at, "");

        self.use_advanced_link(number);

        let nested = format!(r#"{{"tags": {}{}}}"#, "[".repeat(200), "]".repeat(200));
        self.send("POST", "/api/shorten", &nested);
        self.send("POST", "/api/shorten", &format!("url={}", "%7E".repeat(BODY_BYTES_MAX / 3 - 2)));
        // Short tags take the most memory for their bytes, and escapes make a URL longer.
        let tags: Vec<_> = ('a'..='p').collect();
        let row = json!({ "url": format!("https://a.example/{}", "é".repeat(75)), "tags": tags });
        let batch = json!({ "links": vec![row; 500], "dry_run": !number.is_multiple_of(8) });
        self.expect(200, "/api/import", batch);
        for suffix in SUFFIXES.split_whitespace().skip(number % 8).step_by(8) {
            let url = format!("https://pаypal-{number}.co.{suffix}/login");
            self.send("POST", "/api/shorten", &json!({ "url": url }).to_string());
            self.send("POST", "/", &format!("url={url}/"));
            self.send("POST", "/admin/new", &format!("url={url}?"));
        }
        let yourls = format!("/yourls-api.php?signature={}&format=xml&action=", self.key);
        self.send("POST", &format!("{yourls}shorturl"), &format!("url=https://b.example/{number}"));
        // Each has a referrer of its own, so that together they fill what statistics have for those.
        for _ in 0..100 {
            self.send("GET", &format!("/{}", link.code), "");
        }
        for path in
            "/ /-/style.css /-/script.js /admin /admin/live /admin/links /admin/abuse /admin/keys \
                     /admin/new /admin/domains /admin/abuse/ban /admin/keys/give?name=bench \
                     /-/go?q=reported /-/opensearch.xml /api/challenge /api/takedowns /api/bans \
                     /api/openapi.json /api/status /api/alerts /api/top-clients \
                     /api/keys /api/blocklist /api/reports"
                .split_whitespace()
        {
            self.send("GET", path, "");
        }
        // Each of these reads every link, so a few are enough to keep the heavy turns taken.
        match number {
            0..3 => self.send("GET", "/api/export", ""),
            3..6 => self.send("GET", "/api/export?format=csv", ""),
            6..9 => self.send("GET", &format!("{yourls}stats&filter=top&limit=1000"), ""),
            9..12 => self.send("GET", "/api/links?q=%C3%89", ""),
            12..15 => self.send("POST", "/api/takedowns", r#"{"owner":"bench","dry_run":true}"#),
            15..18 => self.send("POST", "/api/prune", ""),
            18..21 => self.send("POST", "/api/checkpoint", ""),
            21..24 => self.send("GET", "/admin/stats?period=12m", ""),
            24..27 => self.send("GET", "/api/stats?limit=1000", ""),
            27..30 => self.send("GET", "/api/stats?format=csv&by=links", ""),
            _ => self.send("GET", "/robots.txt", ""),
        };
    }

    fn use_advanced_link(&self, number: usize) {
        let (code, host) = (format!("rich-{number}"), format!("go{number}.example"));
        self.send("POST", "/api/domains", &json!({ "host": host }).to_string());
        let rule = |n| json!({ "url": format!("https://r.example/{n:01000}"), "language": "de" });
        let rich = json!({
            "url": format!("https://r.example/{number}"), "code": code, "forward_path": true,
            "rules": (0..16).map(rule).collect::<Vec<_>>(),
            "password": number.is_multiple_of(8).then_some("open sesame"),
        });
        self.send("POST", "/api/shorten", &rich.to_string());
        for path in
            [format!("/{code}/a/b"), format!("/{code}+"), format!("/admin/link?code={code}")]
        {
            self.send("GET", &path, "");
        }
        self.send("POST", &format!("/{code}"), "password=guess");
        let ban = json!({ "range": format!("198.51.100.{}", number % 256) });
        self.send("POST", "/api/bans", &ban.to_string());
        if number.is_multiple_of(32) {
            self.send("POST", "/api/takedowns", &json!({ "code": code }).to_string());
        }
    }

    fn expect(&self, status: u16, path: &str, body: Value) {
        assert_eq!(self.send("POST", path, &body.to_string()), status, "{path}");
    }

    /// Gives the status. A refusal takes its way through the program too.
    fn send(&self, method: &str, path: &str, body: &str) -> u16 {
        // A request that waits too long for a large buffer or a turn is told to come back.
        let mut statuses = (0..ATTEMPTS_MAX).map(|attempt| {
            thread::sleep(Duration::from_secs(attempt.min(1) as u64));
            self.send_once(method, path, body)
        });
        let status = statuses.find(|status| *status != 503).unwrap_or(503);
        assert!(status < 500 || status == 507, "{method} {path}: {status}");
        status
    }

    fn send_once(&self, method: &str, path: &str, body: &str) -> u16 {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.origin))
            .header("X-API-Key", self.key)
            .header("Cookie", self.cookie)
            .header("Referer", format!("https://{:020}.example/", fastrand::u64(..)))
            .header("X-Forwarded-For", Ipv4Addr::from_bits(fastrand::u32(..)).to_string());
        let response = self.agent.run(request.body(body).unwrap());
        let response = response.unwrap_or_else(|error| panic!("{method} {path}: {error}"));
        let status = response.status().as_u16();
        // A long answer that is broken off for the crowd's sake is asked for again too.
        let body = std::io::copy(&mut response.into_body().into_reader(), &mut std::io::sink());
        body.map_or(503, |_| status)
    }
}
