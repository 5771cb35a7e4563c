//! Which version of the files a record needs.
//!
//! A store stays at the oldest version that can hold it, so that the last release still opens it
//! until a feature that it lacks is used.

use super::frame::Format;
use super::record::Record;
use crate::link::{FORMAT_1_TAG_MAX, Link, tagged};
use crate::store::key::Role;

// A reader of format 1 takes a link past these for damage, and its `repair` drops it.
const V1_TITLE_CHARS_MAX: usize = 500;
const V1_TAGS_MAX: usize = 16;
const V1_TAG_CHARS_MAX: usize = 64;

impl Format {
    /// The oldest format whose readers lose nothing essential of the record.
    pub fn needed_by(record: &Record<'_>) -> Self {
        match record {
            Record::Link(link) if !fits_v1(link) => Self::V2,
            Record::Key(key) if matches!(key.role, Role::Viewer | Role::Editor) => Self::V2,
            Record::Key(key) if key.domains.listed().is_some() => Self::V2,
            Record::RetiredKey(..) | Record::Person(..) | Record::Packed(_) => Self::V2,
            Record::Link(_)
            | Record::Delete(_)
            | Record::Clicks(..)
            | Record::TakenDown(..)
            | Record::Key(_)
            | Record::Blocked(..)
            | Record::Note { .. }
            | Record::Counters { .. }
            | Record::Gap
            | Record::End
            | Record::Section { .. }
            | Record::Unknown => Self::V1,
        }
    }
}

fn fits_v1(link: &Link) -> bool {
    let mut has_later_field = false;
    link.each_tagged(|tag, _| {
        has_later_field |= tag > FORMAT_1_TAG_MAX && tagged::is_essential(tag);
    });
    let title = link.title.as_ref().map_or("", |title| title.as_str());
    // Format 1's server takes `c++` for a preview, and a user name for the host that may be blocked.
    !has_later_field
        && !link.code.as_str().contains('+')
        && !link.destination.has_user()
        && title.chars().count() <= V1_TITLE_CHARS_MAX
        && link.tags.iter().len() <= V1_TAGS_MAX
        && link.tags.iter().all(|tag| tag.chars().count() <= V1_TAG_CHARS_MAX)
}
