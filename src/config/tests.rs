use std::num::NonZeroU32;
use std::path::Path;

use super::*;

fn load(text: &str) -> Result<Settings, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("linklet.toml");
    std::fs::write(&file, text).unwrap();
    Source { file: Some(file), ..Source::default() }.load().map_err(|error| error.0)
}

#[test]
fn a_limit_left_out_keeps_its_default_and_off_lifts_it() {
    let text =
        "[limits.anonymous]\nper_second = 3\nper_day = 'off'\n[limits.tiers.team]\nper_day = 9";
    let limits = load(text).unwrap().limits;
    assert_eq!(limits.anonymous.requests.per_second, NonZeroU32::new(3));
    assert_eq!(limits.anonymous.requests.per_minute, NonZeroU32::new(60));
    assert_eq!(limits.anonymous.requests.per_day, None);
    assert_eq!(limits.tiers["team"].requests.per_day, NonZeroU32::new(9));
    assert_eq!(limits.tiers["bulk"].requests.per_minute, NonZeroU32::new(6000));
}

#[test]
fn a_wrong_setting_is_named_with_its_line() {
    for (text, key, cause) in [
        ("\nlisen = 'x'", "lisen", "unknown field"),
        ("\nmemory = '8MiB'", "memory", "16MiB"),
        ("\nbase_url = 'sho.rt'", "base_url", "https://"),
        ("\nbase_url = 'https://sho.rt/?a'", "base_url", "no more"),
        ("\nsnapshot_interval = '0s'", "snapshot_interval", "at least"),
        ("\ntrusted_proxies = ['proxy']", "trusted_proxies", "range"),
        ("\nschemes = ['mailto:']", "schemes", "colon"),
        ("\nmetrics_listen = '0.0.0.0:9180'", "metrics_listen", "loopback"),
        ("[redirect]\nstatus = 200", "status", "301"),
        ("[limits.other]\nper_second = 0", "per_second", "\"off\""),
        ("[limits.other]\nper_hour = 1", "per_hour", "unknown field"),
        ("[sketch]\ndepth = 0", "depth", "1 to 8"),
        ("[abuse]\ndetector = 'on'", "detector", "throttle"),
    ] {
        let message = load(text).err().unwrap();
        assert!(["line 2", key, cause].iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn a_reload_applies_the_live_settings_and_names_the_fixed_ones_that_changed() {
    let mut settings = load("data_dir = '/data'").unwrap();
    let text = "data_dir = '/data'\nmemory = '64MiB'\npublic = true\nredirect.status = 301\n\
                limits.other.per_day = 7\nsketch.depth = 2";
    assert_eq!(settings.reload_from(&load(text).unwrap()), ["memory", "sketch.depth"]);
    assert_eq!((settings.memory, settings.sketch.depth), (32 << 20, 4));
    assert_eq!((settings.public, settings.redirect.status), (Some(true), 301));
    assert_eq!(settings.limits.other.per_day, NonZeroU32::new(7));
}

#[test]
fn only_paths_written_in_the_file_start_from_its_folder() {
    let over = |flags: &str, file: &str| {
        let [flags, file]: [Written; 2] = [flags, file].map(|text| toml::from_str(text).unwrap());
        flags.over(file, Path::new("/etc"))
    };
    let settings = over("", "data_dir = 'data'\nabuse.blocklist_files = ['a.txt', '/b.txt']");
    assert_eq!(settings.data_dir, Path::new("/etc/data"));
    assert_eq!(settings.abuse.blocklist_files, ["/etc/a.txt", "/b.txt"].map(Path::new));
    assert_eq!(over("data_dir = 'flag'", "data_dir = 'data'").data_dir, Path::new("flag"));
    assert_eq!(over("", "").data_dir, Path::new("linklet-data"));
}

#[test]
fn every_flag_has_its_keys_variable_and_shows_its_default() {
    let command = <Written as clap::Args>::augment_args(clap::Command::new("serve"));
    let help_of = |key: &str| {
        let flag = command.get_arguments().find(|flag| flag.get_id() == key).unwrap();
        flag.get_help().unwrap().to_string()
    };
    assert!(help_of("memory").ends_with("16MiB [default: 32MiB]"));
    assert!(help_of("schemes").ends_with("between [default: http,https]"));
    assert!(help_of("trusted_proxies").ends_with("between"));
    for flag in command.get_arguments() {
        let variable = format!("LINKLET_{}", flag.get_id().as_str().to_uppercase());
        assert_eq!(flag.get_env(), Some(variable.as_ref()));
    }
}

#[test]
fn a_file_saved_by_notepad_reads_the_same() {
    let settings = load("\u{feff}memory = \"64 MiB\"\r\n[redirect]\r\nstatus = 301\r\n").unwrap();
    assert_eq!((settings.memory, settings.redirect.status), (64 << 20, 301));
}

#[test]
fn only_an_unconfigured_instance_on_loopback_is_a_local_trial() {
    for (text, access) in [
        ("", Access::LocalTrial),
        ("listen = '[::1]:0'", Access::LocalTrial),
        ("listen = '0.0.0.0:80'", Access::Private),
        ("listen = 'unix:/run/a.sock'", Access::Private),
        ("base_url = 'https://sho.rt'", Access::Private),
        ("public = false", Access::Private),
        ("public = true", Access::Public),
    ] {
        assert_eq!(load(text).unwrap().access(), access, "{text}");
    }
}

#[test]
fn the_shares_add_up_and_more_memory_never_holds_fewer_links() {
    let mut settings = load("").unwrap();
    let mut table_bytes = 0;
    for mib in 16..=512 {
        settings.memory = mib << 20;
        let plan = MemoryPlan::new(&settings).unwrap();
        assert_eq!(plan.shares().iter().map(|share| share.1).sum::<usize>(), mib << 20);
        assert!(plan.table_bytes >= table_bytes, "at {mib} MiB");
        table_bytes = plan.table_bytes;
    }
}

/// A store that is full must still open after an upgrade, so these may only rise.
#[test]
fn the_links_keep_the_share_that_releases_have_given_them() {
    let mut settings = load("").unwrap();
    for (mib, table_bytes) in [(16, 2_457_076), (32, 15_146_484), (96, 70_622_708)] {
        settings.memory = mib << 20;
        assert!(MemoryPlan::new(&settings).unwrap().table_bytes >= table_bytes, "at {mib} MiB");
    }
}

#[test]
fn the_least_memory_has_room_for_metrics() {
    let settings = load("memory = '16MiB'\nmetrics_listen = '127.0.0.1:9180'").unwrap();
    assert!(MemoryPlan::new(&settings).is_ok());
}

#[test]
fn a_plan_that_does_not_fit_names_the_memory_that_would() {
    let mut settings = load("memory = '16MiB'\nmax_connections = 2000").unwrap();
    let message = MemoryPlan::new(&settings).err().unwrap().0;
    let mib = message.rsplit('"').nth(1).unwrap().trim_end_matches("MiB");
    settings.memory = mib.parse::<usize>().unwrap() << 20;
    assert!(MemoryPlan::new(&settings).is_ok(), "{message}");
    settings.memory -= 1 << 20;
    assert!(MemoryPlan::new(&settings).is_err(), "{message}");
}

#[test]
fn a_value_without_its_quotes_is_refused_with_an_example() {
    for (text, example) in [
        ("abuse.challenge = true", "\"always\""),
        ("limits.anonymous.bytes_per_day = 2500", "\"2500KiB\""),
    ] {
        let error = load(text).err().unwrap().to_string();
        assert!(error.contains("in quotes") && error.contains(example), "{error}");
    }
}

#[test]
fn a_mistake_near_a_secret_names_its_line_and_quotes_nothing() {
    for (text, cause) in [
        ("[notify]\nurl = https://a.example/hush", "quoted"),
        ("[notify]\nurl = 'a.example/hush'", "https://"),
        ("[notify]\nurl = 'https://a.example/hush\n", "string"),
        ("[notify]\nurl = ['https://a.example/hush']", "in quotes"),
        ("[notify]\r\nhttps://a.example/hush\r\n", ""),
        ("[notify]\nsecret = 'whsec_hush!'", "base64"),
        ("\n# An old Mac's line ends\r[notify]\rsecret = 'hush'", "carriage return"),
        ("[notify]\nsecret = 777", "in quotes"),
        ("[notify]\nsecret = ''", "leave `secret` out"),
        ("[notify]\ntoken = 'hush'", "unknown field `token`"),
        ("notify.secret = 'a'\nnotify.secret = 'hush'", "duplicate"),
        ("\nnotify = 'https://a.example/hush'", "[notify]"),
        ("\nnotify = { secret = 'hush', url = 1 }", "in quotes"),
        ("#[notify]\nurl = https://a.example/hush", "quoted"),
        ("[abuse]\nwebhook = 'https://a.example/hush'", "unknown field `webhook`"),
    ] {
        let message = load(text).err().unwrap();
        let (_, message) = message.split_once("linklet.toml").unwrap();
        assert!(message.contains("line 2") && message.contains(cause), "{message}");
        assert!(!message.contains("hush") && !message.contains("777"), "{message}");
    }
    let elsewhere = load("[notify]\nsecret = 'hush'\n[sketch]\ndepth = 77").err().unwrap();
    assert!(elsewhere.contains("depth = 77"), "{elsewhere}");
}

#[test]
fn a_signing_secret_is_base64_after_its_prefix_and_otherwise_plain() {
    for (secret, key) in [("whsec_aGk=", "hi"), ("whsec_aGk", "hi"), ("aGk=", "aGk=")] {
        let settings = load(&format!("notify.secret = '{secret}'")).unwrap();
        assert_eq!(settings.notify.secret, Some(key.into()));
    }
}

#[test]
fn notices_take_their_share_from_the_links_only_when_they_are_on() {
    let plan = |text: &str| MemoryPlan::new(&load(&format!("memory = '18MiB'\n{text}")).unwrap());
    let (off, on) = (plan("").unwrap(), plan("notify.url = 'https://a.example'").unwrap());
    assert!(off.notices_bytes == 0 && on.notices_bytes > 0);
    assert_eq!(off.table_bytes - on.table_bytes, on.notices_bytes);
    let least =
        load("memory = '16MiB'\nmax_connections = 64\nnotify.url = 'https://a.example'").unwrap();
    let message = MemoryPlan::new(&least).err().unwrap().0;
    assert!(message.contains("`[notify]`") && message.contains("\"17MiB\""), "{message}");
}

#[test]
fn https_takes_at_most_4_mib_from_the_links_and_keeps_500_sessions() {
    let (mut off, mut on) = (load("").unwrap(), load("https.listen = '[::]:443'").unwrap());
    for mib in 21..=600 {
        (off.memory, on.memory) = (mib << 20, mib << 20);
        let [off, on] = [&off, &on].map(|settings| MemoryPlan::new(settings).unwrap());
        assert!(off.table_bytes - on.table_bytes <= 4 << 20, "at {mib} MiB");
        assert_eq!(on.shares().iter().map(|share| share.1).sum::<usize>(), mib << 20);
        assert!(mib < 32 || on.connections.idle_sessions + on.connections.connections >= 500);
    }
}

fn load_with(text: &str, variables: &[(&str, &str)]) -> Result<Settings, String> {
    let variables =
        variables.iter().map(|(name, text)| (format!("LINKLET_{name}"), (*text).into()));
    let source = Source {
        file: Some("linklet.toml".into()),
        variables: variables.collect(),
        ..Source::default()
    };
    source.load_text(text).map_err(|error| error.0)
}

#[test]
fn a_variable_sets_one_key_of_a_table_and_leaves_the_files_others() {
    let file = "[limits.anonymous]\nper_day = 1\nper_second = 2\n[redirect]\nmax_age = '5m'";
    let variables = [
        ("LIMITS_ANONYMOUS_PER_DAY", "50"),
        ("LIMITS_ANONYMOUS_NETWORK_PER_MINUTE", "off"),
        ("LIMITS_ALL_ANONYMOUS_BYTES_PER_DAY", "1MiB"),
        ("LIMITS_TIERS_MY_TEAM_PER_DAY", "9"),
        ("LIMITS_TIERS", "{ 'Big-Team' = { per_day = 8 } }"),
        ("REDIRECT__STATUS", "301"),
        ("REDIRECT_MAX_AGE", ""),
        ("ABUSE_BLOCKLIST_FILES", "/a.txt, /b.txt"),
        ("ABUSE_DETECTOR", "flag"),
        ("NOTIFY_SECRET", "12345"),
        ("HTTPS_LISTEN", "[::]:8443"),
        ("HTTPS_HTTP_LISTEN", "0.0.0.0:8081"),
        ("SERVICE_PORT", "not ours"),
    ];
    let Settings { limits, redirect, abuse, notify, https, .. } =
        load_with(file, &variables).unwrap();
    let anonymous = limits.anonymous.requests;
    assert_eq!([anonymous.per_day, anonymous.per_second], [50, 2].map(NonZeroU32::new));
    assert_eq!(limits.anonymous_network.requests.per_minute, None);
    assert_eq!(limits.all_anonymous.bytes_per_day.map(u64::from), Some(1 << 20));
    let per_day = ["my_team", "Big-Team"].map(|tier| limits.tiers[tier].requests.per_day);
    assert_eq!(per_day, [9, 8].map(NonZeroU32::new));
    assert_eq!((redirect.status, redirect.max_age.as_secs()), (301, 300));
    assert_eq!(abuse.blocklist_files, ["/a.txt", "/b.txt"].map(Path::new));
    assert_eq!(notify.secret, Some(b"12345".into()));
    assert_eq!(
        [https.listen, https.http_listen],
        ["[::]:8443", "0.0.0.0:8081"].map(|it| it.parse().ok())
    );
}

#[test]
fn every_top_level_key_is_a_flag_or_a_table_and_so_has_its_variables() {
    let command = <Written as clap::Args>::augment_args(clap::Command::new("serve"));
    for key in Written::KEYS.iter().filter(|key| **key != "data_dir") {
        let is_flag = command.get_arguments().any(|flag| flag.get_id() == key);
        let wrong = format!("{}_COLOUR", key.to_uppercase());
        assert!(is_flag || load_with("", &[(&wrong, "red")]).is_err(), "{key}");
    }
}

#[test]
fn a_wrong_variable_is_named_with_its_cause_and_never_quoted() {
    for (name, text, cause) in [
        ("REDIRECT_STATUS", "200", "301"),
        ("LIMITS_OTHER_PER_DAY", "hush", "\"off\""),
        ("LIMITS_OTHER_PER_HOUR", "1", "unknown field"),
        ("SKETCH_DEPTH", "9", "1 to 8"),
        ("HTTPS_LISTEN", "443", "[::]:443"),
        ("NOTIFY_URL", "a.example/hush", "https://"),
        ("NOTIFY_TOKEN", "hush", "unknown field `token`"),
    ] {
        let message = load_with("", &[(name, text)]).err().unwrap();
        assert!(
            message.contains(&format!("LINKLET_{name}")) && message.contains(cause),
            "{message}"
        );
        assert!(!message.contains("hush"), "{message}");
    }
}
