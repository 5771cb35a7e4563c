use super::*;

fn saved(admission: &Admission) -> Vec<u8> {
    let mut bytes = Vec::new();
    admission.save(&mut bytes).unwrap();
    bytes
}

/// A new process: another secret, and a monotonic clock that starts again.
fn restart(admission: &Admission, sizes: Sizes, unix_seconds: f64) -> Admission {
    let restarted = Admission::new(admission.lock().policies.clone(), sizes, [9; 16]);
    let now = Now { monotonic: Duration::ZERO, ..at(unix_seconds) };
    restarted.load(&mut saved(admission).as_slice(), now).unwrap();
    restarted
}

fn used_up() -> Admission {
    let admission = start(everywhere(Limits::new(0, 0, 5)));
    assert_eq!(bursts(&admission, 100.0), [5; 9]);
    admission
}

#[test]
fn restarts_renew_no_quota_and_charge_no_stranger() {
    let restarted = restart(&restart(&used_up(), SIZES, 200.0), SIZES, 300.0);
    assert_eq!(bursts(&restarted, 300.0), [0; 9]);
    assert_eq!(burst(&restarted, Action::Shorten, address(2), 300.0), 5);
    assert_eq!(burst(&restarted, Action::Shorten, key(2, "standard"), 300.0), 5);
    assert_eq!(bursts(&restarted, DAY_SECONDS), [5; 9]);
}

#[test]
fn a_restart_keeps_the_shared_quota() {
    let admission =
        start(Policies { all_anonymous: Limits::new(0, 0, 100).into(), ..Policies::default() });
    // Of which a busy network may use 90, with solved challenges.
    assert_eq!(burst(&admission, Action::Shorten, address(1), 1.0), 60);
    assert_eq!(burst(&restart(&admission, SIZES, 2.0), Action::Shorten, address(2), 2.0), 30);
}

#[test]
fn a_restart_with_other_sizes_keeps_every_count() {
    let admission = start(everywhere(Limits::new(0, 0, 5)));
    for number in 0..40 {
        assert_eq!(burst(&admission, Action::Shorten, address(number), 1.0), 5);
    }
    for (width, depth) in [(16, 1), (700, 3), (1024, 8), (5_000, 4)] {
        let restarted = restart(&admission, Sizes { width, depth, ..SIZES }, 2.0);
        let is_admitted =
            |n| request(&restarted, Action::Shorten, address(n), at(2.0)).is_admitted();
        assert!(!(0..40).any(is_admitted));
        assert!(width == 16 || (40..80).all(is_admitted));
    }
}

#[test]
fn a_restart_on_a_later_day_renews_quotas_and_the_hash_key() {
    let admission = used_up();
    let restarted = restart(&admission, SIZES, DAY_SECONDS);
    assert_ne!(restarted.lock().hasher.key(), admission.lock().hasher.key());
    assert_eq!(bursts(&restarted, DAY_SECONDS), [5; 9]);
}

#[test]
fn a_restart_with_the_clock_set_back_renews_no_quota() {
    let admission = start(everywhere(Limits::new(0, 0, 5)));
    assert_eq!(bursts(&admission, DAY_SECONDS * 3.0), [5; 9]);
    assert_eq!(bursts(&restart(&admission, SIZES, 1.0), 1.0), [0; 9]);
}

#[test]
fn only_a_charged_quota_is_worth_saving() {
    let admission = start(Policies::default());
    assert_eq!(burst(&admission, Action::Shorten, address(1), 1.0), 60);
    let revision = admission.revision();
    assert_ne!(revision, start(Policies::default()).revision());
    assert_eq!(burst(&admission, Action::Shorten, address(1), 1.0), 0);
    assert_eq!(burst(&admission, Action::Redirect, address(1), 1.0), 200);
    admission.sweep(at(DAY_SECONDS));
    assert_eq!(admission.revision(), revision);
    assert!(saved(&admission).len() < 200, "blank sketches take no room");
}

#[test]
fn a_cut_or_newer_state_is_an_error_and_no_damage_panics() {
    let small = Sizes { width: 16, depth: 1, ..SIZES };
    let bytes = saved(&restart(&used_up(), small, 200.0));
    let load = |mut bytes: &[u8]| {
        Admission::new(Policies::default(), small, [9; 16]).load(&mut bytes, at(200.0))
    };
    // The ledger's entries are all alike, and the first release's part may stand alone.
    let places = 0..bytes.len() - Ledger::MEMORY_BYTES + 8;
    assert_eq!(places.clone().filter(|index| load(&bytes[..*index]).is_ok()).count(), 1);
    for index in places {
        let mut damaged = bytes.clone();
        damaged[index] ^= 0xff;
        let _ = load(&damaged);
    }
    assert!(load(&[2]).unwrap_err().to_string().contains("version 2"));
}

#[test]
fn a_restart_keeps_the_days_bytes_and_each_networks_rank() {
    let shared = Limits::new(0, 0, 1_000).into();
    let admission = start(Policies { all_anonymous: shared, ..Policies::default() });
    let long = Ask { bytes: 2_048, ..LINK };
    let admitted = |admission: &Admission, client, ask: Ask| {
        (0..2_000).filter(|_| admission.charge(client, &ask, at(1.0)).is_admitted()).count()
    };
    assert_eq!(admitted(&admission, address(1), long), 50);
    assert_eq!(admitted(&admission, address(2), long), 25);
    assert_eq!(admitted(&admission, address(3), LINK), 10);
    assert_eq!(admitted(&admission, key(1, "standard"), long), 1_250);
    let restarted = restart(&admission, SIZES, 1.0);
    let solved = Ask { is_solved: true, ..long };
    assert_eq!(admitted(&restarted, address(1), solved), 0);
    assert_eq!(admitted(&restarted, address(3), LINK), 0);
    assert_eq!(admitted(&restarted, address(4), LINK), 10);
    assert_eq!(admitted(&restarted, key(1, "standard"), long), 0);
}
