//! Where settings come from.

use std::path::{Path, PathBuf};

use super::complaint::complaint;
use super::settings::{Settings, Written};

const SYSTEM_FILE: &str = "/etc/linklet/linklet.toml";

/// It is kept, so that a reload reads the same places.
#[derive(Clone, Default)]
pub struct Source {
    pub file: Option<PathBuf>,
    /// Flags and variables, which beat the file.
    pub overrides: Written,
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

    pub fn load(&self) -> Result<Settings, SettingsError> {
        let path = self.path();
        let in_file = path.map(read).transpose()?.unwrap_or_default();
        // So that every command finds the same files, wherever it is run.
        let folder = path.and_then(Path::parent).unwrap_or(Path::new(""));
        Ok(self.overrides.clone().over(in_file, folder))
    }
}

fn read(path: &Path) -> Result<Written, SettingsError> {
    let name = path.display();
    let text = std::fs::read_to_string(path)
        .map_err(|error| SettingsError(format!("can't read the settings file {name}: {error}")))?;
    toml::from_str(&text)
        .map_err(|error| SettingsError(format!("{name}: {}", complaint(&error, &text))))
}
