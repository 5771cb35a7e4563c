//! The HTML that browsers export bookmarks in, as JSON objects on the same lines.

use quick_xml::escape::unescape;
use quick_xml::events::Event;
use serde_json::{Map, Value};

use super::ReadError;
use super::text::{Rewritten, content_lines};

/// A bookmark's attributes, and what a link calls them.
const FIELDS: [(&str, &str); 4] =
    [("href", "url"), ("shortcuturl", "code"), ("add_date", "created_at"), ("tags", "tags")];

pub fn begins(text: &[u8]) -> bool {
    let is_doctype =
        |line: &&str| line.to_ascii_lowercase().contains("<!doctype netscape-bookmark");
    content_lines(text).first().is_some_and(is_doctype)
}

pub fn to_json(html: &str) -> Result<Rewritten, ReadError> {
    let mut reader = quick_xml::Reader::from_str(html);
    let leniency = reader.config_mut();
    leniency.check_end_names = false;
    (leniency.allow_unmatched_ends, leniency.allow_dangling_amp) = (true, true);
    let (mut json, mut line, mut counted) = (Rewritten::default(), 1, 0);
    loop {
        let position = reader.buffer_position() as usize;
        line += memchr::memchr_iter(b'\n', &html.as_bytes()[counted..position]).count();
        counted = position;
        let fault = |error: quick_xml::Error| ReadError::At {
            line: line as u64,
            cause: format!("the HTML can't be read: {error}").replace(char::is_control, " "),
        };
        let tag = match reader.read_event().map_err(fault)? {
            Event::Start(tag) if tag.name().0.eq_ignore_ascii_case("a") => tag,
            Event::Eof => return Ok(json),
            _ => continue,
        };
        let mut link = Map::new();
        for attribute in tag.html_attributes().flatten() {
            let field = FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(attribute.key.0));
            link.extend(field.map(|(_, field)| (field.to_string(), as_text(&attribute.value))));
        }
        let title = reader.read_text(tag.name()).map_err(fault)?.into_inner();
        link.insert("title".into(), as_text(title.trim()));
        json.push_on_line(line, &Value::Object(link).to_string());
    }
}

/// Chrome leaves the `&` of a URL as it is.
fn as_text(html: &str) -> Value {
    unescape(html).unwrap_or(html.into()).into()
}
