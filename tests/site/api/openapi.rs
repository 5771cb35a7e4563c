use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Site;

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
        .chain([("GET", "/{code}")]);
    let routes = routes.map(|(method, path)| (method.to_owned(), path.to_owned())).collect();
    assert_eq!(operations(&document), routes);
    assert_eq!(document["servers"], json!([{"url": "https://sho.rt"}]));
}

#[test]
fn every_route_takes_and_gives_what_the_document_says() {
    let site = Site::open();
    let admin = site.admin();
    let document = admin.get("/api/openapi.json").json(200);
    let link = json!({
        "url": "example.com", "code": "code", "title": "t", "tags": ["t"], "expires_at": null,
        "expires_in": "1d", "max_clicks": 9, "forward_query": true,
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
        "block": {"domain": "domain.example"},
        "takeDown": {"code": "code", "owner": null, "alert": null, "undo": false, "dry_run": true},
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
        let target = path.replace("{domain}", "domain.example").replace(['{', '}'], "");
        let reply = admin.send(&method, &target, &body.to_string());
        let status = if reply.status == 302 { "3XX".into() } else { reply.status.to_string() };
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
