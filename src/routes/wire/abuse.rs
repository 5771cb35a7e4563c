//! The JSON of the routes that show abuse and answer it.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Sweep, patterns};
use crate::shortener::BAN_REASON_CHARS_MAX;
use crate::transfer::whole_number;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TopClients {
    pub clients: Vec<TopClient>,
    /// Those in which several addresses are busy.
    #[serde(default)]
    pub networks: Vec<TopClient>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct TopClient {
    /// An address, a key's name or a network.
    pub client: String,
    pub requests: u64,
    pub refused: u64,
    /// Null for a key.
    pub banned: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Alerts {
    pub alerts: Vec<Alert>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Alert {
    pub id: NonZeroU32,
    pub rule: String,
    /// Null for a campaign from many clients.
    pub client: Option<String>,
    pub family: String,
    #[schemars(extend("enum" = ["flagged", "throttled"]))]
    pub action: String,
    pub count: u64,
    #[schemars(extend("format" = "date-time"))]
    pub first_at: String,
    #[schemars(extend("format" = "date-time"))]
    pub last_at: String,
    pub description: String,
    pub dismissed: bool,
    /// The addresses or networks behind it, for a ban.
    pub ranges: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Blocklist {
    pub domains: Vec<String>,
    pub domains_in_files: usize,
    pub pages_in_files: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Block {
    #[schemars(length(min = 1), example = &"spam.example")]
    pub domain: String,
    /// Only counts the links that would stop.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Blocked {
    pub domain: String,
    /// In a dry run: how many working links would stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "usize")]
    pub links: Option<usize>,
    /// For an IP address: that it is blocked as a destination, and not banned.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub message: Option<String>,
}

/// Exactly one of `code`, `owner`, `alert` and `undo_id` selects the links.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("oneOf" = [
    {"required": ["code"], "properties": {"code": {"type": "string"}}},
    {"required": ["owner"], "properties": {"owner": {"type": "string"}}},
    {"required": ["alert"], "properties": {"alert": {"type": "integer"}}},
    {"required": ["undo_id"], "properties": {"undo_id": {"type": "integer"}}}
]))]
#[schemars(extend("allOf" = [
    {"anyOf": [
        {"properties": {"same_source": {"const": false}}},
        {"required": ["code"], "properties": {"code": {"type": "string"}}}
    ]},
    {"anyOf": [
        {"properties": {"earlier_keys": {"const": false}}},
        {"required": ["owner"], "properties": {"owner": {"type": "string"}}}
    ]},
    {"anyOf": [
        {"properties": {"delete": {"const": false}}},
        {"properties": {"undo": {"const": false}, "undo_id": {"type": "null"}}}
    ]}
]))]
pub struct Takedown {
    pub code: Option<String>,
    /// With code: the links made without a key from that link's network in the last 30 days.
    pub same_source: bool,
    /// The newest key of this name.
    pub owner: Option<String>,
    /// With owner: also the revoked keys that had the name before.
    pub earlier_keys: bool,
    #[serde(deserialize_with = "whole_number")]
    #[schemars(range(max = u32::MAX))]
    pub alert: Option<NonZeroU32>,
    /// Restores exactly the links that this takedown took.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(range(max = u32::MAX))]
    pub undo_id: Option<NonZeroU32>,
    /// Deletes the links, which frees their room and can't be undone.
    pub delete: bool,
    /// Restores the selected links, whichever takedown took them.
    pub undo: bool,
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Taken {
    /// For undo_id. Null if nothing went on the record.
    pub id: Option<u32>,
    #[serde(flatten)]
    pub sweep: Sweep,
    /// How many of the links were not selected, but lead to the same page as one that was.
    pub twins: usize,
    /// Working links that are left: others of the alert's family, or of earlier keys of the name.
    pub remaining: usize,
    /// Links that are not counted, since an earlier takedown holds them.
    pub already_down: usize,
    /// Restored links that still don't work, since their destination is blocked.
    pub still_blocked: usize,
    /// Whether the takedown is one that deletes.
    pub deleted: bool,
    /// Whether it is one that keeps its links' pages from being shortened.
    pub keeps_pages_out: bool,
    /// The takedown of undo_id had been undone before.
    pub already_undone: bool,
    /// The link of code no longer leads to the page that was reported. Its present one may be innocent.
    pub edited_since_report: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Takedowns {
    pub takedowns: Vec<PastTakedown>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct PastTakedown {
    pub id: u32,
    #[schemars(extend("format" = "date-time"))]
    pub at: String,
    /// A key's name, or (operator) for a command on the server.
    pub by: String,
    /// Such as "alert 7" or "key newsletter".
    pub what: String,
    pub count: u64,
    pub deleted: bool,
    pub undone: bool,
    pub can_undo: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("not" = {
    "required": ["expires_at", "expires_in"],
    "properties": {"expires_at": {"type": "string"}, "expires_in": {"type": "string"}}
}))]
pub struct NewBan {
    /// An address, or a range in CIDR's notation. An IPv6 address stands for its /64.
    #[schemars(length(min = 1), example = &"192.0.2.0/24")]
    pub range: String,
    /// A note for admins.
    #[schemars(length(max = BAN_REASON_CHARS_MAX))]
    pub reason: Option<String>,
    /// An RFC 3339 time, or a date. With neither this nor expires_in, the ban is for good.
    #[schemars(extend("anyOf" = [{"format": "date-time"}, {"format": "date"}]))]
    pub expires_at: Option<String>,
    /// A duration such as 7d.
    #[schemars(pattern(patterns::DURATION))]
    pub expires_in: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Ban {
    pub range: String,
    pub reason: Option<String>,
    #[schemars(extend("format" = "date-time"))]
    pub expires_at: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Bans {
    pub bans: Vec<Ban>,
}

/// The entry is gone, but another still covers it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StillCovered {
    pub message: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReport {
    /// A code or a short URL.
    pub code: String,
    /// Up to 500 characters.
    #[schemars(length(max = 500))]
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Reports {
    pub reports: Vec<Report>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Report {
    pub code: String,
    /// Null for base_url's, and for a deleted link.
    pub domain: Option<String>,
    /// Where the link led when it was first reported.
    pub url: String,
    /// Where it leads now, if that is elsewhere.
    pub current_url: Option<String>,
    #[schemars(extend("enum" = ["active", "expired", "exhausted", "blocked", "deleted"]))]
    pub state: String,
    pub count: u32,
    /// The first that was given.
    pub reason: String,
    /// The first and the latest three, oldest first.
    pub reasons: Vec<String>,
    /// Other destinations that the link had at those reports.
    pub other_urls: Vec<String>,
    /// Where its rules led at the reports, and then where else they lead now, each cut to 100 bytes.
    #[serde(default)]
    pub rule_urls: Vec<String>,
    #[schemars(extend("format" = "date-time"))]
    pub first_at: String,
    #[schemars(extend("format" = "date-time"))]
    pub last_at: String,
}
