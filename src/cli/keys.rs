//! `linklet key`.

use std::io::{self, IsTerminal};

use clap::Subcommand;
use clap::builder::NonEmptyStringValueParser;
use linklet::routes::wire;
use linklet::store::Role;

use super::columns::Column::Name;
use super::columns::Columns;
use super::control::{Control, change_each, decode, item_path};
use super::failure::Outcome;
use super::output::{Output, note};

/// Create, list, rotate and revoke API keys
#[derive(Subcommand)]
#[command(after_help = "Example:\n  linklet key create me --admin")]
pub enum Key {
    /// Create a key, and print it
    ///
    /// Only a hash is stored, so this is the one time that the key is shown.
    #[command(after_help = "Examples:
  linklet key create me --admin
  linklet key create reports --role viewer
  linklet key create newsletter --tier bulk")]
    Create {
        /// Shown as the owner of the key's links
        name: String,
        /// A viewer reads every link, a member manages its own, and an editor every one [default: member]
        #[arg(long, value_parser = Role::ALL.map(Role::name))]
        role: Option<String>,
        /// Let it manage every link, key and block: the same as --role admin
        #[arg(long, conflicts_with = "role")]
        admin: bool,
        /// Its limits, from the settings [default: standard; unlimited for an admin]
        #[arg(long)]
        tier: Option<String>,
    },
    /// List the keys, without their secrets
    #[command(after_help = "Example:\n  linklet key list")]
    List,
    /// Replace a key's secret, and print the new one
    ///
    /// The old secret stops working at once. The key keeps its links and its quota.
    #[command(after_help = "Example:\n  linklet key rotate newsletter")]
    Rotate {
        /// The key's name
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        name: String,
    },
    /// End keys for good
    ///
    /// Their links go on working; `linklet takedown --owner NAME` stops them.
    #[command(after_help = "Example:\n  linklet key revoke newsletter")]
    Revoke {
        /// The keys' names
        #[arg(required = true, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
        names: Vec<String>,
    },
}

impl Key {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        match self {
            Self::Create { name, role, admin, tier } => {
                let new = wire::NewKey { name, role, admin, tier };
                out.either(&control.send("POST", "/api/keys", &new)?, print_secret);
            }
            Self::List => out.either(&control.get("/api/keys")?, print_keys),
            Self::Rotate { name } => {
                let path = item_path("keys", &name) + "/rotate";
                out.either(&decode(control.request("POST", &path, b"")?)?, print_secret);
            }
            Self::Revoke { names } => change_each(&names, "Revoked", out, |name| {
                control.delete(&item_path("keys", name)).map(|()| name.into())
            })?,
        }
        Ok(())
    }
}

fn print_secret(out: &mut Output, key: &wire::Key) {
    out.line(key.key.as_deref().unwrap_or_default());
    if io::stdout().is_terminal() {
        note("Keep this key: it is not shown again. Send it as `Authorization: Bearer KEY`.");
    }
}

fn print_keys(out: &mut Output, wire::Keys { keys }: &wire::Keys) {
    if keys.is_empty() {
        note("There is no key yet. Make one with `linklet key create NAME --admin`.");
    }
    let rows =
        keys.iter().map(|key| [&key.name, &key.role, &key.tier, &key.created_at].map(String::from));
    Columns::new([Name("NAME"), Name("ROLE"), Name("TIER"), Name("CREATED")]).print(out, rows);
}
