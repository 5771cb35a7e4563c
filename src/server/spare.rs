//! Sockets that need no file, for while the data directory can't hold one.
//!
//! They are in Linux's abstract namespace, under a name made from the directory's path. Such a name
//! has no owner and no mode, so each side asks the kernel who the other is.

use std::io::{self, ErrorKind};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;

use rustix::net::sockopt::socket_peercred;
use sha2::{Digest, Sha256};

use crate::http::is_own_user_or_root;

/// The package's. It still says who the service's user is when the data directory is gone.
const RUNTIME_DIRECTORY: &str = "/run/linklet";

#[derive(Clone, Copy, Debug)]
pub enum Spare {
    /// Stands in for `control.sock`.
    Control,
    /// Sends whoever connects a backup from memory.
    Rescue,
}

impl Spare {
    /// The caller must turn away other users.
    pub(super) fn listen(self, data_dir: &Path) -> io::Result<UnixListener> {
        let listener = UnixListener::bind_addr(&self.address(data_dir)?)?;
        listener.set_nonblocking(true).map(|()| listener)
    }

    /// Fails if the listener is a stranger's, or would turn this user away.
    pub fn connect(self, data_dir: &Path) -> io::Result<UnixStream> {
        let stream = UnixStream::connect_addr(&self.address(data_dir)?)?;
        let (server, user) = (socket_peercred(&stream)?.uid, rustix::process::geteuid());
        if server != user && !user.is_root() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let owns = |path: &Path| path.metadata().is_ok_and(|it| it.uid() == server.as_raw());
        if is_own_user_or_root(&stream) || owns(data_dir) || owns(RUNTIME_DIRECTORY.as_ref()) {
            return Ok(stream);
        }
        Err(io::Error::other(format!(
            "a process of user {0}, who doesn't own the directory, answers in its place (if that \
             is the server's user, run this command with `sudo -u '#{0}'`)",
            server.as_raw()
        )))
    }

    pub fn address(self, data_dir: &Path) -> io::Result<SocketAddr> {
        let path = std::path::absolute(data_dir)?;
        // Symbolic links are followed as far as the path still exists.
        let resolved = path.ancestors().find_map(|ancestor| {
            let rest = path.strip_prefix(ancestor).ok()?;
            Some(ancestor.canonicalize().ok()?.iter().chain(rest).collect())
        });
        let hash = Sha256::digest(resolved.unwrap_or(path).as_os_str().as_bytes());
        SocketAddr::from_abstract_name(format!("linklet/{self:?}/{}", hex::encode(hash)))
    }
}
