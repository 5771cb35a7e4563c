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

use super::records::{
    HELD_BYTES_MAX, SCRATCH, WIRE_BYTES_MAX, first_record, plaintext_bytes_max, record_bytes,
};
use crate::http::capacity::SENT_RECORD_BYTES_MAX;
use crate::lock::lock;

pub struct Session {
    connection: UnbufferedServerConnection,
    /// The start of a handshake message whose rest is still to come.
    held: Vec<u8>,
    /// The start of a record. It is no longer than the room that its reader has.
    partial: Vec<u8>,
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
            partial: Vec::new(),
            unsent: Vec::new(),
            has_client_ended: false,
            has_output_ended: false,
        }))
    }

    pub fn is_handshaking(&self) -> bool {
        self.connection.is_handshaking()
    }

    /// If so, it holds more than an idle session may.
    pub fn is_amid_record(&self) -> bool {
        !self.partial.is_empty()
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
        let (bytes, own) = (&mut scratch[..held + WIRE_BYTES_MAX], held + self.partial.len());
        bytes[..held].copy_from_slice(&self.held);
        bytes[held..own].copy_from_slice(&self.partial);
        let filled = match recv(socket, &mut bytes[own..], RecvFlags::PEEK) {
            Ok((0, _)) => return Err(Fault::Ended),
            Ok((len, _)) => own + len,
            Err(Errno::AGAIN) => own,
            Err(_) => return Err(Fault::Broken),
        };
        let was_handshaking = self.is_handshaking();
        let (mut start, mut end, mut len, mut records) = (0, held, 0, 0);
        while let Some(record) = first_record(&bytes[end..filled]) {
            let fits = plaintext_bytes_max(record.len()) <= plaintext.len() - len;
            let is_next = if was_handshaking { self.is_handshaking() } else { fits };
            if !is_next || self.has_client_ended {
                break;
            }
            end += record.len();
            let processed = self.process(&mut bytes[start..end], &mut plaintext[len..]);
            let (discarded, added) = processed.inspect_err(|_| {
                discard(socket, &mut bytes[own..filled]);
                self.send_alert(socket);
            })?;
            (start, len, records) = (start + discarded, len + added, records + 1);
        }
        let is_full = filled == bytes.len();
        if records == 0 && !was_handshaking {
            self.keep_partial(&bytes[held..filled], plaintext.len())?;
            end = filled;
        } else if end - start <= HELD_BYTES_MAX {
            (self.held, self.partial) = (bytes[start..end].to_vec(), Vec::new());
        } else {
            return Err(Fault::Broken);
        }
        let opened =
            Opened { len, records, has_more: end < filled || is_full || self.has_client_ended };
        discard(socket, &mut bytes[own..end]).then_some(opened).ok_or(Fault::Broken)
    }

    /// Left in the kernel, the start of a record can pin a large packet there, and so keep the
    /// window shut on the rest. A handshake is too short for that.
    fn keep_partial(&mut self, bytes: &[u8], room: usize) -> Result<(), Fault> {
        match record_bytes(bytes).unwrap_or(0) {
            len if len > WIRE_BYTES_MAX => return Err(Fault::Broken),
            len if plaintext_bytes_max(len) > room => return Err(Fault::NoRoom),
            _ => self.partial = bytes.to_vec(),
        }
        Ok(())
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
