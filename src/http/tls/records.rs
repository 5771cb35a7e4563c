//! Finds where records end, in bytes that are still in the kernel.

use std::os::fd::BorrowedFd;
use std::sync::Mutex;

use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};

use crate::http::capacity::RECORD_BYTES_MAX;
use crate::http::refusal::Refusal;
use crate::lock::lock;

const HEADER_BYTES: usize = 5;
/// Every cipher that is offered adds at least this.
const TAG_BYTES: usize = 16;
/// With all that follows it unanswered. The kernel charges what it holds for us to the service's cap.
pub const HELLO_BYTES_MAX: usize = 8 << 10;
/// RFC 5246, 6.2.3.
pub const WIRE_BYTES_MAX: usize = HEADER_BYTES + RECORD_BYTES_MAX + 2048;
/// Of a later handshake message that comes in pieces. Without client certificates, all are short.
pub const HELD_BYTES_MAX: usize = 512;
const HANDSHAKE: u8 = 22;

/// Never held across a yield. It is not resident until TLS is used.
pub static SCRATCH: Mutex<[u8; HELD_BYTES_MAX + WIRE_BYTES_MAX]> =
    Mutex::new([0; HELD_BYTES_MAX + WIRE_BYTES_MAX]);

#[derive(Debug, PartialEq)]
pub enum Readiness {
    Whole,
    Partial,
    PlainHttp,
    /// It is broken or too long, or the client has gone.
    Hopeless,
}

/// Whether the client's first message has come, in however many records.
pub fn hello_readiness(socket: BorrowedFd<'_>) -> Readiness {
    look(socket, HELLO_BYTES_MAX, hello_in)
}

pub fn unread_bytes(socket: BorrowedFd<'_>) -> usize {
    rustix::io::ioctl_fionread(socket).unwrap_or_default() as usize
}

pub fn record_readiness(socket: BorrowedFd<'_>) -> Readiness {
    look(socket, WIRE_BYTES_MAX, |bytes| {
        first_record(bytes).map_or(Readiness::Partial, |_| Readiness::Whole)
    })
}

/// Tells a client that wrote `http://` for `https://`.
pub fn refuse_plain_http(socket: BorrowedFd<'_>) {
    let Refusal { status, body, .. } = Refusal::NOT_TLS;
    let answer = format!(
        "HTTP/1.1 {status} Bad Request\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    // A close with input unread would be a reset. Either call fails only if the client has gone.
    let _ = recv(socket, &mut lock(&SCRATCH)[..], RecvFlags::empty());
    let _ = send(socket, answer.as_bytes(), SendFlags::NOSIGNAL);
}

/// With its header. None until it is whole.
pub fn first_record(bytes: &[u8]) -> Option<&[u8]> {
    bytes.get(..record_bytes(bytes)?)
}

/// How long the first record will be. None until its header is whole.
pub fn record_bytes(bytes: &[u8]) -> Option<usize> {
    let [_, _, _, high, low, ..] = *bytes else { return None };
    Some(HEADER_BYTES + usize::from(u16::from_be_bytes([high, low])))
}

pub fn plaintext_bytes_max(record_bytes: usize) -> usize {
    record_bytes.saturating_sub(HEADER_BYTES + TAG_BYTES).min(RECORD_BYTES_MAX)
}

fn look(socket: BorrowedFd<'_>, bytes_max: usize, judge: fn(&[u8]) -> Readiness) -> Readiness {
    let scratch = &mut lock(&SCRATCH)[..bytes_max];
    match recv(socket, &mut *scratch, RecvFlags::PEEK) {
        Err(Errno::AGAIN) => Readiness::Partial,
        Ok((0, _)) | Err(_) => Readiness::Hopeless,
        Ok((len, _)) => match judge(&scratch[..len]) {
            Readiness::Partial if len == bytes_max => Readiness::Hopeless,
            readiness => readiness,
        },
    }
}

fn hello_in(mut bytes: &[u8]) -> Readiness {
    if bytes.first().is_some_and(u8::is_ascii_uppercase) {
        return Readiness::PlainHttp;
    }
    // The message's kind and length, which may themselves be split.
    let mut heading = heapless::Vec::<u8, 4>::new();
    let mut message_bytes = 0;
    while bytes.first().is_none_or(|kind| *kind == HANDSHAKE) {
        let Some(record) = first_record(bytes) else { return Readiness::Partial };
        let payload = &record[HEADER_BYTES..];
        heading.extend(payload.iter().copied().take(4 - heading.len()));
        message_bytes += payload.len();
        if let [_, high, middle, low] = heading[..]
            && message_bytes >= 4 + u32::from_be_bytes([0, high, middle, low]) as usize
        {
            return Readiness::Whole;
        }
        bytes = &bytes[record.len()..];
    }
    Readiness::Hopeless
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hello_is_whole_with_its_last_byte_however_it_is_cut_into_records() {
        let message = [&[1, 0, 1, 4][..], &[7; 260]].concat();
        for record_bytes in [1, 3, 100, 264] {
            let mut bytes = Vec::new();
            for piece in message.chunks(record_bytes) {
                bytes.extend([HANDSHAKE, 3, 1]);
                bytes.extend((piece.len() as u16).to_be_bytes());
                bytes.extend(piece);
            }
            assert!((0..bytes.len()).all(|len| hello_in(&bytes[..len]) == Readiness::Partial));
            assert_eq!(hello_in(&bytes), Readiness::Whole);
        }
    }

    #[test]
    fn what_is_not_a_handshake_is_known_by_its_first_byte() {
        assert_eq!(hello_in(b"G"), Readiness::PlainHttp);
        assert_eq!(hello_in(b"\x80"), Readiness::Hopeless);
        assert_eq!(hello_in(b"\x16\x03\x01\x00\x01\x01\x17"), Readiness::Hopeless);
    }
}
