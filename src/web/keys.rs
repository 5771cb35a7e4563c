//! The dashboard's pages about API keys.

use askama::Template;

use super::abuse::Done;
use super::text::{Count, Moment, Sentence};
use super::{Frame, Paged};
use crate::link::Time;
use crate::shortener::{Key, Role};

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
    created: Moment,
    is_own: bool,
}

impl Row {
    pub fn new(key: Key, is_own: bool, now: Time) -> Self {
        Self { created: Moment { time: key.created_at, now }, key, is_own }
    }
}

#[derive(Default)]
pub struct Form {
    pub name: String,
    /// Empty for the default.
    pub tier: String,
    pub role: Role,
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
