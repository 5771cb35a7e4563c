//! `linklet backup`, `restore`, `verify` and `repair`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use clap::Args;
use linklet::config::Settings;
use linklet::routes::wire;
use linklet::store::disk::RealFile;
use linklet::store::{self, BackupReport, ToolError, VerifyReport};
use serde::Serialize;

use super::control::{Control, ControlError};
use super::failure::{Failure, Outcome};
use super::output::{Output, note, to_json};
use super::spool::{DASH, Spool};

/// Write links, keys, blocks and statistics to one consistent file
///
/// It works whether the server is running or stopped, and never replaces a file. A server that
/// has lost its data directory is backed up from its memory.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet backup /var/backups/linklet-monday.backup
  linklet backup - | gzip > linklet.backup.gz")]
pub struct Backup {
    /// The file to make, or - for standard output
    file: PathBuf,
}

/// Put a backup into a stopped server's data directory
#[derive(Args)]
#[command(after_help = "Example:\n  linklet restore /var/backups/linklet-monday.backup")]
pub struct Restore {
    /// A file made by `linklet backup`, or - for standard input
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
    /// A backup, or - for standard input [default: the data directory]
    file: Option<PathBuf>,
}

impl Backup {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        if self.file == Path::new(DASH) {
            return back_up_to_standard_output(settings, out.wants_json);
        }
        let report = match checkpoint_or_rescue(settings)? {
            Some(memory) => receive(memory, &self.file)?,
            None => store::backup(&settings.data_dir, &self.file)?,
        };
        print(out, &report);
        Ok(())
    }
}

/// Unlike other output, it fails if its reader leaves early. The report goes to standard error.
fn back_up_to_standard_output(settings: &Settings, wants_json: bool) -> Outcome {
    if io::stdout().is_terminal() {
        return Err(Failure::usage(
            "standard output is a terminal, and a backup is not text; send it to a pipe, or name \
             a file",
        ));
    }
    let name = Path::new("standard output");
    let unwritable = |error| ToolError::Write { path: name.into(), error };
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(unwritable)?);
    let report = match checkpoint_or_rescue(settings)? {
        Some(memory) => {
            let spool = Spool::new(name)?;
            let report = receive(memory, &spool.path())?;
            let copied = File::open(spool.path()).and_then(|mut it| io::copy(&mut it, &mut output));
            BackupReport { file: name.into(), bytes: copied.map_err(unwritable)?, ..report }
        }
        None => {
            store::stream_backup(&settings.data_dir, output.try_clone().map_err(unwritable)?, name)?
        }
    };
    if output.metadata().is_ok_and(|output| output.is_file()) {
        output.sync_data().map_err(unwritable)?;
    }
    note(if wants_json { to_json(&report).map_err(Failure::new)? } else { report.to_string() });
    Ok(())
}

/// Has a running server save its latest clicks. Gives its memory if it has lost its files.
fn checkpoint_or_rescue(settings: &Settings) -> Outcome<Option<impl Read + use<>>> {
    let control = Control::of(settings);
    let checkpoint = control.request("POST", "/api/checkpoint", b"");
    if checkpoint.is_err()
        && let Some(memory) = control.rescue()?
    {
        note("The server has lost its data directory, so this backup is from its memory.");
        return Ok(Some(memory));
    }
    match checkpoint {
        Ok(_) | Err(ControlError::NotRunning(_)) => {}
        Err(error @ ControlError::NotAllowed(_)) => return Err(error.into()),
        // A server in trouble is the best reason for a backup, and its links are on disk.
        Err(error) => note(format_args!("warning: the latest clicks may be missing: {error}")),
    }
    Ok(None)
}

fn receive(mut memory: impl Read, file: &Path) -> Result<BackupReport, ToolError> {
    store::receive_backup(file, |RealFile(mut file)| {
        io::copy(&mut memory, &mut file).and_then(|_| file.sync_data())
    })
}

impl Restore {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        let restore = |file: &Path| store::restore(file, &settings.data_dir, self.force);
        let report = match Spool::of_input(&self.file)? {
            Some(spool) => restore(&spool.path()).map_err(|error| spool.failure(error))?,
            None => restore(&self.file)?,
        };
        print(out, &report);
        Ok(())
    }
}

impl Verify {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        let path = self.file.as_ref().unwrap_or(&settings.data_dir);
        let report = match self.file.as_deref().map(Spool::of_input).transpose()?.flatten() {
            Some(spool) => {
                let report = store::verify(&spool.path()).map_err(|error| spool.failure(error))?;
                Ok(VerifyReport { path: spool.name, ..report })
            }
            None => store::verify(path),
        };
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
    let report = store::repair(&settings.data_dir)?;
    print(out, &report);
    Failure::unless(!report.found.loses_all)
}

fn print(out: &mut Output, report: &(impl Display + Serialize)) {
    out.either(report, |out, report| {
        for line in report.to_string().lines() {
            out.line(line);
        }
    });
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Self::new(error)
    }
}
