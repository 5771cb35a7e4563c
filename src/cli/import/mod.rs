//! `linklet import`: the links of a file or of another shortener, into the running server.

mod batch;
mod forecast;
mod importer;
mod instance;
mod ledger;
mod report;

use std::path::{Path, PathBuf};

use clap::Args;
use linklet::config::Settings;
use linklet::routes::wire;
use linklet::shortener::OwnDomains;
use linklet::transfer::{ColumnChoice, DateOrder, Encoding, Options, Reader, Site};

use self::forecast::Forecast;
use self::importer::Importer;
use self::instance::Instance;
pub use self::instance::KEY_VARIABLE;
use self::ledger::Ledger;
use self::report::{Progress, Report, Stop};
use super::control::Control;
use super::failure::{Failure, Outcome};
use super::output::Output;

/// Import links from a file, or from a running Shlink, Kutt or YOURLS
///
/// It recognises exports of linklet, YOURLS, Shlink, Kutt, Chhoto URL, Dub, Bitly and golink; lists
/// of URLs; maps in JSON or YAML; _redirects; and bookmarks. Importing twice changes nothing. Each
/// row that is left out is reported with its cause; the others go in, and the exit status is 1.
///
/// With --from, the old shortener's key comes from LINKLET_IMPORT_KEY, or else is asked for.
#[derive(Args)]
#[command(after_help = "Examples:
  linklet import --from shlink https://old.example --dry-run
  linklet import links.csv --column code=handle
  linklet import links.csv --encoding windows-1252 --date-order dmy")]
pub struct Import {
    /// The file, or - for standard input; with --from, the old shortener's address
    #[arg(value_name = "FILE|URL")]
    file: PathBuf,
    /// Read a running shortener of this kind through its API
    #[arg(long, value_name = "PRODUCT", ignore_case = true, conflicts_with_all = ["column", "encoding", "date_order"])]
    from: Option<instance::Kind>,
    /// Report what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Which column holds a field, by its name or number; code= alone has codes generated. Repeatable
    #[arg(long, value_name = "FIELD=NAME")]
    column: Vec<ColumnChoice>,
    /// The file's encoding, such as windows-1252 [default: its byte-order mark's, else UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// How to read 03/04/2026 where the file doesn't settle it: dmy or mdy
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The authorities to trust for the old shortener's certificate [default: Mozilla's]
    #[arg(long, value_name = "FILE", requires = "from")]
    ca_file: Option<PathBuf>,
}

impl Import {
    pub fn run(self, settings: &Settings, out: &mut Output) -> Outcome {
        let address = self.file.to_string_lossy();
        if self.from.is_none() && ["http://", "https://"].iter().any(|it| address.starts_with(it)) {
            return Err(Failure::usage(
                "to read a running shortener, add --from shlink, kutt or yourls",
            ));
        }
        let control = Control::of(settings);
        let server: wire::Status = control.get("/api/status")?;
        let domains = control.domains()?;
        let site = site_of(&domains);
        let forecast =
            self.dry_run.then(|| Forecast::new(settings, &server, domains, ledger(settings)?));
        let forecast = forecast.transpose()?;
        if let Some(kind) = self.from {
            let mut instance =
                Instance::open(kind, &address, self.ca_file.as_deref(), site, ledger(settings)?)?;
            let report = Report::start(out, instance.source, Progress::Links, self.dry_run);
            let mut importer = Importer::new(control, instance.source, forecast, report);
            let fed = instance.feed(&mut importer);
            return importer.close(fed, instance.notes());
        }
        let path = if self.file == Path::new("-") { Path::new("/dev/stdin") } else { &self.file };
        let Self { encoding, date_order, column: columns, .. } = self;
        let mut reader = Reader::open(path, Options { encoding, date_order, columns, site })
            .map_err(|error| Failure::new(format_args!("{}: {error}", self.file.display())))?;
        let progress = if reader.bytes_total().is_some() { Progress::File } else { Progress::Pipe };
        let report = Report::start(out, reader.source(), progress, self.dry_run);
        let mut importer = Importer::new(control, reader.source(), forecast, report);
        let fed = feed(&mut reader, &mut importer);
        importer.close(fed, reader.notes())
    }
}

fn feed(reader: &mut Reader, importer: &mut Importer) -> Result<(), Stop> {
    while let Some(record) = reader.next() {
        importer.take(record.map_err(Stop::anywhere)?)?;
        importer.report.advance(reader.bytes_read(), reader.bytes_total());
    }
    Ok(())
}

fn site_of(domains: &OwnDomains) -> Site {
    let path = domains.start_of(None).splitn(4, '/').nth(3).unwrap_or_default();
    Site {
        base_path: percent_encoding::percent_decode_str(path).decode_utf8_lossy().into(),
        added_domains: domains.added().iter().map(|domain| domain.host.clone()).collect(),
    }
}

/// In the data directory, since /tmp may be held in memory.
fn ledger(settings: &Settings) -> Outcome<Ledger> {
    Ledger::new_in(&settings.data_dir).map_err(|error| {
        let place = settings.data_dir.display();
        Failure::new(format_args!("this import needs a temporary file in {place}: {error}"))
    })
}
