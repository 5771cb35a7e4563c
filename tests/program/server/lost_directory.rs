//! The data directory is deleted, emptied, renamed or replaced under a running server.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use linklet::server::Spare;
use rustix::process::{Uid, geteuid};

use super::service::{ANY_PORT, Service};
use crate::support::program::assert_has;
use crate::support::{eventually, files};

const SHORTEN: (&str, &str) = ("POST /api/shorten", r#"{"url": "https://example.com/late"}"#);
const SPARE_IS_UP: &str = "commands reach this server without it";

fn with_a_link(code: &str) -> Service {
    let service = Service::running(&format!("{ANY_PORT}data_dir = 'data'"));
    service.folder.ok(&["add", "https://example.com/", "--code", code]);
    service
}

fn rescued_file(service: &Service) -> String {
    let log = service.log();
    log.rsplit("`linklet restore ").next().unwrap().split(' ').next().unwrap().into()
}

#[test]
fn a_deleted_directory_stops_writes_and_is_backed_up_from_memory() {
    let mut service = with_a_link("kept");
    let key = service.folder.ok(&["key", "create", "me"]);
    fs::remove_dir_all(service.folder.path("data")).unwrap();
    assert_eq!(service.status_of(SHORTEN.0, SHORTEN.1), 503);
    assert_eq!(service.status_of("GET /readyz", ""), 503);
    assert_eq!(service.status_of("GET /kept", ""), 302);
    service.wait_for_log(SPARE_IS_UP);
    for said in [service.log(), service.folder.ok(&["status"])] {
        assert_has(&said, &["the data directory is lost", "`linklet backup FILE`"]);
    }
    service.folder.run(&["key", "revoke", "me"]).fails(1, &["`linklet backup FILE`"]);
    service.folder.run(&["verify"]).fails(1, &["linklet backup"]);
    assert_has(&service.folder.ok(&["backup", "saved"]), &["1 link, 1 key"]);
    let piped = fs::File::create(service.folder.path("piped")).unwrap();
    assert!(service.folder.command(&["backup", "-"]).stdout(piped).status().unwrap().success());
    assert_has(&service.folder.ok(&["verify", "piped"]), &["1 link, 1 key"]);
    assert!(!service.folder.path("data").exists());

    assert_eq!(service.stop(), Some(1));
    assert!(!service.log().contains("saved and stopped") && !service.log().contains(key.trim()));
    service.folder.ok(&["restore", "saved", "--force"]);
    service.start();
    assert_eq!(service.folder.run(&["show", "kept", "--json"]).json()["code"], "kept");
    assert_eq!(service.status_of(SHORTEN.0, SHORTEN.1), 201);
}

#[test]
fn an_emptied_directory_is_noticed_without_a_write_and_a_stop_saves_what_it_can() {
    let mut service = with_a_link("kept");
    for entry in fs::read_dir(service.folder.path("data")).unwrap() {
        fs::remove_file(entry.unwrap().path()).unwrap();
    }
    eventually(|| service.status_of("GET /readyz", "") == 503);
    assert_eq!(service.stop(), Some(1));
    let file = rescued_file(&service);
    service.start();
    assert_has(&service.log(), &[&format!("{file} was saved")]);
    assert_eq!(service.stop(), Some(0));
    service.folder.ok(&["restore", &file, "--force"]);
    service.start();
    assert_eq!(service.status_of("GET /kept", ""), 302);
}

#[test]
fn a_store_that_takes_the_lost_ones_place_is_left_as_it_is() {
    let (mut service, mut other) = (with_a_link("kept"), with_a_link("other"));
    assert_eq!(other.stop(), Some(0));
    let (data, theirs) = (service.folder.path("data"), files::read(&other.folder.path("data")));
    fs::remove_dir_all(&data).unwrap();
    fs::rename(other.folder.path("data"), &data).unwrap();
    service.wait_for_log(SPARE_IS_UP);
    assert_eq!(service.status_of(SHORTEN.0, SHORTEN.1), 503);
    assert_eq!(service.stop(), Some(1));
    fs::rename(service.folder.path(&rescued_file(&service)), service.folder.path("saved")).unwrap();
    assert!(files::read(&data) == theirs);
    service.folder.ok(&["restore", "saved", "--data-dir", "back"]);
    assert_has(&service.folder.ok(&["export", "--data-dir", "back"]), &["\"kept\""]);
}

#[test]
fn a_deleted_socket_is_made_again_and_a_renamed_directory_is_followed() {
    let mut service = with_a_link("kept");
    fs::remove_file(service.folder.path("data/control.sock")).unwrap();
    service.wait_for_log("control.sock again");
    fs::rename(service.folder.path("data"), service.folder.path("moved")).unwrap();
    service.folder.ok(&["add", "https://example.com/", "--code", "later", "--data-dir", "moved"]);
    service.folder.run(&["status"]).fails(1, &["no server is running"]);
    assert_eq!(service.stop(), Some(0));
    assert!(!service.folder.path("data").exists());
    assert_eq!(service.folder.ok(&["export", "--data-dir", "moved"]).lines().count(), 2);
}

/// On a thread of its own, since Linux keeps a user for each.
fn as_nobody<T: Send>(act: impl FnOnce() -> T + Send) -> T {
    let act = || rustix::thread::set_thread_uid(Uid::from_raw(65_534)).map(|()| act());
    std::thread::scope(|scope| scope.spawn(act).join().unwrap().unwrap())
}

#[test]
fn the_spare_sockets_neither_serve_nor_believe_another_user() {
    if !geteuid().is_root() {
        return eprintln!("skipped: only root can act as two users");
    }
    let mut service = with_a_link("kept");
    let data = service.folder.path("data");
    fs::remove_dir_all(&data).unwrap();
    service.wait_for_log(SPARE_IS_UP);
    for spare in [Spare::Control, Spare::Rescue] {
        let address = spare.address(&data).unwrap();
        let is_answered = || {
            let mut stream = UnixStream::connect_addr(&address).unwrap();
            // It may be closed already.
            let _ = stream.write_all(b"GET /api/status HTTP/1.0\r\n\r\n");
            stream.read(&mut [0]).is_ok_and(|bytes| bytes > 0)
        };
        assert!(is_answered() && !as_nobody(is_answered), "{spare:?}");
    }
    service.stop();
    let address = Spare::Control.address(&data).unwrap();
    let _stranger = as_nobody(|| UnixListener::bind_addr(&address).unwrap());
    service.folder.run(&["status"]).fails(1, &["user 65534, who doesn't own the directory"]);
}
