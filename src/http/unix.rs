//! Unix sockets and their files.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

/// What `sockaddr_un` holds, less the final NUL.
const PATH_BYTES_MAX: usize = 107;

/// Connects to a Unix socket, however long the path of its directory.
pub fn connect_unix(path: &Path) -> io::Result<UnixStream> {
    with_short_path(path, |path| UnixStream::connect(path))
}

/// Whether the process at the other end is this user's or root's.
pub fn is_own_user_or_root(socket: impl AsFd) -> bool {
    let peer = rustix::net::sockopt::socket_peercred(socket);
    peer.is_ok_and(|peer| peer.uid.is_root() || peer.uid == rustix::process::geteuid())
}

/// A socket's file, removed when this is dropped.
#[derive(Debug)]
pub struct SocketFile {
    path: PathBuf,
    inode: u64,
}

/// Binds a socket that doesn't listen yet, so that nobody connects before it has its `mode`.
pub fn bind(path: &Path, mode: u32) -> io::Result<(OwnedFd, SocketFile)> {
    remove_if_stale(path)?;
    let socket = new_socket()?;
    with_short_path(path, |path| Ok(rustix::net::bind(&socket, &SocketAddrUnix::new(path)?)?))?;
    let file = SocketFile { path: path.to_owned(), inode: fs::symlink_metadata(path)?.ino() };
    fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    Ok((socket, file))
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        // Another server may have put its own socket there since.
        let is_ours = fs::symlink_metadata(&self.path).is_ok_and(|file| file.ino() == self.inode);
        if is_ours && let Err(error) = fs::remove_file(&self.path) {
            log::warn!("can't remove {}: {error}; the next start will", self.path.display());
        }
    }
}

fn remove_if_stale(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(file) if file.file_type().is_socket() => {}
        Ok(_) => {
            let advice = "a file that is not a socket is there; move it, or choose another path";
            return Err(io::Error::new(ErrorKind::AlreadyExists, advice));
        }
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error),
    }
    let probe = new_socket()?;
    let connect = |path: &Path| Ok(rustix::net::connect(&probe, &SocketAddrUnix::new(path)?));
    match with_short_path(path, connect)? {
        Err(Errno::CONNREFUSED) => fs::remove_file(path),
        Ok(()) | Err(Errno::AGAIN) => {
            let advice = "another process is listening there; stop it, or choose another path";
            Err(io::Error::new(ErrorKind::AddrInUse, advice))
        }
        Err(error) => Err(error.into()),
    }
}

fn new_socket() -> io::Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    Ok(rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?)
}

/// Reaches a path that is too long for a socket address through its directory's descriptor.
fn with_short_path<T>(path: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(directory), Some(name)) if path.as_os_str().len() > PATH_BYTES_MAX => {
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
            let directory = rustix::fs::open(directory, flags, Mode::empty())?;
            work(&Path::new("/proc/self/fd").join(directory.as_raw_fd().to_string()).join(name))
        }
        _ => work(path),
    }
}
