//! The days that a page shows.

use crate::clicks::Day;

/// Each one's name in a query, its label and its days.
pub const PRESETS: [(&str, &str, Option<i32>); 6] = [
    ("today", "Today", Some(1)),
    ("7d", "7 days", Some(7)),
    (DEFAULT, "30 days", Some(30)),
    ("90d", "90 days", Some(90)),
    ("12m", "12 months", Some(365)),
    (ALL, "All", None),
];
const DEFAULT: &str = "30d";
const ALL: &str = "all";

#[derive(Clone, Copy)]
pub struct Span {
    pub from: Day,
    pub to: Day,
    pub preset: Option<&'static str>,
}

impl Span {
    pub fn preset(name: &str, today: Day) -> Option<Self> {
        let (name, _, days) = PRESETS.into_iter().find(|preset| preset.0 == name)?;
        Some(Self {
            from: days.map_or(Day(0), |days| today.plus(1 - days)),
            to: today,
            preset: Some(name),
        })
    }

    /// The start of as many days before it.
    pub fn compared_from(self) -> Day {
        self.from.plus(-self.days())
    }

    pub(super) fn is_all(self) -> bool {
        self.preset == Some(ALL)
    }

    pub(super) fn days(self) -> i32 {
        self.to.0 - self.from.0 + 1
    }

    pub(super) fn fields(self) -> Vec<(&'static str, String)> {
        match self.preset {
            Some(DEFAULT) => Vec::new(),
            Some(name) => vec![("period", name.into())],
            None => vec![("from", self.from.to_string()), ("to", self.to.to_string())],
        }
    }
}

pub fn long(day: Day) -> String {
    day.date().strftime("%-d %b %Y").to_string()
}
