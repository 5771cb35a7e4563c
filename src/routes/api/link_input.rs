//! The bodies that make and edit a link. All three schemas come from `wire::LinkFields`.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::http::Request;
use crate::routes::input::{self, FLAG_WORDS, Fields, invalid};
use crate::routes::typed::{Content, Input, Shape};
use crate::routes::wire::{self, LinkFields, forbid_null};
use crate::shortener::{Draft, Problem};

pub struct NewLink(pub Draft);

pub struct LinkChanges(pub Draft);

impl Input for NewLink {
    const BODY: &[Content] = &[
        Content::json(Shape { name: || "NewLink".into(), schema: new_link }),
        Content {
            media_type: "application/x-www-form-urlencoded",
            shape: Some(Shape { name: || "NewLinkForm".into(), schema: new_link_form }),
        },
    ];

    fn read(request: &Request) -> Result<Self, Problem> {
        draft_in(request).map(Self)
    }
}

impl Input for LinkChanges {
    const BODY: &[Content] =
        &[Content::json(Shape { name: || "LinkChanges".into(), schema: link_changes })];

    fn read(request: &Request) -> Result<Self, Problem> {
        match draft_in(request)? {
            Draft { solution: Some(_), .. } => Err(invalid("`altcha` is only for a new link")),
            draft => Ok(Self(draft)),
        }
    }
}

fn draft_in(request: &Request) -> Result<Draft, Problem> {
    if !input::is_json(request) {
        let mut form = Fields::of_body(request)?;
        let draft = wire::draft_in_form(&mut form)?;
        form.finish()?;
        return Ok(draft);
    }
    let fields: LinkFields = input::json(request)?;
    if fields.url == Some(None) {
        return Err(invalid("`url` can't be null"));
    }
    if fields.code == Some(None) && request.method() == "PATCH" {
        return Err(invalid("`code` can't be cleared"));
    }
    Ok(fields.into())
}

fn new_link(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = fields(generator, "Without a key, only url and an expiry may be sent.");
    schema.insert("required".into(), json!(["url"]));
    schema
}

fn link_changes(generator: &mut SchemaGenerator) -> Schema {
    let description = "A field that is left out stays as it is, and null clears one.";
    let mut schema = fields(generator, description);
    forbid_null(schema.pointer_mut("/properties/code").expect("a link has a code"));
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut);
    fields.expect("a link has fields").remove("altcha");
    schema
}

fn new_link_form(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = new_link(generator);
    let description = "The fields of NewLink. An empty one counts as left out.";
    schema.insert("description".into(), description.into());
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (name, field) in fields.expect("a link has fields") {
        if name != "url" {
            *field = in_form(field.take());
        }
    }
    schema
}

fn fields(generator: &mut SchemaGenerator, description: &str) -> Schema {
    let mut schema = LinkFields::json_schema(generator);
    schema.insert("description".into(), description.into());
    forbid_null(schema.pointer_mut("/properties/url").expect("a link has a url"));
    schema
}

/// An optional field of the JSON, as a form has it.
fn in_form(mut field: Value) -> Value {
    forbid_null(&mut field);
    let filled = match field["type"].as_str() {
        Some("boolean") => json!({"type": "string", "enum": FLAG_WORDS.map(|(word, _)| word)}),
        Some("array") if field["items"]["type"] == "object" => {
            json!({"type": "string", "contentMediaType": "application/json"})
        }
        Some("array") => {
            let item = format!("[^,]{{0,{}}}", field["items"]["maxLength"]);
            let commas_max = field["maxItems"].as_u64().expect("a list has a bound") - 1;
            let pattern = format!("^{item}(,{item}){{0,{commas_max}}}$");
            json!({"type": "string", "pattern": pattern, "description": "With commas between items."})
        }
        _ => field,
    };
    json!({"anyOf": [filled, {"const": ""}]})
}
