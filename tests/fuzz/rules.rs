#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| linklet::link::fuzz::check_rules(bytes));
