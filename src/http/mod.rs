//! A bounded HTTP/1.1 server on `may` coroutines. It knows nothing of links.
//!
//! A [`Server`] has a fixed number of slots, each a coroutine with two small buffers, and a few
//! large buffers that they share. Nothing grows with clients or requests.
//!
//! | Files | Job |
//! |---|---|
//! | `framing`, `head`, `host`, `chunked`, `refusal` | Bytes to requests, with no socket and no clock |
//! | `handler`, `request`, `forwarded`, `response` | What a [`Handler`] sees |
//! | `connection`, `input`, `output`, `socket` | One client, from its first byte to the close |
//! | `tls/` | One client's handshake and records |
//! | `parking/`, `attendants` | With HTTPS: connections that need no slot, and the order of handshakes |
//! | `slots`, `pools`, `line` | What connections share, and their deadlines |
//! | `occupancy/`, `census` | Who waits and who is dropped when slots, large buffers or turns run out |
//! | `server`, `accept`, `listener`, `tcp`, `unix` | Starting, accepting and stopping |
//! | `runtime`, `ticker`, `descriptors` | What the servers of one process share |

mod accept;
mod attendants;
mod capacity;
mod census;
mod chunked;
mod connection;
mod descriptors;
mod forwarded;
mod framing;
pub mod fuzz;
mod handler;
mod head;
mod host;
mod input;
mod line;
mod listener;
mod occupancy;
mod output;
mod parking;
mod pools;
mod refusal;
mod request;
mod response;
mod runtime;
mod server;
mod slots;
mod socket;
mod tcp;
mod ticker;
mod tls;
mod unix;

pub use capacity::{BODY_BYTES_MAX, Capacity, HEAD_BYTES_MAX, SMALL_REQUEST_BYTES};
pub use census::{Census, Client};
pub use forwarded::{ClientAddress, client_address, is_proxy};
pub use handler::Handler;
pub use line::{Claimant, Line, Rank};
pub use listener::{ListenAddress, ListenAddressError, Listener};
pub use request::{Channel, Peer, Request};
pub use response::{BodyWriter, Response};
pub use runtime::{give_way, init_runtime, spawn};
pub use server::Server;
pub use slots::Clock;
pub use tcp::segments_sent;
pub use unix::{connect_unix, is_own_user_or_root};
