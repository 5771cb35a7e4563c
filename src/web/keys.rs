//! The dashboard's pages about API keys.

use askama::Template;

use super::abuse::Done;
use super::text::{Count, Moment, Sentence, clip};
use super::{Frame, Paged};
use crate::link::Time;
use crate::shortener::{Key, Role};

const HOSTS_CHARS_MAX: usize = 120;

#[derive(Template)]
#[template(path = "keys.html", config = "src/web/askama.toml")]
pub struct List {
    pub frame: Frame,
    pub keys: Paged<Row>,
    pub tiers: Vec<String>,
    pub form: Form,
    pub done: Option<Done>,
}

pub struct Row {
    key: Key,
    /// The domains that it is held to, if it is.
    held: Option<String>,
    created: Moment,
    is_own: bool,
}

impl Row {
    pub fn new(key: Key, hosts: Option<Vec<String>>, is_own: bool, now: Time) -> Self {
        let held = hosts.map(|hosts| match hosts.is_empty() {
            true => "domains that are removed".into(),
            false => clip(&hosts.join(", "), HOSTS_CHARS_MAX),
        });
        Self { created: Moment { time: key.created_at, now }, key, held, is_own }
    }
}

#[derive(Default)]
pub struct Form {
    pub name: String,
    /// Empty for the default.
    pub tier: String,
    pub role: Role,
    pub domains: String,
    pub error: Option<Sentence>,
}

/// The only page that ever shows a secret.
#[derive(Template)]
#[template(path = "key_issued.html", config = "src/web/askama.toml")]
pub struct Issued {
    pub frame: Frame,
    pub name: String,
    pub secret: String,
    pub base_url: String,
}

#[derive(Template)]
#[template(path = "key_rotate.html", config = "src/web/askama.toml")]
pub struct Rotate {
    pub frame: Frame,
    pub row: Row,
}

#[derive(Template)]
#[template(path = "key_revoke.html", config = "src/web/askama.toml")]
pub struct Revoke {
    pub frame: Frame,
    pub row: Row,
    /// Those that a takedown would take.
    pub links: usize,
}

impl Revoke {
    fn its_links(&self) -> String {
        Count::from(self.links).of("link")
    }
}

#[derive(Template)]
#[template(path = "key_give.html", config = "src/web/askama.toml")]
pub struct Give {
    pub frame: Frame,
    pub from: String,
    pub to: String,
    /// Known once `to` is.
    pub links: Option<usize>,
    pub error: Option<Sentence>,
}

impl Give {
    pub fn done(&self, links: usize) -> String {
        format!("{} went to {}.", Count::from(links).of("link"), self.to)
    }

    fn counted(&self) -> String {
        Count::from(self.links.unwrap_or(0)).of("link")
    }
}
