//! The API's JSON. Programs depend on every name here: add fields, and rename none.
//!
//! Doc comments on the types and their fields are the descriptions in the OpenAPI document.

mod abuse;
mod challenge;
mod domain;
mod keys;
mod link;
mod patterns;
mod query;
mod statistics;
mod values;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use abuse::*;
pub use challenge::Challenge;
pub use domain::{Domain, DomainChanges, Domains, NewDomain, RemovalQuery};
pub use keys::*;
pub(super) use link::draft_in_form;
pub use link::{Link, LinkFields};
pub(super) use query::{ExportQuery, LinkQuery, take_cursor, take_filter};
pub use statistics::*;
use values::AtMost;
pub(super) use values::forbid_null;

use crate::shortener::{IMPORT_DAYS_MAX, IMPORT_ROWS_MAX};
use crate::transfer::{Row, whole_number};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Error {
    /// A fixed name, such as invalid_url or rate_limited.
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u64")]
    pub retry_after_seconds: Option<u64>,
    /// With a solved challenge from /api/challenge, the request would be admitted now.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub challenge: bool,
    /// What to do about it.
    pub message: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Links {
    pub links: Vec<Link>,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Paging {
    /// Null on the last page.
    pub next_cursor: Option<String>,
    /// Left out on the first page.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub previous_cursor: Option<String>,
    /// The links of all pages together, if `count` was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u64")]
    pub total: Option<u64>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Prune {
    pub dry_run: bool,
}

/// The links that were changed, or would be.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Sweep {
    pub count: usize,
    pub dry_run: bool,
    /// Up to 1,000 of them.
    pub links: Vec<SweptLink>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct SweptLink {
    pub code: String,
    pub domain: Option<String>,
    pub url: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    #[schemars(with = "Vec<Row>", length(max = IMPORT_ROWS_MAX))]
    pub links: AtMost<Row, IMPORT_ROWS_MAX>,
    #[serde(default)]
    pub dry_run: bool,
    /// Imports a link without an owner or a rule that can't be held here, and doesn't refuse it.
    #[serde(default)]
    pub salvage: bool,
    /// The clicks by day that a link which is here already had elsewhere. A dry run ignores them.
    pub history: Option<ImportedHistory>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct ImportedHistory {
    /// Its short URL or, on base_url's domain, its code.
    pub link: String,
    #[schemars(with = "Vec<ImportedDay>", length(max = IMPORT_DAYS_MAX))]
    pub days: AtMost<ImportedDay, IMPORT_DAYS_MAX>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct ImportedDay {
    /// In UTC.
    #[schemars(extend("format" = "date"))]
    pub date: String,
    #[serde(default, deserialize_with = "whole_number")]
    #[schemars(range(max = u32::MAX))]
    pub clicks: Option<u32>,
    #[serde(default, deserialize_with = "whole_number")]
    #[schemars(range(max = u32::MAX))]
    pub bot_clicks: Option<u32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ImportReport {
    pub imported: usize,
    pub unchanged: usize,
    pub refused: Vec<RefusedRow>,
    pub keys_created: Vec<String>,
    /// Up to 20 domains of rows that went to base_url's instead.
    pub domains_not_added: Vec<String>,
    /// Only with `salvage`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_behind: Vec<LeftBehind>,
    /// Only with `history`. A day is left out if it has visits already, or statistics don't reach it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "usize")]
    pub days_added: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct LeftBehind {
    /// Its row's place in `links`, from 0.
    pub index: usize,
    pub message: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct RefusedRow {
    /// Its place in `links`, from 0.
    pub index: usize,
    pub error: String,
    pub message: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub version: String,
    #[schemars(extend("enum" = ["private", "local_trial", "public"]))]
    pub mode: String,
    pub base_url: String,
    #[schemars(extend("format" = "date-time"))]
    pub started_at: String,
    pub links: usize,
    /// An estimate.
    pub links_capacity: usize,
    /// From 0 to 1.
    pub store_fill: f64,
    /// The setting, in bytes.
    pub memory: usize,
    pub keys: usize,
    pub open_reports: usize,
    pub open_alerts: usize,
    /// What of `blocklist_files` is not in force, and why.
    pub blocklist_warning: Option<String>,
    /// Null while `[notify]` is off.
    pub notices: Option<Notices>,
    pub storage: Storage,
    /// The files of statistics.
    #[serde(default)]
    pub history: History,
    pub sketch: Sketch,
    pub totals: Totals,
    /// Empty while HTTPS is off.
    #[serde(default)]
    pub certificates: Vec<Certificate>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Certificate {
    pub name: String,
    #[schemars(extend("enum" = ["acme", "files"]))]
    pub source: String,
    /// Null until there is one.
    #[schemars(extend("format" = "date-time"))]
    pub expires_at: Option<String>,
    /// When the authority is next asked for one. It is past while that is under way.
    #[schemars(extend("format" = "date-time"))]
    pub next_attempt_at: Option<String>,
    /// Why it can't be had or renewed.
    pub error: Option<String>,
}

/// Since the start, or since the receiver was changed.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Notices {
    pub host: String,
    #[schemars(extend("format" = "date-time"))]
    pub last_delivery_at: Option<String>,
    /// Why the last attempt failed, if it did.
    pub error: Option<String>,
    /// How many are being grouped, or await a retry.
    pub waiting: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Storage {
    #[schemars(extend("enum" = ["ok", "failing"]))]
    pub state: String,
    pub error: Option<String>,
    #[schemars(extend("format" = "date-time"))]
    pub last_snapshot_at: Option<String>,
    pub snapshot_bytes: u64,
    pub journal_bytes: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Sketch {
    pub width: usize,
    pub depth: usize,
    pub fill: f64,
    pub false_refusal_chance: f64,
}

/// Since `started_at`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Totals {
    pub redirects: u64,
    pub creations: u64,
    pub refusals: u64,
}
