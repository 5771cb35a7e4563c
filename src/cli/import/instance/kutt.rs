//! Kutt's API, version 2.

use super::client::{Client, Fault};
use super::product::{Link, Name, Page, Place, Product, take, text};

/// The most that it gives.
const PAGE_LINKS: u64 = 50;

#[derive(Default)]
pub struct Kutt {
    /// The list of all users' links is not to be had.
    has_only_own: bool,
}

impl Product for Kutt {
    fn page(&mut self, client: &Client, place: Place) -> Result<Page, Fault> {
        let list = if self.has_only_own { "" } else { "/admin" };
        match client.get(&format!("/api/v2/links{list}?limit={PAGE_LINKS}&skip={}", place.links)) {
            Ok(mut answer) => Page::of(take(&mut answer, "/data"), &answer["total"])
                .ok_or_else(|| client.unexpected("Kutt")),
            // A user's key gets a 401, and before Kutt 3 there is no such route.
            Err(fault) if !self.has_only_own && place.pages == 0 && fault.status.is_some() => {
                self.has_only_own = true;
                self.page(client, place)
            }
            Err(fault) => Err(fault),
        }
    }

    fn name_of(&self, link: &Link) -> Name {
        // The admin's list names the main domain too, but gives it no id.
        let is_added = self.has_only_own || link.get("domain_id").is_some_and(|id| !id.is_null());
        let domain = text(link, "domain").filter(|_| is_added);
        Name { domain, code: text(link, "address").unwrap_or_default() }
    }

    fn notes(&self) -> Vec<String> {
        let own =
            "only this key's own links were read; an admin's key, on Kutt 3, reads every user's";
        let left = "left behind: clicks by day, referrer and country; users' accounts; domains' home pages";
        self.has_only_own.then_some(own).into_iter().chain([left]).map(String::from).collect()
    }
}
