//! `starts_at`.

use std::time::Duration;

use serde_json::json;

use crate::support::Site;

#[test]
fn a_link_is_as_good_as_missing_until_its_first_second() {
    let mut site = Site::open();
    let starts_at = "2031-03-14T09:31:00Z";
    let secret = site.secret(json!({"name": "root", "admin": true}));
    let link = json!({"url": "example.com/launch", "code": "soon", "starts_at": starts_at});
    site.holder_of(&secret).create(link);
    site.restart();
    let (admin, visitor) = (site.holder_of(&secret), site.visitor());
    site.clock.advance(Duration::from_secs(59));
    for path in ["/soon", "/soon+", "/-/qr.svg?code=soon", "/?made=soon"] {
        let (early, missing) = (visitor.get(path), visitor.get(&path.replace("soon", "none")));
        assert_eq!(
            (early.status, early.body.len()),
            (missing.status, missing.body.len()),
            "{path}"
        );
    }
    visitor.post("/api/reports", json!({"code": "soon"})).refused(404, "not_found");
    assert_eq!(admin.post("/api/prune", json!({})).json(200)["count"], 0);
    let listed = &admin.get("/api/links?state=scheduled").json(200)["links"][0];
    assert_eq!(json!([listed["starts_at"], listed["clicks"]]), json!([starts_at, 0]));

    site.clock.advance(Duration::from_secs(1));
    assert_eq!(visitor.get("/soon").location(302), "https://example.com/launch");
    assert_eq!(admin.get("/api/links/soon").json(200)["state"], "active");
}

#[test]
fn a_start_is_a_days_first_second_and_never_after_the_expiry() {
    let site = Site::open();
    let ada = site.user("ada");
    let day = "2031-04-01";
    ada.create(json!({"url": "example.com", "code": "a", "starts_at": day, "expires_at": day}));
    assert_eq!(ada.get("/api/links/a").json(200)["starts_at"], "2031-04-01T00:00:00Z");
    for change in [json!({"starts_at": "2031-04-02"}), json!({"expires_in": "1d"})] {
        let message = ada.patch("/api/links/a", change).refused(400, "invalid_request");
        assert!(message.contains("never work"), "{message}");
    }
    let message =
        ada.patch("/api/links/a", json!({"starts_at": "x"})).refused(400, "invalid_request");
    assert!(message.starts_with("`starts_at`: write a date"), "{message}");
    assert_eq!(ada.patch("/api/links/a", json!({"starts_at": null})).json(200)["state"], "active");
}

#[test]
fn an_early_visitor_goes_where_unknown_codes_do_whatever_its_query() {
    let site = Site::with("[redirect]\nnot_found = 'https://home.example/'");
    site.admin().create(json!({"url": "example.com", "code": "soon", "starts_at": "2040-01-01"}));
    for path in ["/soon", "/soon?a+", "/none?a+"] {
        assert_eq!(site.browser().get(path).location(302), "https://home.example/", "{path}");
    }
}
