//! The arguments that choose links for `list` and `export`.

use std::borrow::Borrow;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use linklet::link::State;
use linklet::shortener::{Filter, OwnDomains};

use super::control::ControlError;

#[derive(Args)]
pub struct FilterArguments {
    /// Only links with all of these in their code, destination, title or tags; or a short URL
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Only links with this tag, in any letter case
    #[arg(long)]
    tag: Option<String>,
    /// Only this key's links
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Only links on this domain, which may be base_url's
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    /// Only links in this state
    #[arg(long, value_parser = PossibleValuesParser::new(State::ALL.map(State::name))
        .try_map(|name| State::from_name(&name).ok_or("there is no such state")))]
    state: Option<State>,
    /// Only links that the detector flagged
    #[arg(long)]
    flagged: bool,
}

impl FilterArguments {
    /// As in a query, an empty value is no condition.
    pub fn to_filter(&self) -> Filter {
        let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
        Filter {
            search: filled(Some(self.words.join(" "))),
            tag: filled(self.tag.clone()),
            owner: filled(self.owner.clone()),
            domain: filled(self.domain.clone()),
            state: self.state,
            flagged: self.flagged.then_some(true),
        }
    }

    /// A mistyped domain must not pass for one that has no links.
    pub fn check_domain<D: Borrow<OwnDomains>>(
        &self,
        domains: impl FnOnce() -> Result<D, ControlError>,
    ) -> Result<(), ControlError> {
        if let Some(host) = &self.domain {
            domains()?.borrow().named(host)?;
        }
        Ok(())
    }

    /// The query for the filter and `more`.
    pub fn query_with(&self, more: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(more).extend_pairs(self.to_filter().fields()).finish()
    }
}
