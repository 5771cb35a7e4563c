//! A link's fields in the API: as an answer shows them, and as JSON or a form sends them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns;
use super::values::{AtMost, sent, sent_number};
use crate::link::{PASSWORD_CHARS_MAX, RULES_MAX, State, TAG_CHARS_MAX, TAGS_MAX, TITLE_CHARS_MAX};
use crate::routes::input::{Fields, invalid};
use crate::shortener::{Draft, LinkView, Problem, TAGS_SENT_MAX};
use crate::transfer::WrittenRule;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub code: String,
    /// Null for base_url's.
    pub domain: Option<String>,
    pub short_url: String,
    pub url: String,
    pub title: Option<String>,
    pub tags: Vec<String>,
    #[schemars(extend("format" = "date-time"))]
    pub created_at: String,
    #[schemars(extend("format" = "date-time"))]
    pub expires_at: Option<String>,
    /// It was made without a key, and expires then unless a person follows it first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub unused_expires_at: Option<String>,
    pub max_clicks: Option<u64>,
    pub forward_query: bool,
    pub forward_path: bool,
    #[schemars(extend("format" = "date-time"))]
    pub starts_at: Option<String>,
    pub rules: Vec<WrittenRule>,
    pub has_password: bool,
    pub clicks: u64,
    /// The name of a key, or of a person.
    pub owner: Option<String>,
    #[schemars(extend("enum" = State::ALL.map(State::name)))]
    pub state: String,
    pub flagged: bool,
}

/// The body of a creation or an edit. A field left out is `None`, and a null one `Some(None)`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("not" = {
    "required": ["expires_at", "expires_in"],
    "properties": {
        "expires_at": {"type": "string", "minLength": 1},
        "expires_in": {"type": "string", "minLength": 1}
    }
}))]
pub struct LinkFields {
    /// The destination, up to 32 KiB (2 KiB without a key). Without a scheme, https is assumed.
    #[serde(deserialize_with = "sent")]
    #[schemars(length(min = 1), example = &"https://example.com/page")]
    pub url: Option<Option<String>>,
    /// 1 to 100 letters, digits or emoji, - and _, with a single . or / between them.
    #[serde(deserialize_with = "sent")]
    #[schemars(length(min = 1, max = 100), pattern(patterns::CODE))]
    #[schemars(extend("not" = {"type": "string", "pattern": patterns::RESERVED_CODE}))]
    pub code: Option<Option<String>>,
    /// A host from /api/domains, or null for base_url's. Each domain has its own codes.
    #[serde(deserialize_with = "sent")]
    pub domain: Option<Option<String>>,
    #[serde(deserialize_with = "sent")]
    #[schemars(length(max = TITLE_CHARS_MAX))]
    pub title: Option<Option<String>>,
    /// Up to 16 different tags of up to 64 characters. Empty and repeated ones are dropped.
    #[serde(deserialize_with = "sent")]
    #[schemars(with = "Option<Vec<String>>", length(max = TAGS_MAX))]
    #[schemars(inner(length(max = TAG_CHARS_MAX)))]
    pub tags: Option<Option<AtMost<String, TAGS_SENT_MAX>>>,
    /// An RFC 3339 time, or a date: the link works through that UTC day.
    #[serde(deserialize_with = "sent")]
    #[schemars(extend("anyOf" = [{"format": "date-time"}, {"format": "date"}]))]
    pub expires_at: Option<Option<String>>,
    /// A duration such as 7d, instead of expires_at.
    #[serde(deserialize_with = "sent")]
    #[schemars(pattern(patterns::DURATION))]
    pub expires_in: Option<Option<String>>,
    #[serde(deserialize_with = "sent_number")]
    #[schemars(range(min = 1, max = u64::MAX))]
    pub max_clicks: Option<Option<u64>>,
    #[serde(deserialize_with = "sent")]
    pub forward_query: Option<Option<bool>>,
    /// Only for an admin: the name of a key, or of a person who has signed in.
    #[serde(deserialize_with = "sent")]
    pub owner: Option<Option<String>>,
    /// Adds what follows the code to the destination's path.
    #[serde(deserialize_with = "sent")]
    pub forward_path: Option<Option<bool>>,
    /// An RFC 3339 time, or a date. Until then, a visit finds nothing.
    #[serde(deserialize_with = "sent")]
    #[schemars(extend("anyOf" = [{"format": "date-time"}, {"format": "date"}]))]
    pub starts_at: Option<Option<String>>,
    /// The first whose conditions all hold gives the destination.
    #[serde(deserialize_with = "sent")]
    #[schemars(with = "Option<Vec<WrittenRule>>", length(max = RULES_MAX))]
    pub rules: Option<Option<AtMost<WrittenRule, RULES_MAX>>>,
    /// What visitors must type. It is never sent back.
    #[serde(deserialize_with = "sent")]
    #[schemars(length(min = 1, max = PASSWORD_CHARS_MAX))]
    pub password: Option<Option<String>>,
    /// For a shortening without a key: the solution of a challenge, as ALTCHA's clients encode it.
    pub altcha: Option<String>,
}

impl From<LinkView> for Link {
    fn from(LinkView { link, state, owner_name, domain, short_url }: LinkView) -> Self {
        let crate::link::Link {
            code,
            destination,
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
            password,
            clicks,
            alert,
            // The view has these in the form that people know.
            owner: _,
            domain: _,
            taken_down: _,
            source: _,
            // The store's own business.
            id: _,
            custom_code: _,
            bare: _,
            keyless: _,
        } = link;
        Self {
            code: code.to_string(),
            domain: domain.map(|domain| domain.host.to_string()),
            short_url,
            url: destination.as_str().into(),
            title: title.map(|title| title.as_str().into()),
            tags: tags.iter().map(String::from).collect(),
            created_at: created_at.to_string(),
            expires_at: expires_at.map(|time| time.to_string()),
            unused_expires_at: unused_expires_at
                .filter(|_| clicks == 0)
                .map(|time| time.to_string()),
            max_clicks: max_clicks.map(u64::from),
            forward_query,
            forward_path,
            starts_at: starts_at.map(|time| time.to_string()),
            rules: WrittenRule::list_of(&rules),
            has_password: password.is_some(),
            clicks,
            owner: owner_name,
            state: state.name().into(),
            flagged: alert.is_some(),
        }
    }
}

impl From<LinkFields> for Draft {
    fn from(fields: LinkFields) -> Self {
        let LinkFields {
            url,
            code,
            domain,
            title,
            tags,
            expires_at,
            expires_in,
            max_clicks,
            forward_query,
            owner,
            forward_path,
            starts_at,
            rules,
            password,
            altcha,
        } = fields;
        Self {
            url: url.flatten(),
            code: code.flatten(),
            domain,
            title,
            tags: tags.map(|tags| tags.map(|tags| tags.0).unwrap_or_default()),
            expires_at,
            expires_in,
            max_clicks,
            forward_query: forward_query.map(Option::unwrap_or_default),
            owner,
            forward_path: forward_path.map(Option::unwrap_or_default),
            starts_at,
            rules: rules.map(|rules| rules.map(|rules| rules.0).unwrap_or_default()),
            password,
            solution: altcha.filter(|text| !text.is_empty()),
            is_from_a_page: false,
            is_known_by_url: false,
        }
    }
}

/// In a form, an empty field is a null, `tags` is repeated or has commas between tags, and `rules`
/// is JSON.
pub fn draft_in_form(form: &mut Fields) -> Result<Draft, Problem> {
    let mut nullable =
        |name| form.take(name).map(|text| Some(text).filter(|text| !text.is_empty()));
    let domain = nullable("domain");
    let title = nullable("title");
    let owner = nullable("owner");
    let expires_at = nullable("expires_at");
    let expires_in = nullable("expires_in");
    let (starts_at, password) = (nullable("starts_at"), nullable("password"));
    let rules = match nullable("rules") {
        Some(Some(json)) => Some(WrittenRule::list_in(&json).map_err(invalid)?),
        unchanged_or_cleared => unchanged_or_cleared.map(|_| Vec::new()),
    };
    let max_clicks = match nullable("max_clicks") {
        Some(Some(text)) => match text.trim().parse() {
            Ok(count) => Some(Some(count)),
            Err(_) => return Err(invalid("`max_clicks` must be a whole number")),
        },
        Some(None) => Some(None),
        None => None,
    };
    let lists = form.take_all("tags");
    let tags = lists.iter().flat_map(|list| list.splitn(TAGS_SENT_MAX, ','));
    Ok(Draft {
        url: form.take("url"),
        code: form.take_filled("code"),
        domain,
        title,
        tags: (!lists.is_empty()).then(|| tags.map(String::from).collect()),
        expires_at,
        expires_in,
        max_clicks,
        forward_query: form.take_flag("forward_query")?,
        owner,
        forward_path: form.take_flag("forward_path")?,
        starts_at,
        rules,
        password,
        solution: form.take_filled("altcha"),
        is_from_a_page: false,
        is_known_by_url: false,
    })
}
