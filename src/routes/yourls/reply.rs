//! One reply of the YOURLS protocol, written as XML, JSON or a single value.

use std::io::{self, Write};

use crate::routes::exchange::{Answer, Exchange, JSON, TEXT};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Xml,
    Json,
    Simple,
}

impl Format {
    pub fn named(name: Option<&str>) -> Self {
        match name {
            Some("json") => Self::Json,
            Some("simple") => Self::Simple,
            _ => Self::Xml,
        }
    }

    /// Sends `simple` alone, or what `fields` writes. Can yield.
    pub fn send(
        self,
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
            Self::Xml => (
                "application/xml",
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<root>",
                "</root>\n",
            ),
        };
        exchange.send_with(status, content_type, |out| {
            out.write_all(opening.as_bytes())?;
            fields(&mut Reply { out, is_json: self == Self::Json, is_first: true })?;
            out.write_all(closing.as_bytes())
        })
    }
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
