//! Why a store can't be opened or written.

use std::io;
use std::path::{Path, PathBuf};

use super::disk::{Fault, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("another link has that code")]
    CodeTaken,
    #[error("another key has that name")]
    NameTaken,
    #[error("there is no such link or key")]
    NotFound,
    #[error("that domain has just been removed")]
    NoDomain,
    #[error("the link's fields are too long together; shorten its URL, rules, title or tags")]
    TooLarge,
    #[error("the store is full; delete some links or raise `memory`")]
    Full,
    #[error("the store holds as many of those as it can")]
    TooMany,
    #[error("the data directory can't be written just now; the server's log says why")]
    Unavailable,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{} is in use by another linklet; stop it first, or use another data_dir", .0.display())]
    Locked(PathBuf),
    #[error("{} holds no linklet data; check data_dir", .0.display())]
    NoStore(PathBuf),
    #[error(
        "the stored links need a table of about {} MiB; raise `memory`. Nothing was changed",
        table_bytes_needed.div_ceil(1 << 20)
    )]
    TooSmall { table_bytes_needed: usize },
    #[error("{}/{fault}. Nothing was changed; {}", directory.display(), remedy(&fault.problem))]
    Unreadable { directory: PathBuf, fault: Fault },
    #[error("can't use {}: {error}; check data_dir, its owner and its mode", directory.display())]
    Directory { directory: PathBuf, error: io::Error },
}

impl OpenError {
    pub fn is_for_lack_of_permission(&self) -> bool {
        match self {
            Self::Directory { error, .. }
            | Self::Unreadable { fault: Fault { problem: Problem::Io(error), .. }, .. } => {
                error.kind() == io::ErrorKind::PermissionDenied
            }
            _ => false,
        }
    }

    pub(super) fn unreadable(directory: &Path) -> impl Fn(Fault) -> Self {
        |fault| Self::Unreadable { directory: directory.to_owned(), fault }
    }

    pub(super) fn directory(directory: &Path) -> impl Fn(io::Error) -> Self {
        |error| Self::Directory { directory: directory.to_owned(), error }
    }
}

pub(super) fn remedy(problem: &Problem) -> &'static str {
    match problem {
        Problem::Newer => "run that version of linklet, or restore a backup made by this one",
        Problem::Io(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            "run linklet as the data directory's owner, and check that it owns every file there"
        }
        _ => "use `linklet restore` with a backup, or `linklet repair` to keep what can be read",
    }
}
