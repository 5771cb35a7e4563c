//! `/api/keys`.

use crate::routes::exchange::{Answer, Exchange};
use crate::routes::{input, wire};
use crate::shortener::{IssuedKey, Key};

pub fn list(exchange: &mut Exchange) -> Answer {
    exchange.take_heavy_turn();
    let keys = exchange.shortener.keys().into_iter().map(|key| shown(key, None)).collect();
    exchange.send_json(200, &wire::Keys { keys })
}

pub fn create(exchange: &mut Exchange) -> Answer {
    let new: wire::NewKey = input::json(exchange.request)?;
    let IssuedKey { key, secret } =
        exchange.shortener.create_key(&new.name, new.admin, new.tier.as_deref())?;
    exchange.send_json(201, &shown(key, Some(secret)))
}

pub fn rotate(exchange: &mut Exchange) -> Answer {
    let IssuedKey { key, secret } = exchange.shortener.rotate_key(&exchange.parameter)?;
    exchange.send_json(200, &shown(key, Some(secret)))
}

pub fn revoke(exchange: &mut Exchange) -> Answer {
    exchange.shortener.revoke_key(&exchange.parameter)?;
    exchange.send_nothing()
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
