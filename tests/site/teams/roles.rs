//! Every route, page and YOURLS action against every role.

use std::collections::BTreeSet;

use linklet::routes::{PAGES, ROUTES};
use serde_json::{Value, json};

use crate::pages::browser::{PLACE, assert_shows};
use crate::support::{Client, NO_LIMITS, Reply, Site};

/// Who may use each. `reads` and `changes` are tried on a link, whose code and id replace CODE and
/// ID in the query or body that follows. `lists` must name only the links that the role reads.
const TABLE: &str = r#"
    writer   POST    /api/shorten                url=https://example.com/new
    anyone   GET     /api/challenge
    lists    GET     /api/links
    reads    GET     /api/links/{code}
    changes  PATCH   /api/links/{code}           {"title":"changed"}
    changes  DELETE  /api/links/{code}
    reads    GET     /api/links/{code}/stats
    reads    GET     /api/links/{code}/qr.svg
    reads    GET     /api/links/{code}/qr.png
    reads    GET     /api/stats                  code=CODE
    key      GET     /api/domains
    admin    POST    /api/domains
    admin    PATCH   /api/domains/{host}
    admin    DELETE  /api/domains/{host}
    admin    GET     /api/keys
    admin    POST    /api/keys
    admin    DELETE  /api/keys/{name}
    admin    POST    /api/keys/{name}/rotate
    admin    POST    /api/keys/{name}/give
    admin    GET     /api/top-clients
    admin    GET     /api/alerts
    admin    DELETE  /api/alerts/{id}
    admin    GET     /api/blocklist
    admin    POST    /api/blocklist
    admin    DELETE  /api/blocklist/{domain}
    admin    POST    /api/takedowns
    admin    GET     /api/takedowns
    admin    GET     /api/bans
    admin    POST    /api/bans
    admin    DELETE  /api/bans/{range}
    admin    GET     /api/reports
    anyone   POST    /api/reports
    admin    DELETE  /api/reports/{code}
    admin    POST    /api/notify/test
    admin    GET     /api/status
    admin    POST    /api/import
    lists    GET     /api/export
    admin    POST    /api/prune
    admin    POST    /api/checkpoint
    admin    POST    /api/compact
    anyone   GET     /api/openapi.json
    anyone   GET     /healthz
    anyone   GET     /readyz
    anyone   GET     /robots.txt

    writer   GET     /yourls-api.php             action=shorturl&url=https://example.com/get
    writer   POST    /yourls-api.php             action=shorturl&url=https://example.com/post
    reads    GET     /yourls-api.php             action=expand&shorturl=CODE
    reads    GET     /yourls-api.php             action=url-stats&shorturl=CODE
    lists    GET     /yourls-api.php             action=stats&filter=last
    key      GET     /yourls-api.php             action=db-stats
    key      GET     /yourls-api.php             action=version

    anyone   GET     /
    writer   POST    /                           url=https://example.com/home
    anyone   OPTIONS /
    anyone   POST    /-/report
    anyone   GET     /-/qr.svg
    anyone   GET     /-/qr.png
    anyone   GET     /-/go
    anyone   GET     /-/opensearch.xml
    anyone   GET     /-/style.css
    anyone   GET     /-/links.css
    anyone   GET     /-/stats.css
    anyone   GET     /-/script.js
    anyone   GET     /-/icon.svg
    anyone   GET     /favicon.ico
    anyone   GET     /admin/sign-in
    anyone   POST    /admin/sign-in              key=KEY
    anyone   POST    /admin/sign-out
    key      GET     /admin
    key      GET     /admin/
    admin    GET     /admin/live
    lists    GET     /admin/links
    writer   GET     /admin/links/tag
    changes  POST    /admin/links/tag            link=ID:CODE&tags=changed
    writer   GET     /admin/links/delete
    changes  POST    /admin/links/delete         link=ID:CODE
    lists    GET     /admin/export
    key      GET     /admin/stats
    reads    GET     /admin/stats.csv            code=CODE
    writer   GET     /admin/new
    writer   POST    /admin/new                  url=https://example.com/form
    reads    GET     /admin/link                 code=CODE
    changes  POST    /admin/link                 link=ID&code=CODE&url=https://example.com/changed
    writer   GET     /admin/link/delete
    changes  POST    /admin/link/delete          ?code=CODE
    admin    POST    /admin/link/takedown
    admin    GET     /admin/abuse
    admin    GET     /admin/abuse/alert
    admin    GET     /admin/abuse/takedown
    admin    POST    /admin/abuse/takedown
    admin    POST    /admin/abuse/dismiss
    admin    GET     /admin/abuse/block
    admin    POST    /admin/abuse/block
    admin    POST    /admin/abuse/unblock
    admin    GET     /admin/abuse/ban
    admin    POST    /admin/abuse/ban
    admin    POST    /admin/abuse/unban
    admin    POST    /admin/abuse/notify
    admin    GET     /admin/domains
    admin    POST    /admin/domains
    admin    GET     /admin/domain
    admin    POST    /admin/domain
    admin    GET     /admin/domain/remove
    admin    POST    /admin/domain/remove
    admin    GET     /admin/keys
    admin    POST    /admin/keys
    admin    GET     /admin/keys/rotate
    admin    POST    /admin/keys/rotate
    admin    GET     /admin/keys/give
    admin    POST    /admin/keys/give
    admin    GET     /admin/keys/revoke
    admin    POST    /admin/keys/revoke
"#;

struct Row {
    who: &'static str,
    method: &'static str,
    path: &'static str,
    sent: &'static str,
}

fn rows() -> impl Iterator<Item = Row> {
    TABLE.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        let (who, method, path) = (words.next()?, words.next()?, words.next()?);
        Some(Row { who, method, path, sent: words.next().unwrap_or_default() })
    })
}

/// A private site, and someone with a role, or a stranger. An outsider is an editor who is held to
/// another domain than the links'.
struct Trial {
    site: Site,
    root: Client,
    role: &'static str,
    secret: String,
    links_made: u32,
}

impl Trial {
    fn of(role: &'static str) -> Self {
        let site = Site::with(&format!("base_url = 'https://sho.rt'\n{NO_LIMITS}"));
        let root = site.admin();
        root.post("/api/domains", json!({"host": "go.example"})).json(201);
        let secret = site.secret(match role {
            "stranger" => json!({"name": "me"}),
            "outsider" => json!({"name": "me", "role": "editor", "domains": ["go.example"]}),
            role => json!({"name": "me", "role": role}),
        });
        Self { root, site, role, secret, links_made: 0 }
    }

    /// Gives its code. Its id is the number of links so far.
    fn link_of(&mut self, owner: &str) -> String {
        self.links_made += 1;
        let code = format!("link-{}-of-{owner}", self.links_made);
        let link = json!({"url": PLACE, "code": code, "owner": owner});
        assert_eq!(
            self.root.post("/api/import", json!({"links": [link]})).json(200)["imported"],
            1
        );
        code
    }

    fn send(&self, row: &Row, code: &str) -> Reply {
        let client = match PAGES.iter().any(|page| page.path == row.path) {
            _ if self.role == "stranger" => self.site.visitor(),
            true => self.site.browser_after(&self.site.sign_in(&self.secret)),
            false => self.site.holder_of(&self.secret),
        };
        let sent = row.sent.replace("ID", &self.links_made.to_string());
        let sent = sent.replace("CODE", code).replace("KEY", &self.secret);
        let path = row.path.replace("{code}", code).replace(['{', '}'], "");
        match row.method {
            "GET" => client.get(&format!("{path}?{sent}")),
            method if sent.starts_with('?') => client.send(method, &(path + &sent), ""),
            method => client.send(method, &path, &sent),
        }
    }

    fn is_let_in(&self, row: &Row) -> bool {
        let reply = self.send(row, "none");
        assert!(reply.status < 500, "{}", reply.text());
        let is_sent_to_sign_in = row.path != "/admin/sign-out"
            && reply.header("location").is_some_and(|next| next.starts_with("/admin/sign-in"));
        !matches!(reply.status, 401 | 403) && !is_sent_to_sign_in
    }

    fn reaches_link_of(&mut self, row: &Row, owner: &str) -> bool {
        let code = self.link_of(owner);
        let stored = |trial: &Self| trial.root.get(&format!("/api/links/{code}")).body;
        let before = stored(self);
        let reply = self.send(row, &code);
        match row.who {
            "changes" => stored(self) != before,
            "lists" => reply.text().contains(&code),
            _ => reply.status == 200,
        }
    }
}

#[test]
fn each_role_uses_just_the_routes_and_reaches_just_the_links_that_the_table_says() {
    for role in ["stranger", "outsider", "viewer", "member", "editor", "admin"] {
        let mut trial = Trial::of(role);
        let is_one_of = |roles: &str| roles.contains(role);
        // These make no link but through `link_of`, which so knows their ids.
        for row in rows() {
            let (own, others) = match row.who {
                "reads" | "lists" => ("viewer member editor admin", "viewer editor admin"),
                "changes" => ("member editor admin", "editor admin"),
                _ => continue,
            };
            let reached = ["me", "root"].map(|owner| trial.reaches_link_of(&row, owner));
            let what = format!("{role}: {} {} {}", row.method, row.path, row.sent);
            assert_eq!(reached, [own, others].map(is_one_of), "{what}");
        }
        trial.links_made = 0;
        for row in rows() {
            let admitted = match row.who {
                // The front page makes links only on `base_url`'s domain.
                "writer" if row.path == "/" => "member editor admin",
                "anyone" => "stranger outsider viewer member editor admin",
                "key" | "reads" | "lists" => "outsider viewer member editor admin",
                "writer" | "changes" => "outsider member editor admin",
                "admin" => "admin",
                other => panic!("nobody is {other}"),
            };
            let what = format!("{role}: {} {} {}", row.method, row.path, row.sent);
            assert_eq!(trial.is_let_in(&row), is_one_of(admitted), "{what}");
        }
    }
}

#[test]
fn the_table_has_every_route_page_and_yourls_action() {
    let listed: BTreeSet<_> = rows().map(|row| (row.method, row.path)).collect();
    let served = ROUTES.iter().chain(PAGES).map(|route| (route.method, route.path)).collect();
    let unmatched: Vec<_> = listed.symmetric_difference(&served).collect();
    assert!(unmatched.is_empty(), "say in TABLE who may use each of {unmatched:?}");

    let refusal = Site::open().admin().get("/yourls-api.php?format=json").json(400);
    let actions = refusal["message"].as_str().unwrap().split_once("send ").unwrap().1;
    for action in actions.replace(" or ", ", ").split(", ") {
        assert!(TABLE.contains(&format!("action={action}")), "TABLE lacks {action}");
    }
}

#[test]
fn only_an_admin_changes_a_blocked_link() {
    let mut trial = Trial::of("editor");
    let code = trial.link_of("root");
    trial.root.post("/api/takedowns", json!({"code": code})).json(200);
    let (editor, path) = (trial.site.holder_of(&trial.secret), format!("/api/links/{code}"));
    assert_eq!(editor.get(&path).json(200)["state"], "blocked");
    editor.patch(&path, json!({"title": "t"})).refused(403, "forbidden");
    editor.delete(&path).refused(403, "forbidden");
    assert_eq!(trial.root.delete(&path).status, 204);
}

#[test]
fn a_key_keeps_its_role_through_a_rotation_and_a_restart_and_admin_still_names_one() {
    let mut site = Site::open();
    let root = site.secret(json!({"name": "root", "admin": true}));
    let create = |key: Value| site.holder_of(&root).post("/api/keys", key);
    create(json!({"name": "a"})).json(201);
    create(json!({"name": "b", "role": "viewer"})).json(201);
    create(json!({"name": "c", "role": "editor", "admin": false})).json(201);
    assert_eq!(create(json!({"name": "d", "role": "admin"})).json(201)["tier"], "unlimited");
    let both = create(json!({"name": "e", "role": "viewer", "admin": true}));
    assert_shows(&both.refused(400, "invalid_request"), "send only one");
    let unknown = create(json!({"name": "e", "role": "owner"}));
    assert_shows(&unknown.refused(400, "invalid_request"), "\"editor\"");
    site.holder_of(&root).post("/api/keys/b/rotate", json!({})).json(200);
    site.restart();
    let keys = site.holder_of(&root).get("/api/keys").json(200);
    let keys = keys["keys"].as_array().unwrap();
    let roles: Vec<_> = keys.iter().map(|key| &key["role"]).collect();
    assert_eq!(roles, ["admin", "member", "viewer", "editor", "admin"]);
    assert!(keys.iter().all(|key| key["admin"] == (key["role"] == "admin")));
}

#[test]
fn a_viewer_is_shown_no_form_that_it_cant_send_and_makes_no_link_on_a_public_site() {
    let site = Site::open();
    let (admin, root) = site.member("root", true);
    let code = root.create(json!({"url": PLACE}));
    let issued = admin.submit("/admin/keys", &[("name", "vi"), ("role", "viewer")]);
    let secret = crate::pages::browser::between(issued.html(200), "class=\"secret\">", "<")[0];
    let viewer = site.browser_after(&site.sign_in(secret));
    assert_eq!(viewer.get("/").next(), "/admin/links");
    for path in ["/admin/links".into(), format!("/admin/link?code={code}")] {
        let page = viewer.page(&path);
        assert_shows(&page, ">root</bdi>");
        assert!(!page.contains("name=\"once\"") && !page.contains("/delete"), "{page}");
    }
    assert_shows(&site.holder_of(secret).shorten(PLACE).refused(403, "forbidden"), "a viewer");
    assert_eq!(viewer.submit("/", &[("url", PLACE)]).status, 403);
}
