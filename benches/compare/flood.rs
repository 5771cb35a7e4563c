//! Many connections from one thread, each of which asks again as soon as it may.

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};

const POLL_TIME: Timespec = Timespec { tv_sec: 0, tv_nsec: 2_000_000 };

/// One connection's part in a flood.
pub struct Caller {
    /// One of loopback's addresses.
    pub source: Ipv4Addr,
    pub request: String,
    pub habit: Habit,
    /// From the start of the flood.
    pub delay: Duration,
}

#[derive(Clone, Copy)]
pub enum Habit {
    NeverReads,
    /// Keeps its connection for as long as the server does.
    AsksAtOnce,
    /// Asks on a new connection this long after each answer.
    AsksAfter(Duration),
}

/// Gives the number of answers that came.
pub fn run(callers: &[Caller], address: SocketAddr, is_over: &AtomicBool) -> usize {
    make_idle_priority();
    let (epoll, started) = (epoll::create(CreateFlags::CLOEXEC).unwrap(), Instant::now());
    let mut streams: Vec<Option<TcpStream>> = callers.iter().map(|_| None).collect();
    let mut due: Vec<_> = callers.iter().map(|caller| caller.delay).zip(0..).collect();
    let (mut events, mut answers) = (Vec::with_capacity(256), 0);
    while !is_over.load(Relaxed) {
        let now = started.elapsed();
        for (_, index) in due.extract_if(.., |(at, _)| *at <= now).take(events.capacity()) {
            let caller: &Caller = &callers[index];
            let stream = connect(caller, address);
            let flags = match caller.habit {
                Habit::NeverReads => EventFlags::RDHUP,
                _ => EventFlags::IN,
            };
            epoll::add(&epoll, &stream, EventData::new_u64(index as u64), flags).unwrap();
            streams[index] = Some(stream);
        }
        match epoll::wait(&epoll, spare_capacity(&mut events), Some(&POLL_TIME)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => panic!("epoll failed: {error}"),
        }
        for event in events.drain(..) {
            let index = event.data.u64() as usize;
            let (caller, mut stream) = (&callers[index], streams[index].take().unwrap());
            let mut bytes = [0; 4096];
            let answer = stream.read(&mut bytes).map_or(&[][..], |len| &bytes[..len]);
            answers += usize::from(answer.starts_with(b"HTTP/1.1"));
            let is_open =
                !answer.is_empty() && memchr::memmem::find(answer, b"Connection: close").is_none();
            match caller.habit {
                Habit::AsksAtOnce if is_open => {
                    send(&mut stream, caller);
                    streams[index] = Some(stream);
                }
                Habit::AsksAfter(pause) => due.push((started.elapsed() + pause, index)),
                _ => due.push((Duration::ZERO, index)),
            }
        }
    }
    answers
}

fn connect(caller: &Caller, address: SocketAddr) -> TcpStream {
    let flags = SocketFlags::CLOEXEC;
    let socket = net::socket_with(AddressFamily::INET, SocketType::STREAM, flags, None).unwrap();
    if let Habit::NeverReads = caller.habit {
        sockopt::set_socket_recv_buffer_size(&socket, 4096).unwrap();
    }
    // The close is then a reset, so that no port is left waiting.
    sockopt::set_socket_linger(&socket, Some(Duration::ZERO)).unwrap();
    net::bind(&socket, &SocketAddr::from((caller.source, 0))).unwrap();
    net::connect(&socket, &address).unwrap();
    let mut stream = TcpStream::from(socket);
    stream.set_nonblocking(true).unwrap();
    send(&mut stream, caller);
    stream
}

/// A connection that the server has dropped shows at its next read.
fn send(stream: &mut TcpStream, caller: &Caller) {
    let failure = stream.write(caller.request.as_bytes()).err().map(|error| error.kind());
    assert!(matches!(failure, None | Some(ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)));
}

/// The visitors share the flood's core, and their times must be the server's doing.
#[allow(unsafe_code, reason = "rustix can't set a scheduling policy")]
fn make_idle_priority() {
    // SAFETY: the parameters hold only numbers, and outlive the call.
    let status = unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &std::mem::zeroed()) };
    assert_eq!(status, 0, "a thread may lower its own priority");
}
