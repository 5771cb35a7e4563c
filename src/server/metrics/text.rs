//! The metrics, in Prometheus's text format. Their names are permanent.

use std::fmt::{Display, Write};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use rustix::time::{ClockId, clock_gettime};

use crate::certificates::{CertificateStatus, Certificates};
use crate::shortener::{Shortener, Status};

pub struct Sources {
    pub shortener: Arc<Shortener>,
    /// How many connections the public port has open.
    pub connections: Box<dyn Fn() -> usize + Send + Sync>,
    pub certificates: Option<Arc<Certificates>>,
}

pub fn render(Sources { shortener, connections, certificates }: &Sources) -> String {
    let status = shortener.status();
    let mut text = Text::default();
    let version = concat!("{version=\"", env!("CARGO_PKG_VERSION"), "\"}");
    text.add("linklet_build_info", version, "The running version.", 1);
    text.put("linklet_connections", "Open connections of the public port.", connections());
    add_traffic(&mut text, &status);
    add_store(&mut text, &status);
    if let Some(certificates) = certificates {
        add_certificates(&mut text, &certificates.status());
    }
    add_process(&mut text, &status);
    text.0
}

fn add_traffic(text: &mut Text, status: &Status) {
    let Status { counts, sketch, .. } = status;
    text.put("linklet_redirects_total", "Redirects sent.", counts.redirects);
    text.put("linklet_creations_total", "Links made.", counts.creations);
    text.put("linklet_refusals_total", "Refusals by a limit or the detector.", counts.refusals);
    text.put("linklet_open_reports", "Reported links that await a decision.", status.open_reports);
    text.put("linklet_keys", "Keys that are not revoked.", status.keys);
    text.put("linklet_sketch_fill_ratio", "How full the limiter's sketch is.", sketch.fill);
    text.put(
        "linklet_sketch_false_refusal_ratio",
        "The chance that a new address is refused because of others.",
        sketch.false_refusal_chance,
    );
}

fn add_store(text: &mut Text, Status { usage, storage, .. }: &Status) {
    text.put("linklet_links", "Links stored.", usage.links);
    text.put("linklet_links_capacity", "About how many links fit.", usage.links_capacity);
    text.put("linklet_store_fill_ratio", "How full the links' memory is.", usage.fraction);
    text.put("linklet_storage_writable", "1 if links can be written.", u8::from(storage.writable));
    let is_failing = u8::from(storage.error.is_some());
    text.put("linklet_storage_failing", "1 if writes or snapshots fail.", is_failing);
    text.put("linklet_journal_bytes", "The journal's size on disk.", storage.journal_bytes);
    text.put("linklet_snapshot_bytes", "The snapshot's size on disk.", storage.snapshot_bytes);
    if let Some(time) = storage.last_snapshot.and_then(|at| at.duration_since(UNIX_EPOCH).ok()) {
        text.put("linklet_snapshot_timestamp_seconds", "The last snapshot's time.", time.as_secs());
    }
}

fn add_certificates(text: &mut Text, certificates: &[CertificateStatus]) {
    let is_failing = certificates.iter().any(|certificate| certificate.error.is_some());
    let help = "1 if a certificate can't be had or renewed.";
    text.put("linklet_certificate_failing", help, u8::from(is_failing));
    if let Some(time) = certificates.iter().filter_map(|certificate| certificate.expires_at).min() {
        let help = "When the first certificate expires.";
        text.put("linklet_certificate_expiry_timestamp_seconds", help, time.unix());
    }
}

fn add_process(text: &mut Text, status: &Status) {
    text.put("linklet_memory_budget_bytes", "The memory setting.", status.memory_bytes);
    if let Some(bytes) = resident_bytes() {
        text.put("process_resident_memory_bytes", "Resident memory.", bytes);
    }
    let cpu = clock_gettime(ClockId::ProcessCPUTime);
    let cpu_seconds = format_args!("{}.{:09}", cpu.tv_sec, cpu.tv_nsec);
    text.put("process_cpu_seconds_total", "User and system CPU time.", cpu_seconds);
    text.put("process_start_time_seconds", "When the server started.", status.started_at.unix());
}

/// The kernel answers from memory, so a coroutine may ask.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

#[derive(Default)]
struct Text(String);

impl Text {
    fn put(&mut self, name: &str, help: &str, value: impl Display) {
        self.add(name, "", help, value);
    }

    fn add(&mut self, name: &str, labels: &str, help: &str, value: impl Display) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(self.0, "# HELP {name} {help}\n# TYPE {name} {kind}\n{name}{labels} {value}")
            .expect("a string takes any text");
    }
}
