//! Figures, their ratios, and the verdicts on them.

use std::fmt::{self, Display};
use std::process::ExitCode;

/// Every timed figure is the median of this many runs.
const ROUNDS: usize = 5;

#[derive(Default)]
pub struct Report {
    verdicts: usize,
    missed: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

impl Report {
    /// A figure that has no target.
    pub fn note(&self, what: impl Display, figure: impl Display) {
        println!("  {:<58} {figure}", what.to_string());
    }

    /// Judges the median.
    pub fn judge(&mut self, what: impl Display, runs: &Runs, target: Target) {
        let (is_met, target) = match target {
            Target::AtMost(bound) => (runs.median() <= bound, format!("at most {bound}")),
            Target::AtLeast(bound) => (runs.median() >= bound, format!("at least {bound}")),
        };
        let verdict = if is_met { "ok" } else { "MISSED" };
        self.note(&what, format_args!("{:<26} {target}: {verdict}", runs.to_string()));
        self.verdicts += 1;
        if !is_met {
            self.missed.push(what.to_string());
        }
    }

    pub fn close(self) -> ExitCode {
        println!("\n{} of {} targets met", self.verdicts - self.missed.len(), self.verdicts);
        self.missed.iter().for_each(|what| println!("MISSED: {what}"));
        if self.missed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// One figure from each round.
pub struct Runs(Vec<f64>);

/// Each round measures every contender once, so that a slow spell falls on them all.
pub fn rounds<const FIGURES: usize>(mut round: impl FnMut() -> [f64; FIGURES]) -> [Runs; FIGURES] {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    std::array::from_fn(|figure| Runs(rounds.iter().map(|round| round[figure]).collect()))
}

impl Runs {
    pub fn one(figure: f64) -> Self {
        Self(vec![figure])
    }

    /// The ratio within each round.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(ours, theirs)| ours / theirs).collect())
    }

    pub fn worst(&self) -> Self {
        Self::one(self.0.iter().copied().fold(f64::MIN, f64::max))
    }

    fn median(&self) -> f64 {
        self.sorted()[self.0.len() / 2]
    }

    fn sorted(&self) -> Vec<f64> {
        let mut figures = self.0.clone();
        figures.sort_by(f64::total_cmp);
        figures
    }
}

/// The median, and the range in brackets.
impl Display for Runs {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let median = self.median();
        let decimals = if median < 100.0 && median.fract() != 0.0 { 2 } else { 0 };
        write!(out, "{median:.decimals$}")?;
        match self.sorted()[..] {
            [least, .., most] => write!(out, " ({least:.decimals$} to {most:.decimals$})"),
            _ => Ok(()),
        }
    }
}
