use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::receiver::Receiver;
use crate::support::{NO_LIMITS, PUBLIC, Site};

fn operations(document: &Value) -> BTreeSet<(String, String)> {
    let paths = document["paths"].as_object().unwrap();
    let methods = |item: &Value| item.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    paths
        .iter()
        .flat_map(|(path, item)| {
            methods(item).into_iter().map(|method| (method.to_uppercase(), path.clone()))
        })
        .collect()
}

fn resolved<'d>(document: &'d Value, item: &'d Value) -> &'d Value {
    item["$ref"].as_str().map_or(item, |target| document.pointer(&target[1..]).unwrap())
}

/// Stricter than JSON Schema: a field that the document leaves out is a fault.
fn assert_described(document: &Value, schema: &Value, value: &Value, place: &str) {
    let schema = resolved(document, schema);
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_u64() => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    assert!(schema["type"].to_string().contains(kind), "{place} is {kind}, not {}", schema["type"]);
    assert!(schema["enum"].as_array().is_none_or(|names| names.contains(value)), "{place}");
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(value.get(name.as_str().unwrap()).is_some(), "{place} lacks {name}");
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        assert_described(document, &schema["properties"][name], field, &format!("{place}.{name}"));
    }
    for item in value.as_array().into_iter().flatten() {
        assert_described(document, &schema["items"], item, place);
    }
}

#[test]
fn the_document_lists_exactly_the_routes_of_the_api() {
    let document = Site::open().visitor().get("/api/openapi.json").json(200);
    let routes = linklet::routes::ROUTES
        .iter()
        .map(|route| (route.method, route.path))
        .filter(|(_, path)| path.starts_with("/api/") || matches!(*path, "/healthz" | "/readyz"))
        .chain([("GET", "/{code}"), ("POST", "/{code}")]);
    let routes = routes.map(|(method, path)| (method.to_owned(), path.to_owned())).collect();
    assert_eq!(operations(&document), routes);
    assert_eq!(document["servers"], json!([{"url": "https://sho.rt"}]));
}

#[test]
fn every_operation_has_its_own_id_a_summary_and_an_answer() {
    let document = Site::open().visitor().get("/api/openapi.json").json(200);
    let mut ids = BTreeSet::from([""]);
    for (method, path) in operations(&document) {
        let operation = &document["paths"][&path][method.to_lowercase()];
        assert!(ids.insert(operation["operationId"].as_str().unwrap()), "{method} {path}");
        assert_ne!(operation["summary"], "", "{method} {path}");
        let mut statuses = operation["responses"].as_object().unwrap().keys();
        assert!(statuses.any(|status| status.starts_with(['2', '3'])), "{method} {path}");
    }
}

#[test]
fn the_document_has_the_page_that_a_browser_gets_for_a_missing_link() {
    let site = Site::open();
    let document = site.visitor().get("/api/openapi.json").json(200);
    let reply = site.visitor().with("Accept", "text/html").get("/missing");
    let media_type = reply.header("content-type").unwrap().split(';').next().unwrap();
    assert_eq!((reply.status, media_type), (404, "text/html"));
    let content = &document["paths"]["/{code}"]["get"]["responses"]["404"]["content"];
    assert!(content[media_type].is_object() && content["application/json"].is_object());
}

#[test]
fn the_document_allows_the_tags_that_a_link_can_have_and_repeats_are_still_taken() {
    let site = Site::open();
    let ada = site.user("ada");
    let document = ada.get("/api/openapi.json").json(200);
    for schema in ["NewLink", "LinkChanges"] {
        assert_eq!(document["components"]["schemas"][schema]["properties"]["tags"]["maxItems"], 16);
    }
    let shorten = |sent: u32, different: u32| {
        let tags: Vec<_> = (0..sent).map(|tag| (tag % different).to_string()).collect();
        ada.post("/api/shorten", json!({"url": "example.com", "tags": tags})).status
    };
    assert_eq!([shorten(16, 16), shorten(64, 16), shorten(17, 17)], [201, 201, 400]);
}

#[test]
fn a_number_with_no_fraction_is_an_integer_wherever_one_is_taken() {
    let site = Site::open();
    let admin = site.admin();
    let shorten = |number: &str| {
        let body = format!(r#"{{"url": "example.com", "max_clicks": {number}}}"#);
        admin.send("POST", "/api/shorten", &body)
    };
    for (number, value) in [("5.0", 5), ("5e1", 50), ("18446744073709551615", u64::MAX)] {
        assert_eq!(shorten(number).json(201)["max_clicks"], value);
    }
    // The last would be rounded.
    for number in ["5.5", "-5.0", "0.0", "\"5\"", "1e30", "9007199254740993.0"] {
        assert!(shorten(number).refused(400, "invalid_request").contains("max_clicks"), "{number}");
    }
    let row = json!({"url": "example.org", "code": "row", "clicks": 2.0, "max_clicks": 7.0});
    assert_eq!(admin.post("/api/import", json!({"links": [row]})).json(200)["imported"], 1);
    let link = admin.get("/api/links/row").json(200);
    assert_eq!((&link["clicks"], &link["max_clicks"]), (&json!(2), &json!(7)));
    let edited = admin.patch("/api/links/row", json!({"max_clicks": 9.0}));
    assert_eq!(edited.json(200)["max_clicks"], 9);
    let take_down = |alert: Value| admin.post("/api/takedowns", json!({"alert": alert})).status;
    assert_eq!(take_down(json!(1.0)), take_down(json!(1)));
    assert_ne!(take_down(json!(1.0)), take_down(json!(1.5)));
}

#[test]
fn every_route_takes_and_gives_what_the_document_says() {
    let receiver = Receiver::new();
    let site = Site::with(&format!("{PUBLIC}{NO_LIMITS}{}", receiver.settings()));
    std::thread::spawn(move || while receiver.take()["event"] != "test" {});
    let admin = site.admin();
    let document = admin.get("/api/openapi.json").json(200);
    let link = json!({
        "url": "example.com", "code": "code", "domain": null, "title": "t", "tags": ["t"], "expires_at": null,
        "expires_in": "1d", "max_clicks": 9, "forward_query": true, "forward_path": true,
        "starts_at": "2031-03-14", "password": null, "rules": [{"url": "a.example", "device": "ios"}],
    });
    admin.create(link.clone());
    site.visitor().with("Referer", "https://news.example/").get("/code");
    for number in 0..6 {
        site.visitor().shorten(&format!("usps-{number}.example"));
    }
    let exported: Value =
        serde_json::from_str(admin.get("/api/export").text().lines().next().unwrap()).unwrap();
    let bodies = json!({
        "shorten": {"url": "example.org"},
        "editLink": link,
        "createKey": {"name": "name", "admin": false, "tier": "bulk"},
        "giveLinks": {"to": "root", "dry_run": true},
        "addDomain": {"host": "host", "root_url": "example.org", "not_found": null},
        "editDomain": {"root_url": null, "not_found": "example.org"},
        "block": {"domain": "domain.example"},
        "takeDown": {"code": "code", "owner": null, "alert": null, "undo": false, "dry_run": true},
        "ban": {"range": "192.0.2.0/24", "reason": "spam", "expires_in": "7d"},
        "report": {"code": "code", "reason": "spam"},
        "import": {"links": [exported, {"url": ""}], "dry_run": false},
        "prune": {"dry_run": true},
    });
    // Things are made, then read, then removed, the link last.
    let mut operations: Vec<_> = operations(&document).into_iter().collect();
    operations.sort_by_key(|(method, path)| {
        (
            ["POST", "PATCH", "GET", "DELETE"].iter().position(|one| one == method),
            path.starts_with("/api/links"),
        )
    });
    for (method, path) in operations {
        let operation = &document["paths"][&path][method.to_lowercase()];
        let body = &bodies[operation["operationId"].as_str().unwrap()];
        if !body.is_null() {
            let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
            assert_described(&document, schema, body, &path);
        }
        let target = path
            .replace("{domain}", "domain.example")
            .replace("{id}", "1")
            .replace("{range}", "192.0.2.0/24")
            .replace(['{', '}'], "");
        let reply = admin.send(&method, &target, &body.to_string());
        let status = if reply.status / 100 == 3 { "3XX".into() } else { reply.status.to_string() };
        let response = &operation["responses"][status];
        assert!(reply.status < 400 && response.is_object(), "{method} {path}: {}", reply.status);
        if let Some(content_type) = reply.header("content-type") {
            let content = &response["content"][content_type.split(';').next().unwrap()];
            assert!(content.is_object(), "{method} {path}: {content_type}");
            if let Some(schema) = content.get("schema") {
                assert_described(&document, schema, &reply.json(reply.status), &path);
            }
        }
    }
}
