//! Handshakes and records.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::thread;

use rustls::version::{TLS12, TLS13};
use rustls::{HandshakeKind, ProtocolVersion};

use crate::support::eventually;
use crate::support::http::{SecureFixture, pattern};
use crate::support::tls::Trust;
use crate::support::wire::{Client, get, post};

#[test]
fn both_versions_are_spoken_and_resumed() {
    let secure = SecureFixture::new(4, 4);
    for (version, name) in [(&TLS12, ProtocolVersion::TLSv1_2), (&TLS13, ProtocolVersion::TLSv1_3)]
    {
        let browser = Trust::in_pem(&secure.authority.pem(), &[version]);
        for kind in [HandshakeKind::Full, HandshakeKind::Resumed] {
            let mut client = browser.connect(secure.https);
            assert_eq!(client.send(get("/a")).answer().text(), "/a");
            assert_eq!(client.send(get("/channel")).answer().text(), "Https");
            assert_eq!(client.session().protocol_version(), Some(name));
            assert_eq!(client.session().handshake_kind(), Some(kind));
        }
    }
    assert_eq!(Client::connect(secure.http).send(get("/channel")).answer().text(), "Http");
    assert_eq!(secure.plain.send(get("/channel")).answer().text(), "Plain");
}

#[test]
fn requests_and_answers_of_every_size_arrive_whole_in_records_of_any_size() {
    let mut secure = SecureFixture::new(4, 4);
    for record_bytes in [None, Some(4100), Some(100)] {
        secure.trust.0.max_fragment_size = record_bytes;
        let mut client = secure.connect();
        for len in [0, 1, 4030, 4050, 4096, 16_300, 16_384, 50_000, 128 << 10] {
            assert_eq!(client.send(post("/echo", &pattern(len))).answer().body, pattern(len));
        }
        assert_eq!(client.send(get("/stream?300000")).answer().body, pattern(300_000));
        assert_eq!(client.send(get("/redirect?65000")).answer().status, 302);
    }
}

#[test]
fn the_start_of_a_record_never_keeps_the_kernel_from_taking_its_rest() {
    let secure = SecureFixture::with_receive_buffer(4096);
    let mut client = secure.connect();
    for _ in 0..3 {
        assert_eq!(client.send(post("/echo", &pattern(100_000))).answer().body.len(), 100_000);
    }
}

#[test]
fn a_record_with_more_requests_than_a_buffer_holds_is_answered_in_order() {
    let secure = SecureFixture::new(4, 4);
    let mut client = secure.connect();
    client.shake_hands().unwrap();
    let requests: String = (0..1000).map(|number| get(&format!("/{number}"))).collect();
    client.send([&post("/echo", &pattern(120_000)), requests.as_bytes()].concat());
    assert_eq!(client.answer().body.len(), 120_000);
    for number in 0..1000 {
        assert_eq!(client.answer().text(), format!("/{number}"));
    }
}

#[test]
fn a_handshake_and_a_request_may_come_a_byte_at_a_time_in_tiny_records() {
    let mut secure = SecureFixture::new(4, 4);
    for version in [&TLS12, &TLS13] {
        secure.trust = Trust::in_pem(&secure.authority.pem(), &[version]);
        secure.trust.0.max_fragment_size = Some(32);
        let mut client = secure.connect();
        client.session().writer().write_all(get("/slow").as_bytes()).unwrap();
        while client.session().is_handshaking() || client.session().wants_write() {
            let mut bytes = Vec::new();
            client.session().write_tls(&mut bytes).unwrap();
            for byte in &bytes {
                client.socket().write_all(&[*byte]).unwrap();
                thread::yield_now();
            }
            if bytes.is_empty() {
                let stream = client.0.get_mut();
                assert!(stream.conn.read_tls(&mut stream.sock).unwrap() > 0);
                stream.conn.process_new_packets().unwrap();
            }
        }
        assert_eq!(client.answer().text(), "/slow");
    }
}

#[test]
fn a_reader_that_pauses_loses_nothing_and_is_told_where_the_body_ends() {
    let secure = SecureFixture::new(4, 4);
    let mut client = secure.connect();
    client.send("GET /stream?3000000 HTTP/1.0\r\n\r\n");
    secure.plain.settle();
    assert_eq!(client.answer().body, pattern(3_000_000));
}

#[test]
fn a_body_that_is_broken_off_never_ends_cleanly() {
    let secure = SecureFixture::new(4, 4);
    let mut client = secure.connect();
    client.send("GET /abort?200000 HTTP/1.0\r\n\r\n");
    assert!(client.0.read_to_end(&mut Vec::new()).is_err());
}

#[test]
fn a_client_may_change_its_keys_and_may_end_its_output_with_its_request() {
    let secure = SecureFixture::new(4, 4);
    let mut client = secure.connect();
    client.send(get("/")).answer();
    client.session().refresh_traffic_keys().unwrap();
    assert_eq!(client.send(get("/new")).answer().text(), "/new");
    client.session().writer().write_all(get("/last").as_bytes()).unwrap();
    client.session().send_close_notify();
    client.0.get_mut().flush().unwrap();
    client.socket().shutdown(Shutdown::Write).unwrap();
    assert_eq!(client.answer().text(), "/last");
    assert_eq!(client.rest(), b"");
}

#[test]
fn plain_http_on_the_tls_port_is_told_to_use_https() {
    let secure = SecureFixture::new(4, 4);
    let answer = Client::connect(secure.https).send(get("/")).answer();
    assert!(answer.status == 400 && answer.text().contains("https://"), "{}", answer.text());
}

#[test]
fn a_hello_of_over_8_kib_is_refused_before_its_end() {
    let secure = SecureFixture::new(4, 4);
    let mut client = Client::connect(secure.https);
    client.send([&[22, 3, 1, 0x40, 0, 1, 0, 0xff, 0xff][..], &[0; 8200]].concat());
    let waited = std::time::Instant::now();
    assert!(client.is_reset() && waited.elapsed().as_secs() < 9, "only its deadline ended it");
}

#[test]
fn damage_to_any_byte_of_a_hello_or_to_a_record_costs_only_that_connection() {
    let secure = SecureFixture::new(4, 4);
    let hello = secure.trust.hello();
    for place in 0..hello.len() {
        let mut damaged = hello.clone();
        damaged[place] ^= 0xff;
        let mut client = Client::connect(secure.https);
        client.send(damaged);
        secure.plain.settle();
    }
    let mut client = secure.connect();
    client.send(get("/")).answer();
    client.socket().write_all(&[&[23, 3, 3, 0, 40][..], &[0; 40]].concat()).unwrap();
    let error = client.0.read_to_end(&mut Vec::new()).unwrap_err();
    assert!(error.to_string().contains("BadRecordMac"), "{error}");
    eventually(|| secure.plain.server.connections() == 0);
    assert_eq!(secure.connect().send(get("/")).answer().status, 200);
}

#[test]
fn a_client_that_leaves_amid_a_record_is_let_go_at_once() {
    let secure = SecureFixture::new(4, 4);
    let mut client = secure.connect();
    client.send(get("/")).answer();
    client.socket().write_all(&[23, 3, 3, 0, 40, 1]).unwrap();
    client.socket().shutdown(Shutdown::Write).unwrap();
    eventually(|| secure.plain.server.connections() == 0);
}
