//! Makes a form act once, however often its button is pressed.
//!
//! Every form carries a random token of its page. A request that is the same as one of the last
//! minute, token and all, gets that one's answer, unless its session has done something else since.

use super::{keys, reply, session};
use crate::admission::Action;
use crate::routes::ambient;
use crate::routes::exchange::{Answer, Exchange};
use crate::routes::input::Fields;
use crate::routes::repeats::{Arrival, Outcome};
use crate::shortener::{Cause, Problem};

/// None unless a page's form is sent. Yields while the same one acts, so it is never `Early`.
#[inline(never)]
pub fn arrive<'e>(exchange: &mut Exchange<'e, '_>) -> Result<Option<Arrival<'e>>, Problem> {
    let (request, repeats) = (exchange.request, &exchange.entrance.repeats);
    let fields = (request.method() == "POST").then(|| Fields::of_body(request).ok()).flatten();
    let Some(mut fields) = fields.filter(|it| it.has("once")) else { return Ok(None) };
    let (signs_in, password) = (fields.has("key"), fields.take("password"));
    let fields = fields.into_pairs();
    // Enough to tell a corrected password from a second click, and too little to confirm a guess.
    let hint = password.map(|password| repeats.id_of((&fields, password)).last_bits());
    // With who sends it, so that the next person at this browser is shown no secret. A form that signs
    // in has a key instead, and may get its cookie between two clicks.
    let sender = (session::tokens(exchange).next(), ambient::claim(exchange));
    let session = Some(sender).filter(|sender| !signs_in && *sender != (None, None));
    let form = repeats.id_of((session, request.path(), request.query(), &fields, hint));
    drop(fields);
    let form = session.map_or(form, |session| form.in_session(repeats.id_of(session)));
    loop {
        let now = exchange.shortener.clock().now().monotonic;
        match repeats.arrive(form, exchange.response.client(), now) {
            Arrival::Early(end) => end.recv().map_err(|_| {
                Cause::Busy.because("that form was sent just before, and is still being worked on")
            })?,
            arrival => {
                exchange.form = matches!(arrival, Arrival::First(_)).then_some(form);
                return Ok(Some(arrival));
            }
        }
    }
}

pub fn replay(exchange: &mut Exchange, outcome: Outcome) -> Answer {
    exchange.admit(Action::Other)?;
    match outcome {
        Outcome::SeeOther { location } => reply::see(exchange, location),
        Outcome::Secret { secret, is_own } => {
            let key = exchange.shortener.authenticate(secret.as_bytes());
            let key = key.filter(|_| is_own || exchange.caller.is_admin()).ok_or_else(|| {
                Cause::Changed
                    .because("that form was sent before, and its secret can't be shown again")
            })?;
            keys::show_secret(exchange, key, secret, is_own)
        }
    }
}
