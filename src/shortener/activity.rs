//! Redirects, creations and refusals over time, sampled from the totals so that a request pays
//! nothing for them. They take 4 KiB.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Counts, Shortener};
use crate::limit::Now;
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

pub struct Activity {
    /// By [`Window`].
    series: [Series; 3],
    /// The wall clock at the monotonic one's zero. Steps so keep their numbers over a restart, and
    /// don't follow the wall clock's leaps.
    origin: Duration,
}

/// On disk: each window's latest step, and the three counts of each of its steps.
#[derive(Serialize, Deserialize)]
pub struct SavedActivity([(u64, Vec<[u64; 3]>); 3]);

struct Series {
    step_seconds: u64,
    /// The number of the step that is running.
    latest_step: u64,
    /// The totals when each step began, oldest first. Those from before the start wrap below zero.
    starts: Box<[Counts]>,
}

impl Shortener {
    /// What happened in each step of the window, oldest first. The last step is still running.
    pub fn activity(&self, window: Window) -> Vec<Counts> {
        self.sample_activity();
        lock(&self.activity).series[window as usize].steps(self.counts())
    }

    pub(super) fn sample_activity(&self) {
        let mut activity = lock(&self.activity);
        let (now, totals) = (activity.origin + self.clock.now().monotonic, self.counts());
        activity.series.iter_mut().for_each(|series| series.advance(now, totals));
    }

    pub(super) fn saved_activity(&self) -> SavedActivity {
        let activity = lock(&self.activity);
        SavedActivity(activity.series.each_ref().map(|series| {
            let steps = series.steps(self.counts()).into_iter();
            (
                series.latest_step,
                steps.map(|it| [it.redirects, it.creations, it.refusals]).collect(),
            )
        }))
    }

    /// Before any request.
    pub(super) fn resume_activity(&self, saved: &SavedActivity) {
        for (series, (latest_step, steps)) in lock(&self.activity).series.iter_mut().zip(&saved.0) {
            series.resume(*latest_step, steps);
        }
    }
}

impl Activity {
    pub fn starting_at(now: Now) -> Self {
        let series = Window::ALL.map(|window| Series {
            step_seconds: window.step_seconds(),
            latest_step: now.unix.as_secs() / window.step_seconds(),
            starts: vec![Counts::default(); window.steps()].into(),
        });
        Self { series, origin: now.unix.saturating_sub(now.monotonic) }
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
        self.starts.iter().zip(ends).map(|(start, end)| less(*end, *start)).collect()
    }

    fn resume(&mut self, latest_step: u64, steps: &[[u64; 3]]) {
        let missed = self.latest_step.saturating_sub(latest_step) as usize;
        let starts = self.starts.iter_mut().rev().skip(missed);
        let mut total = Counts::default();
        for (start, &[redirects, creations, refusals]) in starts.zip(steps.iter().rev()) {
            total = less(total, Counts { redirects, creations, refusals });
            *start = total;
        }
    }
}

fn less(whole: Counts, part: Counts) -> Counts {
    Counts {
        redirects: whole.redirects.wrapping_sub(part.redirects),
        creations: whole.creations.wrapping_sub(part.creations),
        refusals: whole.refusals.wrapping_sub(part.refusals),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_falls_in_its_step_and_leaves_with_the_window() {
        let start = Now { monotonic: Duration::ZERO, unix: Duration::ZERO };
        let [mut series, ..] = Activity::starting_at(start).series;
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
