//! The dashboard's added domains.

use super::abuse::{tell_at, told};
use super::reply::{self, frame};
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::shortener::{Cause, DomainView, FallbackDraft, Fallbacks, Problem};
use crate::web::Paged;
use crate::web::domains::{Edit, List, Remove};

const PAGE_DOMAINS_MAX: usize = 25;

pub fn list(exchange: &mut Exchange) -> Answer {
    let page = page(exchange)?;
    reply::page(exchange, &page)
}

pub fn add(exchange: &mut Exchange) -> Answer {
    let host = Fields::of_body(exchange.request)?.take("host").unwrap_or_default();
    match exchange.shortener.add_domain(&host, FallbackDraft::default()) {
        Ok(view) => {
            let said = "The domain is added. Choose it when you make a link.";
            tell_at(exchange, "/admin/domain", &[("host", view.domain.host.as_str())], said.into())
        }
        Err(problem) => {
            let page = List { host, error: Some((&problem).into()), ..page(exchange)? };
            reply::refused(exchange, &problem, &page)
        }
    }
}

pub fn show(exchange: &mut Exchange) -> Answer {
    let page = Edit { done: told(exchange)?, ..edit_page(exchange, named_domain(exchange)?) };
    reply::page(exchange, &page)
}

pub fn edit(exchange: &mut Exchange) -> Answer {
    let (view, mut form) = (named_domain(exchange)?, Fields::of_body(exchange.request)?);
    let (mut typed, mut clash) = (view.fallbacks.clone(), None);
    let Fallbacks { root_url, not_found } = &mut typed;
    let [root_url, not_found] =
        [("root_url", root_url), ("not_found", not_found)].map(|(name, value)| {
            let shown = form.take(&format!("was_{name}"));
            let sent = form.take(name).filter(|sent| Some(sent) != shown.as_ref())?;
            let stored = value.replace(sent.clone()).unwrap_or_default();
            if shown.is_some_and(|shown| shown != stored) && sent != stored {
                clash = Some(Cause::Changed.because(format!(
                "`{name}`: this was changed to “{stored}” while your page was open, so nothing was \
                 saved. Save again to replace that with yours"
            )));
            }
            Some(Some(sent))
        });
    let (host, draft) = (view.domain.host.as_str(), FallbackDraft { root_url, not_found });
    match clash.map_or_else(|| exchange.shortener.edit_domain(host, draft), Err) {
        Ok(_) => tell_at(exchange, "/admin/domains", &[], "Your changes are saved.".into()),
        Err(problem) => {
            let page = Edit { typed, problem: Some(problem.clone()), ..edit_page(exchange, view) };
            reply::refused(exchange, &problem, &page)
        }
    }
}

pub fn confirm_removal(exchange: &mut Exchange) -> Answer {
    let page = Remove { frame: frame(exchange), row: named_domain(exchange)?.into() };
    reply::page(exchange, &page)
}

pub fn remove(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let (view, mut form) = (named_domain(exchange)?, Fields::of_body(exchange.request)?);
    let links_seen = form.take_count("delete_links")?;
    let is_other = form.take("id").is_some_and(|id| id != view.domain.id.0.to_string());
    if is_other || (1..view.links).contains(&links_seen) {
        return Err(Cause::Changed.because(
            "that domain has gained links or was added anew since the page was shown, so nothing was \
             changed",
        ));
    }
    let host = view.domain.host.as_str();
    let said = match exchange.shortener.remove_domain(&exchange.caller, host, links_seen > 0)?.count
    {
        0 => format!("{host} is removed."),
        1 => format!("{host} is removed, and its link is deleted."),
        count => format!("{host} is removed, and its {count} links are deleted."),
    };
    tell_at(exchange, "/admin/domains", &[], said.into())
}

/// Yields.
fn page(exchange: &mut Exchange) -> Result<List, Problem> {
    exchange.take_heavy_turn()?;
    let domains = exchange.shortener.domains();
    let rows = domains.added().iter().map(|domain| exchange.shortener.domain_view(domain).into());
    let skipped = Fields::of_query(exchange.request)?.take_count("domains")?;
    Ok(List {
        frame: frame(exchange),
        base_host: domains.base_host().into(),
        domains: Paged::of(rows, skipped, PAGE_DOMAINS_MAX),
        host: String::new(),
        error: None,
        done: told(exchange)?,
    })
}

fn edit_page(exchange: &Exchange, view: DomainView) -> Edit {
    let (stored, typed) = (view.fallbacks.clone(), view.fallbacks.clone());
    Edit { frame: frame(exchange), row: view.into(), stored, typed, problem: None, done: None }
}

fn named_domain(exchange: &Exchange) -> Result<DomainView, Problem> {
    let host = Fields::of_query(exchange.request)?.take("host").unwrap_or_default();
    Ok(exchange.shortener.domain_view(&exchange.shortener.added_domain(&host)?))
}
