//! From a JSON object to a row's cells.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::columns::{Cells, Column, IGNORED_NAMES_MAX, Layout, Source, ignored_note};
use super::doubt::unknown_codes;
use super::{ColumnChoice, habits, quoted};

/// Shlink's objects within a link, whose members are read as `meta.maxVisits`.
const GROUPS: [&str; 2] = ["meta", "visitsSummary"];
/// They repeat other members, or mean something only in their own database.
const BOOKKEEPING: [&str; 6] = [
    "uuid",
    "domain_id",
    "user_id",
    "relative_created_at",
    "relative_expire_in",
    "visitsSummary.bots",
];

/// Reads the objects of one file or instance.
pub struct Objects {
    pub choices: Vec<ColumnChoice>,
    /// The first link's.
    pub source: Option<Source>,
    /// The last object's, which the next one is likely to share.
    layout: Layout,
    ignored: BTreeSet<String>,
    /// The choices that no object has answered to.
    unmet: Vec<ColumnChoice>,
    /// The first link's codes may be under a name that is not known.
    pub doubt: Option<String>,
}

/// An object's keys and values in order, repeated keys included.
#[derive(Default)]
pub struct Members {
    pub names: Vec<String>,
    pub values: Vec<Value>,
}

impl Objects {
    pub fn new(source: Option<Source>, choices: &[ColumnChoice]) -> Self {
        Self {
            choices: choices.into(),
            source,
            layout: Layout::of(&[], &[]),
            ignored: BTreeSet::new(),
            unmet: choices.iter().filter(|choice| !choice.name.is_empty()).cloned().collect(),
            doubt: None,
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let unmet = self.unmet.iter().map(|it| format!("no link has {}", quoted(&it.name)));
        let has = |column| self.layout.has(column);
        let of_product = self.source.and_then(|source| habits::note(source, has));
        unmet.chain(of_product).chain(ignored_note(self.ignored.iter()))
    }

    /// `key` is the object's in a map, which is its code unless it has its own.
    pub fn cells_of(&mut self, members: Members, key: Option<String>) -> Result<Cells, String> {
        let Members { names, values } = members;
        if names != self.layout.names {
            self.layout = Layout::of(&names, &self.choices);
            self.unmet.retain(|choice| choice.place_in(&names).is_none());
            let room = IGNORED_NAMES_MAX - self.ignored.len();
            let is_news = |name: &&String| {
                !self.ignored.contains(*name) && !BOOKKEEPING.contains(&name.as_str())
            };
            let unseen: Vec<_> =
                self.layout.ignored().filter(is_news).take(room).cloned().collect();
            self.ignored.extend(unseen);
        }
        if !self.layout.has(Column::Url) {
            return Err(
                "the object has no destination; name its key url, or add --column url=KEY".into()
            );
        }
        let is_first = self.source.is_none();
        self.source.get_or_insert(match self.layout.source {
            Source::Other if key.is_some() => Source::Map,
            source => source,
        });
        self.layout.fault.clone().map_or(Ok(()), Err)?;
        let (mut cells, mut doubt) = (Cells::default(), None);
        let may_doubt = key.is_none() && self.layout.may_hide_codes(|_| true);
        for ((name, value), column) in names.iter().zip(values).zip(&self.layout.columns) {
            match (column, value) {
                (_, Value::Null) => {}
                (Some(column), value) => cells.set(*column, text_of(name, *column, value)?),
                (None, Value::String(text)) if may_doubt => {
                    doubt = doubt.or_else(|| unknown_codes(name, &[&text]));
                }
                (None, Value::Number(number)) if may_doubt => {
                    doubt = doubt.or_else(|| unknown_codes(name, &[&number.to_string()]));
                }
                (None, _) => {}
            }
        }
        if let Some(key) = key.filter(|_| !Column::CODES.iter().any(|it| self.layout.has(*it))) {
            cells.set(if key.starts_with('/') { Column::ShortLink } else { Column::Code }, key);
        }
        if is_first {
            self.doubt.clone_from(&doubt);
        }
        doubt.map_or(Ok(cells), Err)
    }
}

fn text_of(name: &str, column: Column, value: Value) -> Result<String, String> {
    Ok(match value {
        Value::String(text) if column == Column::Title => text,
        Value::String(text) => text.trim().into(),
        Value::Array(ref items) if items.iter().all(Value::is_string) && column == Column::Tags => {
            value.to_string()
        }
        Value::Array(links)
            if links.iter().all(Value::is_string) && column == Column::CustomLinks =>
        {
            links.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
        }
        Value::Array(_) if column == Column::Rules => value.to_string(),
        // As text, 1.234 would be a count with a thousands separator.
        Value::Number(ref number)
            if Column::DATES.contains(&column)
                || number.as_f64().is_some_and(|number| number.fract() == 0.0) =>
        {
            value.to_string()
        }
        Value::Bool(flag) => flag.to_string(),
        _ => return Err(format!("{} can't be {}", quoted(name), quoted(&value.to_string()))),
    })
}

impl Members {
    pub fn push(&mut self, name: String, value: Value) {
        match value {
            Value::Object(group) if GROUPS.contains(&name.as_str()) => {
                for (inner, value) in group {
                    self.push(format!("{name}.{inner}"), value);
                }
            }
            // As in Kutt's list for admins.
            Value::Object(mut link) if name == "link" && link.contains_key("url") => {
                self.push(name, link["url"].take());
            }
            value => {
                self.names.push(name);
                self.values.push(value);
            }
        }
    }
}

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (names, values) = (Vec::with_capacity(16), Vec::with_capacity(16));
        deserializer.deserialize_map(Self { names, values })
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry()? {
            self.push(name, value);
        }
        Ok(self)
    }
}
