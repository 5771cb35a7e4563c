//! The JSON Schemas of the wire types.

use schemars::generate::{Contract, SchemaSettings};
use schemars::transform::transform_subschemas;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value};

use crate::routes::typed::Shape;

pub const PATH: &str = "#/components/schemas";

/// The schema of `shape`, and those that it refers to, by name.
pub fn components(shape: Shape, contract: Contract) -> Map<String, Value> {
    let mut generator = generator(contract);
    let schema = (shape.schema)(&mut generator);
    let mut schemas = generator.take_definitions(false);
    schemas.insert((shape.name)().into(), schema.into());
    for value in schemas.values_mut() {
        tidy(value.try_into().expect("each is a schema"));
    }
    schemas
}

/// The schema of something that a client sends.
pub fn of_input(shape: Shape) -> Schema {
    let mut schema = (shape.schema)(&mut generator(Contract::Deserialize));
    tidy(&mut schema);
    schema
}

fn generator(contract: Contract) -> SchemaGenerator {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = PATH.into();
    settings.contract = contract;
    settings.into_generator()
}

/// Drops what is true only of the Rust types.
fn tidy(schema: &mut Schema) {
    let format = schema.get("format").and_then(Value::as_str);
    if format.is_some_and(|format| format.starts_with("uint") || format == "double") {
        schema.remove("format");
    }
    // A client that filled in this default would clear the field in an edit.
    if schema.get("default") == Some(&Value::Null) {
        schema.remove("default");
    }
    transform_subschemas(&mut tidy, schema);
}
