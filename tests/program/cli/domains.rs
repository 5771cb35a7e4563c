//! `domain`, and the other commands on an added domain.

use serde_json::json;

use super::site::Site;
use crate::support::program::assert_has;

fn words(text: &str) -> Vec<&str> {
    text.split(' ').collect()
}

#[test]
fn a_link_on_a_domain_is_named_by_its_short_url_or_with_the_flag() {
    let site = Site::running();
    site.run(&words("add example.com --domain go.example")).fails(1, &["has not been added"]);
    site.ok(&words("domain add Go.example --root-url example.com"));
    site.ok(&words("add a.example --code sale"));
    assert_eq!(
        site.ok(&words("add b.example --code sale --domain go.example")),
        "https://go.example/sale\n"
    );
    assert_eq!(site.json(&words("show https://GO.example/sale"))["url"], "https://b.example/");
    assert_eq!(
        site.json(&words("edit sale --domain go.example --title T"))["domain"],
        "go.example"
    );
    assert_has(&site.ok(&["list"]), &["go.example/sale"]);
    assert_has(
        &site.ok(&words("takedown --code sale --domain go.example --dry-run")),
        &["b.example"],
    );
    site.run(&words("show https://other.example/sale")).fails(1, &["not a short URL here"]);
    site.run(&words("domain rm go.example")).fails(1, &["1 link", "--delete-links"]);
    site.ok(&words("domain edit go.example --not-found example.org"));
    assert_has(&site.ok(&words("domain list")), &["https://example.com/", "https://example.org/"]);
    site.ok(&words("rm sale --domain go.example"));
    assert_eq!(site.json(&words("edit sale --move-to go.example"))["url"], "https://a.example/");
    site.ok(&words("domain rm go.example --delete-links"));
    assert_eq!(site.json(&words("list --count")), json!({"total": 0}));
}

#[test]
fn an_import_keeps_the_domains_that_were_added_and_names_the_others() {
    let site = Site::running();
    site.ok(&words("domain add go.example"));
    let file = tempfile::NamedTempFile::new().unwrap();
    let rows = "shortCode,domain,shortUrl,longUrl\n\
        sale,go.example,https://go.example/sale,https://a.example/\n\
        sale,DEFAULT,https://old.example/sale,https://b.example/\n";
    std::fs::write(&file, rows).unwrap();
    let path = file.path().to_str().unwrap();
    let forecast = site.json(&["import", path, "--dry-run"]);
    assert_eq!(
        json!([forecast["imported"], forecast["domains_not_added"]]),
        json!([2, ["old.example"]])
    );
    assert_has(&site.ok(&["import", path]), &["links on old.example went to base_url's"]);
    assert_eq!(site.visit("sale"), "https://b.example/");
    assert_eq!(site.json(&words("show https://go.example/sale"))["url"], "https://a.example/");
}

#[test]
fn a_link_is_named_as_the_list_prints_it_unless_that_could_be_two() {
    let site = Site::running();
    site.ok(&words("domain add go.example"));
    site.ok(&words("add a.example --code sale --domain go.example"));
    assert_eq!(site.json(&words("show go.example/sale"))["url"], "https://a.example/");
    site.ok(&words("add b.example --code go.example/sale"));
    site.run(&words("rm go.example/sale")).fails(1, &["two links", "https://go.example/sale"]);
    site.ok(&words("rm https://go.example/sale"));
    assert_eq!(site.json(&words("show go.example/sale"))["url"], "https://b.example/");
}

#[test]
fn a_mistyped_or_contradicted_domain_is_refused() {
    let site = Site::running();
    site.ok(&words("domain add go.example"));
    site.ok(&words("add a.example --code sale"));
    for command in ["list", "list --count", "export"] {
        let typo = format!("{command} --domain go.exmaple");
        site.run(&words(&typo)).fails(1, &["go.exmaple has not been added"]);
    }
    site.run(&words("rm https://sho.example/s/sale --domain go.example"))
        .fails(1, &["not on go.example"]);
    assert_eq!(site.visit("sale"), "https://a.example/");
}

#[test]
fn removing_a_domain_names_the_keys_that_lose_it() {
    let site = Site::running();
    site.ok(&words("domain add go.example"));
    site.ok(&words("key create client --domain go.example"));
    assert_has(&site.run(&words("domain rm go.example")).errors, &["The key client has lost"]);
}
