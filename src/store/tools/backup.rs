//! A backup is one file with the snapshot's records, then the journal's, then history's files.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::history::{Packer, Unpacker};
use super::report::{BackupReport, Contents, RestoreReport, Tally};
use super::{Replacement, ToolError, parent_of, read_store};
use crate::store::disk::frame::{FileHeader, FileKind};
use crate::store::disk::record::Record;
use crate::store::disk::{
    Directory, DiskFile, Fault, Listing, Outlet, Problem, Reader, RealFile, Salvage, SnapshotFile,
};
use crate::store::section::HISTORY_FILE;
use crate::store::{OpenError, existing, history, locked, random};

/// Writes everything that was acknowledged before the call, whether or not a server is running.
/// The file gets its name only once it is whole, and never replaces another.
pub fn backup(data_dir: &Path, file: &Path) -> Result<BackupReport, ToolError> {
    refuse_to_replace(file)?;
    let directory = existing(data_dir)?;
    let reader = reader_of(&directory, data_dir)?;
    write_whole(file, |output, _| {
        directory.adopt(&output.0).map_err(ToolError::write(file))?;
        Ok(write_backup(reader, &directory, Box::new(output), file)?.contents)
    })
}

/// Like `backup`, to a stream that messages call `name`. After an error the stream lacks its last
/// record, so `restore` refuses it.
pub fn stream_backup(
    data_dir: &Path,
    stream: impl io::Write + Send + 'static,
    name: &Path,
) -> Result<BackupReport, ToolError> {
    let directory = existing(data_dir)?;
    write_backup(reader_of(&directory, data_dir)?, &directory, Box::new(Outlet(stream)), name)
}

fn reader_of<'d>(directory: &'d Directory, data_dir: &Path) -> Result<Reader<'d>, ToolError> {
    let reader = read_store(directory).map_err(ToolError::unreadable(data_dir))?;
    Ok(reader.ok_or_else(|| OpenError::NoStore(data_dir.to_owned()))?)
}

fn write_backup(
    mut reader: Reader<'_>,
    directory: &Directory,
    output: Box<dyn DiskFile>,
    name: &Path,
) -> Result<BackupReport, ToolError> {
    // After the links, so that history has every click that their totals count.
    let history = Packer::open(directory).map_err(OpenError::directory(directory.path()))?;
    let unwritable = ToolError::write(name);
    let (store, format) = (reader.store(), reader.position.format);
    let salt = random().map_err(&unwritable)?.u32(..);
    let header =
        FileHeader { format, kind: FileKind::Backup, store, salt, segment: 0, sequence: 0 };
    let mut output = SnapshotFile::new(output, header).map_err(&unwritable)?;
    let contents =
        copy(&mut reader, ToolError::unreadable(directory.path()), &mut output, None, name)?;
    history.pack(directory, store, &mut output, name)?;
    let bytes = output.finish().map_err(&unwritable)?;
    Ok(BackupReport { file: name.to_owned(), bytes, contents })
}

/// Like `backup`, from what `fill` writes and syncs. It is read through before it gets its name.
pub fn receive_backup(
    file: &Path,
    fill: impl FnOnce(RealFile) -> io::Result<()>,
) -> Result<BackupReport, ToolError> {
    refuse_to_replace(file)?;
    write_whole(file, |output, draft| {
        fill(output).map_err(ToolError::write(file))?;
        let mut reader = read_backup(draft).map_err(ToolError::BrokeOff)?;
        let mut tally = Tally::default();
        while let Some((record, _)) = reader.next_record().map_err(ToolError::BrokeOff)? {
            tally.count(&record);
        }
        Ok(tally.contents())
    })
}

fn refuse_to_replace(file: &Path) -> Result<(), ToolError> {
    match file.symlink_metadata() {
        Ok(_) => Err(ToolError::BackupExists(file.to_owned())),
        Err(_) => Ok(()),
    }
}

/// Has `write` fill a draft, which then becomes `file` or is removed.
fn write_whole(
    file: &Path,
    write: impl FnOnce(RealFile, &Path) -> Result<Contents, ToolError>,
) -> Result<BackupReport, ToolError> {
    let unwritable = ToolError::write(file);
    let suffix = random().map_err(&unwritable)?.u32(..);
    let draft = file.with_added_extension(format!("{suffix:08x}.tmp"));
    let output = RealFile::create_new(&draft).map_err(&unwritable)?;
    let report = write(output, &draft).and_then(|contents| {
        let bytes = draft.metadata().map_err(&unwritable)?.len();
        publish(&draft, file).map_err(&unwritable)?;
        Ok(BackupReport { file: file.to_owned(), bytes, contents })
    });
    report.inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Checks the whole backup before it changes anything. With `overwrite`, a store that is there
/// already is moved into a folder beside the new one.
pub fn restore(file: &Path, data_dir: &Path, overwrite: bool) -> Result<RestoreReport, ToolError> {
    let mut reader = read_backup(file).map_err(ToolError::BadBackup)?;
    let unusable = OpenError::directory(data_dir);
    let directory = Arc::new(locked(Directory::make(data_dir).map_err(&unusable)?)?);
    if !overwrite && !Listing::of(&*directory).map_err(&unusable)?.names().is_empty() {
        return Err(ToolError::StoreExists(data_dir.to_owned()));
    }
    let unwritable = ToolError::write(data_dir);
    let old_history = history::Listing::of(&*directory).map_err(&unusable)?.names();
    let mut history = Unpacker::new(directory.clone());
    let mut replacement = Replacement::begin(directory, reader.store(), reader.position.format)
        .map_err(&unwritable)?;
    let output = &mut replacement.file;
    let contents = copy(&mut reader, ToolError::BadBackup, output, Some(&mut history), data_dir)?;
    let kept = replacement.install("replaced", &old_history).map_err(&unwritable)?;
    history.install().map_err(&unwritable)?;
    Ok(RestoreReport { data_dir: data_dir.to_owned(), contents, kept })
}

pub(super) fn read_backup(file: &Path) -> Result<Reader<'static>, Fault> {
    let opened = File::open(file).map(|file| Box::new(RealFile(file)) as Box<dyn DiskFile>);
    Reader::of_backup(&file.to_string_lossy(), opened).map_err(|fault| match fault.problem {
        Problem::Unrecognised if has_records(file) => {
            Problem::Damaged { offset: 0 }.of(&fault.file)
        }
        _ => fault,
    })
}

fn has_records(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    Directory::open(parent_of(file)).is_ok_and(|directory| {
        Salvage::of_backup(&directory, &name).is_ok_and(|salvage| salvage.is_recognised())
    })
}

fn copy(
    reader: &mut Reader<'_>,
    unreadable: impl Fn(Fault) -> ToolError,
    output: &mut SnapshotFile,
    mut history: Option<&mut Unpacker>,
    output_path: &Path,
) -> Result<Contents, ToolError> {
    let mut tally = Tally::default();
    while let Some((record, bytes)) = reader.next_record().map_err(&unreadable)? {
        tally.count(&record);
        let written = match (record, &mut history) {
            (Record::Section { kind: HISTORY_FILE, index, last, bytes }, Some(history)) => {
                history.take(index, last, bytes)
            }
            (Record::Section { kind: HISTORY_FILE, .. }, None) => Ok(()),
            _ => output.push_encoded(bytes),
        };
        written.map_err(ToolError::write(output_path))?;
    }
    Ok(tally.contents())
}

fn publish(draft: &Path, file: &Path) -> io::Result<()> {
    match renameat_with(CWD, draft, CWD, file, RenameFlags::NOREPLACE) {
        // Network file systems lack the flag.
        Err(rustix::io::Errno::INVAL) if !file.exists() => fs::rename(draft, file)?,
        renamed => renamed?,
    }
    File::open(parent_of(file))?.sync_all()
}
