//! The cap on the metrics port's connections, which may_minihttp lacks.

use std::os::fd::{BorrowedFd, RawFd};
use std::sync::{Arc, Mutex, MutexGuard};

use may::sync::Semphore;
use rustix::net::{Shutdown, shutdown};

use crate::lock::lock;

/// Two scrapers, a health check and a person. Each costs up to 100 KiB.
const CONNECTIONS_MAX: usize = 4;

pub struct Seats {
    /// The open connections, the one that has been idle longest first.
    sockets: Mutex<Vec<RawFd>>,
    free: Semphore,
}

/// may_minihttp drops it before it closes the socket.
pub struct Seat {
    seats: Arc<Seats>,
    socket: RawFd,
}

impl Default for Seats {
    fn default() -> Self {
        Self { sockets: Mutex::default(), free: Semphore::new(CONNECTIONS_MAX) }
    }
}

impl Seats {
    /// At the cap it ends the idlest connection, and yields until that has gone. So idle clients
    /// can't keep a scraper out, and a flood waits in the kernel's backlog.
    #[allow(unsafe_code, reason = "may_minihttp gives only a socket's number")]
    pub fn take(self: &Arc<Self>, socket: RawFd) -> Seat {
        if let sockets @ &[idlest, ..] = self.sockets().as_slice()
            && sockets.len() == CONNECTIONS_MAX
        {
            // SAFETY: a socket is open while it is listed, and the list is locked.
            let idlest = unsafe { BorrowedFd::borrow_raw(idlest) };
            // It fails only if the client has already gone, which frees the seat too.
            let _ = shutdown(idlest, Shutdown::Both);
        }
        self.free.wait();
        self.sockets().push(socket);
        Seat { seats: self.clone(), socket }
    }

    fn sockets(&self) -> MutexGuard<'_, Vec<RawFd>> {
        lock(&self.sockets)
    }
}

impl Seat {
    #[allow(unsafe_code, reason = "may_minihttp gives only a socket's number")]
    pub fn socket(&self) -> BorrowedFd<'_> {
        // SAFETY: the socket is open for as long as its seat lives.
        unsafe { BorrowedFd::borrow_raw(self.socket) }
    }

    pub fn mark_used(&self) {
        self.seats.sockets().sort_by_key(|socket| *socket == self.socket);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.sockets().retain(|socket| *socket != self.socket);
        self.seats.free.post();
    }
}
