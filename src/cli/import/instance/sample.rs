//! The closing check: whether some of the codes lead to the same place on both servers.

use linklet::link::Time;
use linklet::transfer::Row;

use super::client::Client;
use super::here::{self, is_same_url};
use super::product::{Name, Product};
use crate::cli::control::{Control, ControlError};
use crate::cli::import::report::{Check, Difference};

const LINKS_MAX: usize = 20;

/// Every link that may be asked about has the same chance to be in it.
#[derive(Default)]
pub struct Sample {
    links: Vec<(Name, Row)>,
    offered: usize,
}

impl Sample {
    pub fn offer(&mut self, name: &Name, row: &Row, now: Time) {
        // A request could spend a limited link, and the others don't simply redirect.
        let has_ended =
            row.expires_at.as_deref().is_some_and(|end| Time::parse(end).ok() < Some(now));
        let is_early =
            row.starts_at.as_deref().is_some_and(|start| Time::parse(start).ok() > Some(now));
        if row.max_clicks.is_some() || row.state.is_some() || has_ended || is_early {
            return;
        }
        self.offered += 1;
        if self.links.len() < LINKS_MAX {
            self.links.push((name.clone(), row.clone()));
        } else if let Some(place) = self.links.get_mut(fastrand::usize(..self.offered)) {
            *place = (name.clone(), row.clone());
        }
    }

    /// In a dry run, a link that is not here yet leads where its row says.
    pub fn check(
        self,
        product: &dyn Product,
        client: &Client,
        control: &Control,
        would_import: Option<&dyn Fn(&Row) -> bool>,
    ) -> Result<Check, ControlError> {
        let domains = control.domains()?;
        let mut check = Check { sampled: self.links.len(), ..Check::default() };
        for (name, row) in self.links {
            let theirs = match product.leads_to(client, &name) {
                Ok(Some(theirs)) => theirs,
                Ok(None) => continue,
                // Each further link would wait through the same attempts.
                Err(_) => break,
            };
            let is_domain_to_come = would_import.is_some()
                && name.domain.as_deref().is_some_and(|host| domains.named(host).is_err());
            let here = here::link_of(&row, control, &domains)?.filter(|_| !is_domain_to_come);
            let ours = match here {
                Some(link) => (link.state == "active").then_some((link.url, link.rules)),
                None => would_import
                    .is_some_and(|accepts| accepts(&row))
                    .then_some((row.url, row.rules)),
            };
            // Our own request may have met a rule there, such as one for our country.
            let ours = ours.map(|(url, rules)| {
                let met = rules.into_iter().find(|rule| is_same_url(&rule.url, &theirs));
                met.map_or(url, |rule| rule.url.into())
            });
            match ours.as_deref().is_some_and(|ours| is_same_url(ours, &theirs)) {
                true => check.agree += 1,
                false => check.differ.push(Difference { link: name.to_string(), theirs, ours }),
            }
        }
        Ok(check)
    }
}
