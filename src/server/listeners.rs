//! The public sockets: which of systemd's is for what, and binding the rest.

use std::io::ErrorKind;
use std::net::SocketAddr;

use super::ServeError;
use crate::config::Settings;
use crate::http::{ListenAddress, Listener};

/// A proxy runs as another user. The socket's directory says who may connect.
const PUBLIC_SOCKET_MODE: u32 = 0o666;
/// The `FileDescriptorName` of `linklet-https.socket`.
const HTTPS_UNIT_NAME: &str = "https";

/// A socket from systemd.
pub struct Passed {
    pub listener: Listener,
    pub name: String,
}

pub struct Listeners {
    /// Never empty. The one that most clients can reach is first.
    pub plain: Vec<Listener>,
    pub https: Vec<Listener>,
    pub http: Vec<Listener>,
}

impl Listeners {
    pub fn open(mut passed: Vec<Passed>, settings: &Settings) -> Result<Self, ServeError> {
        let (mut https, mut http) = (Vec::new(), Vec::new());
        if let Some(address) = settings.https.listen {
            https = take_or_bind(&mut passed, address, "listen")?;
            if let Some(address) = settings.https.http_listen {
                http = take_or_bind(&mut passed, address, "http_listen")?;
            }
        }
        let mut plain = Vec::new();
        for Passed { listener, name } in passed {
            // As a plain port, it would take keys from the whole internet without TLS.
            if name == HTTPS_UNIT_NAME {
                log::warn!(
                    "not answering on {}, which linklet-https.socket holds and `[https]` doesn't \
                     name; set `listen` and `http_listen` there, or disable that unit",
                    listener.address()
                );
            } else {
                plain.push(listener);
            }
        }
        Ok(Self { plain: plain_listeners(plain, &settings.listen)?, https, http })
    }
}

pub fn tcp_address(listener: &Listener) -> Option<SocketAddr> {
    match listener.address() {
        ListenAddress::Tcp(address) => Some(address),
        ListenAddress::Unix(_) => None,
    }
}

/// `key` is the setting under `[https]`.
fn take_or_bind(
    passed: &mut Vec<Passed>,
    address: SocketAddr,
    key: &'static str,
) -> Result<Vec<Listener>, ServeError> {
    let is_meant = |bound: SocketAddr| {
        let is_any = bound.ip().is_unspecified() || address.ip().is_unspecified();
        bound.port() == address.port() && (is_any || bound.ip() == address.ip())
    };
    let taken = passed.extract_if(.., |it| tcp_address(&it.listener).is_some_and(is_meant));
    let taken: Vec<_> = taken.map(|it| it.listener).collect();
    if !taken.is_empty() {
        return Ok(taken);
    }
    match Listener::bind(&ListenAddress::Tcp(address), PUBLIC_SOCKET_MODE) {
        Ok(listener) => Ok(vec![listener]),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            Err(ServeError::LowPort(address))
        }
        Err(error) => Err(ServeError::HttpsListen { address, error, key }),
    }
}

fn plain_listeners(
    mut passed: Vec<Listener>,
    listen: &ListenAddress,
) -> Result<Vec<Listener>, ServeError> {
    if passed.is_empty() {
        let bound = Listener::bind(listen, PUBLIC_SOCKET_MODE);
        return Ok(vec![bound.map_err(|error| ServeError::Listen(listen.clone(), error))?]);
    }
    let is_default = *listen == Settings::default().listen;
    if !is_default && passed.iter().all(|it| it.address() != *listen) {
        log::warn!(
            "`listen = \"{listen}\"` has no effect, since systemd passed the sockets; set \
             ListenStream= with `systemctl edit linklet.socket`"
        );
    }
    passed.sort_by_key(|listener| match listener.address() {
        ListenAddress::Tcp(address) => u8::from(address.ip().is_loopback()),
        ListenAddress::Unix(_) => 2,
    });
    Ok(passed)
}
