//! `stats`, and what the other commands do with history.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use rustix::process::Signal;

use super::site::{Site, numbered_links};
use crate::support::program::assert_has;

/// Two clicks in a day's file, and one since.
fn site_with_history() -> Site {
    let mut site = Site::running();
    site.ok(&["add", "example.com", "--code", "menu", "--tag", "food"]);
    (0..2).for_each(|_| _ = site.visit("menu"));
    site.stop(Signal::TERM);
    site.start(&[]);
    site.visit("menu");
    site
}

#[test]
fn stats_prints_every_list_or_one_or_a_csv() {
    let site = site_with_history();
    assert_has(&site.ok(&["stats"]), &["3 clicks from", "menu", "REFERRER", "BROWSER", "100.0%"]);
    assert!(!site.ok(&["stats", "menu", "--by", "devices"]).contains("REFERRER"));
    assert_eq!(
        site.ok(&["stats", "--tag", "food", "--by", "links", "--csv"]),
        "code,domain,clicks\r\nmenu,,3\r\n"
    );
    assert_eq!(site.json(&["stats", "--to", "2020-01-01"])["clicks"], 0);
    site.run(&["stats", "--from", "yesterday"]).fails(2, &["2031-03-14"]);
    site.run(&["stats", "--domain", "typo.example"]).fails(1, &["typo.example"]);
}

#[test]
fn restore_brings_the_backups_history_and_sets_aside_the_later() {
    let mut site = site_with_history();
    site.ok(&["backup", "backup"]);
    let before = site.ok(&["stats", "--by", "links", "--csv"]);
    site.visit("menu");
    site.stop(Signal::TERM);
    site.ok(&["restore", "backup", "--force"]);
    site.start(&[]);
    assert_eq!(site.ok(&["stats", "--by", "links", "--csv"]), before);
    assert_eq!(site.json(&["show", "menu"])["clicks"], 3);
}

#[test]
fn verify_names_a_damaged_day_which_harms_no_link_and_repair_mends_it() {
    let mut site = site_with_history();
    let day = site.json(&["stats"])["days"][0]["date"].as_str().unwrap().to_owned();
    site.stop(Signal::TERM);
    let name = format!("history-{day}");
    let path = site.path("data").join(&name);
    let mut bytes = fs::read(&path).unwrap();
    bytes[1] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert_has(&site.run(&["verify"]).with_status(1).out, &[&name, "no link is harmed"]);
    site.start(&[]);
    assert_eq!(site.json(&["show", "menu"])["clicks"], 3);
    assert_has(&site.run(&["stats"]).with_status(0).errors, &["lack some clicks", &day]);
    site.stop(Signal::TERM);
    assert_has(&site.ok(&["repair"]), &[&name, "damaged-history-"]);
    site.ok(&["verify"]);
}

#[test]
fn a_link_made_during_a_backup_leaves_no_history_to_one_made_after_its_restore() {
    let mut site = site_with_history();
    // More than a pipe holds, so that the backup waits with the files open.
    site.write("links.csv", numbered_links(20_000));
    site.ok(&["import", "links.csv"]);
    let mut backup = site
        .command(&["backup", "-"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut stream, mut bytes) = (backup.stdout.take().unwrap(), vec![0; 1]);
    stream.read_exact(&mut bytes).unwrap();
    site.ok(&["add", "example.com/secret", "--code", "secret"]);
    ["secret", "menu"].iter().for_each(|code| _ = site.visit(code));
    site.ok(&["stats"]);
    stream.read_to_end(&mut bytes).unwrap();
    assert!(backup.wait().unwrap().success());
    site.write("backup", bytes);
    site.stop(Signal::TERM);
    site.ok(&["restore", "backup", "--force"]);
    site.start(&[]);
    site.ok(&["add", "example.com/new", "--code", "new"]);
    assert_eq!(site.ok(&["stats", "--by", "links", "--csv"]), "code,domain,clicks\r\nmenu,,3\r\n");
}
