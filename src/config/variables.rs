//! The settings in tables, from variables such as `LINKLET_LIMITS_ANONYMOUS_PER_DAY`.
//!
//! The top-level settings are flags, and clap reads their variables.

use serde::Deserialize;
use toml::de::ValueDeserializer;
use toml::{Table, Value};

use super::settings::Written;

const PREFIX: &str = "LINKLET_";
/// They end a variable of `[limits]`, whose tables have underscores in their own names.
const LIMITS_KEYS: [&str; 4] = ["bytes_per_day", "per_day", "per_minute", "per_second"];

/// Puts a variable's setting in `file`, if it names a table. An error never quotes its text.
pub fn apply(name: &str, text: &str, file: &mut Table) -> Result<(), String> {
    // Compose passes an unset variable on as an empty one.
    let Some(path) = path_in(name).filter(|_| !text.trim().is_empty()) else { return Ok(()) };
    let mut errors = Vec::new();
    for value in readings(text) {
        let mut alone = Table::new();
        insert(&mut alone, &path, value.clone());
        match alone.try_into::<Written>() {
            Ok(_) => {
                insert(file, &path, value);
                return Ok(());
            }
            Err(error) => errors.push(error.message().trim_end().to_owned()),
        }
    }
    // The reading that is of the setting's own type says what is wrong with it.
    let cause = errors.iter().find(|error| !error.starts_with("invalid ")).unwrap_or(&errors[0]);
    let cause = match cause.rsplit_once(", expected ") {
        Some((_, expected)) if cause.starts_with("invalid ") => format!("expected {expected}"),
        _ => cause.clone(),
    };
    Err(format!("the variable {name} is wrong: {cause}"))
}

/// Two underscores between a table and its key, as other programs have it, mean the same as one.
pub fn path_in(variable: &str) -> Option<Vec<String>> {
    let name = variable.strip_prefix(PREFIX)?.to_lowercase().replace("__", "_");
    let mut tables = Written::KEYS.iter().filter(|key| Written::default_of(key) == Some("{}"));
    let (table, key) =
        tables.find_map(|table| Some((*table, name.strip_prefix(table)?.strip_prefix('_')?)))?;
    let limit = LIMITS_KEYS
        .iter()
        .filter(|_| table == "limits")
        .find_map(|limit| Some((key.strip_suffix(limit)?.strip_suffix('_')?, *limit)));
    let path = match limit {
        None => vec![table, key],
        Some((inner, limit)) => match inner.strip_prefix("tiers_") {
            Some(tier) => vec![table, "tiers", tier, limit],
            None => vec![table, inner, limit],
        },
    };
    Some(path.into_iter().map(Into::into).collect())
}

/// As text, as TOML, and as a list with commas between its items.
fn readings(text: &str) -> impl Iterator<Item = Value> {
    let as_toml = ValueDeserializer::parse(text.trim()).and_then(Value::deserialize).ok();
    let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
    [Some(text.into()), as_toml, Some(items.collect::<Vec<_>>().into())].into_iter().flatten()
}

/// Tables are merged, so that only what a variable names is changed.
fn insert(table: &mut Table, path: &[String], value: Value) {
    let Some((key, rest)) = path.split_first() else {
        for (key, value) in value.as_table().into_iter().flatten() {
            insert(table, std::slice::from_ref(key), value.clone());
        }
        return;
    };
    if rest.is_empty() && !value.is_table() {
        table.insert(key.clone(), value);
        return;
    }
    let mut inner = match table.remove(key) {
        Some(Value::Table(inner)) => inner,
        _ => Table::new(),
    };
    insert(&mut inner, rest, value);
    table.insert(key.clone(), inner.into());
}
