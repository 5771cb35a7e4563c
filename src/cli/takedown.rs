//! `linklet takedown`.

use std::io::{self, IsTerminal};
use std::num::NonZeroU32;

use clap::{ArgGroup, Args};
use linklet::routes::wire;

use super::columns::Column::{Name, Number, Prose};
use super::columns::Columns;
use super::control::Control;
use super::failure::{Failure, Outcome};
use super::links::print_sweep;
use super::output::{Grouped, Output, counted, is_yes, note};

/// Block a link, an alert's links, a key's or a network's; or undo that
///
/// The links answer 410. By code or alert, other links to the same pages go too, and those pages
/// can't be shortened again.
#[derive(Args)]
#[command(group = ArgGroup::new("links").required(true))]
#[command(after_help = "Examples:
  linklet takedown --alert 3 --dry-run
  linklet takedown --code Xk7mPq2 --same-source
  linklet takedown --list
  linklet takedown --undo-id 12")]
pub struct Takedown {
    /// One link, by its code or short URL
    #[arg(long, group = "links", value_name = "LINK")]
    code: Option<String>,
    /// With --code: its domain, if it is not base_url's
    #[arg(long, value_name = "HOST", conflicts_with_all = ["owner", "alert", "undo_id", "list"])]
    domain: Option<String>,
    /// With --code: the links made without a key from that link's network in the last 30 days
    #[arg(long, conflicts_with_all = ["owner", "alert", "undo_id", "list"])]
    same_source: bool,
    /// Every link of the newest key with this name
    #[arg(long, group = "links", value_name = "NAME")]
    owner: Option<String>,
    /// With --owner: also those of revoked keys that had the name before
    #[arg(long, conflicts_with_all = ["code", "alert", "undo_id", "list"])]
    earlier_keys: bool,
    /// The links of this alert's campaign
    #[arg(long, group = "links", value_name = "ID")]
    alert: Option<NonZeroU32>,
    /// Restore exactly the links that this takedown took
    #[arg(long, group = "links", value_name = "ID")]
    undo_id: Option<NonZeroU32>,
    /// List the takedowns, newest first
    #[arg(long, group = "links", conflicts_with_all = ["delete", "undo", "dry_run"])]
    list: bool,
    /// Delete the links, which frees their room and can't be undone
    #[arg(long, conflicts_with_all = ["undo", "undo_id"])]
    delete: bool,
    /// Don't ask before deleting, even on a terminal
    #[arg(long)]
    yes: bool,
    /// List the links, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Restore the selected links, whichever takedown took them
    #[arg(long)]
    undo: bool,
}

impl Takedown {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        let Self {
            code,
            domain,
            same_source,
            owner,
            earlier_keys,
            alert,
            undo_id,
            list,
            delete,
            yes,
            dry_run,
            undo,
        } = self;
        if list {
            out.either(&control.get("/api/takedowns")?, print_list);
            return Ok(());
        }
        let code = code.map(|link| control.name_in(&link, domain.as_deref())).transpose()?;
        let asked = wire::Takedown {
            code,
            same_source,
            owner,
            earlier_keys,
            alert,
            undo_id,
            delete,
            undo,
            dry_run,
        };
        let send = |dry_run| -> Result<wire::Taken, _> {
            control.send("POST", "/api/takedowns", &wire::Takedown { dry_run, ..asked.clone() })
        };
        let (verb, past) = match (delete, undo || undo_id.is_some()) {
            (true, _) => ("delete", "Deleted"),
            (_, true) => ("restore", "Restored"),
            _ => ("take down", "Took down"),
        };
        let mut taken = send(true)?;
        if taken.edited_since_report {
            note(
                "That link was edited after it was reported. This keeps out the page that it leads to \
                 now, which may be innocent. `linklet takedown --owner NAME` keeps out no page.",
            );
        }
        if !dry_run {
            if taken.sweep.count > 0 {
                note(format_args!("About to {verb} {}.", counted(taken.sweep.count, "link")));
                if delete && !yes {
                    confirm()?;
                }
            }
            taken = send(false)?;
        }
        out.either(&taken, |out, taken| {
            print_sweep(out, &taken.sweep, verb, past);
            print_remarks(out, &asked, taken);
        });
        Ok(())
    }
}

/// A script is not asked.
fn confirm() -> Outcome {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(());
    }
    match is_yes("That can't be undone. Go on?") {
        true => Ok(()),
        false => Err(Failure::new("nothing was deleted")),
    }
}

fn print_remarks(out: &mut Output, asked: &wire::Takedown, taken: &wire::Taken) {
    if taken.twins > 0 {
        out.line(format_args!(
            "That includes {} to the same pages.",
            counted(taken.twins, "other link")
        ));
    }
    if taken.remaining > 0 {
        let links = counted(taken.remaining, "working link");
        out.line(match asked.owner {
            Some(_) => format!(
                "Left alone: {links} of earlier keys of that name. --earlier-keys adds them."
            ),
            None => format!(
                "Left alone: {links} of the same family, but by others or from another time. \
                 `linklet block DOMAIN` stops all of a domain's."
            ),
        });
    }
    if taken.already_down > 0 {
        let links = counted(taken.already_down, "link");
        out.line(format_args!("Down already, for as long as an earlier takedown stands: {links}."));
    }
    if taken.still_blocked > 0 {
        let links = counted(taken.still_blocked, "link");
        out.line(format_args!("Still blocked by their destination: {links}. See `linklet block`."));
    }
    match (taken.id, asked.undo_id) {
        (_, Some(_)) if taken.already_undone => out.line("That takedown was undone already."),
        (_, Some(_)) if taken.deleted => out.line(match taken.keeps_pages_out {
            true => "That takedown deleted its links, and they stay deleted. Undoing it only lets their pages be shortened again.",
            false => "That takedown deleted its links and kept no page out, so there is nothing to undo.",
        }),
        (Some(id), None) if !taken.deleted => out.line(format_args!("To undo it: linklet takedown --undo-id {id}")),
        (Some(id), None) if taken.keeps_pages_out => out.line(format_args!("To let their pages be shortened again: linklet takedown --undo-id {id}")),
        _ => {}
    }
}

fn print_list(out: &mut Output, wire::Takedowns { takedowns }: &wire::Takedowns) {
    let rows = takedowns.iter().map(|takedown| {
        let state = match (takedown.deleted, takedown.undone) {
            (true, true) => "deleted, undone",
            (true, false) => "deleted",
            (false, true) => "undone",
            (false, false) => "in force",
        };
        let (id, count) = (takedown.id.to_string(), Grouped(takedown.count).to_string());
        [&id, &takedown.at, &takedown.by, &count, state, &takedown.what].map(String::from)
    });
    let columns =
        [Number("ID"), Name("AT"), Name("BY"), Number("LINKS"), Name("STATE"), Prose("OF")];
    Columns::new(columns).print(out, rows);
    if takedowns.is_empty() {
        note("There is no takedown on record.");
    }
}
