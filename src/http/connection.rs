//! A slot's coroutine: one connection after another, each until it closes or is parked.

use std::os::fd::AsFd;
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
use super::occupancy::{Awaited, Cut};
use super::output::{Output, OutputBuffers};
use super::refusal::{Refusal, wants_page};
use super::request::{Channel, Peer};
use super::response::{Response, Terms};
use super::slots::Slots;
use super::socket::{Ended, Socket};
use crate::lock::lock;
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
    while let Some(arrival) = slots.next_arrival(index, &blocker) {
        let place = slots.parking.as_ref().zip(arrival.ticket);
        let mut guest = place.map(|(parking, ticket)| lock(parking).attend(ticket));
        let mut socket =
            Socket::new(arrival.socket.as_fd(), arrival.client, slots, index, &blocker);
        if let Some(guest) = &mut guest {
            socket.receive_guest(guest);
        }
        if arrival.gives_way {
            socket.give_way();
        }
        let mut connection = Connection {
            input: Input::new(&mut small_input, slots, index),
            response: Response::new(Output::new(socket, &mut output_buffers)),
            framer: &mut framer,
            peer: arrival.peer,
            proxies,
            overstayed_requests: 0,
        };
        // A bug in the loop costs one connection, not the slot. The panic is on standard error.
        let is_idle = catch_unwind(AssertUnwindSafe(|| connection.serve(handler))).unwrap_or(false);
        let socket = &connection.response.output.socket;
        let (was_evicted, has_answered) = (socket.cut == Some(Cut::Evicted), socket.has_answered());
        drop(connection);
        match place.zip(guest) {
            Some(((parking, _), guest)) if is_idle => {
                lock(parking).park(arrival, guest, has_answered.then(|| slots.now()));
            }
            Some(((parking, ticket), _)) => {
                drop(arrival);
                lock(parking).leave(ticket);
            }
            None => drop(arrival),
        }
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
    /// Only its time in the slot ends.
    Idle,
}

impl From<Ended> for Close {
    fn from(ended: Ended) -> Self {
        if ended == Ended::Idle { Self::Idle } else { Self::Now }
    }
}

impl Connection<'_> {
    /// True if the connection is to be parked.
    fn serve(&mut self, handler: &dyn Handler) -> bool {
        let close = loop {
            let answered = self.receive().and_then(|len| self.answer(len, handler));
            match answered {
                Ok(()) => {}
                Err(Close::Idle) => return true,
                Err(close) => break close,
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
        if output.end().is_ok() && matches!(close, Close::Lingering | Close::Refusing(_)) {
            output.socket.linger(scratch);
        }
        false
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
                Ended::Broken | Ended::Idle | Ended::NoRoom => Close::Now,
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
        let request = request.over(response.output.socket.channel);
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
        let will_park =
            socket.channel != Channel::Plain && !is_pipelined && !socket.may_have_input();
        if was_cut || (is_crowded && !will_park) {
            return false;
        }
        if !socket.slots.is_stopping() {
            return true;
        }
        self.overstayed_requests += 1;
        is_pipelined && self.overstayed_requests <= OVERSTAY_REQUESTS_MAX
    }
}
