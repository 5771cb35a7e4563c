//! Ten thousand connections that get in the way, and a visitor among them.

use std::collections::VecDeque;
use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rustix::net::sockopt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::client::{Links, link, numbered_links, random_url};
use crate::support::NO_LIMITS;
use crate::support::program::{Folder, Server};

const CONNECTIONS: usize = 10_000;
/// The crowd replaces itself this many times, since the server hangs up on most of it.
const WAVES: usize = 3;
const ANSWER_TIME_MAX: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Habit {
    Idle,
    TrickleHead,
    /// A body so large that it needs one of the few shared buffers.
    TrickleBody,
    NeverRead,
}

impl Habit {
    const ALL: [Self; 4] = [Self::Idle, Self::TrickleHead, Self::TrickleBody, Self::NeverRead];

    fn opening(self) -> String {
        let post = "POST /api/shorten HTTP/1.1\r\nHost: h\r\nContent-Length: 100000\r\n\r\n";
        match self {
            Self::Idle => String::new(),
            Self::TrickleHead => "GET /n0 HTTP/1.1\r\nHost: h\r\nX-Slow: ".into(),
            Self::TrickleBody => format!("{post}{}", " ".repeat(5000)),
            Self::NeverRead => "GET /api/openapi.json HTTP/1.1\r\nHost: h\r\n\r\n".repeat(200),
        }
    }

    fn connect(self, address: SocketAddr) -> (Self, TcpStream) {
        let mut stream = TcpStream::connect(address).unwrap();
        // A reset frees the port at once.
        sockopt::set_socket_linger(&stream, Some(Duration::ZERO)).unwrap();
        stream.set_nonblocking(true).unwrap();
        // The server may have hung up already.
        let _ = stream.write(self.opening().as_bytes());
        (self, stream)
    }
}

fn throng(address: SocketAddr, habits: &[Habit]) {
    let mut crowd = VecDeque::new();
    for _ in 0..WAVES {
        for habit in habits.iter().cycle().take(CONNECTIONS) {
            if crowd.len() == CONNECTIONS {
                crowd.pop_front();
            }
            crowd.push_back(habit.connect(address));
        }
        for _ in 0..4 {
            let trickles = |habit: &Habit| matches!(habit, Habit::TrickleHead | Habit::TrickleBody);
            for (_, stream) in crowd.iter_mut().filter(|(habit, _)| trickles(habit)) {
                let _ = stream.write(b" ");
            }
            sleep(Duration::from_millis(250));
        }
    }
}

fn assert_visitors_are_answered(settings: &str, wrapper: &[&str], habits: &[Habit]) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    assert!(maximum.is_none_or(|files| files > CONNECTIONS as u64 + 200), "raise `ulimit -Hn`");
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let folder = Folder::public(&format!("{settings}\n{NO_LIMITS}"));
    let server = Server::start(folder.command_under(wrapper, &["serve"])).unwrap();
    let (key, links): (_, Links) = (folder.admin_key(), numbered_links("n", 1));
    server.holder_of(&key).import(&links);

    let mut times = Vec::new();
    thread::scope(|scope| {
        let crowd = scope.spawn(|| throng(server.address, habits));
        while !crowd.is_finished() {
            let (visitor, start) = (server.visitor(), Instant::now());
            visitor.assert_redirects(&links);
            times.push(start.elapsed());
            // The crowd must leave descriptors for the journal and a snapshot.
            if times.len() % 16 == 0 {
                let code = format!("amid{}", times.len());
                server.holder_of(&key).create(link(&code, &random_url()));
                server.holder_of(&key).expect(204, "POST /api/checkpoint", "");
            }
            sleep(Duration::from_millis(20));
        }
    });
    server.stop();
    times.sort();
    let (visits, median, slowest) = (times.len(), times[times.len() / 2], times[times.len() - 1]);
    println!("{wrapper:?}: {visits} visits, median {median:.1?}, slowest {slowest:.1?}");
    assert!(slowest < ANSWER_TIME_MAX);
}

fn assert_harmless(habits: &[Habit]) {
    assert_visitors_are_answered("", &[], habits);
    assert_visitors_are_answered("", &["prlimit", "--nofile=64"], habits);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_visitor_is_answered_beside_a_crowd_that_idles() {
    assert_harmless(&[Habit::Idle]);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_visitor_is_answered_beside_a_crowd_that_trickles() {
    assert_harmless(&[Habit::TrickleHead, Habit::TrickleBody]);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_visitor_is_answered_beside_a_crowd_that_never_reads() {
    assert_harmless(&[Habit::NeverRead]);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_visitor_is_answered_beside_a_crowd_of_all_kinds() {
    assert_harmless(&Habit::ALL);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_visitor_is_answered_beside_a_crowd_that_is_all_seated() {
    let settings = format!("memory = '512MiB'\nmax_connections = {}", CONNECTIONS + 100);
    // 10,000 unread answers would fill gigabytes of the kernel's buffers.
    assert_visitors_are_answered(&settings, &[], &Habit::ALL[..3]);
}
