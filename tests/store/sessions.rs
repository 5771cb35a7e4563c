//! Sessions of keys whose ids have passed the number of places.

use linklet::config::{MemoryPlan, Settings};
use linklet::shortener::{Role, Shortener, Surroundings};
use linklet::store::KEYS_MAX;

#[test]
fn a_key_signs_out_only_itself_and_a_retired_key_stays_out() {
    let folder = tempfile::tempdir().unwrap();
    let settings = Settings { data_dir: folder.path().into(), ..Settings::default() };
    let plan = MemoryPlan::new(&settings).unwrap();
    let shortener = Shortener::open(&settings, plan, Surroundings::of_command(&settings)).unwrap();
    let create = |name| shortener.create_key(name, Role::Member, None, None).unwrap();
    let is_live = |token: &str| shortener.resume_session(token.as_bytes()).is_some();

    let (first, leaked) = (create("first").key, create("leaked"));
    let leaked_session = shortener.begin_session(&leaked.key);
    shortener.revoke_key("leaked").unwrap();
    for _ in 2..KEYS_MAX {
        create("passing");
        shortener.revoke_key("passing").unwrap();
    }
    let later = create("later").key;
    assert_eq!(later.id.0.get(), first.id.0.get() + KEYS_MAX as u32);
    create("leaked");
    assert!(!is_live(&leaked_session));
    assert_eq!(shortener.authenticate(leaked.secret.as_bytes()), None);

    let [of_first, of_later] = [&first, &later].map(|key| shortener.begin_session(key));
    shortener.end_session(of_later.as_bytes());
    assert!(is_live(&of_first) && !is_live(&of_later));
    shortener.end_session(of_first.as_bytes());
    assert!(!is_live(&of_first) && !is_live(&of_later));
}
