//! What an import tells its user: progress, the rows left out, and the totals.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use indicatif::{ProgressBar, ProgressStyle};
use linklet::routes::wire;
use linklet::shortener::DOMAINS_NAMED_MAX;
use linklet::transfer::Source;
use serde::Serialize;

use super::batch::Batch;
use crate::cli::output::{Grouped, Output, counted, printable, to_json};

const WAITING_REMARKS_MAX: usize = 500;
const KEYS_LISTED_MAX: usize = linklet::store::KEYS_MAX;

/// Remarks are printed batch by batch, since a file may have a million bad rows.
pub struct Report<'o> {
    out: &'o mut Output,
    /// Drawn on standard error, and only if that is a terminal.
    bar: ProgressBar,
    /// Held until the server has answered for the lines before them.
    waiting: Vec<Remark>,
    /// A running shortener has no lines: its links are numbered, and shown by these names.
    names: BTreeMap<u64, String>,
    has_remarked: bool,
    totals: Totals,
}

/// What the bar counts.
pub enum Progress {
    File,
    Pipe,
    Links,
}

#[derive(Serialize)]
struct Remark {
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<String>,
    kind: Kind,
    message: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Left out for a fault, which fails the import.
    Refused,
    /// Left out on purpose, such as a deleted link.
    Skipped,
    /// Imported, with something to know.
    Note,
}

/// Why the rest of the source was not imported.
#[derive(Serialize)]
pub struct Stop {
    line: Option<u64>,
    message: String,
}

/// Where a sample of the codes lead on the old server, beside where they lead here.
#[derive(Default, Serialize)]
pub struct Check {
    /// Those that neither agree nor differ got no destination from the old server.
    pub sampled: usize,
    pub agree: usize,
    pub differ: Vec<Difference>,
}

#[derive(Serialize)]
pub struct Difference {
    pub link: String,
    pub theirs: String,
    /// None if it doesn't redirect here.
    pub ours: Option<String>,
}

#[derive(Default, Serialize)]
struct Totals {
    source: String,
    dry_run: bool,
    imported: usize,
    unchanged: usize,
    skipped: usize,
    refused: usize,
    keys_created: BTreeSet<String>,
    domains_added: Vec<String>,
    /// Each is one link's clicks on one day. A dry run reads none.
    days_added: usize,
    /// Their links went to `base_url`'s.
    domains_not_added: BTreeSet<String>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<Check>,
    stopped: Option<Stop>,
}

impl<'o> Report<'o> {
    pub fn start(out: &'o mut Output, source: Source, progress: Progress, dry_run: bool) -> Self {
        let template = match progress {
            Progress::File => "{wide_bar} {percent:>3}%, {eta} left",
            Progress::Pipe => "{spinner} {bytes} read",
            Progress::Links => "{wide_bar} {human_pos} of {human_len} links, {eta} left",
        };
        let bar = ProgressBar::no_length();
        bar.set_style(ProgressStyle::with_template(template).expect("a valid literal"));
        if out.wants_json {
            out.raw("{\"rows\":[");
        }
        let totals = Totals { source: source.to_string(), dry_run, ..Totals::default() };
        Self { out, bar, waiting: Vec::new(), names: BTreeMap::new(), has_remarked: false, totals }
    }

    pub fn advance(&self, done: u64, total: Option<u64>) {
        if let Some(total) = total.filter(|_| self.bar.length() != total) {
            self.bar.set_length(total);
        }
        self.bar.set_position(done);
    }

    pub fn name_line(&mut self, line: u64, name: String) {
        self.names.insert(line, name);
    }

    pub fn add_domain(&mut self, host: String) {
        self.totals.domains_added.push(host);
    }

    pub fn set_days(&mut self, days: usize) {
        self.totals.days_added = days;
    }

    pub fn add_check(&mut self, check: Check) {
        self.totals.check = Some(check);
    }

    pub fn remark(&mut self, line: u64, kind: Kind, message: String) {
        self.totals.refused += usize::from(matches!(kind, Kind::Refused));
        self.totals.skipped += usize::from(matches!(kind, Kind::Skipped));
        self.waiting.push(Remark { line, link: self.names.get(&line).cloned(), kind, message });
    }

    pub fn is_backed_up(&self) -> bool {
        self.waiting.len() >= WAITING_REMARKS_MAX
    }

    /// Counts the server's answer to a batch. A full store ends the import.
    pub fn add(&mut self, answer: wire::ImportReport, batch: &Batch) -> Result<(), Stop> {
        self.totals.imported += answer.imported;
        self.totals.unchanged += answer.unchanged;
        let room = KEYS_LISTED_MAX.saturating_sub(self.totals.keys_created.len());
        self.totals.keys_created.extend(answer.keys_created.into_iter().take(room));
        let room = DOMAINS_NAMED_MAX.saturating_sub(self.totals.domains_not_added.len());
        self.totals.domains_not_added.extend(answer.domains_not_added.into_iter().take(room));
        for wire::LeftBehind { index, message } in answer.left_behind {
            self.remark(batch.items()[index].line, Kind::Note, message);
        }
        let mut full = None;
        for wire::RefusedRow { index, error, message } in answer.refused {
            let line = batch.items()[index].line;
            match error.as_str() {
                "store_full" => full = full.or(Some(Stop::at(line, message))),
                _ => self.remark(line, Kind::Refused, message),
            }
        }
        full.map_or(Ok(()), Err)
    }

    pub fn print_remarks(&mut self) {
        // The last link may be yet to be sent.
        self.names = self.names.pop_last().into_iter().collect();
        if self.waiting.is_empty() {
            return;
        }
        self.waiting.sort_by_key(|remark| remark.line);
        self.bar.suspend(|| {
            for remark in self.waiting.drain(..) {
                if self.out.wants_json {
                    self.out.raw(if self.has_remarked { ",\n" } else { "\n" });
                    self.out.json(&remark);
                } else {
                    self.out.line(&remark);
                }
                self.has_remarked = true;
            }
        });
    }

    pub fn imported(&self) -> usize {
        self.totals.imported
    }

    /// Prints the totals. True if nothing was refused, left unread or found to lead elsewhere.
    pub fn close(mut self, notes: Vec<String>, stopped: Option<Stop>) -> bool {
        self.print_remarks();
        self.bar.finish_and_clear();
        // A link's number means nothing to its owner.
        let stopped =
            stopped.map(|stop| Stop { line: stop.line.filter(|_| self.names.is_empty()), ..stop });
        let totals = Totals { notes, stopped, ..self.totals };
        if self.out.wants_json {
            // The totals are further fields of the object that `start` opened.
            let fields = to_json(&totals).expect("numbers and text encode");
            self.out.raw(format!("],{}\n", &fields[1..]));
        } else {
            if self.has_remarked {
                self.out.line("");
            }
            totals.print(self.out);
        }
        totals.refused == 0
            && totals.stopped.is_none()
            && totals.check.is_none_or(|check| check.differ.is_empty())
    }
}

impl Totals {
    fn print(&self, out: &mut Output) {
        let some = |count: usize| (count > 0).then(|| Grouped(count).to_string());
        let keys: Vec<_> = self.keys_created.iter().map(String::as_str).collect();
        out.fields(&[
            ("Source", Some(self.source.clone())),
            (
                if self.dry_run { "Would import" } else { "Imported" },
                Some(Grouped(self.imported).to_string()),
            ),
            ("Already here", some(self.unchanged)),
            ("Skipped", some(self.skipped)),
            ("Refused", some(self.refused)),
            ("New keys", (!keys.is_empty()).then(|| keys.join(", "))),
            (
                if self.dry_run { "Would add" } else { "New domains" },
                (!self.domains_added.is_empty()).then(|| self.domains_added.join(", ")),
            ),
            ("History", (self.days_added > 0).then(|| counted(self.days_added, "day"))),
            ("Checked", self.check.as_ref().map(Check::summary)),
        ]);
        for Difference { link, theirs, ours } in self.check.iter().flat_map(|check| &check.differ) {
            let ours = ours.as_deref().map_or("nowhere".into(), |url| format!("to {url}"));
            out.line(format_args!("Differs: {link} leads to {theirs} there, and {ours} here"));
        }
        for note in &self.notes {
            out.line(format_args!("Note: {note}"));
        }
        if !self.domains_not_added.is_empty() {
            let hosts: Vec<_> = self.domains_not_added.iter().map(|it| printable(it)).collect();
            out.line(format_args!(
                "Note: links on {} {} to base_url's domain. They keep a domain that `linklet domain \
                 add` has added before the import.",
                hosts.join(", "),
                if self.dry_run { "would go" } else { "went" }
            ));
        }
        if !keys.is_empty() && !self.dry_run {
            out.line("Each new key owns its links; `linklet key rotate NAME` gives it a secret.");
        }
        if let Some(Stop { line, message }) = &self.stopped {
            let place = line.map_or("early".into(), |line| format!("at line {line}"));
            out.line(format_args!("Stopped {place}: {message}"));
            out.line("Mend that and run the import again: no link is added twice.");
        }
        if self.dry_run {
            out.line("This was a dry run. Nothing was changed.");
        }
    }
}

impl Check {
    fn summary(&self) -> String {
        let Self { sampled, agree, differ } = self;
        let summary = format!("{agree} of {sampled} sampled links agree with the old server");
        match sampled - agree - differ.len() {
            0 if *sampled == 0 => {
                "nothing, since no link is both active and without a limit".into()
            }
            0 => summary,
            silent => format!("{summary}, which gave no destination for {silent}"),
        }
    }
}

impl Stop {
    pub fn at(line: u64, cause: impl Display) -> Self {
        Self { line: Some(line), message: cause.to_string() }
    }

    /// For a cause that names its own place, if it has one.
    pub fn anywhere(cause: impl Display) -> Self {
        Self { line: None, message: cause.to_string() }
    }
}

impl Display for Remark {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = match self.kind {
            Kind::Refused => "refused",
            Kind::Skipped => "skipped",
            Kind::Note => "note",
        };
        match &self.link {
            Some(link) => write!(formatter, "{link}: {kind}: {}", self.message),
            None => write!(formatter, "line {}: {kind}: {}", self.line, self.message),
        }
    }
}
