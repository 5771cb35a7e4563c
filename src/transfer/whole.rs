//! A whole number in JSON, where `5.0` and `5e0` are as good as `5`.

use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
use serde_json::Number;

/// From 2^53 on, a number with a point or an exponent may have been rounded when it was read.
const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// For `deserialize_with`, on an optional field of any unsigned type.
pub fn whole_number<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    let Some(mut number) = Option::<Number>::deserialize(deserializer)? else { return Ok(None) };
    if let Some(float) = number.as_f64()
        && float.fract() == 0.0
        && (0.0..EXACT_BELOW).contains(&float)
    {
        number = Number::from(float as u64);
    }
    T::deserialize(number).map(Some).map_err(D::Error::custom)
}
