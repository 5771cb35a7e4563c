//! A data directory with a domain, roles, a person, and links with rules, a path, a start and a
//! password. It must never be changed or made again.

use std::path::Path;

use serde_json::json;

use super::serve_copy_of;
use crate::support::Site;

#[test]
fn its_domain_its_keys_and_its_links_mean_what_they_did() {
    let mut site = Site::open();
    serve_copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/teams"), &mut site);
    let (visitor, root) = (site.visitor(), site.admin());
    let on_domain = visitor.with("Host", "go.example");
    let iphone = visitor.with("User-Agent", "Mozilla/5.0 (iPhone)").with("Accept-Language", "de");
    for (reply, page) in [
        (visitor.get("/sale"), "main"),
        (on_domain.get("/sale"), "theirs"),
        (on_domain.get("/"), "home"),
        (on_domain.get("/wiki"), "lost"),
        (visitor.get("/app"), "app"),
        (iphone.get("/app"), "ios"),
        (visitor.get("/app?a=b"), "ab"),
        (visitor.get("/docs/a/b"), "docs/a/b"),
        (visitor.send("POST", "/secret", "password=open-sesame"), "secret"),
    ] {
        assert_eq!(reply.header("location"), Some(&*format!("https://example.com/{page}")));
    }
    assert_eq!(visitor.send("POST", "/secret", "password=guess").status, 403);
    assert_eq!(root.get("/api/links/launch").json(200)["starts_at"], "2099-01-01T00:00:00Z");
    assert_eq!(root.get("/api/links/wiki").json(200)["owner"], "ada@example.com");
    let keys = root.get("/api/keys").json(200)["keys"].take();
    let roles = [0, 1].map(|at| json!([keys[at]["role"], keys[at]["domains"]]));
    assert_eq!(roles, [json!(["editor", ["go.example"]]), json!(["viewer", null])]);
}
