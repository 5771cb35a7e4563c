//! The route that tries out `[notify]`.

use crate::routes::exchange::Exchange;
use crate::routes::typed::{self, Reply};

#[expect(dead_code, reason = "its row in the table is still to come")]
pub fn test(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.entrance.test_notice()?;
    typed::nothing(exchange)
}
