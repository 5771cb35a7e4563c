//! A QR code as a picture.

mod look;

use std::io::{self, Write};

use qrcodegen::QrCode;

use super::exchange::{Answer, Exchange};
use super::input::invalid;
use crate::shortener::Problem;
pub use look::Look;

/// At one bit a pixel, a module is then one byte wide.
const MODULE_PIXELS_DEFAULT: i32 = 8;
/// Readers fail on less.
const MODULE_PIXELS_MIN: i32 = 2;
/// Every connection may hold a picture this large while its client reads.
const LIGHT_PNG_BYTES_MAX: usize = 5 << 10;

/// Yields.
pub fn send_svg(exchange: &mut Exchange, short_url: String, look: Look) -> Answer {
    exchange.take_heavy_turn()?;
    let code = exchange.shortener.qr_code(short_url, |code| code)?;
    // The largest code takes 4 KiB.
    exchange.response.end_turn();
    exchange.send_with(200, "image/svg+xml", |body| write_svg(&code, look, body))
}

/// Yields.
pub fn send_png(exchange: &mut Exchange, short_url: String, look: Look) -> Answer {
    exchange.take_heavy_turn()?;
    let image = exchange.shortener.qr_code(short_url, move |code| png_of(&code, look))??;
    if image.len() <= LIGHT_PNG_BYTES_MAX {
        exchange.response.end_turn();
    }
    exchange.send_with(200, "image/png", |body| body.write_all(&image))
}

fn write_svg(code: &QrCode, look: Look, out: &mut dyn Write) -> io::Result<()> {
    let Look { size, margin, color, background } = look;
    let side = code.size() + 2 * margin;
    out.write_all(b"<svg xmlns=\"http://www.w3.org/2000/svg\" ")?;
    if let Some(size) = size {
        write!(out, "width=\"{size}\" height=\"{size}\" ")?;
    }
    write!(
        out,
        "viewBox=\"0 0 {side} {side}\" shape-rendering=\"crispEdges\"><rect width=\"{side}\" \
         height=\"{side}\" fill=\"{background}\"/><path stroke=\"{color}\" d=\""
    )?;
    for y in 0..code.size() {
        // Outside the code a module is light, so every run of dark ones ends.
        let starts =
            (0..code.size()).filter(|x| code.get_module(*x, y) && !code.get_module(x - 1, y));
        for start in starts {
            let length = (start..).take_while(|x| code.get_module(*x, y)).count();
            write!(out, "M{} {}.5h{length}", start + margin, y + margin)?;
        }
    }
    out.write_all(b"\"/></svg>\n")
}

fn png_of(code: &QrCode, look: Look) -> Result<Vec<u8>, Problem> {
    let modules = code.size() + 2 * look.margin;
    let side = look.size.unwrap_or(modules * MODULE_PIXELS_DEFAULT);
    let side_min = modules * MODULE_PIXELS_MIN;
    if side < side_min {
        return Err(invalid(format_args!(
            "`size` must be {side_min} or more for this code to scan"
        )));
    }
    let mut image = Vec::new();
    write_png(code, look, side, side / modules, &mut image).expect("a Vec takes any bytes");
    Ok(image)
}

/// Modules are all of one size, and the pixels that are left over widen the margin.
fn write_png(
    code: &QrCode,
    look: Look,
    side: i32,
    module_pixels: i32,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut encoder = png::Encoder::new(out, side as u32, side as u32);
    encoder.set_depth(png::BitDepth::One);
    if !look.is_black_on_white() {
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette([look.color.0, look.background.0].concat());
    }
    // The stronger settings take hundreds of KiB for their tables.
    encoder.set_compression(png::Compression::Fastest);
    let mut image = encoder.write_header()?;
    let mut pixels = image.stream_writer()?;
    let border = (side - code.size() * module_pixels) / 2;
    let module_at = |pixel: i32| (pixel - border).div_euclid(module_pixels);
    let mut row = vec![0; (side as usize).div_ceil(8)];
    for y in 0..side {
        if y == 0 || module_at(y) != module_at(y - 1) {
            row.fill(u8::MAX);
            for x in (0..side).filter(|x| code.get_module(module_at(*x), module_at(y))) {
                row[x as usize / 8] &= !(0x80 >> (x % 8));
            }
        }
        pixels.write_all(&row)?;
    }
    pixels.finish()?;
    Ok(image.finish()?)
}
