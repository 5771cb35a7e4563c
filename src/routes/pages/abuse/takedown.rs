//! Takedowns and their undoing from the dashboard. Whatever takes more than one link is counted on
//! a page of its own first.

use std::num::NonZeroU32;

use super::{tell, tell_at};
use crate::routes::api::abuse::carry_out;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::pages::reply::{self, frame, see_other};
use crate::routes::wire;
use crate::shortener::{Cause, Problem};
use crate::web::abuse::{AlertRow, Confirmation, Deed, Done, Subject};

const PATH: &str = "/admin/abuse/takedown";

pub fn confirm(exchange: &mut Exchange) -> Answer {
    let mut query = Fields::of_query(exchange.request)?;
    let asked = asked_in(exchange, &mut query)?;
    show(exchange, asked)
}

pub fn confirm_alert(exchange: &mut Exchange) -> Answer {
    let alert = number_in(&mut Fields::of_query(exchange.request)?, "id")?;
    show(exchange, wire::Takedown { alert, ..Default::default() })
}

pub fn run(exchange: &mut Exchange) -> Answer {
    act(exchange, |exchange, _, done| tell(exchange, done))
}

/// From a link's own page, and back to it.
pub fn run_for_link(exchange: &mut Exchange) -> Answer {
    act(exchange, |exchange, code, done| tell_at(exchange, "/admin/link", &[("code", code)], done))
}

fn act(exchange: &mut Exchange, go_back: fn(&mut Exchange, &str, Done) -> Answer) -> Answer {
    let mut form = Fields::of_body(exchange.request)?;
    let asked = asked_in(exchange, &mut form)?;
    // The button of one link or report shows no count, so it may take only that link, and
    // keep out only the page that was reported.
    if asked.code.is_some() && form.take("counted").is_none() {
        let trial = carry_out(exchange, wire::Takedown { dry_run: true, ..asked.clone() })?;
        if trial.links.count > 1 || trial.twins > 0 || trial.is_edited_since_report {
            let fields = fields_of(exchange, &asked);
            let query: Vec<_> =
                fields.iter().map(|(name, value)| (*name, value.as_str())).collect();
            return see_other(exchange, PATH, &query);
        }
    }
    let (deed, code) = (deed_of(&asked), asked.code.clone().unwrap_or_default());
    let taken = carry_out(exchange, asked)?;
    let mut done = Done::of(deed, &taken);
    if deed == Deed::Restore
        && let Ok(view) = exchange.shortener.link(&exchange.caller, &code)
        && !view.state.is_live()
        && taken.still_blocked == 0
    {
        done = Done::partly(format!(
            "{} It is still {}, for another reason.",
            done.text,
            view.state.name()
        ));
    }
    go_back(exchange, &code, done)
}

fn show(exchange: &mut Exchange, asked: wire::Takedown) -> Answer {
    let taken = carry_out(exchange, wire::Takedown { dry_run: true, ..asked.clone() })?;
    let shortener = exchange.shortener;
    let owner_of = |code: &str| shortener.link(&exchange.caller, code).ok()?.owner_name;
    let subject = match asked.clone() {
        wire::Takedown { code: Some(code), same_source: true, .. } => Subject::Source(code),
        wire::Takedown { code: Some(code), .. } => Subject::Link { owner: owner_of(&code), code },
        wire::Takedown { owner: Some(name), .. } => Subject::Owner(name),
        wire::Takedown { undo_id: Some(id), .. } => {
            Subject::Takedown(shortener.takedown(id.get())?)
        }
        wire::Takedown { alert, .. } => {
            let alert = shortener.alerts().into_iter().find(|known| Some(known.id.0) == alert);
            let alert = alert
                .ok_or_else(|| Cause::NotFound.because("that alert has made way for newer ones"))?;
            Subject::Alert(AlertRow::new(alert, exchange.time()))
        }
    };
    let fields = fields_of(exchange, &asked);
    reply::page(
        exchange,
        &Confirmation::new(
            frame(exchange),
            deed_of(&asked),
            subject,
            fields,
            taken,
            &shortener.domains(),
        ),
    )
}

fn asked_in(exchange: &Exchange, fields: &mut Fields) -> Result<wire::Takedown, Problem> {
    let code = fields.take("code");
    if let (Some(code), seen @ Some(_)) = (&code, fields.take_link_id()?) {
        exchange.shortener.link_as_seen(&exchange.caller, code, seen)?;
    }
    let mut flag = |name| fields.take_flag(name).map(|flag| flag == Some(true));
    Ok(wire::Takedown {
        same_source: flag("same_source")?,
        earlier_keys: flag("earlier_keys")?,
        delete: flag("delete")?,
        undo: flag("undo")?,
        dry_run: false,
        code,
        owner: fields.take("owner"),
        alert: number_in(fields, "alert")?,
        undo_id: number_in(fields, "undo_id")?,
    })
}

/// What `asked_in` reads as `asked`.
fn fields_of(exchange: &Exchange, asked: &wire::Takedown) -> Vec<(&'static str, String)> {
    let wire::Takedown {
        code,
        same_source,
        owner,
        earlier_keys,
        alert,
        undo_id,
        delete,
        undo,
        dry_run: _,
    } = asked.clone();
    let link = code.as_ref().and_then(|code| exchange.shortener.link(&exchange.caller, code).ok());
    let flag = |is_set: bool| is_set.then(|| "true".into());
    let fields = [
        ("code", code),
        ("link", link.map(|view| view.link.id.0.to_string())),
        ("same_source", flag(same_source)),
        ("owner", owner),
        ("earlier_keys", flag(earlier_keys)),
        ("alert", alert.map(|id| id.to_string())),
        ("undo_id", undo_id.map(|id| id.to_string())),
        ("delete", flag(delete)),
        ("undo", flag(undo)),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn deed_of(asked: &wire::Takedown) -> Deed {
    match (asked.delete, asked.undo || asked.undo_id.is_some()) {
        (true, _) => Deed::Delete,
        (_, true) => Deed::Restore,
        _ => Deed::TakeDown,
    }
}

fn number_in(fields: &mut Fields, name: &str) -> Result<Option<NonZeroU32>, Problem> {
    fields.take_as(name, "a number from 1", |text| text.parse().ok())
}
