//! What a form has just done, for the top of the next page.

pub struct Done {
    pub text: String,
    /// The takedown that a button can undo.
    pub undo: Option<u32>,
    /// It is not all that was wanted.
    pub is_partial: bool,
}

impl Done {
    pub fn partly(text: String) -> Self {
        Self { text, undo: None, is_partial: true }
    }
}

impl<Text: Into<String>> From<Text> for Done {
    fn from(text: Text) -> Self {
        Self { text: text.into(), undo: None, is_partial: false }
    }
}
