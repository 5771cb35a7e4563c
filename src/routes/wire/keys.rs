//! Keys and their roles.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns;
use crate::shortener::Role;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    #[schemars(length(min = 1, max = 64), pattern(patterns::KEY_NAME))]
    pub name: String,
    /// True is the same as the role admin, and goes with no other.
    #[serde(default)]
    pub admin: bool,
    /// By default member.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["viewer", "member", "editor", "admin", null]))]
    pub role: Option<String>,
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
