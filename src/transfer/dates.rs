//! Dates as databases, spreadsheets and people write them. One without an offset is in UTC.

use std::str::FromStr;

use jiff::civil::{self, Date, DateTime};

use super::cells;
use crate::link::Time;

const DAY_SECONDS: i64 = 86_400;
/// 1970-01-01 as a spreadsheet's day number.
const SERIAL_EPOCH_DAYS: f64 = 25_569.0;
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// How to read `03/04/2026`: the value of `--date-order`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DateError {
    #[error("could have the day or the month first; say which with --date-order dmy or mdy")]
    Ambiguous,
    #[error("is no date in the order that --date-order gives")]
    AgainstOrder,
    #[error("was rounded by a spreadsheet; import the file as it was exported")]
    Rounded,
    #[error("is not a date from 1970 on; write it as 2026-03-14 or 2026-03-14 09:30:00")]
    Unreadable,
}

/// Reads a time. A date alone stands for its first second, or its last if it `is_expiry`.
pub fn parse(text: &str, order: Option<DateOrder>, is_expiry: bool) -> Result<Time, DateError> {
    if cells::scientific(text).is_some() {
        return Err(DateError::Rounded);
    }
    let (date, clock) = split_clock(text);
    let (midnight, seconds) = match from_number(text) {
        Some(parts) => parts,
        None => {
            let date = match (readings(date), order) {
                ([None, None], _) => return Err(DateError::Unreadable),
                ([date, _], Some(DateOrder::DayFirst))
                | ([_, date], Some(DateOrder::MonthFirst)) => {
                    date.ok_or(DateError::AgainstOrder)?
                }
                ([Some(one), Some(other)], None) if one != other => {
                    return Err(DateError::Ambiguous);
                }
                ([Some(date), _] | [_, Some(date)], None) => date,
            };
            let seconds = clock.map(|clock| clock_seconds(clock).ok_or(DateError::Unreadable));
            (unix_midnight(date), seconds.transpose()?)
        }
    };
    let unix = midnight + seconds.unwrap_or(if is_expiry { DAY_SECONDS - 1 } else { 0 });
    u64::try_from(unix).ok().and_then(Time::from_unix).ok_or(DateError::Unreadable)
}

pub fn is_ambiguous(text: &str) -> bool {
    // Most dates start with their year, and need no closer look.
    let starts_with_year = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
    !starts_with_year && matches!(readings(split_clock(text).0), [Some(a), Some(b)] if a != b)
}

/// Whether the text is a date in any order, and no bare number.
pub fn is_written_date(text: &str) -> bool {
    text.contains(['-', '/', ' ', '.']) && readings(split_clock(text).0) != [None, None]
}

/// Whether the text is how spreadsheets show what they took for a date: `1-Mar`, `3/1/2026`.
pub fn is_spreadsheet_date(text: &str) -> bool {
    let is_number = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok();
    let is_month = |part: &str| {
        part.len() == 3 && part.starts_with(char::is_uppercase) && named(&MONTHS, part).is_some()
    };
    match text.split_once('-') {
        Some((a, b)) => (is_number(a) && is_month(b)) || (is_month(a) && is_number(b)),
        None => text.matches('/').count() == 2 && readings(text) != [None, None],
    }
}

/// The orders that a file's dates can only be read in.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    day_first: bool,
    month_first: bool,
}

impl Evidence {
    pub fn add(&mut self, text: &str) {
        match readings(split_clock(text).0) {
            [Some(_), None] => self.day_first = true,
            [None, Some(_)] => self.month_first = true,
            _ => {}
        }
    }

    /// A file with both orders settles nothing; one with neither leaves it to `habit`.
    pub fn order(self, habit: Option<DateOrder>) -> Option<DateOrder> {
        match (self.day_first, self.month_first) {
            (true, true) => None,
            (true, false) => Some(DateOrder::DayFirst),
            (false, true) => Some(DateOrder::MonthFirst),
            (false, false) => habit,
        }
    }
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("write dmy for the day first, or mdy for the month first"),
        }
    }
}

/// A bare number, told by its size, as Unix seconds and any seconds to add.
fn from_number(text: &str) -> Option<(i64, Option<i64>)> {
    if text.contains(['-', '/', ':']) {
        return None;
    }
    let number: f64 = cells::count(text)
        .filter(|&count| count > 999_999_999 && count < 10_000_000_000)
        .map_or_else(|| text.replace(',', ".").parse().ok(), |count| Some(count as f64))?;
    match number {
        // A spreadsheet's day number, from 1970 to 2173.
        SERIAL_EPOCH_DAYS..1e5 => {
            let seconds = (number.fract() * DAY_SECONDS as f64).round() as i64;
            let days = (number - SERIAL_EPOCH_DAYS) as i64;
            Some((days * DAY_SECONDS, (number.fract() > 0.0).then_some(seconds)))
        }
        1e7..1e8 => Some((unix_midnight(text.parse().ok()?), None)),
        1e8..3e11 => Some((number as i64, Some(0))),
        3e11..1e13 => Some((number as i64 / 1000, Some(0))),
        _ => None,
    }
}

fn unix_midnight(date: Date) -> i64 {
    DateTime::from(date).duration_since(civil::date(1970, 1, 1).into()).as_secs()
}

fn split_clock(text: &str) -> (&str, Option<&str>) {
    let Some(colon) = text.find(':') else { return (text, None) };
    let date = text[..colon].trim_end_matches(|digit: char| digit.is_ascii_digit());
    (date.strip_suffix(['T', 't']).unwrap_or(date), Some(&text[date.len()..]))
}

/// The date with its day first, and with its month first. They are equal if the text settles it.
fn readings(text: &str) -> [Option<Date>; 2] {
    let mut numbers = heapless::Vec::<(i16, usize), 3>::new();
    let mut month_name = None;
    for word in text.split([' ', '-', '/', '.', ',', '\u{a0}']).filter(|word| !word.is_empty()) {
        let digits = word.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']);
        let is_known = if let Ok(number) = digits.parse() {
            numbers.push((number, digits.len())).is_ok()
        } else if let Some(month) = named(&MONTHS, word) {
            month_name.replace(month).is_none()
        } else {
            word == "at" || named(&WEEKDAYS, word).is_some()
        };
        if !is_known {
            return [None; 2];
        }
    }
    let date = |(year, digits): (i16, usize), month: i16, day: i16| {
        let year = match (digits, year) {
            (4, _) => year,
            (2, ..70) => 2000 + year,
            (2, _) => 1900 + year,
            _ => return None,
        };
        Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
    };
    match (month_name, &numbers[..]) {
        (Some(month), &[year @ (_, 4), (day, _)] | &[(day, _), year]) => {
            [date(year, month, day); 2]
        }
        (None, &[year @ (_, 4), (month, _), (day, _)]) => [date(year, month, day); 2],
        (None, &[(a, _), (b, _), year]) => [date(year, b, a), date(year, a, b)],
        _ => [None; 2],
    }
}

/// The number, from 1, of the name that starts with these three or more letters.
fn named(names: &[&str], word: &str) -> Option<i16> {
    let starts = |name: &str| name.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
    names
        .iter()
        .zip(1..)
        .find(|(name, _)| word.len() >= 3 && starts(name))
        .map(|(_, number)| number)
}

/// Seconds from UTC midnight to the likes of `9:30 PM`, `09:30:00.5+02:00` and `09:30 GMT (...)`.
fn clock_seconds(text: &str) -> Option<i64> {
    let text = text.split('(').next()?.to_ascii_lowercase();
    let (clock, rest) = text.split_at(
        text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.' | ',')).unwrap_or(text.len()),
    );
    let mut parts = clock.split(['.', ',']).next()?.split(':').map(str::parse::<u8>);
    let (mut hour, minute) = (parts.next()?.ok()?, parts.next()?.ok()?);
    let second = parts.next().unwrap_or(Ok(0)).ok()?;
    let mut rest = rest.trim();
    for (mark, hours) in [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)] {
        if let Some(after) = rest.strip_prefix(mark).filter(|_| hour <= 12) {
            (hour, rest) = (hour % 12 + hours, after.trim_start());
        }
    }
    let zone = ["z", "utc", "gmt"].iter().find_map(|name| rest.strip_prefix(name)).unwrap_or(rest);
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    let is_valid = hour < 24 && minute < 60 && second <= 60 && parts.next().is_none();
    is_valid.then_some(seconds - offset_seconds(zone.trim_start())?)
}

fn offset_seconds(text: &str) -> Option<i64> {
    let (sign, digits) = match text.split_at_checked(1) {
        Some(("+", digits)) => (1, digits.replace(':', "")),
        Some(("-", digits)) => (-1, digits.replace(':', "")),
        _ => return text.is_empty().then_some(0),
    };
    let number = i64::from(digits.parse::<u16>().ok()?);
    let (hours, minutes) =
        if digits.len() > 2 { (number / 100, number % 100) } else { (number, 0) };
    (hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes) * 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_is_read_in_every_spelling() {
        for text in [
            "2024-03-14 21:30:00",
            "2024-03-14T21:30:00.250Z",
            "2024-03-15T03:00:00+05:30",
            "2024-03-14 16:30:00 -0500",
            "2024-03-14 21:30:00+00",
            "2024/3/14 21:30 UTC",
            "3/14/24 9:30\u{202f}PM",
            "14.03.2024, 21:30",
            "14-Mar-24 21:30",
            "March 14th, 2024 at 9:30 p.m.",
            "Thu Mar 14 2024 22:30:00 GMT+0100 (Central European Standard Time)",
            "1710451800",
            "1,710,451,800",
            "1710451800000",
            "45365.8958333",
        ] {
            let time = parse(text, None, true).map(|time| time.to_string());
            assert_eq!(time.as_deref(), Ok("2024-03-14T21:30:00Z"), "{text}");
        }
    }

    #[test]
    fn a_date_alone_starts_its_day_and_as_an_expiry_ends_it() {
        for text in ["2024-03-14", "20240314", "45365", "14 March 2024"] {
            assert_eq!(parse(text, None, false).unwrap().to_string(), "2024-03-14T00:00:00Z");
            assert_eq!(parse(text, None, true).unwrap().to_string(), "2024-03-14T23:59:59Z");
        }
    }

    #[test]
    fn what_is_not_certain_is_refused() {
        assert_eq!(parse("03/04/2026", None, false), Err(DateError::Ambiguous));
        assert!(parse("04/04/2026", None, false).is_ok());
        let month_first = Some(DateOrder::MonthFirst);
        assert_eq!(parse("25/04/2026", month_first, false), Err(DateError::AgainstOrder));
        assert_eq!(parse("1.71E+09", None, false), Err(DateError::Rounded));
        let clocks = ["2024-03-14 25:00", "2024-03-14 09:30 EST", "2024-03-14 13:00 pm", "30:00.0"];
        for text in ["2024-02-30", "1969-12-31", "########", "7", "May 2024"].iter().chain(&clocks)
        {
            assert_eq!(parse(text, None, false), Err(DateError::Unreadable), "{text}");
        }
    }
}
