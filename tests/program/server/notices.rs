//! Notices, from what causes them to a receiver on loopback.

use std::io::Write;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use linklet::config::NotifySettings;
use linklet::notify::{Notifier, TestError};
use linklet::shortener::SystemClock;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::service::{ANY_PORT, Service};
use crate::support::client::{Client, agent_config};
use crate::support::program::assert_has;
use crate::support::receiver::Receiver;
use crate::support::{NO_LIMITS, PUBLIC, Site, eventually};

fn site_for(receiver: &Receiver) -> Site {
    let settings = format!("{PUBLIC}{NO_LIMITS}{}", receiver.settings());
    Site::with(&settings)
}

fn report_new_link(site: &Site, code: &str) {
    let link = json!({"url": "https://bad.example/private", "code": code});
    site.user(code).create(link);
    report(site, code);
}

fn report(site: &Site, code: &str) {
    let report = json!({"code": code, "reason": "@channel"});
    assert!(site.visitor().post("/api/reports", report).status < 300);
}

fn raise_alert(site: &Site, name: &str) {
    let spammer = site.user(name);
    for number in 0..60 {
        spammer.shorten(&format!("https://{name}-login{number}.top/{name}"));
    }
}

fn text(notice: &Value) -> &str {
    notice["text"].as_str().unwrap()
}

fn notifier_for(url: &str) -> Arc<Notifier> {
    let settings = NotifySettings { url: Some(url.parse().unwrap()), secret: None };
    let base_url = "https://sho.rt/s".parse().unwrap();
    Notifier::start(&settings, &base_url, Arc::new(SystemClock::default())).unwrap().unwrap()
}

fn start_test(notifier: &Arc<Notifier>) -> thread::JoinHandle<Result<(), TestError>> {
    let notifier = notifier.clone();
    thread::spawn(move || notifier.test())
}

#[test]
fn a_first_report_is_told_at_once_and_the_next_ones_together() {
    let receiver = Receiver::new();
    let site = site_for(&receiver);
    report_new_link(&site, "first");
    let post = receiver.next().answer("204 No Content");
    assert_eq!(post.line, "POST /hush?m={{.text}} HTTP/1.1");
    assert_eq!(post.headers["content-type"], "application/json");
    assert_eq!(
        post.body,
        json!({
            "event": "report",
            "text": "A link was reported: first, which leads to bad[.]example.",
            "url": "https://sho.rt/admin/abuse#reports",
            "at": "2031-03-14T09:30:00Z",
        })
    );
    for code in ["second", "third"] {
        site.clock.advance(Duration::from_secs(1));
        report_new_link(&site, code);
    }
    site.clock.advance(Duration::from_secs(1));
    report(&site, "first");
    // Another kind doesn't wait, and shows that the heartbeat has seen the reports.
    raise_alert(&site, "paypal");
    assert_eq!(receiver.take()["event"], "alert");
    site.clock.advance(Duration::from_secs(60));
    let grouped = std::iter::repeat_with(|| receiver.take()).find(|it| it["event"] == "report");
    assert_has(text(&grouped.unwrap()), &["2 links were reported, the latest being third"]);
}

#[test]
fn an_alert_is_told_and_a_restart_repeats_nothing() {
    let receiver = Receiver::new();
    let mut site = site_for(&receiver);
    raise_alert(&site, "paypal");
    let alert = receiver.take();
    assert_eq!(alert["url"], "https://sho.rt/admin/abuse/alert?id=1");
    assert_has(text(&alert), &["There is a new alert: paypal sent", "[.]top"]);
    report_new_link(&site, "old");
    receiver.take();

    site.restart();
    report_new_link(&site, "new");
    assert_has(text(&receiver.take()), &["A link was reported: new"]);
    raise_alert(&site, "netflix");
    assert_has(text(&receiver.take()), &["There is a new alert: netflix sent"]);
}

#[test]
fn a_retry_has_the_same_id_and_body_and_follows_no_redirect() {
    let (receiver, elsewhere) = (Receiver::new(), Receiver::new());
    let site = site_for(&receiver);
    report_new_link(&site, "first");
    let moved = format!("307 Moved\r\nLocation: http://{}/", elsewhere.host());
    let first = receiver.next().answer(&moved);
    // The failure may be noted a moment later, so the clock moves until the retry comes.
    let second = thread::scope(|scope| {
        let retry = scope.spawn(|| receiver.next().answer("200 OK"));
        eventually(|| {
            site.clock.advance(Duration::from_secs(1));
            retry.is_finished()
        });
        retry.join().unwrap()
    });
    assert_eq!(
        (&first.body, &first.headers["webhook-id"]),
        (&second.body, &second.headers["webhook-id"])
    );
    for header in ["webhook-timestamp", "webhook-signature"] {
        assert_ne!(first.headers[header], second.headers[header]);
    }
    assert!(!elsewhere.has_caller());
}

#[test]
fn a_reload_sends_what_is_waiting_to_the_new_receiver() {
    let (old, new) = (Receiver::new(), Receiver::new());
    let site = site_for(&old);
    report_new_link(&site, "first");
    let refused = old.next().answer("429 Slow\r\nRetry-After: 600");
    site.reload(&format!("{PUBLIC}{NO_LIMITS}{}", new.settings())).unwrap();
    assert_eq!(new.take(), refused.body);
}

#[test]
fn a_store_that_is_filling_is_told_and_told_again_at_a_start() {
    let receiver = Receiver::new();
    let mut site = site_for(&receiver);
    let admin =
        site.holder_of(&site.secret(json!({"name": "a", "admin": true, "tier": "unlimited"})));
    let mut random = fastrand::Rng::with_seed(1);
    while admin.get("/api/status").json(200)["store_fill"].as_f64().unwrap() < 0.8 {
        let path: String = (0..30_000).map(|_| random.alphanumeric()).collect();
        admin.create(json!({"url": format!("https://example.com/{path}")}));
    }
    for _ in 0..2 {
        let notice = receiver.take();
        assert_eq!(
            (&notice["event"], &notice["url"]),
            (&json!("store_filling"), &json!("https://sho.rt/admin"))
        );
        assert_has(text(&notice), &["The store is 8", "% full"]);
        site.restart();
    }
}

#[test]
fn a_failing_disk_is_told() {
    let receiver = Receiver::new();
    let service =
        Service::running(&format!("{ANY_PORT}data_dir = 'data'\n{}", receiver.settings()));
    service.folder.ok(&["add", "https://example.com/"]);
    // No snapshot can be written where a folder is.
    std::fs::create_dir(service.folder.path("data/snapshot.tmp")).unwrap();
    service.folder.run(&["backup", "saved"]);
    let notice = receiver.take();
    assert_eq!(notice["event"], "disk_failing");
    assert_has(text(&notice), &["The disk is failing", "a snapshot failed"]);
}

#[test]
fn a_lost_directory_is_told_past_any_proxy_and_no_secret_is_shown_or_logged() {
    let (receiver, proxy) = (Receiver::new(), Receiver::new());
    let mut service =
        Service::new(&format!("{ANY_PORT}data_dir = 'data'\n{}", receiver.settings()));
    let proxy_url = format!("http://{}", proxy.host());
    let mut variables =
        ["ALL_PROXY", "HTTP_PROXY", "http_proxy"].map(|it| (it, &*proxy_url)).to_vec();
    variables.push(("RUST_LOG", "trace,may=warn,ureq=trace"));
    service.spawn(Vec::new(), &variables);
    service.notified("READY=1");
    let checked = service.folder.ok(&["check"]) + &service.folder.ok(&["check", "--json"]);
    assert_has(&checked, &[&receiver.host(), "notices"]);

    std::fs::remove_dir_all(service.folder.path("data")).unwrap();
    assert_eq!(receiver.next().answer("404 hush\r\nLocation: /hush").body["event"], "data_lost");
    let host = receiver.host();
    service.wait_for_log(&format!("to {host} failed, and will be retried: it answered 404 Not"));
    service.stop();
    let said = checked + &service.log();
    assert!(!said.contains("hush") && !proxy.has_caller(), "{said}");
}

#[test]
fn a_receiver_that_hangs_holds_up_neither_a_request_nor_the_stop() {
    let receiver = Receiver::new();
    let mut service = Service::running(&format!("{ANY_PORT}{}", receiver.settings()));
    service.folder.ok(&["add", "https://example.com/", "--code", "kept"]);
    let address = service.address_after("listening on ").parse().unwrap();
    let visitor = Client::new(agent_config().build().into(), address);
    assert!(visitor.post("/api/reports", json!({"code": "kept"})).status < 300);
    let mut hanging = receiver.next();
    write!(hanging.stream, "HTTP/1.1 2").unwrap();
    assert_eq!(service.status_of("GET /kept", ""), 302);
    assert_eq!(service.stop(), Some(0));
    // Had either waited, the attempt would have run out of time and been logged.
    assert!(!service.log().contains("no answer"));
    assert_has(&service.log(), &["won't be tried again: 1"]);
}

#[test]
fn turning_notices_on_waits_for_a_restart() {
    let service = Service::running(ANY_PORT);
    service.configure(&format!("{ANY_PORT}{}", Receiver::new().settings()));
    service.signal(Signal::HUP);
    service.wait_for_log("`notify.url` takes effect at the next restart");
}

#[test]
fn a_test_says_what_the_receiver_did() {
    let receiver = Receiver::new();
    let notifier = notifier_for(&format!("http://me:p%40ss@{}/hush#part", receiver.host()));
    let long_head = format!("200 OK\r\nLong: {}", "a".repeat(20_000));
    for (answer, cause) in [
        ("500 hush", "it answered 500 Internal Server Error"),
        ("302 Found\r\nLocation: /hush", "it answered 302 Found, and redirects are not followed"),
        ("hush", "its answer is not valid HTTP"),
        (&long_head, "its answer has more than 16 KiB of headers"),
    ] {
        let test = start_test(&notifier);
        receiver.next().answer(answer);
        let failure = TestError::Undelivered { host: receiver.host(), cause: cause.into() };
        assert_eq!(test.join().unwrap(), Err(failure));
        let status = notifier.status().unwrap();
        assert_eq!((status.last_failure.unwrap().1.as_str(), status.waiting), (cause, 0));
    }
    let test = start_test(&notifier);
    let post = receiver.next().answer("200 OK");
    assert_eq!(test.join().unwrap(), Ok(()));
    assert_eq!(post.line, "POST /hush HTTP/1.1");
    assert_eq!(post.headers["authorization"], "Basic bWU6cEBzcw==");
    assert_eq!(
        (&post.body["event"], &post.body["url"]),
        (&json!("test"), &json!("https://sho.rt/s/admin"))
    );
    assert!(!post.headers.contains_key("webhook-signature"));
    let status = notifier.status().unwrap();
    assert!(status.last_delivery.is_some() && status.last_failure.is_none());

    notifier.reload(&NotifySettings { url: None, secret: None });
    assert_eq!((notifier.test(), notifier.status()), (Err(TestError::Off), None));
}

#[test]
fn one_test_runs_at_a_time_and_a_stop_ends_its_wait() {
    let receiver = Receiver::new();
    let notifier = notifier_for(&format!("http://{}/", receiver.host()));
    let test = start_test(&notifier);
    let _hanging = receiver.next();
    assert_eq!(notifier.test(), Err(TestError::Busy));
    notifier.stop();
    assert_eq!(test.join().unwrap(), Err(TestError::Stopping));
}

#[test]
fn the_api_sends_a_test_and_says_how_it_fared() {
    Site::open().admin().post("/api/notify/test", json!({})).refused(404, "not_found");
    let receiver = Receiver::new();
    let site = site_for(&receiver);
    let admin = site.admin();
    site.user("ada").post("/api/notify/test", json!({})).refused(403, "forbidden");
    thread::scope(|scope| {
        scope.spawn(|| ["500 No", "200 OK"].map(|status| _ = receiver.next().answer(status)));
        admin.post("/api/notify/test", json!({})).refused(502, "undelivered");
        let notices = admin.get("/api/status").json(200)["notices"].take();
        assert_has(notices["error"].as_str().unwrap(), &["500"]);
        admin.post("/api/notify/test", json!({}));
        assert_eq!(admin.get("/api/status").json(200)["notices"]["error"], Value::Null);
    });
}
