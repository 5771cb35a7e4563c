//! Why a server did not start, or did not stop cleanly.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::config::SettingsError;
use crate::http::ListenAddress;
use crate::shortener::StartError;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Start(StartError),
    #[error(
        "the stored links don't fit in `memory`; set memory = \"{mib_needed}MiB\" or more \
         (nothing was changed)"
    )]
    TooSmall { mib_needed: usize },
    #[error("can't listen on {0}: {1}; stop what uses it, or change `listen`")]
    Listen(ListenAddress, io::Error),
    #[error(
        "can't listen on {address}: {error}; stop what uses it, or change `{key}` under `[https]`"
    )]
    HttpsListen { address: SocketAddr, error: io::Error, key: &'static str },
    #[error(
        "this user may not listen on {0}; let systemd hold the port, with `systemctl enable \
         linklet-https.socket` and a restart, or choose one above 1023 under `[https]`"
    )]
    LowPort(SocketAddr),
    #[error("can't start TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error("can't use the socket that systemd passed: {0}")]
    Passed(io::Error),
    #[error("can't serve metrics on {0}: {1}; stop what uses it, or change `metrics_listen`")]
    Metrics(SocketAddr, io::Error),
    #[error("can't make the control socket {0}: {1}")]
    Control(ListenAddress, io::Error),
    #[error("can't start serving: {0}")]
    Threads(#[from] io::Error),
    #[error("the last save failed: {0}; every acknowledged link is in the journal")]
    Save(io::Error),
    #[error(
        "the data directory was lost, so what was in memory is in {file} instead; bring it back \
         with `linklet restore {file} --force`",
        file = .0.display()
    )]
    Rescued(PathBuf),
    #[error(
        "the data directory was lost, and so are its links, unless `linklet backup` has saved \
         them: {0}"
    )]
    Lost(Box<dyn std::error::Error + Send + Sync>),
}
