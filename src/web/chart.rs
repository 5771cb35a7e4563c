//! A bar chart as SVG that stretches to its box. It needs no script and no inline style.

use std::fmt::{self, Display, Formatter};

use askama::filters::{Escaper, Html, HtmlSafe};

use super::text::Count;

const HEIGHT: u64 = 100;
/// So that one click beside a thousand still shows.
const BAR_HEIGHT_MIN: u64 = 3;

pub struct Bars {
    /// What is counted, in the singular.
    noun: &'static str,
    /// Each bar's value and when it was, oldest first.
    bars: Vec<(u64, String)>,
}

impl Bars {
    pub fn new(noun: &'static str, bars: impl Iterator<Item = (u64, String)>) -> Self {
        Self { noun, bars: bars.collect() }
    }

    pub fn total(&self) -> Count {
        Count(self.bars.iter().map(|bar| bar.0).fold(0, u64::saturating_add))
    }

    /// The value at the top of the chart: a round number that no bar is above.
    pub fn top(&self) -> Count {
        Count(round_top(self.bars.iter().map(|bar| bar.0).max().unwrap_or(0).max(4)))
    }

    /// The bars above zero, newest first.
    fn filled(&self) -> impl Iterator<Item = (Count, &str)> {
        self.bars.iter().rev().filter(|bar| bar.0 > 0).map(|bar| (Count(bar.0), bar.1.as_str()))
    }
}

/// The next round number from `peak`, which is at least 2, on.
pub fn round_top(peak: u64) -> u64 {
    let step = 10_u64.pow(peak.ilog10());
    let step = if peak / 2 < step { step / 2 } else { step };
    peak.div_ceil(step).saturating_mul(step)
}

impl Display for Bars {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "<svg class=\"bars\" viewBox=\"0 0 {} {HEIGHT}\" preserveAspectRatio=\"none\" \
             role=\"img\" aria-label=\"{} in all",
            self.bars.len() * 4 - 1,
            self.total().of(self.noun),
        )?;
        if let Some((peak, when)) = self.filled().max_by_key(|bar| bar.0.0) {
            write!(out, "; the most was {peak}, ")?;
            Html.write_escaped_str(&mut *out, when)?;
        }
        out.write_str("\">")?;
        let top = u128::from(self.top().0);
        for (index, (value, when)) in self.bars.iter().enumerate().filter(|bar| bar.1.0 > 0) {
            let height = (u128::from(*value) * u128::from(HEIGHT) / top).max(BAR_HEIGHT_MIN.into());
            let (left, value) = (index * 4, Count(*value));
            write!(out, "<path d=\"M{left} {HEIGHT}h3v-{height}h-3\"><title>{value}, ")?;
            Html.write_escaped_str(&mut *out, when)?;
            out.write_str("</title></path>")?;
        }
        out.write_str("</svg>")
    }
}

impl HtmlSafe for Bars {}

#[cfg(test)]
mod tests {
    use super::*;

    fn bars(values: &[u64]) -> Bars {
        Bars::new("click", values.iter().map(|value| (*value, "then".into())))
    }

    #[test]
    fn the_scale_ends_at_a_round_number_above_every_bar() {
        let tops = [0, 7, 11, 150, 151, 2_001, u64::MAX].map(|peak| bars(&[peak]).top().0);
        assert_eq!(tops, [4, 7, 15, 150, 200, 3_000, u64::MAX]);
    }

    #[test]
    fn bars_are_to_scale_and_the_smallest_still_shows() {
        let svg = bars(&[1, 0, 500, 1000]).to_string();
        let paths: Vec<_> = svg.split("d=\"").skip(1).filter_map(|d| d.split('"').next()).collect();
        assert_eq!(paths, ["M0 100h3v-3h-3", "M8 100h3v-50h-3", "M12 100h3v-100h-3"]);
        assert!(svg.contains("1,501 clicks in all; the most was 1,000, then"));
    }
}
