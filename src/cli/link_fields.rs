//! The flags that set and clear a link's fields, and the JSON that they become.

use clap::{Args, ValueEnum};
use serde_json::{Map, Value, json};

use super::failure::{Failure, Outcome};

#[derive(Args)]
pub struct LinkFields {
    /// A code of your choice, such as docs or team/wiki
    #[arg(long)]
    code: Option<String>,
    /// A title, to find the link by
    #[arg(long)]
    title: Option<String>,
    /// A tag; repeat the flag, or put commas between tags
    #[arg(long = "tag", alias = "tags", value_name = "TAG", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// The last day (UTC) or time that it works: 2031-03-14 or 2031-03-14T09:30:00Z
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// How long it works from now: 30m, 12h or 7d
    #[arg(long, value_name = "DURATION", conflicts_with = "expires_at")]
    expires_in: Option<String>,
    /// Redirect at most this many times
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u64).range(1..))]
    max_clicks: Option<u64>,
    /// Append each visitor's query to the destination
    #[arg(long)]
    forward_query: bool,
}

/// A field that a link can do without.
#[derive(Clone, Copy, ValueEnum)]
pub enum Optional {
    Title,
    #[value(alias = "tag")]
    Tags,
    #[value(aliases = ["expires-at", "expires-in"])]
    Expiry,
    MaxClicks,
    ForwardQuery,
}

impl LinkFields {
    /// The body of a creation or an edit: what was given, and a null for what is cleared.
    pub fn body(self, url: Option<String>, cleared: &[Optional]) -> Outcome<Map<String, Value>> {
        let given = [
            ("url", json!(url)),
            ("code", json!(self.code)),
            ("title", json!(self.title)),
            ("tags", json!(self.tags)),
            ("expires_at", json!(self.expires_at)),
            ("expires_in", json!(self.expires_in)),
            ("max_clicks", json!(self.max_clicks)),
            ("forward_query", json!(self.forward_query.then_some(true))),
        ];
        let given = given.into_iter().filter(|(_, value)| !value.is_null());
        let mut body: Map<_, _> = given.map(|(name, value)| (name.into(), value)).collect();
        for name in cleared.iter().flat_map(|field| field.names()) {
            if body.insert((*name).into(), Value::Null).is_some_and(|value| !value.is_null()) {
                return Err(Failure::usage(format_args!("`{name}` is both set and cleared")));
            }
        }
        Ok(body)
    }
}

impl Optional {
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Title => &["title"],
            Self::Tags => &["tags"],
            Self::Expiry => &["expires_at", "expires_in"],
            Self::MaxClicks => &["max_clicks"],
            Self::ForwardQuery => &["forward_query"],
        }
    }
}
