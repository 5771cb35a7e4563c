//! How the one `memory` setting is divided, once, at start-up.

use bytesize::ByteSize;

use super::{Settings, SettingsError};
use crate::abuse::FileBlocklist;
use crate::admission::Sizes;
use crate::http::Capacity;
use crate::store::table::Table;
use crate::store::{
    KEYS_MAX, OpenError, PEOPLE_BYTES_MAX, PEOPLE_MAX, SCRATCH_BYTES, table_bytes_needed,
};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The pages of code that `footprint.rs` keeps and a moment adds, threads' stacks, the allocator's
/// slack, and what only a flood or a full pipe touches: 128 KiB of lobby, and 64 KiB of log lines.
const PROGRAM_BYTES: usize = 5 * MIB + 561 * KIB;
/// What handlers parse and build: one import batch, and a few large links or pages of a list.
const HANDLERS_BYTES: usize = MIB;
/// The metrics port's four connections: 68 KiB of buffers and a stack each.
const METRICS_BYTES: usize = 400 * KIB;
/// A static program of nothing but `outbound.rs` grows by this much when it posts over TLS: 1.3 MiB
/// of code, and 0.2 MiB of buffers and stacks. Some of that code the server has in use anyway.
const NOTICES_BYTES: usize = MIB + 512 * KIB;
/// Beside HTTPS, whose share has all of that code.
const NOTICES_BUFFERS_BYTES: usize = 256 * KIB;
/// The code of TLS and ACME, and the buffers and stacks of a renewal and of the parking.
const HTTPS_PROGRAM_BYTES: usize = 1_760 * KIB;
const IDLE_SESSIONS: usize = 448;
/// The cache of networks, the thread's stack, and the file's end while it is opened.
const COUNTRIES_BYTES: usize = 224 * KIB;
const TABLE_BYTES_MIN: usize = MIB + 768 * KIB;
/// Room for a small first list without a restart. Links never take it.
const BLOCKLIST_DOMAINS_MIN: usize = 2_000;

/// Each part's share of `memory`. The links get what the others leave.
#[derive(Clone)]
pub struct MemoryPlan {
    pub memory_bytes: usize,
    pub connections: Capacity,
    pub control_connections: Capacity,
    pub metrics_bytes: usize,
    pub notices_bytes: usize,
    pub https_program_bytes: usize,
    /// For their names. Their limits are in `admission`.
    pub people_bytes: usize,
    pub countries_bytes: usize,
    pub admission: Sizes,
    pub detector_bytes: usize,
    pub history_bytes: usize,
    /// How many domains the blocklist files held when they were counted.
    pub listed_domains: usize,
    /// How many of the files' domains can be in force until the next start.
    pub blocklist_domains: usize,
    /// Whether there is room for a reload to build a new list beside the one in use.
    pub can_reload_blocklist: bool,
    pub table_bytes: usize,
}

impl MemoryPlan {
    /// Counts the blocklist files' domains, and fails if too little is left for links.
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let listed = FileBlocklist::count(&settings.abuse.blocklist_files)
            .map_err(|error| SettingsError(error.to_string()))?;
        let mut plan = Self::divide(settings, settings.memory, listed);
        plan.make_room_for_links(TABLE_BYTES_MIN);
        if plan.table_bytes >= TABLE_BYTES_MIN {
            return Ok(plan);
        }
        Err(SettingsError(format!(
            "memory = \"{}\" leaves no room for links beside {}, or set memory = \"{}MiB\" or more",
            ByteSize(settings.memory as u64),
            match (settings.https.listen, &settings.notify.url) {
                (Some(_), _) => "`[https]`, `max_connections` and `[sketch]`; lower the last two",
                (_, Some(_)) => "`[notify]`, `max_connections` and `[sketch]`; lower the last two",
                _ if plan.people_bytes > 0 =>
                    "`[sign_in]`, `max_connections` and `[sketch]`; lower the last two",
                (None, None) => "`max_connections` and `[sketch]`; lower those",
            },
            plan.mib_needed(settings, TABLE_BYTES_MIN),
        )))
    }

    /// Measures the stored links, and makes room for them. Gives the table that they need, or
    /// the planned one if that is enough.
    pub fn fit_stored_links(
        &mut self,
        settings: &Settings,
        progress: &dyn Fn(),
    ) -> Result<usize, OpenError> {
        let planned = self.table_bytes;
        let needed = table_bytes_needed(&settings.data_dir, planned, progress)?;
        self.make_room_for_links(needed);
        match (planned + 1..needed).contains(&self.table_bytes) {
            // A larger table may keep more codebooks, and so need less.
            true => table_bytes_needed(&settings.data_dir, self.table_bytes, progress),
            false => Ok(needed),
        }
    }

    /// Links come first. The blocklist gives up its room for a reload, and then its last domains.
    pub fn make_room_for_links(&mut self, table_bytes: usize) {
        if table_bytes <= self.table_bytes || self.listed_domains == 0 {
            return;
        }
        let others_bytes = self.overhead_bytes() - self.blocklist_bytes();
        let shared_bytes = self.memory_bytes.saturating_sub(others_bytes);
        let domains_beside =
            |table_bytes| shared_bytes.saturating_sub(table_bytes) / FileBlocklist::memory_bytes(1);
        let domains = match domains_beside(table_bytes) >= self.listed_domains {
            true => self.listed_domains,
            // A list that is cut anyway leaves new links a tenth, or half of what it could have.
            false => domains_beside(table_bytes.saturating_add(table_bytes / 10))
                .max(domains_beside(table_bytes) / 2),
        };
        self.blocklist_domains = domains.max(2 * BLOCKLIST_DOMAINS_MIN);
        self.can_reload_blocklist = false;
        self.table_bytes = shared_bytes.saturating_sub(self.blocklist_bytes());
    }

    /// What a blocklist of this many domains gives up for the links, if anything.
    pub fn blocklist_shortfall(&self, listed: usize) -> Option<String> {
        let room = self.blocklist_domains;
        if listed > room {
            return Some(format!(
                "only the first {room} of the {listed} entries in `blocklist_files` are in force, \
                 and the last {} are NOT blocked: links come first in `memory`",
                listed - room
            ));
        }
        (!self.can_reload_blocklist).then(|| {
            format!(
                "all {listed} entries in `blocklist_files` are in force, but `memory` has no room \
                 to reload them"
            )
        })
    }

    /// The smallest larger `memory`, in MiB, that gives the links `table_bytes` beside the whole
    /// blocklist.
    pub fn mib_needed(&self, settings: &Settings, table_bytes: usize) -> usize {
        let fits = |mib: &usize| {
            let plan = Self::divide(settings, mib * MIB, self.listed_domains);
            plan.overhead_bytes() + table_bytes <= mib * MIB
        };
        (self.memory_bytes / MIB + 1..).find(fits).expect("the other shares are bounded")
    }

    /// Each share's name and size. They add up to `memory`.
    pub fn shares(&self) -> Vec<(&'static str, usize)> {
        let sockets = self.connections.memory_bytes() + self.control_connections.memory_bytes();
        let parking_bytes = self.connections.parking_bytes();
        let mut shares = vec![
            ("program", PROGRAM_BYTES + HANDLERS_BYTES + SCRATCH_BYTES),
            ("connections", sockets - parking_bytes + self.metrics_bytes),
            ("limiter", self.admission.memory_bytes()),
            ("detector", self.detector_bytes),
            ("blocklist", self.blocklist_bytes()),
            ("clicks", self.history_bytes),
        ];
        if self.notices_bytes > 0 {
            shares.push(("notices", self.notices_bytes));
        }
        if self.https_program_bytes > 0 {
            shares.push(("https", self.https_program_bytes + parking_bytes));
        }
        if self.people_bytes > 0 {
            shares.push(("people", self.people_bytes));
        }
        if self.countries_bytes > 0 {
            shares.push(("countries", self.countries_bytes));
        }
        shares.push(("links", self.table_bytes));
        shares
    }

    /// About how many links of typical length fit.
    pub fn links_capacity(&self) -> usize {
        Table::estimate_capacity(self.table_bytes)
    }

    fn blocklist_bytes(&self) -> usize {
        let lists = 1 + usize::from(self.can_reload_blocklist);
        lists * FileBlocklist::memory_bytes(self.blocklist_domains)
    }

    fn overhead_bytes(&self) -> usize {
        self.shares().iter().map(|share| share.1).sum::<usize>() - self.table_bytes
    }

    fn divide(settings: &Settings, memory_bytes: usize, listed_domains: usize) -> Self {
        // The parts grow slowly, so that more `memory` never holds fewer links.
        // From the default up to a million links, they grow a quarter as fast.
        let mib = memory_bytes / MIB;
        let mib = mib - (mib.clamp(32, 72) - 32) * 3 / 4;
        let connections = (4 * mib - 32).min(32 + 2 * mib).min(1_024);
        let width = (640 * (mib - 3)).min(131_072);
        let detector_kib = (24 * mib - 128).min(2_048);
        let history_kib = (48 * mib - 512).min(1_024);
        let has_https = settings.https.listen.is_some();
        let plain = Capacity { connections, large_requests: 3, idle_sessions: 0 };
        let mut public =
            Capacity { idle_sessions: if has_https { IDLE_SESSIONS } else { 0 }, ..plain };
        // With TLS a slot is larger, but fewer are needed: an idle connection has none.
        let connections = connections * plain.slot_bytes() / public.slot_bytes();
        public.connections = settings.max_connections.unwrap_or(connections);
        let notices_bytes = if has_https { NOTICES_BUFFERS_BYTES } else { NOTICES_BYTES };
        let has_people = settings.sign_in.user_header.is_some();
        let mut plan = Self {
            memory_bytes,
            connections: public,
            control_connections: Capacity { connections: 4, large_requests: 1, idle_sessions: 0 },
            metrics_bytes: if settings.metrics_listen.is_some() { METRICS_BYTES } else { 0 },
            notices_bytes: if settings.notify.url.is_some() { notices_bytes } else { 0 },
            https_program_bytes: if has_https { HTTPS_PROGRAM_BYTES } else { 0 },
            people_bytes: if has_people { PEOPLE_BYTES_MAX } else { 0 },
            countries_bytes: settings.country_database.as_ref().map_or(0, |_| COUNTRIES_BYTES),
            admission: Sizes {
                width: settings.sketch.width.unwrap_or(width),
                depth: settings.sketch.depth,
                keys_max: KEYS_MAX + if has_people { PEOPLE_MAX } else { 0 },
                top_clients_bytes: 96 * KIB,
            },
            detector_bytes: detector_kib * KIB,
            history_bytes: history_kib * KIB,
            listed_domains,
            // Room for lists to grow without a restart.
            blocklist_domains: listed_domains + listed_domains / 8 + BLOCKLIST_DOMAINS_MIN,
            can_reload_blocklist: true,
            table_bytes: 0,
        };
        plan.table_bytes = memory_bytes.saturating_sub(plan.overhead_bytes());
        plan
    }
}
