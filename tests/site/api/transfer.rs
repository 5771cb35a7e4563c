use serde_json::{Value, json};

use crate::support::{Client, Site};

fn export(admin: &Client) -> Vec<Value> {
    admin
        .get("/api/export")
        .text()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn an_export_imports_as_the_same_links_with_their_owners() {
    let (old, new) = (Site::open(), Site::open());
    let (old_admin, new_admin) = (old.admin(), new.admin());
    old.user("ada").create(json!({
        "url": "a.example", "code": "é/1", "title": "=1\n2", "tags": ["x,y"], "max_clicks": 9,
        "expires_in": "1d", "forward_query": true,
    }));
    old.visitor().get("/%C3%A9/1");
    let flagged = (0..6).map(|n| old.visitor().create(json!({"url": format!("usps-{n}.example")})));
    old_admin.post("/api/takedowns", json!({"code": flagged.collect::<Vec<_>>()[0]}));
    let links = export(&old_admin);
    assert_eq!((links.len(), &links[6]["flagged"]), (7, &json!(true)));

    let report = new_admin.post("/api/import", json!({"links": links})).json(200);
    assert_eq!(
        report,
        json!({"imported": 7, "unchanged": 0, "refused": [], "keys_created": ["ada"], "domains_not_added": []})
    );
    assert_eq!(export(&new_admin), links);
    let key = new_admin.post("/api/keys/ada/rotate", json!({})).json(200);
    assert_eq!(
        new.holder_of(key["key"].as_str().unwrap()).get("/api/links/%C3%A9%2F1").status,
        200
    );
}

#[test]
fn an_import_reports_each_bad_row_and_a_second_one_changes_nothing() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": "mine.example", "code": "taken"}));
    let rows = json!([
        {"url": "a.example", "code": "ab"},
        {"url": "b.example", "code": "AB"},
        {"url": "c.example", "code": "taken"},
        {"url": "javascript:1"},
        {"url": "d.example", "title": "no code"},
        {"url": "e.example", "created_at": "yesterday"},
    ]);
    for (dry_run, imported, links) in [(true, 3, 1), (false, 3, 4), (true, 0, 4), (false, 0, 4)] {
        let report =
            admin.post("/api/import", json!({"links": rows, "dry_run": dry_run})).json(200);
        assert_eq!(
            (&report["imported"], &report["unchanged"]),
            (&json!(imported), &json!(3 - imported))
        );
        let refused = report["refused"].as_array().unwrap().iter();
        let refused: Value = refused.map(|row| json!([row["index"], row["error"]])).collect();
        assert_eq!(refused, json!([[2, "code_taken"], [3, "invalid_url"], [5, "invalid_request"]]));
        assert_eq!(export(&admin).len(), links);
    }
    let leads_to = |path| site.visitor().get(path).header("location").unwrap().to_owned();
    assert_eq!(
        ["/ab", "/AB", "/taken"].map(leads_to),
        ["a", "b", "mine"].map(|host| format!("https://{host}.example/"))
    );
    let too_many = json!({"links": vec![json!({"url": ""}); 501]});
    assert!(admin.post("/api/import", too_many).refused(400, "invalid_request").contains("500"));
}

#[test]
fn a_row_without_a_code_is_imported_once_whatever_its_fields() {
    let site = Site::open();
    let admin = site.admin();
    let hash = format!("$pbkdf2-sha256$i=9${}A${}A", "+".repeat(21), "/".repeat(42));
    let rows = json!([
        {"url": "a.example"},
        {"url": "a.example", "forward_path": true},
        {"url": "a.example", "forward_path": true, "owner": "ada"},
        {"url": "a.example", "starts_at": "2040-01-01T00:00:00Z"},
        {"url": "a.example", "password_hash": hash},
        {"url": "a.example", "rules": [{"device": "ios", "url": "b.example"}]},
        {"url": "a.example", "rules": [{"device": "ios", "url": "c.example"}]},
        {"url": "d.example", "state": "blocked"},
    ]);
    for (dry_run, imported) in [(false, 8), (true, 0), (false, 0)] {
        let report =
            admin.post("/api/import", json!({"links": rows, "dry_run": dry_run})).json(200);
        assert_eq!([&report["imported"], &report["unchanged"]], [imported, 8 - imported]);
    }
    assert_eq!(export(&admin).len(), 8);
}

#[test]
fn salvage_leaves_an_owner_or_a_rule_behind_and_keeps_the_link() {
    let site = Site::open();
    let admin = site.admin();
    let rules =
        json!([{"country": "AT", "url": "b.example"}, {"device": "ios", "url": "c.example"}]);
    let rows =
        json!([{"url": "a.example", "code": "a", "owner": "a+b@example.com", "rules": rules}]);
    assert_eq!(admin.post("/api/import", json!({"links": rows})).json(200)["imported"], 0);
    let report = admin.post("/api/import", json!({"links": rows, "salvage": true})).json(200);
    let said = |at: usize| report["left_behind"][at]["message"].as_str().unwrap();
    assert!(said(0).contains("country_header") && said(1).contains("owner"), "{report}");
    let link = admin.get("/api/links/a").json(200);
    assert_eq!(link["rules"], json!([{"device": "ios", "url": "https://c.example/"}]));
    assert_eq!(link["owner"], Value::Null);
}

#[test]
fn an_imported_code_with_signs_redirects_and_beats_the_preview() {
    let site = Site::open();
    let admin = site.admin();
    let codes = ["c", "c++", "hi", "hi!", "q&a", "wiki_(film)", "50%off", "a/b+"];
    let rows = codes.iter().enumerate().map(|(number, code)| {
        json!({"code": code, "url": format!("a.example/{number}"), "forward_path": true})
    });
    admin.post("/api/import", json!({"links": rows.collect::<Vec<_>>()})).json(200);
    for (path, end) in [
        ("/c++", "1"),
        ("/C%2B%2B.", "1"),
        ("/hi.", "2"),
        ("/hi!", "3"),
        ("/HI!).", "3"),
        ("/hi!/there", "3/there"),
        ("/q&a", "4"),
        ("/wiki_(film)),", "5"),
        ("/50%off", "6"),
        ("/50%25off", "6"),
        ("/a/b+", "7"),
    ] {
        assert_eq!(site.visitor().get(path).location(302), format!("https://a.example/{end}"));
    }
    for (path, shown) in [("/c+", "a.example/0"), ("/c+++", "a.example/1")] {
        assert!(site.visitor().get(path).text().contains(shown), "{path}");
    }
    admin
        .post("/api/shorten", json!({"url": "a.example", "code": "d++"}))
        .refused(400, "invalid_code");
    let edited = admin.patch("/api/links/q%26a", json!({"code": "q&a", "title": "Q"})).json(200);
    assert_eq!(edited["title"], "Q");
}

#[test]
fn only_an_admin_or_an_import_keeps_a_user_name_and_it_hides_no_host() {
    const URL: &str = "https://guest@board.example/a";
    let site = Site::open();
    let (admin, ada) = (site.admin(), site.user("ada"));
    admin.create(json!({"url": URL, "code": "made"}));
    admin.post("/api/import", json!({"links": [{"url": URL, "code": "old", "owner": "ada"}]}));
    assert_eq!(site.visitor().get("/old").location(302), URL);
    for client in [&ada, &site.visitor()] {
        client.post("/api/shorten", json!({"url": URL})).refused(400, "invalid_url");
    }
    let rule = json!({"rules": [{"device": "ios", "url": "https://guest@other.example/"}]});
    ada.patch("/api/links/old", rule).refused(400, "invalid_url");
    assert_eq!(ada.patch("/api/links/old", json!({"url": URL, "title": "T"})).status, 200);
    for slip in ["ada@example.com", "https://example.com or ada@example.org"] {
        admin.post("/api/shorten", json!({"url": slip})).refused(400, "invalid_url");
    }
    assert!(admin.post("/api/blocklist", json!({"domain": "board.example"})).status < 300);
    site.visitor().get("/made").refused(410, "gone");
}

#[test]
fn imported_days_need_a_link_and_real_dates_and_count_once() {
    let site = Site::open();
    let admin = site.admin();
    admin.create(json!({"url": "a.example", "code": "a"}));
    let send = |link, days: Value| {
        admin.post("/api/import", json!({"links": [], "history": {"link": link, "days": days}}))
    };
    let day = json!({"date": "2031-03-01", "clicks": 5});
    send("b", json!([day])).refused(404, "not_found");
    send("a", json!([day, {"date": "1 March"}])).refused(400, "invalid_request");
    assert!(send("a", json!(vec![&day; 1001])).refused(400, "invalid_request").contains("1000"));
    for added in [1, 0] {
        assert_eq!(send("a", json!([day, day])).json(200)["days_added"], added);
    }
    assert_eq!(admin.get("/api/stats?code=a").json(200)["clicks"], 5);
}
