//! Why a use case said no.

use std::borrow::Cow;

use crate::link::{CodeError, DestinationError, HostError, PasswordError, PathError, TextError};
use crate::store::WriteError;

/// A refusal, with a message that says what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub cause: Cause,
    pub message: Cow<'static, str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    InvalidRequest,
    InvalidUrl,
    /// An invalid URL of the kind that the YOURLS protocol tells apart.
    OwnUrl,
    InvalidCode,
    Unauthorized,
    Forbidden,
    BlockedDomain,
    Banned,
    NotFound,
    MethodNotAllowed,
    CodeTaken,
    NameTaken,
    /// A domain still has links.
    InUse,
    /// What a page showed is no longer so.
    Changed,
    Gone,
    RateLimited {
        retry_after_seconds: u64,
    },
    /// Rate limited, but a solved challenge would be admitted at once.
    Challenged {
        retry_after_seconds: u64,
    },
    SuspectedAbuse {
        retry_after_seconds: u64,
    },
    /// Too many requests wait for the same thing.
    Busy,
    StorageUnavailable,
    StoreFull,
    /// The receiver of a test notice did not take it.
    Undelivered,
}

impl Cause {
    pub fn because(self, message: impl Into<Cow<'static, str>>) -> Problem {
        Problem { cause: self, message: message.into() }
    }

    pub fn retry_after_seconds(self) -> Option<u64> {
        match self {
            Self::RateLimited { retry_after_seconds }
            | Self::Challenged { retry_after_seconds }
            | Self::SuspectedAbuse { retry_after_seconds } => Some(retry_after_seconds),
            Self::Busy => Some(1),
            _ => None,
        }
    }
}

impl Problem {
    pub fn storage_unavailable() -> Self {
        Cause::StorageUnavailable.because(
            "the disk can't be written just now, and the server's log says why; try again soon",
        )
    }

    pub fn no_such_link() -> Self {
        Cause::NotFound.because("there is no such link; check the code for typing errors")
    }
}

impl From<DestinationError> for Problem {
    fn from(error: DestinationError) -> Self {
        let own = error == DestinationError::OwnUrl;
        if own { Cause::OwnUrl } else { Cause::InvalidUrl }.because(error.to_string())
    }
}

impl From<HostError> for Problem {
    fn from(error: HostError) -> Self {
        Cause::InvalidRequest.because(error.to_string())
    }
}

impl From<CodeError> for Problem {
    fn from(error: CodeError) -> Self {
        Cause::InvalidCode.because(error.to_string())
    }
}

impl From<TextError> for Problem {
    fn from(error: TextError) -> Self {
        Cause::InvalidRequest.because(error.to_string())
    }
}

impl From<PasswordError> for Problem {
    fn from(error: PasswordError) -> Self {
        Cause::InvalidRequest.because(error.to_string())
    }
}

impl From<PathError> for Problem {
    fn from(error: PathError) -> Self {
        Cause::InvalidRequest.because(error.to_string())
    }
}

impl From<WriteError> for Problem {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::CodeTaken => Cause::CodeTaken
                .because("that code is taken, perhaps in other letter case; choose another"),
            WriteError::NameTaken => Cause::NameTaken.because(
                "a key has that name; choose another, or give it a new secret with \
                 `linklet key rotate`",
            ),
            WriteError::NotFound => Problem::no_such_link(),
            WriteError::Full => Cause::StoreFull.because(
                "the store is full; its operator can raise `memory`, or make room with \
                 `linklet prune`",
            ),
            WriteError::NoDomain | WriteError::TooLarge => {
                Cause::InvalidRequest.because(error.to_string())
            }
            WriteError::TooMany => Cause::StoreFull.because("that list is full"),
            WriteError::Unavailable => Problem::storage_unavailable(),
        }
    }
}

/// Gives the store's `TooMany` a message that names the list.
pub fn when_full(message: String) -> impl FnOnce(WriteError) -> Problem {
    |error| match error {
        WriteError::TooMany => Cause::StoreFull.because(message),
        other => other.into(),
    }
}
