//! From a row's cells to its links.

use super::base_path::BasePaths;
use super::columns::{Cells, Column, Source};
use super::dates::{self, DateOrder};
use super::row::CellReader;
use super::{ColumnChoice, Outcome, Row, WrittenRule, cells, codes, habits, quoted};
use crate::link::{PasswordHash, State, TAG_CHARS_MAX, TAGS_MAX, TITLE_CHARS_MAX};

pub fn outcome(
    mut cells: Cells,
    source: Source,
    order: Option<DateOrder>,
    choices: &[ColumnChoice],
    paths: &mut BasePaths,
) -> Outcome {
    if let Err(outcome) = habits::apply(source, &mut cells) {
        return outcome;
    }
    let keeps_owner = matches!(source, Source::Linklet | Source::Kutt | Source::Golink)
        || choices.iter().any(|choice| choice.column == Column::Owner);
    let mut conversion = Conversion { cells, source, order, keeps_owner };
    match conversion.rows(paths) {
        Ok(rows) => Outcome::Links { rows, remarks: conversion.cells.remarks },
        Err(cause) => Outcome::Refused(cause),
    }
}

struct Conversion {
    cells: Cells,
    source: Source,
    order: Option<DateOrder>,
    /// Each owner gets a key, so any column that happens to have the name won't do.
    keeps_owner: bool,
}

impl Conversion {
    fn rows(&mut self, paths: &mut BasePaths) -> Result<Vec<Row>, String> {
        let url = self.cells.take(Column::Url).ok_or("the row has no destination URL")?;
        let mut domain = codes::domain(&self.cells, self.source);
        let codes = codes::codes(&mut self.cells, self.source, domain.as_deref(), paths)?;
        let mut codes = codes.into_iter();
        let first = codes.next().map(|(code, own_domain)| {
            domain = own_domain;
            code
        });
        let mut rows = vec![Row::read(url, first, domain, self)?];
        for (code, domain) in codes {
            // The total is the row's, and must not be counted twice.
            rows.push(Row { code: Some(code), domain, clicks: None, ..rows[0].clone() });
        }
        Ok(rows)
    }
}

impl CellReader for Conversion {
    fn short_url(&mut self) -> Option<String> {
        self.cells.take(Column::ShortLink).filter(|_| self.source == Source::Linklet)
    }

    fn owner(&mut self) -> Option<String> {
        self.cells.take(Column::Owner).filter(|_| self.keeps_owner)
    }

    fn state(&mut self) -> Result<Option<String>, String> {
        // Whatever is not plainly "no" is a password, or says that there is one.
        let says_so =
            |column| self.cells.present(column).is_some_and(|it| cells::flag(it) != Some(false));
        let has_password = (says_so(Column::Password) || says_so(Column::PasswordHash))
            && self.password_hash().is_none();
        let cause = if self.flag(Column::Banned, "banned")? == Some(true) {
            "the link was banned, so it arrives blocked"
        } else if has_password {
            "the link had a password, which can't be carried over, so it arrives blocked"
        } else {
            let state =
                self.cells.present(Column::State).filter(|_| self.source == Source::Linklet);
            return match state.map(str::to_ascii_lowercase) {
                Some(name) if State::from_name(&name).is_none() => Err(format!(
                    "the state {} is not active, scheduled, expired, exhausted or blocked",
                    quoted(&name)
                )),
                state => Ok(state),
            };
        };
        self.cells.remarks.push(cause.into());
        Ok(Some(State::Blocked.name().into()))
    }

    /// A link is worth more than the end of its title.
    fn title(&mut self) -> Option<String> {
        let mut title = self.cells.take(Column::Title)?;
        if self.source == Source::YourlsTable && matches!(&*title, "NULL" | r"\N") {
            return None;
        }
        if let Some((end, _)) = title.char_indices().nth(TITLE_CHARS_MAX) {
            title.truncate(end);
            self.cells.remarks.push(format!("the title was cut to {TITLE_CHARS_MAX} characters"));
        }
        Some(title)
    }

    fn tags(&mut self) -> Vec<String> {
        let Some(text) = self.cells.take(Column::Tags) else { return Vec::new() };
        let separator = match self.source {
            Source::Shlink => '|',
            Source::Dub => ',',
            _ if text.contains('|') => '|',
            _ => ',',
        };
        let array = text.starts_with('[').then(|| serde_json::from_str(&text).ok()).flatten();
        let mut tags: Vec<String> = array.unwrap_or_else(|| {
            let tags = text.split(separator).map(str::trim).filter(|tag| !tag.is_empty());
            tags.map(String::from).collect()
        });
        let given = tags.len();
        tags.retain(|tag| tag.chars().count() <= TAG_CHARS_MAX);
        tags.truncate(TAGS_MAX);
        if tags.len() < given {
            self.cells.remarks.push(format!(
                "kept {} of {given} tags: a link has up to {TAGS_MAX}, of up to {TAG_CHARS_MAX} \
                 characters",
                tags.len()
            ));
        }
        tags
    }

    fn rules(&self) -> Result<Vec<WrittenRule>, String> {
        let Some(text) = self.cells.present(Column::Rules) else { return Ok(Vec::new()) };
        // The cause may quote the file.
        WrittenRule::list_in(text).map_err(|cause| cause.replace(char::is_control, " "))
    }

    /// Another product's is none.
    fn password_hash(&self) -> Option<String> {
        let text = self.cells.present(Column::PasswordHash)?;
        PasswordHash::parse(text).is_ok().then(|| text.into())
    }

    fn time(&self, column: Column, name: &str) -> Result<Option<String>, String> {
        // Chhoto URL's "never", and MySQL's.
        let is_zero = |text: &str| cells::count(text) == Some(0) || text.starts_with("0000-00-00");
        let Some(text) = self.cells.present(column).filter(|text| !is_zero(text)) else {
            return Ok(None);
        };
        match dates::parse(
            text,
            self.order,
            !matches!(column, Column::CreatedAt | Column::StartsAt),
        ) {
            Ok(time) => Ok(Some(time.to_string())),
            Err(error) => Err(format!("{name} {} {error}", quoted(text))),
        }
    }

    fn count(&mut self, column: Column, name: &str) -> Result<Option<u64>, String> {
        let Some(text) = self.cells.present(column) else { return Ok(None) };
        if let Some(count) = cells::count(text) {
            return Ok(Some(count));
        }
        let subject = format!("{name} {}", quoted(text));
        match cells::scientific(text).filter(|value| *value < u64::MAX as f64) {
            Some(value) => {
                let count = value.round() as u64;
                if cells::is_rounded(text, count) {
                    self.cells.remarks.push(format!("{subject} was rounded by a spreadsheet"));
                }
                Ok(Some(count))
            }
            None => Err(format!("{subject} is not a whole number from 0 up")),
        }
    }

    fn flag(&self, column: Column, name: &str) -> Result<Option<bool>, String> {
        let refusal = |text| format!("{name} is {}; write true or false", quoted(text));
        self.cells
            .present(column)
            .map(|text| cells::flag(text).ok_or_else(|| refusal(text)))
            .transpose()
    }
}
