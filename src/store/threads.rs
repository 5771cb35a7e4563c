//! Runs the writer and the snapshotter, each on a thread that sleeps until it is given work.

use std::io;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};

use may::sync::Semphore;

use super::WriteError;
use super::reply::Reply;
use super::snapshot::Snapshot;
use super::writer::{Job, Writer};
use crate::lock::lock;

/// Callers with a job in the queue or the batch. Any more wait for a place.
pub const QUEUED_MAX: usize = 256;

pub struct Threads {
    inbox: Sender<Message>,
    places: Semphore,
    /// Callers' jobs, until one of them hands over all.
    gathered: Mutex<Vec<Job>>,
    writer: Mutex<Option<JoinHandle<io::Result<()>>>>,
}

enum Message {
    Job(Job),
    SnapshotEnded(io::Result<u64>),
    Stop { save: bool },
}

impl Threads {
    pub fn start(mut writer: Writer) -> io::Result<Self> {
        let (inbox, messages) = mpsc::channel();
        let (to_snapshotter, snapshots) = mpsc::channel::<Snapshot>();
        let outcomes = inbox.clone();
        let snapshotter = spawn("snapshot", move || {
            for snapshot in snapshots {
                // The writer outlives every snapshot that it starts.
                let _ = outcomes.send(Message::SnapshotEnded(snapshot.run()));
            }
        })?;
        let writer = spawn("writer", move || {
            let save = serve(&mut writer, messages, to_snapshotter);
            let _ = snapshotter.join();
            if save { writer.close() } else { Ok(()) }
        })?;
        let (places, writer) = (Semphore::new(QUEUED_MAX), Mutex::new(Some(writer)));
        Ok(Self { inbox, places, gathered: Mutex::default(), writer })
    }

    /// Runs `job` on the writer and waits for its reply. May yield.
    pub fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Writer, Reply<T>) + Send + 'static,
    ) -> Result<T, WriteError> {
        self.places.wait();
        let (reply, receipt) = Reply::pair();
        lock(&self.gathered).push(Box::new(move |writer| job(writer, reply)));
        // Woken at once, the writer would sync for this job alone, while others are about to come.
        if may::coroutine::is_coroutine() {
            may::coroutine::yield_now();
        }
        let jobs = std::mem::take(&mut *lock(&self.gathered));
        if !jobs.is_empty() {
            self.post(Box::new(|writer| jobs.into_iter().for_each(|job| job(writer))));
        }
        let answer = receipt.wait();
        self.places.post();
        answer
    }

    pub fn post(&self, job: Job) {
        // After a stop the job is dropped, and its reply says so.
        let _ = self.inbox.send(Message::Job(job));
    }

    /// Blocks the thread until both have ended.
    pub fn stop(&self, save: bool) -> io::Result<()> {
        let _ = self.inbox.send(Message::Stop { save });
        let writer = lock(&self.writer).take();
        writer.map_or(Ok(()), |writer| writer.join().expect("a panic ends the process"))
    }
}

/// Returns when told to stop and no snapshot is running, with whether to save.
fn serve(writer: &mut Writer, messages: Receiver<Message>, snapshotter: Sender<Snapshot>) -> bool {
    let mut stop = None;
    writer.finish_loading();
    loop {
        // Whatever arrived during the last sync shares the next one.
        let mut is_drained = false;
        for _ in 0..QUEUED_MAX {
            match messages.try_recv() {
                Ok(message) => handle(writer, message, &mut stop),
                Err(TryRecvError::Empty | TryRecvError::Disconnected) => {
                    is_drained = true;
                    break;
                }
            }
        }
        let has_more = writer.maintain();
        if let Some(snapshot) = writer.take_snapshot() {
            snapshotter.send(snapshot).expect("the snapshotter runs until this sender is dropped");
        }
        match stop {
            Some(save) if !writer.is_snapshotting() => return save,
            // The table's lock isn't fair: give a waiting redirect its turn.
            _ if has_more || !is_drained => thread::yield_now(),
            _ => handle(writer, messages.recv().expect("the snapshotter has a sender"), &mut stop),
        }
    }
}

fn handle(writer: &mut Writer, message: Message, stop: &mut Option<bool>) {
    match message {
        Message::Job(job) if stop.is_none() => job(writer),
        Message::Job(_) => {}
        Message::SnapshotEnded(outcome) => writer.finish_snapshot(outcome),
        Message::Stop { save } => _ = stop.get_or_insert(save),
    }
}

/// A panic here would leave memory and disk at odds, so it ends the process; a restart replays.
fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    thread::Builder::new().name(name.to_owned()).spawn(|| {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        outcome.unwrap_or_else(|_| std::process::abort())
    })
}
