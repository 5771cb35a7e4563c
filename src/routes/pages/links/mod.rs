//! The dashboard's pages about one link.
//!
//! A code travels in the query, because proxies rewrite the `%2F` that a path would need.

pub mod list;
mod place;
pub mod selection;

use self::place::Place;
use super::abuse::{tell_at, told};
use super::reply::{self, frame};
use super::statistics::{panel, span_in};
use crate::admission::Action;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::wire::draft_in_form;
use crate::shortener::{Cause, Draft, LinkView, Problem, Shortened, Subject};
use crate::web::link_form::{Form, Marks};
use crate::web::links::{Delete, Detail, New};

pub fn form(exchange: &mut Exchange) -> Answer {
    let mut query = Fields::of_query(exchange.request)?;
    let form =
        Form::sent(|name| query.take_filled(name).filter(|_| ["code", "domain"].contains(&name)));
    reply::page(exchange, &New { frame: frame(exchange), form })
}

pub fn create(exchange: &mut Exchange) -> Answer {
    let admitted = exchange.admit(Action::Shorten);
    let mut fields = Fields::of_body(exchange.request)?;
    let form = Form::sent(|name| fields.take(name));
    let made = admitted.and_then(|()| {
        let draft = changes(&form, &Form::default())?;
        exchange.shorten(draft)
    });
    match made {
        Ok(Shortened::New(view)) => see_link(exchange, &view, "Your short link is ready."),
        Ok(Shortened::Existing(view)) => {
            see_link(exchange, &view, "You had already shortened this address. Here is that link.")
        }
        Err(problem) => {
            let form = form.refused(&problem);
            reply::refused(exchange, &problem, &New { frame: frame(exchange), form })
        }
    }
}

pub fn show(exchange: &mut Exchange) -> Answer {
    let name = code_in_query(exchange)?;
    let (id, span) = (exchange.shortener.link_id(&exchange.caller, &name)?, span_in(exchange)?);
    let list = Place::carried_by(exchange)?.to_carry().map(|list| ("list", list));
    let place = [("code", name)].into_iter().chain(list).collect();
    // Its turn is also the one under which the link is held.
    let mut statistics = panel(exchange, Subject::Link(id), span, "/admin/link", place)?;
    let view = named_link(exchange)?;
    statistics.show_total(&view.link);
    let mut page = detail(exchange, view)?;
    page.statistics = Some(statistics);
    page.done = told(exchange)?;
    reply::page(exchange, &*page)
}

pub fn edit(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let mut fields = Fields::of_body(exchange.request)?;
    let mut form = Form::sent(|name| fields.take(name));
    let view = match fields.take_link_id()? {
        Some(id) => exchange.shortener.link_with_id(&exchange.caller, id),
        None => Some(named_link(exchange)?),
    };
    let Some(view) = view else { return offer_as_new(exchange, form) };
    let before = Form::of(&view);
    let rebased = match fields.take("was").as_deref().and_then(Marks::parse) {
        Some(shown) => form.rebase(&shown, &before),
        None => Ok(()),
    };
    let edited = rebased.and_then(|()| {
        exchange.check_ban()?;
        let draft = changes(&form, &before)?;
        exchange.shortener.edit(&exchange.caller, view.name(), draft)
    });
    match edited {
        Ok(view) => see_link(exchange, &view, "Your changes are saved."),
        Err(problem) => {
            let mut page = detail(exchange, view)?;
            page.form = form.refused(&problem);
            reply::refused(exchange, &problem, &*page)
        }
    }
}

/// So that what was typed outlives its link.
fn offer_as_new(exchange: &mut Exchange, form: Form) -> Answer {
    let problem = Cause::Changed.because(
        "the link that you edited is deleted, or is not this key's, so nothing was saved. You can \
         make a new one of what you typed",
    );
    reply::refused(
        exchange,
        &problem,
        &New { frame: frame(exchange), form: form.refused(&problem) },
    )
}

pub fn confirm_delete(exchange: &mut Exchange) -> Answer {
    let list = Place::carried_by(exchange)?.to_carry();
    let page = Delete::new(frame(exchange), named_link(exchange)?, list);
    reply::page(exchange, &page)
}

pub fn delete(exchange: &mut Exchange) -> Answer {
    let place = Place::carried_by(exchange)?;
    let (code, seen) =
        (code_in_query(exchange)?, Fields::of_body(exchange.request)?.take_link_id()?);
    exchange.shortener.link_as_seen(&exchange.caller, &code, seen)?;
    exchange.shortener.delete(&exchange.caller, &code)?;
    place.tell(exchange, "The link is deleted.".into())
}

fn see_link(exchange: &mut Exchange, view: &LinkView, said: &str) -> Answer {
    let list = Place::carried_by(exchange).ok().and_then(|place| place.to_carry());
    let mut query = vec![("code", view.name())];
    query.extend(list.as_deref().map(|list| ("list", list)));
    tell_at(exchange, "/admin/link", &query, said.into())
}

fn detail(exchange: &Exchange, view: LinkView) -> Result<Box<Detail>, Problem> {
    let mut page = Box::new(Detail::new(frame(exchange), view, exchange.time()));
    page.list = Place::carried_by(exchange)?.to_carry();
    Ok(page)
}

fn named_link(exchange: &Exchange) -> Result<LinkView, Problem> {
    exchange.shortener.link(&exchange.caller, &code_in_query(exchange)?)
}

fn code_in_query(exchange: &Exchange) -> Result<String, Problem> {
    let link = Fields::of_query(exchange.request)?.take("code");
    exchange.name_sent(&link.ok_or_else(Problem::no_such_link)?)
}

fn changes(form: &Form, before: &Form) -> Result<Draft, Problem> {
    let mut changed: Fields = form.changes_from(before).into_iter().collect();
    // The API would take an emptied code for one that was not sent.
    let code = changed.take("code");
    let password = form.password_change()?;
    Ok(Draft { code, password, is_from_a_page: true, ..draft_in_form(&mut changed)? })
}
