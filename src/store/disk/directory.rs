//! The real disk.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::num::NonZeroU64;
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{
    Advice, AtFlags, Dir, FallocateFlags, Mode, OFlags, fadvise, fallocate, linkat, mkdirat,
    openat, renameat, unlinkat,
};

use super::{Disk, DiskFile};

/// A data directory. Its files are private to its owner, even when root makes them.
///
/// They are reached through the handle that has the lock, never by path: if the directory is moved
/// away, the path may lead to another store.
pub struct Directory {
    path: PathBuf,
    handle: File,
}

impl Directory {
    pub fn open(path: &Path) -> io::Result<Self> {
        let handle = OpenOptions::new().read(true).custom_flags(libc::O_DIRECTORY).open(path)?;
        Ok(Self { path: path.to_owned(), handle })
    }

    /// Opens the directory, first making it and its parents if they are missing.
    pub fn make(path: &Path) -> io::Result<Self> {
        let absolute = std::path::absolute(path)?;
        let missing = absolute.ancestors().take_while(|ancestor| !ancestor.exists()).count();
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        for parent in absolute.ancestors().skip(1).take(missing) {
            File::open(parent)?.sync_all()?;
        }
        Self::open(path)
    }

    /// False if another process has the lock. It lasts until this value is dropped.
    ///
    /// The lock is on the directory itself, so it takes no room and can't be deleted.
    pub fn try_lock(&self) -> io::Result<bool> {
        match self.handle.try_lock() {
            Ok(()) => Ok(true),
            Err(fs::TryLockError::WouldBlock) => Ok(false),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    /// The same directory, without its lock.
    pub fn twin(&self) -> io::Result<Self> {
        Ok(Self { path: self.path.clone(), handle: self.open_with(".", OFlags::DIRECTORY)? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether its path still leads to it.
    pub fn is_in_place(&self) -> bool {
        let identity = |found: io::Result<fs::Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
        identity(self.path.metadata())
            .is_some_and(|it| Some(it) == identity(self.handle.metadata()))
    }

    /// When run as root, gives a file to the directory's owner.
    pub fn adopt(&self, file: &File) -> io::Result<()> {
        let owner = self.handle.metadata()?;
        if rustix::process::geteuid().is_root() && owner.uid() != 0 {
            fchown(file, Some(owner.uid()), Some(owner.gid()))?;
        }
        Ok(())
    }

    /// Keeps these files in a new folder, and gives its path. Where the file system has hard links
    /// they also stay where they are, so that a crash can't leave the directory looking new.
    pub fn keep(&self, names: &[String], label: &str) -> io::Result<PathBuf> {
        let taken = self.list()?;
        let numbered = (2..).map(|number| format!("{label}-{number}"));
        let mut candidates = std::iter::once(label.to_owned()).chain(numbered);
        let name = candidates.find(|name| !taken.contains(name)).expect("the list is finite");
        mkdirat(&self.handle, &name, Mode::RWXU)?;
        let folder = self.open_with(&name, OFlags::DIRECTORY | OFlags::NOFOLLOW)?;
        self.adopt(&folder)?;
        for file in names {
            linkat(&self.handle, file, &folder, file, AtFlags::empty())
                .or_else(|_| renameat(&self.handle, file, &folder, file))?;
        }
        folder.sync_all()?;
        self.sync_directory()?;
        Ok(self.path.join(name))
    }

    fn create_new(&self, name: &str) -> io::Result<File> {
        let file = self.open_with(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        self.adopt(&file)?;
        Ok(file)
    }

    fn open_with(&self, name: &str, flags: OFlags) -> io::Result<File> {
        Ok(openat(&self.handle, name, flags | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR)?.into())
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // Closing would not be enough while a child between fork and exec shares the handle.
        let _ = self.handle.unlock();
    }
}

impl Disk for Directory {
    fn list(&self) -> io::Result<Vec<String>> {
        let entries = Dir::read_from(&self.handle)?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(RealFile(self.open_with(name, OFlags::RDONLY)?)))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        match self.remove(name) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(Box::new(RealFile(self.create_new(name)?))),
        }
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(renameat(&self.handle, from, &self.handle, to)?)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        Ok(unlinkat(&self.handle, name, AtFlags::empty())?)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.handle.sync_all()
    }

    fn occupy(&self, name: &str, bytes: u64) -> io::Result<()> {
        let mut file =
            match self.open_with(name, OFlags::WRONLY | OFlags::APPEND | OFlags::NOFOLLOW) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => self.create_new(name)?,
                opened => opened?,
            };
        let length = file.metadata()?.len();
        if length >= bytes {
            return file.set_len(bytes);
        }
        // Zeros would take no room on a file system that compresses.
        let mut noise = [0; 4096];
        let mut random = fastrand::Rng::with_seed(length);
        for offset in (length..bytes).step_by(noise.len()) {
            random.fill(&mut noise);
            io::copy(&mut noise.take(bytes - offset), &mut file)?;
        }
        Ok(())
    }

    fn hollow(&self, name: &str, bytes: Range<u64>) -> io::Result<()> {
        let file = self.open_with(name, OFlags::WRONLY | OFlags::NOFOLLOW)?;
        if !bytes.is_empty() {
            let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            fallocate(&file, flags, bytes.start, bytes.end - bytes.start)?;
        }
        Ok(())
    }

    fn free_bytes(&self) -> io::Result<u64> {
        let system = rustix::fs::fstatvfs(&self.handle)?;
        // One that has no size, such as ramfs, reports no blocks at all.
        Ok(if system.f_blocks == 0 { u64::MAX } else { system.f_bavail * system.f_frsize })
    }
}

pub struct RealFile(pub File);

impl RealFile {
    /// Makes a private file, never through a symbolic link.
    pub fn create_new(path: &Path) -> io::Result<Self> {
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(path).map(Self)
    }
}

impl DiskFile for RealFile {
    fn length(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.read_exact_at(buffer, offset)
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn uncache(&self, bytes: u64) {
        // Only advice: nothing depends on its being taken.
        let _ = fadvise(&self.0, 0, NonZeroU64::new(bytes), Advice::DontNeed);
    }
}
