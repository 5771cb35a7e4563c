//! What TLS sessions hold.

use std::io::Read;
use std::net::Ipv4Addr;

use linklet::http::Capacity;
use rustls::version::{TLS12, TLS13};

use crate::alone::alone;
use crate::counting::other_threads_heap_bytes;
use crate::support::http::SecureFixture;
use crate::support::tls::{NAME, Trust};
use crate::support::wire::{Client, get};

const SESSIONS: usize = 40;

#[test]
fn a_session_holds_no_more_than_planned_whether_its_handshake_ends_or_not() {
    alone(|| {
        let bytes_with = |idle_sessions| {
            Capacity { connections: 1, large_requests: 2, idle_sessions }.parking_bytes()
        };
        // Less its four places.
        let planned = bytes_with(2) - bytes_with(1) - 4 * 168;
        for version in [&TLS12, &TLS13] {
            let secure = SecureFixture::new(1, 4 * SESSIONS);
            let browser = Trust::in_pem(&secure.authority.pem(), &[version]).without_tickets();
            let source = |number| Ipv4Addr::new(127, 1 + number as u8, 0, 1);
            let browse = |number| {
                let mut client = browser.connect_as(NAME, source(number), secure.https);
                client.send(get("/bytes?20000")).answer();
                client
            };
            let stall = |number| {
                let mut client = Client::connect_from(source(number), secure.https);
                client.send(browser.hello()).0.read_exact(&mut [0]).unwrap();
                client
            };
            let held = || {
                secure.plain.settle();
                other_threads_heap_bytes()
            };
            let (_first, before) = (browse(0), held());
            let _idle: Vec<_> = (0..SESSIONS).map(browse).collect();
            let between = held();
            let _unfinished: Vec<_> = (0..SESSIONS).map(stall).collect();
            let each = [between - before, held() - between].map(|bytes| bytes as usize / SESSIONS);
            println!("{version:?}: {each:?} bytes of {planned}");
            assert!(each.iter().all(|bytes| (planned / 4..=planned).contains(bytes)), "{each:?}");
        }
    });
}
