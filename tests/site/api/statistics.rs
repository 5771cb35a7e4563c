//! `/api/stats`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::mmdb::country_database;
use crate::support::{Client, NO_LIMITS, PUBLIC, Site, eventually};

const DAY: Duration = Duration::from_hours(24);
const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 \
                      (KHTML, like Gecko) Version/18.0 Mobile/15E148 Safari/604.1";
const FIREFOX: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
const LISTS: [(&str, &str); 6] = [
    ("days", "date"),
    ("links", "code"),
    ("referrers", "host"),
    ("countries", "country"),
    ("devices", "device"),
    ("browsers", "browser"),
];

fn settings(more: &str) -> String {
    format!("{PUBLIC}country_header = 'X-Land'\n{more}\n{NO_LIMITS}")
}

fn link(owner: &Client, code: &str, tags: &[&str]) {
    owner.create(json!({"url": "example.com", "code": code, "tags": tags}));
}

#[track_caller]
fn click(visitor: &Client, code: &str) {
    visitor.get(&format!("/{code}")).location(302);
}

#[track_caller]
fn stats(client: &Client, query: &str) -> Value {
    let stats = client.get(&format!("/api/stats?{query}")).json(200);
    for (list, _) in LISTS {
        let sum: u64 =
            stats[list].as_array().unwrap().iter().map(|it| it["clicks"].as_u64().unwrap()).sum();
        assert_eq!(stats["clicks"], sum, "{list} of {stats}");
    }
    stats
}

#[test]
fn the_answer_has_every_list_with_bots_apart_before_and_after_a_restart() {
    let mut site = Site::with(&settings(""));
    let secret = site.secret(json!({"name": "ada"}));
    link(&site.holder_of(&secret), "menu", &[]);
    let phone = site.visitor().with("User-Agent", IPHONE).with("X-Land", "AT");
    for _ in 0..2 {
        click(&phone.with("Referer", "https://www.news.example/a?b"), "menu");
    }
    click(&phone, "menu");
    click(&site.visitor().with("User-Agent", "Googlebot/2.1").with("X-Land", "US"), "menu");
    site.visitor().send("HEAD", "/menu", "").location(302);
    let expected = json!({
        "from": "2031-03-01", "to": "2031-03-31", "clicks": 3, "bot_clicks": 1,
        "days": [{"date": "2031-03-14", "clicks": 3}],
        "links": [{"code": "menu", "domain": null, "clicks": 3}],
        "referrers": [{"host": "news.example", "clicks": 2}, {"host": null, "clicks": 1}],
        "countries": [{"country": "AT", "clicks": 3}], "devices": [{"device": "ios", "clicks": 3}],
        "browsers": [{"browser": "Safari", "clicks": 3}],
    });
    for _ in 0..2 {
        assert_eq!(stats(&site.holder_of(&secret), "from=2031-03-01&to=2031-03-31"), expected);
        site.restart();
    }
    let by_default = stats(&site.holder_of(&secret), "");
    assert_eq!([&by_default["from"], &by_default["to"]], ["2031-02-13", "2031-03-14"]);
}

#[test]
fn every_figure_equals_a_count_of_the_visits_that_were_made() {
    let mut site = Site::with(&settings(""));
    let secret = site.secret(json!({"name": "root", "admin": true}));
    for number in 0..20 {
        link(&site.holder_of(&secret), &format!("n{number}"), &[["even", "odd"][number % 2]]);
    }
    let (mut random, mut visits) = (fastrand::Rng::with_seed(1), Vec::new());
    for day in 14..18 {
        for _ in 0..250 {
            let (number, host) = (random.usize(..20), format!("r{}.example", random.u8(..40)));
            let land = ["AT", "JP", "BR"][random.usize(..3)];
            let (agent, device, browser) =
                [(IPHONE, "ios", "Safari"), (FIREFOX, "linux", "Firefox")][random.usize(..2)];
            let visitor = site.visitor().with("User-Agent", agent).with("X-Land", land);
            click(&visitor.with("Referer", &format!("https://{host}/")), &format!("n{number}"));
            let names = [
                format!("2031-03-{day}"),
                format!("n{number}"),
                host,
                land.into(),
                device.into(),
                browser.into(),
            ];
            visits.push((day, number, names));
        }
        // Some days are in their files, and some still in the log.
        if day == 15 {
            site.restart();
        }
        site.clock.advance(DAY);
    }
    type Selection = fn(i32, usize) -> bool;
    let selections: [(&str, Selection); 4] = [
        ("", |_, _| true),
        ("tag=ODD&from=2031-03-15&to=2031-03-16", |day, number| {
            number % 2 == 1 && (15..17).contains(&day)
        }),
        ("code=n7&owner=root", |_, number| number == 7),
        ("code=n7&tag=even", |_, _| false),
    ];
    for (query, is_selected) in selections {
        let stats = stats(&site.holder_of(&secret), &format!("limit=1000&{query}"));
        for (place, (list, name)) in LISTS.into_iter().enumerate() {
            let mut counted = BTreeMap::new();
            for (.., names) in visits.iter().filter(|visit| is_selected(visit.0, visit.1)) {
                *counted.entry(names[place].as_str()).or_default() += 1;
            }
            let rows = stats[list].as_array().unwrap().iter();
            let rows =
                rows.map(|row| (row[name].as_str().unwrap(), row["clicks"].as_u64().unwrap()));
            assert_eq!(rows.collect::<BTreeMap<_, u64>>(), counted, "{list} of {query}");
        }
    }
    let short = stats(&site.holder_of(&secret), "limit=2");
    assert_eq!([&short["links"][2]["code"], &short["referrers"][2]["host"]], ["(other)"; 2]);
    assert!(short["links"][0]["clicks"].as_u64() >= short["links"][1]["clicks"].as_u64());
}

#[test]
fn a_key_sees_the_clicks_of_the_links_that_it_may_read() {
    let site = Site::open();
    let (admin, ada, bob) = (site.admin(), site.user("ada"), site.user("bob"));
    admin.post("/api/domains", json!({"host": "go.example"})).json(201);
    link(&ada, "sale", &["shared"]);
    link(&bob, "bobs", &["shared"]);
    bob.create(json!({"url": "example.com", "code": "sale", "domain": "go.example"}));
    ["sale", "bobs", "bobs"].iter().for_each(|code| click(&site.visitor(), code));
    (0..4).for_each(|_| click(&site.visitor().with("Host", "go.example"), "sale"));
    let held = site.holder_of(
        &site.secret(json!({"name": "held", "role": "viewer", "domains": ["go.example"]})),
    );
    for (client, query, clicks) in [
        (&admin, "", 7),
        (&admin, "owner=bob", 6),
        (&admin, "domain=sho.rt", 3),
        (&admin, "code=sale&domain=go.example", 4),
        (&ada, "", 1),
        (&ada, "tag=shared", 1),
        (&ada, "owner=bob", 0),
        (&held, "", 4),
    ] {
        assert_eq!(stats(client, query)["clicks"], clicks, "{query}");
    }
    assert_eq!(
        stats(&held, "")["links"],
        json!([{"code": "sale", "domain": "go.example", "clicks": 4}])
    );
    ada.get("/api/stats?code=bobs").refused(404, "not_found");
    let csv = ada.get("/api/stats?format=csv&by=links");
    assert_eq!(csv.text(), "code,domain,clicks\r\nsale,,1\r\n");
}

#[test]
fn history_follows_a_link_to_its_new_code_and_not_to_the_next_holder_of_the_old() {
    let site = Site::open();
    let admin = site.admin();
    link(&admin, "old", &[]);
    click(&site.visitor(), "old");
    admin.patch("/api/links/old", json!({"code": "new"})).json(200);
    link(&admin, "old", &[]);
    assert_eq!(["code=new", "code=old"].map(|query| stats(&admin, query)["clicks"].take()), [1, 0]);
    admin.delete("/api/links/new");
    link(&admin, "new", &[]);
    assert_eq!(stats(&admin, "")["clicks"], 0);
}

#[test]
fn a_limited_links_days_have_only_the_visits_that_it_admitted() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": "example.com", "code": "few", "max_clicks": 2}));
    let statuses = [(); 3].map(|()| site.visitor().get("/few").status);
    assert_eq!((statuses, stats(&admin, "code=few")["clicks"].take()), ([302, 302, 410], json!(2)));
}

#[test]
fn csv_gives_a_list_whole_and_no_cell_is_a_formula() {
    let site = Site::open();
    let admin = site.admin();
    admin.post("/api/import", json!({"links": [{"url": "example.com", "code": "=1+1"}]})).json(200);
    for number in 0..900 {
        click(&site.visitor().with("Referer", &format!("https://r{number:03}.example/")), "=1+1");
    }
    let csv = |by: &str| {
        admin.get(&format!("/api/stats?format=csv&code=%3D1%2B1&by={by}")).text().to_owned()
    };
    assert_eq!(csv("days"), "date,clicks\r\n2031-03-14,900\r\n");
    assert_eq!(csv("links"), "code,domain,clicks\r\n'=1+1,,900\r\n");
    assert_eq!(csv("countries"), "country,clicks\r\n,900\r\n");
    let rows: String = (0..900).map(|number| format!("r{number:03}.example,1\r\n")).collect();
    assert_eq!(csv("referrers"), format!("host,clicks\r\n{rows}"));
    let own = admin.get("/api/links/%3D1%2B1/stats").json(200);
    assert_eq!(
        (own["referrers"].as_array().unwrap().len(), &own["other_referrers_clicks"]),
        (20, &json!(880))
    );
}

#[test]
fn a_wrong_query_is_refused_with_its_cause() {
    let site = Site::open();
    let admin = site.admin();
    for (query, cause) in [
        ("from=14.03.2031", "`from` must be a date"),
        ("from=2031-03-02&to=2031-03-01", "is after"),
        ("limit=1001", "1 to 1000"),
        ("format=csv&by=cities", "countries"),
        ("country=AT", "unknown field"),
    ] {
        let message = admin.get(&format!("/api/stats?{query}")).refused(400, "invalid_request");
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(stats(&admin, "from=0000-01-01&to=9999-12-31")["clicks"], 0);
}

#[test]
fn the_database_gives_countries_and_no_file_has_an_address_or_an_agent() {
    let mut site = Site::open();
    std::fs::write(
        site.folder.path().join("c.mmdb"),
        country_database(&[("192.0.2.0/24", "JP")], 0),
    )
    .unwrap();
    site.reload(&settings("country_database = 'c.mmdb'")).unwrap();
    site.restart();
    let admin = site.admin();
    link(&admin, "menu", &[]);
    for address in ["192.0.2.77", "192.0.2.77", "198.51.100.77"] {
        click(&site.visitor_at(address).with("User-Agent", IPHONE), "menu");
    }
    let countries = json!([{"country": "JP", "clicks": 2}, {"country": null, "clicks": 1}]);
    assert_eq!(stats(&admin, "")["countries"], countries);
    let log = std::fs::read(site.settings().data_dir.join("history-log-0000000001")).unwrap();
    for secret in [&[192, 0, 2, 77][..], &[198, 51, 100, 77], b"2.77", b"iPhone"] {
        assert_eq!(memchr::memmem::find(&log, secret), None);
    }
}

#[test]
fn days_past_keep_go_but_not_because_the_clock_was_wrong_for_a_while() {
    let mut site = Site::with(&settings("statistics.keep = '60d'"));
    let secret = site.secret(json!({"name": "ada"}));
    link(&site.holder_of(&secret), "menu", &[]);
    click(&site.visitor(), "menu");
    site.restart();
    let file = site.settings().data_dir.join("history-2031-03-14");
    std::fs::remove_file(file.with_file_name("history-notes")).unwrap();
    site.clock.set_ahead(3000 * DAY);
    site.restart();
    site.visitor().get("/missing");
    site.restart();
    site.clock.set_ahead(Duration::ZERO);
    for _ in 0..2 {
        site.clock.advance(30 * DAY);
        assert_eq!(stats(&site.holder_of(&secret), "from=2031-01-01")["clicks"], 1);
    }
    site.clock.advance(DAY);
    assert_eq!(stats(&site.holder_of(&secret), "from=2031-01-01")["clicks"], 0);
    eventually(|| !file.exists());
    let own = site.holder_of(&secret).get("/api/links/menu/stats").json(200);
    assert_eq!(json!([own["clicks"], own["since"]]), json!([1, "2031-03-15T00:00:00Z"]));
}
