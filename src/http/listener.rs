//! Where a server listens.

use std::ffi::OsStr;
use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use rustix::net::{SocketAddrUnix, SocketType, sockopt};
use rustls::ServerConfig;

use super::request::Channel;
use super::{tcp, unix};

/// A connection that finds the backlog full tries again only a second later, so it is long. The
/// kernel lowers it to `net.core.somaxconn`.
pub(super) const BACKLOG_MAX: usize = 8192;

/// A listening socket.
#[derive(Debug)]
pub struct Listener {
    // Before the socket, so that the file never looks stale while it is ours.
    _file: Option<unix::SocketFile>,
    socket: OwnedFd,
    address: ListenAddress,
    is_adopted: bool,
    is_private: bool,
    pub(super) channel: Channel,
    pub(super) tls: Option<Arc<ServerConfig>>,
}

impl Listener {
    /// A Unix socket gets `unix_mode`, replaces a stale socket's file, and removes its own when it
    /// is dropped.
    pub fn bind(address: &ListenAddress, unix_mode: u32) -> io::Result<Self> {
        let (socket, file, address) = match address {
            // std's bind, because `may`'s would let two servers share the port.
            ListenAddress::Tcp(address) => {
                let listener = TcpListener::bind(address)?;
                let address = ListenAddress::Tcp(listener.local_addr()?);
                tcp::tune(listener.as_fd())?;
                (listener.into(), None, address)
            }
            ListenAddress::Unix(path) => {
                let (socket, file) = unix::bind(path, unix_mode)?;
                (socket, Some(file), address.clone())
            }
        };
        rustix::net::listen(&socket, BACKLOG_MAX as i32)?;
        Ok(Self { _file: file, ..Self::new(socket, address) })
    }

    /// Takes a socket that systemd passed. It outlives the server, and so does its backlog.
    pub fn adopt(socket: OwnedFd) -> io::Result<Self> {
        if sockopt::socket_type(&socket)? != SocketType::STREAM
            || !sockopt::socket_acceptconn(&socket)?
        {
            let advice = "it is not a listening stream socket; use ListenStream= and Accept=no";
            return Err(io::Error::new(ErrorKind::InvalidInput, advice));
        }
        let name = rustix::net::getsockname(&socket)?;
        let address = if let Ok(address) = SocketAddr::try_from(name.clone()) {
            tcp::tune(socket.as_fd())?;
            ListenAddress::Tcp(address)
        } else {
            let name = SocketAddrUnix::try_from(name)?;
            let abstract_name = || [b"@", name.abstract_name().unwrap_or_default()].concat();
            let path = name.path_bytes().map_or_else(abstract_name, <[u8]>::to_vec);
            ListenAddress::Unix(OsStr::from_bytes(&path).into())
        };
        Ok(Self { is_adopted: true, ..Self::new(socket, address) })
    }

    fn new(socket: OwnedFd, address: ListenAddress) -> Self {
        Self {
            _file: None,
            socket,
            address,
            is_adopted: false,
            is_private: false,
            channel: Channel::Plain,
            tls: None,
        }
    }

    /// All such listeners of one server use the first one's `config`.
    pub fn https(self, config: Arc<ServerConfig>) -> Self {
        Self { channel: Channel::Https, tls: Some(config), ..self }
    }

    /// For plain HTTP beside an HTTPS listener.
    pub fn http(self) -> Self {
        Self { channel: Channel::Http, ..self }
    }

    /// For a Unix socket that has no file, and so no mode to keep other users out.
    pub fn private(self) -> Self {
        Self { is_private: true, ..self }
    }

    pub(super) fn admits(&self, socket: &OwnedFd) -> bool {
        !self.is_private || unix::is_own_user_or_root(socket)
    }

    /// With the port that was picked, if port 0 was asked for.
    pub fn address(&self) -> ListenAddress {
        self.address.clone()
    }

    pub(super) fn is_adopted(&self) -> bool {
        self.is_adopted
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListenAddress {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not an address to listen on; write an IP address and a port, such as \
     \"127.0.0.1:8080\" or \"[::]:8080\", or a socket, such as \"unix:/run/linklet/http.sock\""
)]
pub struct ListenAddressError(String);

impl FromStr for ListenAddress {
    type Err = ListenAddressError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = match text.trim().split_once(':') {
            Some(("unix", path)) => (!path.is_empty()).then(|| Self::Unix(path.into())),
            Some((host, port)) if host.eq_ignore_ascii_case("localhost") => {
                port.parse().ok().map(|port: u16| Self::Tcp((Ipv4Addr::LOCALHOST, port).into()))
            }
            _ => text.trim().parse().ok().map(Self::Tcp),
        };
        address.ok_or_else(|| ListenAddressError(text.to_owned()))
    }
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(formatter),
            Self::Unix(path) => write!(formatter, "unix:{}", path.display()),
        }
    }
}
