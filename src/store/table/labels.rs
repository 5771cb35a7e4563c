//! A link's tags and title as one text: each tag and a mark, and then the title.

use std::borrow::Cow;

use crate::link::Link;

/// No UTF-8 has this byte.
const TAG_END: u8 = 0xff;

pub struct Labels<'a>(pub(super) Cow<'a, [u8]>);

impl Labels<'_> {
    pub(super) fn of(link: &Link) -> Self {
        let title = link.title.as_ref().map_or("", |title| title.as_str());
        let tags_bytes: usize = link.tags.iter().map(|tag| tag.len() + 1).sum();
        let mut bytes = Vec::with_capacity(tags_bytes + title.len());
        for tag in link.tags.iter() {
            bytes.extend_from_slice(tag.as_bytes());
            bytes.push(TAG_END);
        }
        bytes.extend_from_slice(title.as_bytes());
        Self(bytes.into())
    }

    /// It may be empty.
    pub fn title(&self) -> &str {
        self.parts().next_back().map_or("", text)
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        let mut parts = self.parts();
        parts.next_back();
        parts.map(text)
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn is_text(&self) -> bool {
        self.parts().all(|part| str::from_utf8(part).is_ok())
    }

    fn parts(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == TAG_END)
    }
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("labels were strings")
}
