//! Which links a takedown is about.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::abuse::Alert;
use crate::link::{AlertId, KeyId, LinkId, SourceMark, Time};
use crate::lock::lock;
use crate::shortener::sources::SOURCE_LIFE;
use crate::shortener::{Cause, Problem, Shortener};
use crate::store::table::{DestinationBuffer, Entry};

#[derive(Clone)]
pub enum Selection {
    Code(String),
    /// The links that were made without a key from this link's network, of late.
    Source(String),
    /// The newest key of that name.
    Owner {
        name: String,
        with_earlier_keys: bool,
    },
    /// Its flagged links, and the rest of that campaign.
    Alert(AlertId),
}

/// What a takedown was of. On disk, in postcard's encoding: only add variants, at the end.
#[derive(Clone, Serialize, Deserialize)]
pub enum Target {
    Link { id: u32, code: String },
    Source { id: u32, code: String },
    Owner { id: u32, name: String },
    Alert(u32),
}

/// A selection, ready to be asked about each link.
#[derive(Clone)]
pub enum Selector {
    Link(LinkId),
    Source { mark: SourceMark, since: Time },
    Owners { selected: Vec<KeyId>, earlier: Vec<KeyId> },
    Alert(Arc<Alert>),
}

impl Selection {
    pub(super) fn resolve(&self, shortener: &Shortener) -> Result<(Target, Selector), Problem> {
        let link = |code: &str| {
            let link = shortener.find(&shortener.store.table(), code).map(|entry| entry.to_link());
            link.ok_or_else(Problem::no_such_link)
        };
        Ok(match self {
            Self::Code(code) => {
                let link = link(code)?;
                (
                    Target::Link { id: link.id.0, code: shortener.domains().name_of(link.slug()) },
                    Selector::Link(link.id),
                )
            }
            Self::Source(code) => {
                let link = link(code)?;
                let since = shortener.now().saturating_sub(SOURCE_LIFE);
                let mark = link.source.filter(|_| link.created_at >= since).ok_or_else(|| {
                    Cause::InvalidRequest.because(match link.owner {
                        Some(_) => "that link was made with a key; take down its owner's links instead",
                        None => "that link's network is not known: only strangers' links have one, for 30 days",
                    })
                })?;
                let target = Target::Source {
                    id: link.id.0,
                    code: shortener.domains().name_of(link.slug()),
                };
                (target, Selector::Source { mark, since })
            }
            Self::Owner { name, with_earlier_keys } => {
                let mut earlier = shortener.keys_named(name);
                let newest = earlier.pop().ok_or_else(Problem::no_such_key)?;
                let mut selected = vec![newest];
                if *with_earlier_keys {
                    selected.append(&mut earlier);
                }
                let target = Target::Owner { id: newest.0.get(), name: name.clone() };
                (target, Selector::Owners { selected, earlier })
            }
            Self::Alert(id) => {
                let alert = lock(&shortener.detector).alert(*id).cloned().ok_or_else(|| {
                    Cause::NotFound.because("there is no such alert; `linklet alerts` lists them")
                })?;
                (Target::Alert(id.0.get()), Selector::Alert(Arc::new(alert)))
            }
        })
    }
}

impl Selector {
    pub fn selects(
        &self,
        shortener: &Shortener,
        entry: &Entry<'_>,
        buffer: &mut DestinationBuffer,
    ) -> bool {
        match self {
            Self::Link(id) => entry.id() == *id,
            Self::Source { mark, since } => {
                entry.source() == Some(*mark) && entry.created_at() >= *since
            }
            Self::Owners { selected, .. } => entry.owner().is_some_and(|id| selected.contains(&id)),
            Self::Alert(alert) => shortener.is_of_campaign(alert, entry, buffer),
        }
    }

    /// Whether an operator might have expected it to select the link.
    pub fn comes_near(&self, entry: &Entry<'_>, buffer: &mut DestinationBuffer) -> bool {
        match self {
            Self::Link(_) | Self::Source { .. } => false,
            Self::Owners { earlier, .. } => entry.owner().is_some_and(|id| earlier.contains(&id)),
            Self::Alert(alert) => entry.urls(buffer).any(|url| alert.resembles(url)),
        }
    }
}

impl Target {
    /// Links that go for their maker's sake may lead anywhere, so their pages are not kept out.
    pub fn keeps_pages_out(&self) -> bool {
        match self {
            Self::Link { .. } | Self::Alert(_) => true,
            Self::Source { .. } | Self::Owner { .. } => false,
        }
    }

    /// Whatever the link has been called since.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Link { id, .. }, Self::Link { id: other, .. })
            | (Self::Source { id, .. }, Self::Source { id: other, .. })
            | (Self::Owner { id, .. }, Self::Owner { id: other, .. })
            | (Self::Alert(id), Self::Alert(other)) => id == other,
            _ => false,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Link { code, .. } => write!(formatter, "link {code}"),
            Self::Source { code, .. } => write!(formatter, "network of {code}"),
            Self::Owner { name, .. } => write!(formatter, "key {name}"),
            Self::Alert(id) => write!(formatter, "alert {id}"),
        }
    }
}
