//! Keys and their roles.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns;
use super::values::AtMost;
use crate::shortener::Role;
use crate::store::DOMAINS_MAX;

/// With `base_url`'s.
const HOSTS_MAX: usize = DOMAINS_MAX + 1;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    #[schemars(length(min = 1, max = 64), pattern(patterns::KEY_NAME))]
    pub name: String,
    /// True is the same as the role admin, and goes with no other.
    #[serde(default)]
    pub admin: bool,
    /// By default member.
    #[schemars(extend("enum" = ["viewer", "member", "editor", "admin", null]))]
    pub role: Option<String>,
    /// The hosts on which alone it makes, sees and changes links. By default all. Not for an admin.
    #[serde(default)]
    #[schemars(with = "Option<Vec<String>>", length(min = 1, max = HOSTS_MAX))]
    pub domains: Option<AtMost<String, HOSTS_MAX>>,
    /// By default standard, or unlimited for an admin.
    pub tier: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Key {
    pub name: String,
    pub admin: bool,
    /// A viewer reads every link. A member reads and changes its own, and an editor every one.
    #[schemars(extend("enum" = Role::ALL.map(Role::name)))]
    pub role: String,
    /// Null unless it is held to some.
    pub domains: Option<Vec<String>>,
    pub tier: String,
    #[schemars(extend("format" = "date-time"))]
    pub created_at: String,
    /// The secret, only in the answer that issues it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub key: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Keys {
    pub keys: Vec<Key>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gift {
    /// The name of a key, or of a person who has signed in.
    #[schemars(length(min = 1))]
    pub to: String,
    #[serde(default)]
    pub dry_run: bool,
}
