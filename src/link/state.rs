//! Whether a link redirects.

use std::num::NonZeroU64;

use super::Time;

/// Whether a link redirects and, if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Active,
    /// It will be active.
    Scheduled,
    Expired,
    Exhausted,
    Blocked,
}

/// What the takedown of a link keeps out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Its destination too, in every spelling.
    Page,
    /// Only the link, which went for its maker's sake or for a rule's page.
    Link,
}

impl State {
    pub const ALL: [Self; 5] =
        [Self::Active, Self::Scheduled, Self::Expired, Self::Exhausted, Self::Blocked];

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

    pub fn unless_before(self, starts_at: Option<Time>, now: Time) -> Self {
        let is_early = starts_at.is_some_and(|first| now < first);
        if self == Self::Active && is_early { Self::Scheduled } else { self }
    }

    /// Whether it works, or is going to.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Active | Self::Scheduled)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Scheduled => "scheduled",
            Self::Expired => "expired",
            Self::Exhausted => "exhausted",
            Self::Blocked => "blocked",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name() == name)
    }
}

/// The earlier of a link's two expiries, of which the second holds only until its first click.
pub fn last_second(
    expires_at: Option<Time>,
    unused_expires_at: Option<Time>,
    clicks: u64,
) -> Option<Time> {
    expires_at.into_iter().chain(unused_expires_at.filter(|_| clicks == 0)).min()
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
