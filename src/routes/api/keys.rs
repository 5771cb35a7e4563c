//! `/api/keys`.

use crate::routes::exchange::Exchange;
use crate::routes::input::invalid;
use crate::routes::typed::{self, Json, Reply};
use crate::routes::wire;
use crate::shortener::{IssuedKey, Key, Problem, Role};

pub fn list(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Keys>> {
    exchange.take_heavy_turn()?;
    let keys = exchange.shortener.keys().into_iter().map(|key| shown(key, None)).collect();
    typed::json(exchange, 200, &wire::Keys { keys })
}

pub fn create(exchange: &mut Exchange, Json(new): Json<wire::NewKey>) -> Reply<Json<wire::Key>> {
    let role = role_named(new.role.as_deref(), new.admin)?;
    let IssuedKey { key, secret } =
        exchange.shortener.create_key(&new.name, role, new.tier.as_deref())?;
    typed::json(exchange, 201, &shown(key, Some(secret)))
}

pub fn rotate(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Key>> {
    let IssuedKey { key, secret } = exchange.shortener.rotate_key(&exchange.parameter)?;
    typed::json(exchange, 200, &shown(key, Some(secret)))
}

pub fn revoke(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.shortener.revoke_key(&exchange.parameter)?;
    typed::nothing(exchange)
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

fn shown(key: Key, secret: Option<String>) -> wire::Key {
    wire::Key {
        name: key.name,
        admin: key.role == Role::Admin,
        role: key.role.name().into(),
        tier: key.tier,
        created_at: key.created_at.to_string(),
        key: secret,
    }
}
