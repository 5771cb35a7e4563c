#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| linklet::store::history::fuzz::check(bytes));
