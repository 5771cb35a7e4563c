//! A link's fields on the command line: the flags that set and clear them, and how they are shown.

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use linklet::routes::wire;
use serde_json::{Map, Value, json};

use super::failure::{Failure, Outcome};
use super::output::{Grouped, Output};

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
    /// The key, or the person, that is to own it
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    owner: Option<String>,
}

/// A field that a link can do without.
#[derive(Clone, Copy, ValueEnum)]
pub enum Optional {
    Domain,
    Title,
    #[value(alias = "tag")]
    Tags,
    #[value(aliases = ["expires-at", "expires-in"])]
    Expiry,
    MaxClicks,
    ForwardQuery,
    Owner,
}

impl LinkFields {
    /// The body of a creation or an edit: what was given, and a null for what is cleared.
    pub fn body(
        self,
        url: Option<String>,
        domain: Option<String>,
        cleared: &[Optional],
    ) -> Outcome<Map<String, Value>> {
        let Self { code, title, tags, expires_at, expires_in, max_clicks, forward_query, owner } =
            self;
        let given = [
            ("url", json!(url)),
            ("code", json!(code)),
            ("domain", json!(domain)),
            ("title", json!(title)),
            ("tags", json!(tags)),
            ("expires_at", json!(expires_at)),
            ("expires_in", json!(expires_in)),
            ("max_clicks", json!(max_clicks)),
            ("forward_query", json!(forward_query.then_some(true))),
            ("owner", json!(owner)),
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
            Self::Owner => &["owner"],
            Self::Domain => &["domain"],
            Self::Title => &["title"],
            Self::Tags => &["tags"],
            Self::Expiry => &["expires_at", "expires_in"],
            Self::MaxClicks => &["max_clicks"],
            Self::ForwardQuery => &["forward_query"],
        }
    }
}

pub fn print_link(out: &mut Output, link: &wire::Link) {
    let wire::Link {
        code,
        domain,
        short_url,
        url,
        title,
        tags,
        created_at,
        expires_at,
        unused_expires_at,
        max_clicks,
        forward_query,
        clicks,
        owner,
        state,
        flagged,
    } = link;
    let allowed = max_clicks.map(|max| format!(" of at most {}", Grouped(max)));
    out.fields(&[
        ("Code", Some(code.clone())),
        ("Domain", domain.clone()),
        ("Short URL", Some(short_url.clone())),
        ("Destination", Some(url.clone())),
        ("Title", title.clone()),
        ("Tags", Some(tags.join(", ")).filter(|tags| !tags.is_empty())),
        ("State", Some(state_text(state, *flagged))),
        ("Owner", owner.clone()),
        ("Created", Some(created_at.clone())),
        ("Expires", expires_at.clone()),
        ("Expires unless followed", unused_expires_at.clone()),
        ("Query", forward_query.then(|| "forwarded to the destination".into())),
        ("Clicks", Some(format!("{}{}", Grouped(*clicks), allowed.unwrap_or_default()))),
    ]);
}

pub fn state_text(state: &str, is_flagged: bool) -> String {
    format!("{state}{}", if is_flagged { ",flagged" } else { "" })
}

/// For a column of codes.
pub fn code_text(code: &str, domain: &Option<String>) -> String {
    domain.as_ref().map_or(code.into(), |host| format!("{host}/{code}"))
}
