//! The use cases, one function each, shared by the API, the pages and the YOURLS protocol.
//!
//! A use case that writes or scans can yield, so none holds a std lock meanwhile.

mod activity;
mod alerts;
mod bans;
mod blocking;
mod caller;
pub mod challenge;
mod clock;
mod countries;
mod domains;
mod draft;
mod export;
mod giving;
mod import;
mod keys;
mod links;
mod listing;
mod near;
mod passwords;
mod people;
mod problem;
mod random;
mod ranking;
mod receipts;
mod reclaim;
mod reports;
mod rules;
mod sections;
mod selection;
mod sessions;
mod shorten;
mod sources;
mod statistics;
mod status;
mod sweep;
mod takedown;
mod visit;
mod worker;

use std::hash::RandomState;
use std::path::Path;
use std::sync::{Arc, Mutex};

use siphasher::sip::SipHasher13;
use siphasher::sip128::SipHasher24;

pub use activity::Window;
pub use bans::{BAN_REASON_CHARS_MAX, Ban, BanDraft};
pub use caller::Caller;
pub use clock::{Clock, SystemClock};
pub use countries::{CountryDatabaseError, check_country_database};
pub use domains::{
    DOMAIN_URL_BYTES_MAX, DomainView, FallbackDraft, Fallbacks, OwnDomain, OwnDomains, code_under,
};
pub use draft::{Draft, TAGS_SENT_MAX};
pub use import::{DOMAINS_NAMED_MAX, IMPORT_DAYS_MAX, IMPORT_ROWS_MAX, ImportReport};
pub use keys::IssuedKey;
pub use links::LinkView;
pub use listing::{CURSOR_PATTERN, Cursor, Filter, Found, Part, Position, Tally, Wanted};
pub use problem::{Cause, Problem};
pub use random::secret;
pub use ranking::Order;
pub use reports::Report;
pub use selection::{Handled, PICKED_LINKS_MAX, Picked, Tagging};
pub use sessions::SESSION_LIFE;
pub use shorten::{Attempt, Shortened};
pub use statistics::{
    DayClicks, Inquiry, LinkClicks, MissingCode, Statistics, Subject, WantedLists,
};
pub use status::{BusyClient, Counts, Status};
pub use sweep::{Sweep, Swept};
pub use takedown::{Selection, Takedown, Taken};
pub use visit::{Approach, Outcome, Redirect, Visitor};

pub use crate::store::history::{OTHER, Period, Ranking};
pub use crate::store::{Key, KeyDomains, Role};

use crate::abuse::{BlocklistError, Detector};
use crate::admission::Admission;
use crate::config::{MemoryPlan, Settings};
use crate::link::{DestinationRules, Host, Time};
use crate::lock::lock;
use crate::store::history::History;
use crate::store::table::DestinationBuffer;
use crate::store::{self, OpenError, Store};

/// One running instance: its links, limits and defences.
pub struct Shortener {
    store: Store,
    admission: Arc<Admission>,
    history: Arc<History>,
    upkeep: statistics::Upkeep,
    /// Hashes the addresses that ask for missing codes.
    askers: RandomState,
    detector: Mutex<Detector>,
    unsaved_alerts: alerts::Unsaved,
    domains: Mutex<blocking::Domains>,
    /// Makes a block's change on disk and in `domains` one step.
    blocking_turn: may::sync::Mutex<()>,
    /// Likewise for what is read and then written of bans, and of takedowns.
    banning_turn: may::sync::Mutex<()>,
    takedown_turn: may::sync::Mutex<()>,
    settings: Mutex<Arc<Settings>>,
    rules: DestinationRules,
    own_domains: domains::Current,
    plan: MemoryPlan,
    /// Where a redirect's destination is decoded.
    scratch: Mutex<DestinationBuffer>,
    timeline: Mutex<listing::Timeline>,
    list_rooms: listing::Rooms,
    counters: status::Counters,
    activity: Mutex<activity::Activity>,
    sessions: sessions::Sessions,
    enrolment: people::Enrolment,
    receipt_signer: SipHasher24,
    challenges: challenge::Challenges,
    countries: Arc<countries::Countries>,
    reclaimer: reclaim::Reclaimer,
    forgetting: sources::Forgetting,
    report_marker: SipHasher13,
    worker: worker::Worker,
    random: random::Random,
    clock: Arc<dyn Clock>,
}

/// What an instance needs from outside.
pub struct Surroundings {
    pub base_url: url::Url,
    pub clock: Arc<dyn Clock>,
    /// Keys the generator of codes and hash keys.
    pub seed: [u8; 16],
    /// Called now and then while the links load.
    pub progress: Box<dyn Fn() + Send>,
}

impl Surroundings {
    /// For a command that opens a stopped server's data.
    pub fn of_command(settings: &Settings) -> Self {
        Self {
            base_url: settings.base_url_at(&settings.listen),
            clock: Arc::new(SystemClock::default()),
            seed: secret(),
            progress: Box::new(|| ()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] OpenError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "`base_url` is on {0}, which is an added domain with codes of its own; set `base_url` back, \
         move that domain's links with `linklet edit --clear domain`, and remove it first"
    )]
    BaseIsAdded(Host),
    #[error("can't start a thread: {0}")]
    Thread(#[from] std::io::Error),
}

/// A file that the settings name can't be used.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Blocklist(#[from] BlocklistError),
    #[error(transparent)]
    CountryDatabase(#[from] CountryDatabaseError),
}

impl Shortener {
    /// Takes all of the plan's memory, and loads the data directory.
    pub fn open(
        settings: &Settings,
        plan: MemoryPlan,
        surroundings: Surroundings,
    ) -> Result<Arc<Self>, StartError> {
        let shortener = Self::open_with(settings, plan, surroundings, Store::open)?;
        let domains = shortener.domains();
        match domains.at(domains.base_host().as_bytes()) {
            Some(domain) => Err(StartError::BaseIsAdded(domain.host.clone())),
            None => Ok(shortener),
        }
    }

    /// A stopped instance's links, to read. Nothing on disk changes.
    pub fn open_stopped(
        settings: &Settings,
        plan: MemoryPlan,
        surroundings: Surroundings,
    ) -> Result<Arc<Self>, StartError> {
        Self::open_with(settings, plan, surroundings, |data_dir, options, _| {
            Store::open_stopped(data_dir, options.table_bytes)
        })
    }

    fn open_with(
        settings: &Settings,
        plan: MemoryPlan,
        Surroundings { base_url, clock, seed, progress }: Surroundings,
        open_store: impl FnOnce(&Path, store::Options, sections::All) -> Result<Store, OpenError>,
    ) -> Result<Arc<Self>, StartError> {
        let random = random::Random::new(seed);
        let now = Time::since_epoch(clock.now().unix);
        let admission =
            Arc::new(Admission::new(settings.limits.clone(), plan.admission, random.key()));
        let released = Arc::default();
        let options = store::Options {
            table_bytes: plan.table_bytes,
            snapshot_interval: settings.snapshot_interval,
            secret: random.key(),
            progress,
        };
        let store =
            open_store(&settings.data_dir, options, sections::all(&admission, &released, &clock))?;
        let countries = Arc::new(countries::Countries::new(random.key()));
        let history = store.open_history(plan.history_bytes, countries.locator())?;
        let sessions = sessions::Sessions::stored_in(&store.registry());
        let shortener = Self {
            own_domains: domains::Current::stored_in(&store, &base_url),
            detector: Mutex::new(alerts::restore(&store, plan.detector_bytes, random.key())),
            domains: Mutex::new(blocking::Domains::stored_in(&store)),
            store,
            admission,
            history,
            upkeep: statistics::Upkeep::starting_at(now),
            askers: RandomState::new(),
            unsaved_alerts: alerts::Unsaved::default(),
            blocking_turn: may::sync::Mutex::new(()),
            banning_turn: may::sync::Mutex::new(()),
            takedown_turn: may::sync::Mutex::new(()),
            settings: Mutex::new(Arc::new(settings.clone())),
            rules: DestinationRules { schemes: settings.schemes.clone(), base_url },
            plan,
            scratch: Mutex::new(DestinationBuffer::new()),
            timeline: Mutex::default(),
            list_rooms: listing::Rooms::default(),
            counters: status::Counters::starting_at(now),
            activity: Mutex::new(activity::Activity::starting_at(clock.now())),
            sessions,
            enrolment: people::Enrolment::default(),
            receipt_signer: SipHasher24::new_with_key(&random.key()),
            challenges: challenge::Challenges::new(&random),
            countries,
            reclaimer: reclaim::Reclaimer::default(),
            forgetting: sources::Forgetting::starting_at(now),
            report_marker: SipHasher13::new_with_key(&random.key()),
            worker: worker::Worker::start()?,
            random,
            clock,
        };
        shortener.configure_parts(settings)?;
        shortener.forget_absent_people();
        if shortener.store.has_writer() {
            shortener.resume_statistics(&released);
        }
        Ok(Arc::new(shortener))
    }

    /// Takes over the live settings of `read`, or fails and changes nothing. Returns the keys whose
    /// change has to wait for a restart.
    pub fn reload(&self, read: &Settings) -> Result<Vec<String>, FileError> {
        let mut settings = Settings::clone(&self.settings());
        let mut waiting = settings.reload_from(read);
        if self.plan.countries_bytes == 0 && settings.country_database.take().is_some() {
            waiting.push("country_database".into());
        }
        self.configure_parts(&settings)?;
        *lock(&self.settings) = Arc::new(settings);
        Ok(waiting)
    }

    /// For the parts that build something from a live setting. All else asks [`Self::settings`].
    fn configure_parts(&self, settings: &Settings) -> Result<(), FileError> {
        let database = countries::Source::of(settings)?;
        self.load_blocklist_files(&settings.abuse.blocklist_files)?;
        self.countries.replace(database);
        let trusted = settings.abuse.trusted_domains.clone();
        lock(&self.detector).configure(settings.abuse.detector, trusted);
        self.admission.reload(settings.limits.clone());
        Ok(())
    }

    /// The housekeeping of one second. It never waits for the disk.
    pub fn tick(self: &Arc<Self>) {
        let now = self.clock.now();
        self.admission.sweep(now);
        self.store.tick(now.monotonic);
        self.sample_activity();
        self.tend_statistics_soon();
        self.raise_flood_alert();
        self.save_alerts_soon();
        self.save_sessions_soon();
        self.forget_old_sources_soon();
    }

    /// Puts click totals, history and quotas on disk now, ahead of a backup.
    pub fn checkpoint(self: &Arc<Self>) -> Result<(), Problem> {
        self.save_alerts()?;
        // A failure shows in the status, and must not keep the links from being saved.
        let _ = self.offload_writing(|shortener| shortener.save_notes());
        Ok(self.store.checkpoint()?)
    }

    /// Frees the disk of what was deleted or changed. Yields.
    pub fn compact(&self) -> Result<(), Problem> {
        self.store.compact().map_err(|cause| Cause::StorageUnavailable.because(cause))
    }

    /// For the server's care of the data directory. Links are reached through the use cases.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// Saves everything. No request may follow.
    pub fn close(&self) -> std::io::Result<()> {
        if let Err(problem) = self.save_alerts() {
            log::warn!("the latest alerts were not saved: {problem}");
        }
        if let Err(problem) = self.save_sessions() {
            log::warn!("the latest sign-ins and sign-outs were not saved: {problem}");
        }
        if self.store.has_writer() {
            self.close_statistics();
        }
        self.store.close()
    }

    /// The settings in force. It allocates nothing.
    pub fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }

    pub fn base_url(&self) -> &url::Url {
        &self.rules.base_url
    }

    pub fn clock(&self) -> &dyn Clock {
        &*self.clock
    }

    pub fn now(&self) -> Time {
        Time::since_epoch(self.clock.now().unix)
    }
}
