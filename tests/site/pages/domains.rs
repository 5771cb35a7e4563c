//! Added domains, in the dashboard and for their visitors.

use serde_json::json;

use super::browser::{Form, PLACE, assert_shows, between, error_of};
use crate::support::Site;

#[test]
fn a_domain_is_added_used_edited_and_removed_from_the_dashboard() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    assert!(!browser.page("/admin/new").contains("name=\"domain\""));
    let add = browser.form("/admin/domains", "Add domain");
    assert_shows(error_of(browser.press(&add.with("host", "a b")).html(400), "host"), "such as");
    let edit = browser.form(browser.press(&add.with("host", "https://Go.example/")).next(), "Save");
    let refused = browser.press(&edit.with("not_found", "ftp://a.example"));
    assert_shows(error_of(refused.html(400), "not_found"), "not accepted");
    program.patch("/api/domains/go.example", json!({"root_url": "newer.example"})).json(200);
    browser.press(&edit.with("not_found", "lost.example")).next();
    let clash = browser.press(&edit.with("root_url", "mine.example"));
    assert_shows(error_of(clash.html(409), "root_url"), "https://newer.example/");
    browser.press(&Form::within(clash.text(), "Save")).next();
    let domain = program.get("/api/domains").json(200)["domains"][0].take();
    assert_eq!(
        [&domain["root_url"], &domain["not_found"]],
        ["https://mine.example/", "https://lost.example/"]
    );

    program.create(json!({"url": "main.example", "code": "sale"}));
    let new = browser.form("/admin/new", "<option>go.example</option>");
    let made =
        browser.press(&new.with("url", PLACE).with("code", "sale").with("domain", "go.example"));
    assert_shows(&browser.page(made.next()), "<option selected>go.example</option>");
    browser.press(&browser.form(made.next(), "Save changes").with("title", "Theirs")).next();
    assert_eq!(program.get("/api/links/sale?domain=go.example").json(200)["title"], "Theirs");
    let list = browser.page("/admin/links?domain=go.example");
    assert_shows(&list, "href=\"/admin/new?domain=go.example\"");
    assert_shows(&browser.page("/admin/new?domain=go.example"), "<option selected>go.example<");
    let row = between(&list, "<th scope=\"row\"><a href=\"", "\"")[0].replace("&amp;", "&");
    assert_shows(&browser.page(&row), "Theirs");

    let remove = browser.form("/admin/domain/remove?host=go.example", "Delete its 1 link");
    assert_shows(browser.press(&remove).html(409), "still has 1 link");
    program.create(json!({"url": PLACE, "domain": "go.example"}));
    assert_shows(browser.press(&remove.with("delete_links", "1")).html(409), "gained links");
    let removed = browser.press(&remove.with("delete_links", "2"));
    assert_shows(&browser.page(removed.next()), "its 2 links are deleted");
    program.get("/api/links/sale").json(200);
}

#[test]
fn a_visitor_previews_and_reports_the_link_of_the_domain_that_they_are_on() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    program.post("/api/domains", json!({"host": "go.example"})).json(201);
    program.create(json!({"url": "main.example", "code": "sale"}));
    program.create(json!({"url": PLACE, "code": "sale", "domain": "go.example"}));
    let visitor = site.browser().with("Host", "go.example").with("Origin", "https://go.example");
    let preview = visitor.page("/sale+");
    assert!(
        preview.contains(PLACE) && !preview.contains("sho.rt") && !preview.contains("main.example")
    );
    assert_shows(
        &visitor.page(visitor.press(&visitor.form("/sale+", "Send report")).next()),
        "Thank you",
    );
    assert!(!visitor.get("/nothing").html(404).contains("front page"));
    browser.press(&browser.form("/admin/abuse", "Take down go.example/sale")).next();
    assert_eq!([visitor.get("/sale").status, site.visitor().get("/sale").status], [410, 302]);
    assert!(!browser.with("Host", "go.example").is_signed_in());
}
