//! `linklet backup`, `restore`, `verify` and `repair`.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;

use clap::Args;
use linklet::config::Settings;
use linklet::routes::wire;
use linklet::store::{self, disk::RealFile};
use serde::Serialize;

use super::control::{Control, ControlError};
use super::failure::{Failure, Outcome};
use super::output::{Output, note};

/// Write links, keys, blocks and statistics to one consistent file
///
/// It works whether the server is running or stopped, and never replaces a file. A server that
/// has lost its data directory is backed up from its memory.
#[derive(Args)]
#[command(after_help = "Example:\n  linklet backup /var/backups/linklet-monday.backup")]
pub struct Backup {
    /// The file to make
    file: PathBuf,
}

/// Put a backup into a stopped server's data directory
#[derive(Args)]
#[command(after_help = "Example:\n  linklet restore /var/backups/linklet-monday.backup")]
pub struct Restore {
    /// A file made by `linklet backup`
    file: PathBuf,
    /// Replace the store that is there; its files are kept in a folder beside the new one
    #[arg(long)]
    force: bool,
}

/// Read every byte of the data directory or a backup, and name what is damaged
///
/// It changes nothing. The exit status is 1 if anything is damaged.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet verify
  linklet verify /var/backups/linklet-monday.backup")]
pub struct Verify {
    /// A backup [default: the data directory]
    file: Option<PathBuf>,
}

impl Backup {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        let control = Control::of(settings);
        let checkpoint = control.request("POST", "/api/checkpoint", b"");
        if checkpoint.is_err()
            && let Some(mut memory) = control.rescue()?
        {
            note("The server has lost its data directory, so this backup is from its memory.");
            let report = store::receive_backup(&self.file, |RealFile(mut file)| {
                io::copy(&mut memory, &mut file).and_then(|_| file.sync_data())
            })?;
            print(out, &report);
            return Ok(());
        }
        match checkpoint {
            Ok(_) | Err(ControlError::NotRunning(_)) => {}
            Err(error @ ControlError::NotAllowed(_)) => return Err(error.into()),
            // A server in trouble is the best reason for a backup, and its links are on disk.
            Err(error) => note(format_args!("warning: the latest clicks may be missing: {error}")),
        }
        print(out, &store::backup(&settings.data_dir, &self.file)?);
        Ok(())
    }
}

impl Restore {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        print(out, &store::restore(&self.file, &settings.data_dir, self.force)?);
        Ok(())
    }
}

impl Verify {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        let report = store::verify(self.file.as_ref().unwrap_or(&settings.data_dir));
        // A running server may hold the only copy, and then says how to save it.
        if report.is_err()
            && self.file.is_none()
            && let Ok(status) = Control::of(settings).get::<wire::Status>("/api/status")
            && let Some(cause) = status.storage.error
        {
            return Err(Failure::new(cause));
        }
        let report = report?;
        print(out, &report);
        Failure::unless(report.is_sound())
    }
}

pub fn repair(settings: &Settings, out: &mut Output) -> Outcome {
    print(out, &store::repair(&settings.data_dir)?);
    Ok(())
}

fn print(out: &mut Output, report: &(impl Display + Serialize)) {
    out.either(report, |out, report| {
        for line in report.to_string().lines() {
            out.line(line);
        }
    });
}

impl From<store::ToolError> for Failure {
    fn from(error: store::ToolError) -> Self {
        Self::new(error)
    }
}
