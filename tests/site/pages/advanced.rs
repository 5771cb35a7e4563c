//! The fields that the form folds away.

use serde_json::json;

use super::browser::{Form, PLACE, assert_shows, error_of};
use crate::support::Site;

const PASSWORD: &str = "correct-horse";

#[test]
fn they_are_folded_until_a_link_has_one_and_outlive_an_edit_of_the_rest() {
    let site = Site::open();
    let (browser, api) = site.member("ada", false);
    assert_shows(&browser.page("/admin/new"), "<details class=\"advanced\">");
    let mut form = browser.form("/admin/new", "Shorten");
    for (name, value) in [
        ("url", PLACE),
        ("code", "app"),
        ("starts_at", "2031-04-01T09:30"),
        ("forward_path", "true"),
        ("password", PASSWORD),
        ("rule-2-device", "ios"),
        ("rule-2-query", "a=\"1\""),
        ("rule-2-url", "apps.example"),
    ] {
        form = form.with(name, value);
    }
    let page = browser.page(browser.press(&form).next());
    assert_shows(&page, "<details class=\"advanced\" open>");
    assert_shows(&page, "<option selected>ios</option>");
    let advanced = || {
        let link = api.get("/api/links/app").json(200);
        json!([link["starts_at"], link["forward_path"], link["has_password"], link["rules"]])
    };
    let rules = [json!({"url": "https://apps.example/", "device": "ios", "query": "a=\"1\""})];
    let set = json!(["2031-04-01T09:30:00Z", true, true, rules]);
    assert_eq!(advanced(), set);
    assert_eq!(browser.get("/-/qr.svg?code=app").status, 200, "posters are printed early");

    let edit = Form::within(&page, "Save changes").with("rule-1-device", "ios");
    browser.press(&edit.with("title", "App")).next();
    assert_eq!(advanced(), set);
    let cleared = ["starts_at", "forward_path", "rule-1-device", "rule-1-query", "rule-1-url"];
    let edit = cleared.iter().fold(edit, |form, name| form.with(name, ""));
    browser.press(&edit.with("remove_password", "true")).next();
    assert_eq!(advanced(), json!([null, false, false, []]));
}

#[test]
fn a_refused_form_keeps_its_rules_and_asks_for_its_password_again() {
    let site = Site::open();
    let (browser, _) = site.member("ada", false);
    let form = browser.form("/admin/new", "Shorten").with("url", PLACE).with("password", PASSWORD);
    let reply = browser.press(&form.with("rule-1-language", "german").with("rule-1-url", PLACE));
    let page = reply.html(400);
    assert_shows(error_of(page, "rules"), "Rule 1: the language must be");
    assert_shows(page, "value=\"german\"");
    assert_shows(page, "autocomplete=\"new-password\" required");
    assert!(!page.contains(PASSWORD));
}

#[test]
fn a_held_form_asks_for_its_password_again() {
    let site = Site::open();
    let (browser, _) = site.member("ada", false);
    let form = browser.form("/admin/new", "Shorten").with("url", PLACE);
    let held = site.browser().press(&form.with("password", PASSWORD));
    assert!(!held.html(401).contains(PASSWORD));
    assert_shows(held.text(), "name=\"password\" type=\"password\" required");
    assert!(!site.browser().press(&form).html(401).contains("name=\"password\""));
}

#[test]
fn the_same_page_can_set_another_password_and_its_marks_tell_nothing_of_either() {
    let site = Site::open();
    let (browser, api) = site.member("ada", false);
    api.create(json!({"url": PLACE, "code": "a"}));
    let form = browser.form("/admin/link?code=a", "Save changes");
    for password in [PASSWORD, "another"] {
        browser.press(&form.with("password", password)).next();
        assert_eq!(site.visitor().submit("/a", &[("password", password)]).next(), PLACE);
        assert_eq!(
            browser.form("/admin/link?code=a", "Save changes").value("was"),
            form.value("was")
        );
    }
}

#[test]
fn a_page_from_before_an_upgrade_saves_what_was_typed_and_leaves_the_inputs_that_it_lacks() {
    let site = Site::open();
    let (browser, api) = site.member("ada", false);
    api.create(json!({"url": PLACE, "code": "a"}));
    let form = browser.form("/admin/link?code=a", "Save changes");
    api.patch("/api/links/a", json!({"forward_path": true, "max_clicks": 5})).json(200);
    let marks = form.value("was");
    let shared = marks.split('.').filter(|mark| !mark.starts_with("forward_path-"));
    let older = Vec::from_iter(shared.rev().chain(["retired-0"])).join(".");
    browser.press(&form.with("was", &older).with("title", "Typed")).next();
    let link = api.get("/api/links/a").json(200);
    assert_eq!(
        json!([link["title"], link["forward_path"], link["max_clicks"]]),
        json!(["Typed", true, 5])
    );

    browser.press(&form.with("was", "0.1f.0").with("title", "Unnamed")).next();
    assert_eq!(api.get("/api/links/a").json(200)["title"], "Unnamed");
}
