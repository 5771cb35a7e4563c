//! The rows in which linklet faces the internet alone, in the default `memory`.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rustix::net::sockopt::set_socket_linger;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::version::{TLS12, TLS13};

use crate::links::{BROWSER_HEADERS, Fixture, Link};
use crate::process::{Process, seconds};
use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Report, Runs, rounds};
use crate::rivals::Nginx;
use crate::site::{HOST, Https, Site};
use crate::tls::{TlsClient, Trust};
use crate::wire::Client;

const MEMORY_MIB: usize = 32;
const LINKS: usize = 100_000;
const BROWSERS: u32 = 2_000;
const BROWSERS_AT_ONCE: u32 = 50;
const HANDSHAKES: u32 = 1_000;
const FLOOD_PER_SECOND: u32 = 2_000;
const MEASURED: Duration = Duration::from_secs(2);
const NEWCOMER: Ipv4Addr = Ipv4Addr::new(127, 254, 0, 1);

/// Browsers that each follow one link.
pub struct Visitors<'a> {
    trust: Trust,
    address: SocketAddr,
    link: &'a Link,
}

impl<'a> Visitors<'a> {
    pub fn of(https: &Https, link: &'a Link) -> Self {
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
        Self { trust: https.authority.trust().without_tickets(), address: https.address, link }
    }

    /// Those that were answered, from 250 networks.
    pub fn crowd(&self) -> Vec<TlsClient> {
        thread::scope(|scope| {
            let browse = |first| {
                let numbers = (first..BROWSERS).step_by(BROWSERS_AT_ONCE as usize);
                numbers.filter_map(|number| self.visit(scattered(number)).ok()).collect::<Vec<_>>()
            };
            let threads: Vec<_> =
                (0..BROWSERS_AT_ONCE).map(|first| scope.spawn(move || browse(first))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        })
    }

    fn visit(&self, source: Ipv4Addr) -> io::Result<TlsClient> {
        let mut client = self.trust.connect_as(HOST, source, self.address);
        self.follow(&mut client).map(|()| client)
    }

    fn follow(&self, client: &mut TlsClient) -> io::Result<()> {
        let request = format!("GET /{} HTTP/1.1\r\n{BROWSER_HEADERS}\r\n", self.link.code);
        client.0.get_mut().write_all(request.as_bytes())?;
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") && client.0.read_line(&mut head)? > 0 {}
        let len = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
        client.0.read_exact(&mut vec![0; len.map_or(0, |len| len.parse().unwrap())])?;
        let is_right = head.contains(&format!("Location: {}\r\n", self.link.url));
        if is_right { Ok(()) } else { Err(io::Error::other(head)) }
    }

    fn newcomer_seconds(&self) -> f64 {
        seconds(|| drop(self.visit(NEWCOMER).expect("a newcomer is answered")))
    }

    /// A connection that says this much, and is reset when it is dropped.
    fn opening(&self, source: Ipv4Addr, bytes: &[u8]) -> TcpStream {
        let mut stream = Client::connect_from(source, self.address).0.into_inner();
        set_socket_linger(&stream, Some(Duration::ZERO)).unwrap();
        // The server may have hung up already.
        let _ = stream.write(bytes);
        stream
    }
}

pub fn browsers(fixture: &Fixture, report: &mut Report) {
    let site = fixture.site_with(LINKS, MEMORY_MIB);
    let links_mib =
        |site: &Site| site.plan(MEMORY_MIB)["shares"]["links"].as_f64().unwrap() / 1048576.0;
    let (without, https) = (links_mib(&site), site.turn_https_on());
    report.judge(
        "MiB that HTTPS takes from the links",
        &Runs::one(without - links_mib(&site)),
        AtMost(4.0),
    );
    let (server, visitors) = (site.start(MEMORY_MIB), Visitors::of(&https, &fixture.links[0]));
    let [failed, newcomer, open] = rounds(|| {
        let mut crowd = visitors.crowd();
        let (failed, newcomer) = (BROWSERS as usize - crowd.len(), visitors.newcomer_seconds());
        let open = crowd.iter_mut().filter_map(|client| visitors.follow(client).ok()).count();
        [failed as f64, 1e3 * newcomer, open as f64]
    });
    report.judge("Of 2,000 browsers, failed", &failed.worst(), AtMost(0.0));
    report.judge("Stayed open, and followed a second link", &open, AtLeast(500.0));
    report.judge("A newcomer's ms, at worst", &newcomer.worst(), AtMost(1e3));
    report.judge("Peak MiB", &Runs::one(server.process.peak_mib()), AtMost(MEMORY_MIB as f64));
    server.stop();
}

pub fn unfinished_handshakes(fixture: &Fixture, report: &mut Report) {
    let site = fixture.site_with(LINKS, MEMORY_MIB);
    let https = site.turn_https_on();
    let (server, visitors) = (site.start(MEMORY_MIB), Visitors::of(&https, &fixture.links[0]));
    let hello = visitors.trust.hello();
    // Its record and its message claim 8 KiB, and stop at what a heavy network's hello may have.
    let endless = [&[22, 3, 1, 0x20, 0, 1, 0, 0x1f, 0xfc][..], &[0; 3_000]].concat();
    type Source = fn(u32) -> Ipv4Addr;
    let sources: [(&str, Source); 3] = [
        ("250 networks", scattered),
        ("one network", neighbour),
        ("its own address", |_| NEWCOMER),
    ];
    for (habit, opening) in [("trickle", &endless), ("never end", &hello)] {
        for (whose, source) in sources {
            let [newcomer] = rounds(|| {
                // Until its earlier handshakes are forgotten, it would be no newcomer.
                sleep(Duration::from_secs(1));
                let mut crowd: Vec<_> = (0..HANDSHAKES)
                    .map(|number| visitors.opening(source(number), opening))
                    .collect();
                let times = (0..3).map(|_| {
                    crowd.iter_mut().for_each(|stream| _ = stream.write(&[22]));
                    1e3 * visitors.newcomer_seconds()
                });
                [times.fold(0.0, f64::max)]
            });
            let what = format!("Newcomer's worst ms, 1,000 that {habit}, {whose}");
            report.judge(what, &newcomer.worst(), AtMost(1e3));
        }
    }
    report.judge("Peak MiB", &Runs::one(server.process.peak_mib()), AtMost(MEMORY_MIB as f64));
    server.stop();
}

pub fn handshake_flood(fixture: &Fixture, report: &mut Report) {
    let site = fixture.site_with(LINKS, MEMORY_MIB);
    let https = site.turn_https_on();
    let (server, visitors) = (site.start(MEMORY_MIB), Visitors::of(&https, &fixture.links[0]));
    let mut established: Vec<_> =
        (0..100).map(|number| visitors.visit(scattered(number)).unwrap()).collect();
    let mut p99_ms = || {
        let (started, mut times) = (Instant::now(), Vec::new());
        while started.elapsed() < MEASURED {
            let client = &mut established[times.len() % 100];
            times.push(seconds(|| visitors.follow(client).expect("it stays open")));
            sleep(Duration::from_millis(1));
        }
        times.sort_by(f64::total_cmp);
        1e3 * times[times.len() * 99 / 100]
    };
    let [quiet, flooded] = rounds(|| {
        let (quiet, is_over) = (p99_ms(), AtomicBool::new(false));
        let flooded = thread::scope(|scope| {
            scope.spawn(|| flood(&visitors, &is_over));
            // By then it has filled the parking.
            p99_ms();
            let flooded = p99_ms();
            is_over.store(true, Relaxed);
            flooded
        });
        sleep(Duration::from_millis(500));
        [quiet, flooded]
    });
    report.note("Established connections' 99th percentile, ms", &quiet);
    report.note("Beside 2,000 hellos a second from one network", &flooded);
    report.judge("Over quiet", &flooded.over(&quiet), AtMost(3.0));
    server.stop();
}

pub fn connection(fixture: &Fixture, report: &mut Report) {
    const CONNECTIONS: u32 = 1_000;
    let site = fixture.site_with(LINKS, MEMORY_MIB);
    let (https, nginx) = (site.turn_https_on(), Nginx::new(&fixture.links[..LINKS]));
    let (server, (nginx, nginx_address)) =
        (site.start(MEMORY_MIB), nginx.start_with_tls(&https.issued));
    for (name, version, resumes) in
        [("TLS 1.3", &TLS13, false), ("TLS 1.2", &TLS12, false), ("TLS 1.3, resumed", &TLS13, true)]
    {
        let cpu_us = |process: &Process, address| {
            let trust = Trust::in_pem(&https.authority.pem(), &[version]);
            let trust = if resumes { trust } else { trust.without_tickets() };
            let (visitors, before) =
                (Visitors { trust, address, link: &fixture.links[0] }, process.cpu());
            for number in 0..CONNECTIONS {
                let kind = visitors.visit(scattered(number)).unwrap().session().handshake_kind();
                assert_eq!(kind == Some(rustls::HandshakeKind::Resumed), resumes && number > 0);
            }
            (process.cpu() - before).as_secs_f64() * 1e6 / f64::from(CONNECTIONS)
        };
        let [ours, nginx] = rounds(|| {
            [cpu_us(&server.process, https.address), cpu_us(&nginx.process, nginx_address)]
        });
        report.note(format_args!("{name}: linklet, µs of CPU"), &ours);
        report.note("nginx", &nginx);
        report.judge(format_args!("{name}: over nginx's"), &ours.over(&nginx), AtMost(1.0));
    }
    server.stop();
}

/// New connections at a steady rate, whether the earlier ones are answered or not.
fn flood(visitors: &Visitors, is_over: &AtomicBool) {
    let (hello, started, mut open) = (visitors.trust.hello(), Instant::now(), VecDeque::new());
    for number in
        (0..3 * MEASURED.as_secs() as u32 * FLOOD_PER_SECOND).take_while(|_| !is_over.load(Relaxed))
    {
        sleep(
            (Duration::from_secs(1) * number / FLOOD_PER_SECOND).saturating_sub(started.elapsed()),
        );
        open.push_back(visitors.opening(neighbour(number), &hello));
        if open.len() > 3 * HANDSHAKES as usize {
            open.pop_front();
        }
    }
}

fn scattered(number: u32) -> Ipv4Addr {
    Ipv4Addr::new(127, 1 + (number % 250) as u8, (number / 250) as u8, 1)
}

fn neighbour(number: u32) -> Ipv4Addr {
    Ipv4Addr::new(127, 253, 0, 1 + (number % 250) as u8)
}
