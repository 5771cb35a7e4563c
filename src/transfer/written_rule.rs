//! A rule as it travels, in the API and in files alike.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::AtMost;
use crate::link::{Conditions, RULES_MAX, Rules};

/// Another destination, for visitors who meet all of its conditions. It needs at least one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Rule", inline)]
pub struct WrittenRule {
    pub url: Box<str>,
    /// One of ios, android, mobile, desktop, windows, macos and linux.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Box<str>>,
    /// The visitor's first choice: de also matches de-AT.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<Box<str>>,
    /// ISO 3166 alpha-2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub country: Option<Box<str>>,
    /// A name=value in the visitor's query, of up to 255 bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<Box<str>>,
}

impl WrittenRule {
    pub fn list_of(rules: &Rules) -> Vec<Self> {
        let written = rules.iter().map(|rule| Self {
            url: rule.url().into(),
            device: rule.device.map(|device| device.name().into()),
            language: rule.language().map(Into::into),
            country: rule.country.map(|country| country.as_str().into()),
            query: rule.query().map(Into::into),
        });
        written.collect()
    }

    /// Reads a JSON array, which is how a form's field or a table's cell has rules.
    pub fn list_in(text: &str) -> Result<Vec<Self>, String> {
        let list: AtMost<Self, RULES_MAX> = serde_json::from_str(text).map_err(|error| {
            let example = r#"[{"device": "ios", "url": "https://example.com/"}]"#;
            format!("`rules` must be JSON such as {example}: {error}")
        })?;
        Ok(list.0)
    }

    /// What [`Self::list_in`] reads. None for no rules.
    pub fn json_of(list: &[Self]) -> Option<String> {
        (!list.is_empty()).then(|| serde_json::to_string(list).expect("a rule is only text"))
    }

    pub fn conditions(&self) -> Conditions<'_> {
        let [device, language, country, query] = self.named_conditions().map(|(_, value)| value);
        Conditions { device, language, country, query }
    }

    /// One that is not set is empty.
    pub fn named_conditions(&self) -> [(&'static str, &str); 4] {
        let Self { url: _, device, language, country, query } = self;
        [("device", device), ("language", language), ("country", country), ("query", query)]
            .map(|(name, value)| (name, value.as_deref().unwrap_or_default()))
    }
}

pub(super) fn list_or_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<WrittenRule>, D::Error> {
    let list = Option::<AtMost<WrittenRule, RULES_MAX>>::deserialize(deserializer)?;
    Ok(list.map(|list| list.0).unwrap_or_default())
}
