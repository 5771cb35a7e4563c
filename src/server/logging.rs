//! Logs go to standard error, filtered by `RUST_LOG`.

use std::io::Write;

use log::Level;

const DEFAULT_FILTER: &str = "info,may=warn,may_minihttp=off";

pub fn init() {
    let mut builder =
        env_logger::Builder::from_env(env_logger::Env::new().default_filter_or(DEFAULT_FILTER));
    builder.format_target(false);
    if goes_to_journal() {
        // The journal adds the time, and reads each line's priority from its prefix.
        builder.format(|out, record| {
            let message = record.args().to_string();
            message
                .lines()
                .try_for_each(|line| writeln!(out, "<{}>{line}", priority(record.level())))
        });
    }
    builder.init();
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
