//! Which links a list or an export has.

use super::words::{NAME_BYTES_MAX, Words, is_same_but_for_case};
use crate::link::{DomainId, KeyId, State, Time};
use crate::shortener::{Caller, Shortener};
use crate::store::table::{DestinationBuffer, Entry};

/// Every condition that is set must hold. Space around a text doesn't count.
#[derive(Clone, Default)]
pub struct Filter {
    /// Words in the code, destination, title or tags, or a short URL.
    pub search: Option<String>,
    /// In any letter case.
    pub tag: Option<String>,
    pub owner: Option<String>,
    /// An added one, or `base_url`'s.
    pub domain: Option<String>,
    pub state: Option<State>,
    pub flagged: Option<bool>,
}

impl Filter {
    /// The conditions that are set, by their names in a query.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let Self { search, tag, owner, domain, state, flagged } = self;
        let fields = [
            ("q", search.as_deref()),
            ("tag", tag.as_deref()),
            ("owner", owner.as_deref()),
            ("domain", domain.as_deref()),
            ("state", state.map(State::name)),
            ("flagged", flagged.map(|flagged| if flagged { "true" } else { "false" })),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    /// Cuts the names that are too long to match, so that it is small enough to wait with.
    pub fn shortened(mut self) -> Self {
        for name in [&mut self.tag, &mut self.owner, &mut self.domain].into_iter().flatten() {
            let trimmed = name.trim();
            *name = trimmed[..trimmed.ceil_char_boundary(NAME_BYTES_MAX + 1)].into();
        }
        self
    }

    pub fn is_set(&self) -> bool {
        self.fields().next().is_some()
    }
}

/// A filter made ready for one step of a scan.
pub struct Matcher<'s> {
    shortener: &'s Shortener,
    caller: &'s Caller,
    filter: &'s Filter,
    owners: Option<Vec<KeyId>>,
    /// Empty for one that is not ours.
    domains: Option<Vec<Option<DomainId>>>,
    words: Option<Words>,
    now: Time,
    destination: DestinationBuffer,
}

impl<'s> Matcher<'s> {
    pub fn new(shortener: &'s Shortener, caller: &'s Caller, filter: &'s Filter) -> Self {
        let domains = shortener.domains();
        let named = |host: &str| match host.trim().len() <= NAME_BYTES_MAX {
            true => domains.named(host).into_iter().collect(),
            false => Vec::new(),
        };
        Self {
            shortener,
            caller,
            filter,
            owners: filter.owner.as_deref().map(|name| shortener.keys_named(name.trim())),
            domains: filter.domain.as_deref().map(named),
            words: filter.search.as_deref().map(|text| Words::new(text, &domains)),
            now: shortener.now(),
            destination: DestinationBuffer::new(),
        }
    }

    /// The cheap conditions come first, before the destination is decoded. It takes other locks, so
    /// the entry must be a scan's.
    pub fn matches(&mut self, entry: &Entry<'_>) -> bool {
        let (owner, Filter { tag, state, flagged, .. }) = (entry.owner(), self.filter);
        let has_tag = |wanted: &str| {
            wanted.len() <= NAME_BYTES_MAX
                && entry.labels().tags().any(|tag| is_same_but_for_case(tag, wanted))
        };
        self.caller.manages(owner, entry.domain())
            && self.owners.as_ref().is_none_or(|ids| owner.is_some_and(|id| ids.contains(&id)))
            && self.domains.as_ref().is_none_or(|ids| ids.contains(&entry.domain()))
            && flagged.is_none_or(|flagged| flagged == entry.alert().is_some())
            && tag.as_deref().map(str::trim).is_none_or(has_tag)
            && state.is_none_or(|state| {
                let urls = entry.urls(&mut self.destination);
                state == self.shortener.state_with_blocks(entry.state(self.now), urls)
            })
            && self.words.as_mut().is_none_or(|words| {
                let labels = entry.labels();
                let texts = [entry.slug().code, labels.title()].into_iter().chain(labels.tags());
                words.are_in(entry.domain(), texts, entry.urls(&mut self.destination))
            })
    }
}
