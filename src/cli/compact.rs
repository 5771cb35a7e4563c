//! `linklet compact`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use linklet::config::{MemoryPlan, Settings};
use linklet::routes::wire;
use linklet::shortener::{Shortener, Surroundings};
use linklet::store::OpenError;
use linklet::store::disk::{HEAD, RESERVE};
use serde::Serialize;

use super::control::{Control, ControlError};
use super::failure::{Failure, Outcome};
use super::output::{Output, size};

/// The room that the data takes on disk.
#[derive(Serialize)]
struct Compacted {
    bytes_before: u64,
    bytes_after: u64,
}

pub fn run(settings: &Settings, out: &mut Output) -> Outcome {
    let bytes_before = stored_bytes(&settings.data_dir);
    let control = Control::of(settings);
    let still_failing = match control.request("POST", "/api/compact", b"") {
        Ok(_) => control.get::<wire::Status>("/api/status")?.storage.error,
        Err(ControlError::NotRunning(_)) => compact_stopped(settings)?,
        Err(error) => return Err(error.into()),
    };
    let compacted = Compacted { bytes_before, bytes_after: stored_bytes(&settings.data_dir) };
    out.either(&compacted, |out, Compacted { bytes_before, bytes_after }| {
        out.line(format_args!(
            "The data took {}, and takes {}.",
            size(*bytes_before),
            size(*bytes_after)
        ));
    });
    still_failing.map_or(Ok(()), |cause| Err(Failure::new(format_args!("even so, {cause}"))))
}

/// Gives the reason why a server would still refuse writes.
fn compact_stopped(settings: &Settings) -> Outcome<Option<String>> {
    if !settings.data_dir.join(HEAD).exists() {
        return Err(Failure::new(OpenError::NoStore(settings.data_dir.clone())));
    }
    // The links get all the room that a server could have given them.
    let mut settings = settings.clone();
    settings.abuse.blocklist_files = Default::default();
    let plan = MemoryPlan::new(&settings)?;
    let shortener = Shortener::open(&settings, plan, Surroundings::of_command(&settings));
    let shortener = shortener.map_err(Failure::new)?;
    shortener.compact().map_err(Failure::new)?;
    Ok(shortener.status().storage.error)
}

fn stored_bytes(data_dir: &Path) -> u64 {
    let entries = fs::read_dir(data_dir).into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_name() != RESERVE).flat_map(|it| it.metadata());
    files.filter(fs::Metadata::is_file).map(|file| file.blocks() * 512).sum()
}
