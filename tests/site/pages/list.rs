//! The list of links: its pages, its filter, and what is done to several links at once.

use serde_json::{Value, json};

use super::browser::{PLACE, assert_shows, between, error_of};
use crate::support::{Client, PUBLIC, Reply, Site};

fn codes(page: &str) -> Vec<&str> {
    between(page, "aria-label=\"Select ", "\"")
}

fn count(page: &str) -> &str {
    between(page, "id=\"count\">", "<")[0]
}

/// What the banner says, if there is one.
fn said(page: &str) -> Option<&str> {
    between(page, "<span role=\"status\">", "<").pop()
}

fn unescaped(text: &str) -> String {
    text.replace("&#38;", "&").replace("&amp;", "&")
}

/// The first address in `page` that begins with `start`.
#[track_caller]
fn address(page: &str, start: &str) -> String {
    format!("{start}{}", unescaped(between(page, &format!("href=\"{start}"), "\"")[0]))
}

fn neighbour(page: &str, relation: &str) -> Option<String> {
    let query = between(page, &format!("rel=\"{relation}\" href=\""), "\"").pop()?;
    Some(format!("/admin/links{}", unescaped(query)))
}

/// Where the list's button for `deed` leads once these codes are ticked.
fn selecting(page: &str, deed: &str, wanted: &[&str]) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for list in between(page, "name=\"list\" value=\"", "\"") {
        query.append_pair("list", &unescaped(list));
    }
    for (id, code) in between(page, "name=\"link\" value=\"", "\"").into_iter().zip(codes(page)) {
        if wanted.contains(&code) {
            query.append_pair("link", id);
        }
    }
    format!("/admin/links/{deed}?{}", query.finish())
}

/// A page that asks about selected links.
struct Question {
    path: String,
    page: String,
}

impl Question {
    fn open(browser: &Client, list: &str, deed: &str, codes: &[&str]) -> Self {
        let path = selecting(&browser.page(list), deed, codes);
        Self { page: browser.page(&path), path }
    }

    fn answer(&self, browser: &Client, typed: &[(&str, &str)]) -> Reply {
        let hidden = between(&self.page, "<input type=\"hidden\" name=\"", "\">");
        let hidden = hidden.iter().map(|field| field.split_once("\" value=\"").unwrap());
        browser.submit(&self.path, &hidden.chain(typed.iter().copied()).collect::<Vec<_>>())
    }

    /// The list that an accepted answer leads to.
    #[track_caller]
    fn outcome(&self, browser: &Client, typed: &[(&str, &str)]) -> String {
        browser.page(self.answer(browser, typed).next())
    }
}

fn make(program: &Client, code: &str, tags: &[&str]) {
    program.create(json!({"url": format!("{PLACE}/{code}"), "code": code, "tags": tags}));
}

fn tags_of(program: &Client, code: &str) -> Value {
    program.get(&format!("/api/links/{code}")).json(200)["tags"].take()
}

#[test]
fn paging_either_way_keeps_its_filters_and_count_and_skips_no_link_however_long() {
    let site = Site::open();
    let (browser, program) = site.member("root", true);
    let mut expected = Vec::new();
    for number in 0..70 {
        let code = format!("c{number}");
        let long_tags =
            ["語", "字", "文"].map(|letter| letter.repeat(if number < 30 { 64 } else { 1 }));
        let title = if number % 7 == 0 { "other" } else { "a&b" };
        let url = format!("{PLACE}/{}", "x".repeat(if number < 9 { 20_000 } else { 1 }));
        program.create(json!({"url": url, "code": code, "title": title, "tags": long_tags}));
        expected.extend((title != "other").then_some(code));
    }
    expected.reverse();
    let mut path = "/admin/links?q=a%26b&state=active".to_owned();
    for relation in ["next", "prev"] {
        let mut seen = 0;
        loop {
            let page = browser.page(&path);
            assert!(page.len() < 32_000, "{} bytes", page.len());
            let shown = codes(&page).len();
            let skipped = if relation == "next" { seen } else { 60 - seen - shown };
            assert_eq!(codes(&page), expected[skipped..skipped + shown]);
            assert!(count(&page).starts_with(&(skipped + 1).to_string()), "{}", count(&page));
            assert!(count(&page).ends_with(&format!("{} of 60 links", skipped + shown)));
            seen += shown;
            let Some(beside) = neighbour(&page, relation) else { break };
            path = beside;
        }
        assert_eq!(seen, 60);
    }
}

#[test]
fn the_filter_and_the_page_last_through_an_edit_a_delete_and_an_export() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    make(&program, "plain", &[]);
    (0..27).for_each(|number| make(&program, &format!("c{number}"), &["R&D"]));
    let first = browser.page("/admin/links?tag=r%26d");
    assert_eq!(count(&first), "1–25 of 27 links");
    let second = browser.page(&neighbour(&first, "next").unwrap());
    let export = browser.get(&address(&second, "/admin/export?format=jsonl"));
    assert!(export.text().lines().count() == 27 && !export.text().contains("plain"));

    let delete_first_of = |list: &str| {
        let path = address(list, "/admin/link?code=");
        let form = [("url", "example.org"), ("code", codes(list)[0]), ("tags", "R&D")];
        let edited = browser.submit_and_follow(&path, &form);
        let path = address(&edited, "/admin/link/delete?");
        Question { page: browser.page(&path), path }.outcome(&browser, &[])
    };
    let after = delete_first_of(&second);
    assert_eq!((codes(&after), count(&after)), (vec!["c0"], "26 of 26 links"));
    // Its page is empty now, so the one before is shown.
    let after = delete_first_of(&after);
    assert_eq!((said(&after), count(&after)), (Some("The link is deleted."), "25 links"));
}

#[test]
fn selected_links_are_counted_and_then_deleted() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    make(&program, "plain", &[]);
    ["a", "b", "c"].iter().for_each(|code| make(&program, code, &["old"]));
    site.visitor().get("/a");
    let list = "/admin/links?tag=old";
    assert_eq!(browser.page(&format!("{list}&selected=true")).matches(" checked>").count(), 3);
    let none = browser.page(browser.get(&selecting(&browser.page(list), "delete", &[])).next());
    assert_shows(said(&none).unwrap(), "No link is selected");

    let question = Question::open(&browser, list, "delete", &["a", "c"]);
    assert_shows(&question.page, "<h1>Delete 2 links?</h1>");
    assert_shows(&question.page, "1 click in all");
    assert_eq!(codes(&browser.page(list)), ["c", "b", "a"]);
    let after = question.outcome(&browser, &[]);
    assert_eq!((said(&after), codes(&after)), (Some("Deleted 2 links."), vec!["b"]));
    assert_eq!(said(&browser.page("/admin/links?said=Deleted+2+links.")), None);
}

#[test]
fn a_code_that_has_passed_to_another_link_is_not_deleted() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    let all = ["passed", "renamed", "gone", "blocked", "doomed"];
    all.iter().for_each(|code| make(&program, code, &[]));
    let of_one = Question::open(&browser, "/admin/links", "delete", &["passed"]);
    let of_all = Question::open(&browser, "/admin/links", "delete", &all);
    program.delete("/api/links/passed");
    make(&program, "passed", &[]);
    program.patch("/api/links/renamed", json!({"code": "new"})).json(200);
    program.delete("/api/links/gone");
    site.admin().post("/api/takedowns", json!({"code": "blocked"})).json(200);

    assert_shows(of_one.answer(&browser, &[]).html(409), "Nothing was deleted");
    let after = of_all.outcome(&browser, &[]);
    assert_eq!(codes(&after), ["passed", "blocked", "new"]);
    assert_eq!(
        said(&after).unwrap(),
        "Deleted 1 link. 1 link had gone already. Left 2 links alone: the code has changed, or \
         passed to another link. Left 1 link alone: only an admin can change or delete a blocked link."
    );
}

#[test]
fn anothers_links_can_be_neither_seen_nor_changed_by_their_ids() {
    let site = Site::open();
    let ((ada, program), (bob, _)) = (site.member("ada", false), site.member("bob", false));
    make(&program, "hers", &[]);
    for deed in ["delete", "tag"] {
        let path = format!("/admin/links/{deed}?link=1");
        assert_shows(&ada.page(&path), "1:hers");
        assert!(!bob.page(bob.get(&path).next()).contains("hers"));
        let after = bob.submit_and_follow(&path, &[("link", "1:hers"), ("tags", "his")]);
        assert!(said(&after).unwrap().starts_with("No link was"));
    }
    assert_eq!(tags_of(&program, "hers"), json!([]));
    let many: String = (0..26).map(|id| format!("&link={id}")).collect();
    assert_shows(ada.get(&format!("/admin/links/delete?{many}")).html(400), "at most 25");
    ada.submit("/admin/links/delete", &[("link", "hers")]).html(400);
}

#[test]
fn selected_links_gain_and_lose_tags_and_keep_their_others() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    let sixteen: Vec<_> = ('a'..='p').map(String::from).collect();
    make(&program, "full", &sixteen.iter().map(String::as_str).collect::<Vec<_>>());
    make(&program, "has", &["PRINT"]);
    make(&program, "other", &["web"]);
    let bare = program.create(json!({"url": PLACE}));
    let picked = ["full", "has", "other", &bare];
    let question = Question::open(&browser, "/admin/links", "tag", &picked);
    for (typed, error) in [(" , ", "Type a tag"), (&"x".repeat(65), "at most 64")] {
        let reply = question.answer(&browser, &[("tags", typed)]);
        assert_shows(error_of(reply.html(400), "tags"), error);
        assert_shows(reply.text(), &format!("value=\"{typed}\""));
        assert_shows(reply.text(), "<h1>Tag 4 links</h1>");
    }
    assert_eq!(
        said(&question.outcome(&browser, &[("tags", "print, Print")])).unwrap(),
        "Tagged 2 links with “print, Print”. 1 link already had “print, Print”. Left 1 link alone: \
         a link has at most 16 tags."
    );
    assert_eq!(tags_of(&program, "other"), json!(["web", "print"]));
    assert_eq!(tags_of(&program, "has"), json!(["PRINT"]));
    assert_ne!(program.create(json!({"url": PLACE})), bare);

    assert_eq!(
        said(&question.outcome(&browser, &[("tags", "print"), ("remove", "true")])).unwrap(),
        "Removed “print” from 3 links. 1 link didn’t have “print”."
    );
    assert_eq!([tags_of(&program, "other"), tags_of(&program, "has")], [json!(["web"]), json!([])]);
}

#[test]
fn tagging_stops_at_the_keys_limit_and_says_how_far_it_got() {
    let site = Site::with(&format!("{PUBLIC}[limits]\ntiers.standard.bytes_per_day = '100B'"));
    let (browser, program) = site.member("ada", false);
    let all = ["a", "b", "c", "d"];
    let rows = all.map(|code| json!({"url": PLACE, "code": code, "owner": "ada"}));
    site.admin().post("/api/import", json!({"links": rows})).json(200);
    let question = Question::open(&browser, "/admin/links", "tag", &all);
    let after = question.outcome(&browser, &[("tags", &"x".repeat(60))]);
    assert_shows(said(&after).unwrap(), "Tagged 2 links");
    assert_shows(said(&after).unwrap(), "Left 2 links alone: today");
    assert_eq!(all.iter().filter(|code| tags_of(&program, code) != json!([])).count(), 2);
    assert_shows(
        error_of(question.answer(&browser, &[("tags", "y")]).html(429), "tags"),
        "too long",
    );
}

#[test]
fn a_banned_address_cannot_tag() {
    let site = Site::open();
    let (browser, program) = site.member("ada", false);
    make(&program, "menu", &["old"]);
    let question = Question::open(&browser, "/admin/links", "tag", &["menu"]);
    site.admin().post("/api/bans", json!({"range": "203.0.113.9"})).json(201);
    question.answer(&browser.with("X-Forwarded-For", "203.0.113.9"), &[("tags", "new")]).html(403);
    assert_eq!(tags_of(&program, "menu"), json!(["old"]));
}
