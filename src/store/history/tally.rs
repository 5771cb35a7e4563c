//! Counts by name in fixed memory, and the ranked list that comes of them.

use std::cmp::Reverse;

use super::event::OTHER;
use super::names::Names;

/// The median of this many counts stands for that of all.
const SAMPLE_MAX: usize = 255;

/// While the names fit, its counts are exact. Past that it only finds the heavy names, as Misra and
/// Gries do, and a second count of those is exact again.
pub struct Tally {
    names: Names,
    counts: Vec<u64>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Exact,
    Overflowed,
    Recounting,
}

impl Tally {
    /// Each name takes up to 44 bytes.
    pub fn new(names_max: usize) -> Self {
        let (names, counts) = (Names::new(names_max), Vec::with_capacity(names_max));
        Self { names, counts, stage: Stage::Exact }
    }

    pub fn add(&mut self, name: &[u8], count: u64) {
        let place = match self.stage {
            Stage::Recounting => self.names.find(name),
            _ => self.names.find_or_add(name).or_else(|| {
                self.drop_lighter_half();
                self.names.find_or_add(name)
            }),
        };
        match place {
            Some(place) if place == self.counts.len() => self.counts.push(count),
            Some(place) => self.counts[place] = self.counts[place].saturating_add(count),
            None => {}
        }
    }

    pub fn needs_recount(&self) -> bool {
        self.stage == Stage::Overflowed
    }

    /// From here on, only the names that it has are counted.
    pub fn start_recount(&mut self) {
        self.counts.fill(0);
        self.stage = Stage::Recounting;
    }

    /// The first `limit`, of which one may be the `unknown` clicks. The rest of `total` is other.
    pub fn rank(self, unknown: u64, total: u64, limit: usize) -> Ranking {
        let named = self.counts.iter().enumerate().map(|(place, clicks)| {
            let span = self.names.span(place);
            (span.start as u32, span.end as u32, *clicks)
        });
        let mut rows = Vec::with_capacity(self.counts.len() + 1);
        rows.extend(named.chain([(0, 0, unknown)]).filter(|row| row.2 > 0));
        let text = self.names.into_text();
        rows.sort_unstable_by_key(|&(start, end, clicks)| {
            (Reverse(clicks), start == end, &text[start as usize..end as usize])
        });
        rows.truncate(limit);
        let listed = rows.iter().fold(0, |sum: u64, row| sum.saturating_add(row.2));
        Ranking { text, rows, other: total.saturating_sub(listed) }
    }

    fn drop_lighter_half(&mut self) {
        self.stage = Stage::Overflowed;
        let step = self.counts.len() / SAMPLE_MAX + 1;
        let mut sample: Vec<u64> = self.counts.iter().copied().step_by(step).collect();
        sample.sort_unstable();
        let median = sample.get(sample.len() / 2).copied().unwrap_or(0);
        self.names.retain(|place| self.counts[place] > median);
        self.counts.retain(|count| *count > median);
        self.counts.iter_mut().for_each(|count| *count -= median);
    }
}

/// Names and their clicks, the most first.
#[derive(Default)]
pub struct Ranking {
    text: Vec<u8>,
    /// Where a name starts and ends in the text. An empty one is unknown.
    rows: Vec<(u32, u32, u64)>,
    other: u64,
}

impl Ranking {
    /// Without a name for what is unknown, and with `(other)` last if anything is left.
    pub fn rows(&self) -> impl Iterator<Item = (Option<&str>, u64)> {
        let listed = self.rows.iter().map(|&(start, end, clicks)| {
            let name = str::from_utf8(&self.text[start as usize..end as usize]).unwrap_or(OTHER);
            (Some(name).filter(|name| !name.is_empty()), clicks)
        });
        listed.chain((self.other > 0).then_some((Some(OTHER), self.other)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn among_more_names_than_fit_the_heavy_ones_are_found_and_counted_exactly() {
        let count = |tally: &mut Tally| {
            for click in 0..60_000 {
                let name = match click % 60 {
                    0 if click > 30_000 => "late.example".into(),
                    1 | 2 => "steady.example".into(),
                    _ => format!("{click}.example"),
                };
                tally.add(name.as_bytes(), 1);
            }
        };
        let mut tally = Tally::new(300);
        count(&mut tally);
        assert!(tally.needs_recount());
        tally.start_recount();
        count(&mut tally);
        let ranking = tally.rank(700, 60_700, 3);
        let expected = [
            (Some("steady.example"), 2000),
            (None, 700),
            (Some("late.example"), 499),
            (Some(OTHER), 57_501),
        ];
        assert_eq!(ranking.rows().collect::<Vec<_>>(), expected);
    }
}
