//! From a row's cells to its links.

use percent_encoding::percent_decode_str;

use super::cells::{self};
use super::columns::{Cells, Column, Source};
use super::damage::{self, Damage};
use super::dates::{self, DateOrder};
use super::row::CellReader;
use super::{Outcome, Row, WrittenRule, quoted};
use crate::link::{Host, PasswordHash, State, TAG_CHARS_MAX, TAGS_MAX, TITLE_CHARS_MAX};

/// Each further code is a copy of the row.
const CODES_PER_ROW_MAX: usize = 32;

pub fn outcome(cells: Cells, source: Source, order: Option<DateOrder>) -> Outcome {
    if cells.get(Column::Status).eq_ignore_ascii_case("deleted") {
        return Outcome::Skipped("the link was deleted".into());
    }
    let mut conversion = Conversion { cells, source, order };
    match conversion.rows() {
        Ok(rows) => Outcome::Links { rows, remarks: conversion.cells.remarks },
        Err(cause) => Outcome::Refused(cause),
    }
}

struct Conversion {
    cells: Cells,
    source: Source,
    order: Option<DateOrder>,
}

impl Conversion {
    fn rows(&mut self) -> Result<Vec<Row>, String> {
        let url = self.cells.take(Column::Url).ok_or("the row has no destination URL")?;
        let mut domain = self.domain();
        let mut codes = self.codes(&domain)?.into_iter();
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

    /// The row's own column, or else the host of its short link.
    fn domain(&self) -> Option<String> {
        // Shlink's word for its main domain.
        let named = self.present(Column::Domain).filter(|name| *name != "DEFAULT");
        // linklet's own rows keep their short URL.
        let link = self.present(Column::ShortLink).filter(|_| self.source != Source::Linklet);
        let code = self.present(Column::Code).filter(|code| cells::is_url(code));
        named.map(String::from).or_else(|| host_in(link.or(code)?))
    }

    /// Each with its domain, which is `main` unless its link has another.
    fn codes(&mut self, main: &Option<String>) -> Result<Vec<(String, Option<String>)>, String> {
        if self.source == Source::Chhoto {
            let code = self.cells.take(Column::ShortLink);
            self.cells.set(Column::Code, code.unwrap_or_default());
        }
        let mut codes = Vec::with_capacity(1);
        match (self.cells.take(Column::Code), self.cells.get(Column::ShortLink)) {
            (Some(code), _) if cells::is_url(&code) => codes.push((code_in(&code)?, main.clone())),
            (Some(code), _) => codes.push((self.undamaged(code.trim_matches('/'))?, main.clone())),
            (None, "") => {}
            (None, link) => codes.push((code_in(link)?, main.clone())),
        }
        let custom_links = self.cells.get(Column::CustomLinks).split([',', ';', '|', ' ', '\n']);
        for link in custom_links.map(str::trim).filter(|link| !cells::is_absent(link)) {
            let code = (code_in(link)?, host_in(link).or_else(|| main.clone()));
            if !codes.contains(&code) {
                codes.push(code);
            }
            if codes.len() > CODES_PER_ROW_MAX {
                return Err(format!("the row has over {CODES_PER_ROW_MAX} short links; split it"));
            }
        }
        Ok(codes)
    }

    /// A spreadsheet leaves a whole short URL alone, so that can mend the code beside it.
    fn undamaged(&mut self, code: &str) -> Result<String, String> {
        if !self.cells.from_table {
            return Ok(code.into());
        }
        let (damage, link) = (damage::damage_to(code), self.cells.get(Column::ShortLink));
        let last_segment = link.rsplit('/').next().unwrap_or_default();
        let is_confirmed = link.strip_suffix(code).is_some_and(|base| base.ends_with('/'));
        if is_confirmed || (damage.is_none() && !damage::is_same_number(code, last_segment)) {
            return Ok(code.into());
        }
        let shown = quoted(code);
        let (code, remark) = match (last_segment, damage) {
            ("", Some(Damage::Certain)) => {
                return Err(format!(
                    "a spreadsheet has turned the code into {shown}; import the file as it was \
                     exported, or type the code again in a column formatted as text"
                ));
            }
            ("", _) => {
                (code.into(), format!("check the code {shown}: a spreadsheet may have made it"))
            }
            _ => {
                // A path such as `s/007` starts with the base URL's; one such as `3/1` is all code.
                let path = code_in(link)?;
                let is_all_code = path.starts_with(|first: char| first.is_ascii_digit());
                let original = match path.rsplit_once('/') {
                    Some((_, last)) if !is_all_code => last.into(),
                    _ => path,
                };
                let remark = format!(
                    "a spreadsheet had turned the code into {shown}; took {} from the short URL",
                    quoted(&original)
                );
                (original, remark)
            }
        };
        self.cells.remarks.push(remark);
        Ok(code)
    }

    fn present(&self, column: Column) -> Option<&str> {
        Some(self.cells.get(column)).filter(|text| !cells::is_absent(text))
    }
}

impl CellReader for Conversion {
    fn own_text(&mut self, column: Column) -> Option<String> {
        self.cells.take(column).filter(|_| self.source == Source::Linklet)
    }

    fn state(&mut self) -> Result<Option<String>, String> {
        // Whatever is not plainly "no" is a password, or says that there is one.
        let says_so =
            |column| self.present(column).is_some_and(|it| cells::flag(it) != Some(false));
        let has_password = (says_so(Column::Password) || says_so(Column::PasswordHash))
            && self.password_hash().is_none();
        let cause = if self.flag(Column::Banned, "banned")? == Some(true) {
            "the link was banned, so it arrives blocked"
        } else if has_password {
            "the link had a password, which can't be carried over, so it arrives blocked"
        } else {
            let state = self.present(Column::State).filter(|_| self.source == Source::Linklet);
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
        let Some(text) = self.present(Column::Rules) else { return Ok(Vec::new()) };
        // The cause may quote the file.
        WrittenRule::list_in(text).map_err(|cause| cause.replace(char::is_control, " "))
    }

    /// Another product's is none.
    fn password_hash(&self) -> Option<String> {
        let text = self.present(Column::PasswordHash)?;
        PasswordHash::parse(text).is_ok().then(|| text.into())
    }

    fn time(&self, column: Column, name: &str) -> Result<Option<String>, String> {
        // Chhoto URL's "never", and MySQL's.
        let is_zero = |text: &str| cells::count(text) == Some(0) || text.starts_with("0000-00-00");
        let Some(text) = self.present(column).filter(|text| !is_zero(text)) else {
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
        let Some(text) = self.present(column) else { return Ok(None) };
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
        self.present(column).map(|text| cells::flag(text).ok_or_else(|| refusal(text))).transpose()
    }
}

/// The host in `https://sho.rt/code` or `sho.rt/code`.
fn host_in(link: &str) -> Option<String> {
    let (host, path) = Host::split(link)?;
    let is_host = link.contains("://") || (host.as_str().contains('.') && !path.is_empty());
    is_host.then(|| host.to_string())
}

/// The code in `https://sho.rt/code`, `sho.rt/code` or `code`.
fn code_in(link: &str) -> Result<String, String> {
    let address = link.split(['?', '#']).next().unwrap_or_default();
    let path = match (address.split_once("://"), address.split_once('/')) {
        (Some((_, rest)), _) => rest.split_once('/').map_or("", |(_, path)| path),
        (None, Some((host, path))) if host.contains(['.', ':']) => path,
        _ => address,
    };
    match path.trim_matches('/') {
        "" => Err(format!("the short link {} has no code; add one", quoted(link))),
        code => Ok(percent_decode_str(code).decode_utf8_lossy().into_owned()),
    }
}
