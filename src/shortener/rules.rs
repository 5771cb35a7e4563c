//! The checks on a link's rules. Each refusal names its rule.

use super::{Cause, Problem, Shortener};
use crate::link::{Destination, DestinationError, Rules};
use crate::transfer::WrittenRule;

pub(super) fn parse_rules(
    written: &[WrittenRule],
    parse: impl Fn(&str) -> Result<Destination, DestinationError>,
) -> Result<Rules, Problem> {
    let mut rules = Rules::default();
    for (index, rule) in written.iter().enumerate() {
        let url = parse(&rule.url).map_err(|error| in_rule(index, error.into()))?;
        rules
            .push(rule.conditions(), &url)
            .map_err(|error| in_rule(index, Cause::InvalidRequest.because(error.to_string())))?;
    }
    Ok(rules)
}

impl Shortener {
    /// Has `check` judge each URL once, unless it is `known`. Gives those that it judged.
    pub(super) fn check_rules<'k>(
        &self,
        rules: &Rules,
        known: impl Iterator<Item = &'k str> + Clone,
        check: fn(&Self, &Destination) -> Result<(), Problem>,
    ) -> Result<Vec<Destination>, Problem> {
        let mut judged = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            if rule.country.is_some() && !self.knows_countries() {
                let why = "this site can't tell a visitor's country until its operator sets \
                           `country_header` or `country_database`";
                return Err(in_rule(index, Cause::InvalidRequest.because(why)));
            }
            let url = Destination::from_stored(rule.url().into()).expect("a rule's URL is valid");
            if !judged.contains(&url) && !known.clone().any(|known| known == rule.url()) {
                check(self, &url).map_err(|problem| in_rule(index, problem))?;
                judged.push(url);
            }
        }
        Ok(judged)
    }

    fn knows_countries(&self) -> bool {
        let settings = self.settings();
        settings.country_header.is_some() || settings.country_database.is_some()
    }
}

fn in_rule(index: usize, problem: Problem) -> Problem {
    problem.cause.because(format!("rule {}: {problem}", index + 1))
}
