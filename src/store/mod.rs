//! The links, in memory for reading and on disk for keeping.
//!
//! Readers take the table's lock for a moment. Every change goes through the writer, and the
//! calls that make one return once it is durable; from a coroutine, they yield meanwhile.

mod agenda;
mod chores;
pub mod disk;
mod error;
pub mod fuzz;
pub mod history;
mod key;
mod load;
mod names;
mod need;
mod notes;
mod pace;
pub mod packed;
mod people;
mod registry;
mod reply;
mod section;
mod snapshot;
mod state;
pub mod table;
mod threads;
mod tools;
mod writer;

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

pub use agenda::Status;
pub use error::{OpenError, WriteError};
pub use key::{Key, KeyDomains, NewKey, Role};
pub use load::Options;
pub use need::table_bytes_needed;
pub use notes::{
    BANS_MAX, DOMAINS_MAX, NOTE_BYTES_MAX, NOTES_PER_KIND_MAX, NoteChange, SESSION_NOTE_BYTES_MAX,
    SESSION_NOTES_MAX, kind as note_kind,
};
pub use people::{PEOPLE_BYTES_MAX, PEOPLE_MAX, PERSON_NAME_BYTES_MAX, is_person_name};
pub use registry::{BLOCKS_MAX, KEY_TEXT_BYTES_MAX, KEYS_MAX, Registry};
pub use section::Section;
pub use tools::{
    BackupReport, Contents, Damage, RepairReport, RestoreReport, ToolError, VerifyReport, backup,
    receive_backup, repair, restore, stream_backup, verify,
};
pub use writer::{Change, Created, IDS_PER_CALL_MAX, Imported, LinkEdit, NoteEdit};

use self::disk::frame::{PAYLOAD_BYTES_MAX, StoreId};
use self::disk::{Directory, DiskFile, SNAPSHOT, Watched};
use self::history::{History, Locate};
use self::pace::Pace;
use self::reply::Reply;
use self::state::State;
use self::table::{Direction, Entry, Table};
use self::threads::{QUEUED_MAX, Threads};
use self::writer::Writer;
use crate::clicks::Trace;
use crate::link::{KeyId, Link, LinkId};
use crate::lock::lock;

/// The store without its threads, for tests that step it over a disk of their own.
pub mod stepped {
    pub use super::chores::Chores;
    pub use super::load::{Loaded, load};
    pub use super::reply::{Receipt, Reply};
    pub use super::snapshot::Snapshot;
    pub use super::state::State;
    pub use super::writer::Writer;
}

/// The most that the store holds beside its table. A waiting call's own text is its caller's.
pub const SCRATCH_BYTES: usize = registry::REGISTRY_BYTES_MAX
    // The batch's frame, and the journal's copy of the last one.
    + 2 * PAYLOAD_BYTES_MAX
    // A snapshot's frame and page, a record on each thread, and the batch's claims.
    + 5 * 64 * 1024
    + QUEUED_MAX * (size_of::<Link>() + 128);

/// The shortest journal that a snapshot replaces, and as much again for that snapshot.
const LINKS_ROOM_BYTES_MIN: u64 = 8 << 20;

/// Dropping it without `close` stops its threads and saves nothing more, as a crash would.
pub struct Store {
    state: Arc<State>,
    id: StoreId,
    /// None if it was opened only for reading.
    threads: Option<Threads>,
    /// It ends with the writer, since it holds the directory.
    watched: Weak<Watched>,
    has_chores_queued: Arc<AtomicBool>,
    /// Holds the directory's lock.
    directory: Mutex<Option<Arc<Directory>>>,
}

impl Store {
    /// Makes and locks the directory, and recovers. On a full disk the store starts read-only.
    pub fn open(
        data_dir: &Path,
        options: Options,
        sections: Vec<Arc<dyn Section>>,
    ) -> Result<Self, OpenError> {
        let unusable = OpenError::directory(data_dir);
        let directory = Arc::new(locked(Directory::make(data_dir).map_err(&unusable)?)?);
        let loaded = load::load(&*directory, data_dir, &options, sections)?;
        let (state, is_new) = (loaded.state.clone(), loaded.position.is_none());
        let writer = Writer::start(directory.clone(), loaded, random().map_err(&unusable)?);
        if let Some(cause) = state.status().error.filter(|_| is_new) {
            return Err(unusable(io::Error::other(cause)));
        }
        let mut store = Self::new(state, writer.store_id(), directory);
        store.watched = Arc::downgrade(&writer.disk());
        store.threads = Some(Threads::start(writer).map_err(&unusable)?);
        Ok(store)
    }

    /// Locks and loads a stopped server's directory. It changes nothing, and refuses writes.
    pub fn open_stopped(data_dir: &Path, table_bytes: usize) -> Result<Self, OpenError> {
        let directory = locked(existing(data_dir)?)?;
        let secret = random().map_err(OpenError::directory(data_dir))?.u128(..).to_le_bytes();
        let progress = Box::new(|| {});
        let options = Options { table_bytes, snapshot_interval: Duration::MAX, secret, progress };
        let loaded = load::load(&directory, data_dir, &options, Vec::new())?;
        match loaded.position {
            Some(position) => Ok(Self::new(loaded.state, position.store, Arc::new(directory))),
            None => Err(OpenError::NoStore(data_dir.to_owned())),
        }
    }

    fn new(state: Arc<State>, id: StoreId, directory: Arc<Directory>) -> Self {
        let modified = directory.path().join(SNAPSHOT).metadata().and_then(|file| file.modified());
        state.agenda().status.last_snapshot = modified.ok();
        let directory = Mutex::new(Some(directory));
        Self {
            state,
            id,
            threads: None,
            watched: Weak::new(),
            has_chores_queued: Arc::default(),
            directory,
        }
    }

    /// Call it once, before any visit.
    pub fn open_history(
        &self,
        memory_bytes: usize,
        locate: Locate,
    ) -> Result<Arc<History>, OpenError> {
        let directory = lock(&self.directory).clone().expect("the store is open");
        let unusable = OpenError::directory(directory.path());
        let disk = Arc::new(directory.twin().map_err(&unusable)?);
        let history =
            self.state.open_history(disk, self.id, memory_bytes, locate).map_err(&unusable)?;
        self.leave_room_for_links();
        if self.has_writer() {
            let history = history.clone();
            let thread = std::thread::Builder::new().name("clicks".into());
            thread.spawn(move || history.drain_when_called()).map_err(&unusable)?;
        }
        Ok(history)
    }

    /// History stops short of the room that the journal and the next snapshot can come to need.
    fn leave_room_for_links(&self) {
        let Status { snapshot_bytes, journal_bytes, .. } = self.state.agenda().status;
        let bytes = 2 * snapshot_bytes + journal_bytes + LINKS_ROOM_BYTES_MIN;
        self.state.history.get().inspect(|history| history.leave_room(bytes));
    }

    /// Call what it gives between short steps of long work, on a plain thread, with no lock held.
    pub fn pacer(&self) -> impl FnMut() {
        let mut pace = Pace::start();
        move || pace.give_way(&self.state.traffic)
    }

    /// False if it was opened only for reading.
    pub fn has_writer(&self) -> bool {
        self.threads.is_some()
    }

    /// Random, for life, and found only in the store's files and backups: a key for stored hashes.
    pub fn id(&self) -> [u8; 16] {
        self.id
    }

    /// Hold it briefly, and never across a yield.
    pub fn table(&self) -> MutexGuard<'_, Table> {
        self.state.table()
    }

    /// Makes snapshots, scans and imports leave most of the core to visitors.
    pub fn note_visitor(&self) {
        self.state.traffic.note_visitor();
    }

    /// Hold it briefly, and never across a yield.
    pub fn registry(&self) -> MutexGuard<'_, Registry> {
        self.state.registry()
    }

    /// Visits links from an id on, taking the lock once a page. For plain threads only.
    pub fn scan(
        &self,
        from: LinkId,
        direction: Direction,
        visit: impl FnMut(Entry<'_>) -> ControlFlow<()>,
    ) {
        self.state.scan(from, direction, visit);
    }

    /// Gives the link its id. It is refused once the table is more than `fill_max` full.
    pub fn create(&self, link: Link, fill_max: f64) -> Result<Created, WriteError> {
        self.call(move |writer, reply| writer.create(link, fill_max, reply))
    }

    /// Only an exactly equal code is taken. The outcomes are in the links' order.
    pub fn import(&self, links: Vec<Link>) -> Result<Vec<Imported>, WriteError> {
        self.import_each(links.into_iter())
    }

    /// Like `import`. The links are taken from the iterator on the writer's thread.
    pub fn import_each(
        &self,
        links: impl Iterator<Item = Link> + Send + 'static,
    ) -> Result<Vec<Imported>, WriteError> {
        self.call(move |writer, reply| reply.send(writer.import_each(links)))
    }

    /// Runs `change` on the link's latest version, on the writer's thread.
    pub fn edit(&self, id: LinkId, change: LinkEdit) -> Result<Link, WriteError> {
        self.call(move |writer, reply| writer.edit(id, change, reply))
    }

    /// Gives the number of links that there were.
    pub fn delete(&self, ids: Vec<LinkId>) -> Result<usize, WriteError> {
        self.call(move |writer, reply| reply.send(writer.delete(ids)))
    }

    /// All or nothing, with the notes. Each of those is of another kind, whose oldest make way for
    /// it. Gives the number of links that changed.
    pub fn change_each(
        &self,
        ids: Vec<LinkId>,
        change: Change,
        notes: Vec<NoteChange>,
    ) -> Result<usize, WriteError> {
        self.call(move |writer, reply| reply.send(writer.change_each(ids, change, notes)))
    }

    /// After an error, some of the links may have been edited.
    pub fn edit_each(
        &self,
        ids: Vec<LinkId>,
        edit: impl Fn(&mut Link) + Clone + Send + 'static,
    ) -> Result<(), WriteError> {
        self.call(move |writer, reply| reply.send(writer.edit_each(ids, edit)))
    }

    /// Counts a click of a `max_clicks` link, on disk first. False if none is left.
    pub fn spend_click(&self, id: LinkId, trace: Option<Trace>) -> Result<bool, WriteError> {
        self.call(move |writer, reply| writer.spend_click(id, trace, reply))
    }

    /// Journals click totals now.
    pub fn save_totals(&self) -> Result<(), WriteError> {
        self.call(|writer, reply| reply.send(writer.save_totals()))
    }

    pub fn create_key(&self, key: NewKey) -> Result<Key, WriteError> {
        self.call(move |writer, reply| reply.send(writer.create_key(key)))
    }

    pub fn rotate_key(&self, id: KeyId, hash: [u8; 32]) -> Result<Key, WriteError> {
        self.call(move |writer, reply| reply.send(writer.rotate_key(id, hash)))
    }

    pub fn revoke_key(&self, id: KeyId) -> Result<Key, WriteError> {
        self.call(move |writer, reply| reply.send(writer.revoke_key(id)))
    }

    /// The id of the person of that name, who is added if new.
    pub fn enrol(&self, name: String) -> Result<KeyId, WriteError> {
        self.call(move |writer, reply| reply.send(writer.enrol(&name)))
    }

    /// Gives their ids. It reads every link.
    pub fn drop_people_without_links(&self) -> Result<Vec<KeyId>, WriteError> {
        self.call(move |writer, reply| reply.send(writer.drop_people_without_links()))
    }

    /// True if that changed anything.
    pub fn set_blocked(&self, domain: String, blocked: bool) -> Result<bool, WriteError> {
        self.call(move |writer, reply| reply.send(writer.set_blocked(&domain, blocked)))
    }

    /// Changes a small opaque value, such as an alert or a report, on the writer's thread.
    pub fn edit_note(&self, kind: u8, id: u32, edit: NoteEdit) -> Result<(), WriteError> {
        self.call(move |writer, reply| reply.send(writer.edit_note(kind, id, edit)))
    }

    /// Puts click totals and sections on disk now, by taking a snapshot.
    pub fn checkpoint(&self) -> Result<(), WriteError> {
        self.call(Writer::checkpoint)
    }

    /// Gives back the room on disk of what was deleted or changed. The error says why not.
    pub fn compact(&self) -> Result<(), String> {
        self.call(Writer::compact).map_err(|error| error.to_string())?
    }

    /// Writes a backup from memory, for when the files are lost. Writes wait meanwhile.
    pub fn save_memory(&self, file: Box<dyn DiskFile>) -> io::Result<()> {
        self.call(|writer, reply| reply.send(Ok(writer.save_memory(file))))
            .map_err(io::Error::other)?
    }

    /// Whether files of the store are gone. It looks now, and waits if the writer must be told.
    pub fn is_lost(&self) -> bool {
        if !self.status().is_lost && self.watched.upgrade().is_some_and(|it| it.has_lost_files()) {
            // A store that has stopped has no writes left to refuse.
            let _ = self.call(|writer, reply| {
                writer.check_files();
                reply.send(Ok(()));
            });
        }
        self.status().is_lost
    }

    /// False once the directory has been renamed or deleted.
    pub fn is_in_place(&self) -> bool {
        lock(&self.directory).as_ref().is_some_and(|directory| directory.is_in_place())
    }

    /// Call it each second: the store has no timer. It wakes the writer only if there is work.
    pub fn tick(&self, monotonic: Duration) {
        let Some(threads) = &self.threads else { return };
        self.leave_room_for_links();
        if !self.has_chores_queued.load(Ordering::Acquire)
            && let Some(chores) = self.state.chores(monotonic)
        {
            let is_queued = self.has_chores_queued.clone();
            is_queued.store(true, Ordering::Release);
            threads.post(Box::new(move |writer| {
                writer.do_chores(chores);
                is_queued.store(false, Ordering::Release);
            }));
        }
    }

    pub fn status(&self) -> Status {
        self.state.status()
    }

    /// Takes a last snapshot, ends the threads and unlocks the directory. For plain threads only.
    /// Whatever was acknowledged is safe even if this fails.
    pub fn close(&self) -> io::Result<()> {
        let closed = self.threads.as_ref().map_or(Ok(()), |threads| threads.stop(true));
        self.state.agenda().status.writable = false;
        self.state.history.get().inspect(|history| history.stop());
        lock(&self.directory).take();
        closed
    }

    fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Writer, Reply<T>) + Send + 'static,
    ) -> Result<T, WriteError> {
        self.threads.as_ref().ok_or(WriteError::Unavailable)?.call(job)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Some(threads) = &self.threads {
            // Only saving can fail.
            let _ = threads.stop(false);
        }
        self.state.history.get().inspect(|history| history.stop());
    }
}

fn existing(data_dir: &Path) -> Result<Directory, OpenError> {
    Directory::open(data_dir).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => OpenError::NoStore(data_dir.to_owned()),
        _ => OpenError::directory(data_dir)(error),
    })
}

fn locked(directory: Directory) -> Result<Directory, OpenError> {
    match directory.try_lock().map_err(OpenError::directory(directory.path()))? {
        true => Ok(directory),
        false => Err(OpenError::Locked(directory.path().to_owned())),
    }
}

fn random() -> io::Result<fastrand::Rng> {
    let seed = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    Ok(fastrand::Rng::with_seed(seed))
}
