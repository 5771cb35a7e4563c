//! How the one `memory` setting is divided, once, at start-up.

use bytesize::ByteSize;

use super::{Settings, SettingsError};
use crate::abuse::FileBlocklist;
use crate::admission::Sizes;
use crate::http::Capacity;
use crate::store::table::Table;
use crate::store::{KEYS_MAX, SCRATCH_BYTES};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Every page of the program and its libraries, threads' stacks and the allocator's slack, and
/// what only a flood or a full pipe touches: 128 KiB of lobby, and 64 KiB of log lines.
const PROGRAM_BYTES: usize = 7 * MIB + 512 * KIB;
/// What handlers parse and build: one import batch, and a few large links or pages of a list.
const HANDLERS_BYTES: usize = MIB;
/// The metrics port's four connections: 68 KiB of buffers and a stack each.
const METRICS_BYTES: usize = 400 * KIB;
const TABLE_BYTES_MIN: usize = MIB + 768 * KIB;

/// Each part's share of `memory`. The links get what the others leave.
#[derive(Clone)]
pub struct MemoryPlan {
    pub memory_bytes: usize,
    pub connections: Capacity,
    pub control_connections: Capacity,
    pub metrics_bytes: usize,
    pub admission: Sizes,
    pub detector_bytes: usize,
    pub history_bytes: usize,
    /// How many domains the blocklist files may hold until the next start.
    pub blocklist_domains: usize,
    pub table_bytes: usize,
}

impl MemoryPlan {
    /// Counts the blocklist files' domains, and fails if too little is left for links.
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let listed = FileBlocklist::count(&settings.abuse.blocklist_files)
            .map_err(|error| SettingsError(error.to_string()))?;
        let plan = Self::divide(settings, settings.memory, listed);
        if plan.table_bytes >= TABLE_BYTES_MIN {
            return Ok(plan);
        }
        Err(SettingsError(format!(
            "memory = \"{}\" leaves no room for links beside `max_connections`, `[sketch]` and \
             `blocklist_files`; lower those, or set memory = \"{}MiB\" or more",
            ByteSize(settings.memory as u64),
            plan.mib_needed(settings, TABLE_BYTES_MIN),
        )))
    }

    /// The smallest larger `memory`, in MiB, that gives the links `table_bytes`.
    pub fn mib_needed(&self, settings: &Settings, table_bytes: usize) -> usize {
        let fits = |mib: &usize| {
            let mut plan = Self::divide(settings, mib * MIB, 0);
            plan.blocklist_domains = self.blocklist_domains;
            plan.overhead_bytes() + table_bytes <= mib * MIB
        };
        (self.memory_bytes / MIB + 1..).find(fits).expect("the other shares are bounded")
    }

    /// Each share's name and size. They add up to `memory`.
    pub fn shares(&self) -> [(&'static str, usize); 7] {
        let sockets = self.connections.memory_bytes() + self.control_connections.memory_bytes();
        [
            ("program", PROGRAM_BYTES + HANDLERS_BYTES + SCRATCH_BYTES),
            ("connections", sockets + self.metrics_bytes),
            ("limiter", self.admission.memory_bytes()),
            ("detector", self.detector_bytes),
            // Twice, since a reload builds the new list beside the one in use.
            ("blocklist", 2 * FileBlocklist::memory_bytes(self.blocklist_domains)),
            ("clicks", self.history_bytes),
            ("links", self.table_bytes),
        ]
    }

    /// About how many links of typical length fit.
    pub fn links_capacity(&self) -> usize {
        Table::estimate_capacity(self.table_bytes)
    }

    fn overhead_bytes(&self) -> usize {
        self.shares().iter().map(|share| share.1).sum::<usize>() - self.table_bytes
    }

    fn divide(settings: &Settings, memory_bytes: usize, listed_domains: usize) -> Self {
        // The parts grow evenly and slowly, so that more `memory` never holds fewer links.
        let mib = memory_bytes / MIB;
        let connections = (4 * mib - 32).min(32 + 2 * mib).min(1_024);
        let width = (640 * (mib - 3)).min(131_072);
        let detector_kib = (24 * mib - 128).min(2_048);
        let history_kib = (48 * mib - 512).min(4_096);
        let connections = settings.max_connections.unwrap_or(connections);
        let mut plan = Self {
            memory_bytes,
            connections: Capacity { connections, large_requests: 3 },
            control_connections: Capacity { connections: 4, large_requests: 1 },
            metrics_bytes: if settings.metrics_listen.is_some() { METRICS_BYTES } else { 0 },
            admission: Sizes {
                width: settings.sketch.width.unwrap_or(width),
                depth: settings.sketch.depth,
                keys_max: KEYS_MAX,
                top_clients_bytes: 96 * KIB,
            },
            detector_bytes: detector_kib * KIB,
            history_bytes: history_kib * KIB,
            // Room for lists to grow, or for a small first one, without a restart.
            blocklist_domains: listed_domains + listed_domains / 8 + 2_000,
            table_bytes: 0,
        };
        plan.table_bytes = memory_bytes.saturating_sub(plan.overhead_bytes());
        plan
    }
}
