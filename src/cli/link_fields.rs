//! A link's fields on the command line: the flags that set and clear them, and how they are shown.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use linklet::routes::wire;
use linklet::transfer::WrittenRule;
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
    /// Add what follows the code to the destination's path
    #[arg(long)]
    forward_path: bool,
    /// The first day (UTC) or time that it works
    #[arg(long, value_name = "TIME")]
    starts_at: Option<String>,
    /// Another destination for some visitors, as in 'device=ios language=de URL'; also country= and query=. Repeat it for more
    #[arg(long = "rule", value_name = "RULE", value_parser = parse_rule)]
    rules: Option<Vec<WrittenRule>>,
    /// A password for visitors. Other users of this machine can see it here
    #[arg(long)]
    password: Option<String>,
    /// A file whose first line is the password, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "password")]
    password_file: Option<PathBuf>,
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
    ForwardPath,
    StartsAt,
    #[value(alias = "rule")]
    Rules,
    Password,
}

impl LinkFields {
    /// The body of a creation or an edit: what was given, and a null for what is cleared.
    pub fn body(
        self,
        url: Option<String>,
        domain: Option<String>,
        cleared: &[Optional],
    ) -> Outcome<Map<String, Value>> {
        let Self {
            code,
            title,
            tags,
            expires_at,
            expires_in,
            max_clicks,
            forward_query,
            forward_path,
            starts_at,
            rules,
            password,
            password_file,
            owner,
        } = self;
        let password = password_file.as_deref().map(first_line).transpose()?.or(password);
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
            ("forward_path", json!(forward_path.then_some(true))),
            ("starts_at", json!(starts_at)),
            ("rules", json!(rules)),
            ("password", json!(password)),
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
            Self::ForwardPath => &["forward_path"],
            Self::StartsAt => &["starts_at"],
            Self::Rules => &["rules"],
            Self::Password => &["password"],
        }
    }
}

/// Conditions and then a URL, with spaces between.
fn parse_rule(text: &str) -> Result<WrittenRule, String> {
    const ADVICE: &str = "write each condition once and then the URL, as in 'device=ios URL'";
    let mut words = text.split_whitespace();
    let url = words.next_back().filter(|_| words.clone().next().is_some()).ok_or(ADVICE)?;
    let mut rule = WrittenRule { url: url.into(), ..WrittenRule::default() };
    for word in words {
        let (condition, value) = match word.split_once('=') {
            Some(("device", value)) => (&mut rule.device, value),
            Some(("language", value)) => (&mut rule.language, value),
            Some(("country", value)) => (&mut rule.country, value),
            Some(("query", value)) => (&mut rule.query, value),
            _ => {
                return Err(format!(
                    "{word:?} is no device=, language=, country= or query=; {ADVICE}"
                ));
            }
        };
        if condition.replace(value.into()).is_some() {
            return Err(ADVICE.into());
        }
    }
    Ok(rule)
}

/// What [`parse_rule`] reads.
fn rule_text(rule: &WrittenRule) -> String {
    let conditions = rule.named_conditions().into_iter().filter(|(_, value)| !value.is_empty());
    let words = conditions.map(|(name, value)| format!("{name}={} ", value.replace(' ', "+")));
    words.collect::<String>() + &rule.url
}

fn first_line(path: &Path) -> Outcome<String> {
    /// More than the longest password.
    const BYTES_MAX: u64 = 4096;
    let read = || {
        let file: Box<dyn Read> = match path == Path::new("-") {
            true => Box::new(std::io::stdin()),
            false => Box::new(std::fs::File::open(path)?),
        };
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        BufReader::new(text.take(BYTES_MAX)).lines().next().unwrap_or(Ok(String::new()))
    };
    read().map_err(|error| Failure::usage(format_args!("can't read {}: {error}", path.display())))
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
        forward_path,
        starts_at,
        rules,
        has_password,
        clicks,
        owner,
        state,
        flagged,
    } = link;
    let allowed = max_clicks.map(|max| format!(" of at most {}", Grouped(max)));
    let mut fields = vec![
        ("Code", Some(code.clone())),
        ("Domain", domain.clone()),
        ("Short URL", Some(short_url.clone())),
        ("Destination", Some(url.clone())),
    ];
    fields.extend(rules.iter().map(|rule| ("Rule", Some(rule_text(rule)))));
    fields.extend([
        ("Password", has_password.then(|| "asked of visitors".into())),
        ("Title", title.clone()),
        ("Tags", Some(tags.join(", ")).filter(|tags| !tags.is_empty())),
        ("State", Some(state_text(state, *flagged))),
        ("Owner", owner.clone()),
        ("Created", Some(created_at.clone())),
        ("Starts", starts_at.clone()),
        ("Expires", expires_at.clone()),
        ("Expires unless followed", unused_expires_at.clone()),
        ("Query", forward_query.then(|| "forwarded to the destination".into())),
        ("Path", forward_path.then(|| "forwarded to the destination".into())),
        ("Clicks", Some(format!("{}{}", Grouped(*clicks), allowed.unwrap_or_default()))),
    ]);
    out.fields(&fields);
}

pub fn state_text(state: &str, is_flagged: bool) -> String {
    format!("{state}{}", if is_flagged { ",flagged" } else { "" })
}

/// For a column of codes.
pub fn code_text(code: &str, domain: &Option<String>) -> String {
    domain.as_ref().map_or(code.into(), |host| format!("{host}/{code}"))
}
