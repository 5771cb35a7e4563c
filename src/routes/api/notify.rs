//! The route that tries out `[notify]`.

use crate::routes::exchange::Exchange;
use crate::routes::typed::{self, Reply};

pub fn test(exchange: &mut Exchange, _: ()) -> Reply<()> {
    exchange.entrance.test_notice()?;
    typed::nothing(exchange)
}
