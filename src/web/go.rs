//! The page for an unknown code, and the description of the site for a browser's address bar.

use askama::Template;

use super::Frame;
use super::text::{clip, without_https};
use crate::link::Code;
use crate::shortener::LinkView;

const TEXT_CHARS_MAX: usize = 100;
/// OpenSearch's limit.
const SHORT_NAME_CHARS_MAX: usize = 16;

#[derive(Template)]
#[template(path = "miss.html", config = "src/web/askama.toml")]
pub struct Miss {
    frame: Frame,
    typed: String,
    /// What was typed, made a valid code. Empty if it can't be.
    code: String,
    near: Vec<Near>,
    may_create: bool,
}

impl Miss {
    pub fn new(frame: Frame, typed: &str, near: Vec<Near>, may_create: bool) -> Self {
        let code = Code::parse(&Code::without_trailing(typed).trim().replace([' ', '+'], "-"));
        let code = code.map(|code| code.to_string()).unwrap_or_default();
        Self { frame, typed: clip(typed, TEXT_CHARS_MAX), code, near, may_create }
    }
}

pub struct Near {
    code: String,
    /// Its title, or else its destination.
    caption: String,
}

impl From<LinkView> for Near {
    fn from(LinkView { link, .. }: LinkView) -> Self {
        let title = link.title.as_ref().map(|title| title.as_str());
        let caption = title.unwrap_or(without_https(link.destination.as_str()));
        Self { code: link.code.to_string(), caption: clip(caption, TEXT_CHARS_MAX) }
    }
}

#[derive(Template)]
#[template(path = "opensearch.xml", config = "src/web/askama.toml")]
pub struct Description<'a> {
    name: String,
    start: &'a str,
}

impl<'a> Description<'a> {
    pub fn new(site: String, start: &'a str) -> Self {
        Self { name: short_name(&site), start }
    }
}

/// A page's link to the description must have the same.
pub(super) fn short_name(site: &str) -> String {
    site.chars().take(SHORT_NAME_CHARS_MAX).collect()
}
