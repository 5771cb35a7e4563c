//! An import under way: its rows go to the running server a batch at a time.

use linklet::link::Host;
use linklet::routes::wire;
use linklet::transfer::{Outcome as Read, Record, Row, Source};

use super::batch::{Batch, Item};
use super::forecast::Forecast;
use super::report::{Kind, Report, Stop};
use crate::cli::control::{Control, ControlError};
use crate::cli::failure::{Failure, Outcome};

/// Hosts that the server would not add are asked about only once, up to this many.
const REFUSED_DOMAINS_MAX: usize = 20;

pub struct Importer<'o> {
    pub control: Control,
    pub report: Report<'o>,
    batch: Batch,
    /// Only in a dry run.
    forecast: Option<Forecast>,
    refused_domains: Vec<Host>,
    notes: Vec<String>,
}

impl<'o> Importer<'o> {
    pub fn new(
        control: Control,
        source: Source,
        forecast: Option<Forecast>,
        report: Report<'o>,
    ) -> Self {
        // Their owners and rules are as another product allows them, and nobody can mend the rows.
        let batch = Batch::new(matches!(source, Source::Shlink | Source::Kutt | Source::Golink));
        Self { control, report, batch, forecast, refused_domains: Vec::new(), notes: Vec::new() }
    }

    pub fn is_dry_run(&self) -> bool {
        self.forecast.is_some()
    }

    /// Whether the server would take the row, as things are.
    pub fn would_accept(&self, row: &Row) -> bool {
        let mut alone = self.batch.emptied();
        let Some(item) = self.item(0, row.clone()) else { return false };
        alone.push(item);
        alone.send(&self.control, true).is_ok_and(|answer| answer.refused.is_empty())
    }

    /// False if the host is `base_url`'s, or the server refuses it.
    pub fn add_domain(&mut self, host: &Host) -> Result<bool, Stop> {
        if self.refused_domains.contains(host) || self.refused_domains.len() == REFUSED_DOMAINS_MAX
        {
            return Ok(false);
        }
        if self.control.domains().map_err(Stop::anywhere)?.base_host() == host.as_str() {
            self.refused_domains.push(host.clone());
            return Ok(false);
        }
        let added = match &mut self.forecast {
            Some(forecast) => forecast.add_domain(host).map_err(ControlError::Refused),
            None => {
                let new =
                    wire::NewDomain { host: host.to_string(), root_url: None, not_found: None };
                self.control.send::<wire::Domain>("POST", "/api/domains", &new).map(drop)
            }
        };
        match added {
            Ok(()) => self.report.add_domain(host.to_string()),
            Err(ControlError::Refused(cause)) => {
                self.notes.push(format!("the domain {host} can't be added: {cause}"));
                self.refused_domains.push(host.clone());
                return Ok(false);
            }
            Err(error) => return Err(Stop::anywhere(error)),
        }
        Ok(true)
    }

    pub fn take(&mut self, Record { line, outcome }: Record) -> Result<(), Stop> {
        match outcome {
            Read::Skipped(cause) => self.report.remark(line, Kind::Skipped, cause),
            Read::Refused(cause) => self.report.remark(line, Kind::Refused, cause),
            Read::Links { rows, remarks } => {
                for row in rows {
                    let Some(item) = self.item(line, row) else {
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
        if self.report.is_backed_up() { self.send() } else { Ok(()) }
    }

    /// Sends the batch, and reports on every line so far.
    pub fn send(&mut self) -> Result<(), Stop> {
        let empty = self.batch.emptied();
        let batch = std::mem::replace(&mut self.batch, empty);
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

    /// The rows before a fault in the source still go in.
    pub fn close(mut self, fed: Result<(), Stop>, mut notes: Vec<String>) -> Outcome {
        let stop = self.send().and(fed).err();
        notes.append(&mut self.notes);
        notes.extend(self.forecast.and_then(|it| it.warning_of_room(self.report.imported())));
        Failure::unless(self.report.close(notes, stop))
    }

    fn item(&self, line: u64, row: Row) -> Option<Item> {
        match self.forecast.as_ref().and_then(|forecast| forecast.stand_in_for(&row)) {
            Some(stand_in) => Item::new(line, stand_in).map(|item| item.reported_as(row)),
            None => Item::new(line, row),
        }
    }
}
