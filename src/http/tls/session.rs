//! One connection's TLS. Nothing here waits, or asks the time.

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use rustls::ServerConfig;
use rustls::server::{ServerConnectionData, UnbufferedServerConnection};
use rustls::unbuffered::{
    ConnectionState, EncodeError, EncodeTlsData, EncryptError, UnbufferedStatus, WriteTraffic,
};

use super::records::{HELD_BYTES_MAX, SCRATCH, WIRE_BYTES_MAX, first_record, plaintext_bytes_max};
use crate::http::capacity::SENT_RECORD_BYTES_MAX;
use crate::lock::lock;

pub struct Session {
    connection: UnbufferedServerConnection,
    /// The start of a handshake message whose rest is still to come.
    held: Vec<u8>,
    /// What the kernel has not taken of the last record.
    unsent: Vec<u8>,
    has_client_ended: bool,
    has_output_ended: bool,
}

/// What came of the records that were whole.
pub struct Opened {
    pub len: usize,
    pub records: usize,
    /// Whether there may be more to read at once.
    pub has_more: bool,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// The client will send no more.
    Ended,
    /// The next record needs more room than was given. It has not been touched.
    NoRoom,
    Broken,
}

impl Session {
    pub fn new(config: Arc<ServerConfig>) -> Result<Box<Self>, Fault> {
        Ok(Box::new(Self {
            connection: UnbufferedServerConnection::new(config).map_err(|_| Fault::Broken)?,
            held: Vec::new(),
            unsent: Vec::new(),
            has_client_ended: false,
            has_output_ended: false,
        }))
    }

    pub fn is_handshaking(&self) -> bool {
        self.connection.is_handshaking()
    }

    /// Answers what has come of the handshake. True if more has come after its end.
    pub fn shake_hands(&mut self, socket: BorrowedFd<'_>) -> Result<bool, Fault> {
        let opened = self.read(socket, &mut [])?;
        // A new socket's buffer has room for the longest chain of certificates.
        let is_sent = self.send_rest(socket, false)?;
        if is_sent && !self.has_client_ended { Ok(opened.has_more) } else { Err(Fault::Broken) }
    }

    /// Opens as many whole records as fit. One call never goes past the handshake's end.
    pub fn read(&mut self, socket: BorrowedFd<'_>, plaintext: &mut [u8]) -> Result<Opened, Fault> {
        if self.has_client_ended {
            return Err(Fault::Ended);
        }
        let (mut scratch, held) = (lock(&SCRATCH), self.held.len());
        let bytes = &mut scratch[..held + WIRE_BYTES_MAX];
        bytes[..held].copy_from_slice(&self.held);
        let filled = match recv(socket, &mut bytes[held..], RecvFlags::PEEK) {
            Ok((0, _)) => return Err(Fault::Ended),
            Ok((len, _)) => held + len,
            Err(Errno::AGAIN) => held,
            Err(_) => return Err(Fault::Broken),
        };
        let was_handshaking = self.is_handshaking();
        let mut opened = Opened { len: 0, records: 0, has_more: filled == bytes.len() };
        let (mut start, mut end) = (0, held);
        while let Some(record) = first_record(&bytes[end..filled]) {
            let fits = plaintext_bytes_max(record) <= plaintext.len() - opened.len;
            let is_next = if was_handshaking { self.is_handshaking() } else { fits };
            if !is_next || self.has_client_ended {
                opened.has_more = true;
                break;
            }
            end += record.len();
            let processed = self.process(&mut bytes[start..end], &mut plaintext[opened.len..]);
            let (discarded, len) = processed.inspect_err(|_| {
                discard(socket, &mut bytes[held..filled]);
                self.send_alert(socket);
            })?;
            start += discarded;
            opened.len += len;
            opened.records += 1;
        }
        if opened.records == 0 && opened.has_more {
            let is_whole = first_record(&bytes[end..filled]).is_some();
            return Err(if is_whole { Fault::NoRoom } else { Fault::Broken });
        }
        if end - start > HELD_BYTES_MAX {
            return Err(Fault::Broken);
        }
        self.held = bytes[start..end].to_vec();
        opened.has_more |= self.has_client_ended;
        discard(socket, &mut bytes[held..end]).then_some(opened).ok_or(Fault::Broken)
    }

    /// Seals the start of `plaintext` as one record, unless the last is still unsent. Gives how
    /// much it took. With `more`, a last partial packet is held back.
    pub fn write(
        &mut self,
        socket: BorrowedFd<'_>,
        plaintext: &[u8],
        more: bool,
    ) -> Result<usize, Fault> {
        if !self.send_rest(socket, true)? {
            return Ok(0);
        }
        let len = plaintext.len().min(SENT_RECORD_BYTES_MAX);
        let more = more || len < plaintext.len();
        self.seal(socket, more, |traffic, record| traffic.encrypt(&plaintext[..len], record))?;
        Ok(len)
    }

    /// Says that nothing was cut off. The close must follow, once [`Self::send_rest`] is done.
    pub fn end_output(&mut self, socket: BorrowedFd<'_>) {
        if self.unsent.is_empty() {
            // It fails for a handshake that never ended, or a client that has gone.
            let _ = self.seal(socket, true, |traffic, record| traffic.queue_close_notify(record));
        }
        self.has_output_ended = true;
    }

    /// True once nothing is unsent.
    pub fn send_rest(&mut self, socket: BorrowedFd<'_>, more: bool) -> Result<bool, Fault> {
        if !self.unsent.is_empty() {
            let sent = send_some(socket, &self.unsent, more)?;
            self.unsent = self.unsent[sent..].to_vec();
        }
        Ok(self.unsent.is_empty())
    }

    fn seal(
        &mut self,
        socket: BorrowedFd<'_>,
        more: bool,
        encrypt: impl FnOnce(&mut Traffic, &mut [u8]) -> Result<usize, EncryptError>,
    ) -> Result<(), Fault> {
        if self.has_output_ended {
            return Err(Fault::Broken);
        }
        let status = self.connection.process_tls_records(&mut self.held);
        let Ok(ConnectionState::WriteTraffic(mut traffic)) = status.state else {
            return Err(Fault::Broken);
        };
        let record = &mut lock(&SCRATCH)[..];
        let len = encrypt(&mut traffic, record).map_err(|_| Fault::Broken)?;
        let sent = send_some(socket, &record[..len], more)?;
        self.unsent = record[sent..len].to_vec();
        Ok(())
    }

    /// Gives how much of `records` is done with, and how much plaintext came of it.
    fn process(
        &mut self,
        records: &mut [u8],
        plaintext: &mut [u8],
    ) -> Result<(usize, usize), Fault> {
        let (mut discarded, mut len) = (0, 0);
        loop {
            let UnbufferedStatus { discard, state } =
                self.connection.process_tls_records(&mut records[discarded..]);
            discarded += discard;
            match state.map_err(|_| Fault::Broken)? {
                ConnectionState::ReadTraffic(mut traffic) => {
                    while let Some(record) = traffic.next_record() {
                        let record = record.map_err(|_| Fault::Broken)?;
                        let room = plaintext.get_mut(len..len + record.payload.len());
                        room.ok_or(Fault::Broken)?.copy_from_slice(record.payload);
                        len += record.payload.len();
                        discarded += record.discard;
                    }
                }
                ConnectionState::EncodeTlsData(data) => append(data, &mut self.unsent),
                ConnectionState::TransmitTlsData(data) => data.done(),
                ConnectionState::PeerClosed => self.has_client_ended = true,
                _ => return Ok((discarded, len)),
            }
        }
    }

    /// Tells the client what it did wrong, if the kernel takes that at once.
    fn send_alert(&mut self, socket: BorrowedFd<'_>) {
        while self.connection.wants_write()
            && let Ok(ConnectionState::EncodeTlsData(data)) =
                self.connection.process_tls_records(&mut []).state
        {
            append(data, &mut self.unsent);
        }
        let _ = self.send_rest(socket, false);
        (self.unsent, self.has_output_ended) = (Vec::new(), true);
    }
}

type Traffic<'a> = WriteTraffic<'a, ServerConnectionData>;

fn append(mut data: EncodeTlsData<'_, ServerConnectionData>, unsent: &mut Vec<u8>) {
    if let Err(EncodeError::InsufficientSize(needed)) = data.encode(&mut []) {
        let start = unsent.len();
        unsent.resize(start + needed.required_size, 0);
        data.encode(&mut unsent[start..]).expect("it has the room that it asked for");
    }
}

/// Takes from the kernel what was only looked at so far.
fn discard(socket: BorrowedFd<'_>, seen: &mut [u8]) -> bool {
    let wanted = seen.len();
    wanted == 0 || recv(socket, seen, RecvFlags::empty()).is_ok_and(|(len, _)| len == wanted)
}

fn send_some(socket: BorrowedFd<'_>, bytes: &[u8], more: bool) -> Result<usize, Fault> {
    let flags = if more { SendFlags::NOSIGNAL | SendFlags::MORE } else { SendFlags::NOSIGNAL };
    match send(socket, bytes, flags) {
        Err(Errno::AGAIN) => Ok(0),
        sent => sent.map_err(|_| Fault::Broken),
    }
}
