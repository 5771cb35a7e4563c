//! The OpenAPI 3.1 document, made from the tables' rows and their handlers' types.
//!
//! It is never held whole. Each piece is made, copied to the stack and freed before it is sent, so
//! a client that doesn't read holds no more than its connection's own memory.

mod operation;
mod schemas;

use std::io::{self, Cursor, Write};

use schemars::generate::Contract;
use serde_json::{Map, Value};

use super::route::Route;
use super::typed::Shape;
use super::wire;

/// For one operation, or one schema with those that it brings in.
const PIECE_BYTES_MAX: usize = 8 << 10;

const OPENING: &str = concat!(
    r#"{"openapi":"3.1.0","info":{"title":"linklet","version":"1","description":""#,
    "A key's role and domains say which links it sees and changes: by default, its own. ",
    "A / in a code is %2F in a path under /api/. Every response on a limited route has ",
    "X-RateLimit-Limit, X-RateLimit-Remaining and X-RateLimit-Reset.",
    r#"","license":{"name":"MIT","identifier":"MIT"}},"security":[{"bearer":[]},{"header":[]}]"#,
);

const SECURITY_SCHEMES: &str = concat!(
    r#"{"bearer":{"type":"http","scheme":"bearer"},"#,
    r#""header":{"type":"apiKey","in":"header","name":"X-API-Key"}}"#,
);

/// Describes the rows that have a typed handler. Can yield.
pub fn write(out: &mut dyn Write, server_url: &str, tables: &[&[Route]]) -> io::Result<()> {
    write!(out, r#"{OPENING},"servers":[{{"url":"#)?;
    serde_json::to_writer(&mut *out, server_url)?;
    write!(out, r#"}}],"paths":"#)?;
    write_paths(out, tables)?;
    write!(out, r#","components":{{"securitySchemes":{SECURITY_SCHEMES},"responses":"#)?;
    write_refusals(out)?;
    write!(out, r#","schemas":"#)?;
    write_schemas(out, tables)?;
    writeln!(out, "}}}}")
}

fn write_paths(out: &mut dyn Write, tables: &[&[Route]]) -> io::Result<()> {
    let routes = || tables.iter().copied().flatten().filter(|route| route.types().is_some());
    let mut paths = Object::open(out)?;
    for (place, first) in routes().enumerate() {
        if routes().take(place).any(|earlier| earlier.path == first.path) {
            continue;
        }
        let mut methods = paths.open_member(first.path)?;
        for route in routes().filter(|route| route.path == first.path) {
            methods.add(&mut || member(route.method.to_lowercase(), operation::of(route)))?;
        }
        methods.close()?;
    }
    paths.close()
}

fn write_refusals(out: &mut dyn Write) -> io::Result<()> {
    let mut responses = Object::open(out)?;
    for refusal in operation::REFUSALS {
        responses.add(&mut || member(refusal.name.into(), refusal.response()))?;
    }
    responses.close()
}

fn write_schemas(out: &mut dyn Write, tables: &[&[Route]]) -> io::Result<()> {
    let mut components = Object::open(out)?;
    // Names with spaces between them, which take less memory than a set.
    let mut written = String::new();
    let mut add = |shape: Shape, contract: Contract| {
        let is_among = |names: &str, name: &str| names.split(' ').any(|known| known == name);
        if is_among(&written, &(shape.name)()) {
            return Ok(());
        }
        components.add(&mut || {
            let mut schemas = schemas::components(shape, contract.clone());
            schemas.retain(|name, _| !is_among(&written, name));
            for name in schemas.keys() {
                written.push(' ');
                written.push_str(name);
            }
            schemas
        })
    };
    add(Shape::of::<wire::Error>(), Contract::Serialize)?;
    for types in tables.iter().copied().flatten().filter_map(Route::types) {
        for shape in types.body.iter().filter_map(|content| content.shape) {
            add(shape, Contract::Deserialize)?;
        }
        for shape in types.answer.iter().filter_map(|content| content.shape) {
            add(shape, Contract::Serialize)?;
        }
    }
    components.close()
}

fn member(name: String, value: Value) -> Map<String, Value> {
    let mut members = Map::new();
    members.insert(name, value);
    members
}

/// A JSON object that is being written.
struct Object<'o> {
    out: &'o mut dyn Write,
    is_empty: bool,
}

impl<'o> Object<'o> {
    fn open(out: &'o mut dyn Write) -> io::Result<Self> {
        out.write_all(b"{")?;
        Ok(Self { out, is_empty: true })
    }

    fn open_member(&mut self, name: &str) -> io::Result<Object<'_>> {
        self.separate()?;
        serde_json::to_writer(&mut *self.out, name)?;
        self.out.write_all(b":")?;
        Object::open(self.out)
    }

    /// Writes the members, one or more, that `make` gives.
    // Not inlined, so that the stack holds one piece's buffer and no more.
    #[inline(never)]
    fn add(&mut self, make: &mut dyn FnMut() -> Map<String, Value>) -> io::Result<()> {
        let mut piece = Cursor::new([0; PIECE_BYTES_MAX]);
        serde_json::to_writer(&mut piece as &mut dyn Write, &make())
            .expect("a piece of the OpenAPI document fits in PIECE_BYTES_MAX");
        let within_braces = 1..piece.position() as usize - 1;
        self.separate()?;
        self.out.write_all(&piece.get_ref()[within_braces])?;
        // A flush gives way when it is time to, so that redirects are answered meanwhile.
        self.out.flush()
    }

    fn separate(&mut self) -> io::Result<()> {
        if !self.is_empty {
            self.out.write_all(b",")?;
        }
        self.is_empty = false;
        Ok(())
    }

    fn close(self) -> io::Result<()> {
        self.out.write_all(b"}")
    }
}
