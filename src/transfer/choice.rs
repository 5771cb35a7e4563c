//! `--column`: which column holds a field.

use std::str::FromStr;

use super::row::{Column, NAMES};

/// A value of `--column`: `code=NAME`, `code=2` for the second column, or `code=` for none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnChoice {
    pub(super) column: Column,
    pub(super) name: String,
}

impl FromStr for ColumnChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (field, name) = text.split_once('=').ok_or("write FIELD=NAME, such as code=handle")?;
        let field = key_of(field);
        let known = NAMES.iter().find(|(_, names)| names.split(' ').any(|name| name == field));
        let (column, _) = known.ok_or(
            "the field must be a column of an export, such as code, url, short_url, title or tags",
        )?;
        Ok(Self { column: *column, name: name.trim().into() })
    }
}

impl ColumnChoice {
    pub(super) fn place_in(&self, names: &[String]) -> Option<usize> {
        let key = Some(key_of(&self.name)).filter(|key| !key.is_empty());
        (names.iter().position(|name| !name.is_empty() && *name == self.name))
            .or_else(|| names.iter().position(|name| Some(key_of(name)) == key))
            .or_else(|| self.number()?.checked_sub(1).filter(|at| *at < names.len()))
    }

    pub(super) fn number(&self) -> Option<usize> {
        self.name.parse().ok()
    }
}

/// What all ways to write a column's name have in common.
pub fn key_of(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
