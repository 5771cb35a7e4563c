//! Keeps one name's certificate: loads it, asks when to renew it, and renews it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::account::{Account, new_key};
use super::authority::{Authority, Failure};
use super::folder::Folder;
use super::order::Errand;
use super::schedule::{OpenOrder, Schedule};
use crate::certificates::pair::Pair;
use crate::certificates::shelf::{Entry, Shelf};
use crate::certificates::supply::AcmeTerms;
use crate::link::Time;
use crate::shortener::{Clock, secret};

/// An attempt that can't be noted on disk waits until the server has run this long. So a full disk
/// neither lets a certificate expire, nor lets a crash loop order without end.
const UNNOTED_UPTIME_MIN: Duration = Duration::from_hours(36);
const SAVE_PERIOD: Duration = Duration::from_mins(1);

/// What the names share.
pub struct Office {
    pub terms: AcmeTerms,
    pub folder: Folder,
    pub shelf: Arc<Shelf>,
    pub clock: Arc<dyn Clock>,
    pub started: Duration,
}

pub type Pause<'a> = &'a dyn Fn(Duration) -> Result<(), Failure>;

pub struct Keeper {
    pub name: String,
    pair: Option<Pair>,
    schedule: Schedule,
    /// A certificate that is only in memory, and why.
    unsaved: Option<(Vec<u8>, String)>,
}

impl Office {
    pub fn now(&self) -> Time {
        Time::since_epoch(self.clock.now().unix)
    }

    fn authority(&self) -> Result<Authority, Failure> {
        Authority::open(&self.terms.directory, self.terms.ca_file.as_deref())
    }
}

impl Keeper {
    /// Puts a saved certificate to use. A file that is damaged counts as none.
    pub fn load(name: String, office: &Office) -> Self {
        let pair = read(office, &format!("{name}.pem"), Pair::from_pem);
        let parse =
            |bytes: &[u8]| serde_json::from_slice(bytes).map_err(|_| "it is damaged".into());
        let schedule = read(office, &format!("{name}.json"), parse).unwrap_or_default();
        let pair = pair.filter(|pair| pair.covers(&name));
        let keeper = Self { name, pair, schedule, unsaved: None };
        keeper.publish(office);
        keeper
    }

    pub fn hurry(&mut self, office: &Office) {
        self.schedule.hurry(office.now());
    }

    /// Does what is due, and says when to come again. Blocks.
    pub fn tend(&mut self, office: &Office, pause: Pause) -> Time {
        self.schedule.bring_near(office.now());
        if let Some((text, _)) = self.unsaved.take() {
            self.save_pair(text, office);
        }
        if self.ask_at(office).is_some_and(|at| at <= office.now()) {
            self.ask(office);
        }
        if self.attempt_at() <= office.now() {
            // A next attempt that is not in the future shows that one is under way.
            self.publish(office);
            self.attempt(office, pause);
        }
        self.publish(office);
        let save_at = self.unsaved.as_ref().map(|_| office.now().saturating_add(SAVE_PERIOD));
        [self.ask_at(office), save_at].into_iter().flatten().fold(self.attempt_at(), Time::min)
    }

    fn attempt_at(&self) -> Time {
        self.schedule.attempt_at(self.pair.as_ref().map(|pair| pair.life))
    }

    fn ask_at(&self, office: &Office) -> Option<Time> {
        let pair = self.pair.as_ref()?;
        (pair.renewal_id.is_some() && office.now() < pair.life.end).then(|| self.schedule.ask_at())
    }

    /// Without an answer, the last advice or the certificate's own life decides.
    fn ask(&mut self, office: &Office) {
        let id = self.pair.as_ref().and_then(|pair| pair.renewal_id.clone()).unwrap_or_default();
        self.schedule.begin_asking(office.now());
        let asked = self.note(office).and_then(|()| guarded(|| office.authority()?.advice(&id)));
        match asked {
            Ok(Some((window, retry_after))) => {
                let chance = u64::from_le_bytes(secret());
                self.schedule.advise(window, chance, retry_after, office.now());
                // If this is lost, the next look brings it back.
                let _ = self.note(office);
            }
            Ok(None) => {}
            Err(failure) => {
                log::info!("can't ask when to renew {}: {}", self.name, failure.message);
            }
        }
    }

    fn attempt(&mut self, office: &Office, pause: Pause) {
        self.schedule.begin_attempt(office.now());
        let obtained = guarded(|| self.obtain(office, pause));
        if obtained.is_err() && pause(Duration::ZERO).is_err() {
            return;
        }
        match obtained {
            Ok((pair, text)) => {
                log::info!("got a certificate for {}, valid until {}", self.name, pair.life.end);
                self.schedule.succeed(pair.life, office.now());
                self.pair = Some(pair);
                self.save_pair(text, office);
            }
            Err(Failure { message, is_final, retry_after, .. }) => {
                self.schedule.order.take_if(|_| is_final);
                self.schedule.fail(message.clone(), retry_after, office.now());
                let (name, next) = (&self.name, self.attempt_at());
                log::error!(
                    "can't get a certificate for {name}, and will try at {next}: {message}"
                );
                // What was noted before the attempt holds the next one back anyway.
                let _ = self.note(office);
            }
        }
    }

    /// Gives the pair, and the text to save.
    fn obtain(&mut self, office: &Office, pause: Pause) -> Result<(Pair, Vec<u8>), Failure> {
        self.note(office)?;
        let mut authority = office.authority()?;
        let mut account = Account::open(&office.folder)?;
        authority.sign_in(&mut account, office.terms.email.as_deref())?;
        let order = match self.schedule.order.clone() {
            Some(order) => order,
            None => {
                pause(Duration::ZERO)?;
                self.schedule.begin_order(office.now());
                self.note(office)?;
                let replaces = self.pair.as_ref().and_then(|pair| pair.renewal_id.as_deref());
                let url = authority.order(&account, &self.name, replaces)?;
                let order = OpenOrder { url, key_pem: new_key()?.serialize_pem() };
                self.schedule.order = Some(order.clone());
                self.note(office).map(|()| order)?
            }
        };
        let mut errand = Errand {
            authority: &mut authority,
            account: &account,
            shelf: &office.shelf,
            name: &self.name,
            has_http_port: office.terms.has_http_port,
            pause,
        };
        let text = [order.key_pem.as_bytes(), &errand.finish(&order)?].concat();
        let pair = Pair::from_pem(&text).and_then(|pair| match pair.covers(&self.name) {
            true => Ok(pair),
            false => Err("it is for another name".into()),
        });
        let unusable =
            |cause| format!("can't use the certificate that the authority sent: {cause}");
        Ok((pair.map_err(|cause| Failure::of_order(unusable(cause)))?, text))
    }

    /// The order stays open on disk until its certificate is there, so a crash only fetches again.
    fn save_pair(&mut self, text: Vec<u8>, office: &Office) {
        let saved = office.folder.write(&format!("{}.pem", self.name), &text);
        if let Err(cause) = saved.and_then(|()| self.write_schedule(office)) {
            self.unsaved =
                Some((text, format!("the certificate is in use, but not saved: {cause}")));
        }
    }

    fn note(&self, office: &Office) -> Result<(), Failure> {
        let uptime = office.clock.now().monotonic.saturating_sub(office.started);
        match self.write_schedule(office) {
            Err(cause) if uptime < UNNOTED_UPTIME_MIN => Err(cause.into()),
            _ => Ok(()),
        }
    }

    fn write_schedule(&self, office: &Office) -> Result<(), String> {
        let text = serde_json::to_vec_pretty(&self.schedule).expect("numbers and text encode");
        office.folder.write(&format!("{}.json", self.name), &text)
    }

    fn publish(&self, office: &Office) {
        let unsaved = self.unsaved.as_ref().map(|(_, cause)| cause.clone());
        office.shelf.update(Entry {
            name: self.name.clone(),
            pair: self.pair.clone(),
            error: self.schedule.error.clone().or(unsaved),
            next_attempt: Some(self.attempt_at().max(office.now())),
        });
    }
}

fn read<T>(office: &Office, file: &str, parse: fn(&[u8]) -> Result<T, String>) -> Option<T> {
    let bytes = office.folder.read(file).inspect_err(|error| log::warn!("{error}")).ok()??;
    let path = office.folder.path(file);
    parse(&bytes).inspect_err(|cause| log::warn!("ignoring {}: {cause}", path.display())).ok()
}

/// ureq panics if it can't start the thread that looks up a name.
fn guarded<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let panicked = |_| Err("the server's log says why".to_owned().into());
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)
}
