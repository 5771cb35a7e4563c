//! What framing a request costs, beside `httparse` alone on the same bytes.

use std::hint::black_box;

use divan::Bencher;
use linklet::http::fuzz::Feeder;
use linklet::http::{Peer, Request, client_address};

/// A click in a browser, behind a proxy.
const CLICK: &str = "GET /x7Kp2Qm HTTP/1.1\r\n\
    Host: sho.rt\r\n\
    Sec-Ch-Ua: \"Chromium\";v=\"140\", \"Not=A?Brand\";v=\"24\"\r\n\
    Sec-Ch-Ua-Mobile: ?0\r\n\
    Sec-Ch-Ua-Platform: \"Linux\"\r\n\
    Upgrade-Insecure-Requests: 1\r\n\
    User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) \
    Chrome/140.0.0.0 Safari/537.36\r\n\
    Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8\r\n\
    Sec-Fetch-Site: cross-site\r\n\
    Sec-Fetch-Mode: navigate\r\n\
    Sec-Fetch-User: ?1\r\n\
    Sec-Fetch-Dest: document\r\n\
    Referer: https://news.example/\r\n\
    Accept-Encoding: gzip, deflate, br, zstd\r\n\
    Accept-Language: en-US,en;q=0.9\r\n\
    X-Forwarded-For: 203.0.113.9\r\n\
    X-Forwarded-Host: sho.rt\r\n\
    X-Forwarded-Proto: https\r\n\r\n";

fn main() {
    divan::main();
}

#[divan::bench]
fn click_by_httparse_alone(bencher: Bencher<'_, '_>) {
    let mut headers = [httparse::EMPTY_HEADER; 100];
    bencher.bench_local(|| httparse::Request::new(&mut headers).parse(black_box(CLICK.as_bytes())));
}

/// The cost of a trickled head must grow with its length, not with the square of it.
#[divan::bench(args = [4096, 16, 1])]
fn click_in_reads_of(bencher: Bencher<'_, '_>, read_bytes: usize) {
    frame(bencher, CLICK, read_bytes, |request| _ = black_box(request.path()));
}

#[divan::bench]
fn click_with_what_a_redirect_looks_up(bencher: Bencher<'_, '_>) {
    frame(bencher, CLICK, usize::MAX, |request| {
        black_box((request.header("user-agent"), request.header("referer")));
        black_box(client_address(request, &[]));
    });
}

#[divan::bench(args = [16, 4096])]
fn body_of_64_kib_in_chunks_of(bencher: Bencher<'_, '_>, chunk_bytes: usize) {
    let chunk = format!("{chunk_bytes:x}\r\n{}\r\n", "x".repeat(chunk_bytes));
    let head = "POST /api/import HTTP/1.1\r\nHost: sho.rt\r\nTransfer-Encoding: chunked\r\n\r\n";
    let input = format!("{head}{}0\r\n\r\n", chunk.repeat((64 << 10) / chunk_bytes));
    frame(bencher, &input, usize::MAX, |request| _ = black_box(request.body()));
}

fn frame(bencher: Bencher<'_, '_>, input: &str, read_bytes: usize, visit: impl Fn(&Request<'_>)) {
    let mut feeder = Feeder::default();
    bencher.bench_local(|| {
        let input = black_box(input.as_bytes());
        feeder.feed(input, read_bytes, Peer::Unix, &visit).expect("a valid request");
    });
}
