//! A form acts once, on what its page showed, and outlives its session.

use std::time::Duration;

use serde_json::{Value, json};

use super::browser::{Form, PLACE, assert_shows, between, error_of};
use crate::support::{Client, Reply, Site};

const TWO_WEEKS: Duration = Duration::from_hours(14 * 24 + 1);

/// Three clicks at once, and a late one.
fn hammer(browser: &Client, form: &Form) -> Vec<Reply> {
    let mut replies: Vec<_> = std::thread::scope(|scope| {
        let clicks = [(); 3].map(|()| scope.spawn(|| browser.press(form)));
        clicks.map(|click| click.join().unwrap()).into()
    });
    replies.push(browser.press(form));
    replies
}

/// Where every click leads.
#[track_caller]
fn one_result(browser: &Client, form: &Form) -> String {
    let replies = hammer(browser, form);
    assert!(replies.iter().all(|reply| reply.next() == replies[0].next()));
    replies[0].next().into()
}

#[track_caller]
fn secret_in(reply: &Reply) -> &str {
    between(reply.html(200), "<pre class=\"secret\">", "<")[0]
}

fn links(program: &Client) -> Vec<Value> {
    program.get("/api/links").json(200)["links"].as_array().unwrap().clone()
}

#[test]
fn many_clicks_on_shorten_create_or_delete_have_one_result() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    let shorten = site.browser().form("/", "Shorten").with("url", PLACE);
    assert_shows(&site.browser().page(&one_result(&site.browser(), &shorten)), "is ready");
    let create = browser.form("/admin/new", "Shorten").with("url", PLACE).with("code", "menu");
    assert_shows(&browser.page(&one_result(&browser, &create)), "is ready");
    assert_eq!(links(&program).len(), 2);
    let delete = browser.form("/admin/link/delete?code=menu", "Delete the link");
    assert_shows(&browser.page(&one_result(&browser, &delete)), "is deleted");
    assert_eq!(links(&program).len(), 1);
}

#[test]
fn another_address_a_new_page_or_a_later_minute_is_a_new_wish() {
    let site = Site::open();
    let browser = site.browser();
    let form = browser.form("/", "Shorten").with("url", PLACE);
    browser.press(&form).next();
    browser.press(&form.with("url", "example.org")).next();
    browser.press(&browser.form("/", "Shorten").with("url", PLACE)).next();
    site.clock.advance(Duration::from_mins(1));
    browser.press(&form).next();
    assert_eq!(links(&site.admin()).len(), 4);
}

#[test]
fn a_form_acts_again_once_its_session_has_done_something_else() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    let (other, _) = site.member("ada", false);
    program.create(json!({"url": PLACE, "code": "menu"}));
    let state = || program.get("/api/links/menu").json(200)["state"].clone();
    let take_down = browser.form("/admin/link?code=menu", "Take down");
    browser.press(&take_down).next();
    browser.press(&browser.form("/admin/link?code=menu", ">Restore<").with("undo", "true")).next();
    assert_eq!(state(), "active");
    // The Back button brings the first page back as it was.
    browser.press(&take_down).next();
    assert_eq!(state(), "blocked");

    let create = browser.form("/admin/new", "Shorten").with("url", "example.org").with("code", "a");
    browser.press(&create).next();
    other.press(&other.form("/admin/new", "Shorten").with("url", "example.net")).next();
    assert_shows(&browser.page(browser.press(&create).next()), "is ready");
}

#[test]
fn many_clicks_on_the_sign_in_that_holds_a_rotation_of_that_key_show_its_secret() {
    let site = Site::open();
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let browser = site.browser_after(&site.sign_in(&secret));
    let rotate = browser.form("/admin/keys/rotate?name=root", "Rotate the key");
    site.clock.advance(TWO_WEEKS);
    let held = Form::within(browser.press(&rotate).html(401), "Your session has ended");
    let replies = hammer(&browser, &held.with("key", &secret));
    assert!(replies.iter().all(|reply| secret_in(reply) == secret_in(&replies[0])));
    assert!(site.browser_after(&replies[3]).is_signed_in());
    site.holder_of(secret_in(&replies[0])).get("/api/links").json(200);
    browser.press(&held.with("key", "linklet_guess")).html(401);
}

#[test]
fn many_clicks_spend_one_use_of_a_link_and_send_one_report() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": PLACE, "code": "ticket", "max_clicks": 1}));
    let browser = site.browser().with("User-Agent", "Slackbot 1.0");
    one_result(&browser, &browser.form("/ticket+", "Send report").with("reason", "spam"));
    assert_eq!(admin.get("/api/reports").json(200)["reports"][0]["count"], 1);
    let [button, later] = [(); 2].map(|()| browser.form("/ticket", "Open the link"));
    assert_eq!(one_result(&browser, &button), PLACE);
    browser.press(&later).html(410);
}

#[test]
fn many_clicks_on_create_key_or_rotate_all_show_the_one_secret() {
    let site = Site::open();
    let (browser, _) = site.member("root", true);
    let create = browser.form("/admin/keys", "Create key").with("name", "ada");
    let rotate = browser.form("/admin/keys/rotate?name=root", "Rotate the key");
    for form in [&create, &rotate] {
        let replies = hammer(&browser, form);
        assert!(replies.iter().all(|reply| secret_in(reply) == secret_in(&replies[0])));
        site.holder_of(secret_in(&replies[0])).get("/api/links").json(200);
        if form.action == rotate.action {
            assert!(replies.iter().all(|reply| site.browser_after(reply).is_signed_in()));
        }
        assert!(!site.browser().press(form).text().contains(secret_in(&replies[0])));
    }
    // That cookie has ended with the rotation.
    assert!(!browser.press(&create).text().contains("class=\"secret\""));
}

#[test]
fn an_older_tab_saves_only_what_was_changed_in_it_and_shows_a_real_clash() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    program.create(json!({"url": PLACE, "code": "menu", "title": "Old", "tags": ["a"]}));
    let older = browser.form("/admin/link?code=menu", "Save changes");
    let newer = json!({"url": "https://example.org/", "code": "card", "forward_query": true});
    program.patch("/api/links/menu", newer).json(200);
    program.create(json!({"url": PLACE, "code": "menu", "title": "Heir"}));
    let fields = |code| {
        let link = program.get(&format!("/api/links/{code}")).json(200);
        json!([link["url"], link["title"], link["tags"], link["forward_query"]])
    };
    browser.press(&older.with("title", "New")).next();
    assert_eq!(fields("card"), json!(["https://example.org/", "New", ["a"], true]));
    assert_eq!(fields("menu"), json!([PLACE, "Heir", [], false]));

    let clash = browser.press(&older.with("url", "https://example.net/").with("tags", "b"));
    assert_shows(error_of(clash.html(409), "url"), "changed to “https://example.org/”");
    assert_eq!(fields("card"), json!(["https://example.org/", "New", ["a"], true]));
    browser.press(&Form::within(clash.text(), "Save changes")).next();
    assert_eq!(fields("card"), json!(["https://example.net/", "New", ["b"], true]));
    // The same change in both tabs is no clash.
    browser.press(&older.with("tags", "b")).next();

    program.delete("/api/links/card");
    let orphan = browser.press(&older.with("title", "Typed"));
    assert_eq!(Form::within(orphan.html(409), "New link</h1>").value("title"), "Typed");
    assert_eq!(fields("menu"), json!([PLACE, "Heir", [], false]));
}

#[test]
fn a_confirmation_is_refused_once_its_code_or_name_has_passed_on() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    program.create(json!({"url": PLACE, "code": "menu"}));
    site.user("ada");
    let forms = [
        browser.form("/admin/link/delete?code=menu", "Delete the link"),
        browser.form("/admin/link?code=menu", "Take down"),
        browser.form("/admin/keys/rotate?name=ada", "Rotate the key"),
        browser.form("/admin/keys/revoke?name=ada", "Revoke the key"),
    ];
    program.delete("/api/links/menu");
    program.delete("/api/keys/ada");
    let heir = site.user("ada");
    heir.create(json!({"url": "example.org", "code": "menu"}));
    for form in forms {
        assert_shows(browser.press(&form).html(409), "has passed to another");
    }
    assert_eq!(heir.get("/api/links/menu").json(200)["state"], "active");
}

#[test]
fn a_form_sent_after_its_session_goes_ahead_at_the_sign_in() {
    let site = Site::open();
    let secret = site.secret(json!({"name": "ada"}));
    let (browser, program) = (site.browser_after(&site.sign_in(&secret)), site.holder_of(&secret));
    let title = "\"Tom\" & <Jerry>";
    let forms = [
        browser.form("/admin/new", "Shorten").with("url", PLACE).with("title", title),
        browser.form("/", "Shorten").with("url", "example.org"),
    ];
    site.clock.advance(TWO_WEEKS);
    for (made, form) in forms.iter().enumerate() {
        let held = Form::within(browser.press(form).html(401), "Your session has ended");
        let wrong = browser.press(&held.with("key", "linklet_guess"));
        assert!(!error_of(wrong.html(401), "key").is_empty() && !wrong.text().contains("_guess"));
        assert_eq!(links(&program).len(), made);
        let held = Form::within(wrong.text(), "Your session has ended").with("key", &secret);
        let reply = browser.press(&held);
        // The second click comes with the first one's cookie.
        let again = site.browser_after(&reply).press(&held);
        assert_eq!(again.next(), reply.next());
        assert_shows(&site.browser_after(&again).page(reply.next()), "is ready");
    }
    assert_eq!(
        links(&program).iter().map(|link| &link["title"]).collect::<Vec<_>>(),
        [&Value::Null, &json!(title)]
    );
}

#[test]
fn the_front_page_makes_a_link_without_an_owner_only_when_asked_to() {
    let site = Site::open();
    let (browser, _) = site.member("ada", false);
    let form = browser.form("/", "Shorten").with("url", PLACE);
    browser.submit("/admin/sign-out", &[]).next();
    let refusal = browser.press(&form);
    let held = Form::within(refusal.html(401), "Shorten without a key");
    // A password manager has filled in the key, whose end may be why the session ended.
    let button = between(refusal.text(), "<button name=\"", "\" value=\"\"")[0];
    browser.press(&held.with("key", "linklet_stale").and(button, "")).next();
    assert_eq!(
        links(&site.admin()).iter().map(|link| &link["owner"]).collect::<Vec<_>>(),
        [&Value::Null]
    );
}
