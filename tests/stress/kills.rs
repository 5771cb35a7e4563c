//! SIGKILL at random moments, amid writes, snapshots and start-up.

use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{Client, Links, numbered_links, random_url};
use crate::support::NO_LIMITS;
use crate::support::program::Folder;
use crate::support::variable;

const WRITERS: usize = 8;
const CODES_PER_WRITER: usize = 1000;
/// Links that never change, so that a snapshot takes long enough to be interrupted.
const BALLAST_LINKS: usize = 10_000;

/// One client's links, as the server has acknowledged them.
#[derive(Default)]
struct Writer {
    links: Links,
    /// The change that got no answer, which may or may not have happened.
    in_doubt: Option<(String, Option<String>)>,
    acknowledged: u64,
}

impl Writer {
    fn write_until_killed(&mut self, name: usize, client: &Client) {
        loop {
            let code = format!("w{name}-{}", fastrand::usize(..CODES_PER_WRITER));
            let (path, url) = (format!("/api/links/{code}"), random_url());
            let (line, body, status) = match self.links.contains_key(&code) {
                false => ("POST /api/shorten".into(), advanced_link(&code, &url), 201),
                true if fastrand::bool() => (format!("DELETE {path}"), String::new(), 204),
                true => (format!("PATCH {path}"), advanced_link(&code, &url), 200),
            };
            let url = (status != 204).then_some(url);
            let Some(reply) = client.try_send(&line, &body) else {
                self.in_doubt = Some((code, url));
                return;
            };
            assert_eq!(reply.status, status, "{line}: {}", reply.text());
            self.set(code, url);
            self.acknowledged += 1;
        }
    }

    fn settle_doubt(&mut self, found: &Links) {
        if let Some((code, url)) = self.in_doubt.take()
            && found.get(&code) == url.as_ref()
        {
            self.set(code, url);
        }
    }

    fn set(&mut self, code: String, url: Option<String>) {
        match url {
            Some(url) => self.links.insert(code, url),
            None => self.links.remove(&code),
        };
    }
}

/// Its other fields follow from its destination, so that half a write would show.
fn fields_of(url: &str) -> Value {
    json!({
        "url": url, "title": url, "tags": [url[url.len() - 30..]], "forward_path": true,
        "starts_at": "2020-01-01T00:00:00Z", "rules": [{"device": "ios", "url": url}],
    })
}

fn advanced_link(code: &str, url: &str) -> String {
    let mut link = fields_of(url);
    link["code"] = code.into();
    link.to_string()
}

fn assert_links_are_whole(client: &Client) {
    for line in client.expect(200, "GET /api/export?format=jsonl", "").text().lines() {
        let link: Value = serde_json::from_str(line).unwrap();
        if link["code"].as_str().unwrap().starts_with('w') {
            for (name, value) in fields_of(link["url"].as_str().unwrap()).as_object().unwrap() {
                assert_eq!(&link[name], value, "{line}");
            }
        }
    }
}

fn random_part_of(whole: Duration) -> Duration {
    whole.mul_f64(fastrand::f64())
}

fn kill_while_starting(folder: &Folder, start_time: Duration) {
    let mut child = folder.command(&["serve"]).stderr(Stdio::null()).spawn().unwrap();
    sleep(random_part_of(start_time));
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "it ended by itself");
}

#[test]
#[ignore = "run by tests/stress/run"]
fn no_kill_loses_an_acknowledged_write() {
    let kills = variable("STRESS_KILLS", 200);
    let folder = Folder::public(&format!("snapshot_interval = '1s'\n{NO_LIMITS}"));
    let mut server = folder.start();
    let (key, ballast) = (folder.admin_key(), numbered_links("b", BALLAST_LINKS));
    server.holder_of(&key).import(&ballast);
    let mut writers: [Writer; WRITERS] = Default::default();
    let (mut in_snapshots, mut start_time) = (0, Duration::ZERO);

    for kill in 0..kills {
        thread::scope(|scope| {
            for (name, writer) in writers.iter_mut().enumerate() {
                let client = server.holder_of(&key);
                scope.spawn(move || writer.write_until_killed(name, &client));
            }
            // The other rounds let the journal grow, over several segments.
            if kill % 4 >= 2 {
                let client = server.holder_of(&key);
                scope.spawn(move || while client.try_send("POST /api/checkpoint", "").is_some() {});
            }
            sleep(random_part_of(Duration::from_millis(500)));
            server.kill();
        });
        in_snapshots += u64::from(folder.path("data/snapshot.tmp").exists());
        kill_while_starting(&folder, start_time);

        let started_at = Instant::now();
        server = folder.start();
        start_time = started_at.elapsed();
        let mut found = server.holder_of(&key).export();
        writers.iter_mut().for_each(|writer| writer.settle_doubt(&found));
        for (code, url) in writers.iter().flat_map(|writer| &writer.links).chain(&ballast) {
            assert_eq!(found.remove(code).as_ref(), Some(url), "{code}, after kill {kill}");
        }
        assert_eq!(found, Links::new(), "deleted links are back after kill {kill}");
        assert_links_are_whole(&server.holder_of(&key));
    }

    writers.iter().for_each(|writer| server.visitor().assert_redirects(&writer.links));
    server.stop();
    let writes: u64 = writers.iter().map(|writer| writer.acknowledged).sum();
    println!("{kills} kills amid {writes} acknowledged writes, {in_snapshots} in a snapshot");
    assert!(writes >= 10 * kills && in_snapshots >= kills / 10, "the kills hit too little");
}
