//! A backup that passes through a pipe. It is read more than once, so it needs a file meanwhile.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use linklet::store::disk::RealFile;
use tempfile::TempDir;

use super::failure::{Failure, Outcome};

/// As a file's name, standard input or output.
pub const DASH: &str = "-";

/// A temporary file that stands in for a pipe.
pub struct Spool {
    folder: TempDir,
    /// What messages call the pipe.
    pub name: PathBuf,
}

impl Spool {
    pub fn new(name: impl Into<PathBuf>) -> Outcome<Self> {
        Ok(Self { folder: tempfile::tempdir().map_err(no_room)?, name: name.into() })
    }

    /// A copy of all that comes from `file`, if that is standard input or another pipe.
    pub fn of_input(file: &Path) -> Outcome<Option<Self>> {
        let is_dash = file == Path::new(DASH);
        if is_dash && io::stdin().is_terminal() {
            return Err(Failure::usage(
                "standard input is a terminal; send a backup through a pipe, or name its file",
            ));
        }
        if !is_dash && !file.metadata().is_ok_and(|file| file.file_type().is_fifo()) {
            return Ok(None);
        }
        let spool = Self::new(if is_dash { Path::new("standard input") } else { file })?;
        let RealFile(mut copy) = RealFile::create_new(&spool.path()).map_err(no_room)?;
        let copied = match is_dash {
            true => io::copy(&mut io::stdin(), &mut copy),
            false => File::open(file).and_then(|mut pipe| io::copy(&mut pipe, &mut copy)),
        };
        copied.map_err(no_room)?;
        Ok(Some(spool))
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("backup")
    }

    /// An error about the file, as one about the pipe.
    pub fn failure(&self, error: impl Display) -> Failure {
        let (path, name) = (self.path(), self.name.to_string_lossy());
        Failure::new(error.to_string().replace(&*path.to_string_lossy(), &name))
    }
}

fn no_room(error: io::Error) -> Failure {
    Failure::new(format_args!(
        "can't copy the backup into {}: {error}. TMPDIR names another folder for that",
        std::env::temp_dir().display()
    ))
}
