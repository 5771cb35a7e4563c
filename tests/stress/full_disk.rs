//! A data directory on a small tmpfs, which fills up or turns read-only.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use linklet::http::connect_unix;
use serde_json::json;

use crate::client::{Client, Links, link, numbered_links, random_url};
use crate::support::NO_LIMITS;
use crate::support::eventually;
use crate::support::program::{Folder, Server, assert_has};

struct Tmpfs(PathBuf);

impl Tmpfs {
    fn mount(path: PathBuf) -> Self {
        fs::create_dir(&path).unwrap();
        let tmpfs = Self(path);
        tmpfs.set("size=2m,mode=700");
        tmpfs
    }

    fn set(&self, options: &str) {
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", options, "tmpfs"]).arg(&self.0);
        assert!(mount.status().unwrap().success());
    }

    /// Takes all the room there is, as another program's log would.
    fn fill(&self) {
        let mut file = File::options().create(true).append(true).open(self.filler()).unwrap();
        let error = io::copy(&mut io::repeat(1), &mut file).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }

    fn filler(&self) -> PathBuf {
        self.0.join("filler")
    }
}

impl Drop for Tmpfs {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg(&self.0).status();
    }
}

fn create_until_refused(admin: &Client, links: &mut Links) {
    loop {
        let code = format!("more{}", links.len());
        let url = format!("{}&{}", random_url(), "padding".repeat(100));
        let reply = admin.send("POST /api/shorten", &link(&code, &url).to_string());
        if reply.status != 201 {
            reply.refused(503, "storage_unavailable");
            return;
        }
        links.insert(code, url);
    }
}

fn assert_only_redirects_work(server: &Server, links: &Links) {
    let visitor = server.visitor();
    visitor.assert_redirects(links);
    visitor.expect(503, "POST /api/shorten", r#"{"url": "https://example.com/"}"#);
    visitor.expect(503, "GET /readyz", "");
    visitor.expect(200, "GET /healthz", "");
}

fn assert_recovers(folder: &Folder, server: Server, key: &str, links: Links) {
    recovered(folder, server, key, links).stop();
    folder.ok(&["verify"]);
}

/// Also that it then has every link and no other, after a kill. Gives the restarted server.
fn recovered(folder: &Folder, server: Server, key: &str, mut links: Links) -> Server {
    let admin = server.holder_of(key);
    let took = eventually(|| admin.send("GET /readyz", "").status == 200);
    println!("{} links; writes worked again {took:.1?} after there was room", links.len());
    let url = random_url();
    admin.create(link("recovered", &url));
    links.insert("recovered".into(), url);
    server.kill();
    let server = folder.start();
    assert!(server.holder_of(key).export() == links);
    server
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_disk_that_another_program_fills_stops_only_writes_and_only_until_there_is_room() {
    let folder = Folder::public(NO_LIMITS);
    let disk = Tmpfs::mount(folder.path("data"));
    let server = folder.start();
    let (key, leaked) = (folder.admin_key(), folder.key(&["leaked"]));
    let (admin, mut links) = (server.holder_of(&key), numbered_links("n", 500));
    admin.import(&links);
    admin.create(json!({"code": "once", "url": "https://spam.example/", "max_clicks": 1}));

    disk.fill();
    create_until_refused(&admin, &mut links);
    assert_only_redirects_work(&server, &links);
    admin.expect(503, "GET /once", "");
    admin.expect(503, "PATCH /api/links/n0", r#"{"url": "https://example.com/edited"}"#);
    let urgent = [
        (204, "DELETE /api/keys/leaked", ""),
        (201, "POST /api/blocklist", r#"{"domain": "spam.example"}"#),
        (200, "POST /api/takedowns", r#"{"code": "once"}"#),
        (204, "DELETE /api/links/once", ""),
    ];
    for (status, line, body) in urgent {
        admin.expect(status, line, body);
        disk.fill();
    }

    server.kill();
    let server = folder.start();
    // Long enough for it to try the disk again.
    sleep(Duration::from_secs(3));
    assert_only_redirects_work(&server, &links);
    server.holder_of(&leaked).expect(401, "GET /api/links", "");
    fs::remove_file(disk.filler()).unwrap();
    assert_recovers(&folder, server, &key, links);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_disk_that_its_own_links_and_snapshots_fill_recovers_when_it_grows() {
    let folder = Folder::public(&format!("snapshot_interval = '1s'\n{NO_LIMITS}"));
    let disk = Tmpfs::mount(folder.path("data"));
    let server = folder.start();
    let (key, mut links) = (folder.admin_key(), Links::new());
    let admin = server.holder_of(&key);
    // A snapshot that fails gives its room back, so the first refusal may not last.
    eventually(|| {
        create_until_refused(&admin, &mut links);
        sleep(Duration::from_secs(3));
        admin.send("GET /readyz", "").status == 503
    });
    assert_only_redirects_work(&server, &links);
    disk.set("remount,size=16m");
    assert_recovers(&folder, server, &key, links);
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_disk_that_its_own_journal_fills_is_freed_by_commands_alone() {
    for is_running in [true, false] {
        let folder = Folder::public(NO_LIMITS);
        let _disk = Tmpfs::mount(folder.path("data"));
        let mut server = folder.start();
        let (key, mut links) = (folder.admin_key(), Links::new());
        create_until_refused(&server.holder_of(&key), &mut links);
        let advice = ["`linklet compact`", "`linklet rm`"];
        folder.run(&["add", "https://example.com/"]).fails(1, &advice);
        folder.run(&["compact"]).fails(1, &advice);

        // What stays is twice as large as the reserve.
        let doomed: Vec<_> = links.keys().step_by(4).cloned().collect();
        for code in &doomed {
            server.holder_of(&key).expect(204, &format!("DELETE /api/links/{code}"), "");
            links.remove(code);
        }
        if is_running {
            print!("{}", folder.ok(&["compact"]));
        } else {
            server.kill();
            print!("{}", folder.ok(&["compact"]));
            server = folder.start();
        }
        recovered(&folder, server, &key, links).kill();
        folder.ok(&["verify"]);
    }
}

#[test]
#[ignore = "run by tests/stress/run"]
fn a_read_only_disk_redirects_answers_commands_and_recovers_by_itself() {
    let folder = Folder::public(NO_LIMITS);
    let disk = Tmpfs::mount(folder.path("data"));
    let server = folder.start();
    let (key, links) = (folder.admin_key(), numbered_links("n", 50));
    server.holder_of(&key).import(&links);
    // Its socket's file stays, and can't be removed.
    server.kill();
    disk.set("remount,ro");
    let server = folder.start();
    assert_only_redirects_work(&server, &links);
    assert_has(&folder.ok(&["status"]), &["failing", "Read-only file system"]);
    folder.run(&["add", "https://example.com/"]).fails(1, &["mount it read-write"]);
    assert_eq!(folder.ok(&["export"]).lines().count(), 50);
    assert_has(&folder.ok(&["backup", "saved"]), &["50 links"]);

    disk.set("remount,rw");
    eventually(|| connect_unix(&folder.path("data/control.sock")).is_ok());
    assert_recovers(&folder, server, &key, links);
}
