//! `linklet top`, `alerts`, `reports`, `block` and `unblock`.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use linklet::routes::wire;
use serde::{Deserialize, Serialize};

use super::columns::Column::{Name, Number};
use super::columns::Columns;
use super::control::{Control, change_each, item_path};
use super::failure::Outcome;
use super::link_fields::code_text;
use super::output::{Grouped, Output, counted, note};

/// List the campaigns and floods that were seen, or dismiss some
#[derive(Args)]
#[command(after_help = "Examples:\n  linklet alerts\n  linklet alerts --dismiss 3")]
pub struct Alerts {
    /// Mark these alerts as dealt with, and leave their links alone
    #[arg(long, value_name = "ID", num_args = 1..)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    dismiss: Vec<String>,
}

/// List visitors' reports of abuse, or dismiss some
///
/// Taking a link down also closes its report. Editing or deleting it does not.
#[derive(Args)]
#[command(after_help = "Examples:\n  linklet reports\n  linklet reports --dismiss Xk7mPq2")]
pub struct Reports {
    /// Close the reports of these codes or short URLs, and leave the links alone
    #[arg(long, value_name = "LINK", num_args = 1..)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    dismiss: Vec<String>,
    /// The code's domain, if it is not base_url's
    #[arg(long, value_name = "HOST", requires = "dismiss")]
    domain: Option<String>,
}

/// Block domains, or list the blocked ones
///
/// A blocked domain and its subdomains can't be shortened, and their links answer 410. To keep a
/// client's address out, use `linklet ban`.
#[derive(Args)]
#[command(after_help = "Examples:\n  linklet block spam.example\n  linklet block")]
pub struct Block {
    /// Domains, or URLs on them; with none, the blocked domains are listed
    #[arg(value_name = "DOMAIN")]
    domains: Vec<String>,
    /// Count the links that would stop, and change nothing
    #[arg(long, requires = "domains")]
    dry_run: bool,
}

/// Lift blocks, so that the domains' links work again
#[derive(Args)]
#[command(after_help = "Example:\n  linklet unblock spam.example")]
pub struct Unblock {
    /// Domains that `linklet block` lists
    #[arg(required = true, value_name = "DOMAIN", value_parser = NonEmptyStringValueParser::new())]
    domains: Vec<String>,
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
        if clients.iter().any(|client| client.banned == Some(false) && client.refused > 0) {
            note("`linklet ban RANGE` keeps an address or a network from shortening.");
        }
    });
    Ok(())
}

fn print_busiest(out: &mut Output, heading: &'static str, list: &[wire::TopClient]) {
    let rows = list.iter().map(|busy| {
        let [requests, refused] = [busy.requests, busy.refused].map(Grouped);
        let mark = if busy.banned == Some(true) { " (banned)" } else { "" };
        [format!("{}{mark}", busy.client), requests.to_string(), refused.to_string()]
    });
    Columns::new([Name(heading), Number("REQUESTS"), Number("REFUSED")]).print(out, rows);
}

impl Alerts {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        if !self.dismiss.is_empty() {
            return change_each(&self.dismiss, "Dismissed", out, |id| {
                control.delete(&item_path("alerts", id)).map(|()| id.into())
            });
        }
        out.either(&control.get("/api/alerts")?, |out, wire::Alerts { alerts }| {
            for alert in alerts {
                print_alert(out, alert);
            }
            note(match alerts.is_empty() {
                true => "There is no alert.",
                false => "`linklet takedown --alert ID --dry-run` lists an alert's links, and `linklet alerts --dismiss ID` closes it.",
            });
        });
        Ok(())
    }
}

fn print_alert(out: &mut Output, alert: &wire::Alert) {
    let mark = if alert.dismissed { " (dismissed)" } else { "" };
    let ban = format!("linklet ban {}", alert.ranges.join(" "));
    out.line(format_args!("Alert {}{mark}: {}", alert.id, alert.description));
    out.fields(&[
        ("  Client", Some(alert.client.clone().unwrap_or("many".into()))),
        ("  Family", Some(format!("{} ({})", alert.family, alert.rule))),
        ("  Action", Some(alert.action.clone())),
        ("  Count", Some(Grouped(alert.count).to_string())),
        ("  When", Some(format!("{} to {}", alert.first_at, alert.last_at))),
        ("  To ban", Some(ban).filter(|_| !alert.ranges.is_empty())),
    ]);
    out.line("");
}

impl Reports {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        if !self.dismiss.is_empty() {
            return change_each(&self.dismiss, "Dismissed", out, |link| {
                let code = control.name_in(link, self.domain.as_deref())?;
                control.delete(&item_path("reports", &code)).map(|()| code)
            });
        }
        out.either(&control.get("/api/reports")?, |out, OpenReports { reports }| {
            for report in reports {
                print_report(out, report);
            }
            note(match reports.is_empty() {
                true => "There is no open report.",
                false => "Close one with `takedown --code CODE` or `reports --dismiss CODE`.",
            });
        });
        Ok(())
    }
}

fn print_report(out: &mut Output, report: &wire::Report) {
    let count = counted(report.count as usize, "report");
    out.line(format_args!(
        "{} ({}): {count}, the last at {}",
        code_text(&report.code, &report.domain),
        report.state,
        report.last_at
    ));
    let mut fields = vec![("  Led to", Some(report.url.clone()))];
    fields.extend(report.other_urls.iter().map(|url| ("  Then to", Some(url.clone()))));
    fields.extend(report.rule_urls.iter().map(|url| ("  By a rule", Some(url.clone()))));
    fields.push(("  Now to", report.current_url.clone()));
    fields.extend(report.reasons.iter().map(|reason| ("  Reason", Some(reason.clone()))));
    out.fields(&fields);
    out.line("");
}

impl Block {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        let block = |domain: &str, dry_run| -> Result<wire::Blocked, _> {
            control.send("POST", "/api/blocklist", &wire::Block { domain: domain.into(), dry_run })
        };
        let stopped = |blocked: &wire::Blocked| counted(blocked.links.unwrap_or(0), "working link");
        if self.dry_run {
            let counts: Result<Vec<_>, _> =
                self.domains.iter().map(|domain| block(domain, true)).collect();
            out.either(&counts?, |out, counts| {
                for count in counts {
                    out.line(format_args!(
                        "Blocking {} would stop {}.",
                        count.domain,
                        stopped(count)
                    ));
                }
            });
            return Ok(());
        }
        if !self.domains.is_empty() {
            return change_each(&self.domains, "Blocked", out, |domain| {
                let count = block(domain, true)?;
                note(format_args!("Blocking {} stops {}.", count.domain, stopped(&count)));
                count.message.inspect(|message| note(format_args!("Note that {message}.")));
                Ok(block(domain, false)?.domain)
            });
        }
        out.either(&control.get::<wire::Blocklist>("/api/blocklist")?, |out, list| {
            for domain in &list.domains {
                out.line(domain);
            }
            if list.domains_in_files + list.pages_in_files > 0 {
                let domains = counted(list.domains_in_files, "domain");
                let pages = counted(list.pages_in_files, "page");
                note(format_args!("Not listed: {domains} and {pages} in `blocklist_files`."));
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
            control.lift(&item_path("blocklist", domain)).map(|()| domain.into())
        })
    }
}
