//! `linklet ban` and `unban`.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use linklet::routes::wire;

use super::columns::Column::{Name, Prose};
use super::columns::Columns;
use super::control::{Control, change_each, item_path};
use super::failure::Outcome;
use super::output::{Output, note};

/// Keep addresses or ranges from shortening, editing, reporting and signing in, or list the bans
///
/// They can still follow links. An IPv6 address stands for its `ipv6_prefix`, by default a /64.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet ban 192.0.2.0/24 --for 7d --reason phishing
  linklet ban")]
pub struct Ban {
    /// Addresses or ranges; with none, the bans are listed
    #[arg(value_name = "RANGE")]
    ranges: Vec<String>,
    /// How long it lasts: 30m, 12h or 7d [default: for good]
    #[arg(long = "for", value_name = "DURATION", requires = "ranges", value_parser = duration)]
    life: Option<String>,
    /// A note, which only admins see
    #[arg(long, value_name = "TEXT", requires = "ranges")]
    reason: Option<String>,
}

/// Lift bans
#[derive(Args)]
#[command(after_help = "Example:\n  linklet unban 192.0.2.0/24")]
pub struct Unban {
    /// Addresses or ranges that `linklet ban` lists
    #[arg(required = true, value_name = "RANGE", value_parser = NonEmptyStringValueParser::new())]
    ranges: Vec<String>,
}

impl Ban {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        if !self.ranges.is_empty() {
            let wire::Bans { bans: earlier } = control.get("/api/bans")?;
            return change_each(&self.ranges, "Banned", out, |range| {
                let (reason, expires_in) = (self.reason.clone(), self.life.clone());
                let new =
                    wire::NewBan { range: range.into(), reason, expires_at: None, expires_in };
                let ban: wire::Ban = control.send("POST", "/api/bans", &new)?;
                if let Some(old) = earlier.iter().find(|old| old.range == ban.range) {
                    let (range, was, is) = (&ban.range, term(old), term(&ban));
                    note(format_args!("{range} was banned {was}, and is now banned {is}."));
                }
                Ok(ban.range)
            });
        }
        out.either(&control.get("/api/bans")?, |out, wire::Bans { bans }| {
            let rows = bans.iter().map(|ban| {
                let until = ban.expires_at.as_deref().unwrap_or("for good");
                [&ban.range, until, ban.reason.as_deref().unwrap_or_default()].map(String::from)
            });
            Columns::new([Name("RANGE"), Name("UNTIL"), Prose("REASON")]).print(out, rows);
            if bans.is_empty() {
                note("No address is banned.");
            }
        });
        Ok(())
    }
}

impl Unban {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        change_each(&self.ranges, "Unbanned", out, |range| {
            control.lift(&item_path("bans", range)).map(|()| range.into())
        })
    }
}

fn term(ban: &wire::Ban) -> String {
    ban.expires_at.as_ref().map_or("for good".into(), |end| format!("until {end}"))
}

/// Checked here too, so that a mistake names the flag and not the API's field.
fn duration(text: &str) -> Result<String, &'static str> {
    match humantime::parse_duration(text) {
        Ok(life) if life.as_secs() > 0 => Ok(text.into()),
        _ => Err("write a duration such as 30m, 12h or 7d"),
    }
}
