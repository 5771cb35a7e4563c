//! Saves what is in memory once the data directory is lost.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::spare::Spare;
use crate::http::is_own_user_or_root;
use crate::shortener::Shortener;
use crate::store::disk::Outlet;
use crate::store::{BackupReport, ToolError, receive_backup};

const FILE_PREFIX: &str = "rescued-";
/// The writer waits for the reader, so one that stalls is cut off.
const STALL_MAX: Duration = Duration::from_secs(30);
/// Strangers are turned away at once, but must not keep the heartbeat busy.
const CALLERS_PER_SECOND_MAX: usize = 4096;

/// The socket from which `linklet backup` gets the links. It exists only during a loss.
#[derive(Default)]
pub struct Rescue {
    listener: Option<UnixListener>,
}

impl Rescue {
    /// Call it each second. It returns once whoever was waiting has their backup.
    pub fn tend(&mut self, shortener: &Shortener, is_lost: bool) {
        let listen = || Spare::Rescue.listen(&shortener.settings().data_dir).ok();
        self.listener = if is_lost { self.listener.take().or_else(listen) } else { None };
        let Some(listener) = &self.listener else { return };
        let mut callers = listener.incoming().take(CALLERS_PER_SECOND_MAX).map_while(Result::ok);
        match callers.find(|caller| is_own_user_or_root(caller)).map(|it| send(shortener, it)) {
            Some(Ok(())) => log::info!("sent `linklet backup` all that is in memory"),
            Some(Err(error)) => log::error!("a backup from memory broke off: {error}"),
            None => {}
        }
    }
}

fn send(shortener: &Shortener, caller: UnixStream) -> io::Result<()> {
    caller.set_write_timeout(Some(STALL_MAX))?;
    shortener.store().save_memory(Box::new(Outlet(caller)))
}

/// The last chance, at a stop: a backup under a new name, where the data directory was.
pub fn save_to_file(shortener: &Shortener) -> Result<BackupReport, ToolError> {
    let data_dir = &shortener.settings().data_dir;
    // If it can't be made, writing the file says so.
    let _ = DirBuilder::new().mode(0o700).create(data_dir);
    let time = shortener.now().civil().strftime("%Y%m%dT%H%M%SZ");
    let file = data_dir.join(format!("{FILE_PREFIX}{time}.backup"));
    receive_backup(&file, |output| shortener.store().save_memory(Box::new(output)))
}

/// The files that earlier stops have left.
pub fn saved_files(data_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(data_dir).into_iter().flatten().flatten();
    let saved =
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(FILE_PREFIX));
    saved.map(|entry| entry.path())
}
