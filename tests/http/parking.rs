//! Connections that wait without a slot, and who makes room among them.

use std::io::Read;
use std::net::Ipv4Addr;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use crate::support::eventually;
use crate::support::http::SecureFixture;
use crate::support::tls::{NAME, TlsClient};
use crate::support::wire::{Client, get};

const HOG: Ipv4Addr = Ipv4Addr::new(127, 200, 0, 1);

/// Each number is a network of its own.
fn stranger(number: u8) -> Ipv4Addr {
    Ipv4Addr::new(127, number, 0, 1)
}

fn browse(secure: &SecureFixture, source: Ipv4Addr) -> TlsClient {
    let mut client = secure.trust.connect_as(NAME, source, secure.https);
    assert_eq!(client.send(get("/")).answer().status, 200);
    client
}

fn send_from(secure: &SecureFixture, source: Ipv4Addr, bytes: &[u8]) -> Client {
    let mut client = Client::connect_from(source, secure.https);
    client.send(bytes);
    client
}

fn assert_open(clients: &mut [TlsClient]) {
    for client in clients {
        let answer = client.send(get("/again")).answer();
        assert_eq!((answer.text(), answer.header("Connection")), ("/again", None));
    }
}

#[test]
fn idle_connections_of_both_ports_hold_no_slot() {
    let secure = SecureFixture::new(1, 40);
    let mut browsers: Vec<_> = (1..=40).map(|number| browse(&secure, stranger(number))).collect();
    let mut plain: Vec<_> = (0..5).map(|_| Client::connect(secure.http)).collect();
    for _ in 0..2 {
        assert!(plain.iter_mut().all(|client| client.send(get("/")).answer().status == 200));
        assert_open(&mut browsers);
    }
    eventually(|| secure.plain.server.connections() == 45);
}

#[test]
fn the_longest_idle_is_closed_cleanly_to_make_room() {
    let secure = SecureFixture::new(1, 2);
    let mut browsers: Vec<_> = (1..=3).map(|number| browse(&secure, stranger(number))).collect();
    assert_open(&mut browsers[..1]);
    let _newcomer = browse(&secure, stranger(4));
    assert_eq!(browsers.remove(1).rest(), b"");
    assert_open(&mut browsers);
}

#[test]
fn a_network_with_many_connections_loses_its_own_before_anyones_older_one() {
    let secure = SecureFixture::new(2, 14);
    let mut visitors = [1, 2, 3].map(|number| browse(&secure, stranger(number)));
    let _crowd: Vec<_> =
        (1..60).map(|host| browse(&secure, Ipv4Addr::new(127, 200, host, 1))).collect();
    assert_open(&mut visitors);
}

#[test]
fn stale_connections_go_before_those_that_a_busy_network_is_using() {
    let secure = SecureFixture::new(2, 14);
    let _stale: Vec<_> = (1..=16).map(|number| browse(&secure, stranger(number))).collect();
    secure.plain.settle();
    secure.plain.skip_seconds(5);
    assert_open(&mut (0..16).map(|_| browse(&secure, HOG)).collect::<Vec<_>>());
}

#[test]
fn a_flood_of_handshakes_that_trickle_or_never_end_displaces_nobody_else() {
    let secure = SecureFixture::new(2, 14);
    let hello = secure.trust.hello();
    let mut visitors = vec![browse(&secure, stranger(1))];
    for (number, opening) in [(2, &hello[..20]), (3, &hello[..])] {
        let _flood: Vec<_> = (0..200).map(|_| send_from(&secure, HOG, opening)).collect();
        visitors.push(browse(&secure, stranger(number)));
        assert_open(&mut visitors);
    }
}

#[test]
fn a_hello_with_junk_behind_it_is_not_left_in_the_kernel() {
    let secure = SecureFixture::new(1, 7);
    let with_junk = [&secure.trust.hello()[..], &[0; 9000]].concat();
    let mut client = send_from(&secure, stranger(1), &with_junk);
    assert!(client.0.read(&mut [0]).is_err(), "it was answered");
}

#[test]
fn only_a_light_network_may_send_an_unusually_long_hello() {
    let secure = SecureFixture::new(2, 14);
    let long_start = [&[22, 3, 1, 0x1f, 0][..], &[1; 4000]].concat();
    let _crowd: Vec<_> = (0..10).map(|_| browse(&secure, HOG)).collect();
    let _light = send_from(&secure, stranger(1), &long_start);
    assert!(send_from(&secure, HOG, &long_start).is_reset());
    eventually(|| secure.plain.server.connections() == 11);
}

#[test]
fn handshakes_from_everywhere_that_never_end_make_way_once_their_grace_is_over() {
    let secure = SecureFixture::new(1, 7);
    let hello = secure.trust.hello();
    let mut unfinished: Vec<_> =
        (1..=8).map(|number| send_from(&secure, stranger(number), &hello)).collect();
    for client in &mut unfinished {
        client.0.read_exact(&mut [0]).unwrap();
    }
    let _newcomer = browse(&secure, stranger(9));
    eventually(|| secure.plain.server.connections() == 8);
}

#[test]
fn a_handshake_over_a_slow_network_outlasts_idle_connections() {
    let secure = SecureFixture::new(1, 2);
    let mut slow = secure.trust.connect_as(NAME, stranger(1), secure.https);
    let stream = slow.0.get_mut();
    stream.conn.write_tls(&mut stream.sock).unwrap();
    stream.sock.peek(&mut [0]).unwrap();
    secure.plain.skip_seconds(4);
    let _others = [2, 3, 4, 5].map(|number| browse(&secure, stranger(number)));
    assert_open(&mut [slow]);
}

#[test]
fn a_visitor_who_shares_a_floods_address_does_not_wait_behind_it() {
    let secure = SecureFixture::new(1, 7);
    let hello = secure.trust.hello();
    let mut flood: Vec<_> = (0..28).map(|_| send_from(&secure, HOG, &hello)).collect();
    eventually(|| secure.plain.server.connections() == 28);
    browse(&secure, HOG);
    let is_unanswered = |client: &mut Client| {
        client.0.get_ref().set_nonblocking(true).unwrap();
        client.0.read(&mut [0]).is_err()
    };
    assert!(flood.iter_mut().any(is_unanswered));
}

#[test]
fn a_burst_of_more_browsers_than_there_are_sessions_all_get_their_answers() {
    let secure = SecureFixture::new(2, 6);
    thread::scope(|scope| {
        for source in (1..=24).map(stranger) {
            let (secure, path) = (&secure, format!("/{source}"));
            scope.spawn(move || {
                let mut client = secure.trust.connect_as(NAME, source, secure.https);
                assert_eq!(client.send(get(&path)).answer().text(), path);
            });
        }
    });
}

#[test]
fn a_handshake_has_10_seconds_and_an_idle_connection_75_whatever_trickles_in() {
    let secure = SecureFixture::new(2, 8);
    let mut slow = send_from(&secure, HOG, &[22, 3]);
    let mut idle = browse(&secure, stranger(1));
    secure.plain.settle();
    secure.plain.skip_seconds(8);
    slow.send([1]);
    secure.plain.settle();
    eventually(|| secure.plain.server.connections() == 2);
    secure.plain.skip_seconds(2);
    assert!(slow.is_reset());
    secure.plain.skip_seconds(60);
    idle.send("\r\n");
    secure.plain.settle();
    eventually(|| secure.plain.server.connections() == 1);
    secure.plain.skip_seconds(5);
    assert_eq!(idle.rest(), b"");
}

#[test]
fn a_request_that_comes_while_the_last_is_in_its_handler_is_not_missed() {
    let secure = SecureFixture::new(2, 4);
    let mut client = secure.connect();
    client.send(get("/hold"));
    eventually(|| secure.plain.routes.held.load(SeqCst) == 1);
    client.send(get("/next"));
    secure.plain.settle();
    secure.plain.routes.gate.fire();
    client.answer();
    assert_eq!(client.answer().text(), "/next");
}

#[test]
fn a_visitor_gets_a_slot_from_a_crowd_that_trickles_its_requests_or_never_reads() {
    for opening in ["GET /".to_owned(), get("/bytes?8000000")] {
        let secure = SecureFixture::new(4, 40);
        let mut visitor = [browse(&secure, stranger(1))];
        let mut crowd: Vec<_> = (0..30).map(|_| browse(&secure, HOG)).collect();
        crowd.iter_mut().for_each(|client| _ = client.send(&opening));
        assert_eq!(visitor[0].send(get("/again")).answer().text(), "/again");
        browse(&secure, stranger(2));
    }
}

#[test]
fn stopping_closes_parked_connections_and_finishes_a_request_that_has_begun() {
    let secure = SecureFixture::new(2, 4);
    let (mut idle, mut busy) = (browse(&secure, stranger(1)), browse(&secure, stranger(2)));
    busy.send("GET /half HTTP/1.1\r\n");
    secure.plain.settle();
    let (server, routes) = (secure.plain.server, secure.plain.routes);
    let stopping = thread::spawn(move || server.stop());
    assert_eq!(idle.rest(), b"");
    assert_eq!(busy.send("Host: a\r\n\r\n").answer().text(), "/half");
    drop(busy);
    stopping.join().unwrap();
    assert_eq!(std::sync::Arc::strong_count(&routes), 1, "the handler has been let go");
}

#[test]
fn stopping_lets_a_slow_handshake_end_and_answers_its_request() {
    let secure = SecureFixture::new(2, 4);
    let (mut idle, mut slow) = (browse(&secure, stranger(1)), secure.connect());
    let stream = slow.0.get_mut();
    stream.conn.write_tls(&mut stream.sock).unwrap();
    stream.sock.peek(&mut [0]).unwrap();
    let (server, skipped_seconds) = (secure.plain.server, secure.plain.skipped_seconds);
    let stopping = thread::spawn(move || server.stop());
    assert_eq!(idle.rest(), b"");
    skipped_seconds.fetch_add(2, SeqCst);
    // Many times the period in which a stop enforces deadlines.
    thread::sleep(std::time::Duration::from_millis(50));
    assert_eq!(slow.send(get("/late")).answer().text(), "/late");
    drop(slow);
    stopping.join().unwrap();
}
