//! `backup`, `restore`, `verify` and `repair`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use rustix::process::Signal;

use super::site::{Site, numbered_links};
use crate::support::program::{Ran, assert_has};

fn site_with_links(count: usize) -> Site {
    let site = Site::running();
    site.write("links.csv", numbered_links(count));
    site.ok(&["import", "links.csv"]);
    site
}

fn damage(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    let at = memchr::memmem::find(&bytes, b"example.com/1500").unwrap();
    bytes[at] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[test]
fn a_running_servers_backup_restores_its_links_keys_blocks_and_latest_clicks() {
    let site = site_with_links(3);
    site.ok(&["key", "create", "team"]);
    site.ok(&["block", "spam.example"]);
    site.visit("n1");
    let file = site.path("backup").display().to_string();
    assert_has(&site.ok(&["backup", &file]), &["3 links, 1 key and 1 blocked domain"]);
    site.run(&["backup", &file]).fails(1, &["exists already"]);
    assert_eq!(site.json(&["verify", &file])["sound"], true);

    let mut copy = Site::stopped("");
    copy.ok(&["restore", &file]);
    copy.start(&[]);
    for command in [&["export"][..], &["key", "list"], &["block"], &["show", "n1"]] {
        assert_eq!(copy.ok(command), site.ok(command));
    }
}

#[test]
fn restore_replaces_only_a_stopped_store_and_only_when_forced() {
    let mut site = site_with_links(1);
    site.stop(Signal::KILL);
    site.ok(&["backup", "backup"]);
    site.start(&[]);
    site.ok(&["add", "example.org"]);
    site.run(&["restore", "backup", "--force"]).fails(1, &["stop it first"]);
    site.stop(Signal::TERM);
    site.run(&["restore", "backup"]).fails(1, &["--force"]);
    site.run(&["restore", "links.csv", "--force"]).fails(1, &["linklet import"]);
    assert_eq!(site.json(&["verify"])["links"], 2);
    site.ok(&["restore", "backup", "--force"]);
    assert_eq!(site.json(&["verify"])["links"], 1);
}

#[test]
fn verify_names_damage_and_repair_salvages_the_rest() {
    let mut site = site_with_links(3000);
    site.ok(&["backup", "backup"]);
    site.stop(Signal::TERM);
    assert_has(&site.ok(&["repair"]), &["nothing to repair"]);
    damage(&site.path("backup"));
    assert_has(&site.run(&["verify", "backup"]).with_status(1).out, &["backup is damaged"]);
    damage(&site.path("data/snapshot"));
    assert_has(&site.run(&["verify"]).with_status(1).out, &["snapshot is damaged"]);
    site.run(&["serve"]).fails(1, &["linklet repair"]);
    site.run(&["export"]).fails(1, &["linklet repair"]);

    let repaired = site.json(&["repair"]);
    assert_eq!(repaired["links"], 2999);
    assert!(Path::new(repaired["kept"].as_str().unwrap()).join("snapshot").exists());
    site.ok(&["verify"]);
    site.start(&[]);
    assert_eq!([site.visit("n1500"), site.visit("n1501")], ["404", "https://example.com/1501"]);
}

#[test]
fn a_repair_that_saves_no_link_fails() {
    let mut site = site_with_links(3);
    site.stop(Signal::TERM);
    std::fs::write(site.path("data/snapshot"), [0; 4096]).unwrap();
    assert_has(&site.run(&["repair"]).with_status(1).out, &["only 0 links", "linklet restore"]);
}

#[test]
fn a_backup_goes_through_a_pipe_to_verify_and_restore() {
    let site = site_with_links(3000);
    let mut copy = Site::stopped("");
    for arguments in [&["verify", "-"][..], &["verify", "/dev/stdin"], &["restore", "-"]] {
        let mut backup = site.command(&["backup", "-"]);
        let mut backup = backup.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let ran = Ran::of(copy.command(arguments).stdin(backup.stdout.take().unwrap()));
        assert_has(&ran.with_status(0).out, &["3000 links"]);
        let backup = backup.wait_with_output().unwrap();
        assert!(backup.status.success());
        assert_has(str::from_utf8(&backup.stderr).unwrap(), &["3000 links", "standard output"]);
    }
    assert!(!site.path("-").exists());
    copy.start(&[]);
    assert_eq!(copy.ok(&["export"]), site.ok(&["export"]));
}

#[test]
fn a_backup_that_is_cut_off_fails_at_both_ends() {
    let site = site_with_links(3000);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(site.command(&["backup", "-"]).stdout(writer))
        .fails(1, &["can't write standard output"]);

    let file = File::create(site.path("cut")).unwrap();
    let ran = Ran::of(site.command(&["backup", "-", "--json"]).stdout(file.try_clone().unwrap()));
    let report: serde_json::Value = serde_json::from_str(&ran.with_status(0).errors).unwrap();
    assert_eq!(report["bytes"], file.metadata().unwrap().len());
    file.set_len(100_000).unwrap();
    let copy = Site::stopped("");
    let given_it = |command| {
        Ran::of(copy.command(&[command, "-"]).stdin(File::open(site.path("cut")).unwrap()))
    };
    given_it("restore").fails(1, &["error: standard input", "Nothing was changed"]);
    assert_has(&given_it("verify").with_status(1).out, &["standard input is damaged"]);
}

#[test]
fn a_backup_is_neither_written_to_a_terminal_nor_read_from_one() {
    let site = site_with_links(1);
    let terminal = || File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    Ran::of(site.command(&["backup", "-"]).stdout(terminal())).fails(2, &["is a terminal"]);
    for command in ["restore", "verify"] {
        Ran::of(site.command(&[command, "-"]).stdin(terminal())).fails(2, &["is a terminal"]);
    }
}
