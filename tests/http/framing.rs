//! Framing and client addresses, on byte slices.

use linklet::http::fuzz::{Feeder, Refusal, check};
use linklet::http::{BODY_BYTES_MAX, HEAD_BYTES_MAX, Peer, Request, client_address};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CHUNKED: &str = "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n";

fn frame<T>(input: impl AsRef<[u8]>, see: impl Fn(&Request<'_>) -> T) -> Result<Vec<T>, Refusal> {
    check(input.as_ref());
    let mut seen = Vec::new();
    let visit = |request: &Request<'_>| seen.push(see(request));
    Feeder::default().feed(input.as_ref(), usize::MAX, Peer::Unix, visit)?;
    Ok(seen)
}

fn bodies(input: impl AsRef<[u8]>) -> Result<Vec<Vec<u8>>, Refusal> {
    frame(input, |request| request.body().to_vec())
}

#[test]
fn a_target_is_split_into_a_raw_path_and_query() {
    for (line, expected) in [
        ("GET /a%20b?c=d?e", r#"/a%20b Some("c=d?e") Some("host")"#),
        ("GET /日本?é", r#"/日本 Some("é") Some("host")"#),
        ("GET //a?", r#"//a Some("") Some("host")"#),
        ("GET HTTP://other:80/a", r#"/a None Some("other:80")"#),
        ("GET https://other?q", r#"/ Some("q") Some("other")"#),
        ("GET http://other", r#"/ None Some("other")"#),
        ("OPTIONS *", r#"* None Some("host")"#),
    ] {
        let seen = frame(format!("{line} HTTP/1.1\r\nHost: host\r\n\r\n"), |request| {
            format!("{} {:?} {:?}", request.path(), request.query(), request.header_text("host"))
        });
        assert_eq!(seen.unwrap(), [expected]);
    }
}

#[test]
fn a_header_is_found_in_any_case_and_the_first_wins() {
    let input = b"\r\nGET / HTTP/1.1\nhOsT: a\nX:  one \nx: two\nEmpty:\nRaw: \xff\n\n";
    let seen = frame(input, |request| {
        assert_eq!(request.header("x"), Some(&b"one"[..]));
        assert_eq!(request.header_text("empty"), Some(""));
        assert_eq!((request.header("raw"), request.header_text("raw")), (Some(&b"\xff"[..]), None));
        assert_eq!(request.header("missing"), None);
        request.headers().map(|(name, _)| name).collect::<Vec<_>>().join(" ")
    });
    assert_eq!(seen.unwrap(), ["hOsT X x Empty Raw"]);
}

#[test]
fn ambiguous_or_malformed_headers_are_refused() {
    for (headers, refusal) in [
        ("Content-Length: 1\r\nContent-Length: 1", Refusal::AMBIGUOUS),
        ("Content-Length: 1\r\nTransfer-Encoding: chunked", Refusal::AMBIGUOUS),
        ("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked", Refusal::AMBIGUOUS),
        ("Transfer-Encoding: chunked, chunked", Refusal::AMBIGUOUS),
        ("Transfer-Encoding: chunked, gzip", Refusal::AMBIGUOUS),
        ("Transfer-Encoding:", Refusal::AMBIGUOUS),
        ("Transfer-Encoding: gzip, chunked", Refusal::CODING),
        ("Content-Length: +1", Refusal::LENGTH),
        ("Content-Length: 1, 1", Refusal::LENGTH),
        ("Content-Length:", Refusal::LENGTH),
        ("Content-Length: 99999999999999999999999", Refusal::BODY_TOO_LARGE),
        ("Content-Length : 1", Refusal::HEADER),
        ("A: b\r\n folded", Refusal::HEADER),
        ("A: b\rContent-Length: 1", Refusal::HEADER),
        ("A: \0", Refusal::HEADER),
        ("Host: a", Refusal::HOST),
        ("Expect: miracles", Refusal::EXPECTATION),
    ] {
        let input = format!("POST / HTTP/1.1\r\nHost: a\r\n{headers}\r\n\r\n0\r\n\r\n");
        assert_eq!(bodies(input), Err(refusal), "{headers}");
    }
    assert_eq!(bodies("GET / HTTP/1.1\r\n\r\n"), Err(Refusal::HOST));
    assert_eq!(bodies(CHUNKED.replace("1.1", "1.0")), Err(Refusal::AMBIGUOUS));
}

#[test]
fn what_is_not_a_request_line_is_refused() {
    for line in [&b"GET /a b HTTP/1.1"[..], b"GET /\xff HTTP/1.1", b"PRI * HTTP/2.0", b"GET /"] {
        assert_eq!(bodies([line, b"\r\n\r\n"].concat()), Err(Refusal::REQUEST_LINE));
    }
    assert_eq!(bodies(b"\x16\x03\x01\x02"), Err(Refusal::REQUEST_LINE), "a TLS greeting");
    assert_eq!(bodies("\r\n".repeat(5)), Err(Refusal::REQUEST_LINE));
    for line in
        ["GET a", "GET *", "CONNECT a:80", "GET ftp://a/", "GET http:///", "GET http://a@b/"]
    {
        assert_eq!(bodies(format!("{line} HTTP/1.0\r\n\r\n")), Err(Refusal::TARGET), "{line}");
    }
}

#[test]
fn a_later_minor_version_is_served_as_1_1() {
    for version in ["1.2", "1.9"] {
        let request = CHUNKED.replace("1.1", version) + "1\r\na\r\n0\r\n\r\n";
        assert_eq!(bodies(format!("{request}\r\n{request}")).unwrap(), [b"a", b"a"]);
        assert_eq!(bodies(format!("GET / HTTP/{version}\r\n\r\n")), Err(Refusal::HOST));
    }
    for version in ["1.20", "1.x", "1.", "2.1", "0.9"] {
        let request = format!("GET / HTTP/{version}\r\nHost: a\r\n\r\n");
        assert_eq!(bodies(request).map_err(|refusal| refusal.status), Err(400), "{version}");
    }
}

#[test]
fn a_host_is_a_name_or_an_address_and_perhaps_a_port() {
    let ask = |target: &str, host: &str| {
        bodies(format!("GET {target} HTTP/1.1\r\nHost: {host}\r\n\r\n")).map(drop)
    };
    let names = ["sho.rt", "SHO.RT.:8080", "my_app", "a%2Db", "a:", "", "192.0.2.1:80", "a,b"];
    for host in names.into_iter().chain(["[::1]", "[::ffff:192.0.2.1]:80", "[v7.a:b]"]) {
        assert_eq!(ask("/", host), Ok(()), "{host}");
    }
    let names = ["a b", "a/b", "me@a", "a:b", "a:1:2", "a%2", "a%zz", "bücher.example", "<a>"];
    for host in names.into_iter().chain(["::1", "[::1", "[::1]80", "[a]", "[]", "[v.a]", "a]"]) {
        assert_eq!(ask("/", host), Err(Refusal::HOST_SYNTAX), "{host}");
        assert_eq!(ask("http://a/", host), Err(Refusal::HOST_SYNTAX), "{host}");
    }
    for target in ["http://a:b/", "http://[::1/", "http://:80/"] {
        assert_eq!(ask(target, "a"), Err(Refusal::HOST_SYNTAX), "{target}");
    }
}

#[test]
fn each_size_limit_is_exact() {
    let head = |len: usize| {
        let start = "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\nX: ";
        format!("{start}{}\r\n\r\n", "x".repeat(len - start.len() - 4))
    };
    let chunk = |len: usize| format!("{len:x}\r\n{}\r\n", "b".repeat(len));
    let largest = head(HEAD_BYTES_MAX) + &chunk(BODY_BYTES_MAX);
    assert_eq!(bodies(format!("{largest}0\r\n\r\n")).unwrap()[0].len(), BODY_BYTES_MAX);
    assert_eq!(bodies(largest + &chunk(1)), Err(Refusal::BODY_TOO_LARGE));
    assert_eq!(bodies(head(HEAD_BYTES_MAX + 1)), Err(Refusal::HEAD_TOO_LARGE));
    assert_eq!(
        bodies(format!("GET /{}", "a".repeat(HEAD_BYTES_MAX))),
        Err(Refusal::TARGET_TOO_LARGE)
    );
    let headers = |count| format!("GET / HTTP/1.0\r\n{}\r\n", "A: b\r\n".repeat(count));
    assert_eq!(frame(headers(100), |request| request.headers().count()), Ok(vec![100]));
    assert_eq!(bodies(headers(101)), Err(Refusal::TOO_MANY_HEADERS));
}

#[test]
fn chunk_extensions_and_trailers_are_dropped() {
    let input = format!("{CHUNKED}2;a=b\r\nhe\r\n00A \r\nllo world!\r\n0\r\nHost: b\r\n\r\n");
    assert_eq!(bodies(input.repeat(2)).unwrap(), [b"hello world!"; 2]);
    assert_eq!(frame(input, |request| request.headers().count()), Ok(vec![2]));
}

#[test]
fn a_chunk_that_a_proxy_could_read_otherwise_is_refused() {
    let long_line = format!("1;{}\r\n", "e".repeat(2000));
    for chunks in [
        "\r\n\r\n",
        " 1\r\n",
        "0x1\r\n",
        "1\na\r\n",
        "1;a\nb\r\n",
        "1;a\rb\r\n",
        "1\r\nab\r\n",
        "1\r\na\n",
        "10000000000000000\r\n",
        "0\r\n\n",
        "0\r\nGET / HTTP/1.1\r\n\r\n",
        &long_line,
    ] {
        assert_eq!(bodies(format!("{CHUNKED}{chunks}")), Err(Refusal::CHUNK), "{chunks:?}");
    }
    let endless_trailers = format!("A: {}\r\n", "b".repeat(1000)).repeat(800);
    let input = format!("{CHUNKED}0\r\n{endless_trailers}");
    let ending = Feeder::default().feed(input.as_bytes(), usize::MAX, Peer::Unix, |_| ());
    assert_eq!(ending, Err(Refusal::BODY_TOO_LARGE));
}

#[test]
fn the_client_is_the_rightmost_forwarded_address_that_is_not_a_trusted_proxy() {
    let trusted = ["10.0.0.0/8".parse().unwrap()];
    for (peer, lines, client, ignored_forwarding) in [
        ("192.0.2.1", &[][..], "192.0.2.1", false),
        ("192.0.2.1", &["203.0.113.9"], "192.0.2.1", true),
        ("10.0.0.1", &[], "10.0.0.1", false),
        ("10.0.0.1", &["192.0.2.7, 203.0.113.9,10.0.0.2,"], "203.0.113.9", false),
        ("10.0.0.1", &["192.0.2.7", "203.0.113.9", "::ffff:10.0.0.2"], "203.0.113.9", false),
        ("10.0.0.1", &["10.0.0.3, 10.0.0.2"], "10.0.0.3", false),
        ("10.0.0.1", &["192.0.2.7, unknown"], "10.0.0.1", false),
        ("10.0.0.1", &["203.0.113.9:4711"], "203.0.113.9", false),
        ("10.0.0.1", &["[2001:db8::1]:4711"], "2001:db8::1", false),
        ("10.0.0.1", &["[2001:db8::1]"], "2001:db8::1", false),
        ("10.0.0.1", &["::ffff:192.0.2.1:4711"], "192.0.2.1", false),
        ("10.0.0.1", &["192.0.2.7, ::FFFF:10.0.0.2:80"], "192.0.2.7", false),
        ("10.0.0.1", &["[::ffff:192.0.2.1]:4711"], "192.0.2.1", false),
        ("10.0.0.1", &["::ffff:192.0.2.1:http"], "10.0.0.1", false),
        ("10.0.0.1", &["2001:db8::1:4711"], "2001:db8::1:4711", false),
        ("unix", &["203.0.113.9"], "203.0.113.9", false),
        ("unix", &[], "127.0.0.1", false),
    ] {
        let headers: String = lines.iter().map(|it| format!("X-Forwarded-For: {it}\r\n")).collect();
        let input = format!("GET / HTTP/1.0\r\n{headers}\r\n");
        let mut seen = None;
        let peer = peer.parse().map_or(Peer::Unix, Peer::Ip);
        let visit = |request: &Request<'_>| seen = Some(client_address(request, &trusted));
        Feeder::default().feed(input.as_bytes(), usize::MAX, peer, visit).unwrap();
        let seen = seen.map(|address| (address.ip.to_string(), address.ignored_forwarding));
        assert_eq!(seen, Some((client.to_owned(), ignored_forwarding)), "{lines:?}");
    }
}

/// Pipelined requests, each with a length or in chunks, and their bodies.
fn pipeline() -> impl Strategy<Value = (Vec<u8>, Vec<Vec<u8>>)> {
    let body = prop::collection::vec(prop::sample::select(&b"\r\n0a: "[..]), 0..40);
    prop::collection::vec((body, 0..20usize), 1..4).prop_map(|requests| {
        let mut input = Vec::new();
        for (body, chunk_bytes) in &requests {
            if *chunk_bytes < 8 {
                let len = body.len();
                input.extend(
                    format!("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: {len}\r\n\r\n").bytes(),
                );
                input.extend(body);
                continue;
            }
            input.extend(CHUNKED.bytes());
            for chunk in body.chunks(chunk_bytes - 7).chain([&[][..]]) {
                input
                    .extend([format!("{:X}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
            }
        }
        (input, requests.into_iter().map(|(body, _)| body).collect())
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn pipelined_bodies_come_out_as_they_went_in((input, expected) in pipeline()) {
        prop_assert_eq!(bodies(input), Ok(expected));
    }

    #[test]
    fn damaged_input_is_framed_the_same_however_it_arrives(
        (mut input, _) in pipeline(),
        damage in prop::collection::vec(
            (any::<prop::sample::Index>(), prop::sample::select(&b"\r\n\0 :;,09f\xff"[..])),
            1..4,
        ),
    ) {
        for (place, byte) in damage {
            *place.get_mut(&mut input) = byte;
        }
        check(&input);
    }
}
