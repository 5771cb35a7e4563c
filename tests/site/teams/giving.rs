//! Links that change hands.

use serde_json::json;

use super::people::codes;
use crate::pages::browser::{Form, PLACE, assert_shows, error_of};
use crate::support::{NO_LIMITS, PUBLIC, Site};

#[test]
fn only_an_admin_sets_an_owner_and_only_one_that_exists() {
    let site = Site::of_company();
    let (root, ada, bob) = (site.admin(), site.user("ada"), site.person("bob"));
    let editor = site.holder_of(&site.secret(json!({"name": "ed", "role": "editor"})));
    root.create(json!({"url": PLACE, "code": "x", "owner": "ada"}));
    for client in [&ada, &editor, &bob] {
        let link = json!({"url": PLACE, "owner": "ada"});
        client.post("/api/shorten", link).refused(403, "forbidden");
    }
    for (client, owner) in [(&ada, json!("bob")), (&editor, json!("ed")), (&editor, json!(null))] {
        client.patch("/api/links/x", json!({"owner": owner})).refused(403, "forbidden");
    }
    assert_eq!(editor.patch("/api/links/x", json!({"title": "t"})).json(200)["owner"], "ada");
    assert_eq!(root.patch("/api/links/x", json!({"owner": "BOB"})).json(200)["owner"], "bob");
    assert_eq!((codes(&ada), codes(&bob)), (vec![], vec![json!("x")]));
    assert_eq!(root.delete("/api/keys/ada").status, 204);
    for owner in ["ada", "nobody"] {
        root.patch("/api/links/x", json!({"owner": owner})).refused(400, "invalid_request");
    }
    assert!(root.patch("/api/links/x", json!({"owner": null})).json(200)["owner"].is_null());
}

#[test]
fn a_strangers_link_that_gets_an_owner_no_longer_ends_for_being_unused() {
    let site = Site::with(&format!("anonymous_unused_expires_in = '1d'\n{PUBLIC}{NO_LIMITS}"));
    site.visitor().post("/api/shorten", json!({"url": PLACE, "owner": "root"})).json(403);
    let code = site.visitor().create(json!({"url": PLACE}));
    site.admin().patch(&format!("/api/links/{code}"), json!({"owner": "root"})).json(200);
    site.clock.advance(std::time::Duration::from_secs(2 * 86_400));
    assert_eq!(site.visitor().get(&format!("/{code}")).status, 302);
}

#[test]
fn all_links_of_a_revoked_key_go_to_another_with_their_clicks_and_stay_there() {
    let mut site = Site::open();
    let [root, bob] = [("root", true), ("bob", false)]
        .map(|(name, admin)| site.secret(json!({"name": name, "admin": admin})));
    let (admin, ada) = (site.holder_of(&root), site.user("ada"));
    // Both have shortened the same bare URL.
    let [hers, his] = [&ada, &site.holder_of(&bob)].map(|it| it.create(json!({"url": PLACE})));
    let row = |n| json!({"url": PLACE, "code": format!("n{n}"), "owner": "ada", "clicks": 7});
    for rows in (0..5000).map(row).collect::<Vec<_>>().chunks(500) {
        admin.post("/api/import", json!({"links": rows})).json(200);
    }
    admin.create(json!({"url": PLACE, "code": "roots"}));
    assert_eq!(admin.delete("/api/keys/ada").status, 204);
    let give = |dry_run| admin.post("/api/keys/ada/give", json!({"to": "bob", "dry_run": dry_run}));
    let counts = [true, false, false].map(|dry_run| give(dry_run).json(200)["count"].take());
    assert_eq!(counts, [5001, 5001, 0]);
    admin.post("/api/keys/eve/give", json!({"to": "bob"})).refused(404, "not_found");
    site.restart();
    let bob = site.holder_of(&bob);
    assert_eq!(bob.get("/api/links?count=true").json(200)["total"], 5002);
    assert_eq!(bob.get("/api/links/n4999").json(200)["clicks"], 7);
    let again = bob.shorten(PLACE).json(200)["code"].take();
    assert!(again == hers || again == his);
    for code in [hers, his] {
        assert_eq!(bob.delete(&format!("/api/links/{code}")).status, 204);
    }
}

#[test]
fn the_dashboard_gives_one_link_by_its_form_and_all_after_their_count() {
    let site = Site::open();
    let ((admin, _), (member, ada)) = (site.member("root", true), site.member("ada", false));
    let bob = site.user("bob");
    for code in ["a", "b", "c"] {
        ada.create(json!({"url": PLACE, "code": code}));
    }
    assert!(!member.page("/admin/link?code=a").contains("name=\"owner\""));
    let own = member.form("/admin/link?code=a", "Save changes");
    assert_shows(&member.page(member.press(&own.with("title", "t")).next()), "by <bdi>ada<");
    assert_eq!(member.press(&own.with("owner", "bob")).status, 403);
    let form = admin.form("/admin/link?code=a", "Save changes");
    assert_shows(error_of(admin.press(&form.with("owner", "eve")).html(400), "owner"), "a key");
    admin.press(&form.with("owner", "bob")).next();
    assert_eq!(codes(&bob), ["a"]);

    assert_shows(&admin.page("/admin/links?owner=ada"), "/admin/keys/give?name=ada");
    assert_shows(error_of(admin.get("/admin/keys/give?name=ada&to=eve").html(400), "to"), "a key");
    let form = Form::within(&admin.page("/admin/keys/give?name=ada&to=bob"), "Give 2 links");
    assert_eq!(codes(&ada).len(), 2);
    assert_shows(&admin.page(admin.press(&form).next()), "2 links went to bob.");
    assert_eq!(codes(&bob).len(), 3);
}
