//! Who waits and who loses when slots or turns run out.

use std::sync::atomic::Ordering::SeqCst;

use crate::support::eventually;
use crate::support::http::{Fixture, pattern};
use crate::support::wire::{Client, get, get_for};

// Not behind the proxy, whose newcomer is known only if its request has come by the time it is accepted.
const VISITOR: &str = "127.2.0.7";
const HOG: &str = "127.1.0.1";

/// From `address` itself if this machine has it, or else through the proxy.
fn connect_as(fixture: &Fixture, address: &str) -> Client {
    match address.starts_with("127.") {
        true => Client::connect_from(address.parse().unwrap(), fixture.tcp_address()),
        false => fixture.connect(),
    }
}

fn arrive(fixture: &Fixture, address: &str, path: &str) -> Client {
    let mut client = connect_as(fixture, address);
    client.send(get_for(address, path));
    client
}

/// Returns once the server has dealt with the request.
fn send_for(fixture: &Fixture, address: &str, path: &str) -> Client {
    let before = fixture.routes.requests.load(SeqCst);
    let client = arrive(fixture, address, path);
    eventually(|| fixture.routes.requests.load(SeqCst) > before);
    client
}

#[test]
fn the_busiest_address_loses_a_slot_though_another_has_kept_us_waiting_longer() {
    let fixture = Fixture::new(8);
    let from = |address| connect_as(&fixture, address);
    let mut slow = from("127.0.0.2");
    slow.send("GET /slow HTTP/1.1\r\n");
    fixture.settle();
    fixture.skip_seconds(2);
    let mut crowd: Vec<_> = (0..30).map(|_| from("127.0.0.3")).collect();
    for client in &mut crowd {
        client.send(get("/"));
    }
    crowd.iter_mut().for_each(|client| _ = client.answer());
    assert_eq!(from("127.0.0.4").send(get("/new")).answer().text(), "/new");
    assert_eq!(slow.send("Host: a\r\n\r\n").answer().text(), "/slow");
}

#[test]
fn behind_a_proxy_a_network_of_many_addresses_loses_before_a_visitor_with_two_connections() {
    for network in ["198.51.100.", "2001:db8:1:"] {
        let fixture = Fixture::new(10);
        let mut visitors = ["203.0.113.7"; 2].map(|address| send_for(&fixture, address, "/"));
        visitors.iter_mut().for_each(|client| _ = client.answer());
        fixture.skip_seconds(2);
        let tail = if network.contains(':') { "::1" } else { "" };
        let _crowd: Vec<_> = (1..30)
            .map(|host| send_for(&fixture, &format!("{network}{host}{tail}"), "/"))
            .collect();
        for client in &mut visitors {
            assert_eq!(client.send(get_for("203.0.113.7", "/kept")).answer().text(), "/kept");
        }
    }
}

#[test]
fn a_visitor_gets_the_next_slot_ahead_of_a_flood_that_came_first() {
    let fixture = Fixture::new(8);
    let _holders: Vec<_> = (0..7).map(|_| send_for(&fixture, HOG, "/hold")).collect();
    let _last = send_for(&fixture, HOG, "/step");
    // Any of these would keep the slot for good.
    let _flood: Vec<_> = (0..20).map(|_| arrive(&fixture, HOG, "/hold")).collect();
    let mut visitor = arrive(&fixture, VISITOR, "/new");
    eventually(|| fixture.server.newcomers() == 21);
    fixture.routes.steps.post();
    assert_eq!(visitor.answer().text(), "/new");
    fixture.routes.gate.fire();
}

#[test]
fn in_a_crowd_a_slot_is_kept_for_a_stranger_though_nobody_can_be_evicted() {
    let fixture = Fixture::new(16);
    let _holders: Vec<_> = (0..15).map(|_| send_for(&fixture, HOG, "/hold")).collect();
    let _last = send_for(&fixture, HOG, "/step");
    let _flood: Vec<_> = (0..20).map(|_| arrive(&fixture, HOG, "/hold")).collect();
    eventually(|| fixture.server.newcomers() == 20);
    fixture.routes.steps.post();
    eventually(|| fixture.server.connections() == 15);
    assert_eq!(arrive(&fixture, VISITOR, "/new").answer().text(), "/new");
    fixture.routes.gate.fire();
}

#[test]
fn a_turn_goes_to_the_client_that_has_had_fewest_and_an_admin_has_one_in_reserve() {
    let fixture = Fixture::new(32);
    let _flood: Vec<_> =
        (0..10).map(|host| send_for(&fixture, &format!("198.51.100.{host}"), "/heavy")).collect();
    let _visitor = send_for(&fixture, VISITOR, "/heavy");
    assert_eq!(fixture.routes.turns(), ["198.51.100.0", "198.51.100.1"]);
    fixture.routes.steps.post();
    eventually(|| fixture.routes.turns().len() == 3);
    assert_eq!(fixture.routes.turns()[2], VISITOR);
    let _admin = send_for(&fixture, "192.0.2.1", "/heavy/admin");
    eventually(|| fixture.routes.turns().len() == 4);
    assert_eq!(fixture.routes.turns()[3], "192.0.2.1");
    (0..11).for_each(|_| fixture.routes.steps.post());
}

#[test]
fn a_stalled_disk_that_fills_the_slots_refuses_its_busiest_client_and_keeps_the_others() {
    let fixture = Fixture::new(16);
    let mut idle = send_for(&fixture, "192.0.2.1", "/");
    idle.answer();
    let mut flood: Vec<_> = (0..12).map(|_| send_for(&fixture, HOG, "/disk")).collect();
    fixture.settle();
    fixture.skip_seconds(5);
    // With slots to spare, waiting harms nobody.
    assert_eq!(fixture.routes.refused.load(SeqCst), 0);
    let mut visitor = send_for(&fixture, VISITOR, "/disk");
    let answer = flood.pop().unwrap().answer();
    assert_eq!((answer.status, answer.header("Connection")), (503, Some("close")));
    (0..12).for_each(|_| fixture.routes.steps.post());
    assert_eq!(visitor.answer().status, 200);
    assert!(flood.iter_mut().all(|client| client.answer().status == 200));
}

#[test]
fn a_slow_line_refuses_nobody_for_its_own_client_or_while_an_idle_connection_can_go() {
    let fixture = Fixture::new(16);
    let mut burst: Vec<_> = (0..15).map(|_| send_for(&fixture, HOG, "/heavy")).collect();
    let mut idle = send_for(&fixture, "192.0.2.1", "/");
    idle.answer();
    fixture.skip_seconds(6);
    let mut visitor = send_for(&fixture, VISITOR, "/heavy");
    assert_eq!(idle.rest(), b"");
    burst.extend((0..8).map(|_| arrive(&fixture, HOG, "/heavy")));
    eventually(|| fixture.server.newcomers() == 8);
    fixture.skip_seconds(1);
    (0..24).for_each(|_| fixture.routes.steps.post());
    assert_eq!(visitor.answer().status, 200);
    assert!(burst.into_iter().all(|mut client| client.answer().status == 200));
}

#[test]
fn a_slow_line_that_has_every_slot_gives_up_one_for_a_lighter_client() {
    let fixture = Fixture::new(16);
    let mut burst: Vec<_> = (0..16).map(|_| send_for(&fixture, HOG, "/heavy")).collect();
    fixture.skip_seconds(1);
    assert_eq!(arrive(&fixture, VISITOR, "/new").answer().text(), "/new");
    let answer = burst.pop().unwrap().answer();
    assert_eq!((answer.status, answer.header("Connection")), (503, Some("close")));
    (0..15).for_each(|_| fixture.routes.steps.post());
    assert!(burst.iter_mut().all(|client| client.answer().status == 200));
}

#[test]
fn a_stuck_line_gives_up_a_slot_even_for_its_own_address() {
    let fixture = Fixture::new(16);
    let _burst: Vec<_> = (0..16).map(|_| send_for(&fixture, HOG, "/heavy")).collect();
    let mut visitor = arrive(&fixture, HOG, "/new");
    eventually(|| fixture.server.newcomers() == 1);
    fixture.skip_seconds(2);
    assert_eq!(visitor.answer().text(), "/new");
    (0..15).for_each(|_| fixture.routes.steps.post());
}

#[test]
fn a_flood_of_heavy_requests_is_refused_so_that_a_visitor_of_the_same_address_gets_through() {
    let fixture = Fixture::new(8);
    let _seated: Vec<_> = (0..8).map(|_| send_for(&fixture, HOG, "/heavy")).collect();
    let _flood: Vec<_> = (0..32).map(|_| arrive(&fixture, HOG, "/heavy")).collect();
    assert_eq!(arrive(&fixture, HOG, "/new").answer().text(), "/new");
    assert!(fixture.routes.refused.load(SeqCst) >= 32);
    (0..8).for_each(|_| fixture.routes.steps.post());
}

#[test]
fn a_flood_gets_no_heavy_work_without_a_key_though_turns_are_free() {
    let fixture = Fixture::new(8);
    let _holders: Vec<_> = (0..7).map(|_| send_for(&fixture, HOG, "/hold")).collect();
    let _last = send_for(&fixture, HOG, "/step");
    let mut first = arrive(&fixture, HOG, "/heavy");
    let _flood: Vec<_> = (0..40).map(|_| arrive(&fixture, HOG, "/hold")).collect();
    eventually(|| fixture.server.newcomers() == 41);
    (0..2).for_each(|_| fixture.routes.steps.post());
    assert_eq!(first.answer().status, 503);
    fixture.routes.gate.fire();
}

#[test]
fn a_loose_turn_ends_when_its_client_pauses_and_the_answer_still_arrives() {
    let fixture = Fixture::new(8);
    (0..3).for_each(|_| fixture.routes.steps.post());
    let mut paused = [HOG; 2].map(|address| send_for(&fixture, address, "/heavy/loose?8000000"));
    assert_eq!(send_for(&fixture, VISITOR, "/heavy?5").answer().body, pattern(5));
    assert!(paused.iter_mut().all(|client| client.answer().body.len() == 8_000_000));
}

#[test]
fn a_slow_upload_keeps_its_large_buffer_while_only_a_heavier_client_waits() {
    let fixture = Fixture::new(16);
    let begin = |address| {
        let head =
            get_for(address, "/echo").replace("\r\n\r\n", "\r\nContent-Length: 9000\r\n\r\n");
        let client = fixture.send([head.as_bytes(), &pattern(6000)].concat());
        fixture.settle();
        client
    };
    let mut upload = begin(VISITOR);
    fixture.skip_seconds(1);
    let _tricklers = [HOG; 4].map(begin);
    fixture.skip_seconds(0);
    fixture.settle();
    assert_eq!(upload.send(pattern(3000)).answer().body.len(), 9000);
}

#[test]
fn a_client_that_does_not_read_keeps_its_turn_only_until_another_wants_one() {
    let fixture = Fixture::new(8);
    (0..3).for_each(|_| fixture.routes.steps.post());
    let mut deaf = [HOG; 2].map(|address| send_for(&fixture, address, "/heavy?8000000"));
    fixture.settle();
    fixture.skip_seconds(5);
    fixture.settle();
    eventually(|| fixture.server.connections() == 2);
    assert_eq!(send_for(&fixture, VISITOR, "/heavy?5").answer().body, pattern(5));
    assert!(deaf[0].is_reset());
}

#[test]
fn a_request_that_waits_for_a_turn_gives_up_its_large_buffer_to_a_lighter_client() {
    let fixture = Fixture::new(16);
    let _holders = [HOG; 2].map(|address| send_for(&fixture, address, "/heavy"));
    let large = |address, path| {
        let head = get_for(address, path).replace("\r\n\r\n", "\r\nContent-Length: 9000\r\n\r\n");
        fixture.send([head.as_bytes(), &pattern(9000)].concat())
    };
    let mut waiting = [large(HOG, "/heavy"), large(HOG, "/heavy")];
    fixture.settle();
    assert_eq!(large(VISITOR, "/echo").answer().body.len(), 9000);
    (0..4).for_each(|_| fixture.routes.steps.post());
    assert_eq!(waiting[0].answer().status, 503);
}
