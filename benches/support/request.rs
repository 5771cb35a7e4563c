//! One request through every step of admission, as the server takes it.

use linklet::admission::{Action, Admission, Ask, Client, Ruling};
use linklet::limit::Now;

pub fn request(admission: &Admission, action: Action, client: Client<'_>, now: Now) -> Ruling {
    let mut ruling = admission.admit(action, client, now);
    if action == Action::Shorten && ruling.is_admitted() {
        let link = Ask { bytes: 70, store_bytes: 1 << 40, room_bytes: 1 << 40, ..Ask::default() };
        ruling = admission.charge(client, &link, now);
    }
    admission.count(client.who(), !ruling.is_admitted(), now);
    ruling
}
