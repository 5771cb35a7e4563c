//! A slot's coroutine: one connection after another, each from its first byte to its close.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ipnet::IpNet;
use may::sync::Blocker;

use super::capacity::{SMALL_OUTPUT_BYTES, SMALL_REQUEST_BYTES};
use super::census::Client;
use super::forwarded::client_in_head;
use super::framing::{Framer, Progress};
use super::handler::Handler;
use super::head::Body;
use super::input::Input;
use super::occupancy::{Arrival, Awaited, Cut};
use super::output::{Output, OutputBuffers};
use super::refusal::{Refusal, wants_page};
use super::request::Peer;
use super::response::{Response, Terms};
use super::slots::Slots;
use super::socket::{Ended, Socket};
use crate::resident::touched;

/// Answers to pipelined requests are sent together, until they fill this much of the buffer.
const BATCH_BYTES_MAX: usize = SMALL_OUTPUT_BYTES / 2;
/// How many more pipelined requests are answered once the server is stopping.
const OVERSTAY_REQUESTS_MAX: usize = 8;

/// Serves slot `index` until the server closes.
pub fn run_slot(slots: &Slots, index: usize, handler: &dyn Handler) {
    let blocker = Blocker::current();
    let mut small_input = touched(SMALL_REQUEST_BYTES, 0);
    let mut output_buffers = OutputBuffers::default();
    let mut framer = Framer::default();
    let proxies = handler.trusted_proxies();
    while let Some(Arrival { socket, peer, client, gives_way }) =
        slots.next_arrival(index, &blocker)
    {
        let socket = Socket::new(socket, client, slots, index, &blocker);
        if gives_way {
            socket.give_way();
        }
        let mut connection = Connection {
            input: Input::new(&mut small_input, slots, index),
            response: Response::new(Output::new(socket, &mut output_buffers)),
            framer: &mut framer,
            peer,
            proxies,
            overstayed_requests: 0,
        };
        // A bug in the loop costs one connection, not the slot. The panic is on standard error.
        let _ = catch_unwind(AssertUnwindSafe(|| connection.serve(handler)));
        let was_evicted = connection.response.output.socket.cut == Some(Cut::Evicted);
        drop(connection);
        // A slot that comes free evicts the next, and that chain must not keep sockets unpolled.
        if was_evicted && slots.is_crowded() {
            slots.turns.stand_back_briefly(&blocker);
        }
    }
}

struct Connection<'a> {
    input: Input<'a>,
    response: Response<'a>,
    framer: &'a mut Framer,
    peer: Peer,
    proxies: &'a [IpNet],
    overstayed_requests: usize,
}

/// How a connection ends.
enum Close {
    /// Nothing is owed to the client, or nothing more can reach it.
    Now,
    /// The client has said that it sent its last byte.
    AfterSending,
    /// The client may still be sending.
    Lingering,
    Refusing(Refusal),
}

impl From<Ended> for Close {
    fn from(_: Ended) -> Self {
        Self::Now
    }
}

impl Connection<'_> {
    fn serve(&mut self, handler: &dyn Handler) {
        let close = loop {
            let answered = self.receive().and_then(|len| self.answer(len, handler));
            if let Err(close) = answered {
                break close;
            }
        };
        let was_cut = self.response.output.socket.cut.is_some();
        let wants_page = matches!(close, Close::Refusing(_)) && wants_page(self.input.bytes());
        let scratch = self.input.discard(was_cut);
        if let Close::Refusing(refusal) = close {
            let is_head_method = self.framer.head().is_head_method;
            self.response.refuse(refusal, Terms { is_head_method, ..Terms::default() }, wants_page);
        }
        // The close follows at once, so it can share a packet with the last bytes.
        let output = &mut self.response.output;
        if output.flush(true).is_ok() && matches!(close, Close::Lingering | Close::Refusing(_)) {
            output.socket.linger(scratch);
        }
    }

    /// Reads until the input starts with a whole request, and returns its length. May yield.
    fn receive(&mut self) -> Result<usize, Close> {
        let output = &mut self.response.output;
        self.framer.reset();
        while self.input.is_blank() {
            output.flush(false)?;
            self.input.read(&mut output.socket, SMALL_REQUEST_BYTES)?;
        }
        output.socket.expect(Awaited::RestOfRequest);
        loop {
            let read_bytes_max = match self.input.frame(self.framer).map_err(Close::Refusing)? {
                Progress::Complete { request_bytes } => return Ok(request_bytes),
                Progress::Partial { read_bytes_max } => read_bytes_max,
            };
            if self.framer.take_continue() {
                output.push(b"HTTP/1.1 100 Continue\r\n\r\n");
            }
            output.flush(false)?;
            if self.input.needs_large_buffer() {
                let ip = client_in_head(self.input.bytes(), self.peer, self.proxies);
                output.socket.client = Client::at(ip);
            }
            if !self.input.make_room(&mut output.socket) {
                return Err(Close::Refusing(Refusal::BUSY));
            }
            self.input.read(&mut output.socket, read_bytes_max).map_err(|ended| match ended {
                Ended::Input => Close::Refusing(Refusal::TRUNCATED),
                Ended::CutOff => Close::Refusing(Refusal::TIMEOUT),
                Ended::Broken => Close::Now,
            })?;
        }
    }

    /// Runs the handler. Its response may stay in the buffer until the next read. May yield.
    fn answer(&mut self, request_bytes: usize, handler: &dyn Handler) -> Result<(), Close> {
        let is_pipelined = self.input.bytes().len() > request_bytes;
        let may_stay = self.may_stay(is_pipelined);
        let head = self.framer.head();
        self.response.begin(Terms {
            is_head_method: head.is_head_method,
            is_http_1_0: head.is_http_1_0,
            keep_alive: head.keep_alive && may_stay,
        });
        let request = self.framer.request(&self.input.bytes()[..request_bytes], self.peer);
        let response = &mut self.response;
        if catch_unwind(AssertUnwindSafe(|| handler.respond(&request, response))).is_err() {
            log::error!("a handler panicked, and its client got an error; please report this bug");
            response.abort();
        }
        response.output.socket.leave_lines();
        let keep_alive = response.finish();
        self.input.consume(request_bytes);

        let output = &mut response.output;
        if !keep_alive {
            let has_said_all = !head.keep_alive && head.body == Body::None && !is_pipelined;
            let is_drained = has_said_all && !output.socket.may_have_input();
            return Err(if is_drained { Close::AfterSending } else { Close::Lingering });
        }
        if output.len() > BATCH_BYTES_MAX || output.is_large() {
            output.flush(false)?;
        }
        output.check()?;
        output.socket.expect(Awaited::NextRequest);
        output.socket.spend();
        Ok(())
    }

    /// Whether the server can keep this connection after its answer. Asking a client to close
    /// frees its slot without failing a request, which an eviction can't promise.
    fn may_stay(&mut self, is_pipelined: bool) -> bool {
        let socket = &mut self.response.output.socket;
        // A request that arrived whole is answered, even if its connection had just been cut off.
        let was_cut = socket.cut.take().is_some();
        let is_crowded = socket.slots.is_crowded() && {
            let ip = client_in_head(self.input.bytes(), self.peer, self.proxies);
            !socket.slots.occupancy().lobby.spares(Client::at(ip))
        };
        socket.has_reader_grace = !is_crowded;
        // In a crowd a busy client gets one answer, so that pipelining can't hold up the queue.
        if was_cut || is_crowded {
            return false;
        }
        if !socket.slots.is_stopping() {
            return true;
        }
        self.overstayed_requests += 1;
        is_pipelined && self.overstayed_requests <= OVERSTAY_REQUESTS_MAX
    }
}
