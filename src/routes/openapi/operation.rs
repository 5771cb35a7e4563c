//! One row of a table as an OpenAPI operation.

use serde_json::{Map, Value, json};

use super::schemas;
use crate::routes::route::{Limit, Route, Who};
use crate::routes::typed::{Content, Shape, Types};
use crate::routes::wire::{self, forbid_null};

pub struct Refusal {
    status: &'static str,
    /// Among the document's shared responses.
    pub name: &'static str,
    description: &'static str,
}

pub const REFUSALS: &[Refusal] = &[
    refusal("400", "Invalid", "invalid_request, invalid_url or invalid_code"),
    refusal("401", "Unauthorized", "unauthorized: the key is missing or wrong"),
    refusal("403", "Forbidden", "forbidden, blocked_domain or banned"),
    refusal("404", "NotFound", "not_found"),
    refusal("409", "Taken", "code_taken, name_taken or in_use"),
    refusal("410", "Gone", "gone: expired, exhausted or blocked"),
    refusal("429", "Limited", "rate_limited or suspected_abuse; see Retry-After"),
    refusal("502", "Undelivered", "undelivered"),
    refusal("503", "Unavailable", "storage_unavailable, or busy; see Retry-After"),
    refusal("507", "Full", "store_full"),
    refusal("default", "Other", "too_large, or another error"),
];

const fn refusal(status: &'static str, name: &'static str, description: &'static str) -> Refusal {
    Refusal { status, name, description }
}

impl Refusal {
    pub fn response(&self) -> Value {
        let error = [Content::json(Shape::of::<wire::Error>())];
        json!({"description": self.description, "content": content(&error)})
    }

    /// Most refusals follow from the rest of the row, which lists only the others.
    fn is_possible(&self, route: &Route, types: &Types) -> bool {
        let is_implied = match self.status {
            "400" => route.takes_domain() || types.query.is_some() || !types.body.is_empty(),
            "401" => route.who != Who::Unchecked,
            "403" => matches!(route.who, Who::Writer | Who::Admin),
            "404" => route.parameter_name().is_some(),
            "429" => route.limit != Limit::Free,
            "503" => route.method != "GET" || matches!(route.who, Who::Key | Who::Admin),
            status => status == "default",
        };
        is_implied || route.about.refusals.contains(&self.status)
    }
}

pub fn of(route: &Route) -> Value {
    let types = route.types().expect("only typed rows are described");
    let about = &route.about;
    let note = if route.who == Who::Admin { " (admin)" } else { "" };
    let mut operation = json!({
        "operationId": about.id,
        "tags": [about.tag],
        "summary": format!("{}{note}", about.summary),
    });
    match route.who {
        Who::Unchecked => operation["security"] = json!([]),
        Who::Anyone | Who::Shorteners => {
            operation["security"] = json!([{}, {"bearer": []}, {"header": []}]);
        }
        // The document's own `security` asks for a key.
        Who::Key | Who::Writer | Who::Admin => {}
    }
    let parameters = parameters(route, &types);
    if !parameters.is_empty() {
        operation["parameters"] = parameters.into();
    }
    if let Some(shape) = types.body.first().and_then(|content| content.shape) {
        // No body is read as an empty object.
        let schema = schemas::of_input(shape);
        let is_required = schema.get("required").is_some() || schema.get("oneOf").is_some();
        operation["requestBody"]["required"] = is_required.into();
        operation["requestBody"]["content"] = content(types.body);
    }
    operation["responses"] = responses(route, &types).into();
    operation
}

fn parameters(route: &Route, types: &Types) -> Vec<Value> {
    let mut parameters = Vec::new();
    if let Some(name) = route.parameter_name() {
        let schema = json!({"type": "string"});
        parameters.push(json!({"name": name, "in": "path", "required": true, "schema": schema}));
    }
    if route.takes_domain() {
        let schema =
            json!({"type": "string", "description": "The code's, if it is not base_url's."});
        parameters.push(
            json!({"name": "domain", "in": "query", "allowEmptyValue": true, "schema": schema}),
        );
    }
    let fields = types.query.and_then(|query| schemas::of_input(query).remove("properties"));
    let Some(Value::Object(fields)) = fields else { return parameters };
    for (name, mut schema) in fields {
        forbid_null(&mut schema);
        let mut parameter = json!({"name": name, "in": "query", "allowEmptyValue": true});
        parameter["schema"] = schema;
        parameters.push(parameter);
    }
    parameters
}

fn responses(route: &Route, types: &Types) -> Map<String, Value> {
    let mut responses = Map::new();
    for &(status, description) in route.about.answers {
        let mut response = json!({"description": description});
        if status.starts_with('3') {
            response["headers"]["Location"]["schema"]["type"] = "string".into();
        } else if status != "204" {
            response["content"] = content(types.answer);
        }
        responses.insert(status.into(), response);
    }
    for refusal in REFUSALS.iter().filter(|refusal| refusal.is_possible(route, types)) {
        let mut response;
        if route.path.starts_with("/api/") {
            response = reference("#/components/responses", refusal.name);
        } else {
            // Outside the API, a browser gets a page.
            response = refusal.response();
            response["content"]["text/html"] = json!({});
        }
        responses.insert(refusal.status.into(), response);
    }
    responses
}

fn content(forms: &[Content]) -> Value {
    let mut content = json!({});
    for form in forms {
        // Without its parameters, such as the charset.
        let media_type = form.media_type.split(';').next().unwrap_or_default();
        content[media_type] = json!({});
        if let Some(shape) = form.shape {
            content[media_type]["schema"] = reference(schemas::PATH, &(shape.name)());
        }
    }
    content
}

fn reference(path: &str, name: &str) -> Value {
    json!({"$ref": format!("{path}/{name}")})
}
