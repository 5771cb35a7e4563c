//! Starts on a small data directory with each byte flipped, and each file cut short or missing.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::client::{Links, link, random_url};
use crate::support::NO_LIMITS;
use crate::support::files::{self, Files};
use crate::support::program::{Folder, Server};

/// Longer than any header's zeros.
const RUN_MARGIN_BYTES: usize = 32;
/// Odd, so that each bit of a byte gets its turn.
const RUN_STEP_BYTES: usize = 127;

/// A data directory, and the links that it held after each write.
struct Sample {
    folder: Folder,
    key: String,
    history: Vec<Links>,
}

impl Sample {
    /// With a key, a block, a report and a click.
    fn begin() -> (Self, Server) {
        let folder = Folder::public(&format!("memory = '16MiB'\n{NO_LIMITS}"));
        let server = folder.start();
        let mut sample = Self { key: folder.admin_key(), folder, history: Vec::new() };
        sample.create(&server, &["first", "second", "third"]);
        let admin = server.holder_of(&sample.key);
        admin.expect(302, "GET /first", "");
        admin.expect(201, "POST /api/blocklist", r#"{"domain": "spam.example"}"#);
        admin.expect(204, "POST /api/reports", r#"{"code": "second", "reason": "spam"}"#);
        (sample, server)
    }

    fn write(&mut self, server: &Server, status: u16, line: &str, body: &str) {
        let admin = server.holder_of(&self.key);
        admin.expect(status, line, body);
        self.history.push(admin.export());
    }

    fn create(&mut self, server: &Server, codes: &[&str]) {
        for code in codes {
            self.write(server, 201, "POST /api/shorten", &link(code, &random_url()).to_string());
        }
    }

    fn check_each_damage(&self) {
        let data = self.folder.path("data");
        let sound = files::read(&data);
        let (mut same, mut earlier, mut refused) = (0, 0, 0);
        for (name, bytes) in files::damaged(&sound) {
            if bytes.as_ref().is_some_and(|bytes| is_like_its_neighbours(&sound[name], bytes)) {
                continue;
            }
            let is_cut_tail = name == files::newest_segment(&sound)
                && bytes.as_ref().is_some_and(|bytes| bytes.len() < sound[name].len());
            let spoiled = files::replacing(&sound, name, bytes);
            self.lay_out(&spoiled);
            match Server::start(self.folder.command(&["serve"])) {
                Ok(server) => {
                    let links = server.holder_of(&self.key).export();
                    if self.history.last() == Some(&links) {
                        same += 1;
                    } else {
                        assert!(is_cut_tail && self.history.contains(&links), "{name}: {links:?}");
                        earlier += 1;
                    }
                }
                Err(refusal) => {
                    assert!(refusal.status == Some(1) && refusal.log.contains(name), "{refusal:?}");
                    assert!(files::read(&data) == spoiled, "a refusal of {name} changed files");
                    refused += 1;
                }
            }
        }
        println!("{refused} refusals, {same} starts with the same links, {earlier} cut tails");
        self.lay_out(&sound);
        let links = self.folder.start().holder_of(&self.key).export();
        assert_eq!(Some(&links), self.history.last(), "the sound files open");
    }

    fn lay_out(&self, files: &Files) {
        let data = self.folder.path("data");
        std::fs::remove_dir_all(&data).unwrap();
        std::fs::rename(files::write(files).keep(), data).unwrap();
    }
}

/// Each case starts a process, and nearly all of a snapshot is the zeros of unused quotas. So deep
/// within a run of zeros, only some places are tried.
fn is_like_its_neighbours(sound: &[u8], damaged: &[u8]) -> bool {
    let at = sound.iter().zip(damaged).take_while(|(sound, damaged)| sound == damaged).count();
    let around = sound.get(at.saturating_sub(RUN_MARGIN_BYTES)..at + RUN_MARGIN_BYTES);
    at % RUN_STEP_BYTES != 0 && around.is_some_and(|bytes| bytes.iter().all(|byte| *byte == 0))
}

#[test]
#[ignore = "run by tests/stress/run"]
fn after_a_clean_stop_any_damage_leaves_the_same_links_or_is_named() {
    let (sample, server) = Sample::begin();
    server.stop();
    sample.check_each_damage();
}

#[test]
#[ignore = "run by tests/stress/run"]
fn after_kills_any_damage_but_a_cut_tail_leaves_the_same_links_or_is_named() {
    let (mut sample, server) = Sample::begin();
    server.kill();
    let server = sample.folder.start();
    sample.create(&server, &["fourth", "fifth"]);
    sample.write(&server, 204, "DELETE /api/links/third", "");
    sample.write(&server, 200, "PATCH /api/links/first", &json!({"url": random_url()}).to_string());
    // Until the journal is sealed, damage to its last write looks like a crash.
    sleep(Duration::from_secs(4));
    server.kill();
    sample.check_each_damage();
}
