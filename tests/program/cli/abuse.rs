//! Keys, blocks, takedowns, and the commands that show abuse.

use rustix::process::Signal;
use serde_json::json;

use super::site::Site;
use crate::support::program::assert_has;

#[test]
fn a_printed_key_works_until_it_is_rotated_or_revoked() {
    let site = Site::running();
    let shorten = |key: &str| site.post("/api/shorten", Some(key), &json!({"url": "example.com"}));
    let first = site.ok(&["key", "create", "news letter", "--tier", "bulk"]);
    assert_eq!(shorten(&first), "201");
    let second = site.ok(&["key", "rotate", "news letter"]);
    assert_eq!([shorten(&first), shorten(&second)], ["401", "200"]);
    assert_eq!(site.json(&["key", "create", "me", "--admin"])["tier"], "unlimited");
    let listed = site.ok(&["key", "list"]);
    assert_has(&listed, &["news letter  member  bulk", "me           admin   unlimited"]);
    assert!(!listed.contains(second.trim()));
    site.run(&["key", "create", "me"]).fails(1, &["key rotate"]);
    site.run(&["key", "create", "you", "--tier", "gold"]).fails(1, &["standard"]);
    site.ok(&["key", "revoke", "news letter"]);
    assert_eq!(shorten(&second), "401");
}

#[test]
fn keys_get_a_role_and_domains_and_their_links_change_hands() {
    let site = Site::running();
    site.ok(&["domain", "add", "go.example"]);
    site.ok(&["key", "create", "ada", "--role", "editor", "--domain", "go.example"]);
    site.ok(&["key", "create", "bob"]);
    assert_has(&site.ok(&["key", "list"]), &["ada   editor", "go.example"]);
    site.run(&["key", "create", "x", "--role", "viewer", "--admin"]).fails(2, &["--admin"]);
    site.ok(&["add", "example.com", "--code", "a", "--owner", "bob"]);
    site.ok(&["add", "example.com", "--code", "b"]);
    assert_eq!(site.json(&["edit", "b", "--owner", "bob"])["owner"], "bob");
    site.run(&["key", "give", "bob", "ada"]).fails(1, &["held to go.example", "2 of those links"]);
    for code in ["a", "b"] {
        site.ok(&["edit", code, "--move-to", "go.example"]);
    }
    assert_has(&site.ok(&["key", "give", "bob", "ada", "--dry-run"]), &["2 links"]);
    assert!(site.codes(&["--owner", "ada"]).is_empty());
    assert_has(&site.ok(&["key", "give", "bob", "ada"]), &["Gave 2 links"]);
    assert_eq!(site.codes(&["--owner", "ada"]), ["b", "a"]);
    site.run(&["key", "give", "ada", "eve"]).fails(1, &["new owner"]);
}

#[test]
fn a_block_stops_a_domains_links_until_it_is_lifted() {
    let site = Site::running();
    site.ok(&["add", "https://www.spam.example/", "--code", "x"]);
    assert_eq!(site.ok(&["block", "https://SPAM.example/page"]), "Blocked spam.example\n");
    assert_eq!(site.ok(&["block"]), "spam.example\n");
    assert_eq!(site.visit("x"), "410");
    site.run(&["unblock", "www.spam.example"]).fails(1, &["parent domain"]);
    site.ok(&["unblock", "spam.example"]);
    assert_eq!(site.visit("x"), "https://www.spam.example/");
    assert_eq!(site.json(&["block"])["domains"], json!([]));
}

#[test]
fn a_campaign_shows_in_top_and_alerts_and_its_links_can_be_taken_down_and_restored() {
    let site = Site::running();
    let key = site.ok(&["key", "create", "spammer", "--tier", "bulk"]);
    site.ok(&["add", "example.com", "--code", "bystander"]);
    for number in 0..7 {
        let url = format!("https://secure-paypa1-{number:03}.example/");
        let link = json!({"url": url, "code": format!("n{number}")});
        assert_eq!(site.post("/api/shorten", Some(&key), &link), "201");
    }
    assert_has(&site.ok(&["top"]), &["REQUESTS", "spammer"]);
    let alert = site.json(&["alerts"])["alerts"][0]["id"].to_string();
    assert_has(&site.ok(&["alerts"]), &[&format!("Alert {alert}:"), "spammer", "flagged"]);
    let foreseen = site.ok(&["takedown", "--alert", &alert, "--dry-run"]);
    assert_has(&foreseen, &["secure-paypa1-000", "Would take down 7 links"]);
    assert_eq!(site.visit("n0"), "https://secure-paypa1-000.example/");
    site.ok(&["takedown", "--alert", &alert]);
    assert_eq!([site.visit("n0"), site.visit("bystander")], ["410", "https://example.com/"]);
    assert_eq!(site.json(&["takedown", "--owner", "spammer", "--undo"])["count"], 7);
    assert_eq!(site.codes(&["--state", "blocked"]), [""; 0]);
}

#[test]
fn a_report_stays_open_until_it_is_dismissed_or_its_link_is_taken_down() {
    let site = Site::running();
    for code in ["fair", "foul"] {
        site.ok(&["add", &format!("example.com/{code}"), "--code", code]);
        site.post("/api/reports", None, &json!({"code": code, "reason": "phishing"}));
    }
    assert_has(&site.ok(&["reports"]), &["fair", "foul", "phishing"]);
    assert_has(&site.ok(&["status"]), &["Open reports   2", "Links          2 of about"]);
    site.ok(&["reports", "--dismiss", "https://sho.example/s/fair"]);
    site.ok(&["takedown", "--code", "https://sho.example/s/foul"]);
    assert_eq!(site.json(&["reports"]), json!({"reports": []}));
    assert_eq!([site.visit("fair"), site.visit("foul")], ["https://example.com/fair", "410"]);
}

#[test]
fn bans_and_takedowns_survive_a_kill_and_are_lifted_by_their_commands() {
    let mut site = Site::running();
    let key = site.ok(&["key", "create", "ada"]);
    for code in ["a", "b"] {
        site.post("/api/shorten", Some(&key), &json!({"url": "example.com", "code": code}));
    }
    let banned = site.ok(&["ban", "127.0.0.0/8", "--for", "7d", "--reason", "spam"]);
    assert_eq!(banned, "Banned 127.0.0.0/8\n");
    let taken = site.run(&["takedown", "--code", "a"]).with_status(0);
    assert_has(&taken.errors, &["About to take down 2 links"]);
    assert_has(&taken.out, &["Took down 2 links", "1 other link", "--undo-id 1"]);
    site.stop(Signal::KILL);
    site.start(&[]);
    let shorten = || site.post("/api/shorten", Some(&key), &json!({"url": "example.org"}));
    assert_eq!([shorten(), site.visit("b")], ["403", "410"]);
    assert_has(&site.ok(&["ban"]), &["127.0.0.0/8", "spam"]);
    assert_has(&site.ok(&["takedown", "--list"]), &["(operator)", "in force", "link a"]);
    site.run(&["unban", "127.0.0.1"]).fails(1, &["part of 127.0.0.0/8"]);
    site.ok(&["unban", "127.0.0.0/8"]);
    assert_has(&site.ok(&["takedown", "--undo-id", "1"]), &["Restored 2 links"]);
    assert_eq!([shorten(), site.visit("b")], ["201", "https://example.com/"]);
    assert_has(&site.ok(&["takedown", "--owner", "ada", "--delete"]), &["Deleted 3 links"]);
}

#[test]
fn a_command_that_is_repeated_or_falls_short_says_so() {
    let site = Site::running();
    site.ok(&["ban", "192.0.2.1"]);
    let shortened = site.run(&["ban", "192.0.2.1", "--for", "1h"]).with_status(0);
    assert_has(&shortened.errors, &["was banned for good, and is now banned until"]);
    site.ok(&["add", "bad.example", "--code", "a"]);
    site.ok(&["takedown", "--code", "a"]);
    assert_has(&site.ok(&["takedown", "--code", "a"]), &["Took down 0 links", "Down already"]);
    site.ok(&["block", "bad.example"]);
    assert_has(&site.ok(&["takedown", "--undo-id", "1"]), &["Restored 1 link", "Still blocked"]);
    assert_has(&site.ok(&["takedown", "--undo-id", "1"]), &["undone already"]);
    assert_has(&site.ok(&["takedown", "--code", "a", "--delete"]), &["again", "--undo-id 2"]);
    site.ok(&["takedown", "--undo-id", "2"]);
    assert_has(&site.ok(&["takedown", "--list"]), &["deleted, undone"]);
}

#[test]
fn block_and_unblock_say_what_they_do_and_what_they_do_not() {
    let site = Site::running();
    site.ok(&["add", "http://192.0.2.1/", "--code", "x"]);
    assert_has(&site.ok(&["block", "192.0.2.1", "--dry-run"]), &["would stop 1 working link"]);
    let blocked = site.run(&["block", "192.0.2.1"]).with_status(0);
    assert_has(&blocked.errors, &["stops 1 working link", "destination", "linklet ban"]);
    site.ok(&["block", "www.spam.example", "spam.example"]);
    site.run(&["unblock", "www.spam.example"]).fails(1, &["removed", "still"]);
    site.run(&["ban", "spam.example"]).fails(1, &["linklet block"]);
}
