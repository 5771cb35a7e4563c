//! A TCP socket's options, and what the kernel knows of it.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// The kernel holds a new connection this long for its first bytes, so that most are accepted,
/// read and answered in one go, and one that says nothing takes no slot meanwhile.
const DEFER_ACCEPT_SECONDS: libc::c_int = 1;
/// Otherwise the kernel queues megabytes for a client that never reads, and charges them to us.
const UNSENT_BYTES_MAX: libc::c_int = 64 << 10;

/// A listener's connections inherit its options, at no cost each.
pub fn tune(listener: BorrowedFd<'_>) -> io::Result<()> {
    rustix::net::sockopt::set_tcp_nodelay(listener, true)?;
    // These two only save work, and some sandboxes' kernels lack them.
    for (option, value) in [
        (libc::TCP_DEFER_ACCEPT, DEFER_ACCEPT_SECONDS),
        (libc::TCP_NOTSENT_LOWAT, UNSENT_BYTES_MAX),
    ] {
        if let Err(error) = set_option(listener, option, value) {
            log::debug!("TCP option {option} is not available: {error}");
        }
    }
    Ok(())
}

#[allow(unsafe_code, reason = "rustix lacks these options")]
fn set_option(socket: BorrowedFd<'_>, option: libc::c_int, value: libc::c_int) -> io::Result<()> {
    let (pointer, len) = ((&raw const value).cast(), size_of_val(&value) as libc::socklen_t);
    // SAFETY: the kernel reads `len` bytes of `value`, which outlives the call.
    match unsafe { libc::setsockopt(socket.as_raw_fd(), libc::IPPROTO_TCP, option, pointer, len) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// How many connections wait to be accepted. None for a socket that is not TCP.
pub fn backlog_len(listener: BorrowedFd<'_>) -> Option<usize> {
    // On a listener, Linux gives the length of the accept queue in this field.
    Some(info(listener)?.tcpi_unacked as usize)
}

/// How many segments with data a connection has sent.
pub fn segments_sent(socket: BorrowedFd<'_>) -> Option<u32> {
    Some(info(socket)?.tcpi_data_segs_out)
}

/// A field that the kernel lacks is zero.
#[allow(unsafe_code, reason = "rustix lacks TCP_INFO")]
fn info(socket: BorrowedFd<'_>) -> Option<libc::tcp_info> {
    // SAFETY: it holds only numbers.
    let mut info: libc::tcp_info = unsafe { std::mem::zeroed() };
    let mut len = size_of_val(&info) as libc::socklen_t;
    let (socket, pointer) = (socket.as_raw_fd(), (&raw mut info).cast());
    // SAFETY: the kernel writes at most `len` bytes to `info`, and any bytes are valid there.
    let status =
        unsafe { libc::getsockopt(socket, libc::IPPROTO_TCP, libc::TCP_INFO, pointer, &mut len) };
    (status == 0).then_some(info)
}
