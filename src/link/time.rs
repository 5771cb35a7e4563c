//! Times of creation and expiry.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

const DAY_SECONDS: u64 = 86_400;
/// 9999-12-31T23:59:59Z, the last time that RFC 3339 can write.
const LAST_SECOND: u64 = 253_402_300_799;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// A second in UTC, from 1970 to 9999. It displays as RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("write a date such as 2031-03-14 or a time such as 2031-03-14T09:30:00Z, from 1970 on")]
pub struct TimeError;

impl Time {
    pub fn from_unix(seconds: u64) -> Option<Self> {
        (seconds <= LAST_SECOND).then_some(Self(seconds))
    }

    /// The second in which a reading of the clock falls.
    pub fn since_epoch(elapsed: Duration) -> Self {
        Self(elapsed.as_secs().min(LAST_SECOND))
    }

    /// Reads an RFC 3339 time. One without an offset is in UTC, and a date is its first second.
    pub fn parse(text: &str) -> Result<Self, TimeError> {
        let civil = match text.parse::<Timestamp>() {
            Ok(instant) => Offset::UTC.to_datetime(instant),
            // A `Timestamp` ends a day before the year 9999 does.
            Err(_) => text.trim_end_matches(['Z', 'z']).parse().map_err(|_| TimeError)?,
        };
        let seconds = u64::try_from(civil.duration_since(EPOCH).as_secs());
        seconds.ok().and_then(Self::from_unix).ok_or(TimeError)
    }

    /// Like `parse`, but a date is its last second: a link works through its day of expiry.
    pub fn parse_expiry(text: &str) -> Result<Self, TimeError> {
        let time = Self::parse(text)?;
        let is_date = !text.contains(['T', 't', ' ']);
        Ok(if is_date { Self(time.0 + DAY_SECONDS - 1) } else { time })
    }

    pub fn unix(self) -> u64 {
        self.0
    }

    pub fn saturating_add(self, duration: Duration) -> Self {
        Self::since_epoch(Duration::from_secs(self.0).saturating_add(duration))
    }

    pub fn saturating_sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.as_secs()))
    }

    pub fn date(self) -> Date {
        self.civil().date()
    }

    pub fn civil(self) -> DateTime {
        EPOCH.saturating_add(Duration::from_secs(self.0))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}Z", self.civil())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_any_offset_and_written_in_utc() {
        for text in ["2031-03-14T11:30:00.5+02:00", "2031-03-14 09:30", "2031-03-14T09:30:00Z"] {
            assert_eq!(Time::parse(text).unwrap().to_string(), "2031-03-14T09:30:00Z");
        }
        for text in ["", "soon", "1969-12-31", "2031-02-30", "14/03/2031"] {
            assert_eq!(Time::parse(text), Err(TimeError), "{text}");
        }
    }

    #[test]
    fn a_date_of_expiry_lasts_through_that_day() {
        let expiry = |text| Time::parse_expiry(text).unwrap().to_string();
        assert_eq!(expiry("2031-03-14"), "2031-03-14T23:59:59Z");
        assert_eq!(expiry("2031-03-14T00:00:00Z"), "2031-03-14T00:00:00Z");
        assert_eq!(expiry("9999-12-31"), "9999-12-31T23:59:59Z");
        assert_eq!(expiry("9999-12-31T23:59:59Z"), "9999-12-31T23:59:59Z");
    }
}
