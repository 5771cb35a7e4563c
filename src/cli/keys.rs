//! `linklet key`.

use std::io::{self, IsTerminal};

use clap::Subcommand;
use clap::builder::NonEmptyStringValueParser;
use linklet::routes::wire;
use linklet::store::Role;
use serde_json::json;

use super::columns::Column::Name;
use super::columns::Columns;
use super::control::{Control, change_each, decode, item_path};
use super::failure::Outcome;
use super::links::print_sweep;
use super::output::{Output, counted, note};

/// Create, list, rotate and revoke API keys, and give their links away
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
        /// Let it make, see and change links only on this domain; repeat the flag for more
        #[arg(
            long = "domain",
            value_name = "HOST",
            value_delimiter = ',',
            conflicts_with = "admin"
        )]
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        domains: Option<Vec<String>>,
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
    /// Give all links of a key or a person to another owner
    ///
    /// That includes the links of revoked keys of that name. `linklet edit --owner` gives one.
    #[command(after_help = "Example:\n  linklet key give ada bob --dry-run")]
    Give {
        /// Whose links
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        from: String,
        /// A key, or a person who has signed in
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        to: String,
        /// List the links, and change nothing
        #[arg(long)]
        dry_run: bool,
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
            Self::Create { name, role, admin, domains, tier } => {
                let new = json!({"name": name, "role": role, "admin": admin, "domains": domains, "tier": tier});
                out.either(&control.send("POST", "/api/keys", &new)?, print_secret);
            }
            Self::List => out.either(&control.get("/api/keys")?, print_keys),
            Self::Rotate { name } => {
                let path = item_path("keys", &name) + "/rotate";
                out.either(&decode(control.request("POST", &path, b"")?)?, print_secret);
            }
            Self::Give { from, to, dry_run } => {
                let path = item_path("keys", &from) + "/give";
                let send = |dry_run| -> Outcome<wire::Sweep> {
                    Ok(control.send("POST", &path, &wire::Gift { to: to.clone(), dry_run })?)
                };
                let mut given = send(true)?;
                if !dry_run && given.count > 0 {
                    note(format_args!("About to give {} to {to}.", counted(given.count, "link")));
                }
                if !dry_run {
                    given = send(false)?;
                }
                out.either(&given, |out, given| print_sweep(out, given, "give", "Gave"));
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
    let rows = keys.iter().map(|key| {
        let domains = match key.domains.as_deref() {
            None => "all".into(),
            Some([]) => "none left".into(),
            Some(hosts) => hosts.join(","),
        };
        [&key.name, &key.role, &key.tier, &key.created_at, &domains].map(String::from)
    });
    let columns = [Name("NAME"), Name("ROLE"), Name("TIER"), Name("CREATED"), Name("DOMAINS")];
    Columns::new(columns).print(out, rows);
}
