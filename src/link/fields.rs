//! A link's fields, and the tags under which the optional ones are stored.

use std::num::NonZeroU64;

use super::state::last_second;
use super::tagged::{self, Unreadable, Value};
use super::{
    AlertId, CODE_BYTES_MAX, Code, DESTINATION_BYTES_MAX, Destination, DomainId, KeyId, LinkId,
    PasswordHash, Reach, Rules, Slug, SourceMark, State, TAG_CHARS_MAX, TAGS_MAX, TITLE_CHARS_MAX,
    Tags, Time, Title,
};

/// Everything that is stored about one short link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub id: LinkId,
    pub code: Code,
    /// None for `base_url`'s.
    pub domain: Option<DomainId>,
    /// Someone chose the code, so visitors may type it in any ASCII case.
    pub custom_code: bool,
    pub destination: Destination,
    pub created_at: Time,
    pub clicks: u64,
    pub owner: Option<KeyId>,
    /// Where a stranger made it, for 30 days. It is not stored beside an owner.
    pub source: Option<SourceMark>,
    /// Made from a bare `url`: the same request from the same owner gets this link again.
    pub bare: bool,
    pub title: Option<Title>,
    pub tags: Tags,
    /// The last second in which the link works.
    pub expires_at: Option<Time>,
    /// The same, while it has no click.
    pub unused_expires_at: Option<Time>,
    /// It was made without a key and has an end, after which its room may be taken back.
    pub keyless: bool,
    pub max_clicks: Option<NonZeroU64>,
    pub forward_query: bool,
    pub forward_path: bool,
    /// The first second in which the link works.
    pub starts_at: Option<Time>,
    pub rules: Rules,
    pub password: Option<Box<PasswordHash>>,
    /// The alert under which the detector flagged it.
    pub alert: Option<AlertId>,
    pub taken_down: Option<Reach>,
}

impl Link {
    /// A link with no optional field. The store gives it its id.
    pub fn new(code: Code, destination: Destination, created_at: Time) -> Self {
        Self {
            id: LinkId(0),
            code,
            domain: None,
            custom_code: false,
            destination,
            created_at,
            clicks: 0,
            owner: None,
            source: None,
            bare: false,
            title: None,
            tags: Tags::default(),
            expires_at: None,
            unused_expires_at: None,
            keyless: false,
            max_clicks: None,
            forward_query: false,
            forward_path: false,
            starts_at: None,
            rules: Rules::default(),
            password: None,
            alert: None,
            taken_down: None,
        }
    }

    pub fn slug(&self) -> Slug<'_> {
        Slug { domain: self.domain, code: self.code.as_str() }
    }

    /// Its state by its own fields; a blocked domain is for the caller to add.
    pub fn state(&self, now: Time) -> State {
        State::of(self.taken_down.is_some(), self.last_second(), self.max_clicks, self.clicks, now)
            .unless_before(self.starts_at, now)
    }

    /// Everywhere that it may lead.
    pub fn urls(&self) -> impl Iterator<Item = &str> + Clone {
        std::iter::once(self.destination.as_str()).chain(self.rules.iter().urls())
    }

    /// Whether where it leads is only for those who open it.
    pub fn is_secret(&self) -> bool {
        self.max_clicks.is_some() || self.password.is_some()
    }

    /// When it expires, as things stand.
    pub fn last_second(&self) -> Option<Time> {
        last_second(self.expires_at, self.unused_expires_at, self.clicks)
    }

    /// The size of all that has no fixed size. The store holds up to [`LINK_BYTES_MAX`].
    pub fn variable_bytes(&self) -> usize {
        let mut bytes = self.destination.as_str().len() + self.code.as_str().len();
        self.each_tagged(|_, value| bytes += value.len() + tagged::FRAMING_BYTES);
        bytes
    }

    /// Gives each optional field that the link has. That is all that the disk and the table need
    /// to keep a new one.
    pub fn each_tagged(&self, mut give: impl FnMut(u32, &[u8])) {
        let Self {
            // These have places of their own in both kinds of record.
            id: _,
            code: _,
            custom_code: _,
            destination: _,
            created_at: _,
            clicks: _,
            bare: _,
            forward_query: _,
            domain,
            owner,
            source,
            taken_down,
            title,
            tags,
            expires_at,
            max_clicks,
            alert,
            keyless,
            unused_expires_at,
            forward_path,
            starts_at,
            rules,
            password,
        } = self;
        if let Some(title) = title {
            give(TITLE, title.as_str().as_bytes());
        }
        for tag in tags.iter() {
            give(TAG, tag.as_bytes());
        }
        if *keyless {
            give(KEYLESS, &[]);
        }
        if let (None, Some(SourceMark(bytes))) = (owner, source) {
            give(SOURCE, bytes);
        }
        if *taken_down == Some(Reach::Link) {
            give(SPARES_PAGE, &[]);
        }
        if *forward_path {
            give(FORWARD_PATH, &[]);
        }
        if !rules.is_empty() {
            give(RULES, rules.as_bytes());
        }
        if let Some(hash) = password {
            give(PASSWORD, &hash.to_stored());
        }
        let numbers = [
            (EXPIRES_AT, expires_at.map(Time::unix)),
            (MAX_CLICKS, max_clicks.map(NonZeroU64::get)),
            (ALERT, alert.map(|alert| alert.0.get().into())),
            (UNUSED_EXPIRES_AT, unused_expires_at.map(Time::unix)),
            (DOMAIN, domain.map(|domain| domain.0.get().into())),
            (STARTS_AT, starts_at.map(Time::unix)),
        ];
        for (tag, number) in numbers {
            if let Some(number) = number {
                give(tag, tagged::number(number, &mut Default::default()));
            }
        }
    }

    /// Takes back what `each_tagged` gave. No rule for input applies, since a stricter one would
    /// then lose data.
    pub fn set_tagged(&mut self, tag: u32, value: Value<'_>) -> Result<(), Unreadable> {
        match tag {
            TITLE => self.title = Title::from_stored(value.text()?),
            TAG => self.tags.push_stored(value.text()?),
            EXPIRES_AT => self.expires_at = Some(value.time()?),
            MAX_CLICKS => self.max_clicks = Some(value.number()?),
            ALERT => self.alert = Some(AlertId(value.number()?)),
            KEYLESS => self.keyless = true,
            UNUSED_EXPIRES_AT => self.unused_expires_at = Some(value.time()?),
            SOURCE => self.source = Some(SourceMark(value.bytes()?)),
            DOMAIN => self.domain = Some(DomainId(value.number()?)),
            SPARES_PAGE => self.taken_down = self.taken_down.and(Some(Reach::Link)),
            STARTS_AT => self.starts_at = Some(value.time()?),
            FORWARD_PATH => self.forward_path = true,
            RULES => self.rules = value.read(Rules::from_stored)?,
            PASSWORD => self.password = Some(value.read(PasswordHash::from_stored)?.into()),
            _ => tagged::skip(tag)?,
        }
        Ok(())
    }
}

// On disk: never change or reuse one. A reader must know the even tags, and may skip the odd ones.
const TITLE: u32 = 2;
const TAG: u32 = 4;
const EXPIRES_AT: u32 = 6;
const MAX_CLICKS: u32 = 8;
const ALERT: u32 = 10;
pub const KEYLESS: u32 = 11;
pub const UNUSED_EXPIRES_AT: u32 = 12;
pub const SOURCE: u32 = 13;
pub const DOMAIN: u32 = 14;
pub const SPARES_PAGE: u32 = 15;
pub const STARTS_AT: u32 = 16;
pub const FORWARD_PATH: u32 = 18;
pub const RULES: u32 = 20;
pub const PASSWORD: u32 = 22;
/// New tags are above this.
pub const FORMAT_1_TAG_MAX: u32 = ALERT;

/// A limit of storage, which never falls, whatever the rules for input become. Raising it takes
/// room from the table.
pub const LINK_BYTES_MAX: usize = 39_344;

const _: () = {
    let texts = 4 * (TITLE_CHARS_MAX + TAGS_MAX * TAG_CHARS_MAX);
    let (numbers, fields) = (6 + 10 + 5 + 6 + 3, 8 + TAGS_MAX);
    let largest = DESTINATION_BYTES_MAX + CODE_BYTES_MAX + texts + numbers;
    assert!(largest + fields * tagged::FRAMING_BYTES <= LINK_BYTES_MAX);
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advanced_fields_keep_their_stored_form_under_tags_that_no_reader_may_skip() {
        let stored =
            [&b"\x10\x01\x09\x12\x00\x14\x0a\x01\0\0\0\0\x03\0a:b\x16\x34"[..], &[7; 52]].concat();
        let destination = Destination::from_stored("a:c".into()).unwrap();
        let mut link = Link::new(Code::generate(0), destination, Time::default());
        for (tag, value) in tagged::fields(&stored).map(Result::unwrap) {
            assert!(tagged::is_essential(tag));
            link.set_tagged(tag, value).unwrap();
        }
        assert_eq!((link.starts_at, link.forward_path), (Time::from_unix(9), true));
        assert_eq!(link.urls().collect::<Vec<_>>(), ["a:c", "a:b"]);
        assert_eq!(link.password.unwrap().to_stored(), [7; 52]);
    }
}
