//! `import --from`, against small mocks of each product's API.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::site::Site;
use crate::support::program::{Ran, assert_has};

const KEY: &str = "hush-4711";

#[derive(Clone, Debug)]
struct Asked {
    method: String,
    path: String,
    /// The query's and the body's fields, and the headers by their names in lower case.
    fields: BTreeMap<String, String>,
    line: String,
}

/// A status with any headers, and a body. With no status, the connection is dropped.
type Answer = (String, Value);

struct Mock {
    url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Mock {
    fn new(mut answer: impl FnMut(&Asked) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let asked = Arc::<Mutex<Vec<_>>>::default();
        let log = Arc::clone(&asked);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let request = Asked::read(BufReader::new(&stream));
                let (status, body) = answer(&request);
                let body = if request.method == "HEAD" { String::new() } else { body.to_string() };
                log.lock().unwrap().push(request);
                if !status.is_empty() {
                    let head = format!("Connection: close\r\nContent-Length: {}", body.len());
                    // The client may hang up as soon as it has seen enough.
                    _ = write!(stream, "HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}");
                }
            }
        });
        Self { url, asked }
    }

    fn import(&self, site: &Site, product: &str, flags: &[&str]) -> Ran {
        let mut command =
            site.command(&[&["import", "--from", product, &self.url], flags].concat());
        let ran = Ran::of(command.env("LINKLET_IMPORT_KEY", KEY));
        assert!(!ran.out.contains(KEY) && !ran.errors.contains(KEY), "{ran:?}");
        assert!(self.asked().iter().all(|request| !request.line.contains(KEY)));
        ran
    }

    fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

impl Asked {
    fn read(mut input: impl BufRead) -> Self {
        let mut head = (&mut input).lines().map(Result::unwrap).take_while(|it| !it.is_empty());
        let line = head.next().unwrap();
        let header =
            |text: String| text.split_once(": ").map(|it| (it.0.to_lowercase(), it.1.into()));
        let mut fields: BTreeMap<String, String> = head.filter_map(header).collect();
        let length = fields.get("content-length").map_or(0, |length| length.parse().unwrap());
        let body = std::io::read_to_string(input.take(length)).unwrap();
        let words: Vec<_> = line.split(' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        fields.extend(form_urlencoded::parse(format!("{query}&{body}").as_bytes()).into_owned());
        Self { method: words[0].into(), path: path.into(), fields, line }
    }

    fn text(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    fn number(&self, name: &str) -> usize {
        self.text(name).parse().unwrap()
    }
}

fn ok(body: Value) -> Answer {
    ("200 OK".into(), body)
}

fn status(line: &str) -> Answer {
    (line.into(), json!({"echo": KEY}))
}

fn link(site: &Site, name: &str) -> Value {
    site.json(&["show", name])
}

fn shlink_link(code: &str, more: Value) -> Value {
    let mut link = json!({
        "shortCode": code, "shortUrl": format!("https://sho.example/s/{code}"), "domain": null,
        "longUrl": format!("https://example.com/{code}"), "dateCreated": "2024-02-01T11:00:00+01:00",
        "visitsSummary": {"total": 0, "nonBots": 0, "bots": 0}, "tags": [], "title": null,
        "meta": {"validSince": null, "validUntil": null, "maxVisits": null},
        "crawlable": false, "forwardQuery": true, "hasRedirectRules": false,
    });
    link.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    link
}

/// It gives two links a page, whatever it is asked for.
fn shlink(links: Vec<Value>, parts: Value) -> impl FnMut(&Asked) -> Answer {
    move |asked| match asked.path.strip_prefix("/rest/v3/short-urls") {
        None => {
            assert_eq!((asked.method.as_str(), asked.text("x-api-key")), ("HEAD", ""));
            let site = if asked.text("host") == "go.example" { "org" } else { "com" };
            status(&format!("302 Found\r\nLocation: https://example.{site}{}", asked.path))
        }
        Some(_) if asked.text("x-api-key") != KEY => status("401 Unauthorized"),
        Some("") => {
            let data = links.chunks(2).nth(asked.number("page") - 1).unwrap_or_default();
            ok(json!({"shortUrls": {"data": data, "pagination": {"totalItems": links.len()}}}))
        }
        Some(part) => match parts.get(format!("{}{part}", asked.text("domain"))) {
            Some(answer) => ok(answer.clone()),
            None => status("404 Not Found"),
        },
    }
}

fn full_shlink() -> Mock {
    let condition = |kind, key: Option<&str>, value| json!({"type": kind, "matchKey": key, "matchValue": value});
    let rule = |priority, conditions: &[Value]| json!({"priority": priority, "longUrl": format!("https://r.example/{priority}"), "conditions": conditions});
    let rules = [
        rule(4, &[condition("query-param", Some("ref"), "poster")]),
        rule(1, &[condition("device", None, "ios"), condition("language", None, "de_AT")]),
        rule(
            2,
            &[condition("device", None, "android"), condition("ip-address", None, "192.0.2.1")],
        ),
        rule(3, &[condition("geolocation-country-code", None, "AT")]),
    ];
    let meta = json!({"validSince": "2024-03-01T00:00:00+00:00", "validUntil": "2099-01-01T00:00:00+00:00", "maxVisits": 50});
    let links = vec![
        shlink_link("menu", json!({"title": "Menu", "tags": ["print"], "forwardQuery": false})),
        shlink_link("ticket", json!({"meta": meta, "visitsSummary": {"total": 12, "nonBots": 9}})),
        shlink_link(
            "menu",
            json!({
                "domain": "go.example", "shortUrl": "https://go.example/menu",
                "longUrl": "https://example.org/menu", "hasRedirectRules": true,
            }),
        ),
        shlink_link("news+", json!({})),
        shlink_link("over", json!({"meta": {"validUntil": "2024-03-01T00:00:00+00:00"}})),
    ];
    let no_visits = json!({"visits": {"data": [], "pagination": {"totalItems": 0}}});
    let parts = json!({"go.example/menu/redirect-rules": {"redirectRules": rules}, "/ticket/visits": no_visits});
    Mock::new(shlink(links, parts))
}

#[test]
fn shlink_gives_its_domains_limits_and_rules_and_what_is_left_behind_is_named() {
    let (site, mock) = (Site::running(), full_shlink());
    let report = mock.import(&site, "shlink", &[]).with_status(0).out;
    assert_has(
        &report,
        &[
            "go.example/menu: note: rule 2 was left behind",
            "ip-address",
            "country_header",
            "crawlable",
            "a path after a code",
            "3 of 3 sampled links agree",
        ],
    );
    let fields = |name, names: &[&str]| -> Value {
        let link = link(&site, name);
        names.iter().map(|name| link[name].clone()).collect()
    };
    assert_eq!(
        fields("menu", &["title", "tags", "forward_query", "created_at"]),
        json!(["Menu", ["print"], false, "2024-02-01T10:00:00Z"])
    );
    assert_eq!(
        fields("ticket", &["clicks", "max_clicks", "starts_at", "expires_at", "forward_query"]),
        json!([9, 50, "2024-03-01T00:00:00Z", "2099-01-01T00:00:00Z", true])
    );
    assert_eq!(
        link(&site, "https://go.example/menu")["rules"],
        json!([
            {"url": "https://r.example/1", "device": "ios", "language": "de-AT"},
            {"url": "https://r.example/4", "query": "ref=poster"},
        ])
    );
    assert!(
        mock.asked().iter().all(|asked| asked.path != "/ticket"),
        "a limited link is not visited"
    );

    let before = site.ok(&["export"]);
    let again = mock.import(&site, "shlink", &["--json"]).with_status(0).json();
    assert_eq!([&again["imported"], &again["unchanged"]], [0, 5]);
    assert_eq!(site.ok(&["export"]), before);
}

#[test]
fn a_dry_run_adds_no_link_and_no_domain_and_gives_the_real_runs_report() {
    let (site, mock) = (Site::running(), full_shlink());
    site.ok(&["add", "https://example.com/menu", "--code", "menu"]);
    let mut foreseen = mock.import(&site, "shlink", &["--json", "--dry-run"]).with_status(0).json();
    assert_eq!(site.codes(&[]), ["menu"]);
    assert!(!site.ok(&["domain", "list"]).contains("go.example"));
    foreseen["dry_run"] = false.into();
    assert_eq!(foreseen["domains_added"], json!(["go.example"]));
    assert_eq!(foreseen, mock.import(&site, "shlink", &["--json"]).json());
}

#[test]
fn shlinks_visits_become_days_once_and_only_of_their_own_link() {
    // The program has its own clock, and these stay days of the past whenever it runs.
    let mut site = Site::stopped("[statistics]\nkeep = '36500d'");
    site.start(&[]);
    site.ok(&["add", "https://example.com/mine", "--code", "taken"]);
    let visits = [
        ("2024-03-02T10:00:00+00:00", false),
        ("2024-03-02T00:30:00+01:00", false),
        ("2024-03-01T12:00:00+00:00", true),
        ("2024-03-01T11:00:00+00:00", false),
    ];
    let visits = visits.map(|(date, is_bot)| json!({"date": date, "potentialBot": is_bot}));
    let visited = || json!({"visitsSummary": {"total": 4, "nonBots": 3}});
    let links = ["taken", "a", "b"].map(|code| shlink_link(code, visited()));
    let (mut is_broken, mut others) = (true, shlink(links.into(), json!({})));
    let mock = Mock::new(move |asked| match asked.path.ends_with("/visits") {
        true if asked.text("page") == "2" && std::mem::take(&mut is_broken) => status("400 Bad"),
        true => {
            let data = visits.chunks(3).nth(asked.number("page") - 1);
            ok(json!({"visits": {"data": data, "pagination": {"totalItems": 4}}}))
        }
        false => others(asked),
    });
    let broken = mock.import(&site, "shlink", &[]).with_status(1).out;
    assert_has(&broken, &["some visits are missing"]);
    assert_eq!(site.visit("b"), "https://example.com/b", "the links go on without them");
    for added in [4, 0] {
        assert_eq!(mock.import(&site, "shlink", &["--json"]).json()["days_added"], added);
        let stats =
            |code| site.json(&["stats", code, "--from", "2024-03-01", "--to", "2024-03-02"]);
        let days =
            json!([{"date": "2024-03-01", "clicks": 2}, {"date": "2024-03-02", "clicks": 1}]);
        assert_eq!([&stats("a")["days"], &stats("a")["bot_clicks"]], [&days, &json!(1)]);
        assert_eq!([&stats("taken")["clicks"], &link(&site, "a")["clicks"]], [0, 3]);
    }
}

#[test]
fn a_code_that_leads_elsewhere_on_the_old_server_fails_the_import() {
    let links = vec![
        shlink_link("a", json!({})),
        shlink_link("b", json!({"longUrl": "https://b.example/"})),
    ];
    let report = Mock::new(shlink(links, json!({}))).import(&Site::running(), "shlink", &[]);
    let difference = "/b leads to https://example.com/b there, and to https://b.example/ here";
    assert_has(&report.with_status(1).out, &["1 of 2 sampled links agree", difference]);
}

#[test]
fn a_passing_failure_is_tried_again_and_a_lasting_one_keeps_the_links_so_far() {
    let links: Vec<_> = ["a", "b", "c"].map(|code| shlink_link(code, json!({}))).into();
    let mut failures = vec!["", "429 Slow\r\nRetry-After: 0", "503 Busy"];
    let (mut is_broken, mut healthy) = (true, shlink(links, json!({})));
    let mock = Mock::new(move |asked| match failures.pop() {
        Some(failure) => status(failure),
        None if asked.text("page") == "2" && std::mem::take(&mut is_broken) => status("400 Bad"),
        None => healthy(asked),
    });
    let site = Site::running();
    assert_has(&mock.import(&site, "shlink", &[]).with_status(1).out, &["Stopped", "answered 400"]);
    assert_eq!(site.codes(&[]), ["b", "a"]);
    mock.import(&site, "shlink", &[]).with_status(0);
    assert_eq!(site.codes(&[]), ["c", "b", "a"]);
}

#[test]
fn a_link_that_is_deleted_during_the_reading_hides_no_other() {
    let links = |codes: &[&str]| codes.iter().map(|code| shlink_link(code, json!({}))).collect();
    let mut before = Some(shlink(links(&["a", "b", "c", "d"]), json!({})));
    let mut after = shlink(links(&["b", "c", "d"]), json!({}));
    let mock = Mock::new(move |asked| match before.take() {
        Some(mut before) => before(asked),
        None => after(asked),
    });
    let site = Site::running();
    mock.import(&site, "shlink", &[]).with_status(0);
    assert_eq!(site.visit("c"), "https://example.com/c");
}

#[test]
fn pages_that_go_round_in_a_circle_end_the_import() {
    let mock = Mock::new(|asked| {
        let link = shlink_link(["a", "b"][asked.number("page") % 2], json!({}));
        ok(json!({"shortUrls": {"data": [link], "pagination": {"totalItems": 1_u64 << 40}}}))
    });
    assert_has(&mock.import(&Site::running(), "shlink", &[]).with_status(1).out, &["and gave 2"]);
}

#[test]
fn a_shlink_that_does_not_say_which_links_have_rules_is_asked_about_each_unless_it_has_none() {
    let unsaid = |code| shlink_link(code, json!({"hasRedirectRules": null}));
    let of_shlink_3 = shlink_link("old", json!({"hasRedirectRules": null, "visitsCount": 0}));
    let condition = json!({"type": "device", "matchValue": "ios"});
    let rule = json!({"longUrl": "https://r.example/", "conditions": [condition]});
    let parts = json!({"/app/redirect-rules": {"redirectRules": [rule]}});
    let mock = Mock::new(shlink(vec![unsaid("gone"), unsaid("app"), of_shlink_3], parts));
    let site = Site::running();
    assert_has(&mock.import(&site, "shlink", &[]).with_status(0).out, &["/gone: note: any rules"]);
    assert_eq!(link(&site, "app")["rules"][0]["device"], "ios");
    assert!(mock.asked().iter().all(|asked| !asked.path.contains("/old/")));
}

#[test]
fn the_key_goes_to_no_other_host_and_into_no_message() {
    let site = Site::running();
    let other = Mock::new(|_| ok(json!({})));
    let location = format!("307 Moved\r\nLocation: {}/?signature={KEY}", other.url);
    let moved = Mock::new(move |_| status(&location));
    for product in ["shlink", "kutt", "yourls"] {
        moved.import(&site, product, &[]).fails(1, &["redirects to", &other.url]);
        Mock::new(|_| status("403 No")).import(&site, product, &[]).fails(1, &["refused the key"]);
        Mock::new(|_| ok(json!([KEY]))).import(&site, product, &[]).fails(1, &["check --from"]);
    }
    let pasted = Mock {
        url: format!("{}/yourls-api.php?signature={KEY}", other.url),
        asked: Arc::default(),
    };
    pasted.import(&site, "yourls", &[]).fails(2, &["LINKLET_IMPORT_KEY"]);
    site.run(&["import", "--from", "kutt", &other.url]).fails(2, &["LINKLET_IMPORT_KEY"]);
    site.run(&["import", &other.url]).fails(2, &["--from"]);
    assert!(other.asked().is_empty());
}

fn kutt(is_admin: bool) -> Mock {
    let owners = ["ada@example.com", "bo+x@example.com"];
    let links = (0..60).map(|number| {
        json!({
            "address": format!("k{number}"), "target": format!("https://example.com/k{number}"),
            "visit_count": "1,204", "banned": u8::from(number == 7), "password": false,
            "domain": "old.example", "domain_id": null, "email": owners[usize::from(number == 9)],
            "link": {"url": format!("https://old.example/k{number}")},
        })
    });
    let all: Vec<_> = links.collect();
    let own = [json!({"address": "own", "target": "https://example.com/own", "domain": null})];
    Mock::new(move |asked| {
        let links = match asked.path.as_str() {
            "/api/v2/links/admin" if is_admin => &all[..],
            "/api/v2/links/admin" => return status("401 Unauthorized"),
            "/api/v2/links" => &own,
            path => return status(&format!("302 Found\r\nLocation: https://example.com{path}")),
        };
        let data: Vec<_> = links.iter().skip(asked.number("skip")).take(50).collect();
        ok(json!({"total": links.len(), "data": data}))
    })
}

#[test]
fn kutt_gives_an_admin_every_users_links_and_a_user_is_told_of_the_rest() {
    let site = Site::running();
    let report = kutt(true).import(&site, "kutt", &[]).with_status(0).out;
    assert_has(
        &report,
        &["/k7: note: the link was banned", "/k9: note: the owner was left", "20 of 20"],
    );
    let last = link(&site, "k59");
    assert_eq!((&last["owner"], &last["clicks"]), (&json!("ada@example.com"), &json!(1204)));
    assert_eq!([site.visit("k7"), site.visit("k9")], ["410", "https://example.com/k9"]);
    assert_has(
        &kutt(false).import(&site, "kutt", &[]).with_status(0).out,
        &["only this key's own"],
    );
    assert_eq!(site.visit("own"), "https://example.com/own");
}

/// Its second page of 1,000 starts with the first page's last link, and so leaves one out.
fn yourls(count: usize, total: usize) -> Mock {
    Mock::new(move |asked| {
        assert_eq!((asked.path.as_str(), asked.text("signature")), ("/s/yourls-api.php", KEY));
        let url = |code: &str| format!("https://example.com/{code}");
        if asked.text("action") == "expand" {
            return ok(json!({"longurl": url(asked.text("shorturl"))}));
        }
        let numbers =
            asked.number("start")..count.min(asked.number("start") + asked.number("limit"));
        let links = numbers.map(|number| {
            let code = format!("y{}", number - usize::from(number == 1000 && asked.number("start") > 0));
            let link = json!({"shorturl": format!("https://sho.example/s/{code}"), "url": url(&code), "clicks": "3"});
            (format!("link_{number}"), link)
        });
        ok(json!({"links": Value::from_iter(links), "stats": {"total_links": total.to_string()}}))
    })
}

#[test]
fn yourls_is_read_again_if_its_pages_leave_a_link_out() {
    let site = Site::running();
    let at = |mock: Mock| Mock { url: format!("{}/s/yourls-api.php", mock.url), ..mock };
    let report = at(yourls(1005, 1005)).import(&site, "yourls", &["--json"]).with_status(0).json();
    assert_eq!(
        [&report["imported"], &report["unchanged"], &report["check"]["agree"]],
        [1005, 0, 20]
    );
    assert_eq!(site.visit("y1000"), "https://example.com/y1000");
    let short = at(yourls(2, 3)).import(&site, "yourls", &[]).with_status(1);
    assert_has(&short.out, &["counts 3 links, and gave 2"]);
}
