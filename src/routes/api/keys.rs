//! `/api/keys`.

use super::reply::{swept, write_list};
use crate::routes::exchange::{Exchange, JSON};
use crate::routes::input::invalid;
use crate::routes::typed::{self, Json, Reply};
use crate::routes::wire;
use crate::shortener::{IssuedKey, Key, Problem, Role, Shortener};

pub fn list(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Keys>> {
    exchange.take_heavy_turn()?;
    let shortener = exchange.shortener;
    let keys = shortener.keys().into_iter().map(|key| shown(shortener, key, None));
    typed::stream(exchange, 200, JSON, |body| {
        body.write_all(b"{\"keys\":")?;
        write_list(body, keys)?;
        body.write_all(b"}\n")
    })
}

pub fn create(exchange: &mut Exchange, Json(new): Json<wire::NewKey>) -> Reply<Json<wire::Key>> {
    let role = role_named(new.role.as_deref(), new.admin)?;
    let hosts = new.domains.map(|hosts| hosts.0);
    let IssuedKey { key, secret } =
        exchange.shortener.create_key(&new.name, role, new.tier.as_deref(), hosts.as_deref())?;
    typed::json(exchange, 201, &shown(exchange.shortener, key, Some(secret)))
}

pub fn rotate(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Key>> {
    let IssuedKey { key, secret } = exchange.shortener.rotate_key(&exchange.parameter)?;
    typed::json(exchange, 200, &shown(exchange.shortener, key, Some(secret)))
}

pub fn revoke(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.shortener.revoke_key(&exchange.parameter)?;
    typed::nothing(exchange)
}

pub fn give(exchange: &mut Exchange, Json(gift): Json<wire::Gift>) -> Reply<Json<wire::Sweep>> {
    exchange.take_heavy_turn()?;
    let (shortener, from) = (exchange.shortener, &exchange.parameter);
    let given = shortener.give_links(&exchange.caller, from, &gift.to, gift.dry_run)?;
    typed::json(exchange, 200, &swept(given, &shortener.domains(), gift.dry_run))
}

/// From the fields `role` and `admin`.
pub fn role_named(name: Option<&str>, is_admin: bool) -> Result<Role, Problem> {
    let named = name.map(str::parse).transpose();
    match named.map_err(|advice| invalid(format_args!("`role`: {advice}")))? {
        None | Some(Role::Admin) if is_admin => Ok(Role::Admin),
        Some(role) if is_admin => Err(invalid(format_args!(
            "`admin` is true, but `role` is {}; send only one of them",
            role.name()
        ))),
        role => Ok(role.unwrap_or_default()),
    }
}

fn shown(shortener: &Shortener, key: Key, secret: Option<String>) -> wire::Key {
    wire::Key {
        domains: shortener.hosts_of(&key),
        name: key.name,
        admin: key.role == Role::Admin,
        role: key.role.name().into(),
        tier: key.tier.into(),
        created_at: key.created_at.to_string(),
        key: secret,
    }
}
