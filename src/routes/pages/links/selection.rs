//! Tagging and deleting the links that were selected in the list.
//!
//! The list sends ids. The page that asks shows those links, and its form sends each id with the
//! code that was shown.

use super::place::Place;
use crate::link::{LinkId, Tags};
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::{Fields, invalid};
use crate::routes::pages::reply::{self, frame};
use crate::shortener::{Cause, PICKED_LINKS_MAX, Picked, Problem, Tagging};
use crate::web::abuse::Done;
use crate::web::links::selection::{DeleteSelected, Selected, TagSelected, deleted, tagged};

pub fn confirm_delete(exchange: &mut Exchange) -> Answer {
    let selected = selected(exchange, &ids_in_query(exchange)?)?;
    if selected.is_empty() {
        return tell_of_none(exchange, &selected);
    }
    reply::page(exchange, &DeleteSelected { frame: frame(exchange), selected })
}

pub fn delete(exchange: &mut Exchange) -> Answer {
    let place = Place::carried_by(exchange)?;
    let picked = picked_in(&mut Fields::of_body(exchange.request)?)?;
    let handled = exchange.shortener.delete_picked(&exchange.caller, &picked)?;
    if handled.moved == picked.len() {
        return Err(Cause::Changed.because(
            "nothing was deleted: since the page was shown, each code has changed or passed to \
             another link",
        ));
    }
    place.tell(exchange, deleted(&handled))
}

pub fn ask_for_tags(exchange: &mut Exchange) -> Answer {
    let selected = selected(exchange, &ids_in_query(exchange)?)?;
    if selected.is_empty() {
        return tell_of_none(exchange, &selected);
    }
    let page = TagSelected { frame: frame(exchange), selected, tags: String::new(), error: None };
    reply::page(exchange, &page)
}

pub fn tag(exchange: &mut Exchange) -> Answer {
    let place = Place::carried_by(exchange)?;
    let mut form = Fields::of_body(exchange.request)?;
    let (picked, tags) = (picked_in(&mut form)?, form.take("tags").unwrap_or_default());
    let removes = form.take_flag("remove")? == Some(true);
    let problem = match exchange.check_ban().and_then(|()| tagging_of(&tags, removes)) {
        Ok(tagging) => {
            let handled = exchange.shortener.tag_picked(&exchange.caller, &picked, &tagging);
            match handled.stopped {
                Some((problem, _)) if handled.changed == 0 => problem,
                _ => return place.tell(exchange, tagged(&handled, &tagging)),
            }
        }
        Err(problem) => problem,
    };
    let ids: Vec<_> = picked.iter().map(|link| link.id).collect();
    let (selected, error) = (selected(exchange, &ids)?, Some((&problem).into()));
    reply::refused(
        exchange,
        &problem,
        &TagSelected { frame: frame(exchange), selected, tags, error },
    )
}

fn tagging_of(text: &str, removes: bool) -> Result<Tagging, Problem> {
    match Tags::parse(text.split(','))? {
        tags if tags.is_empty() => Err(invalid("type a tag, or several with commas between")),
        tags if removes => Ok(Tagging::Remove(tags)),
        tags => Ok(Tagging::Add(tags)),
    }
}

/// Yields.
fn selected(exchange: &mut Exchange, ids: &[LinkId]) -> Result<Selected, Problem> {
    exchange.take_heavy_turn()?;
    let links = ids.iter().map(|id| exchange.shortener.link_with_id(&exchange.caller, *id));
    Ok(Selected::new(links, Place::carried_by(exchange)?.to_carry()))
}

fn tell_of_none(exchange: &mut Exchange, selected: &Selected) -> Answer {
    let text = match selected.gone {
        0 => "No link is selected. Tick the box beside each one first.",
        _ => "Nothing that was selected is there any more.",
    };
    Place::carried_by(exchange)?.tell(exchange, Done::partly(text.into()))
}

fn ids_in_query(exchange: &Exchange) -> Result<Vec<LinkId>, Problem> {
    let mut query = Fields::of_query(exchange.request)?;
    each_link_in(&mut query, |text| text.parse().ok().map(LinkId))
}

fn picked_in(form: &mut Fields) -> Result<Vec<Picked>, Problem> {
    let picked = each_link_in(form, |text| {
        let (id, code) = text.split_once(':')?;
        Some(Picked { id: LinkId(id.parse().ok()?), code: code.into() })
    })?;
    if picked.is_empty() { Err(invalid("no link is selected")) } else { Ok(picked) }
}

/// Without repeats.
fn each_link_in<T: PartialEq>(
    fields: &mut Fields,
    parse: fn(&str) -> Option<T>,
) -> Result<Vec<T>, Problem> {
    let mut links = Vec::new();
    for text in fields.take_all("link") {
        let link = parse(&text).ok_or_else(|| invalid("`link` must be as the page sent it"))?;
        if !links.contains(&link) {
            links.push(link);
        }
    }
    if links.len() > PICKED_LINKS_MAX {
        return Err(invalid(format_args!("select at most {PICKED_LINKS_MAX} links at a time")));
    }
    Ok(links)
}
