//! `linklet add`, `show`, `edit`, `rm` and `prune`.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use linklet::routes::wire;
use linklet::shortener::OTHER;
use serde::Serialize;

use super::columns::Column::{Name, Number, Prose, Url};
use super::columns::Columns;
use super::control::{Control, change_each, item_path};
use super::failure::{Failure, Outcome};
use super::link_fields::{LinkFields, Optional, code_text, print_link};
use super::output::{Grouped, Output, counted, note};

const SHOWN_DAYS_MAX: usize = 14;

/// Shorten a URL, and print the short one
#[derive(Args)]
#[command(after_help = "Examples:
  linklet add https://example.com/a/long/address
  linklet add https://example.com/sale --code sale --tag ads --expires-in 7d")]
pub struct Add {
    /// The destination
    url: String,
    /// An added domain [default: base_url's]
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    #[command(flatten)]
    fields: LinkFields,
}

/// Show a link and its clicks
#[derive(Args)]
#[command(after_help = "Examples:\n  linklet show sale\n  linklet show https://sho.rt/sale --json")]
pub struct Show {
    /// A code or a short URL
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    link: String,
    /// The code's domain, if it is not base_url's
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
}

/// Change or clear a link's fields
///
/// Fields that are not named stay as they are. The tags given replace all of the link's tags.
/// After a change of code or domain, the old short URL no longer works.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet edit sale --url https://example.com/summer
  linklet edit sale --clear expiry,tags")]
pub struct Edit {
    /// A code or a short URL
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    link: String,
    /// The code's domain, if it is not base_url's
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    /// Another domain to move it to, which may be base_url's
    #[arg(long, value_name = "HOST")]
    move_to: Option<String>,
    /// A new destination
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    fields: LinkFields,
    /// Fields to clear, with commas between
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    clear: Vec<Optional>,
}

/// Delete links, which frees their codes
#[derive(Args)]
#[command(after_help = "Example:\n  linklet rm sale https://sho.rt/Xk7mPq2")]
pub struct Remove {
    /// Codes or short URLs
    #[arg(required = true, value_name = "LINK", value_parser = NonEmptyStringValueParser::new())]
    links: Vec<String>,
    /// The code's domain, if it is not base_url's
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
}

/// Delete expired and exhausted links
#[derive(Args)]
#[command(after_help = "Example:\n  linklet prune --dry-run")]
pub struct Prune {
    /// List them, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    link: wire::Link,
    stats: wire::Stats,
}

impl Add {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        let body = self.fields.body(Some(self.url), self.domain, &[])?;
        let link: wire::Link = control.send("POST", "/api/shorten", &body)?;
        out.either(&link, |out, link| out.line(&link.short_url));
        Ok(())
    }
}

impl Show {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        let path = item_path("links", &control.name_in(&self.link, self.domain.as_deref())?);
        let shown = Shown { link: control.get(&path)?, stats: control.get(&(path + "/stats"))? };
        out.either(&shown, |out, Shown { link, stats }| {
            print_link(out, link);
            print_stats(out, stats);
        });
        super::statistics::warn_of_gaps(&shown.stats.gaps);
        Ok(())
    }
}

impl Edit {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        let body = self.fields.body(self.url, self.move_to, &self.clear)?;
        if body.is_empty() {
            return Err(Failure::usage("name a field to change; `linklet help edit` lists them"));
        }
        let path = item_path("links", &control.name_in(&self.link, self.domain.as_deref())?);
        out.either(&control.send("PATCH", &path, &body)?, print_link);
        Ok(())
    }
}

impl Remove {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        change_each(&self.links, "Deleted", out, |link| {
            let code = control.name_in(link, self.domain.as_deref())?;
            control.delete(&item_path("links", &code)).map(|()| code)
        })
    }
}

impl Prune {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        let prune = |dry_run| control.send("POST", "/api/prune", &wire::Prune { dry_run });
        let mut sweep: wire::Sweep = prune(true)?;
        if !self.dry_run {
            if sweep.count > 0 {
                note(format_args!("About to delete {}.", counted(sweep.count, "link")));
            }
            sweep = prune(false)?;
        }
        out.either(&sweep, |out, sweep| print_sweep(out, sweep, "delete", "Deleted"));
        Ok(())
    }
}

/// What a prune or a takedown changed, or would.
pub fn print_sweep(out: &mut Output, sweep: &wire::Sweep, verb: &str, past: &str) {
    let rows =
        sweep.links.iter().map(|link| [code_text(&link.code, &link.domain), link.url.clone()]);
    Columns::new([Name("CODE"), Url("URL")]).print(out, rows);
    if sweep.count > sweep.links.len() {
        out.line(format_args!("and {} more", Grouped(sweep.count - sweep.links.len())));
    }
    let links = counted(sweep.count, "link");
    out.line(match sweep.dry_run {
        true => format!("Would {verb} {links}. Nothing was changed."),
        false => format!("{past} {links}."),
    });
}

fn print_stats(out: &mut Output, stats: &wire::Stats) {
    let clicked: Vec<_> = stats.days.iter().filter(|day| day.clicks > 0).collect();
    if !clicked.is_empty() {
        out.line("");
        let latest = &clicked[clicked.len().saturating_sub(SHOWN_DAYS_MAX)..];
        let rows = latest.iter().map(|day| [day.date.clone(), Grouped(day.clicks).to_string()]);
        Columns::new([Name("DAY"), Number("CLICKS")]).print(out, rows);
    }
    if !stats.referrers.is_empty() || stats.bot_clicks > 0 {
        out.line("");
        let rows = stats.referrers.iter();
        let other = Some((OTHER, stats.other_referrers_clicks)).filter(|other| other.1 > 0);
        let rows = rows.map(|from| (from.host.as_str(), from.clicks)).chain(other);
        let rows = rows.map(|(host, clicks)| [host.into(), Grouped(clicks).to_string()]);
        Columns::new([Prose("REFERRER"), Number("CLICKS")]).print(out, rows);
        out.line(format_args!(
            "Visits by bots: {}. Referrers and bots count from {}.",
            Grouped(stats.bot_clicks),
            stats.referrers_since
        ));
    }
}
