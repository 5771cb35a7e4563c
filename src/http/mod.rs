//! A bounded HTTP/1.1 server on `may` coroutines. It knows nothing of links.
//!
//! A [`Server`] has a fixed number of slots, each a coroutine with two small buffers, and a few
//! large buffers that they share. Nothing grows with clients or requests.
//!
//! | Files | Job |
//! |---|---|
//! | `framing`, `head`, `chunked`, `refusal` | Bytes to requests, with no socket and no clock |
//! | `request`, `forwarded`, `response` | What a [`Handler`] sees |
//! | `connection`, `input`, `output`, `socket` | One client, from its first byte to the close |
//! | `slots`, `large` | Deadlines, and who is dropped when slots or large buffers run out |
//! | `server`, `accept`, `listener`, `tcp`, `unix` | Starting, accepting and stopping |
//! | `runtime`, `ticker`, `descriptors` | What the servers of one process share |

mod accept;
mod capacity;
mod chunked;
mod connection;
mod descriptors;
mod forwarded;
mod framing;
pub mod fuzz;
mod head;
mod input;
mod large;
mod listener;
mod output;
mod refusal;
mod request;
mod response;
mod runtime;
mod server;
mod slots;
mod socket;
mod tcp;
mod ticker;
mod unix;

pub use capacity::{BODY_BYTES_MAX, Capacity, HEAD_BYTES_MAX, SMALL_REQUEST_BYTES};
pub use forwarded::{ClientAddress, client_address};
pub use listener::{ListenAddress, ListenAddressError, Listener};
pub use request::{Peer, Request};
pub use response::{BodyWriter, Response};
pub use runtime::{init_runtime, spawn};
pub use server::Server;
pub use slots::Clock;
pub use unix::connect_unix;

/// Answers requests.
pub trait Handler: Send + Sync + 'static {
    /// Runs on a coroutine, and may yield. A panic becomes a 500.
    fn respond(&self, request: &Request<'_>, response: &mut Response<'_>);
}
