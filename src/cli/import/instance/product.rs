//! What an import needs of each product's API.

use linklet::link::Time;
use serde_json::{Map, Value};

use super::client::{Client, Fault};

/// A link as its API has it, which `transfer` can read.
pub type Link = Map<String, Value>;

pub trait Product {
    fn page(&mut self, client: &Client, place: Place) -> Result<Page, Fault>;

    fn name_of(&self, link: &Link) -> Name;

    /// Adds what takes further requests. Gives remarks on what was left behind.
    fn complete(&mut self, _: &Client, _: &mut Link) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    /// Whether [`Self::visits`] has any for the link.
    fn has_visits(&self, _: &Link) -> bool {
        false
    }

    /// A page of a link's visits before `end`, from page 1. None if the link is gone.
    fn visits(
        &self,
        _: &Client,
        _: &Name,
        _end: Time,
        _page: u64,
    ) -> Result<Option<Visits>, Fault> {
        Ok(None)
    }

    /// Where the old server sends a visitor, if it says. It counts no click.
    fn leads_to(&self, client: &Client, name: &Name) -> Result<Option<String>, Fault> {
        client.location(&name.code, name.domain.as_deref())
    }

    /// What the product has and the import didn't get.
    fn notes(&self) -> Vec<String>;
}

/// How far a reading of the list has come.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub pages: u64,
    pub links: u64,
    /// The first reading missed some, so this one should cut the list into other pages.
    pub is_second_reading: bool,
}

pub struct Page {
    pub links: Vec<Link>,
    /// Of all pages.
    pub total: u64,
}

pub struct Visits {
    /// When each was, and whether it was a bot's.
    pub visits: Vec<(Time, bool)>,
    /// Of all pages.
    pub total: u64,
}

/// What the old server knows a link by.
#[derive(Clone, Hash)]
pub struct Name {
    /// None for its main one.
    pub domain: Option<String>,
    pub code: String,
}

impl Page {
    /// None unless the links are objects in a list or a map. PHP writes a number as text too.
    pub fn of(links: Value, total: &Value) -> Option<Self> {
        let links = match links {
            Value::Array(links) => links,
            Value::Object(links) => links.into_values().collect(),
            _ => return None,
        };
        let links = links.into_iter().map(|link| serde_json::from_value(link).ok());
        let total = total.as_u64().or_else(|| total.as_str()?.parse().ok())?;
        Some(Self { links: links.collect::<Option<_>>()?, total })
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.domain.as_deref().unwrap_or_default(), self.code)
    }
}

pub fn text(link: &Link, name: &str) -> Option<String> {
    link.get(name)?.as_str().map(String::from)
}

/// Null where the answer has no such part.
pub fn take(answer: &mut Value, pointer: &str) -> Value {
    answer.pointer_mut(pointer).map(Value::take).unwrap_or_default()
}
