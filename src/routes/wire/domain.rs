//! The JSON of `/api/domains`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::sent;
use crate::routes::input::Fields;
use crate::routes::typed::FromFields;
use crate::shortener::{DOMAIN_URL_BYTES_MAX, DomainView, Problem};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Domains {
    pub domains: Vec<Domain>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Domain {
    pub host: String,
    /// Where its bare address leads. Null for a 404.
    pub root_url: Option<String>,
    /// Where an unknown code leads. Null for a 404.
    pub not_found: Option<String>,
    pub links: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDomain {
    #[schemars(length(min = 1), example = &"go.example")]
    pub host: String,
    #[schemars(length(max = DOMAIN_URL_BYTES_MAX))]
    pub root_url: Option<String>,
    #[schemars(length(max = DOMAIN_URL_BYTES_MAX))]
    pub not_found: Option<String>,
}

/// A field that is left out stays as it is, and null clears one.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DomainChanges {
    #[serde(deserialize_with = "sent")]
    #[schemars(length(max = DOMAIN_URL_BYTES_MAX))]
    pub root_url: Option<Option<String>>,
    #[serde(deserialize_with = "sent")]
    #[schemars(length(max = DOMAIN_URL_BYTES_MAX))]
    pub not_found: Option<Option<String>>,
}

#[derive(JsonSchema)]
pub struct RemovalQuery {
    /// Deletes its links too, which can't be undone.
    pub delete_links: Option<bool>,
}

impl FromFields for RemovalQuery {
    fn take(query: &mut Fields) -> Result<Self, Problem> {
        Ok(Self { delete_links: query.take_flag("delete_links")? })
    }
}

impl From<DomainView> for Domain {
    fn from(DomainView { domain, fallbacks, links }: DomainView) -> Self {
        let (root_url, not_found) = (fallbacks.root_url, fallbacks.not_found);
        Self { host: domain.host.to_string(), root_url, not_found, links }
    }
}
