//! `/api/keys`.

use crate::routes::exchange::Exchange;
use crate::routes::typed::{self, Json, Reply};
use crate::routes::wire;
use crate::shortener::{IssuedKey, Key};

pub fn list(exchange: &mut Exchange, _: ()) -> Reply<Json<wire::Keys>> {
    exchange.take_heavy_turn()?;
    let keys = exchange.shortener.keys().into_iter().map(|key| shown(key, None)).collect();
    typed::json(exchange, 200, &wire::Keys { keys })
}

pub fn create(exchange: &mut Exchange, Json(new): Json<wire::NewKey>) -> Reply<Json<wire::Key>> {
    let IssuedKey { key, secret } =
        exchange.shortener.create_key(&new.name, new.admin, new.tier.as_deref())?;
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

fn shown(key: Key, secret: Option<String>) -> wire::Key {
    wire::Key {
        name: key.name,
        admin: key.admin,
        tier: key.tier,
        created_at: key.created_at.to_string(),
        key: secret,
    }
}
