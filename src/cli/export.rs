//! `linklet export`.

use std::io;
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use linklet::config::{MemoryPlan, Settings};
use linklet::shortener::{Caller, Shortener, StartError, Surroundings, SystemClock, secret};
use linklet::store::OpenError;
use linklet::transfer::Format;

use super::control::{Control, ControlError};
use super::failure::{Failure, Outcome};
use super::output::Output;

/// Write every link to standard output, oldest first
///
/// It works whether the server is running or stopped. Keys, blocks and click history are not in
/// an export; `linklet backup` keeps those too.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet export > links.jsonl
  linklet export --format csv > links.csv")]
pub struct Export {
    /// JSON Lines, or CSV for a spreadsheet
    #[arg(long, default_value = "jsonl", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["jsonl", "csv"]).try_map(|name| name.parse::<Format>()))]
    format: Format,
}

impl Export {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        let path = format!("/api/export?format={}", self.format.name());
        let copied = match Control::of(settings).request("GET", &path, b"") {
            Ok(mut links) => io::copy(&mut links, out).map(drop),
            Err(ControlError::NotRunning(_)) => {
                open_stopped(settings)?.export(&Caller::Operator, self.format, out)
            }
            Err(error) => return Err(error.into()),
        };
        match copied {
            Err(error) if !out.is_closed() => Err(Failure::new(format_args!(
                "the export is incomplete: {error}; the server stopped, or its output was left \
                 unread too long. Export again, to a file"
            ))),
            _ => Ok(()),
        }
    }
}

fn open_stopped(settings: &Settings) -> Outcome<Arc<Shortener>> {
    let open = |plan| {
        let surroundings = Surroundings {
            base_url: settings.base_url_at(&settings.listen),
            clock: Arc::new(SystemClock::default()),
            seed: secret(),
            progress: Box::new(|| ()),
        };
        Shortener::open_stopped(settings, plan, surroundings)
    };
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
