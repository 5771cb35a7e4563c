//! `linklet import --from`: a running shortener's links, a page at a time.

mod client;
mod here;
mod history;
mod kutt;
mod product;
mod sample;
mod shlink;
mod yourls;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::SystemTime;

use clap::ValueEnum;
use linklet::link::{Host, Time};
use linklet::transfer::{Answers, Outcome as Read, Record, Site, Source};
use url::Url;

use self::client::Client;
use self::history::History;
use self::product::{Link, Name, Page, Place, Product};
use self::sample::Sample;
use super::importer::Importer;
use super::ledger::Ledger;
use super::report::Stop;
use crate::cli::failure::{Failure, Outcome};
use crate::cli::output::{Grouped, note};

pub const KEY_VARIABLE: &str = "LINKLET_IMPORT_KEY";

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Shlink,
    Kutt,
    Yourls,
}

pub struct Instance {
    pub source: Source,
    client: Client,
    product: Box<dyn Product>,
    /// Read before the report starts, so that a wrong address or key is only an error.
    first_page: Option<Page>,
    answers: Answers,
    /// The links so far. A list that changes while it is read gives some twice.
    seen: Ledger,
    hasher: RandomState,
    links: u64,
    /// Deleting a link that was read moves an unread one to a page that was read.
    has_shrunk: bool,
    sample: Sample,
    history: History,
    started_at: Time,
}

impl Instance {
    pub fn open(
        kind: Kind,
        address: &str,
        ca_file: Option<&Path>,
        site: Site,
        seen: Ledger,
    ) -> Outcome<Self> {
        let (source, mut product): (_, Box<dyn Product>) = match kind {
            Kind::Shlink => (Source::Shlink, Box::<shlink::Shlink>::default()),
            Kind::Kutt => (Source::Kutt, Box::<kutt::Kutt>::default()),
            Kind::Yourls => (Source::Yourls, Box::new(yourls::Yourls)),
        };
        let base = Client::base_in(address).map_err(Failure::usage)?;
        if base.scheme() == "http" && !is_this_machine(&base) {
            note("warning: over http://, others on the way can read the key");
        }
        let client = Client::new(&base, key_of(source)?, ca_file).map_err(Failure::usage)?;
        let first_page = product.page(&client, Place::default()).map_err(Failure::new)?;
        Ok(Self {
            source,
            client,
            product,
            first_page: Some(first_page),
            answers: Answers::new(source, site),
            seen,
            hasher: RandomState::new(),
            links: 0,
            has_shrunk: false,
            sample: Sample::default(),
            history: History::default(),
            started_at: Time::since_epoch(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
        })
    }

    pub fn feed(&mut self, importer: &mut Importer) -> Result<(), Stop> {
        let mut total = self.read_list(importer, false)?;
        if self.links < total || self.has_shrunk {
            total = self.read_list(importer, true)?;
        }
        importer.send()?;
        if self.links < total {
            let (total, links) = (Grouped(total as usize), Grouped(self.links as usize));
            let source = self.source;
            return Err(Stop::anywhere(format!(
                "{source} counts {total} links, and gave {links} in two readings"
            )));
        }
        let check = std::mem::take(&mut self.sample).check(
            &*self.product,
            &self.client,
            &importer.control,
            importer.is_dry_run().then_some(&|row| importer.would_accept(row)),
        );
        importer.report.add_check(check.map_err(Stop::anywhere)?);
        self.history.fault.take().map_or(Ok(()), |fault| Err(Stop::anywhere(fault)))
    }

    pub fn notes(&self) -> Vec<String> {
        [self.answers.notes(), self.history.notes().collect(), self.product.notes()].concat()
    }

    /// Gives the number of links that the last page claims.
    fn read_list(&mut self, importer: &mut Importer, is_second_reading: bool) -> Result<u64, Stop> {
        let (mut place, mut last_total) = (Place { is_second_reading, ..Place::default() }, 0);
        loop {
            let page =
                self.first_page.take().map_or_else(|| self.product.page(&self.client, place), Ok);
            let Page { links, total } = page.map_err(Stop::anywhere)?;
            self.has_shrunk |= total < std::mem::replace(&mut last_total, total);
            if links.is_empty() {
                return Ok(total);
            }
            (place.pages, place.links) = (place.pages + 1, place.links + links.len() as u64);
            for link in links {
                let name = self.product.name_of(&link);
                let earlier = self.seen.get_or_insert(self.hasher.hash_one(&name), 0);
                if earlier.map_err(Stop::anywhere)?.is_none() {
                    self.take(name, link, importer)?;
                }
                importer.report.advance(self.links, Some(total));
            }
            if self.history.is_waiting() {
                importer.send()?;
                self.history.carry_over(
                    &*self.product,
                    &self.client,
                    &importer.control,
                    self.started_at,
                );
                importer.report.set_days(self.history.days_added);
            }
            // A cache or a proxy that drops the query would give the same links for ever.
            if place.links >= total || place.links > 2 * self.links {
                return Ok(total);
            }
        }
    }

    fn take(&mut self, name: Name, mut link: Link, importer: &mut Importer) -> Result<(), Stop> {
        self.links += 1;
        importer.report.name_line(self.links, name.to_string());
        let left_behind = self.product.complete(&self.client, &mut link).map_err(Stop::anywhere)?;
        if let Some(host) = name.domain.as_deref().and_then(|domain| Host::parse(domain).ok())
            && !self.answers.site_mut().added_domains.contains(&host)
            && importer.add_domain(&host)?
        {
            self.answers.site_mut().added_domains.push(host);
        }
        let has_visits = self.product.has_visits(&link) && !importer.is_dry_run();
        let mut outcome = self.answers.outcome(link);
        if let Read::Links { rows, remarks } = &mut outcome {
            remarks.extend(left_behind);
            self.sample.offer(&name, &rows[0], self.started_at);
            if has_visits {
                self.history.wait_for(&name, &rows[0]);
            }
        }
        importer.take(Record { line: self.links, outcome })
    }
}

fn key_of(source: Source) -> Outcome<String> {
    let what = if source == Source::Yourls { "signature token" } else { "API key" };
    let terminal = console::Term::stderr();
    let typed = || {
        terminal.write_str(&format!("{source}'s {what}: "))?;
        terminal.read_secure_line()
    };
    let key = match std::env::var(KEY_VARIABLE) {
        Ok(key) => key,
        Err(_) if terminal.is_term() => typed().map_err(Failure::new)?,
        Err(_) => String::new(),
    };
    match key.trim() {
        "" => Err(Failure::usage(format_args!(
            "put {source}'s {what} in {KEY_VARIABLE}, or run this in a terminal to be asked for it"
        ))),
        key => Ok(key.into()),
    }
}

fn is_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}
