//! A link's fields in the API: as an answer shows them, and as JSON or a form sends them.

use serde::{Deserialize, Serialize};

use super::values::{AtMost, sent};
use crate::routes::input::{Fields, invalid};
use crate::shortener::{Draft, LinkView, Problem, TAGS_SENT_MAX};

#[derive(Serialize, Deserialize)]
pub struct Link {
    pub code: String,
    pub short_url: String,
    pub url: String,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub created_at: String,
    pub expires_at: Option<String>,
    pub max_clicks: Option<u64>,
    pub forward_query: bool,
    pub clicks: u64,
    pub owner: Option<String>,
    pub state: String,
    pub flagged: bool,
}

/// The body of a creation or an edit. A field left out is `None`, and a null one `Some(None)`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LinkFields {
    #[serde(deserialize_with = "sent")]
    pub url: Option<Option<String>>,
    #[serde(deserialize_with = "sent")]
    pub code: Option<Option<String>>,
    #[serde(deserialize_with = "sent")]
    pub title: Option<Option<String>>,
    #[serde(deserialize_with = "sent")]
    pub tags: Option<Option<AtMost<String, TAGS_SENT_MAX>>>,
    #[serde(deserialize_with = "sent")]
    pub expires_at: Option<Option<String>>,
    #[serde(deserialize_with = "sent")]
    pub expires_in: Option<Option<String>>,
    #[serde(deserialize_with = "sent")]
    pub max_clicks: Option<Option<u64>>,
    #[serde(deserialize_with = "sent")]
    pub forward_query: Option<Option<bool>>,
}

impl From<LinkView> for Link {
    fn from(LinkView { link, state, owner_name, short_url }: LinkView) -> Self {
        let crate::link::Link {
            code,
            destination,
            title,
            tags,
            created_at,
            expires_at,
            max_clicks,
            forward_query,
            clicks,
            alert,
            // The view has these in the form that people know.
            owner: _,
            taken_down: _,
            // The store's own business.
            id: _,
            custom_code: _,
            bare: _,
        } = link;
        Self {
            code: code.to_string(),
            short_url,
            url: destination.as_str().into(),
            title: title.map(|title| title.as_str().into()),
            tags: tags.iter().map(String::from).collect(),
            created_at: created_at.to_string(),
            expires_at: expires_at.map(|time| time.to_string()),
            max_clicks: max_clicks.map(u64::from),
            forward_query,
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
            title,
            tags,
            expires_at,
            expires_in,
            max_clicks,
            forward_query,
        } = fields;
        Self {
            url: url.flatten(),
            code: code.flatten(),
            title,
            tags: tags.map(|tags| tags.map(|tags| tags.0).unwrap_or_default()),
            expires_at,
            expires_in,
            max_clicks,
            forward_query: forward_query.map(Option::unwrap_or_default),
        }
    }
}

/// In a form, an empty field is a null, and `tags` is repeated or has commas between tags.
pub fn draft_in_form(form: &mut Fields) -> Result<Draft, Problem> {
    let mut nullable =
        |name| form.take(name).map(|text| Some(text).filter(|text| !text.is_empty()));
    let (title, expires_at, expires_in) =
        (nullable("title"), nullable("expires_at"), nullable("expires_in"));
    let max_clicks = nullable("max_clicks")
        .map(|text| text.map(|text| text.trim().parse()).transpose())
        .transpose()
        .map_err(|_| invalid("`max_clicks` must be a whole number"))?;
    let lists = form.take_all("tags");
    let tags = lists.iter().flat_map(|list| list.splitn(TAGS_SENT_MAX, ','));
    Ok(Draft {
        url: form.take("url"),
        code: form.take_filled("code"),
        title,
        tags: (!lists.is_empty()).then(|| tags.map(String::from).collect()),
        expires_at,
        expires_in,
        max_clicks,
        forward_query: form.take_flag("forward_query")?,
    })
}
