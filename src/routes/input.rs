//! What a request carries: a JSON object, or the fields of a query or a form.

use std::borrow::Cow;

use memchr::memmem;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use crate::http::Request;
use crate::link::LinkId;
use crate::shortener::{Cause, Problem};

pub const FLAG_WORDS: [(&str, bool); 6] =
    [("true", true), ("1", true), ("on", true), ("false", false), ("0", false), ("off", false)];
const FIELDS_MAX: usize = 100;
/// A message quotes the request, which can be far longer than anyone would read.
const MESSAGE_CHARS_MAX: usize = 400;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn invalid(message: impl std::fmt::Display) -> Problem {
    let clipped: String = message.to_string().chars().take(MESSAGE_CHARS_MAX).collect();
    Cause::InvalidRequest.because(clipped)
}

/// Whether the body is meant as JSON. `curl -d` calls everything a form, so the body has a say.
pub fn is_json(request: &Request) -> bool {
    media_type(request).eq_ignore_ascii_case("application/json")
        || json_text(request).starts_with(b"{")
}

/// An empty body is an empty object.
pub fn json<T: DeserializeOwned>(request: &Request) -> Result<T, Problem> {
    let text = match json_text(request) {
        b"" => b"{}",
        text if text.starts_with(b"{") => text,
        _ => return Err(invalid("the body must be a JSON object")),
    };
    let mut parser = serde_json::Deserializer::from_slice(text);
    let value = serde_path_to_error::deserialize(&mut parser).map_err(|error| {
        if error.inner().is_data() { invalid(error) } else { not_json(error.inner()) }
    })?;
    parser.end().map_err(|error| not_json(&error))?;
    Ok(value)
}

fn not_json(error: &serde_json::Error) -> Problem {
    invalid(format_args!("the body is not valid JSON: {error}"))
}

fn json_text<'r>(request: &Request<'r>) -> &'r [u8] {
    let body = request.body();
    body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body).trim_ascii()
}

fn media_type<'r>(request: &Request<'r>) -> &'r str {
    let value = request.header_text("content-type").unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim()
}

/// The first media type in an `Accept` header, passing over any that `q=0` rules out.
pub fn first_choice(accept: &str) -> Option<&str> {
    for choice in accept.split(',') {
        let weight = header_parameter(choice, "q").and_then(|weight| weight.parse::<f32>().ok());
        if weight != Some(0.0) {
            return choice.split(';').next().map(str::trim);
        }
    }
    None
}

/// Named values, which a handler takes out one by one.
#[derive(Default)]
pub struct Fields<'r>(SmallVec<[(Cow<'r, str>, Cow<'r, str>); 8]>);

impl<'r> Fields<'r> {
    pub fn of_query(request: &Request<'r>) -> Result<Self, Problem> {
        let mut fields = Self::default();
        fields.add_escaped(request.query().unwrap_or_default().as_bytes())?;
        Ok(fields)
    }

    pub fn of_body(request: &Request<'r>) -> Result<Self, Problem> {
        let mut fields = Self::default();
        fields.add_body(request)?;
        Ok(fields)
    }

    pub fn add_body(&mut self, request: &Request<'r>) -> Result<(), Problem> {
        match media_type(request).eq_ignore_ascii_case("multipart/form-data") {
            true => self.add_parts(request),
            false => self.add_escaped(request.body()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key == name)
    }

    pub fn into_pairs(self) -> Vec<(Cow<'r, str>, Cow<'r, str>)> {
        self.0.into_vec()
    }

    /// The field's last value, which may be empty.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_all(name).pop()
    }

    /// Like `take`, but an empty field is one that was not filled in.
    pub fn take_filled(&mut self, name: &str) -> Option<String> {
        self.take(name).filter(|value| !value.is_empty())
    }

    pub fn take_all(&mut self, name: &str) -> Vec<String> {
        let mut values = Vec::new();
        self.0.retain(|(key, value)| {
            if key == name {
                values.push(std::mem::take(value).into_owned());
            }
            key != name
        });
        values
    }

    /// A filled-in field as `parse` reads it; `expected` describes a right value.
    pub fn take_as<T>(
        &mut self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        let Some(text) = self.take_filled(name) else { return Ok(None) };
        match parse(text.trim()) {
            Some(value) => Ok(Some(value)),
            None => Err(invalid(format_args!("`{name}` must be {expected}"))),
        }
    }

    /// A number from a page's own links, such as how many items to skip. Zero if it is left out.
    pub fn take_count(&mut self, name: &str) -> Result<usize, Problem> {
        Ok(self.take_as(name, "a whole number", |text| text.parse().ok())?.unwrap_or(0))
    }

    /// The link that a form's page showed.
    pub fn take_link_id(&mut self) -> Result<Option<LinkId>, Problem> {
        self.take_as("link", "a link's number", |text| text.parse().ok().map(LinkId))
    }

    pub fn take_flag(&mut self, name: &str) -> Result<Option<bool>, Problem> {
        self.take_as(name, "true or false", |text| {
            FLAG_WORDS.into_iter().find(|(word, _)| *word == text).map(|(_, value)| value)
        })
    }

    /// Refuses any field that was not taken.
    pub fn finish(self) -> Result<(), Problem> {
        let Some((name, _)) = self.0.first() else { return Ok(()) };
        Err(invalid(format_args!(
            "unknown field `{name}`; if it is part of a URL, percent-encode the URL"
        )))
    }

    fn add(&mut self, name: Cow<'r, str>, value: Cow<'r, str>) -> Result<(), Problem> {
        if self.0.len() == FIELDS_MAX {
            return Err(invalid(format_args!("a request has at most {FIELDS_MAX} fields")));
        }
        self.0.push((name, value));
        Ok(())
    }

    fn add_escaped(&mut self, text: &'r [u8]) -> Result<(), Problem> {
        // The parser would put U+FFFD in a link for good.
        percent_encoding::percent_decode(text).decode_utf8().map_err(|_| not_utf8())?;
        for (name, value) in form_urlencoded::parse(text) {
            self.add(name, value)?;
        }
        Ok(())
    }

    fn add_parts(&mut self, request: &Request<'r>) -> Result<(), Problem> {
        let malformed = || invalid("the multipart body is malformed");
        let content_type = request.header_text("content-type").unwrap_or_default();
        let boundary = header_parameter(content_type, "boundary").ok_or_else(malformed)?;
        let delimiter = format!("\r\n--{boundary}");
        // The first delimiter may open the body, with no line break before it.
        let opening = &delimiter.as_bytes()["\r\n".len()..];
        let start = memmem::find(request.body(), opening).ok_or_else(malformed)?;
        let mut rest = &request.body()[start + opening.len()..];
        while !rest.starts_with(b"--") {
            let end = memmem::find(rest, delimiter.as_bytes()).ok_or_else(malformed)?;
            let (name, value) = named_part(&rest[..end]).ok_or_else(malformed)?;
            let value = str::from_utf8(value).map_err(|_| not_utf8())?;
            self.add(name.into(), value.into())?;
            rest = &rest[end + delimiter.len()..];
        }
        Ok(())
    }
}

impl<'r> FromIterator<(&'r str, &'r str)> for Fields<'r> {
    fn from_iter<Pairs: IntoIterator<Item = (&'r str, &'r str)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

fn not_utf8() -> Problem {
    invalid("a field is not UTF-8 text; percent-encode its UTF-8 bytes")
}

fn named_part(part: &[u8]) -> Option<(&str, &[u8])> {
    let part = part.strip_prefix(b"\r\n")?;
    let mut headers = [httparse::EMPTY_HEADER; 8];
    let httparse::Status::Complete((length, headers)) =
        httparse::parse_headers(part, &mut headers).ok()?
    else {
        return None;
    };
    let disposition =
        headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-disposition"))?;
    Some((header_parameter(str::from_utf8(disposition.value).ok()?, "name")?, &part[length..]))
}

fn header_parameter<'h>(value: &'h str, wanted: &str) -> Option<&'h str> {
    value.split(';').find_map(|parameter| {
        let (name, value) = parameter.trim().split_once('=')?;
        name.eq_ignore_ascii_case(wanted).then(|| value.trim_matches('"'))
    })
}
