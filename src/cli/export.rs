//! `linklet export`.

use std::io::Read;
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use linklet::config::{MemoryPlan, Settings};
use linklet::link::LinkId;
use linklet::shortener::{Caller, Shortener, StartError, Surroundings};
use linklet::store::OpenError;
use linklet::transfer::Format;

use super::control::{Control, ControlError};
use super::failure::{Failure, Outcome};
use super::filter::FilterArguments;
use super::output::Output;

/// Write links to standard output, in the order in which they were stored
///
/// It works whether the server is running or stopped. Keys, blocks and click history are not in
/// an export; `linklet backup` keeps those too.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet export > links.jsonl
  linklet export --tag ads --format csv > ads.csv")]
pub struct Export {
    /// JSON Lines, or CSV for a spreadsheet
    #[arg(long, default_value = "jsonl", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["jsonl", "csv"]).try_map(|name| name.parse::<Format>()))]
    format: Format,
    #[command(flatten)]
    filter: FilterArguments,
}

impl Export {
    /// Each piece is read whole before it is printed, so that a pause in the output holds nothing
    /// in the server.
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        let control = Control::of(settings);
        let checked = self.filter.check_domain(|| control.domains());
        let mut next = match checked.and_then(|()| self.print_piece(&control, "0", out)) {
            Err(ControlError::NotRunning(_)) => return self.run_stopped(settings, out),
            first => first?,
        };
        while let Some(cursor) = next.filter(|_| !out.is_closed()) {
            next = self
                .print_piece(&control, &cursor, out)
                .map_err(|error| Failure::new(format_args!("the export is incomplete: {error}")))?;
        }
        Ok(())
    }

    /// Gives the next piece's cursor.
    fn print_piece(
        &self,
        control: &Control,
        cursor: &str,
        out: &mut Output,
    ) -> Result<Option<String>, ControlError> {
        let query = self.filter.query_with(&[("format", self.format.name()), ("cursor", cursor)]);
        let path = format!("/api/export?{query}");
        let (mut reply, mut piece) = (control.request("GET", &path, b"")?, Vec::new());
        reply.read_to_end(&mut piece)?;
        let next = reply.next_cursor.take();
        drop(reply);
        out.raw(piece);
        Ok(next)
    }

    fn run_stopped(&self, settings: &Settings, out: &mut Output) -> Outcome {
        let shortener = open_stopped(settings)?;
        // The links are in memory now, so a server may start while the output pauses.
        shortener.close().map_err(Failure::new)?;
        self.filter.check_domain(|| Ok(shortener.domains()))?;
        let (filter, mut next) = (self.filter.to_filter(), Some(LinkId(0)));
        while let Some(from) = next.filter(|_| !out.is_closed()) {
            let piece;
            (piece, next) = shortener.export_piece(&Caller::Operator, &filter, self.format, from);
            out.raw(piece);
        }
        Ok(())
    }
}

fn open_stopped(settings: &Settings) -> Outcome<Arc<Shortener>> {
    let open = |plan| Shortener::open_stopped(settings, plan, Surroundings::of_command(settings));
    let plan = MemoryPlan::new(settings)?;
    match open(plan.clone()) {
        // The server may have had its `memory` from a flag.
        Err(StartError::Store(OpenError::TooSmall { table_bytes_needed })) => {
            open(MemoryPlan { table_bytes: table_bytes_needed, ..plan })
        }
        opened => opened,
    }
    .map_err(Failure::new)
}
