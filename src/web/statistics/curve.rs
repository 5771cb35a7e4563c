//! Clicks over time, as SVG that stretches to its box. It needs no script and no inline style.

use std::fmt::{self, Display, Formatter};

use askama::filters::HtmlSafe;

use super::span::long;
use crate::clicks::Day;
use crate::web::chart::round_top;
use crate::web::text::Count;

const HEIGHT: u128 = 200;
/// More days than this are shown by the week, or by several.
const POINTS_MAX: i32 = 120;
const AXIS_LABELS_MAX: usize = 7;

pub struct Curve {
    from: Day,
    to: Day,
    pub step_days: i32,
    /// Oldest first. The last step ends on the last day, so the first may be short.
    points: Vec<u64>,
}

impl Curve {
    pub fn new(days: &[(Day, u64)], from: Day, to: Day) -> Self {
        let length = to.0 - from.0 + 1;
        let step_days =
            if length <= POINTS_MAX { 1 } else { 7 * ((length - 1) / (7 * POINTS_MAX) + 1) };
        let mut points = vec![0; ((length - 1) / step_days + 1) as usize];
        for (day, clicks) in days.iter().filter(|(day, _)| (from..=to).contains(day)) {
            points[((to.0 - day.0) / step_days) as usize] += clicks;
        }
        points.reverse();
        Self { from, to, step_days, points }
    }

    /// The values at the top, in the middle and at the bottom.
    pub fn scale(&self) -> [Count; 3] {
        let half = round_top(self.points.iter().max().map_or(0, |peak| peak.div_ceil(2)).max(2));
        [half.saturating_mul(2), half, 0].map(Count)
    }

    /// Labels that stand evenly, from the first point to the last.
    pub fn axis(&self) -> impl Iterator<Item = String> {
        let last = self.points.len() - 1;
        let gaps = if last < AXIS_LABELS_MAX { last } else { 4 };
        let format = if self.to.0 - self.from.0 > 300 { "%b %Y" } else { "%-d %b" };
        (0..=gaps).map(move |label| {
            let point = (label * last + gaps / 2) / gaps.max(1);
            self.days_of(point).1.date().strftime(format).to_string()
        })
    }

    /// The points that have clicks, and when they were, the newest first.
    pub fn filled(&self) -> impl Iterator<Item = (String, Count)> {
        let points = self.points.iter().enumerate().rev().filter(|(_, clicks)| **clicks > 0);
        points.map(|(point, clicks)| (self.when(point), Count(*clicks)))
    }

    fn days_of(&self, point: usize) -> (Day, Day) {
        let last = self.to.plus(-self.step_days * (self.points.len() - 1 - point) as i32);
        (last.plus(1 - self.step_days).max(self.from), last)
    }

    fn when(&self, point: usize) -> String {
        match self.days_of(point) {
            (first, last) if first == last => last.date().strftime("%a %-d %b").to_string(),
            (first, last) => format!("{} – {}", first.date().strftime("%-d %b"), long(last)),
        }
    }

    fn write_line(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let top = u128::from(self.scale()[0].0);
        // One point alone is drawn as a level line.
        let points = self.points.iter().cycle().take(self.points.len().max(2));
        for (place, clicks) in points.enumerate() {
            write!(
                out,
                "{} {} ",
                2 * place,
                HEIGHT - (u128::from(*clicks) * HEIGHT).div_ceil(top)
            )?;
        }
        Ok(())
    }
}

impl Display for Curve {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let width = 2 * (self.points.len().max(2) - 1);
        let total = Count(self.points.iter().sum()).of("click");
        write!(
            out,
            "<svg class=\"curve\" viewBox=\"0 0 {width} {HEIGHT}\" preserveAspectRatio=\"none\" \
             role=\"img\" aria-label=\"{total} in all"
        )?;
        if let Some((when, peak)) = self.filled().max_by_key(|(_, clicks)| clicks.0) {
            write!(out, "; the most was {peak}, {when}")?;
        }
        write!(out, "\"><polygon points=\"0 {HEIGHT} ")?;
        self.write_line(out)?;
        write!(out, "{width} {HEIGHT}\"/><polyline points=\"")?;
        self.write_line(out)?;
        out.write_str("\"/>")?;
        for (point, clicks) in self.points.iter().enumerate() {
            let (left, right) = match self.points.len() {
                1 => (0, width),
                _ => ((2 * point).saturating_sub(1), width.min(2 * point + 1)),
            };
            let title = format!("{}: {}", self.when(point), Count(*clicks).of("click"));
            write!(
                out,
                "<path d=\"M{left} 0H{right}V{HEIGHT}H{left}\"><title>{title}</title></path>"
            )?;
        }
        out.write_str("</svg>")
    }
}

impl HtmlSafe for Curve {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_days_makes_few_points_that_have_every_click() {
        for length in [1, 2, 120, 121, 365, 841, 3_652_425] {
            let (from, to) = (Day(20_000 - length + 1), Day(20_000));
            let curve = Curve::new(&[(from, 3), (to, 4)], from, to);
            assert!(curve.points.len() <= POINTS_MAX as usize, "{length}");
            assert_eq!(curve.points.iter().sum::<u64>(), 7, "{length}");
            assert_eq!((curve.days_of(0).0, curve.days_of(curve.points.len() - 1).1), (from, to));
        }
        let curve = Curve::new(&[(Day(1), 50), (Day(2), 100)], Day(0), Day(2));
        assert!(curve.to_string().contains("<polyline points=\"0 200 2 100 4 0 \"/>"));
    }
}
