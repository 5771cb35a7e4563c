//! Certificates from an authority that really validates.

use std::collections::BTreeSet;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use linklet::link::Time;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::pebble::Pebble;
use super::{PLACE, Secure};
use crate::support::program::assert_has;
use crate::support::receiver::Receiver;
use crate::support::tls::NAME;
use crate::support::wire::get;
use crate::support::{eventually, in_parallel};

const DAY: u64 = 86_400;

/// Neither is started.
fn with_pebble(life_seconds: u64) -> (Secure, Pebble) {
    let secure = Secure::new();
    let pebble = Pebble::new(secure.http, secure.https, life_seconds);
    secure.configure(&format!("acme_email = 'me@example.com'\n{}", pebble.settings()));
    (secure, pebble)
}

impl Secure {
    fn wait_for_certificate(&self) {
        self.service.wait_for_log("got a certificate");
        eventually(|| !self.certificate()["expires_at"].is_null());
    }

    fn wait_for_error(&self) -> String {
        eventually(|| !self.certificate()["error"].is_null());
        self.certificate()["error"].as_str().unwrap().into()
    }

    fn seconds_until(&self, field: &str) -> u64 {
        let time = Time::parse(self.certificate()[field].as_str().unwrap()).unwrap();
        time.unix().saturating_sub(now().unix())
    }

    fn saved(&self, name: &str) -> PathBuf {
        let mut folders =
            fs::read_dir(self.service.folder.path("linklet-data/certificates")).unwrap();
        folders.next().unwrap().unwrap().path().join(name)
    }

    fn crash(&mut self) {
        self.service.signal(Signal::KILL);
        self.service.exit_status();
    }
}

fn now() -> Time {
    Time::since_epoch(SystemTime::UNIX_EPOCH.elapsed().unwrap())
}

#[test]
#[ignore = "run by tests/acme/run"]
fn the_first_certificate_comes_despite_rejected_nonces_and_a_restart_orders_no_other() {
    let (mut secure, mut pebble) = with_pebble(90 * DAY);
    pebble.start(50);
    secure.start();
    secure.add_link();
    secure.wait_for_certificate();
    let browser = pebble.trust();
    let mut client = browser.connect(secure.https);
    assert_eq!(client.send(get("/place")).answer().header("Location"), Some(PLACE));
    assert_has(&pebble.log(), &["Attempting to validate w/ HTTP"]);
    assert_eq!((secure.seconds_until("next_attempt_at") + DAY / 2) / DAY, 60);
    for name in ["account.key", "sho.example.pem", "sho.example.json"] {
        assert_eq!(secure.saved(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    let mut stranger = browser.connect_as("other.example", Ipv4Addr::LOCALHOST, secure.https);
    assert!(stranger.shake_hands().is_err());

    secure.crash();
    secure.start();
    assert_eq!(browser.connect(secure.https).certificate(), client.certificate());
    secure.reload();
    sleep(Duration::from_secs(2));
    assert_eq!(pebble.orders(), 1);
    assert!(!secure.service.log().contains("PRIVATE KEY"));
}

#[test]
#[ignore = "run by tests/acme/run"]
fn without_an_http_port_the_name_is_proved_in_the_handshake() {
    let (mut secure, mut pebble) = with_pebble(90 * DAY);
    secure.configure_without_http(&pebble.settings());
    pebble.start(0);
    secure.start();
    secure.wait_for_certificate();
    assert_eq!(pebble.trust().connect(secure.https).send(get("/healthz")).answer().status, 200);
    assert!(!pebble.log().contains("validate w/ HTTP"));
}

#[test]
#[ignore = "run by tests/acme/run"]
fn a_renewal_under_load_fails_no_request() {
    let (mut secure, mut pebble) = with_pebble(18);
    pebble.start(5);
    secure.start();
    secure.add_link();
    secure.wait_for_certificate();
    let (browser, address) = (pebble.trust(), secure.https);
    in_parallel(2, || {
        let (mut staying, mut seen) = (browser.connect(address), BTreeSet::new());
        eventually(|| {
            let mut newcomer = browser.connect(address);
            for client in [&mut newcomer, &mut staying] {
                assert_eq!(client.send(get("/place")).answer().status, 302);
            }
            seen.insert(newcomer.certificate().to_vec());
            seen.len() == 2
        });
    });
    assert_eq!(pebble.orders(), 2);
}

#[test]
#[ignore = "run by tests/acme/run"]
fn while_the_authority_is_down_the_old_certificate_stays_and_the_operator_is_told() {
    let ((mut secure, mut pebble), receiver) = (with_pebble(90 * DAY), Receiver::new());
    secure.configure(&format!("{}{}", pebble.settings(), receiver.settings()));
    pebble.start(0);
    secure.start();
    secure.wait_for_certificate();
    let browser = pebble.trust();
    let old = browser.connect(secure.https).certificate();
    secure.service.stop();
    pebble.stop();
    // As if the authority had asked for a renewal.
    fs::write(secure.saved("sho.example.json"), r#"{"advised_at": 1}"#).unwrap();
    secure.start();
    assert_has(&secure.wait_for_error(), &["can't reach 127.0.0.1:", "refused"]);
    assert_eq!(browser.connect(secure.https).certificate(), old);
    let notice = receiver.take();
    assert_eq!(notice["event"], "certificate_failing");
    assert_has(notice["text"].as_str().unwrap(), &["refused", "valid until"]);
    assert_has(&secure.service.folder.ok(&["status"]), &["Certificate error", "refused"]);
    assert_has(&secure.metrics(), &["linklet_certificate_failing 1"]);
    assert_has(&secure.overview(), &["needs attention", "refused"]);

    pebble.start(0);
    secure.reload();
    eventually(|| secure.certificate()["error"].is_null());
    assert_ne!(pebble.trust().connect(secure.https).certificate(), old);
    assert_has(&secure.metrics(), &["linklet_certificate_failing 0"]);
}

#[test]
#[ignore = "run by tests/acme/run"]
fn a_name_that_leads_elsewhere_is_explained_and_a_crash_loop_orders_only_once() {
    let mut secure = Secure::new();
    let nowhere = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut pebble = Pebble::new(nowhere, nowhere, 90 * DAY);
    secure.configure(&pebble.settings());
    pebble.start(0);
    secure.start();
    assert_has(&secure.wait_for_error(), &["could not verify sho.example", "port 80", "refused"]);
    for _ in 0..8 {
        secure.crash();
        secure.start();
        sleep(Duration::from_secs(1));
    }
    assert_eq!(pebble.orders(), 1);
    assert_has(&secure.wait_for_error(), &["could not verify"]);
    secure.reload();
    eventually(|| pebble.orders() == 2);
}

#[test]
#[ignore = "run by tests/acme/run"]
fn an_order_that_kills_interrupt_is_finished_with_the_same_account() {
    let (mut secure, mut pebble) = with_pebble(90 * DAY);
    pebble.start_trusting();
    secure.start();
    eventually(|| pebble.log().contains("POST /my-order/"));
    secure.crash();
    let account = fs::read(secure.saved("account.key")).unwrap();
    for pause_ms in (0..400).step_by(40) {
        secure.start();
        secure.reload();
        sleep(Duration::from_millis(pause_ms));
        secure.crash();
    }
    secure.start();
    secure.reload();
    eventually(|| !secure.certificate()["expires_at"].is_null());
    assert_eq!(pebble.trust().connect(secure.https).send(get("/healthz")).answer().status, 200);
    assert_eq!((pebble.orders(), fs::read(secure.saved("account.key")).unwrap()), (1, account));
}

#[test]
#[ignore = "run by tests/acme/run"]
fn the_authoritys_advice_sets_the_renewal_and_its_refusal_the_next_attempt() {
    let (mut secure, mut pebble) = with_pebble(90 * DAY);
    pebble.start(0);
    // This pebble gives no advice, so a directory of our own adds that.
    let front = Receiver::new();
    let own = format!("http://{}", front.host());
    secure.configure(&pebble.settings_with(&format!("{own}/dir")));
    let mut directory = pebble.directory();
    directory["renewalInfo"] = json!(format!("{own}/advice"));
    let advise = |directory: &Value, start: Time| {
        front.next().answer_with("200 OK", directory);
        let end = start.saturating_add(Duration::from_secs(600));
        let advice =
            json!({"suggestedWindow": {"start": start.to_string(), "end": end.to_string()}});
        front.next().answer_with("200 OK\r\nRetry-After: 21600", &advice).line
    };
    secure.start();
    front.next().answer_with("200 OK", &directory);
    let asked = advise(&directory, now().saturating_add(Duration::from_secs(10 * DAY)));
    eventually(|| (secure.seconds_until("next_attempt_at") + DAY / 2) / DAY == 10);
    secure.crash();
    secure.start();
    sleep(Duration::from_secs(1));
    assert!(!front.has_caller() && secure.seconds_until("next_attempt_at") < 11 * DAY);

    secure.crash();
    fs::remove_file(secure.saved("sho.example.json")).unwrap();
    directory["newOrder"] = json!(format!("{own}/order"));
    secure.start();
    advise(&directory, now().saturating_sub(Duration::from_secs(DAY)));
    front.next().answer_with("200 OK", &directory);
    let refuse = |status, kind| {
        let problem = json!({"type": format!("urn:ietf:params:acme:error:{kind}"), "detail": kind});
        let order = front.next().answer_with(status, &problem).body;
        let payload = URL_SAFE_NO_PAD.decode(order["payload"].as_str().unwrap()).unwrap();
        serde_json::from_slice::<Value>(&payload).unwrap()["replaces"].clone()
    };
    let replaced = refuse("409 Conflict", "alreadyReplaced");
    assert_eq!(asked, format!("GET /advice/{} HTTP/1.1", replaced.as_str().unwrap()));
    assert_eq!(refuse("429 Too Many Requests\r\nRetry-After: 90000", "rateLimited"), json!(null));
    assert_has(&secure.wait_for_error(), &["429", "rateLimited"]);
    secure.reload();
    assert!(secure.seconds_until("next_attempt_at") > DAY);
}

#[test]
#[ignore = "run by tests/acme/run"]
fn a_domain_that_is_added_while_serving_gets_a_certificate_of_its_own() {
    let (mut secure, mut pebble) = with_pebble(90 * DAY);
    pebble.start(0);
    secure.start();
    let (browser, https) = (pebble.trust(), secure.https);
    let connect = |name| browser.connect_as(name, Ipv4Addr::LOCALHOST, https);
    let is_served = |name| connect(name).shake_hands().is_ok();
    eventually(|| is_served(NAME));
    secure.service.folder.ok(&["domain", "add", "go.example"]);
    secure.service.folder.ok(&["add", PLACE, "--code", "sale", "--domain", "go.example"]);
    eventually(|| is_served("go.example"));
    secure.crash();
    secure.start();
    let visit = "GET /sale HTTP/1.1\r\nHost: go.example\r\n\r\n";
    assert_eq!(connect("go.example").send(visit).answer().header("Location"), Some(PLACE));
    secure.service.folder.ok(&["domain", "rm", "go.example", "--delete-links"]);
    eventually(|| !is_served("go.example"));
    assert!(is_served(NAME));
    assert_eq!(pebble.orders(), 2);
}
