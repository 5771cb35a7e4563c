//! A link and its parts: values that are valid once built.

mod audience;
mod code;
mod destination;
mod fields;
mod forwarded;
pub mod fuzz;
mod host;
mod ids;
mod page;
mod password;
mod rules;
mod state;
pub mod tagged;
mod text;
mod time;

pub use audience::{Country, Device};
pub use code::{CODE_BYTES_MAX, Code, CodeError, GENERATED_ALPHABET, GENERATED_CHARS};
pub use destination::{
    DESTINATION_BYTES_MAX, Destination, DestinationError, DestinationRules, host_of, is_blank,
};
pub use fields::{
    DOMAIN, FORMAT_1_TAG_MAX, FORWARD_PATH, KEYLESS, LINK_BYTES_MAX, Link, PASSWORD, RULES, SOURCE,
    SPARES_PAGE, STARTS_AT, UNUSED_EXPIRES_AT,
};
pub use forwarded::{ForwardedPath, PathError};
pub use host::{Host, HostError, Slug};
pub use ids::{AlertId, DomainId, KeyId, LinkId, SourceMark};
pub use page::page_of;
pub use password::{PASSWORD_CHARS_MAX, Password, PasswordError, PasswordHash};
pub use rules::{Conditions, NeedsCountry, RULES_MAX, Rule, RuleError, RuleList, Rules, Traits};
pub use state::{Reach, State, last_second};
pub use text::{TAG_CHARS_MAX, TAGS_MAX, TITLE_CHARS_MAX, Tags, TextError, Title};
pub use time::{Time, TimeError};
