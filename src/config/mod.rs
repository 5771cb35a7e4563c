//! Settings, and the memory plan that follows from them.

mod access;
mod complaint;
mod declare;
mod limits;
mod plan;
mod settings;
mod source;
#[cfg(test)]
mod tests;
mod values;
mod variables;

pub use access::Access;
pub use plan::MemoryPlan;
pub use settings::{HttpsSettings, NotifySettings, RedirectSettings, Settings, Written};
pub use source::{SettingsError, Source};
pub use values::{Mailbox, WarningPage};
