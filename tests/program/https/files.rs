//! `certificate_file`, and what each port answers.

use std::net::SocketAddr;

use serde_json::json;

use super::{PLACE, Secure};
use crate::server::service::{ANY_PORT, Service};
use crate::support::eventually;
use crate::support::program::{Folder, PROGRAM, assert_has};
use crate::support::receiver::Receiver;
use crate::support::tls::{Authority, Issued, NAME};
use crate::support::wire::{Answer, Client, get, post};

const FILES: &str = "certificate_file = 'chain.pem'\nkey_file = 'key.pem'\n";

fn install(folder: &Folder, issued: &Issued) {
    folder.write("chain.pem", &issued.certificate);
    folder.write("key.pem", &issued.key);
}

fn serving(issued: &Issued, settings: &str) -> Secure {
    let mut secure = Secure::new();
    install(&secure.service.folder, issued);
    secure.configure(&format!("{FILES}{settings}"));
    secure.start();
    secure
}

fn ask(address: SocketAddr, line: &str, header: &str) -> Answer {
    let request = format!("{line} HTTP/1.1\r\nHost: evil.example\r\n{header}\r\n\r\n");
    Client::connect(address).send(request).answer()
}

#[test]
fn links_keys_and_sessions_work_over_https() {
    let authority = Authority::new();
    let secure = serving(&authority.issue(NAME), "");
    secure.add_link();
    let key = secure.service.folder.ok(&["key", "create", "me", "--admin"]);
    let browser = authority.trust();
    let mut client = browser.connect(secure.https);
    assert_eq!(client.send(get("/place")).answer().header("Location"), Some(PLACE));
    let signed_in = client.send(post("/admin/sign-in", format!("key={key}").as_bytes())).answer();
    assert_has(signed_in.header("Set-Cookie").unwrap(), &["__Host-", "; Secure"]);

    let mut again = browser.connect(secure.https);
    let request = format!("GET /api/status HTTP/1.1\r\nHost: a\r\nX-API-Key: {key}\r\n");
    let status: serde_json::Value =
        serde_json::from_slice(&again.send(request).answer().body).unwrap();
    assert_eq!(again.session().handshake_kind(), Some(rustls::HandshakeKind::Resumed));
    let expected = json!({"name": NAME, "source": "files", "expires_at": "2099-01-01T00:00:00Z",
        "next_attempt_at": null, "error": null});
    assert_eq!(status["certificates"], json!([expected]));
    assert_has(
        &secure.metrics(),
        &["_failing 0", "certificate_expiry_timestamp_seconds 4070908800"],
    );
}

#[test]
fn a_browser_needs_no_second_hello_and_gets_the_cheapest_key_exchange() {
    let authority = Authority::new();
    let secure = serving(&authority.issue(NAME), "");
    let mut client = authority.trust().connect_as(NAME, [127, 0, 0, 1].into(), secure.https);
    assert_eq!(client.send(get("/healthz")).answer().status, 200);
    let group = client.session().negotiated_key_exchange_group().unwrap().name();
    assert_eq!(group, rustls::NamedGroup::X25519);
    assert_eq!(client.session().handshake_kind(), Some(rustls::HandshakeKind::Full));
}

#[test]
fn the_http_port_follows_links_takes_no_key_and_sends_all_else_to_https() {
    let secure = serving(&Authority::new().issue(NAME), "");
    secure.add_link();
    secure.service.folder.ok(&["add", PLACE, "--code", "once", "--max-clicks", "1"]);
    let answer = ask(secure.http, "GET /place", "Accept: text/html");
    assert_eq!((answer.status, answer.header("Location")), (302, Some(PLACE)));
    for (method, target, header) in [
        ("GET", "/", "Accept: */*"),
        ("GET", "/admin/links?q=a%20b", "Cookie: __Host-linklet_session=x"),
        ("GET", "/api/openapi.json", "Accept: */*"),
        ("GET", "/place+", "Accept: text/html"),
        ("GET", "/missing", "Accept: text/html"),
        ("GET", "/once", "User-Agent: Slackbot"),
        ("POST", "/place", "Content-Length: 0"),
        ("POST", "/admin/sign-in", "Content-Length: 0"),
    ] {
        let answer = ask(secure.http, &format!("{method} {target}"), header);
        let location = format!("https://{NAME}{target}");
        assert_eq!((answer.status, answer.header("Location")), (308, Some(&*location)));
        assert_eq!((answer.header("Set-Cookie"), answer.text()), (None, ""));
    }
    let key = secure.service.folder.ok(&["key", "create", "me", "--admin"]);
    let key = key.trim();
    for (line, header) in [
        ("GET /api/status".into(), format!("Authorization: Bearer {key}")),
        ("DELETE /api/links/place".into(), format!("X-API-Key: {key}")),
        (format!("GET /yourls-api.php?action=stats&signature={key}"), "Accept: */*".into()),
    ] {
        let answer = ask(secure.http, &line, &header);
        assert_eq!(answer.error(), (403, "forbidden".into()));
        assert_has(answer.text(), &["https://", "rotate"]);
    }
    for (path, form) in [("/admin/sign-in", format!("key={key}")), ("/place", "password=a".into())]
    {
        let answer = Client::connect(secure.http).send(post(path, form.as_bytes())).answer();
        assert_eq!((answer.status, answer.header("Location")), (403, None));
        assert_has(answer.text(), &["use https://"]);
    }
    assert_eq!(ask(secure.http, "GET /.well-known/acme-challenge/x", "Accept: */*").status, 404);
    assert_eq!(ask(secure.http, "GET /place", "Accept: */*").status, 302);
}

#[test]
fn a_reload_takes_a_new_pair_and_a_bad_one_changes_nothing() {
    let authority = Authority::new();
    let (first, second) = (authority.issue(NAME), authority.issue_until(NAME, 2098));
    let secure = serving(&first, "");
    let (folder, browser) = (&secure.service.folder, authority.trust().without_tickets());
    let mut staying = browser.connect(secure.https);
    assert_eq!(staying.certificate(), first.der());
    secure.configure(&format!("{FILES}[redirect]\nstatus = 301"));
    secure.add_link();
    let mismatched = Issued { certificate: second.certificate.clone(), key: first.key.clone() };
    let cut_short =
        Issued { certificate: second.certificate[..200].into(), key: second.key.clone() };
    for (pair, cause) in [
        (mismatched, "does not belong"),
        (cut_short, "damaged"),
        (authority.issue_until(NAME, 2021), "expired at 2021-01-01"),
        (authority.issue("other.example"), "is not for sho.example"),
    ] {
        install(folder, &pair);
        secure.reload();
        let mut client = browser.connect(secure.https);
        assert_eq!(client.certificate(), first.der());
        assert_eq!(client.send(get("/place")).answer().status, 302);
        assert_has(secure.certificate()["error"].as_str().unwrap(), &["reload failed", cause]);
    }
    install(folder, &second);
    secure.reload();
    assert_eq!(browser.connect(secure.https).certificate(), second.der());
    assert_eq!(staying.send(get("/place")).answer().status, 301);
    assert_eq!(secure.certificate()["error"], json!(null));
    assert!(!secure.service.log().contains("next restart"), "{}", secure.service.log());
}

#[test]
fn a_certificate_that_has_run_out_still_starts_and_is_shown_everywhere() {
    let receiver = Receiver::new();
    let secure = serving(&Authority::new().issue_until(NAME, 2021), &receiver.settings());
    let notice = receiver.take();
    assert_eq!(notice["event"], "certificate_failing");
    assert_has(notice["text"].as_str().unwrap(), &["has expired", "2021-01-01"]);
    assert_has(&secure.service.folder.ok(&["status"]), &["Certificate error", "has expired"]);
    assert_has(&secure.metrics(), &["linklet_certificate_failing 1"]);
    assert_has(&secure.overview(), &["needs attention", "has expired"]);
}

#[test]
fn a_certificate_that_leaves_out_one_of_our_names_is_not_called_healthy() {
    let secure = serving(&Authority::new().issue(NAME), "");
    let folder = &secure.service.folder;
    folder.ok(&["domain", "add", "go.example"]);
    eventually(|| folder.ok(&["status"]).contains("is not for go.example"));
    assert_has(&secure.metrics(), &["linklet_certificate_failing 1"]);
    folder.ok(&["domain", "rm", "go.example"]);
    eventually(|| secure.metrics().contains("linklet_certificate_failing 0"));

    install(folder, &Authority::new().issue("other.example"));
    assert_has(&folder.run(&["check"]).with_status(0).errors, &[&format!("is not for {NAME}")]);
}

#[test]
fn check_names_what_is_wrong_with_the_table_or_its_files() {
    let issued = Authority::new().issue(NAME);
    let check = |settings: &str, certificate: &str, key: &str| {
        let folder = Folder::new(PROGRAM, settings);
        install(&folder, &Issued { certificate: certificate.into(), key: key.into() });
        folder.run(&["check"])
    };
    let (on, Issued { certificate, key }) = ("[https]\nlisten = '127.0.0.1:8443'\n", &issued);
    let files = format!("{on}{FILES}");
    let checked = check(&files, certificate, key).with_status(0).out;
    assert_has(&checked, &["https://127.0.0.1:8443/CODE", "valid until 2099", "private"]);
    let both = format!("\u{feff}Bag Attributes\n{key}\n{certificate}").replace('\n', "\r\n");
    check(&files, &both, &both).with_status(0);

    check(&files, key, certificate).fails(2, &["chain.pem", "none in PEM form", "swapped"]);
    check(&files, certificate, "").fails(2, &["key.pem", "none in PEM form"]);
    check(&files, certificate, &key.replace("PRIVATE", "ENCRYPTED PRIVATE"))
        .fails(2, &["passphrase"]);
    check(&files, &certificate.repeat(50), key).fails(2, &["over 12 KiB"]);
    for (settings, advice) in [
        (format!("{on}key_file = 'key.pem'"), "both"),
        (format!("{on}certificate_file = 'none.pem'\nkey_file = 'key.pem'"), "none.pem"),
        (format!("base_url = 'http://{NAME}'\n{files}"), "https://"),
        (format!("memory = '16MiB'\n{files}"), "\"19MiB\""),
        (format!("{files}http_listen = '127.0.0.1:8443'"), "different ports"),
        (format!("base_url = 'https://192.0.2.1'\n{on}"), "domain name"),
        (format!("{on}acme_directory = 'http://acme.example/'"), "https://"),
        (format!("{on}acme_email = 'me'"), "e-mail address"),
        ("[https]\nlisten = 443".into(), "[::]:443"),
    ] {
        check(&settings, certificate, key).fails(2, &[advice]);
    }
}

#[test]
fn without_systemd_it_binds_its_own_ports_and_names_one_that_is_taken() {
    let authority = Authority::new();
    let https = |port| format!("{ANY_PORT}[https]\nlisten = '127.0.0.1:{port}'\n{FILES}");
    let mut service = Service::new(&https(0));
    install(&service.folder, &authority.issue("127.0.0.1"));
    service.start();
    let address: SocketAddr = service.address_after("serving HTTPS on ").parse().unwrap();
    assert_has(&service.folder.ok(&["add", PLACE]), &[&format!("https://{address}/")]);
    let mut client = authority.trust().connect_as("127.0.0.1", [127, 0, 0, 1].into(), address);
    assert_eq!(client.send(get("/healthz")).answer().status, 200);

    let second = Folder::new(PROGRAM, &https(address.port()));
    install(&second, &authority.issue(NAME));
    second.run(&["serve"]).fails(1, &["in use", "`listen` under `[https]`"]);
}

#[test]
fn the_ports_of_the_https_unit_are_never_served_as_plain_ones() {
    let mut secure = Secure::new();
    secure.service.configure(ANY_PORT);
    secure.start();
    assert_has(&secure.service.log(), &[&format!("not answering on {}", secure.https)]);
    let listening = secure.service.address_after("listening on ");
    assert!(![secure.https, secure.http].contains(&listening.parse().unwrap()));
}
