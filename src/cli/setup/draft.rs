//! The settings file with HTTPS turned on, and all else as it was, comments included.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use linklet::config::{Settings, Source};
use rustix::fs::{Access, access};
use toml_edit::{DocumentMut, Item, TableLike, Value};

use crate::cli::failure::{Failure, Outcome};

pub struct Wishes<'a> {
    pub domain: &'a str,
    pub email: Option<&'a str>,
    pub public: bool,
}

pub struct Draft {
    /// Behind any symbolic link.
    path: PathBuf,
    old_text: String,
    text: String,
    pub settings: Settings,
}

impl Draft {
    pub fn new(source: &Source, old: &Settings, wishes: &Wishes) -> Outcome<Self> {
        let named = source.path().ok_or_else(|| {
            Failure::new("there is no /etc/linklet/linklet.toml; install the package first")
        })?;
        let path = named.canonicalize().map_err(|error| unwritable(named, &error))?;
        access(&path, Access::WRITE_OK).map_err(|error| unwritable(named, &error.into()))?;
        let old_text = fs::read_to_string(&path).map_err(|error| unwritable(named, &error))?;
        let text = edit(&old_text, old, wishes);
        Ok(Self { settings: source.load_text(&text)?, path, old_text, text })
    }

    pub fn has_changes(&self) -> bool {
        self.text != self.old_text
    }

    pub fn save(&self) -> Outcome {
        self.write(&self.text)
    }

    pub fn undo(&self) -> Outcome {
        self.write(&self.old_text)
    }

    fn write(&self, text: &str) -> Outcome {
        match self.has_changes() {
            true => replace(&self.path, text).map_err(|error| unwritable(&self.path, &error)),
            false => Ok(()),
        }
    }
}

/// `text` has been read as `old`.
fn edit(text: &str, old: &Settings, wishes: &Wishes) -> String {
    let mut document: DocumentMut = text.parse().expect("the settings were just read from it");
    let unchanged = document.to_string();
    let mut base_url = old.base_url.clone().filter(|url| url.host_str() == Some(wishes.domain));
    // A path, or a port, is the operator's choice.
    if let Some(url) = base_url.as_mut().filter(|url| url.scheme() != "https") {
        url.set_scheme("https").and(url.set_port(None)).expect("both schemes take a host");
    }
    if base_url.is_none() || base_url != old.base_url {
        let url = base_url.map_or(format!("https://{}", wishes.domain), Into::into);
        set(document.as_table_mut(), "base_url", url.trim_end_matches('/').into());
    }
    if wishes.public && old.public != Some(true) {
        set(document.as_table_mut(), "public", true.into());
    }
    if !document.get("https").is_some_and(Item::is_table_like) {
        // What ends the file would otherwise slip under the new heading.
        let mut table = toml_edit::Table::new();
        table
            .decor_mut()
            .set_prefix(format!("{}\n", document.trailing().as_str().unwrap_or_default()));
        document.set_trailing("");
        document["https"] = table.into();
    }
    let https = document["https"].as_table_like_mut().expect("it is one now");
    if old.https.listen.is_none() {
        set(https, "listen", "[::]:443".into());
        if old.https.http_listen.is_none() {
            set(https, "http_listen", "[::]:80".into());
        }
    }
    if let Some(email) = wishes.email.filter(|email| old.https.acme_email.as_deref() != Some(email))
    {
        set(https, "acme_email", email.into());
    }
    // Printing alone would change a file's line ends.
    Some(document.to_string()).filter(|edited| *edited != unchanged).unwrap_or(text.into())
}

/// A comment beside the old value stays.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(key, value.into()),
    }
}

/// Whole or not at all, with the same owner and mode: the file may hold secrets.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let (folder, old) = (path.parent().unwrap_or(path), path.metadata()?);
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(text.as_bytes())?;
    fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    File::open(folder)?.sync_all()
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    let advice = if error.kind() == ErrorKind::PermissionDenied { "; use sudo" } else { "" };
    Failure::new(format_args!("can't change {}: {error}{advice}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PORTS: &str = "listen = \"[::]:443\"\nhttp_listen = \"[::]:80\"\n";

    fn edited(text: &str, public: bool) -> String {
        let wishes = Wishes { domain: "sho.rt", email: None, public };
        edit(text, &Source::default().load_text(text).unwrap(), &wishes)
    }

    #[test]
    fn the_packages_file_keeps_every_line_in_order_and_a_second_run_changes_nothing() {
        let original = include_str!("../../../systemd/linklet.toml");
        let once = edited(original, false);
        let without_url = once.replacen("\nbase_url = \"https://sho.rt\"\n", "\n", 1);
        assert_eq!(without_url, format!("{original}\n[https]\n{PORTS}"));
        assert_eq!(edited(&once, false), once);
        let from_notepad = format!("\u{feff}{}", once.replace('\n', "\r\n"));
        assert_eq!(edited(&from_notepad, false), from_notepad);
    }

    #[test]
    fn what_the_operator_chose_stays() {
        let text = "base_url = 'http://sho.rt/s' # ours\npublic = false\n\n[https]\n\
                    acme_email = 'a@b.example'\n\n[limits.other]\nper_second = 5\n";
        let expected = text
            .replace("'http://sho.rt/s'", "\"https://sho.rt/s\"")
            .replace("false", "true")
            .replace("example'\n", &format!("example'\n{PORTS}"));
        assert_eq!(edited(text, true), expected);
    }

    #[test]
    fn the_table_may_have_been_written_in_any_of_tomls_ways() {
        for text in ["", "https.acme_email = 'a@b.example'", "https = {}", "[notify]\n# end"] {
            let settings = Source::default().load_text(&edited(text, false)).unwrap();
            assert_eq!(settings.https.listen, "[::]:443".parse().ok(), "{text}");
            assert_eq!(settings.base_url, "https://sho.rt".parse().ok(), "{text}");
        }
    }
}
