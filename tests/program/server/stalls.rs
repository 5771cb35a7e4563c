//! A disk that stalls, and a log that nobody reads.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::service::ANY_PORT;
use crate::support::program::{Folder, PROGRAM, Server, assert_has};
use crate::support::stall::{StallingDisk, fill};
use crate::support::wire::{Client, get, get_for, post};
use crate::support::{NO_LIMITS, eventually};

#[test]
fn while_the_disk_stalls_all_but_writes_go_on_and_a_refused_write_changes_nothing() {
    let (disk, settings) =
        (StallingDisk::new(), format!("{ANY_PORT}memory = '16MiB'\n{NO_LIMITS}"));
    let folder = Folder::new(PROGRAM, &settings);
    let mut serve = folder.command(&["serve"]);
    serve.envs(disk.variables());
    let server = Server::start(serve).unwrap();
    folder.ok(&["add", "example.com/plain", "--code", "plain"]);
    folder.ok(&["add", "example.com/counted", "--code", "counted", "--max-clicks", "1000"]);
    let key = folder.ok(&["key", "create", "root", "--admin"]);
    let send = |request: &[u8]| {
        let request = String::from_utf8_lossy(request);
        let headers = format!("\r\nConnection: close\r\nX-API-Key: {}\r\n\r\n", key.trim());
        let mut client = Client::connect(server.address);
        client.send(request.replacen("\r\n\r\n", &headers, 1));
        client
    };

    disk.stall();
    let batch = json!({"links": [{"url": "example.com/imported"}]}).to_string();
    let mut import = send(&post("/api/import", batch.as_bytes()));
    let visits: Vec<_> = (0..300).map(|_| send(&post("/counted", b""))).collect();
    let shorten = |n| send(&post("/api/shorten", format!("url=example.com/{n}").as_bytes()));
    let shortenings: Vec<_> = (0..50).map(shorten).collect();
    assert_eq!(send(get("/plain").as_bytes()).answer().status, 302);
    assert_eq!(send(get("/api/links").as_bytes()).answer().status, 200);
    assert_has(&folder.ok(&["list"]), &["plain"]);
    assert_eq!(folder.run(&["stats", "plain", "--json"]).json()["clicks"], 1);

    disk.resume();
    let successes = |clients: Vec<Client>| {
        let answers = clients.into_iter().map(|mut client| client.answer());
        let (done, refused): (Vec<_>, Vec<_>) = answers.partition(|answer| answer.status < 400);
        assert!(refused.iter().all(|answer| answer.error() == (503, "busy".into())));
        assert!(refused.iter().all(|answer| answer.header("Retry-After") == Some("1")));
        done.len()
    };
    let (clicks, made) = (successes(visits), successes(shortenings));
    assert!((1..300).contains(&clicks), "{clicks}");
    assert_eq!(import.answer().status, 200);
    assert_eq!(folder.run(&["show", "counted", "--json"]).json()["clicks"], clicks);
    assert_eq!(folder.run(&["stats", "counted", "--json"]).json()["clicks"], clicks);
    assert_eq!(folder.run(&["status", "--json"]).json()["links"], 3 + made);
    server.stop();
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_full_log_holds_up_nothing_and_its_losses_are_reported_once_it_is_read() {
    // Each mention of the file costs a warning at the start.
    let files = json!(vec!["odd.txt"; 1000]);
    let folder = Folder::new(PROGRAM, &format!("{ANY_PORT}abuse.blocklist_files = {files}"));
    folder.write("odd.txt", "bad.example\nthis is no domain!\n");
    let (log, pipe) = std::io::pipe().unwrap();
    fill(&pipe);
    let mut server = Killed(folder.command(&["serve"]).stderr(pipe).spawn().unwrap());
    eventually(|| folder.run(&["status"]).status == Some(0));
    let short_url = folder.ok(&["add", "example.com", "--code", "plain"]);
    let port = url::Url::parse(&short_url).unwrap().port().unwrap();
    let mut visitor = Client::connect(SocketAddr::from(([127, 0, 0, 1], port)));
    // The scheduler itself warns of this header.
    assert_eq!(visitor.send(get_for("192.0.2.1", "/plain")).answer().status, 302);

    let mut lines = BufReader::new(log).lines().map(Result::unwrap).filter(|line| !line.is_empty());
    let kept = lines.by_ref().take_while(|line| !line.contains("log lines dropped")).count();
    assert!((1..1000).contains(&kept), "{kept}");
    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    assert_has(&lines.last().unwrap(), &["saved and stopped"]);
    assert!(server.0.wait().unwrap().success());
}

#[test]
fn a_server_stops_though_its_log_is_never_read() {
    let folder = Folder::new(PROGRAM, ANY_PORT);
    let (_log, pipe) = std::io::pipe().unwrap();
    fill(&pipe);
    let mut server = Killed(folder.command(&["serve"]).stderr(pipe).spawn().unwrap());
    eventually(|| folder.run(&["status"]).status == Some(0));
    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    eventually(|| server.0.try_wait().unwrap().is_some());
    assert!(server.0.wait().unwrap().success());
}
