//! Why a command failed, and its exit status.

use std::fmt::Display;
use std::process::ExitCode;

use linklet::config::SettingsError;

use super::output::note;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    status: u8,
    /// It says what to do next. Empty if the command has said so itself.
    message: String,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self { status: 1, message: message.to_string() }
    }

    /// Wrong usage or settings.
    pub fn usage(message: impl Display) -> Self {
        Self { status: 2, message: message.to_string() }
    }

    /// For a command whose report has already said what went wrong.
    pub fn unless(succeeded: bool) -> Outcome {
        if succeeded { Ok(()) } else { Err(Self::new("")) }
    }

    pub fn with_line(self, line: &str) -> Self {
        Self { message: format!("{}\n{line}", self.message), ..self }
    }

    pub fn already_told(self) -> Self {
        Self { message: String::new(), ..self }
    }

    pub fn print(&self) {
        for (index, line) in self.message.lines().enumerate() {
            note(format_args!("{}{line}", if index == 0 { "error: " } else { "" }));
        }
    }

    pub fn status(&self) -> ExitCode {
        self.status.into()
    }
}

impl From<SettingsError> for Failure {
    fn from(error: SettingsError) -> Self {
        Self::usage(error)
    }
}
