//! Any bytes, as a name, an id or a record in Redis.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| jobcell_queue::internal::fuzz_keys(input));
