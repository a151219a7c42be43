//! Any bytes that PHP might have stored give an error, or valid JSON within the limit.
#![no_main]

libfuzzer_sys::fuzz_target!(|blob: &[u8]| jobcell_queue::fuzz_php_blob(blob));
