//! Shlink's REST API.

use linklet::link::{RULES_MAX, Time};
use linklet::transfer::WrittenRule;
use serde_json::Value;

use super::client::{Client, Fault, in_a_path};
use super::product::{Link, Name, Page, Place, Product, Visits, take, text};

const PAGE_LINKS: u64 = 500;
const PAGE_VISITS: u64 = 5000;

pub struct Shlink {
    api_version: u8,
}

impl Default for Shlink {
    fn default() -> Self {
        Self { api_version: 3 }
    }
}

impl Product for Shlink {
    fn page(&mut self, client: &Client, place: Place) -> Result<Page, Fault> {
        // Oldest first, so that new links move none to another page.
        let order = if place.is_second_reading { "shortCode-ASC" } else { "dateCreated-ASC" };
        let (version, page) = (self.api_version, place.pages + 1);
        let query = format!("page={page}&itemsPerPage={PAGE_LINKS}&orderBy={order}");
        match client.get(&format!("/rest/v{version}/short-urls?{query}")) {
            Ok(mut answer) => {
                let links = take(&mut answer, "/shortUrls/data");
                Page::of(links, &answer["shortUrls"]["pagination"]["totalItems"])
                    .ok_or_else(|| client.unexpected("Shlink"))
            }
            Err(fault) if fault.status == Some(404) && (version, page) == (3, 1) => {
                self.api_version = 2;
                self.page(client, place)
            }
            Err(fault) => Err(fault),
        }
    }

    fn name_of(&self, link: &Link) -> Name {
        Name { domain: text(link, "domain"), code: text(link, "shortCode").unwrap_or_default() }
    }

    fn complete(&mut self, client: &Client, link: &mut Link) -> Result<Vec<String>, Fault> {
        let has_rules = link.remove("hasRedirectRules").and_then(|flag| flag.as_bool());
        let (mut rules, mut remarks) = (device_rules(link), Vec::new());
        // Shlink 4.0 brought rules and dropped `visitsCount`, but didn't yet say which links have any.
        if has_rules.unwrap_or(!link.contains_key("visitsCount")) {
            match self.about(client, &self.name_of(link), "redirect-rules", "")? {
                Some(answer) => rules = rules_in(answer, &mut remarks),
                None => {
                    remarks.push("any rules were left behind: Shlink answered 404 for them".into())
                }
            }
        }
        link.insert("rules".into(), serde_json::json!(rules));
        Ok(remarks)
    }

    fn has_visits(&self, link: &Link) -> bool {
        let summary = link.get("visitsSummary").map(|summary| &summary["total"]);
        summary.or_else(|| link.get("visitsCount")).and_then(Value::as_u64) > Some(0)
    }

    fn visits(
        &self,
        client: &Client,
        name: &Name,
        end: Time,
        page: u64,
    ) -> Result<Option<Visits>, Fault> {
        // The newest come first, so without an end each new visit would repeat an old one.
        let query =
            format!("page={page}&itemsPerPage={PAGE_VISITS}&endDate={}%2B00:00", end.civil());
        let Some(answer) = self.about(client, name, "visits", &query)? else { return Ok(None) };
        let visit = |visit: &Value| {
            Some((Time::parse(visit["date"].as_str()?).ok()?, visit["potentialBot"] == true))
        };
        let (data, pagination) = (&answer["visits"]["data"], &answer["visits"]["pagination"]);
        let visits = data.as_array().and_then(|data| data.iter().map(visit).collect());
        // Another page than the one asked for would be counted twice.
        let is_asked = pagination["currentPage"].as_u64().is_none_or(|given| given == page);
        match (visits, pagination["totalItems"].as_u64()) {
            (Some(visits), Some(total)) if is_asked => Ok(Some(Visits { visits, total })),
            _ => Err(client.unexpected("Shlink")),
        }
    }

    fn notes(&self) -> Vec<String> {
        vec![
            "left behind: visits' referrers, places and browsers; domains' own redirects; any links \
             that this key's roles hide"
                .into(),
            "Shlink's API doesn't say whether it accepts a path after a code; if it does, give those \
             links forward_path"
                .into(),
        ]
    }
}

impl Shlink {
    /// A part of a link, such as its visits. None for a 404.
    fn about(
        &self,
        client: &Client,
        name: &Name,
        part: &str,
        query: &str,
    ) -> Result<Option<Value>, Fault> {
        let mut query = form_urlencoded::Serializer::new(String::from(query));
        let query =
            query.extend_pairs(name.domain.iter().map(|domain| ("domain", domain))).finish();
        let mark = if query.is_empty() { "" } else { "?" };
        let (version, code) = (self.api_version, in_a_path(&name.code));
        match client.get(&format!("/rest/v{version}/short-urls/{code}/{part}{mark}{query}")) {
            Err(fault) if fault.status == Some(404) => Ok(None),
            answer => answer.map(Some),
        }
    }
}

/// What Shlink 3 has in place of rules.
fn device_rules(link: &mut Link) -> Vec<WrittenRule> {
    let urls = link.remove("deviceLongUrls").unwrap_or_default();
    let rule = |device: &str| {
        let url = urls[device].as_str()?.into();
        Some(WrittenRule { url, device: Some(device.into()), ..WrittenRule::default() })
    };
    ["android", "ios", "desktop"].into_iter().filter_map(rule).collect()
}

fn rules_in(mut answer: Value, remarks: &mut Vec<String>) -> Vec<WrittenRule> {
    let Value::Array(mut given) = take(&mut answer, "/redirectRules") else {
        remarks.push("its rules were left behind: Shlink's answer has no list of them".into());
        return Vec::new();
    };
    given.sort_by_key(|rule| rule["priority"].as_u64());
    let mut rules = Vec::new();
    for (number, rule) in (1..).zip(&given) {
        match rule_of(rule) {
            Ok(_) if rules.len() == RULES_MAX => {
                remarks.push(format!(
                    "the rules from {number} on were left behind: a link has up to {RULES_MAX}"
                ));
                break;
            }
            Ok(rule) => rules.push(rule),
            Err(cause) => remarks.push(format!("rule {number} was left behind: {cause}")),
        }
    }
    rules
}

/// Without one of its conditions a rule would take visitors that it never had, so it goes whole.
fn rule_of(given: &Value) -> Result<WrittenRule, String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut rule = WrittenRule { url: text(&given["longUrl"]).into(), ..WrittenRule::default() };
    for condition in given["conditions"].as_array().into_iter().flatten() {
        let (kind, value) = (text(&condition["type"]), text(&condition["matchValue"]));
        let (field, value) = match kind.as_str() {
            "device" => (&mut rule.device, value),
            "language" => (&mut rule.language, value.replace('_', "-")),
            "geolocation-country-code" => (&mut rule.country, value),
            "query-param" => (&mut rule.query, format!("{}={value}", text(&condition["matchKey"]))),
            _ => return Err(format!("linklet has no condition {kind:.40}")),
        };
        if field.replace(value.into()).is_some() {
            return Err(format!("it has two conditions of the kind {kind}"));
        }
    }
    Ok(rule)
}
