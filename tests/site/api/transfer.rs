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
