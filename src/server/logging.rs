//! Logs go to standard error, filtered by `RUST_LOG`.
//!
//! A thread of its own writes them, so that a full pipe holds up nothing else.

use std::io::{self, Write};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use log::{Level, Log, Metadata, Record};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::lock::lock;
use crate::outbound;

const DEFAULT_FILTER: &str = "info,may=warn,may_minihttp=off";
/// With this much waiting, lines are dropped.
const PENDING_BYTES_MAX: usize = 32 << 10;
/// Clients can cause warnings, so only errors may use the last of that room.
const ERRORS_ONLY_BYTES: usize = 8 << 10;
/// A flush gives up on a write that has lasted this long.
const STUCK_AFTER: Duration = Duration::from_secs(1);

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { pending: Vec::new(), dropped_lines: 0, writing_since: None });
static CHANGED: Condvar = Condvar::new();

struct Backlog {
    pending: Vec<u8>,
    dropped_lines: u64,
    writing_since: Option<Instant>,
}

/// Call `log::logger().flush()` before the process ends.
pub fn init() -> io::Result<()> {
    let mut builder =
        env_logger::Builder::from_env(env_logger::Env::new().default_filter_or(DEFAULT_FILTER));
    builder.format_target(false).target(env_logger::Target::Pipe(Box::new(Pending)));
    if goes_to_journal() {
        // The journal adds the time, and reads each line's priority from its prefix.
        builder.format(|out, record| {
            let message = record.args().to_string();
            message
                .lines()
                .try_for_each(|line| writeln!(out, "<{}>{line}", priority(record.level())))
        });
    }
    std::thread::Builder::new().name("log".into()).spawn(write_out)?;
    let logger = builder.build();
    log::set_max_level(logger.filter());
    log::set_boxed_logger(Box::new(Bounded(logger))).map_err(io::Error::other)?;
    // The default hook would write to the pipe itself. The flush is for a panic that is fatal.
    std::panic::set_hook(Box::new(|panic| {
        let thread = std::thread::current();
        let trace = std::backtrace::Backtrace::capture();
        let mut text = format!("thread '{}' {panic}\n", thread.name().unwrap_or("<unnamed>"));
        if trace.status() == std::backtrace::BacktraceStatus::Captured {
            text += &trace.to_string();
        }
        if has_room_for(Level::Error) {
            enqueue(text.as_bytes());
        }
        log::logger().flush();
    }));
    Ok(())
}

struct Bounded(env_logger::Logger);

impl Log for Bounded {
    fn enabled(&self, metadata: &Metadata) -> bool {
        !outbound::is_log_target(metadata.target()) && self.0.enabled(metadata)
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) && self.0.matches(record) && has_room_for(record.level())
        {
            self.0.log(record);
        }
    }

    /// Waits until every line is written, or standard error is stuck.
    fn flush(&self) {
        let (began, mut backlog) = (Instant::now(), lock(&BACKLOG));
        while backlog.has_work() || backlog.writing_since.is_some() {
            let since = backlog.writing_since.map_or(began, |since| since.min(began));
            let Some(left) = STUCK_AFTER.checked_sub(since.elapsed()) else { return };
            backlog = CHANGED.wait_timeout(backlog, left).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl Backlog {
    fn has_work(&self) -> bool {
        !self.pending.is_empty() || self.dropped_lines > 0
    }
}

/// Counts the line as dropped if there is none.
fn has_room_for(level: Level) -> bool {
    let kept_bytes = if level == Level::Error { 0 } else { ERRORS_ONLY_BYTES };
    let mut backlog = lock(&BACKLOG);
    let has_room = backlog.pending.len() + kept_bytes < PENDING_BYTES_MAX;
    backlog.dropped_lines += u64::from(!has_room);
    has_room
}

fn enqueue(lines: &[u8]) {
    lock(&BACKLOG).pending.extend_from_slice(lines);
    CHANGED.notify_all();
}

/// `env_logger` writes a whole record at a time.
struct Pending;

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        enqueue(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_out() {
    loop {
        let waited = CHANGED.wait_while(lock(&BACKLOG), |backlog| !backlog.has_work());
        let mut backlog = waited.unwrap_or_else(PoisonError::into_inner);
        let lines = std::mem::take(&mut backlog.pending);
        let dropped_lines = std::mem::take(&mut backlog.dropped_lines);
        backlog.writing_since = Some(Instant::now());
        drop(backlog);
        if dropped_lines > 0 {
            log::error!(
                "log lines dropped because standard error was not read in time: {dropped_lines}"
            );
        }
        // One at a time: a pipe keeps a short write whole among those of other processes.
        for line in lines.split_inclusive(|byte| *byte == b'\n') {
            write_line(line);
        }
        lock(&BACKLOG).writing_since = None;
        CHANGED.notify_all();
    }
}

/// Not through `std`, whose lock on standard error would be held for as long as the pipe is full.
fn write_line(mut line: &[u8]) {
    let stderr = io::stderr();
    while !line.is_empty() {
        match rustix::io::write(&stderr, line) {
            Ok(len) => line = &line[len..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&stderr, PollFlags::OUT)], None),
            // There is nowhere left to report it.
            Err(_) => return,
        }
    }
}

/// A shell started by a service inherits `JOURNAL_STREAM`, so the stream itself is compared.
fn goes_to_journal() -> bool {
    let stream = rustix::fs::fstat(std::io::stderr())
        .map(|stream| format!("{}:{}", stream.st_dev, stream.st_ino));
    stream.is_ok_and(|stream| std::env::var("JOURNAL_STREAM").is_ok_and(|named| named == stream))
}

fn priority(level: Level) -> u8 {
    match level {
        Level::Error => 3,
        Level::Warn => 4,
        Level::Info => 6,
        Level::Debug | Level::Trace => 7,
    }
}
