//! Ways in which a request's JSON is read and described.

use serde::de::{Deserialize, Deserializer};
use serde_json::Value;

pub use crate::transfer::AtMost;
use crate::transfer::whole_number;

/// Tells a field that is null from one that was left out.
pub fn sent<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

pub fn sent_number<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Option<u64>>, D::Error> {
    whole_number(value).map(Some)
}

/// Makes the schema of an `Option<T>` that of a `T`.
pub fn forbid_null(schema: &mut Value) {
    if let Some([kind, null]) = schema["type"].as_array().map(Vec::as_slice)
        && null == "null"
    {
        schema["type"] = kind.clone();
    }
}
