#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| linklet::transfer::fuzz::check(bytes));
