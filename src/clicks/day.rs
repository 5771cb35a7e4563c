//! A day in UTC.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::link::Time;

const SECONDS: i64 = 86_400;
const EPOCH: Date = Date::constant(1970, 1, 1);

/// Counted from 1970. It displays as `2031-03-14`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Day(pub i32);

impl Day {
    pub fn of(time: Time) -> Self {
        Self((time.unix() / SECONDS as u64) as i32)
    }

    /// Only as it displays.
    pub fn parse(text: &str) -> Option<Self> {
        let date: Date = text.parse().ok()?;
        let day = Self((date.duration_since(EPOCH).as_secs() / SECONDS) as i32);
        (text.len() == "2031-03-14".len() && day.to_string() == text).then_some(day)
    }

    pub fn plus(self, days: i32) -> Self {
        Self(self.0.saturating_add(days))
    }

    pub fn date(self) -> Date {
        EPOCH.saturating_add(SignedDuration::from_secs(i64::from(self.0) * SECONDS))
    }

    pub fn start(self) -> Time {
        Time::from_unix(self.0.max(0) as u64 * SECONDS as u64).unwrap_or_default()
    }
}

impl fmt::Display for Day {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.date().fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_read_only_as_it_is_written() {
        for text in ["0001-01-01", "1969-12-31", "2031-03-14", "9999-12-31"] {
            assert_eq!(Day::parse(text).unwrap().to_string(), text);
        }
        for text in ["20310314", "2031-03-14T10:00", "2031-02-30", "14.03.2031", ""] {
            assert_eq!(Day::parse(text), None, "{text}");
        }
        let last_second = Time::parse("2031-03-14T23:59:59Z").unwrap();
        assert_eq!(Some(Day::of(last_second)), Day::parse("2031-03-14"));
    }
}
