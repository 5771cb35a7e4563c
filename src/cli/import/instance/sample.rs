//! The closing check: whether some of the codes lead to the same place on both servers.

use linklet::link::{Slug, Time};
use linklet::routes::wire;
use linklet::transfer::Row;
use percent_encoding::percent_decode_str;
use url::Url;

use super::client::Client;
use super::product::{Name, Product};
use crate::cli::control::{Control, ControlError, item_path};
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
            let domain = row.host().and_then(|host| domains.named(host.as_str()).ok());
            let slug =
                Slug { domain: domain.flatten(), code: row.code.as_deref().unwrap_or_default() };
            let here = match control.get::<wire::Link>(&item_path("links", &domains.name_of(slug)))
            {
                // Its domain is yet to be added.
                _ if would_import.is_some() && name.domain.is_some() && domain.is_none() => None,
                Ok(link) => Some(link),
                Err(ControlError::Refused(_)) => None,
                Err(error) => return Err(error),
            };
            let ours = match here {
                Some(link) => (link.state == "active").then_some((link.url, link.rules)),
                None => would_import
                    .is_some_and(|accepts| accepts(&row))
                    .then_some((row.url, row.rules)),
            };
            // Our own request may have met a rule there, such as one for our country.
            let ours = ours.map(|(url, rules)| {
                let met = rules.into_iter().find(|rule| spelling(&rule.url) == spelling(&theirs));
                met.map_or(url, |rule| rule.url.into())
            });
            match ours.as_deref().is_some_and(|ours| spelling(ours) == spelling(&theirs)) {
                true => check.agree += 1,
                false => check.differ.push(Difference { link: name.to_string(), theirs, ours }),
            }
        }
        Ok(check)
    }
}

/// Each server escapes a URL in its own way, and Shlink writes its query anew.
fn spelling(url: &str) -> Vec<u8> {
    let url = Url::parse(url).map_or(url.into(), String::from);
    percent_decode_str(&url).map(|byte| if byte == b'+' { b' ' } else { byte }).collect()
}
