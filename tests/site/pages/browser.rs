//! As much of a browser as these tests need.

use serde_json::json;

use crate::support::{Client, Reply, Site};

pub const PLACE: &str = "https://example.com/place";

impl Site {
    pub fn browser(&self) -> Client {
        self.visitor().with("Accept", "text/html,application/xhtml+xml,*/*;q=0.8")
    }

    pub fn sign_in(&self, secret: &str) -> Reply {
        self.browser().submit("/admin/sign-in", &[("key", secret)])
    }

    /// A browser that holds the cookie which `reply` set.
    #[track_caller]
    pub fn browser_after(&self, reply: &Reply) -> Client {
        let cookie = reply.header("set-cookie").unwrap().split(';').next().unwrap();
        self.browser().with("Cookie", &format!("theme=dark; {cookie}"))
    }

    /// A browser signed in with a new key, and a program that holds the same key.
    pub fn member(&self, name: &str, admin: bool) -> (Client, Client) {
        let secret = self.secret(json!({"name": name, "admin": admin}));
        (self.browser_after(&self.sign_in(&secret)), self.holder_of(&secret))
    }
}

impl Client {
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.with("Content-Type", "application/x-www-form-urlencoded").send("POST", path, &body)
    }

    /// The page that a form leads to when it is accepted.
    #[track_caller]
    pub fn submit_and_follow(&self, path: &str, fields: &[(&str, &str)]) -> String {
        self.page(self.submit(path, fields).next())
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        self.get(path).html(200).to_owned()
    }

    pub fn is_signed_in(&self) -> bool {
        self.get("/admin/links").status == 200
    }
}

impl Reply {
    /// The page, once the status is as expected.
    #[track_caller]
    pub fn html(&self, status: u16) -> &str {
        assert_eq!(self.status, status, "{}", self.text());
        assert_eq!(self.header("content-type"), Some("text/html; charset=utf-8"));
        self.text()
    }

    /// Where a 303 leads.
    #[track_caller]
    pub fn next(&self) -> &str {
        assert_eq!(self.status, 303, "{}", self.text());
        self.header("location").unwrap()
    }
}

/// Each piece of `page` from a `start` to the next `end`.
pub fn between<'p>(page: &'p str, start: &str, end: &str) -> Vec<&'p str> {
    page.split(start).skip(1).map(|rest| rest.split_once(end).unwrap().0).collect()
}

/// The error beside a field.
#[track_caller]
pub fn error_of<'p>(page: &'p str, field: &str) -> &'p str {
    let errors = between(page, &format!("id=\"{field}-error\">"), "</p>");
    errors.first().unwrap_or_else(|| panic!("{field} has no error in {page}"))
}

#[track_caller]
pub fn assert_shows(page: &str, text: &str) {
    assert!(page.contains(text), "{text} is not in {page}");
}

/// A form as its page has it, to fill in and send.
#[derive(Clone)]
pub struct Form {
    pub action: String,
    fields: Vec<(String, String)>,
}

impl Client {
    /// The form that has `text` in it, on the page at `path`.
    #[track_caller]
    pub fn form(&self, path: &str, text: &str) -> Form {
        let form = Form::within(&self.page(path), text);
        if form.action.is_empty() { Form { action: path.into(), ..form } } else { form }
    }

    pub fn press(&self, form: &Form) -> Reply {
        let fields: Vec<_> = form.fields.iter().map(|(name, value)| (&**name, &**value)).collect();
        self.submit(&form.action, &fields)
    }
}

impl Form {
    #[track_caller]
    pub fn within(page: &str, text: &str) -> Self {
        let forms = between(page, "<form ", "</form>");
        let form = forms.into_iter().find(|form| form.contains(text)).expect(page);
        let inputs = between(form, "<input ", ">").into_iter();
        let sent =
            inputs.filter(|input| !input.contains("\"checkbox\"") || input.contains(" checked"));
        let fields = sent.filter_map(|input| {
            Some((attribute(input, "name")?, attribute(input, "value").unwrap_or_default()))
        });
        let action = attribute(form.split('>').next().unwrap(), "action").unwrap_or_default();
        Self { action, fields: fields.collect() }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut form = self.clone();
        form.fields.retain(|field| field.0 != name);
        form.and(name, value)
    }

    /// Beside any field of that name, as a button sends its own.
    pub fn and(mut self, name: &str, value: &str) -> Self {
        self.fields.push((name.into(), value.into()));
        self
    }

    pub fn value(&self, name: &str) -> &str {
        &self.fields.iter().find(|field| field.0 == name).unwrap().1
    }
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let tag = format!(" {tag}");
    let escaped = between(&tag, &format!(" {name}=\""), "\"").first()?.to_string();
    let entities =
        [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    let text = escaped.replace("&amp;", "&#38;");
    Some(entities.iter().fold(text, |text, (entity, sign)| text.replace(entity, sign)))
}
