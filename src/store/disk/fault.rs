//! What can be wrong with a file.

use std::io;

use crate::link::tagged::Unreadable;

/// A file that can't be used, and why.
#[derive(Debug, thiserror::Error)]
#[error("{file} {problem}")]
pub struct Fault {
    pub file: String,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("is missing")]
    Missing,
    #[error("is damaged at byte {offset}")]
    Damaged { offset: u64 },
    #[error("is cut short at byte {offset}")]
    CutShort { offset: u64 },
    #[error("has links from byte {offset} whose dictionary is lost")]
    NoDictionary { offset: u64 },
    #[error("is not one of linklet's files, or its first bytes are damaged")]
    Unrecognised,
    #[error("does not belong with the other files: it is from another store or another time")]
    Foreign,
    #[error("is one of linklet's files, but not a backup")]
    NoBackup,
    #[error("was written by a newer linklet")]
    Newer,
    #[error("can't be read: {0}")]
    Io(#[from] io::Error),
}

impl Problem {
    pub(super) fn in_record(why: Unreadable, offset: u64) -> Self {
        match why {
            Unreadable::Newer => Self::Newer,
            Unreadable::Malformed => Self::Damaged { offset },
        }
    }

    pub fn of(self, file: &str) -> Fault {
        let problem = match self {
            Self::Io(error) if error.kind() == io::ErrorKind::NotFound => Self::Missing,
            problem => problem,
        };
        Fault { file: file.to_owned(), problem }
    }
}
