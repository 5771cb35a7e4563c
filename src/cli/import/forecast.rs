//! A dry run. The server judges each row against the links that it has; here, rows are also
//! judged against the file's earlier ones, which a real run would have stored by then.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};

use linklet::config::{MemoryPlan, Settings};
use linklet::link::{Code, Destination, DestinationRules, Host};
use linklet::routes::wire;
use linklet::shortener::{OwnDomains, Problem};
use linklet::store::DOMAINS_MAX;
use linklet::transfer::Row;

use super::batch::Batch;
use super::ledger::Ledger;
use crate::cli::control::Control;
use crate::cli::failure::Outcome;
use crate::cli::output::counted;

/// The destination's length that the plan's estimate assumes.
const TYPICAL_TEXT_BYTES: f64 = 68.0;
/// A link's header and index slots take about as much room as this much text does, compressed.
const OVERHEAD_TEXT_BYTES: f64 = 80.0;

pub struct Forecast {
    /// For each link that a real run would have by now, what tells it apart and where it leads.
    earlier: Ledger,
    /// 64 keyed bits: among a million rows, two are confused once in 37 million runs.
    hasher: RandomState,
    rules: DestinationRules,
    domains: OwnDomains,
    /// Those that a real run would have added by now.
    new_domains: Vec<Host>,
    /// How many more links of typical length the store can take.
    room_links: f64,
    distinct_rows: usize,
    text_bytes: usize,
}

impl Forecast {
    pub fn new(
        settings: &Settings,
        server: &wire::Status,
        domains: OwnDomains,
        earlier: Ledger,
    ) -> Outcome<Self> {
        let base_url = settings.base_url_at(&settings.listen);
        let rules = DestinationRules { schemes: settings.schemes.clone(), base_url };
        let plan = MemoryPlan::new(&Settings { memory: server.memory, ..settings.clone() })?;
        let room_links = plan.links_capacity() as f64 * (1.0 - server.store_fill);
        let hasher = RandomState::new();
        Ok(Self {
            earlier,
            hasher,
            rules,
            domains,
            new_domains: Vec::new(),
            room_links,
            distinct_rows: 0,
            text_bytes: 0,
        })
    }

    pub fn add_domain(&mut self, host: &Host) -> Result<(), String> {
        if self.domains.added().len() + self.new_domains.len() >= DOMAINS_MAX {
            return Err(format!("there can be {DOMAINS_MAX} domains"));
        }
        self.new_domains.push(host.clone());
        Ok(())
    }

    /// What the server is to judge in place of a row on a domain that it doesn't have yet, where
    /// every valid code is free.
    pub fn stand_in_for(&self, row: &Row) -> Option<Row> {
        self.new_domain_of(row)?;
        Code::parse_imported(row.code.as_deref()?).ok()?;
        let code = Code::generate(fastrand::u64(..)).to_string();
        Some(Row { code: Some(code), domain: None, ..row.clone() })
    }

    fn new_domain_of(&self, row: &Row) -> Option<&Host> {
        self.new_domains.first()?;
        let host = row.host()?;
        self.new_domains.iter().find(|new| **new == host)
    }

    /// An estimate only, since it can't be known how well the new links will compress.
    pub fn warning_of_room(&self, new_links: usize) -> Option<String> {
        let mean_bytes = self.text_bytes as f64 / self.distinct_rows.max(1) as f64;
        let weight =
            (mean_bytes + OVERHEAD_TEXT_BYTES) / (TYPICAL_TEXT_BYTES + OVERHEAD_TEXT_BYTES);
        let room = (self.room_links / weight.max(1.0)) as usize;
        (new_links > room).then(|| {
            let room = counted(room, "link");
            format!("the store has room for only about {room} like these; raise `memory` first")
        })
    }

    /// What a real run would be told about this batch.
    pub fn answer(
        &mut self,
        batch: &Batch,
        control: &Control,
    ) -> Result<wire::ImportReport, Box<dyn Error>> {
        let mut answer = batch.send(control, true)?;
        let refused: Vec<_> = answer.refused.iter().map(|row| row.index).collect();
        let valid = batch.items().iter().enumerate().filter(|(index, _)| !refused.contains(index));
        let mut repeats = batch.emptied();
        for (index, item) in valid {
            let code = item.row.code.as_deref().and_then(Code::composed);
            let (identity, destination) = self.fingerprints(&item.row, code.as_deref());
            match (self.earlier.get_or_insert(identity, destination)?, code) {
                (None, _) => {
                    let Row { url, title, tags, .. } = &item.row;
                    self.text_bytes +=
                        tags.iter().chain(title).chain([url]).map(String::len).sum::<usize>();
                    self.distinct_rows += 1;
                }
                // Were the code stored already, the server would have refused one of the two.
                (Some(first), Some(code)) if first != destination => {
                    answer.imported = answer.imported.saturating_sub(1);
                    let message = Problem::code_left_alone(&code).to_string();
                    answer.refused.push(wire::RefusedRow {
                        index,
                        error: "code_taken".into(),
                        message,
                    });
                }
                (Some(_), _) => repeats.push(item.clone()),
            }
        }
        if !repeats.items().is_empty() {
            let counted_as_new = repeats.send(control, true)?.imported;
            answer.imported = answer.imported.saturating_sub(counted_as_new);
            answer.unchanged += counted_as_new;
        }
        Ok(answer)
    }

    /// A link is known again by its domain and its code or, without one, by its owner and destination.
    fn fingerprints(&self, row: &Row, code: Option<&str>) -> (u64, u64) {
        let parsed = Destination::parse(&row.url, &self.rules);
        let destination =
            self.hasher.hash_one(parsed.as_ref().map_or(&*row.url, |url| url.as_str()));
        let domain = row.host().and_then(|host| self.domains.named(host.as_str()).ok()?);
        let identity = (
            domain,
            self.new_domain_of(row),
            code.ok_or_else(|| (&row.owner, destination, row.distinction())),
        );
        (self.hasher.hash_one(identity), destination)
    }
}
