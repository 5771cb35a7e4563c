//! The part of the form that is folded away: its rows of rules, and its password.

use super::Form;
use crate::link::{Device, RULES_MAX};
use crate::shortener::{Cause, Problem};
use crate::transfer::WrittenRule;

const BLANK_ROWS: usize = 2;

#[derive(Default)]
pub(super) struct PasswordInputs {
    typed: Option<String>,
    is_removed: bool,
}

impl PasswordInputs {
    pub(super) fn sent(mut value_of: impl FnMut(&str) -> Option<String>) -> Self {
        let mut filled = |name| value_of(name).filter(|value| !value.is_empty());
        Self { typed: filled("password"), is_removed: filled("remove_password").is_some() }
    }
}

/// The rows that are not blank, as one value. None if no row was sent.
pub(super) fn rules_sent(value_of: &mut impl FnMut(&str) -> Option<String>) -> Option<String> {
    let (mut rules, mut is_sent) = (Vec::new(), false);
    for number in 1..=RULES_MAX {
        let parts = ["url", "device", "language", "country", "query"];
        let [url, device, language, country, query] = parts.map(|part| {
            let value = value_of(&format!("rule-{number}-{part}"))?;
            is_sent = true;
            Some(value.trim()).filter(|value| !value.is_empty()).map(Box::from)
        });
        let rule = WrittenRule { url: url.unwrap_or_default(), device, language, country, query };
        if rule != WrittenRule::default() {
            rules.push(rule);
        }
    }
    is_sent.then(|| WrittenRule::json_of(&rules).unwrap_or_default())
}

impl Form {
    /// As a draft has it. An empty input leaves the password as it is.
    pub fn password_change(&self) -> Result<Option<Option<String>>, Problem> {
        match (&self.password.typed, self.password.is_removed) {
            (Some(_), true) => Err(Cause::InvalidRequest
                .because("`password` can be changed or removed, but not both at once")),
            (typed, is_removed) => Ok((typed.is_some() || is_removed).then(|| typed.clone())),
        }
    }

    /// Sent again without it, the form would make a link that is open to all.
    pub(in crate::web) fn needs_password_again(&self) -> bool {
        self.password.typed.is_some() && !self.password.is_removed
    }

    pub(in crate::web) fn removes_password(&self) -> bool {
        self.password.is_removed
    }

    pub(in crate::web) fn uses_advanced(&self) -> bool {
        let mut advanced = self.inputs().filter(|(input, _)| input.is_advanced);
        self.password.typed.is_some()
            || advanced.any(|(input, value)| !value.is_empty() || self.error(input.name).is_some())
    }

    pub(in crate::web) fn value(&self, name: &str) -> &str {
        self.inputs().find(|(input, _)| input.name == name).map_or("", |(_, value)| value)
    }

    /// The rules, and then room for more.
    pub(in crate::web) fn rule_rows(&self) -> Vec<WrittenRule> {
        let mut rows = WrittenRule::list_in(self.value("rules")).unwrap_or_default();
        rows.resize((rows.len() + BLANK_ROWS).min(RULES_MAX), WrittenRule::default());
        rows
    }

    pub(in crate::web) fn devices(&self) -> [&'static str; Device::ALL.len()] {
        Device::ALL.map(Device::name)
    }
}
