//! The stylesheets, the script and the icons.

use crate::routes::exchange::{Answer, Exchange};
use crate::web::assets::{self, Asset};

pub fn stylesheet(exchange: &mut Exchange) -> Answer {
    send(exchange, &assets::STYLESHEET)
}

pub fn links_stylesheet(exchange: &mut Exchange) -> Answer {
    send(exchange, &assets::LINKS_STYLESHEET)
}

pub fn statistics_stylesheet(exchange: &mut Exchange) -> Answer {
    send(exchange, &assets::STATISTICS_STYLESHEET)
}

pub fn script(exchange: &mut Exchange) -> Answer {
    send(exchange, &assets::SCRIPT)
}

pub fn icon(exchange: &mut Exchange) -> Answer {
    send(exchange, &assets::ICON)
}

pub fn favicon(exchange: &mut Exchange) -> Answer {
    send(exchange, &assets::FAVICON)
}

fn send(exchange: &mut Exchange, asset: &Asset) -> Answer {
    let caching = match exchange.request.query() == Some(assets::version()) {
        true => "public, max-age=31536000, immutable",
        false => "public, max-age=3600",
    };
    exchange.response.header("Cache-Control", caching).header("X-Content-Type-Options", "nosniff");
    exchange.response.body(asset.content_type, asset.bytes);
    Ok(())
}
