//! The free text of a link: its title and tags.

use smallvec::SmallVec;

pub const TITLE_CHARS_MAX: usize = 500;
pub const TAGS_MAX: usize = 16;
pub const TAG_CHARS_MAX: usize = 64;

/// Text that is not empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Title(Box<str>);

/// In the order given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tags(SmallVec<[Box<str>; 2]>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    #[error("a title has at most {TITLE_CHARS_MAX} characters")]
    TitleTooLong,
    #[error("a link has at most {TAGS_MAX} tags")]
    TooManyTags,
    #[error("a tag has at most {TAG_CHARS_MAX} characters")]
    TagTooLong,
}

impl Title {
    /// None for empty text.
    pub fn parse(text: &str) -> Result<Option<Self>, TextError> {
        if text.chars().count() > TITLE_CHARS_MAX {
            return Err(TextError::TitleTooLong);
        }
        Ok(Self::from_stored(text))
    }

    /// A title read back from storage, which later rules must not refuse.
    pub fn from_stored(text: &str) -> Option<Self> {
        (!text.is_empty()).then(|| Self(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Tags {
    /// Trims each tag, and drops empty and repeated ones.
    pub fn parse(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, TextError> {
        let mut tags = Self::default();
        for text in texts {
            let tag = text.as_ref().trim();
            if tag.chars().count() > TAG_CHARS_MAX {
                return Err(TextError::TagTooLong);
            }
            if tag.is_empty() || tags.iter().any(|known| known == tag) {
                continue;
            }
            if tags.0.len() == TAGS_MAX {
                return Err(TextError::TooManyTags);
            }
            tags.0.push(tag.into());
        }
        Ok(tags)
    }

    /// Adds a tag read back from storage, which later rules must not refuse or change.
    pub fn push_stored(&mut self, tag: &str) {
        self.0.push(tag.into());
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.iter().map(AsRef::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_count_characters_and_not_bytes() {
        assert!(Title::parse(&"é".repeat(500)).unwrap().is_some());
        assert_eq!(Title::parse(&"a".repeat(501)), Err(TextError::TitleTooLong));
        assert!(Tags::parse(["é".repeat(64)]).is_ok());
        assert_eq!(Tags::parse(["a".repeat(65)]), Err(TextError::TagTooLong));
    }

    #[test]
    fn tags_are_trimmed_distinct_and_at_most_sixteen() {
        let tags = Tags::parse([" b ", "", "a", "b"]).unwrap();
        assert_eq!(tags.iter().collect::<Vec<_>>(), ["b", "a"]);
        let numbered = |count: u32| Tags::parse((0..count).map(|tag| tag.to_string()));
        assert_eq!(numbered(16).unwrap().iter().len(), 16);
        assert_eq!(numbered(17), Err(TextError::TooManyTags));
    }
}
