//! The API of YOURLS.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::client::{Client, Fault};
use super::product::{Link, Name, Page, Place, Product, take, text};

const PATH: &str = "/yourls-api.php";
const PAGE_LINKS: u64 = 1000;
/// No order of its list tells apart links of one second, so the database may repeat some on the
/// next page and leave others out. This many fit PHP's usual 128 MiB.
const SECOND_PAGE_LINKS: u64 = 40_000;

pub struct Yourls;

impl Product for Yourls {
    fn page(&mut self, client: &Client, place: Place) -> Result<Page, Fault> {
        let limit = if place.is_second_reading { SECOND_PAGE_LINKS } else { PAGE_LINKS };
        let (limit, start) = (limit.to_string(), place.links.to_string());
        let fields = [
            ("action", "stats"),
            ("filter", "last"),
            ("limit", &limit),
            ("start", &start),
            ("format", "json"),
        ];
        let mut answer = client.post(PATH, &fields)?;
        // A page with no links leaves the field out.
        let links = Some(take(&mut answer, "/links")).filter(|links| !links.is_null());
        Page::of(links.unwrap_or(Value::Array(Vec::new())), &answer["stats"]["total_links"])
            .ok_or_else(|| client.unexpected("YOURLS"))
    }

    fn name_of(&self, link: &Link) -> Name {
        let short_url = text(link, "shorturl").unwrap_or_default();
        let keyword = percent_decode_str(short_url.rsplit('/').next().unwrap_or_default());
        Name { domain: None, code: keyword.decode_utf8_lossy().into() }
    }

    /// It would count even a HEAD as a click.
    fn leads_to(&self, client: &Client, name: &Name) -> Result<Option<String>, Fault> {
        match client
            .post(PATH, &[("action", "expand"), ("shorturl", &name.code), ("format", "json")])
        {
            Ok(answer) => Ok(answer["longurl"].as_str().map(String::from)),
            Err(fault) if fault.status.is_some() => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    fn notes(&self) -> Vec<String> {
        vec![
            "left behind: the log of clicks and whatever plugins keep, which the API doesn't give"
                .into(),
        ]
    }
}
