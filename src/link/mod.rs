//! A link and its parts: values that are valid once built.

mod code;
mod destination;
mod text;
mod time;

use std::num::{NonZeroU32, NonZeroU64};

pub use code::{CODE_BYTES_MAX, Code, CodeError, GENERATED_ALPHABET, GENERATED_CHARS};
pub use destination::{
    DESTINATION_BYTES_MAX, Destination, DestinationError, DestinationRules, host_of,
};
pub use text::{TAG_CHARS_MAX, TAGS_MAX, TITLE_CHARS_MAX, Tags, TextError, Title};
pub use time::{Time, TimeError};

/// Everything that is stored about one short link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub id: LinkId,
    pub code: Code,
    /// Someone chose the code, so visitors may type it in any ASCII case.
    pub custom_code: bool,
    pub destination: Destination,
    pub created_at: Time,
    pub clicks: u64,
    pub owner: Option<KeyId>,
    /// Made from a bare `url`: the same request from the same owner gets this link again.
    pub bare: bool,
    pub title: Option<Title>,
    pub tags: Tags,
    /// The last second in which the link works.
    pub expires_at: Option<Time>,
    pub max_clicks: Option<NonZeroU64>,
    pub forward_query: bool,
    /// The alert under which the detector flagged it.
    pub alert: Option<AlertId>,
    pub taken_down: bool,
}

impl Link {
    /// A link with no optional field. The store gives it its id.
    pub fn new(code: Code, destination: Destination, created_at: Time) -> Self {
        Self {
            id: LinkId(0),
            code,
            custom_code: false,
            destination,
            created_at,
            clicks: 0,
            owner: None,
            bare: false,
            title: None,
            tags: Tags::default(),
            expires_at: None,
            max_clicks: None,
            forward_query: false,
            alert: None,
            taken_down: false,
        }
    }

    /// Its state by its own fields; a blocked domain is for the caller to add.
    pub fn state(&self, now: Time) -> State {
        State::of(self.taken_down, self.expires_at, self.max_clicks, self.clicks, now)
    }
}

/// Ids rise in order of creation, from 1, and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(pub u32);

/// An API key's id. It is never reused, so a new key can't inherit a revoked one's links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyId(pub NonZeroU32);

/// The id of one of the detector's alerts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AlertId(pub NonZeroU32);

/// Whether a link redirects and, if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Active,
    Expired,
    Exhausted,
    Blocked,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Active, Self::Expired, Self::Exhausted, Self::Blocked];

    pub fn of(
        blocked: bool,
        expires_at: Option<Time>,
        max_clicks: Option<NonZeroU64>,
        clicks: u64,
        now: Time,
    ) -> Self {
        if blocked {
            Self::Blocked
        } else if expires_at.is_some_and(|last| now > last) {
            Self::Expired
        } else if max_clicks.is_some_and(|max| clicks >= max.get()) {
            Self::Exhausted
        } else {
            Self::Active
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Expired => "expired",
            Self::Exhausted => "exhausted",
            Self::Blocked => "blocked",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name() == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_works_through_its_last_second_and_its_last_click() {
        let at = |seconds| Time::from_unix(seconds).unwrap();
        let state =
            |clicks, now| State::of(false, Some(at(10)), NonZeroU64::new(2), clicks, at(now));
        assert_eq!(state(1, 10), State::Active);
        assert_eq!(state(1, 11), State::Expired);
        assert_eq!(state(2, 10), State::Exhausted);
        assert_eq!(State::of(true, Some(at(1)), None, 0, at(2)), State::Blocked);
    }
}
