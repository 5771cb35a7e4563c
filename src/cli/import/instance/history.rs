//! The old server's visits, as clicks by day.

use std::collections::BTreeMap;
use std::error::Error;

use linklet::clicks::Day;
use linklet::link::Time;
use linklet::routes::wire;
use linklet::shortener::IMPORT_DAYS_MAX;
use linklet::transfer::Row;

use super::client::{Client, Fault};
use super::here::{self, is_same_url};
use super::product::{Name, Product, Visits};
use crate::cli::control::Control;
use crate::cli::output::counted;

/// Of one link, the newest: 27 years.
const DAYS_MAX: usize = 10_000;

#[derive(Default)]
pub struct History {
    /// The links of one page that have visits.
    waiting: Vec<(Name, Row)>,
    pub days_added: usize,
    days_left_out: usize,
    links_without: usize,
    /// The links matter more, and go on without their visits.
    pub fault: Option<String>,
}

impl History {
    pub fn wait_for(&mut self, name: &Name, row: &Row) {
        self.waiting.push((name.clone(), row.clone()));
    }

    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Call it once the waiting links have been sent.
    pub fn carry_over(
        &mut self,
        product: &dyn Product,
        client: &Client,
        control: &Control,
        end: Time,
    ) {
        let waiting = std::mem::take(&mut self.waiting);
        if self.fault.is_none() {
            let carried = waiting.iter().try_for_each(|(name, row)| {
                self.carry_one(control, row, || days_of(product, client, name, end))
            });
            self.fault = carried.err().map(|cause| format!("some visits are missing: {cause}"));
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let left_out = (self.days_left_out > 0).then(|| {
            format!(
                "left out {} of visits: older than `[statistics] keep`, or with clicks here already",
                counted(self.days_left_out, "day")
            )
        });
        let without = (self.links_without > 0).then(|| {
            format!(
                "the old server answered 404 for the visits of {}",
                counted(self.links_without, "link")
            )
        });
        left_out.into_iter().chain(without)
    }

    fn carry_one(
        &mut self,
        control: &Control,
        row: &Row,
        read_days: impl FnOnce() -> Result<Option<Vec<wire::ImportedDay>>, Fault>,
    ) -> Result<(), Box<dyn Error>> {
        // If its row was refused, the code may be another link's.
        let link = here::link_of(row, control, &control.domains()?)?;
        let Some(link) = link.filter(|link| is_same_url(&link.url, &row.url)) else {
            return Ok(());
        };
        let days = read_days()?;
        self.links_without += usize::from(days.is_none());
        for days in days.unwrap_or_default().chunks(IMPORT_DAYS_MAX) {
            let body =
                serde_json::json!({"links": [], "history": {"link": link.short_url, "days": days}});
            let answer: wire::ImportReport = control.send("POST", "/api/import", &body)?;
            let added = answer.days_added.unwrap_or(0);
            self.days_added += added;
            self.days_left_out += days.len() - added;
        }
        Ok(())
    }
}

/// Whole or not at all, since a day that is here once is never added to.
fn days_of(
    product: &dyn Product,
    client: &Client,
    name: &Name,
    end: Time,
) -> Result<Option<Vec<wire::ImportedDay>>, Fault> {
    let (mut days, mut count) = (BTreeMap::<Day, [u32; 2]>::new(), 0);
    for page in 1.. {
        let Some(Visits { visits, total }) = product.visits(client, name, end, page)? else {
            return Ok(None);
        };
        for &(time, is_bot) in &visits {
            let clicks = &mut days.entry(Day::of(time)).or_default()[usize::from(is_bot)];
            *clicks = clicks.saturating_add(1);
            if days.len() > DAYS_MAX {
                days.pop_first();
            }
        }
        count += visits.len() as u64;
        if visits.is_empty() || count >= total {
            break;
        }
    }
    let written = days.into_iter().map(|(day, [people, bots])| wire::ImportedDay {
        date: day.to_string(),
        clicks: Some(people),
        bot_clicks: Some(bots),
    });
    Ok(Some(written.collect()))
}
