use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};

use rustix::process::Signal;

use super::service::{ANY_PORT, Service, ask, connect, receive, send};

const SHORTEN: &str = "POST /api/shorten";
const LINK: &str = "url=https://example.com/";

fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

#[test]
fn systemd_hears_of_the_start_a_reload_and_the_stop() {
    let mut service = Service::new(ANY_PORT);
    service.spawn(Vec::new(), &[]);
    let start = service.notified("READY=1");
    let address = service.address_after("listening on ");
    assert!(start.contains(&format!("STATUS=listening on {address}\n")), "{start}");
    assert_eq!(ask(connect(&address), SHORTEN, LINK).0, 201);

    service.configure(&format!("{ANY_PORT}public = false"));
    service.signal(Signal::HUP);
    assert!(service.notified("READY=1").starts_with("RELOADING=1\nMONOTONIC_USEC="));
    assert_eq!(ask(connect(&address), SHORTEN, LINK).0, 401);
    assert!(!service.log().contains("next restart"), "{}", service.log());

    service.configure("not settings");
    service.signal(Signal::HUP);
    assert!(service.notified("READY=1").starts_with("RELOADING=1"));

    service.signal(Signal::TERM);
    service.notified("STOPPING=1");
    assert_eq!(service.exit_status(), Some(0));
}

#[test]
fn loading_many_links_extends_the_start_timeout() {
    let mut service = Service::running(ANY_PORT);
    let rows: String = (0..17_000).map(|row| format!("https://example.com/{row}\n")).collect();
    service.folder.write("links.txt", rows);
    service.folder.ok(&["import", "links.txt"]);
    service.signal(Signal::TERM);
    service.exit_status();

    service.spawn(Vec::new(), &[]);
    assert!(service.notified("READY=1").contains("EXTEND_TIMEOUT_USEC=90000000\n"));
}

#[test]
fn the_watchdog_is_fed_again_and_again() {
    let mut service = Service::new(ANY_PORT);
    service.spawn(Vec::new(), &[("WATCHDOG_USEC", "90000")]);
    service.notified("READY=1");
    for _ in 0..3 {
        assert_eq!(service.notified("WATCHDOG=1"), "WATCHDOG=1\n");
    }
}

#[test]
fn a_visitor_who_comes_between_two_processes_is_answered_by_the_second() {
    let mut service = Service::new("");
    let path = service.folder.path("http.sock");
    let (unix, (tcp, address)) = (UnixListener::bind(&path).unwrap(), listener());
    for _ in 0..2 {
        let (mut by_tcp, mut by_unix) = (connect(&address), UnixStream::connect(&path).unwrap());
        send(&mut by_tcp, SHORTEN, LINK);
        send(&mut by_unix, "GET /healthz", "");
        let sockets = vec![unix.try_clone().unwrap().into(), tcp.try_clone().unwrap().into()];
        service.spawn(sockets, &[]);
        service.notified("READY=1");
        let (status, link) = receive(by_tcp);
        assert!(status == 201 && link.contains(&format!("http://{address}/")), "{link}");
        assert_eq!(receive(by_unix).0, 200);
        assert!(!service.log().contains("no effect"), "{}", service.log());
        service.signal(Signal::TERM);
        assert_eq!(service.exit_status(), Some(0));
    }
}

#[test]
fn a_passed_socket_that_is_not_on_loopback_is_never_a_local_trial() {
    let mut service = Service::new(ANY_PORT);
    let everywhere = TcpListener::bind("0.0.0.0:0").unwrap();
    let address = format!("127.0.0.1:{}", everywhere.local_addr().unwrap().port());
    service.spawn(vec![listener().0.into(), everywhere.into()], &[]);
    for _ in ["start", "reload"] {
        service.notified("READY=1");
        assert_eq!(ask(connect(&address), SHORTEN, LINK).0, 401);
        service.signal(Signal::HUP);
    }
    assert!(service.log().contains("`listen = \"127.0.0.1:0\"` has no effect"));
}

#[test]
fn a_passed_socket_of_the_wrong_kind_is_an_error_in_the_journal() {
    let mut service = Service::new("");
    let log = std::fs::File::create(service.folder.path("log")).unwrap().metadata().unwrap();
    let stream = format!("{}:{}", log.dev(), log.ino());
    let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
    service.spawn(vec![datagrams.into()], &[("JOURNAL_STREAM", &stream)]);
    assert_eq!(service.exit_status(), Some(1));
    let log = service.log();
    assert!(log.starts_with("<3>can't use the socket") && log.contains("ListenStream="), "{log}");
}
