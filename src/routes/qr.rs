//! A QR code as a picture.

use std::io::{self, Write};

use qrcodegen::QrCode;

use super::exchange::{Answer, Exchange};

/// The light border that the standard asks for, in modules.
const MARGIN: i32 = 4;
/// At one bit a pixel, a module is then one byte wide.
const PIXELS_PER_MODULE: usize = 8;
/// Every connection may hold a picture this large while its client reads.
const LIGHT_PNG_BYTES_MAX: usize = 5 << 10;

/// Yields.
pub fn send_svg(exchange: &mut Exchange, short_url: String) -> Answer {
    exchange.take_heavy_turn()?;
    let code = exchange.shortener.qr_code(short_url, |code| code)?;
    // The largest code takes 4 KiB.
    exchange.response.end_turn();
    exchange.send_with(200, "image/svg+xml", |body| write_svg(&code, body))
}

/// Yields.
pub fn send_png(exchange: &mut Exchange, short_url: String) -> Answer {
    exchange.take_heavy_turn()?;
    let image = exchange.shortener.qr_code(short_url, |code| {
        let mut image = Vec::new();
        write_png(&code, &mut image).expect("a Vec takes any bytes");
        image
    })?;
    if image.len() <= LIGHT_PNG_BYTES_MAX {
        exchange.response.end_turn();
    }
    exchange.send_with(200, "image/png", |body| body.write_all(&image))
}

fn write_svg(code: &QrCode, out: &mut dyn Write) -> io::Result<()> {
    let side = code.size() + 2 * MARGIN;
    write!(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {side} {side}\" \
         shape-rendering=\"crispEdges\"><rect width=\"{side}\" height=\"{side}\" fill=\"#fff\"/>\
         <path stroke=\"#000\" d=\""
    )?;
    for y in 0..code.size() {
        // Outside the code a module is light, so every run of dark ones ends.
        let starts =
            (0..code.size()).filter(|x| code.get_module(*x, y) && !code.get_module(x - 1, y));
        for start in starts {
            let length = (start..).take_while(|x| code.get_module(*x, y)).count();
            write!(out, "M{} {}.5h{length}", start + MARGIN, y + MARGIN)?;
        }
    }
    out.write_all(b"\"/></svg>\n")
}

fn write_png(code: &QrCode, out: &mut dyn Write) -> io::Result<()> {
    let modules = -MARGIN..code.size() + MARGIN;
    let side = (modules.len() * PIXELS_PER_MODULE) as u32;
    let mut encoder = png::Encoder::new(out, side, side);
    encoder.set_depth(png::BitDepth::One);
    // The stronger settings take hundreds of KiB for their tables.
    encoder.set_compression(png::Compression::Fastest);
    let mut image = encoder.write_header()?;
    let mut pixels = image.stream_writer()?;
    for y in modules.clone() {
        let row: Vec<u8> =
            modules.clone().map(|x| if code.get_module(x, y) { 0 } else { 255 }).collect();
        for _ in 0..PIXELS_PER_MODULE {
            pixels.write_all(&row)?;
        }
    }
    pixels.finish()?;
    Ok(image.finish()?)
}
