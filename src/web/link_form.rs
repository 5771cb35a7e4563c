//! The dashboard's form for a link's fields: its inputs, and what a link puts in them.

mod advanced;
mod marks;

pub use marks::Marks;

use super::text::Sentence;
use crate::link::Link;
use crate::shortener::{Cause, LinkView, Problem};
use crate::transfer::WrittenRule;

/// One input. Its texts are markup.
pub struct Input {
    /// The field's name in the API.
    pub name: &'static str,
    pub label: &'static str,
    pub hint: &'static str,
    pub attributes: &'static str,
    pub kind: Kind,
    /// It is folded away, in `link_advanced.html`.
    pub is_advanced: bool,
    /// The word by which a refusal names this field, and what the form says instead.
    mention: Option<(&'static str, &'static str)>,
}

#[derive(PartialEq)]
pub enum Kind {
    Narrow,
    Wide,
    Checkbox,
    /// A choice, which is shown only where domains have been added.
    Domain,
}

const PLAIN: Input = Input {
    name: "",
    label: "",
    hint: "",
    attributes: "",
    kind: Kind::Narrow,
    is_advanced: false,
    mention: None,
};

/// In the order of the page, and of [`Form::of`].
static INPUTS: [Input; INPUT_COUNT] = [
    Input {
        name: "url",
        label: "Destination",
        hint: "Where visitors are sent.",
        attributes: r#"placeholder="https://…" required inputmode="url" autocapitalize="none" spellcheck="false""#,
        kind: Kind::Wide,
        ..PLAIN
    },
    Input {
        name: "domain",
        label: "Domain",
        kind: Kind::Domain,
        mention: Some(("domain", "domain")),
        ..PLAIN
    },
    // Its hint depends on the page.
    Input {
        name: "code",
        label: "Code",
        attributes: r#"autocapitalize="none" spellcheck="false""#,
        ..PLAIN
    },
    Input {
        name: "title",
        label: "Title",
        hint: "For you: visitors don’t see it.",
        attributes: r#"dir="auto""#,
        mention: Some(("title", "title")),
        ..PLAIN
    },
    Input {
        name: "expires_at",
        label: "Last day",
        hint: "In UTC. Leave it empty for no expiry.",
        attributes: r#"type="date" max="9999-12-31""#,
        mention: Some(("`expires_at`", "the last day")),
        ..PLAIN
    },
    Input {
        name: "max_clicks",
        label: "Click limit",
        hint: "The link stops after this many clicks.",
        attributes: r#"type="number" min="1""#,
        mention: Some(("`max_clicks`", "the click limit")),
        ..PLAIN
    },
    Input {
        name: "tags",
        label: "Tags",
        hint: "With commas between them.",
        attributes: r#"autocapitalize="none""#,
        kind: Kind::Wide,
        mention: Some(("tag", "tag")),
        ..PLAIN
    },
    Input {
        name: "owner",
        label: "Owner",
        hint: "The name of a key, or of a person who has signed in.",
        attributes: r#"autocapitalize="none" spellcheck="false""#,
        kind: Kind::Wide,
        mention: Some(("owner", "owner")),
        ..PLAIN
    },
    Input {
        name: "forward_query",
        label: "Pass a visitor’s query, such as <code>?ref=mail</code>, on to the destination",
        kind: Kind::Checkbox,
        ..PLAIN
    },
    Input { name: "forward_path", kind: Kind::Checkbox, is_advanced: true, ..PLAIN },
    Input {
        name: "starts_at",
        is_advanced: true,
        mention: Some(("`starts_at`", "the start")),
        ..PLAIN
    },
    // Its rows of inputs make one value, in JSON.
    Input { name: "rules", is_advanced: true, ..PLAIN },
];
const INPUT_COUNT: usize = 12;
const CHECKED: &str = "true";

/// The fields of a link as a form shows and sends them.
#[derive(Default)]
pub struct Form {
    /// By [`INPUTS`]. None for one that was not sent.
    values: [Option<String>; INPUT_COUNT],
    /// Apart from the values, which are shown and marked.
    password: advanced::PasswordInputs,
    problem: Option<Problem>,
    /// By their inputs' names.
    clashes: Vec<(&'static str, Problem)>,
}

impl Form {
    pub fn of(view: &LinkView) -> Self {
        let Link {
            destination,
            code,
            title,
            expires_at,
            max_clicks,
            tags,
            forward_query,
            forward_path,
            starts_at,
            rules,
            // No page shows it.
            password: _,
            // The view has their names.
            domain: _,
            owner: _,
            // No form sets these.
            unused_expires_at: _,
            keyless: _,
            id: _,
            custom_code: _,
            created_at: _,
            clicks: _,
            bare: _,
            alert: _,
            taken_down: _,
            source: _,
        } = &view.link;
        // A browser would change these in a one-line field, which would pass for an edit.
        let one_line = |text: &str| text.replace(['\r', '\n', '\0'], " ");
        let values = [
            Some(destination.as_str().into()),
            view.host(),
            Some(code.to_string()),
            title.as_ref().map(|title| one_line(title.as_str())),
            expires_at.map(|time| time.date().to_string()),
            max_clicks.map(|max| max.to_string()),
            Some(one_line(&tags.iter().collect::<Vec<_>>().join(", "))),
            view.owner_name.clone(),
            forward_query.then(|| CHECKED.into()),
            forward_path.then(|| CHECKED.into()),
            starts_at.map(|time| time.civil().strftime("%Y-%m-%dT%H:%M").to_string()),
            WrittenRule::json_of(&WrittenRule::list_of(rules)),
        ];
        Self { values, ..Self::default() }
    }

    /// The form that a browser sent, given the value of each name.
    pub fn sent(mut value_of: impl FnMut(&str) -> Option<String>) -> Self {
        let values = INPUTS.each_ref().map(|input| match value_of(input.name) {
            Some(code) if input.name == "code" => Some(code.trim().into()),
            _ if input.name == "rules" => advanced::rules_sent(&mut value_of),
            value if input.kind == Kind::Checkbox => {
                let is_checked = value.is_some_and(|value| !value.is_empty());
                Some(if is_checked { CHECKED } else { "" }.into())
            }
            value => value,
        });
        Self { values, password: advanced::PasswordInputs::sent(value_of), ..Self::default() }
    }

    pub fn refused(self, problem: &Problem) -> Self {
        Self { problem: Some(problem.clone()), ..self }
    }

    /// The sent fields that differ from `before`, as the API's forms have them. The form can't
    /// show all that a link can hold, such as a tag with a comma or the hour of an expiry, and
    /// those must outlive an edit of the rest.
    pub fn changes_from(&self, before: &Self) -> Vec<(&'static str, &str)> {
        let mut changes = Vec::new();
        for (sent, (input, old)) in self.values.iter().zip(before.inputs()) {
            match sent.as_deref().filter(|new| *new != old) {
                Some("") if input.kind == Kind::Checkbox => changes.push((input.name, "false")),
                Some(new) => changes.push((input.name, new)),
                None => {}
            }
        }
        changes
    }

    pub(super) fn inputs(&self) -> impl Iterator<Item = (&'static Input, &str)> {
        INPUTS.iter().zip(self.values.iter().map(|value| value.as_deref().unwrap_or_default()))
    }

    /// The error to show beside a field. One that is no other field's goes to `url`, the first.
    pub(super) fn error(&self, field: &str) -> Option<Sentence> {
        if !self.clashes.is_empty() {
            return self
                .clashes
                .iter()
                .find(|clash| clash.0 == field)
                .map(|clash| (&clash.1).into());
        }
        let Problem { cause, message } = self.problem.as_ref()?;
        let mentioned = INPUTS.iter().find_map(|input| {
            let (said, shown) = input.mention.filter(|mention| message.contains(mention.0))?;
            Some((input.name, message.replace(said, shown)))
        });
        let (at_fault, message) = match (cause, mentioned) {
            _ if message.starts_with("rule ") => ("rules", message.to_string()),
            _ if message.starts_with("`password`") => {
                ("password", message.replace("`password`", "the password"))
            }
            (Cause::InvalidCode | Cause::CodeTaken, _) => ("code", message.to_string()),
            (Cause::InvalidRequest, Some(mentioned)) => mentioned,
            _ => ("url", message.to_string()),
        };
        (at_fault == field).then(|| (&cause.because(message)).into())
    }
}
