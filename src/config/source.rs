//! Where settings come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::complaint::complaint;
use super::settings::{Settings, Written};
use super::variables;

const SYSTEM_FILE: &str = "/etc/linklet/linklet.toml";

/// It is kept, so that a reload reads the same places.
#[derive(Clone, Default)]
pub struct Source {
    pub file: Option<PathBuf>,
    /// Flags and variables, which beat the file.
    pub overrides: Written,
    /// Those that name a key in a table beat the file too.
    pub variables: BTreeMap<String, String>,
}

/// Wrong settings. The message names the place.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub String);

impl Source {
    /// The file that `load` reads, if any.
    pub fn path(&self) -> Option<&Path> {
        self.file.as_deref().or(Some(Path::new(SYSTEM_FILE)).filter(|path| path.exists()))
    }

    pub fn variables_of_no_table(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str).filter(|name| variables::path_in(name).is_none())
    }

    pub fn load(&self) -> Result<Settings, SettingsError> {
        let read = |path: &Path| {
            std::fs::read_to_string(path).map_err(|error| {
                SettingsError(format!("can't read the settings file {}: {error}", path.display()))
            })
        };
        self.load_text(&self.path().map(read).transpose()?.unwrap_or_default())
    }

    /// As if the file held `text`.
    pub fn load_text(&self, text: &str) -> Result<Settings, SettingsError> {
        let path = self.path().unwrap_or(Path::new(""));
        let wrong =
            |error| SettingsError(format!("{}: {}", path.display(), complaint(&error, text)));
        // The file alone comes first, so that a mistake in it is named with its line.
        toml::from_str::<Written>(text).map_err(wrong)?;
        let mut table = toml::from_str(text).map_err(wrong)?;
        for (name, text) in &self.variables {
            variables::apply(name, text, &mut table).map_err(SettingsError)?;
        }
        let written = toml::Table::try_into(table).map_err(wrong)?;
        // So that every command finds the same files, wherever it is run.
        Ok(self.overrides.clone().over(written, path.parent().unwrap_or(path)))
    }
}
