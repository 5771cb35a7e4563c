//! The API's JSON. Programs depend on every name here: add fields, and rename none.

mod link;
mod values;

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

pub(super) use link::draft_in_form;
pub use link::{Link, LinkFields};
use values::AtMost;

use crate::shortener::IMPORT_ROWS_MAX;
use crate::transfer::Row;

#[derive(Serialize, Deserialize)]
pub struct Error {
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u64>,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
pub struct Stats {
    pub clicks: u64,
    pub bot_clicks: u64,
    pub days: Vec<Day>,
    pub referrers: Vec<Referrer>,
    pub since: String,
    pub referrers_since: String,
}

#[derive(Serialize, Deserialize)]
pub struct Day {
    pub date: String,
    pub clicks: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Referrer {
    pub host: String,
    pub clicks: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    pub name: String,
    #[serde(default)]
    pub admin: bool,
    pub tier: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    pub admin: bool,
    pub tier: String,
    pub created_at: String,
    /// The secret, only in the answer that issues it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Keys {
    pub keys: Vec<Key>,
}

#[derive(Serialize, Deserialize)]
pub struct TopClients {
    pub clients: Vec<TopClient>,
}

#[derive(Serialize, Deserialize)]
pub struct TopClient {
    pub client: String,
    pub requests: u64,
    pub refused: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Alerts {
    pub alerts: Vec<Alert>,
}

#[derive(Serialize, Deserialize)]
pub struct Alert {
    pub id: NonZeroU32,
    pub rule: String,
    /// Null for a campaign from many clients.
    pub client: Option<String>,
    pub family: String,
    pub action: String,
    pub count: u64,
    pub first_at: String,
    pub last_at: String,
    pub description: String,
}

#[derive(Serialize, Deserialize)]
pub struct Blocklist {
    pub domains: Vec<String>,
    pub domains_in_files: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    pub domain: String,
}

/// Exactly one of `code`, `owner` and `alert` selects the links.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Takedown {
    pub code: Option<String>,
    pub owner: Option<String>,
    pub alert: Option<NonZeroU32>,
    pub undo: bool,
    pub dry_run: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prune {
    pub dry_run: bool,
}

/// The links that a takedown or a prune changed, or would change.
#[derive(Serialize, Deserialize)]
pub struct Sweep {
    pub count: usize,
    pub dry_run: bool,
    /// The oldest of them, up to 1,000.
    pub links: Vec<SweptLink>,
}

#[derive(Serialize, Deserialize)]
pub struct SweptLink {
    pub code: String,
    pub url: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewReport {
    pub code: String,
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub code: String,
    pub url: String,
    pub count: u32,
    pub reason: String,
    pub first_at: String,
    pub last_at: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    pub links: AtMost<Row, IMPORT_ROWS_MAX>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ImportReport {
    pub imported: usize,
    pub unchanged: usize,
    pub refused: Vec<RefusedRow>,
    pub keys_created: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct RefusedRow {
    /// Its place in `links`, from 0.
    pub index: usize,
    pub error: String,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    /// `private`, `local_trial` or `public`.
    pub mode: String,
    pub base_url: String,
    pub started_at: String,
    pub links: usize,
    pub links_capacity: usize,
    /// From 0 to 1.
    pub store_fill: f64,
    /// The setting, in bytes.
    pub memory: usize,
    pub keys: usize,
    pub open_reports: usize,
    pub storage: Storage,
    pub sketch: Sketch,
    pub totals: Totals,
}

#[derive(Serialize, Deserialize)]
pub struct Storage {
    /// `ok` or `failing`.
    pub state: String,
    pub error: Option<String>,
    pub last_snapshot_at: Option<String>,
    pub snapshot_bytes: u64,
    pub journal_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Sketch {
    pub width: usize,
    pub depth: usize,
    pub fill: f64,
    pub false_refusal_chance: f64,
}

/// Since `started_at`.
#[derive(Serialize, Deserialize)]
pub struct Totals {
    pub redirects: u64,
    pub creations: u64,
    pub refusals: u64,
}
