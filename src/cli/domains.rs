//! `linklet domain`.

use clap::Subcommand;
use clap::builder::NonEmptyStringValueParser;
use linklet::link::Host;
use linklet::routes::wire;
use serde_json::{Map, Value, json};

use super::columns::Column::{Name, Number, Url};
use super::columns::Columns;
use super::control::{Control, ControlError, change_each, item_path};
use super::failure::{Failure, Outcome};
use super::output::{Grouped, Output, counted, note};

/// Add, list, edit and remove domains beside base_url's
#[derive(Subcommand)]
#[command(after_help = "Example:\n  linklet domain add go.example")]
pub enum Domain {
    /// Add a domain, which has codes of its own
    #[command(after_help = "Examples:
  linklet domain add go.example --root-url https://example.com
  linklet add https://example.com/sale --code sale --domain go.example")]
    Add {
        /// Its name, whose DNS records point at this server
        host: String,
        /// Where its bare address leads [default: a 404]
        #[arg(long, value_name = "URL")]
        root_url: Option<String>,
        /// Where an unknown code leads [default: a 404]
        #[arg(long, value_name = "URL")]
        not_found: Option<String>,
    },
    /// List the added domains
    #[command(after_help = "Example:\n  linklet domain list")]
    List,
    /// Change where a domain's bare address and unknown codes lead
    #[command(after_help = "Example:\n  linklet domain edit go.example --not-found ''")]
    Edit {
        /// Its name
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        host: String,
        /// Where its bare address leads; empty for a 404
        #[arg(long, value_name = "URL")]
        root_url: Option<String>,
        /// Where an unknown code leads; empty for a 404
        #[arg(long, value_name = "URL")]
        not_found: Option<String>,
    },
    /// Remove domains that have no links
    #[command(after_help = "Example:\n  linklet domain rm go.example")]
    Rm {
        /// Their names
        #[arg(required = true, value_name = "HOST", value_parser = NonEmptyStringValueParser::new())]
        hosts: Vec<String>,
        /// Delete their links too, which can't be undone
        #[arg(long)]
        delete_links: bool,
    },
}

impl Domain {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        match self {
            Self::Add { host, root_url, not_found } => {
                let new = wire::NewDomain { host, root_url, not_found };
                out.either(&control.send("POST", "/api/domains", &new)?, |out, it: &wire::Domain| {
                    out.line(format_args!("Added {}", it.host));
                    note("Its DNS records must lead to this server. A proxy in front must pass `Host` on.");
                    note("With HTTPS on, `linklet status` shows how its certificate is doing.");
                });
            }
            Self::List => {
                out.either(&control.get("/api/domains")?, |out, wire::Domains { domains }| {
                    print_domains(out, domains);
                    if domains.is_empty() {
                        note("No domain has been added. Add one with `linklet domain add HOST`.");
                    }
                })
            }
            Self::Edit { host, root_url, not_found } => {
                let fields = [("root_url", root_url), ("not_found", not_found)].into_iter();
                let body: Map<String, Value> =
                    fields.filter_map(|(name, url)| Some((name.into(), json!(url?)))).collect();
                if body.is_empty() {
                    return Err(Failure::usage("give --root-url or --not-found"));
                }
                let edited = control.send("PATCH", &item_path("domains", &host), &body)?;
                out.either(&edited, |out, domain| print_domains(out, std::slice::from_ref(domain)));
            }
            Self::Rm { hosts, delete_links } => {
                change_each(&hosts, "Removed", out, |host| remove(control, host, delete_links))?;
            }
        }
        Ok(())
    }
}

fn remove(control: &Control, text: &str, deletes_links: bool) -> Result<String, ControlError> {
    let host = Host::parse(text).map_or(text.into(), |host| host.to_string());
    let wire::Domains { domains } = control.get("/api/domains")?;
    if let Some(domain) = domains.iter().find(|domain| domain.host == host && domain.links > 0) {
        let links = counted(domain.links, "link");
        if !deletes_links {
            return Err(ControlError::Refused(format!(
                "it still has {links}, which `linklet list --domain {host}` shows; --delete-links \
                 deletes them with it"
            )));
        }
        note(format_args!("About to delete {links} on {host}."));
    }
    let wire::Keys { keys } = control.get("/api/keys")?;
    control.delete(&format!("{}?delete_links={deletes_links}", item_path("domains", &host)))?;
    for key in keys.iter().filter(|key| key.domains.as_ref().is_some_and(|it| it.contains(&host))) {
        note(format_args!("The key {} has lost {host}, even if that is added again.", key.name));
    }
    Ok(host)
}

fn print_domains(out: &mut Output, domains: &[wire::Domain]) {
    let rows = domains.iter().map(|domain| {
        let [root, not_found] =
            [&domain.root_url, &domain.not_found].map(|url| url.clone().unwrap_or("404".into()));
        [domain.host.clone(), Grouped(domain.links).to_string(), root, not_found]
    });
    Columns::new([Name("HOST"), Number("LINKS"), Url("ROOT"), Url("NOT FOUND")]).print(out, rows);
}
