//! `add`, `list`, `show`, `edit`, `rm` and `prune`.

use serde_json::{Value, json};

use super::site::{Site, numbered_links};
use crate::support::program::assert_has;

#[test]
fn add_prints_only_a_short_url_which_redirects() {
    let site = Site::running();
    let printed = site.ok(&["add", "example.com/a b"]);
    let code = printed.strip_prefix("https://sho.example/s/").unwrap().strip_suffix('\n').unwrap();
    assert_eq!(site.visit(code), "https://example.com/a%20b");
    assert_has(&site.ok(&["show", code]), &["https://example.com/a%20b", "DAY", "news.example"]);
    let shown = site.json(&["show", code]);
    assert_eq!((&shown["clicks"], &shown["stats"]["days"][0]["clicks"]), (&json!(1), &json!(1)));
    site.run(&["add", "javascript:alert(1)"]).fails(1, &["not accepted"]);
    site.run(&["add", "example.org", "--code", code]).fails(1, &["taken"]);
}

#[test]
fn add_sets_every_field_and_edit_changes_or_clears_only_those_named() {
    let site = Site::running();
    let words = |text: &'static str| text.split(' ').collect::<Vec<_>>();
    let fields = |link: Value| -> Value {
        let names = ["code", "url", "title", "tags", "expires_at", "max_clicks", "forward_query"];
        names.map(|name| link[name].clone()).into_iter().collect()
    };
    let added = site.json(&words(
        "add example.com --code sale --title Sale --tag a,b --tag c --expires-at 2099-01-01 \
         --max-clicks 5 --forward-query",
    ));
    let (url, expiry) = ("https://example.com/", "2099-01-01T23:59:59Z");
    assert_eq!(fields(added), json!(["sale", url, "Sale", ["a", "b", "c"], expiry, 5, true]));
    let edited = site.json(&words("edit sale --code new --url example.org --tag d --clear title"));
    let url = "https://example.org/";
    assert_eq!(fields(edited), json!(["new", url, null, ["d"], expiry, 5, true]));
    let cleared = site.json(&words("edit new --clear tags,expiry,max-clicks,forward-query"));
    assert_eq!(fields(cleared), json!(["new", url, null, [], null, null, false]));
    assert!(site.json(&words("edit new --expires-in 7d"))["expires_at"].is_string());
    site.run(&words("edit new")).fails(2, &["name a field"]);
    site.run(&words("edit new --expires-in 1d --clear expiry")).fails(2, &["set and cleared"]);
}

#[test]
fn a_short_url_stands_for_its_code_but_another_sites_does_not() {
    let site = Site::running();
    let short_url = site.ok(&["add", "example.com", "--code", "thé/v1.2"]);
    assert_eq!(site.json(&["show", short_url.trim()])["code"], "thé/v1.2");
    assert_eq!(site.json(&["edit", short_url.trim(), "--title", "Tea"])["title"], "Tea");
    site.run(&["rm", "https://other.example/s/thé/v1.2"]).fails(1, &["https://sho.example/s/"]);
    assert_eq!(site.json(&["rm", short_url.trim()]), json!({"deleted": ["thé/v1.2"]}));
    assert_eq!(site.visit("thé/v1.2"), "404");
}

#[test]
fn rm_goes_on_past_a_missing_link_and_fails() {
    let site = Site::running();
    site.write("links.csv", numbered_links(3));
    site.ok(&["import", "links.csv"]);
    let ran = site.run(&["rm", "n0", "absent", "n2"]);
    assert_eq!(ran.out, "Deleted n0\nDeleted n2\n");
    ran.fails(1, &["absent: there is no such link"]);
    assert_eq!(site.codes(&[]), ["n1"]);
}

#[test]
fn list_pages_through_every_link_once_newest_first() {
    let site = Site::running();
    assert_eq!(site.json(&["list"]), json!({"links": [], "next_cursor": null}));
    site.write("links.csv", numbered_links(600));
    site.ok(&["import", "links.csv"]);
    let all: Vec<_> = (0..600).rev().map(|number| format!("n{number}")).collect();
    assert_eq!(site.codes(&["--all"]), all);
    assert_eq!(site.ok(&["list", "--all"]).lines().count(), 601);
    assert_eq!(site.codes(&["--limit", "300"]), all[..300]);
    let cursor = site.json(&["list"])["next_cursor"].as_str().unwrap().to_owned();
    assert_has(&site.run(&["list"]).errors, &[&format!("--cursor {cursor}")]);
    assert_eq!(site.codes(&["--cursor", &cursor]), all[50..100]);
}

#[test]
fn list_filters_and_prune_removes_only_ended_links() {
    let site = Site::running();
    site.write(
        "links.jsonl",
        r#"{"code":"old","url":"https://example.com/1","expires_at":"2020-01-01T00:00:00Z"}
           {"code":"used","url":"https://example.com/2","max_clicks":1,"clicks":1,"tags":["r&d"]}
           {"code":"live","url":"https://example.org/3","owner":"team","flagged":true}"#,
    );
    site.ok(&["import", "links.jsonl"]);
    assert_eq!(site.codes(&["EXAMPLE.com"]), ["used", "old"]);
    assert_eq!(site.codes(&["--tag", "r&d"]), ["used"]);
    assert_eq!(site.codes(&["--owner", "team"]), ["live"]);
    assert_eq!(site.codes(&["--state", "expired"]), ["old"]);
    assert_eq!(site.codes(&["--flagged"]), ["live"]);
    assert_has(&site.ok(&["prune", "--dry-run"]), &["old", "used", "Would delete 2 links"]);
    assert_eq!(site.json(&["prune"])["count"], 2);
    assert_eq!(site.codes(&[]), ["live"]);
}

#[test]
fn users_text_can_neither_command_a_terminal_nor_start_a_row() {
    let site = Site::running();
    let text = "a\x1b[2J\u{9b}31m\u{202e}\r\nforged row";
    site.ok(&["add", "example.com", "--code", "x", "--title", text]);
    assert_eq!(site.post("/api/reports", None, &json!({"code": "x", "reason": text})), "204");
    for command in [&["list"][..], &["show", "x"], &["reports"], &["show", "x", "--json"]] {
        let printed = site.ok(command);
        assert_has(&printed, &["\\nforged row"]);
        assert!(!printed.contains(['\x1b', '\u{9b}', '\u{202e}', '\r']), "{printed:?}");
    }
    assert_eq!(site.json(&["show", "x"])["title"], text);
    assert_eq!(site.run(&["rm", text]).errors.lines().count(), 1);
}

#[test]
fn list_counts_and_goes_back_and_export_takes_the_same_filter_running_or_stopped() {
    let mut site = Site::running();
    site.write("links.csv", numbered_links(120));
    site.ok(&["import", "links.csv"]);
    site.ok(&["add", "bücher.example/Köln", "--code", "hit", "--tag", "Print"]);
    assert_eq!(site.codes(&["köln", "BÜCHER"]), ["hit"]);
    assert_eq!(site.codes(&["sho.example/s/n1"])[..2], ["n1", "n119"]);
    assert_eq!(site.ok(&["list", "example.com", "--count"]), "120\n");
    assert_eq!(site.json(&["list", "--count"]), json!({"total": 121}));
    assert_has(&site.run(&["list"]).errors, &["50 of 121 links."]);

    let first = site.json(&["list"]);
    let next = first["next_cursor"].as_str().unwrap();
    let second = site.json(&["list", "--cursor", next]);
    let back = second["previous_cursor"].as_str().unwrap();
    assert_has(&site.run(&["list", "--cursor", next]).errors, &[&format!("--cursor {back}")]);
    assert_eq!(site.json(&["list", "--cursor", back]), first);

    let export = ["export", "köln", "--tag", "print", "--state", "active"];
    let running = site.ok(&export);
    assert!(running.lines().count() == 1 && running.contains("\"hit\""), "{running}");
    site.stop(rustix::process::Signal::TERM);
    assert_eq!(site.ok(&export), running);
}

#[test]
fn the_advanced_fields_are_set_shown_and_cleared_and_survive_every_kind_of_copy() {
    let site = Site::running();
    site.write("password", "open sesame\r\n");
    let rule = "device=ios language=de query=ref=poster apps.example/a?b=c";
    let flags = ["--starts-at", "2001-01-01", "--forward-path", "--password-file", "password"];
    site.ok(&[&["add", "example.com", "--code", "app", "--rule", rule], &flags[..]].concat());
    let shown = "device=ios language=de query=ref=poster https://apps.example/a?b=c";
    assert_has(&site.ok(&["show", "app"]), &[shown, "2001-01-01T00:00:00Z", "Password", "Path"]);
    site.run(&["edit", "app", "--rule", "os=ios a.example"]).fails(2, &["device=ios"]);

    let exported = site.ok(&["export"]);
    assert_has(&exported, &["\"password_hash\":\"$pbkdf2-sha256$", "\"forward_path\":true"]);
    for format in ["jsonl", "csv"] {
        site.write("links", site.ok(&["export", "--format", format]));
        site.ok(&["rm", "app"]);
        site.ok(&["import", "links"]);
        assert_eq!(site.ok(&["export"]), exported, "{format}");
    }
    site.ok(&["backup", "copy"]);
    let mut restored = Site::stopped("");
    restored.ok(&["restore", site.path("copy").to_str().unwrap()]);
    restored.start(&[]);
    assert_eq!(restored.ok(&["export"]), exported);
    let link = restored.json(&["edit", "app", "--clear", "rules,password,starts-at,forward-path"]);
    let fields = ["rules", "has_password", "starts_at", "forward_path"].map(|name| &link[name]);
    assert_eq!(json!(fields), json!([[], false, null, false]));

    // A list says only that there is a password, and that must not open the link to all.
    site.write("links", site.ok(&["list", "--json"]));
    site.ok(&["rm", "app"]);
    site.run(&["import", "links"]);
    assert_eq!(site.json(&["show", "app"])["state"], "blocked");
}
