//! `linklet top`, `alerts`, `reports`, `block`, `unblock` and `takedown`.

use std::num::NonZeroU32;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args};
use linklet::routes::wire;
use serde::{Deserialize, Serialize};

use super::columns::Column::{Name, Number, Prose, Url};
use super::columns::Columns;
use super::control::{Control, change_each, item_path};
use super::failure::Outcome;
use super::links::print_sweep;
use super::output::{Grouped, Output, counted, note};

/// List visitors' reports of abuse, or dismiss some
///
/// Taking a link down, or deleting it, also closes its report.
#[derive(Args)]
#[command(after_help = "Examples:\n  linklet reports\n  linklet reports --dismiss Xk7mPq2")]
pub struct Reports {
    /// Close the reports of these codes or short URLs, and leave the links alone
    #[arg(long, value_name = "LINK", num_args = 1..)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    dismiss: Vec<String>,
}

/// Block domains, or list the blocked ones
///
/// A blocked domain and its subdomains can't be shortened, and their links answer 410.
#[derive(Args)]
#[command(after_help = "Examples:\n  linklet block spam.example\n  linklet block")]
pub struct Block {
    /// Domains, or URLs on them; with none, the blocked domains are listed
    #[arg(value_name = "DOMAIN")]
    domains: Vec<String>,
}

/// Lift blocks, so that the domains' links work again
#[derive(Args)]
#[command(after_help = "Example:\n  linklet unblock spam.example")]
pub struct Unblock {
    /// Domains that `linklet block` lists
    #[arg(required = true, value_name = "DOMAIN", value_parser = NonEmptyStringValueParser::new())]
    domains: Vec<String>,
}

/// Block one link, a key's links, or an alert's
///
/// The links answer 410, and their destinations can't be shortened again.
#[derive(Args)]
#[command(group = ArgGroup::new("links").required(true))]
#[command(after_help = "Examples:
  linklet takedown --alert 3 --dry-run
  linklet takedown --code Xk7mPq2
  linklet takedown --owner newsletter --undo")]
pub struct Takedown {
    /// One link, by its code or short URL
    #[arg(long, group = "links", value_name = "LINK")]
    code: Option<String>,
    /// Every link of the key with this name
    #[arg(long, group = "links", value_name = "NAME")]
    owner: Option<String>,
    /// The links that this alert flagged, and that family's from just before
    #[arg(long, group = "links", value_name = "ID")]
    alert: Option<NonZeroU32>,
    /// List the links, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Lift the takedown
    #[arg(long)]
    undo: bool,
}

#[derive(Serialize, Deserialize)]
struct OpenReports {
    reports: Vec<wire::Report>,
}

pub fn top(control: &Control, out: &mut Output) -> Outcome {
    out.either(&control.get("/api/top-clients")?, |out, wire::TopClients { clients, networks }| {
        if clients.is_empty() {
            note("No client has been busy of late.");
        }
        print_busiest(out, "CLIENT", clients);
        if !networks.is_empty() {
            out.line("");
            print_busiest(out, "NETWORK", networks);
        }
    });
    Ok(())
}

fn print_busiest(out: &mut Output, heading: &'static str, list: &[wire::TopClient]) {
    let rows = list.iter().map(|busy| {
        let [requests, refused] = [busy.requests, busy.refused].map(Grouped);
        [busy.client.clone(), requests.to_string(), refused.to_string()]
    });
    Columns::new([Name(heading), Number("REQUESTS"), Number("REFUSED")]).print(out, rows);
}

pub fn alerts(control: &Control, out: &mut Output) -> Outcome {
    out.either(&control.get("/api/alerts")?, |out, wire::Alerts { alerts }| {
        for alert in alerts {
            out.line(format_args!("Alert {}: {}", alert.id, alert.description));
            out.fields(&[
                ("  Client", Some(alert.client.clone().unwrap_or("many".into()))),
                ("  Family", Some(format!("{} ({})", alert.family, alert.rule))),
                ("  Action", Some(alert.action.clone())),
                ("  Count", Some(Grouped(alert.count).to_string())),
                ("  When", Some(format!("{} to {}", alert.first_at, alert.last_at))),
            ]);
            out.line("");
        }
        note(match alerts.is_empty() {
            true => "There is no alert.",
            false => "`linklet takedown --alert ID --dry-run` lists an alert's links.",
        });
    });
    Ok(())
}

impl Reports {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        if !self.dismiss.is_empty() {
            return change_each(&self.dismiss, "Dismissed", out, |link| {
                let code = control.code_in(link)?;
                control.delete(&item_path("reports", &code)).map(|()| code)
            });
        }
        out.either(&control.get("/api/reports")?, |out, OpenReports { reports }| {
            let rows = reports.iter().map(|report| {
                let count = Grouped(report.count).to_string();
                [&report.code, &count, &report.last_at, &report.url, &report.reason]
                    .map(String::from)
            });
            let columns =
                [Name("CODE"), Number("REPORTS"), Name("LAST"), Url("URL"), Prose("REASON")];
            Columns::new(columns).print(out, rows);
            note(match reports.is_empty() {
                true => "There is no open report.",
                false => "Close one with `takedown --code CODE` or `reports --dismiss CODE`.",
            });
        });
        Ok(())
    }
}

impl Block {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        if !self.domains.is_empty() {
            return change_each(&self.domains, "Blocked", out, |domain| {
                let block = wire::Block { domain: domain.into() };
                Ok(control.send::<wire::Block>("POST", "/api/blocklist", &block)?.domain)
            });
        }
        out.either(&control.get::<wire::Blocklist>("/api/blocklist")?, |out, list| {
            for domain in &list.domains {
                out.line(domain);
            }
            if list.domains_in_files > 0 {
                let domains = counted(list.domains_in_files, "domain");
                note(format_args!("Not listed: {domains} in `blocklist_files`."));
            } else if list.domains.is_empty() {
                note("No domain is blocked.");
            }
        });
        Ok(())
    }
}

impl Unblock {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        change_each(&self.domains, "Unblocked", out, |domain| {
            control.delete(&item_path("blocklist", domain)).map(|()| domain.into())
        })
    }
}

impl Takedown {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        let Self { code, owner, alert, dry_run, undo } = self;
        let code = code.map(|link| control.code_in(&link)).transpose()?;
        let takedown = wire::Takedown { code, owner, alert, undo, dry_run, ..Default::default() };
        let (verb, past) = if undo { ("restore", "Restored") } else { ("take down", "Took down") };
        let sweep = control.send("POST", "/api/takedowns", &takedown)?;
        out.either(&sweep, |out, sweep| print_sweep(out, sweep, verb, past));
        Ok(())
    }
}
