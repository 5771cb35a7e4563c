//! The links whose codes are nearly one that was not found.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Caller, Problem, Shortener};
use crate::link::{Code, LinkId, State};
use crate::store::table::{Direction, Entry};

const MATCHES_MAX: usize = 5;
/// A shorter text is part of too many codes.
const PART_LETTERS_MIN: usize = 3;
/// How far a code is that only holds what was typed, or starts it: after any slip of typing.
const PART_DISTANCE: usize = 3;

struct Search {
    caller: Caller,
    typed: Vec<char>,
    /// The nearest first, and of those the most followed.
    best: Vec<(usize, Reverse<u64>, LinkId)>,
    /// The code that is being compared.
    code: Vec<char>,
}

impl Shortener {
    /// Working links on `base_url`'s domain that the caller may read, and whose codes were chosen.
    /// It calls `pause` between the steps of its scan. Yields.
    pub fn near_matches(
        self: &Arc<Self>,
        caller: &Caller,
        typed: &str,
        pause: &mut dyn FnMut() -> Result<(), Problem>,
    ) -> Result<Vec<LinkId>, Problem> {
        let typed: Vec<_> =
            Code::composed(typed).iter().flat_map(|it| letters(it.as_str())).collect();
        let mut next = (!typed.is_empty()).then_some(LinkId(0));
        let mut search =
            Search { caller: caller.clone(), typed, best: Vec::new(), code: Vec::new() };
        while let Some(from) = next {
            pause()?;
            (next, search) = self.offload(move |shortener| {
                let next = shortener.scan_step(from, Direction::Newer, |entry| {
                    search.visit(shortener, entry);
                    ControlFlow::Continue(())
                });
                (next, search)
            });
        }
        Ok(search.best.into_iter().map(|(_, _, id)| id).collect())
    }
}

impl Search {
    fn visit(&mut self, shortener: &Shortener, entry: &Entry<'_>) {
        if !entry.custom_code()
            || entry.domain().is_some()
            || !self.caller.manages(entry.owner(), None)
        {
            return;
        }
        self.code.clear();
        self.code.extend(letters(entry.slug().code));
        let Some(distance) = distance(&self.typed, &self.code) else { return };
        let rank = (distance, Reverse(entry.clicks()), entry.id());
        let place = self.best.partition_point(|better| *better < rank);
        let works = || shortener.view(entry.to_link(), shortener.now()).state == State::Active;
        if place < MATCHES_MAX && works() {
            self.best.insert(place, rank);
            self.best.truncate(MATCHES_MAX);
        }
    }
}

/// People don't remember letter case, or what stands between words.
fn letters(code: &str) -> impl Iterator<Item = char> {
    Code::folded(code).filter(|letter| !"-_./+ ".contains(*letter))
}

/// None for a code that is not near.
fn distance(typed: &[char], code: &[char]) -> Option<usize> {
    let slips_max = match typed.len() {
        ..3 => 0,
        3..6 => 1,
        _ => 2,
    };
    // The exact count takes long for long codes, so the hopeless ones are left out first.
    let strangers = typed.iter().filter(|letter| !code.contains(letter));
    if typed.len().abs_diff(code.len()) <= slips_max && strangers.take(3).count() <= slips_max {
        let slips = strsim::generic_damerau_levenshtein(typed, code);
        if slips <= slips_max {
            return Some(slips);
        }
    }
    let is_part = typed.len().min(code.len()) >= PART_LETTERS_MIN
        && (typed.starts_with(code) || code.windows(typed.len()).any(|part| part == typed));
    is_part.then_some(PART_DISTANCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_near_by_slips_of_typing_and_then_by_a_part() {
        let between = |typed, code| {
            distance(&letters(typed).collect::<Vec<_>>(), &letters(code).collect::<Vec<_>>())
        };
        assert_eq!(between("Team Wiki", "team/wiki"), Some(0));
        assert_eq!(between("wkii", "wiki"), Some(1));
        assert_eq!(between("holydai", "holiday"), Some(2));
        assert_eq!(between("wiki", "team-wiki"), Some(PART_DISTANCE));
        assert_eq!(between("wiki/search", "wiki"), Some(PART_DISTANCE));
        for (typed, code) in [("hr", "it"), ("hr", "chrome"), ("menu", "mail")] {
            assert_eq!(between(typed, code), None, "{typed}");
        }
    }
}
