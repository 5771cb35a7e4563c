//! The dashboard's pages about added domains.

use askama::Template;

use super::abuse::Done;
use super::text::{Count, Sentence, clip};
use super::{Frame, Paged};
use crate::shortener::{DomainView, Fallbacks, Problem};

const URL_CHARS_MAX: usize = 80;

#[derive(Template)]
#[template(path = "domains.html", config = "src/web/askama.toml")]
pub struct List {
    pub frame: Frame,
    pub base_host: String,
    pub domains: Paged<Row>,
    /// One that could not be added, and why.
    pub host: String,
    pub error: Option<Sentence>,
    pub done: Option<Done>,
}

pub struct Row {
    id: u32,
    host: String,
    links: Count,
    root_url: Option<String>,
    not_found: Option<String>,
}

impl From<DomainView> for Row {
    fn from(DomainView { domain, fallbacks, links }: DomainView) -> Self {
        let clipped = |url: String| clip(&url, URL_CHARS_MAX);
        Self {
            id: domain.id.0.get(),
            host: domain.host.to_string(),
            links: links.into(),
            root_url: fallbacks.root_url.map(clipped),
            not_found: fallbacks.not_found.map(clipped),
        }
    }
}

#[derive(Template)]
#[template(path = "domain.html", config = "src/web/askama.toml")]
pub struct Edit {
    pub frame: Frame,
    pub row: Row,
    /// As they are stored, and as they were typed.
    pub stored: Fallbacks,
    pub typed: Fallbacks,
    pub problem: Option<Problem>,
    pub done: Option<Done>,
}

struct Input<'p> {
    name: &'static str,
    label: &'static str,
    stored: &'p str,
    typed: &'p str,
    error: Option<Sentence>,
}

impl Edit {
    fn inputs(&self) -> [Input<'_>; 2] {
        let fields = [
            ("root_url", "Its bare address leads to", &self.stored.root_url, &self.typed.root_url),
            (
                "not_found",
                "An unknown code leads to",
                &self.stored.not_found,
                &self.typed.not_found,
            ),
        ];
        fields.map(|(name, label, stored, typed)| Input {
            name,
            label,
            stored: stored.as_deref().unwrap_or_default(),
            typed: typed.as_deref().unwrap_or_default(),
            error: self.error(name),
        })
    }

    /// One that names no field goes to the first.
    fn error(&self, field: &str) -> Option<Sentence> {
        let Problem { cause, message } = self.problem.as_ref()?;
        let named = message.strip_prefix('`').and_then(|rest| rest.split_once("`: "));
        let (at_fault, message) = named.unwrap_or(("root_url", message));
        (at_fault == field).then(|| (&cause.because(message.to_owned())).into())
    }
}

#[derive(Template)]
#[template(path = "domain_remove.html", config = "src/web/askama.toml")]
pub struct Remove {
    pub frame: Frame,
    pub row: Row,
}
