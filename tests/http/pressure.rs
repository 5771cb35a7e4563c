//! Deadlines, eviction, fairness and stopping.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use linklet::http::Listener;

use crate::support::eventually;
use crate::support::http::{Fixture, pattern};
use crate::support::wire::{Client, get, post};

/// More than the kernel buffers for a client that doesn't read.
const HUGE: &str = "/bytes?8000000";

#[test]
fn a_request_has_ten_seconds_from_its_first_byte_however_it_trickles() {
    let fixture = Fixture::new(8);
    let mut slow = fixture.send(get("/"));
    slow.answer();
    fixture.skip_seconds(60);
    slow.send("GET / HTTP/1.1\r\n");
    let mut in_time = fixture.send("GET / HTTP/1.1\r\n");
    fixture.settle();
    fixture.skip_seconds(6);
    slow.send("Host: a\r\n");
    fixture.settle();
    assert_eq!(in_time.send("Host: a\r\n\r\n").answer().header("Connection"), None);
    fixture.skip_seconds(4);
    assert_eq!(slow.answer().error(), (408, "timeout".into()));
    assert_eq!(slow.rest(), b"");
}

#[test]
fn an_idle_connection_lasts_75_seconds_even_after_a_spare_newline() {
    let fixture = Fixture::new(8);
    let mut client = fixture.send(get("/") + "\r\n");
    client.answer();
    fixture.settle();
    fixture.skip_seconds(70);
    fixture.settle();
    assert_eq!(client.send(get("/")).answer().header("Connection"), None);
    fixture.settle();
    fixture.skip_seconds(75);
    assert_eq!(client.rest(), b"");
}

#[test]
fn a_client_that_never_reads_or_never_closes_is_cut_off() {
    let fixture = Fixture::new(8);
    let mut deaf = fixture.send(get(HUGE));
    let _refused = fixture.send("?\r\n");
    fixture.settle();
    eventually(|| fixture.server.connections() == 2);
    eventually(|| {
        fixture.skip_seconds(30);
        fixture.server.connections() == 0
    });
    assert!(deaf.is_reset());
}

#[test]
fn a_newcomer_displaces_the_client_that_has_been_idle_longest() {
    let fixture = Fixture::new(3);
    let mut clients: Vec<_> = (0..3).map(|_| fixture.connect()).collect();
    for index in [0, 1, 2, 0] {
        clients[index].send(get("/")).answer();
        fixture.skip_seconds(1);
    }
    assert_eq!(fixture.send(get("/new")).answer().text(), "/new");
    assert_eq!(clients.remove(1).rest(), b"");
    for client in &mut clients {
        assert_eq!(client.send(get("/kept")).answer().text(), "/kept");
    }
}

#[test]
fn a_visitor_is_answered_behind_a_crowd_that_idles_trickles_or_never_reads() {
    let unfinished_upload = &post("/echo", &pattern(100_000))[..9000];
    let never_read = get("/redirect?65000").repeat(40);
    let idle = get("/");
    for opening in [idle.as_bytes(), b"GET /", unfinished_upload, never_read.as_bytes()] {
        let fixture = Fixture::new(8);
        let crowd: Vec<_> = (0..100).map(|_| fixture.send(opening)).collect();
        assert_eq!(fixture.send(get("/redirect?65000")).answer().status, 302);
        assert_eq!(fixture.send(post("/echo", &pattern(50_000))).answer().body.len(), 50_000);
        assert!(fixture.server.connections() <= 8);
        drop(crowd);
    }
}

#[test]
fn every_connection_can_be_in_its_handler_at_once_and_none_of_them_is_evicted() {
    let fixture = Fixture::new(64);
    let body = pattern(3000);
    let mut clients: Vec<_> = (0..70).map(|_| fixture.send(post("/hold", &body))).collect();
    eventually(|| fixture.routes.held.load(SeqCst) == 64);
    fixture.skip_seconds(1000);
    assert_eq!(fixture.server.connections(), 64);
    fixture.routes.gate.fire();
    for client in &mut clients {
        assert_eq!(client.answer().body, body);
    }
}

#[test]
fn large_requests_take_turns_while_small_ones_pass() {
    let fixture = Fixture::new(16);
    let body = pattern(20_000);
    let mut clients: Vec<_> = (0..8).map(|_| fixture.send(post("/hold", &body))).collect();
    fixture.settle();
    assert_eq!(fixture.routes.held.load(SeqCst), 2);
    fixture.routes.gate.fire();
    for client in &mut clients {
        assert_eq!(client.answer().body, body);
    }
}

#[test]
fn a_large_request_that_gets_no_buffer_in_time_is_told_to_retry() {
    let fixture = Fixture::new(8);
    let request = post("/hold", &pattern(20_000));
    let _holders = [fixture.send(&request), fixture.send(&request)];
    eventually(|| fixture.routes.held.load(SeqCst) == 2);
    let mut waiter = fixture.send(&request);
    fixture.settle();
    fixture.skip_seconds(10);
    let answer = waiter.answer();
    fixture.routes.gate.fire();
    assert_eq!((answer.error(), answer.header("Retry-After")), ((503, "busy".into()), Some("1")));
}

#[test]
fn a_slow_upload_gives_up_its_large_buffer_to_a_newcomer() {
    let fixture = Fixture::new(8);
    let request = post("/echo", &pattern(20_000));
    let mut slowest = fixture.send(&request[..9000]);
    fixture.settle();
    fixture.skip_seconds(1);
    let _slow = fixture.send(&request[..9000]);
    fixture.settle();
    assert_eq!(fixture.send(&request).answer().status, 200);
    assert_eq!(slowest.answer().status, 408);
}

#[test]
fn a_pipelining_client_has_a_short_turn_before_others_are_served() {
    let fixture = Fixture::new(8);
    let mut visitor = fixture.send(get("/"));
    visitor.answer();
    // Once the gate opens, 900 requests are ready and the socket never has to be waited for.
    let mut hog = fixture.send(get("/hold") + &get("/status?204").repeat(900));
    eventually(|| fixture.routes.held.load(SeqCst) == 1);
    let routes = fixture.routes.clone();
    let mut sender = visitor.0.get_ref().try_clone().unwrap();
    // On the scheduler's own thread, so that both become ready in the same instant.
    #[allow(unsafe_code, reason = "spawning a coroutine is unsafe in `may`")]
    // SAFETY: the coroutine uses no thread-local and little stack.
    unsafe {
        may::coroutine::spawn(move || {
            routes.gate.fire();
            sender.write_all(get("/count").as_bytes()).unwrap();
        });
    }
    let served_before: usize = visitor.answer().text().parse().unwrap();
    assert!(served_before < 100, "{served_before} requests came first");
    assert_eq!((0..901).filter(|_| hog.head().status == 204).count(), 900);
}

#[test]
fn busy_clients_are_asked_to_close_when_a_newcomer_needs_their_slot() {
    let fixture = Fixture::new(1);
    let mut busy = fixture.send(get("/"));
    busy.answer();
    let mut newcomer = fixture.send(get("/new"));
    eventually(|| busy.send(get("/")).answer().header("Connection") == Some("close"));
    drop(busy);
    assert_eq!(newcomer.answer().text(), "/new");
}

#[test]
fn stopping_closes_idle_connections_and_finishes_requests_that_have_begun() {
    let fixture = Fixture::new(8);
    let mut idle = fixture.send(get("/"));
    idle.answer();
    let mut in_handler = fixture.send(get("/hold"));
    let mut half_sent = fixture.send("GET /half HTTP/1.1\r\n");
    let mut downloading = fixture.send(get(HUGE));
    fixture.settle();
    let Fixture { server, routes, .. } = fixture;
    let stopping = thread::spawn(move || server.stop());
    assert_eq!(idle.rest(), b"");
    let answer = half_sent.send("Host: a\r\n\r\n").answer();
    assert_eq!((answer.text(), answer.header("Connection")), ("/half", Some("close")));
    assert_eq!(downloading.answer().body.len(), 8_000_000);
    assert!(!stopping.is_finished());
    routes.gate.fire();
    assert_eq!(in_handler.answer().status, 200);
    drop(half_sent);
    stopping.join().unwrap();
    assert_eq!(std::sync::Arc::strong_count(&routes), 1, "the handler has been let go");
}

#[test]
fn stopping_gives_up_on_a_handler_that_never_returns() {
    let fixture = Fixture::new(2);
    let _stuck = fixture.send(get("/hold"));
    eventually(|| fixture.routes.held.load(SeqCst) == 1);
    let Fixture { server, skipped_seconds, .. } = fixture;
    let stopping = thread::spawn(move || server.stop());
    eventually(|| {
        skipped_seconds.fetch_add(1, SeqCst);
        stopping.is_finished()
    });
}

#[test]
fn restarts_on_a_passed_socket_fail_no_request_on_a_new_connection() {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    let start = || Fixture::on(Listener::adopt(socket.try_clone().unwrap().into()).unwrap(), 16);
    let (is_over, answered) = (AtomicBool::new(false), AtomicUsize::new(0));
    let visit = || {
        for _ in (0..5000).take_while(|_| !is_over.load(SeqCst)) {
            let mut client = Client::connect(address);
            let mut status = [0; 12];
            client.send(get("/")).0.read_exact(&mut status).unwrap();
            assert_eq!(&status, b"HTTP/1.1 200");
            answered.fetch_add(1, SeqCst);
        }
    };
    let mut fixture = Some(start());
    thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(visit));
        for _ in 0..10 {
            let before = answered.load(SeqCst);
            eventually(|| answered.load(SeqCst) > before + 20);
            fixture.take().unwrap().server.stop();
            fixture = Some(start());
        }
        is_over.store(true, SeqCst);
    });
}
