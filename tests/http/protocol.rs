//! HTTP as one client sees it, over real sockets.

use std::io::{BufReader, ErrorKind};
use std::net::{Shutdown, TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use linklet::http::{BODY_BYTES_MAX, ListenAddress, Listener, connect_unix};

use crate::support::eventually;
use crate::support::http::{Fixture, pattern};
use crate::support::wire::{Client, get, post};

#[test]
fn a_connection_is_kept_alive_and_each_answer_is_dated() {
    let fixture = Fixture::new(4);
    let mut client = fixture.connect();
    for path in ["/a", "/café/🙂", "/c"] {
        let answer = client.send(get(path)).answer();
        assert_eq!((answer.status, answer.text(), answer.header("Connection")), (200, path, None));
        let date = httpdate::parse_http_date(answer.header("Date").unwrap()).unwrap();
        assert!(date.elapsed().unwrap().as_secs() < 600);
    }
}

#[test]
fn pipelined_requests_of_any_size_are_answered_in_order() {
    let fixture = Fixture::new(4);
    let sizes = || (0..300).map(|index| if index % 50 == 7 { 9000 + index } else { index });
    let mut client = fixture.connect();
    let mut sender = Client(BufReader::new(client.0.get_ref().try_clone().unwrap()));
    let requests: Vec<u8> = sizes().flat_map(|size| post("/echo", &pattern(size))).collect();
    std::thread::spawn(move || _ = sender.send(requests));
    for size in sizes() {
        assert_eq!(client.answer().body, pattern(size));
    }
}

#[test]
fn head_gets_the_length_without_the_body() {
    let fixture = Fixture::new(4);
    let mut client = fixture.connect();
    for path in ["/bytes?200000", "/stream?200000"] {
        let answer = client.send(get(path).replace("GET", "HEAD")).head();
        assert_eq!(answer.header("Content-Length"), Some("200000"));
    }
    assert_eq!(client.send("HEAD / HTTP/1.1\r\n\r\n").head().status, 400);
    assert_eq!(client.rest(), b"");
}

#[test]
fn no_content_and_not_modified_have_neither_length_nor_body() {
    let fixture = Fixture::new(4);
    let mut client = fixture.send(get("/status?204") + &get("/status?304") + &get("/next"));
    for status in [204, 304] {
        let answer = client.head();
        assert_eq!((answer.status, answer.header("Content-Length")), (status, None));
    }
    assert_eq!(client.answer().text(), "/next");
}

#[test]
fn a_connection_closes_when_asked_to_and_by_default_in_http_1_0() {
    let fixture = Fixture::new(4);
    for request in ["GET / HTTP/1.0\r\n", "GET / HTTP/1.1\r\nHost: a\r\nConnection: TE, Close\r\n"]
    {
        let mut client = fixture.send(format!("{request}\r\n{}", get("/ignored")));
        assert_eq!(client.answer().header("Connection"), Some("close"));
        assert_eq!(client.rest(), b"");
    }
    let mut client = fixture.send("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
    assert_eq!(client.answer().header("Connection"), Some("keep-alive"));
    assert_eq!(client.send(get("/again")).answer().text(), "/again");
}

#[test]
fn a_half_closed_client_gets_every_answer() {
    let fixture = Fixture::new(4);
    let mut client = fixture.connect();
    client.send(get("/first")).answer();
    client.send(get("/a") + &get("/bytes?900000") + "GET /cut");
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(client.answer().text(), "/a");
    assert_eq!(client.answer().body, pattern(900_000));
    assert_eq!(client.answer().error(), (400, "invalid_request".into()));
    assert_eq!(client.rest(), b"");
}

#[test]
fn the_largest_body_arrives_whole_with_a_length_or_in_chunks() {
    let fixture = Fixture::new(4);
    let body = pattern(BODY_BYTES_MAX);
    let mut client = fixture.send(post("/echo", &body));
    assert_eq!(client.answer().body, body);
    client.send("POST /echo HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n");
    for chunk in body.chunks(5000) {
        client.send(format!("{:x}\r\n", chunk.len())).send(chunk).send("\r\n");
    }
    assert_eq!(client.send(format!("0\r\n\r\n{}", get("/next"))).answer().body, body);
    assert_eq!(client.answer().text(), "/next");
}

#[test]
fn a_client_that_expects_continue_is_told_to_unless_its_body_is_too_large() {
    let fixture = Fixture::new(4);
    let head = |len| {
        format!(
            "POST /echo HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: {len}\r\n\r\n"
        )
    };
    let mut client = fixture.send(head(5));
    assert_eq!(client.head().status, 100);
    assert_eq!(client.send("hello").answer().text(), "hello");
    assert_eq!(client.send(head(BODY_BYTES_MAX + 1)).answer().error(), (413, "too_large".into()));
}

#[test]
fn a_refusal_reaches_a_client_that_sends_everything_before_it_reads() {
    let fixture = Fixture::new(4);
    let filler = "a".repeat(8 << 20);
    for (request, status) in [
        (post("/echo", filler.as_bytes()), 413),
        (get(&format!("/{filler}")).into(), 414),
        (format!("GET / HTTP/1.1\r\nCookie: {filler}\r\n\r\n").into(), 431),
    ] {
        let mut client = fixture.send(request);
        assert_eq!(client.answer().error(), (status, "too_large".into()));
        assert_eq!(client.rest(), b"");
    }
}

#[test]
fn headers_of_any_length_up_to_a_64_kib_location_may_come_before_the_status() {
    let fixture = Fixture::new(4);
    let mut client = fixture.connect();
    for size in (1700..2100).chain([64 << 10]) {
        let answer = client.send(get(&format!("/redirect?{size}"))).answer();
        assert_eq!((answer.status, answer.header("Location").unwrap().len()), (302, size + 1));
        assert_eq!(answer.header("X-Size"), Some(&*size.to_string()));
    }
    assert_eq!(client.send(get("/redirect?80000")).answer().status, 500);
}

#[test]
fn a_header_can_neither_split_a_response_nor_change_its_length() {
    let fixture = Fixture::new(4);
    let answer = fixture.send(post("/split", b"a\r\nSet-Cookie: b\0\n\nc")).answer();
    assert_eq!(answer.header("X-Text"), Some("a  Set-Cookie: b   c"));
    assert_eq!(answer.header("Content-Length"), Some("0"));
}

#[test]
fn a_stream_has_a_length_if_short_and_is_otherwise_chunked_or_closed() {
    let fixture = Fixture::new(4);
    let mut client = fixture.connect();
    for size in [0, 1500, 30_000].into_iter().chain(73_490..73_530).chain([3_000_000]) {
        let answer = client.send(get(&format!("/stream?{size}"))).answer();
        assert_eq!(answer.body, pattern(size));
        assert!(size > 30_000 || answer.header("Content-Length").is_some());
        assert!(size < 100_000 || answer.header("Transfer-Encoding").is_some());
    }
    let answer =
        client.send("GET /stream?300000 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").answer();
    assert_eq!(answer.header("Connection"), Some("close"));
    assert_eq!(answer.body, pattern(300_000));
}

#[test]
fn a_failure_before_anything_is_sent_is_a_500_and_the_connection_goes_on() {
    let fixture = Fixture::new(1);
    for path in ["/panic?10", "/abort?10000", "/status?99"] {
        eventually(|| fixture.server.connections() == 0);
        let mut client = fixture.send(get("/before") + &get(path) + &get("/after"));
        assert_eq!(client.answer().text(), "/before");
        assert_eq!(client.answer().error(), (500, "internal_error".into()));
        assert_eq!(client.answer().text(), "/after");
    }
}

#[test]
fn a_failure_in_mid_stream_never_looks_like_the_end() {
    let fixture = Fixture::new(4);
    for path in ["/abort?200000", "/panic?200000"] {
        let received = fixture.send(get(path)).rest();
        assert!(received.len() > 100_000 && !received.ends_with(b"0\r\n\r\n"));
        assert!(fixture.send(format!("GET {path} HTTP/1.0\r\n\r\n")).is_reset());
    }
}

#[test]
fn ipv6_peers_are_known_and_mapped_ipv4_peers_are_plain() {
    if TcpListener::bind("[::1]:0").is_err() {
        return eprintln!("skipped: this machine has no IPv6");
    }
    for (address, peer) in [("[::1]:0", "Ip(::1)"), ("[::ffff:127.0.0.1]:0", "Ip(127.0.0.1)")] {
        let fixture = Fixture::on(Listener::bind(&address.parse().unwrap(), 0).unwrap(), 4);
        assert_eq!(fixture.send(get("/peer")).answer().text(), peer);
    }
}

#[test]
fn a_unix_socket_with_a_long_path_has_its_mode_and_is_removed_at_the_stop() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("d".repeat(150)).join("http.sock");
    std::fs::create_dir(path.parent().unwrap()).unwrap();
    let fixture =
        Fixture::on(Listener::bind(&ListenAddress::Unix(path.clone()), 0o640).unwrap(), 4);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let mut client = Client(BufReader::new(connect_unix(&path).unwrap()));
    assert_eq!(client.send(get("/peer")).answer().text(), "Unix");
    fixture.server.stop();
    assert!(!path.exists());
}

#[test]
fn binding_replaces_a_stale_socket_but_not_a_live_one_nor_a_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("http.sock");
    let bind = || Listener::bind(&ListenAddress::Unix(path.clone()), 0o600);
    let live = UnixListener::bind(&path).unwrap();
    assert_eq!(bind().unwrap_err().kind(), ErrorKind::AddrInUse);
    drop(live);
    drop(bind().unwrap());
    std::fs::write(&path, "mine").unwrap();
    assert_eq!(bind().unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(std::fs::read(&path).unwrap(), b"mine");
}

#[test]
fn two_servers_cannot_share_a_port() {
    let fixture = Fixture::new(1);
    assert_eq!(Listener::bind(&fixture.address, 0).unwrap_err().kind(), ErrorKind::AddrInUse);
}

#[test]
fn only_a_listening_stream_socket_is_adopted_and_its_file_is_left_alone() {
    let error = Listener::adopt(UdpSocket::bind("127.0.0.1:0").unwrap().into()).unwrap_err();
    assert!(error.to_string().contains("ListenStream"));
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("http.sock");
    let listener = Listener::adopt(UnixListener::bind(&path).unwrap().into()).unwrap();
    assert_eq!(listener.address(), ListenAddress::Unix(path.clone()));
    drop(listener);
    assert!(path.exists());
}

#[test]
fn listen_addresses_are_read_as_people_write_them() {
    let shown = |text: &str| text.parse::<ListenAddress>().map(|address| address.to_string());
    for text in ["127.0.0.1:8080", "[::]:80", "unix:/run/a:b.sock"] {
        assert_eq!(shown(text).unwrap(), text);
    }
    assert_eq!(shown(" localhost:80 ").unwrap(), "127.0.0.1:80");
    for text in ["", "8080", ":8080", "unix:", "::1:80", "localhost:99999", "http://127.0.0.1:80"] {
        assert!(shown(text).unwrap_err().to_string().contains("such as \"127.0.0.1:8080\""));
    }
}
