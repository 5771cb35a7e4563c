//! Numbers, times and messages as people read them.

use std::fmt::{self, Display, Formatter};

use askama::filters::{Escaper, Html, HtmlSafe};

use crate::link::Time;
use crate::shortener::Problem;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// A number with its thousands apart.
#[derive(Clone, Copy)]
pub struct Count(pub u64);

impl Count {
    /// "1 link", "1,200 links".
    pub fn of(self, noun: &str) -> String {
        format!("{self} {noun}{}", if self.0 == 1 { "" } else { "s" })
    }
}

impl From<usize> for Count {
    fn from(number: usize) -> Self {
        Self(number as u64)
    }
}

impl Display for Count {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            small @ ..1000 => write!(out, "{small}"),
            large => write!(out, "{},{:03}", Self(large / 1000), large % 1000),
        }
    }
}

/// A part of a whole, from 0 to 1.
#[derive(Clone, Copy)]
pub struct Share(pub f64);

impl Share {
    pub fn of(part: u64, whole: u64) -> Self {
        Self(part as f64 / whole.max(1) as f64)
    }

    /// The length of its bar, as an SVG attribute. Anything above nothing can be seen.
    pub fn width(self) -> String {
        format!("{:.1}%", if self.0 > 0.0 { self.0.clamp(0.01, 1.0) * 100.0 } else { 0.0 })
    }
}

impl Display for Share {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 * 100.0 {
            ..=0.0 => out.write_str("0%"),
            ..0.01 => out.write_str("under 0.01%"),
            percent @ ..1.0 => write!(out, "{percent:.2}%"),
            percent => write!(out, "{percent:.0}%"),
        }
    }
}

/// A `<time>` element: how long ago if that is under a week, or else the date.
pub struct Moment {
    pub time: Time,
    pub now: Time,
}

impl Display for Moment {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "<time datetime=\"{}\" title=\"{}\">", self.time, exact(self.time))?;
        match self.now.unix().checked_sub(self.time.unix()) {
            Some(..MINUTE) => out.write_str("just now"),
            Some(seconds) if seconds < 7 * DAY => write!(out, "{} ago", span(seconds)),
            _ => out.write_str(&date(self.time)),
        }?;
        out.write_str("</time>")
    }
}

impl HtmlSafe for Moment {}

pub fn date(time: Time) -> String {
    time.civil().strftime("%-d %b %Y").to_string()
}

pub fn exact(time: Time) -> String {
    time.civil().strftime("%-d %b %Y, %H:%M UTC").to_string()
}

/// A length of time in its largest whole unit.
pub fn span(seconds: u64) -> String {
    match seconds {
        ..MINUTE => Count(seconds).of("second"),
        MINUTE..HOUR => Count(seconds / MINUTE).of("minute"),
        HOUR..DAY => Count(seconds / HOUR).of("hour"),
        DAY.. => Count(seconds / DAY).of("day"),
    }
}

/// A length of time with nothing rounded away: "36 hours", "30 days 10 hours 30 minutes".
pub fn exact_span(mut seconds: u64) -> String {
    let units = [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (1, "second")];
    if let Some((unit, name)) = units.into_iter().find(|(unit, _)| seconds.is_multiple_of(*unit))
        && seconds / unit < 100
    {
        return Count(seconds / unit).of(name);
    }
    let mut parts = Vec::new();
    for (unit, name) in units {
        if seconds >= unit {
            parts.push(Count(seconds / unit).of(name));
            seconds %= unit;
        }
    }
    parts.join(" ")
}

/// The start of `text`, so that no link can make a page large.
pub fn clip(text: &str, chars_max: usize) -> String {
    match text.char_indices().nth(chars_max) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// A URL without the start that nearly all have.
pub fn without_https(url: &str) -> &str {
    url.strip_prefix("https://").unwrap_or(url)
}

/// A problem's message with a capital and a full stop, and its `names` as code.
pub struct Sentence(String);

impl From<&Problem> for Sentence {
    fn from(problem: &Problem) -> Self {
        let mut text = clip(&problem.message, 400);
        // A message that starts with a domain or a quoted name must keep its spelling.
        if text.split(' ').next().is_some_and(|word| word.bytes().all(|b| b.is_ascii_lowercase()))
            && let Some(first) = text.get_mut(..1)
        {
            first.make_ascii_uppercase();
        }
        Self(text + ".")
    }
}

impl Sentence {
    /// With no markup.
    pub fn plain(&self) -> String {
        self.0.replace('`', "")
    }
}

impl Display for Sentence {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut rest = self.0.as_str();
        while let Some((before, after)) = rest.split_once('`')
            && let Some((code, after)) = after.split_once('`')
        {
            Html.write_escaped_str(&mut *out, before)?;
            out.write_str("<code>")?;
            Html.write_escaped_str(&mut *out, code)?;
            out.write_str("</code>")?;
            rest = after;
        }
        Html.write_escaped_str(out, rest)
    }
}

impl HtmlSafe for Sentence {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shortener::Cause;

    #[test]
    fn a_message_becomes_a_sentence_and_its_markup_stays_text() {
        let shown = |message: &'static str| {
            Sentence::from(&Cause::InvalidRequest.because(message)).to_string()
        };
        assert_eq!(
            shown("raise `<b>` or ` <i>"),
            "Raise <code>&#60;b&#62;</code> or ` &#60;i&#62;."
        );
        assert_eq!(shown("a.example is not blocked"), "a.example is not blocked.");
    }

    #[test]
    fn numbers_are_grouped_and_a_small_share_is_not_called_none() {
        assert_eq!(Count(1_002_030).of("link"), "1,002,030 links");
        assert_eq!(Count(1).of("link"), "1 link");
        let shares = [0.0, 1e-9, 0.0042, 0.426].map(|share| Share(share).to_string());
        assert_eq!(shares, ["0%", "under 0.01%", "0.42%", "43%"]);
    }

    #[test]
    fn an_exact_span_loses_nothing() {
        let spans = [36 * HOUR, 90 * MINUTE, 365 * DAY, 9 * DAY + HOUR + 1].map(exact_span);
        assert_eq!(spans, ["36 hours", "90 minutes", "365 days", "9 days 1 hour 1 second"]);
    }

    #[test]
    fn a_recent_time_is_relative_and_any_other_is_a_date() {
        let at = |seconds| Time::from_unix(seconds).unwrap();
        for (time, now, text) in [
            (0, 59, "just now"),
            (0, 2 * HOUR, "2 hours ago"),
            (0, 7 * DAY, "1 Jan 1970"),
            (DAY, 0, "2 Jan 1970"),
        ] {
            let html = Moment { time: at(time), now: at(now) }.to_string();
            assert!(html.ends_with(&format!(">{text}</time>")), "{html}");
        }
    }
}
