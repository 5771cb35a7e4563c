//! One authority's files: `account.key`, and each name's `NAME.pem` and `NAME.json`.
//!
//! A certificate shares a file with its key, so that no crash can part them.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use url::Url;

/// One name for all, so that crashes leave at most one behind.
const UNFINISHED: &str = "unfinished";

pub struct Folder(PathBuf);

impl Folder {
    /// Each directory has its own, so that a test authority's certificate never outlives the test.
    pub fn of(data_dir: &Path, directory: &Url) -> Self {
        let host = directory.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let hash = hex::encode(&Sha256::digest(directory.as_str())[..4]);
        Self(data_dir.join("certificates").join(format!("{host}-{hash}")))
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        match fs::read(self.path(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(format!("can't read {}: {error}", self.path(name).display())),
            Ok(bytes) => Ok(Some(bytes)),
        }
    }

    /// After a crash at any moment, the file is the old one or the new, and only its owner's.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), String> {
        let replaced = self.replace(name, bytes);
        replaced.map_err(|error| format!("can't write {}: {error}", self.path(name).display()))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        // Not the data directory itself: if that is lost, nothing is made in its place.
        for folder in [self.0.parent().unwrap_or(&self.0), &self.0] {
            match DirBuilder::new().mode(0o700).create(folder) {
                Ok(()) => File::open(folder.join(".."))?.sync_all()?,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).mode(0o600);
        let mut file = options.open(self.path(UNFINISHED))?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(self.path(UNFINISHED), self.path(name))?;
        File::open(&self.0)?.sync_all()
    }
}
