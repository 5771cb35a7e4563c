//! TLS by `rustls`, with no buffer for each connection.
//!
//! A record stays in the kernel until all of it has come, and is then opened in the one scratch
//! buffer. So a client that trickles holds nothing here, and an idle session is only its keys.

mod records;
mod session;

pub use records::{Readiness, hello_readiness, record_readiness, refuse_plain_http};
pub use session::{Fault, Session};
