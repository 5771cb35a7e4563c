//! One reply of the YOURLS protocol, written as XML, JSON, JSONP or a single value.

use std::io::{self, Write};

use crate::routes::exchange::{Answer, Exchange, JSON, TEXT};
use crate::routes::input::{Fields, invalid};
use crate::shortener::Problem;

const CALLBACK_BYTES_MAX: usize = 128;

pub enum Format {
    Xml,
    Json,
    /// With the name of the function to call.
    Jsonp(String),
    Simple,
}

impl Format {
    pub fn asked_in(fields: &mut Fields) -> Result<Self, Problem> {
        Ok(match fields.take_filled("format").as_deref() {
            None | Some("xml") => Self::Xml,
            Some("json") => Self::Json,
            Some("jsonp") => Self::Jsonp(callback_in(fields)?),
            Some(_) => Self::Simple,
        })
    }

    /// Sends `simple` alone, or what `fields` writes. Can yield.
    pub fn send(
        &self,
        exchange: &mut Exchange,
        status: u16,
        simple: &str,
        fields: impl FnOnce(&mut Reply) -> io::Result<()>,
    ) -> Answer {
        let (content_type, opening, closing) = match self {
            Self::Simple => {
                return exchange.send_with(status, TEXT, |body| body.write_all(simple.as_bytes()));
            }
            Self::Json => (JSON, "{", "}\n"),
            Self::Jsonp(_) => ("application/javascript; charset=utf-8", "({", "})"),
            Self::Xml => (
                "application/xml",
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<root>",
                "</root>\n",
            ),
        };
        let callback = if let Self::Jsonp(name) = self { name.as_str() } else { "" };
        exchange.send_with(status, content_type, |out| {
            write!(out, "{callback}{opening}")?;
            let mut reply = Reply { out, is_json: !matches!(self, Self::Xml), is_first: true };
            fields(&mut reply)?;
            if !callback.is_empty() {
                reply.text("callback", callback)?;
            }
            out.write_all(closing.as_bytes())
        })
    }
}

/// It is run as a script, so it must be no more than a name.
fn callback_in(fields: &mut Fields) -> Result<String, Problem> {
    let name = fields.take("callback").or_else(|| fields.take("jsonp")).unwrap_or_default();
    let is_in_a_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte);
    if name.len() > CALLBACK_BYTES_MAX || !name.bytes().all(is_in_a_name) {
        return Err(invalid(format_args!(
            "`callback` must be a function's name: up to {CALLBACK_BYTES_MAX} letters, digits, _, $ and ."
        )));
    }
    Ok(name)
}

/// Writes named values as they come, so that a long list is never held whole.
pub struct Reply<'o> {
    out: &'o mut dyn Write,
    is_json: bool,
    is_first: bool,
}

impl Reply<'_> {
    pub fn text(&mut self, name: &str, value: &str) -> io::Result<()> {
        self.field(name, |reply| match reply.is_json {
            true => Ok(serde_json::to_writer(&mut *reply.out, value)?),
            false => write_xml_text(reply.out, value),
        })
    }

    pub fn number(&mut self, name: &str, value: u64) -> io::Result<()> {
        self.field(name, |reply| write!(reply.out, "{value}"))
    }

    pub fn group(
        &mut self,
        name: &str,
        fields: impl FnOnce(&mut Reply) -> io::Result<()>,
    ) -> io::Result<()> {
        self.field(name, |reply| {
            let (opening, closing) = if reply.is_json { ("{", "}") } else { ("", "") };
            reply.out.write_all(opening.as_bytes())?;
            fields(&mut Reply { out: reply.out, is_json: reply.is_json, is_first: true })?;
            reply.out.write_all(closing.as_bytes())
        })
    }

    fn field(
        &mut self,
        name: &str,
        value: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.is_json {
            let comma = if std::mem::take(&mut self.is_first) { "" } else { "," };
            write!(self.out, "{comma}\"{name}\":")?;
            return value(self);
        }
        write!(self.out, "<{name}>")?;
        value(self)?;
        write!(self.out, "</{name}>")
    }
}

fn write_xml_text(out: &mut dyn Write, text: &str) -> io::Result<()> {
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '\t' | '\n' | '\r' => write!(out, "&#{};", u32::from(character))?,
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => write!(out, "{}", char::REPLACEMENT_CHARACTER)?,
            _ => write!(out, "{character}")?,
        }
    }
    Ok(())
}
