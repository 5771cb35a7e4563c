//! TLS by `rustls`, with no buffer for each connection.
//!
//! Records are opened and sealed in one scratch buffer. A handshake's stay in the kernel until they
//! are whole, and a later one until its reader has room for it. So an idle session is only its keys.

mod records;
mod session;

pub use records::{
    HELLO_BYTES_MAX, Readiness, hello_readiness, record_readiness, refuse_plain_http, unread_bytes,
};
pub use session::{Fault, Session};
