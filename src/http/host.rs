//! The grammar of `Host`: RFC 9110, 7.2, over RFC 3986, 3.2.2.

use std::net::Ipv6Addr;

/// Whether `value` is a host and perhaps a port. The grammar lets either be empty.
pub fn is_valid(value: &[u8]) -> bool {
    let after_host = match value {
        [b'[', rest @ ..] => after_ip_literal(rest),
        _ => Some(after_name(value)),
    };
    match after_host {
        Some([]) => true,
        Some([b':', port @ ..]) => port.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// An IPv4 address is a name too, as far as its characters go.
fn after_name(mut bytes: &[u8]) -> &[u8] {
    loop {
        bytes = match bytes {
            [byte, rest @ ..] if is_name_byte(*byte) => rest,
            [b'%', high, low, rest @ ..] if is_hex(&[*high, *low]) => rest,
            _ => return bytes,
        };
    }
}

fn after_ip_literal(bytes: &[u8]) -> Option<&[u8]> {
    let end = memchr::memchr(b']', bytes)?;
    let literal = str::from_utf8(&bytes[..end]).ok()?;
    let is_address = literal.parse::<Ipv6Addr>().is_ok() || is_future_address(literal);
    is_address.then_some(&bytes[end + 1..])
}

/// Such as `v7.anything`.
fn is_future_address(literal: &str) -> bool {
    let parts = literal.strip_prefix(['v', 'V']).and_then(|rest| rest.split_once('.'));
    let Some((version, address)) = parts else { return false };
    is_hex(version.as_bytes())
        && !address.is_empty()
        && address.bytes().all(|byte| is_name_byte(byte) || byte == b':')
}

fn is_hex(digits: &[u8]) -> bool {
    !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit)
}

fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

/// A look-up, since every redirect's `Host` goes through it.
static NAME_BYTES: [bool; 256] = {
    let allowed = b"abcdefghijklmnopqrstuvwxyz0123456789-._~!$&'()*+,;=";
    let mut is_allowed = [false; 256];
    let mut index = 0;
    while index < allowed.len() {
        is_allowed[allowed[index] as usize] = true;
        is_allowed[allowed[index].to_ascii_uppercase() as usize] = true;
        index += 1;
    }
    is_allowed
};
