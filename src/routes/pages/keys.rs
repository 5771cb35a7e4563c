//! The dashboard's API keys.

use super::abuse::{tell_at, told};
use super::reply::{self, frame};
use super::session;
use crate::routes::api::keys::role_named;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::repeats::Outcome;
use crate::shortener::{Caller, Cause, IssuedKey, Key, Problem, Selection, Taken};
use crate::store::DOMAINS_MAX;
use crate::web::Paged;
use crate::web::abuse::{Deed, Done};
use crate::web::keys::{Form, Issued, List, Revoke, Rotate, Row};

const PAGE_KEYS_MAX: usize = 25;

pub fn list(exchange: &mut Exchange) -> Answer {
    let page = page(exchange, Form::default())?;
    reply::page(exchange, &page)
}

pub fn create(exchange: &mut Exchange) -> Answer {
    let mut fields = Fields::of_body(exchange.request)?;
    let name = fields.take("name").unwrap_or_default().trim().to_owned();
    let tier = fields.take_filled("tier");
    let role = role_named(fields.take_filled("role").as_deref(), fields.has("admin"))?;
    let domains = fields.take("domains").unwrap_or_default();
    let hosts = domains.split([',', ' ']).filter(|host| !host.is_empty());
    let hosts: Vec<_> = hosts.take(DOMAINS_MAX + 1).map(String::from).collect();
    let hosts = Some(hosts.as_slice()).filter(|hosts| !hosts.is_empty());
    match exchange.shortener.create_key(&name, role, tier.as_deref(), hosts) {
        Ok(IssuedKey { key, secret }) => show_secret(exchange, key, secret, false),
        Err(problem) => {
            let tier = tier.unwrap_or_default();
            let error = Some((&problem).into());
            let page = page(exchange, Form { name, tier, role, domains, error })?;
            reply::refused(exchange, &problem, &page)
        }
    }
}

pub fn confirm_rotate(exchange: &mut Exchange) -> Answer {
    let row = row(exchange, named_key(exchange)?);
    reply::page(exchange, &Rotate { frame: frame(exchange), row })
}

pub fn rotate(exchange: &mut Exchange) -> Answer {
    let IssuedKey { key, secret } = exchange.shortener.rotate_key(&named_key(exchange)?.name)?;
    let is_own = exchange.caller.key_id() == Some(key.id);
    show_secret(exchange, key, secret, is_own)
}

pub fn confirm_revoke(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let key = named_key(exchange)?;
    let links =
        exchange.shortener.take_down(&exchange.caller, &links_of(&key), false, true)?.links.count;
    reply::page(exchange, &Revoke { frame: frame(exchange), row: row(exchange, key), links })
}

pub fn revoke(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn()?;
    let key = named_key(exchange)?;
    let with_links = Fields::of_body(exchange.request)?.take("take_down").is_some();
    // The key goes first, so that it can make no link behind the takedown.
    exchange.shortener.revoke_key(&key.name)?;
    let mut done = Done::from("Its links go on working.");
    if with_links {
        // A takedown ends with its caller's key, which may be the one just revoked.
        let is_own = exchange.caller.key_id() == Some(key.id);
        let caller = if is_own { &Caller::Operator } else { &exchange.caller };
        let taken = exchange.shortener.take_down(caller, &links_of(&key), false, false)?;
        done = Done::of(Deed::TakeDown, &Taken { remaining: 0, ..taken });
    }
    done.text.insert_str(0, "The key is revoked. ");
    tell_at(exchange, "/admin/keys", &[], done)
}

fn links_of(key: &Key) -> Selection {
    Selection::Owner { name: key.name.clone(), with_earlier_keys: false }
}

pub fn show_secret(exchange: &mut Exchange, key: Key, secret: String, is_own: bool) -> Answer {
    exchange.settle_form(|| Outcome::Secret { secret: secret.clone(), is_own });
    // Its sessions have just ended, but this browser is about to be told the new secret anyway.
    if is_own {
        session::begin(exchange, &key);
        exchange.caller = Caller::Key(key.clone());
    }
    let base_url = exchange.shortener.base_url().as_str().trim_end_matches('/').into();
    reply::page(exchange, &Issued { frame: frame(exchange), name: key.name, secret, base_url })
}

/// Yields.
fn page(exchange: &mut Exchange, form: Form) -> Result<List, Problem> {
    exchange.take_heavy_turn()?;
    let mut query = Fields::of_query(exchange.request)?;
    let rows = exchange.shortener.keys().into_iter().map(|key| row(exchange, key));
    Ok(List {
        frame: frame(exchange),
        keys: Paged::of(rows, query.take_count("keys")?, PAGE_KEYS_MAX),
        tiers: exchange.settings.limits.tier_names(),
        form,
        done: told(exchange)?,
    })
}

fn row(exchange: &Exchange, key: Key) -> Row {
    let is_own = exchange.caller.key_id() == Some(key.id);
    let hosts = exchange.shortener.hosts_of(&key);
    Row::new(key, hosts, is_own, exchange.time())
}

fn named_key(exchange: &Exchange) -> Result<Key, Problem> {
    let name = Fields::of_query(exchange.request)?.take("name");
    let key = exchange.shortener.keys().into_iter().find(|key| Some(&key.name) == name.as_ref());
    let key = key
        .ok_or_else(|| Cause::NotFound.because("no key has that name; it may have been revoked"))?;
    match Fields::of_body(exchange.request)?.take("id") {
        Some(seen) if seen != key.id.0.to_string() => Err(Cause::Changed.because(
            "that name has passed to another key since the page was shown, so nothing was changed",
        )),
        _ => Ok(key),
    }
}
