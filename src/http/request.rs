//! A request, as its handler sees it.

use std::net::{IpAddr, Ipv4Addr};

use super::head::Head;

/// A whole request, borrowed from its connection's buffer.
pub struct Request<'a> {
    head: &'a Head,
    bytes: &'a [u8],
    method: &'a str,
    path: &'a str,
    query: Option<&'a str>,
    peer: Peer,
    channel: Channel,
}

/// The kind of listener that a request came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Plain HTTP, for a proxy or for this machine.
    Plain,
    Https,
    /// Plain HTTP beside HTTPS, where nothing secret belongs.
    Http,
}

/// The other end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Ip(IpAddr),
    Unix,
}

impl Peer {
    /// Loopback for a Unix peer.
    pub fn ip(self) -> IpAddr {
        match self {
            Self::Ip(ip) => ip,
            Self::Unix => Ipv4Addr::LOCALHOST.into(),
        }
    }
}

impl<'a> Request<'a> {
    pub(super) fn new(head: &'a Head, bytes: &'a [u8], peer: Peer) -> Self {
        let target = parsed_text(head.target.of(bytes));
        let (path, query) = match memchr::memchr(b'?', target.as_bytes()) {
            Some(mark) => (&target[..mark], Some(&target[mark + 1..])),
            None => (target, None),
        };
        let path = if path.is_empty() { "/" } else { path };
        let method = parsed_text(head.method.of(bytes));
        Self { head, bytes, method, path, query, peer, channel: Channel::Plain }
    }

    pub(super) fn over(self, channel: Channel) -> Self {
        Self { channel, ..self }
    }

    pub fn method(&self) -> &'a str {
        self.method
    }

    /// The path as it was sent, not decoded. It starts with `/`, except in `OPTIONS *`.
    pub fn path(&self) -> &'a str {
        self.path
    }

    /// What follows the first `?`, not decoded.
    pub fn query(&self) -> Option<&'a str> {
        self.query
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&'a [u8]> {
        self.headers_named(name).next()
    }

    /// Like [`Self::header`], but none if the value is not UTF-8.
    pub fn header_text(&self, name: &str) -> Option<&'a str> {
        str::from_utf8(self.header(name)?).ok()
    }

    /// Every header of this name, in any case.
    pub fn headers_named(&self, name: &str) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        let bytes = self.bytes;
        (self.head.headers.get(self.head.first_headers.place_of(name)..).unwrap_or_default().iter())
            .filter(move |(found, _)| {
                found.len() == name.len() && found.of(bytes).eq_ignore_ascii_case(name.as_bytes())
            })
            .map(move |(_, value)| value.of(bytes))
    }

    /// Every header, in order. Looking one up by name is cheaper.
    pub fn headers(&self) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
        let bytes = self.bytes;
        let spans = self.head.headers.iter();
        spans.map(move |(name, value)| (parsed_text(name.of(bytes)), value.of(bytes)))
    }

    pub fn body(&self) -> &'a [u8] {
        &self.bytes[self.head.len..]
    }

    pub fn peer(&self) -> Peer {
        self.peer
    }

    pub fn channel(&self) -> Channel {
        self.channel
    }
}

fn parsed_text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("the parser gave these bytes as text")
}
