//! `linklet import`: a file's rows, a batch at a time, into the running server.

mod batch;
mod forecast;
mod ledger;
mod report;

use std::path::{Path, PathBuf};

use clap::Args;
use linklet::config::Settings;
use linklet::routes::wire;
use linklet::transfer::{DateOrder, Encoding, Options, Outcome as Read, Reader, Record};

use self::batch::Batch;
use self::forecast::Forecast;
use self::report::{Kind, Report, Stop};
use super::control::Control;
use super::failure::{Failure, Outcome};
use super::output::Output;

/// Import links from a file, whichever shortener it came from
///
/// It recognises exports of linklet, YOURLS, Shlink, Kutt, Chhoto URL, Dub and Bitly, and plain
/// lists of URLs. Importing a file twice changes nothing. Each row that is left out is reported
/// with its line and cause; the others go in, and the exit status is 1.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet import links.csv --dry-run
  linklet import links.csv --encoding windows-1252 --date-order dmy")]
pub struct Import {
    /// The file, or - for standard input
    file: PathBuf,
    /// Report what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The file's encoding, such as windows-1252 [default: its byte-order mark's, else UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// How to read 03/04/2026 where the file doesn't settle it: dmy or mdy
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
}

/// An import under way.
struct Importer<'o> {
    control: Control,
    batch: Batch,
    /// Only in a dry run.
    forecast: Option<Forecast>,
    report: Report<'o>,
}

impl Import {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        let path = if self.file == Path::new("-") { Path::new("/dev/stdin") } else { &self.file };
        let options = Options { encoding: self.encoding, date_order: self.date_order };
        let mut reader = Reader::open(path, options)
            .map_err(|error| Failure::new(format_args!("{}: {error}", self.file.display())))?;
        let control = Control::of(settings);
        let server: wire::Status = control.get("/api/status")?;
        let forecast = self.dry_run.then(|| Forecast::new(settings, &server, control.domains()?));
        let mut importer = Importer {
            control,
            batch: Batch::default(),
            forecast: forecast.transpose()?,
            report: Report::start(out, &reader, self.dry_run),
        };
        let stop = importer.take_all(&mut reader).err();
        let Importer { forecast, report, .. } = importer;
        let mut notes = reader.notes();
        notes.extend(forecast.and_then(|forecast| forecast.warning_of_room(report.imported())));
        Failure::unless(report.close(notes, stop))
    }
}

impl Importer<'_> {
    fn take_all(&mut self, reader: &mut Reader) -> Result<(), Stop> {
        while let Some(record) = reader.next() {
            match record {
                Ok(record) => self.take(record)?,
                // The rows before the fault still go in.
                Err(error) => return self.send().and(Err(Stop::anywhere(error))),
            }
            self.report.advance(reader);
            if self.report.is_backed_up() {
                self.send()?;
            }
        }
        self.send()
    }

    fn take(&mut self, Record { line, outcome }: Record) -> Result<(), Stop> {
        match outcome {
            Read::Skipped(cause) => self.report.remark(line, Kind::Skipped, cause),
            Read::Refused(cause) => self.report.remark(line, Kind::Refused, cause),
            Read::Links { rows, remarks } => {
                for row in rows {
                    let Some(item) = batch::Item::new(line, row) else {
                        self.report.remark(line, Kind::Refused, "the row is too long".into());
                        continue;
                    };
                    if !self.batch.has_room_for(&item) {
                        self.send()?;
                    }
                    self.batch.push(item);
                }
                for text in remarks {
                    self.report.remark(line, Kind::Note, text);
                }
            }
        }
        Ok(())
    }

    /// Sends the batch, and reports on every line so far.
    fn send(&mut self) -> Result<(), Stop> {
        let batch = std::mem::take(&mut self.batch);
        if let Some(first) = batch.items().first() {
            let answer = match &mut self.forecast {
                Some(forecast) => forecast.answer(&batch, &self.control),
                None => batch.send(&self.control, false).map_err(Into::into),
            };
            self.report.add(answer.map_err(|error| Stop::at(first.line, error))?, &batch)?;
        }
        self.report.print_remarks();
        Ok(())
    }
}
