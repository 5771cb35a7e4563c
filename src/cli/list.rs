//! `linklet list`.

use clap::Args;
use linklet::routes::wire;
use linklet::shortener::Cursor;
use serde_json::json;

use super::columns::Column::{Name, Number, Prose, Url};
use super::columns::Columns;
use super::control::{Control, ControlError};
use super::failure::Outcome;
use super::filter::FilterArguments;
use super::link_fields::{code_text, state_text};
use super::output::{Grouped, Output, counted, note, to_json};

/// Even of the longest links, a page takes only a few MiB.
const PAGE_LINKS_MAX: u64 = 250;

/// List or search links, newest first
#[derive(Args)]
#[command(after_help = "Examples:
  linklet list spring poster
  linklet list sho.rt/sale
  linklet list --tag ads --state active --all --json")]
pub struct List {
    #[command(flatten)]
    filter: FilterArguments,
    /// List at most this many
    #[arg(long, value_name = "COUNT", default_value_t = 50)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    limit: u64,
    /// List every link that matches
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on, or back, from an earlier list
    #[arg(long)]
    cursor: Option<String>,
    /// Print only how many links match
    #[arg(long, conflicts_with_all = ["limit", "all", "cursor"])]
    count: bool,
}

impl List {
    /// Prints each page as it comes, so that a million links take no more memory than a few.
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        self.filter.check_domain(|| control.domains())?;
        if self.count {
            let total = self.page(control, None, 1, true)?.paging.total.unwrap_or_default();
            out.either(&json!({"total": total}), |out, _| out.line(total));
            return Ok(());
        }
        let mut columns = Columns::new([
            Name("CODE"),
            Number("CLICKS"),
            Name("STATE"),
            Name("CREATED"),
            Prose("OWNER"),
            Url("URL"),
            Prose("TITLE"),
        ]);
        let limit = if self.all { u64::MAX } else { self.limit };
        let first = self.page(control, self.cursor.as_deref(), limit, !out.wants_json)?;
        let wire::Links { mut links, mut paging } = first;
        let mut listed = 0;
        loop {
            if out.wants_json {
                for (index, link) in (listed..).zip(&links) {
                    out.raw(if index == 0 { "{\"links\":[\n" } else { ",\n" });
                    out.json(link);
                }
            } else {
                columns.print(out, links.iter().map(row));
            }
            listed += links.len() as u64;
            let wants_more = listed < limit && !out.is_closed() && !self.goes_back();
            let Some(cursor) = paging.next_cursor.as_deref().filter(|_| wants_more) else { break };
            let page = self.page(control, Some(cursor), limit - listed, false)?;
            (links, paging.next_cursor) = (page.links, page.paging.next_cursor);
        }
        if out.wants_json {
            out.raw(if listed == 0 { "{\"links\":[" } else { "\n" });
            let paging = to_json(&paging).expect("it has only text and numbers");
            out.raw(format!("],{}\n", paging.trim_start_matches('{')));
        } else if !out.is_closed() {
            self.conclude(listed, paging);
        }
        Ok(())
    }

    /// The way back is one page at a time, since the newest of them must be printed first.
    fn goes_back(&self) -> bool {
        self.cursor.as_deref().and_then(Cursor::parse).is_some_and(Cursor::goes_back)
    }

    fn page(
        &self,
        control: &Control,
        cursor: Option<&str>,
        limit: u64,
        counts: bool,
    ) -> Result<wire::Links, ControlError> {
        let query = self.filter.query_with(&[
            ("limit", &limit.min(PAGE_LINKS_MAX).to_string()),
            ("cursor", cursor.unwrap_or_default()),
            ("count", &counts.to_string()),
        ]);
        control.get(&format!("/api/links?{query}"))
    }

    fn conclude(&self, listed: u64, paging: wire::Paging) {
        let wire::Paging { next_cursor, previous_cursor, total } = paging;
        let total = total.unwrap_or_default().max(listed);
        let links = counted(total as usize, "link");
        match total {
            0 if self.filter.to_filter().is_set() => note("No link matches."),
            0 => note("There is no link yet. Make one with `linklet add URL`."),
            _ if next_cursor.is_none() && previous_cursor.is_none() => {
                note(format_args!("{}.", counted(listed as usize, "link")));
            }
            _ => note(format_args!("{} of {links}.", Grouped(listed))),
        }
        if let Some(cursor) = previous_cursor {
            note(format_args!("For the ones before, use --cursor {cursor} instead."));
        }
        if let Some(cursor) = next_cursor {
            note(format_args!("For more, use --all, or --cursor {cursor} for the next ones."));
        }
    }
}

fn row(link: &wire::Link) -> [String; 7] {
    [
        code_text(&link.code, &link.domain),
        Grouped(link.clicks).to_string(),
        state_text(&link.state, link.flagged),
        link.created_at.chars().take("2031-03-14".len()).collect(),
        link.owner.clone().unwrap_or_default(),
        link.url.clone(),
        link.title.clone().unwrap_or_default(),
    ]
}
