//! Banning an address from the dashboard.

use super::tell;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::pages::reply::{self, frame};
use crate::shortener::BanDraft;
use crate::web::abuse::{BanForm, Done};

const DEFAULT_LIFE: &str = "7d";

pub fn form(exchange: &mut Exchange) -> Answer {
    let mut query = Fields::of_query(exchange.request)?;
    let mut form = form_in(exchange, &mut query);
    form.expires_in = DEFAULT_LIFE.into();
    reply::page(exchange, &form)
}

pub fn ban(exchange: &mut Exchange) -> Answer {
    let mut fields = Fields::of_body(exchange.request)?;
    let is_warned = fields.take("own").is_some();
    let mut form = form_in(exchange, &mut fields);
    if form.is_own && !is_warned {
        return reply::page(exchange, &form);
    }
    let draft = BanDraft {
        range: form.range.clone(),
        reason: Some(form.reason.clone()),
        expires_at: None,
        expires_in: Some(form.expires_in.clone()).filter(|life| !life.is_empty()),
    };
    match exchange.shortener.ban(draft) {
        Ok((ban, is_new)) => tell(exchange, Done::of_ban(&ban, is_new)),
        Err(problem) => {
            form.error = Some((&problem).into());
            reply::refused(exchange, &problem, &form)
        }
    }
}

pub fn unban(exchange: &mut Exchange) -> Answer {
    let range = Fields::of_body(exchange.request)?.take("range").unwrap_or_default();
    let done = match exchange.shortener.unban(&range)? {
        (range, None) => format!("{range} is no longer banned.").into(),
        (range, Some(wider)) => Done::partly(format!(
            "That ban is lifted, but {range} is still banned as part of {wider}."
        )),
    };
    tell(exchange, done)
}

fn form_in(exchange: &Exchange, fields: &mut Fields) -> BanForm {
    let mut take = |name| fields.take(name).unwrap_or_default();
    let range = take("range");
    let parsed = exchange.shortener.range_in(&range).ok();
    BanForm {
        frame: frame(exchange),
        is_own: parsed.zip(exchange.address()).is_some_and(|(range, own)| range.contains(own)),
        range,
        reason: take("reason"),
        expires_in: take("expires_in"),
        error: None,
    }
}
