//! One link as it travels: its fields in JSON, their columns, and every source's names for them.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::whole::whole_number;
use super::written_rule::{WrittenRule, list_or_null};
use crate::link::{Host, Link, RULES_MAX, Reach, State};

/// A line of a JSON Lines export, or a row of `POST /api/import`. The server validates it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Row {
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Without it, short_url's host. One that has not been added means base_url's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// False for a generated code, which matches only in its own letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_code: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_url: Option<String>,
    /// RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<String>,
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = u64::MAX))]
    pub clicks: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The owner is a person whom a proxy signs in, and not a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner_signs_in: Option<bool>,
    /// A `blocked` link arrives taken down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flagged: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Vec<String>>")]
    pub tags: Vec<String>,
    /// RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
    /// RFC 3339. It expires then if it has no click.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unused_expires_at: Option<String>,
    /// It was made without a key, and may be deleted for its room once it has expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keyless: Option<bool>,
    /// It is blocked, but its destination may be shortened again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spares_url: Option<bool>,
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = u64::MAX))]
    pub max_clicks: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forward_query: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forward_path: Option<bool>,
    /// RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<String>,
    #[serde(default, deserialize_with = "list_or_null", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Vec<WrittenRule>>", length(max = RULES_MAX))]
    pub rules: Vec<WrittenRule>,
    /// As an export has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_hash: Option<String>,
}

macro_rules! columns {
    ($($column:ident = $names:literal;)*) => {
        /// What a cell of an imported file can hold.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Column { $($column),* }

        pub const NAMES: &[(Column, &str)] = &[$((Column::$column, $names)),*];
    };
}

// Names in lower case with only their letters and digits; `*` stands for any ending.
// Of two names for one column, the earlier wins.
columns! {
    Url = "longurl longlink destinationurl originalurl targeturl target destination url long";
    Code = "code keyword shortcode address slug slashtag alias source short";
    ShortLink = "shorturl shortlink bitlink link";
    CustomLinks = "customlink custombitlink customlinks custombitlinks";
    Domain = "domain";
    Title = "title description notes";
    Tags = "tags";
    CreatedAt = "createdat datecreated timestamp created date createdat* datecreated*";
    Clicks = "visitssummarynonbots clicks visits visitcount visitscount hits clicksforalltime engagements* clicks*";
    ExpiresAt = "expiresat expirein expirytime validuntil metavaliduntil expires";
    UnusedExpiresAt = "unusedexpiresat";
    Keyless = "keyless";
    SparesUrl = "sparesurl";
    MaxClicks = "maxclicks maxvisits metamaxvisits";
    ForwardQuery = "forwardquery";
    CustomCode = "customcode";
    Owner = "owner";
    OwnerSignsIn = "ownersignsin";
    State = "state";
    Flagged = "flagged";
    Status = "status";
    Banned = "banned";
    Password = "password haspassword";
    PasswordHash = "passwordhash";
    ForwardPath = "forwardpath";
    StartsAt = "startsat validsince metavalidsince";
    Rules = "rules";
    HasRules = "hasredirectrules";
    AllVisits = "visitssummarytotal";
}

impl Column {
    pub const CODES: [Self; 3] = [Self::Code, Self::ShortLink, Self::CustomLinks];
    pub const DATES: [Self; 4] =
        [Self::CreatedAt, Self::StartsAt, Self::ExpiresAt, Self::UnusedExpiresAt];
}

/// The cells of an imported row, as values. `name` is what a refusal calls the column.
pub trait CellReader {
    /// Only in linklet's own files.
    fn short_url(&mut self) -> Option<String>;
    fn owner(&mut self) -> Option<String>;
    fn flag(&self, column: Column, name: &str) -> Result<Option<bool>, String>;
    fn count(&mut self, column: Column, name: &str) -> Result<Option<u64>, String>;
    fn time(&self, column: Column, name: &str) -> Result<Option<String>, String>;
    fn state(&mut self) -> Result<Option<String>, String>;
    fn title(&mut self) -> Option<String>;
    fn tags(&mut self) -> Vec<String>;
    fn rules(&self) -> Result<Vec<WrittenRule>, String>;
    fn password_hash(&self) -> Option<String>;
}

/// A cell of an exported row.
pub enum Cell<'r> {
    Text(Option<&'r str>),
    Count(Option<u64>),
    Flag(Option<bool>),
    List(&'r [String]),
    Rules(&'r [WrittenRule]),
}

impl Row {
    pub fn of(
        link: Link,
        state: State,
        owner: Option<String>,
        domain: Option<String>,
        short_url: String,
    ) -> Self {
        let Link {
            code,
            custom_code,
            destination,
            created_at,
            clicks,
            title,
            tags,
            expires_at,
            unused_expires_at,
            keyless,
            max_clicks,
            forward_query,
            forward_path,
            starts_at,
            rules,
            password,
            alert,
            taken_down,
            // An import works these out again.
            id: _,
            owner: _,
            domain: _,
            bare: _,
            // It means nothing in another store.
            source: _,
        } = link;
        Self {
            url: destination.as_str().into(),
            code: Some(code.to_string()),
            domain,
            custom_code: Some(custom_code),
            short_url: Some(short_url),
            created_at: Some(created_at.to_string()),
            clicks: Some(clicks),
            owner,
            owner_signs_in: None,
            state: Some(state.name().into()),
            flagged: Some(alert.is_some()),
            title: title.map(|title| title.as_str().into()),
            tags: tags.iter().map(String::from).collect(),
            expires_at: expires_at.map(|time| time.to_string()),
            unused_expires_at: unused_expires_at.map(|time| time.to_string()),
            keyless: keyless.then_some(true),
            spares_url: (taken_down == Some(Reach::Link)).then_some(true),
            max_clicks: max_clicks.map(u64::from),
            forward_query: Some(forward_query),
            forward_path: forward_path.then_some(true),
            starts_at: starts_at.map(|time| time.to_string()),
            rules: WrittenRule::list_of(&rules),
            password_hash: password.map(|hash| hash.to_string()),
        }
    }

    /// The domain that its short link was on, if it says.
    pub fn host(&self) -> Option<Host> {
        let address = self.short_url.as_deref().filter(|url| url.contains("://"));
        Some(Host::split(self.domain.as_deref().or(address)?)?.0)
    }

    /// Whether it is neither guarded nor steered, and so as good as any link to the same place.
    pub fn is_plain(&self) -> bool {
        self.distinction() == Self::default().distinction()
    }

    /// What tells a row without a code from the others of its owner, domain and destination.
    pub fn distinction(&self) -> String {
        let is_blocked = self.state.as_deref() == Some(State::Blocked.name());
        let forwards = self.forward_path == Some(true);
        let fields = (&self.password_hash, &self.rules, &self.starts_at, forwards, is_blocked);
        serde_json::to_string(&fields).expect("text and flags encode")
    }

    pub(super) fn read(
        url: String,
        code: Option<String>,
        domain: Option<String>,
        cells: &mut impl CellReader,
    ) -> Result<Self, String> {
        Ok(Self {
            url,
            code,
            domain,
            custom_code: cells.flag(Column::CustomCode, "custom_code")?,
            short_url: cells.short_url(),
            created_at: cells.time(Column::CreatedAt, "the date")?,
            clicks: cells.count(Column::Clicks, "the click count")?,
            owner: cells.owner(),
            owner_signs_in: cells.flag(Column::OwnerSignsIn, "owner_signs_in")?,
            state: cells.state()?,
            flagged: cells.flag(Column::Flagged, "flagged")?,
            title: cells.title(),
            tags: cells.tags(),
            expires_at: cells.time(Column::ExpiresAt, "the expiry")?,
            unused_expires_at: cells.time(Column::UnusedExpiresAt, "the expiry if unused")?,
            keyless: cells.flag(Column::Keyless, "keyless")?,
            spares_url: cells.flag(Column::SparesUrl, "spares_url")?,
            max_clicks: cells.count(Column::MaxClicks, "the click limit")?,
            forward_query: cells.flag(Column::ForwardQuery, "forward_query")?,
            forward_path: cells.flag(Column::ForwardPath, "forward_path")?,
            starts_at: cells.time(Column::StartsAt, "the start")?,
            rules: cells.rules()?,
            password_hash: cells.password_hash(),
        })
    }

    /// The columns of a CSV export. Programs may count them, so a new one goes last.
    pub(super) fn cells(&self) -> impl Iterator<Item = (&'static str, Cell<'_>)> {
        let Self {
            url,
            code,
            domain,
            custom_code,
            short_url,
            created_at,
            clicks,
            owner,
            owner_signs_in,
            state,
            flagged,
            title,
            tags,
            expires_at,
            unused_expires_at,
            keyless,
            spares_url,
            max_clicks,
            forward_query,
            forward_path,
            starts_at,
            rules,
            password_hash,
        } = self;
        let cells = [
            ("code", Cell::Text(code.as_deref())),
            ("url", Cell::Text(Some(url))),
            ("short_url", Cell::Text(short_url.as_deref())),
            ("title", Cell::Text(title.as_deref())),
            ("tags", Cell::List(tags)),
            ("created_at", Cell::Text(created_at.as_deref())),
            ("clicks", Cell::Count(*clicks)),
            ("owner", Cell::Text(owner.as_deref())),
            ("state", Cell::Text(state.as_deref())),
            ("flagged", Cell::Flag(*flagged)),
            ("expires_at", Cell::Text(expires_at.as_deref())),
            ("max_clicks", Cell::Count(*max_clicks)),
            ("forward_query", Cell::Flag(*forward_query)),
            ("custom_code", Cell::Flag(*custom_code)),
            ("unused_expires_at", Cell::Text(unused_expires_at.as_deref())),
            ("keyless", Cell::Flag(*keyless)),
            ("spares_url", Cell::Flag(*spares_url)),
            ("domain", Cell::Text(domain.as_deref())),
            ("owner_signs_in", Cell::Flag(*owner_signs_in)),
            ("forward_path", Cell::Flag(*forward_path)),
            ("starts_at", Cell::Text(starts_at.as_deref())),
            ("rules", Cell::Rules(rules)),
            ("password_hash", Cell::Text(password_hash.as_deref())),
        ];
        cells.into_iter()
    }
}

fn null_as_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
