//! A redirect allocates nothing, on any thread.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::alone::alone;
use crate::counting::allocations_while;
use crate::support::mmdb::country_database;
use crate::support::{PUBLIC, Site};

const REDIRECTS: usize = 2_000;

#[test]
fn a_redirect_allocates_nothing() {
    alone(|| {
        let mut site = Site::with(PUBLIC);
        std::fs::write(site.folder.path().join("feed"), "http://example.com/bad").unwrap();
        let abuse = "[abuse]\nblocklist_files = ['feed']\nwarning_page = 'anonymous'";
        let database = country_database(&[("2001:db8::/32", "AT")], 0);
        std::fs::write(site.folder.path().join("c.mmdb"), database).unwrap();
        let countries = "country_database = 'c.mmdb'";
        site.reload(&format!("{PUBLIC}{countries}\n[redirect]\nmax_age = '1m'\n{abuse}")).unwrap();
        site.restart();
        let admin = site.admin();
        admin.post("/api/blocklist", json!({"domain": "bad.example"}));
        admin.create(json!({"url": "example.com/?a#b", "code": "café", "forward_query": true}));
        admin.post("/api/domains", json!({"host": "go.example"})).json(201);
        admin.create(json!({"url": "example.com", "code": "sale", "domain": "go.example"}));
        let wrapped = "example.com/%7e?u=https%253A%252F%252FBücher.example/a/../b&v=//0x7f.1";
        let code = admin.create(json!({"url": wrapped}));
        let rules = json!([
            {"url": "example.org/1", "device": "ios"},
            {"url": "example.org/2", "country": "AT", "language": "de", "query": "q=é"},
        ]);
        admin.create(
            json!({"url": "example.org", "code": "r", "rules": rules, "forward_path": true}),
        );
        let requests: Vec<_> = (0..REDIRECTS)
            .map(|n| {
                let (host, path) = [
                    ("sho.rt", &*code),
                    ("sho.rt", "CAF%C3%89).?q=1"),
                    ("GO.example:443", "sale"),
                    ("sho.rt", "R/a/%62?q=%C3%A9"),
                ][n % 4];
                // A network that is new to the country database is read by another thread.
                let network = if path.starts_with('R') { 0 } else { n };
                let agent =
                    ["Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0", "Slackbot 1.0"][n / 4 % 2];
                format!(
                    "GET /{path} HTTP/1.1\r\nHost: {host}\r\nUser-Agent: {agent}\r\n\
                 Referer: https://site{n}.example/\r\nAccept-Language: de;q=0.5\r\n\
                 X-Forwarded-For: 2001:db8:{network:x}:{n:x}::1\r\n\r\n"
                )
            })
            .collect();
        let mut socket = TcpStream::connect(site.address()).unwrap();
        let mut follow = |request: &String| {
            let (mut reply, mut length) = ([0; 1024], 0);
            socket.write_all(request.as_bytes()).unwrap();
            while !reply[..length].ends_with(b"\r\n\r\n") {
                let read = socket.read(&mut reply[length..]).unwrap();
                assert!(read > 0);
                length += read;
            }
            assert!(reply.starts_with(b"HTTP/1.1 302"));
        };
        requests[..4].iter().for_each(&mut follow);

        // Each second's housekeeping may allocate, and falls within some runs but not in all.
        let runs = requests.chunks(REDIRECTS / 8);
        let fewest = runs.map(|run| allocations_while(|| run.iter().for_each(&mut follow))).min();
        assert_eq!(fewest, Some(0));
        assert!(allocations_while(|| drop(admin.shorten("example.org"))) > 0);
    });
}
