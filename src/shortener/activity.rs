//! Redirects, creations and refusals over time, sampled from the totals so that a request pays
//! nothing for them. They take 4 KiB, and start anew with the process.

use std::time::Duration;

use super::{Counts, Shortener};
use crate::lock::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    FiveMinutes,
    Hour,
    Day,
}

impl Window {
    const ALL: [Self; 3] = [Self::FiveMinutes, Self::Hour, Self::Day];

    pub fn step_seconds(self) -> u64 {
        match self {
            Self::FiveMinutes => 5,
            Self::Hour => 60,
            Self::Day => 30 * 60,
        }
    }

    fn steps(self) -> usize {
        if self == Self::Day { 48 } else { 60 }
    }
}

/// By [`Window`].
pub struct Activity([Series; 3]);

struct Series {
    step_seconds: u64,
    /// The number of the step that is running, on the monotonic clock.
    latest_step: u64,
    /// The totals when each step began, oldest first.
    starts: Box<[Counts]>,
}

impl Shortener {
    /// What happened in each step of the window, oldest first. The last step is still running.
    pub fn activity(&self, window: Window) -> Vec<Counts> {
        self.sample_activity();
        lock(&self.activity).0[window as usize].steps(self.counts())
    }

    pub(super) fn sample_activity(&self) {
        let mut activity = lock(&self.activity);
        let (now, totals) = (self.clock.now().monotonic, self.counts());
        activity.0.iter_mut().for_each(|series| series.advance(now, totals));
    }
}

impl Activity {
    pub fn starting_at(now: Duration) -> Self {
        Self(Window::ALL.map(|window| Series {
            step_seconds: window.step_seconds(),
            latest_step: now.as_secs() / window.step_seconds(),
            starts: vec![Counts::default(); window.steps()].into(),
        }))
    }
}

impl Series {
    fn advance(&mut self, now: Duration, totals: Counts) {
        let step = (now.as_secs() / self.step_seconds).max(self.latest_step);
        let begun = (step - self.latest_step).min(self.starts.len() as u64) as usize;
        self.starts[..begun].fill(totals);
        self.starts.rotate_left(begun);
        self.latest_step = step;
    }

    fn steps(&self, totals: Counts) -> Vec<Counts> {
        let ends = self.starts.iter().skip(1).chain([&totals]);
        let steps = self.starts.iter().zip(ends).map(|(start, end)| Counts {
            redirects: end.redirects - start.redirects,
            creations: end.creations - start.creations,
            refusals: end.refusals - start.refusals,
        });
        steps.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_falls_in_its_step_and_leaves_with_the_window() {
        let Activity([mut series, ..]) = Activity::starting_at(Duration::ZERO);
        let mut redirects_at = |seconds, redirects| {
            let totals = Counts { redirects, ..Counts::default() };
            series.advance(Duration::from_secs(seconds), totals);
            series.steps(totals).iter().map(|step| step.redirects).collect::<Vec<_>>()
        };
        assert_eq!(redirects_at(4, 3)[58..], [0, 3]);
        assert_eq!(redirects_at(5, 4)[58..], [4, 0]);
        assert_eq!(redirects_at(16, 6)[56..], [4, 2, 0, 0]);
        assert_eq!(redirects_at(300, 6)[..2], [2, 0]);
        assert_eq!(redirects_at(100_000, 6), [0; 60]);
    }
}
