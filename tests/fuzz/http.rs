#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| linklet::http::fuzz::check(bytes));
