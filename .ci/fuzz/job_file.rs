//! Any text gives an error, or a case that can be written and read again without a change.
#![no_main]

use jobcell_sandbox::{journal::Journal, replay::Case};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(case) = toml::from_str::<Case>(text) else { return };
    let _ = Journal::default().read(case.journal.as_bytes());
    let written = toml::to_string(&case).expect("what has been read can be written");
    let again: Case = toml::from_str(&written).expect("what has been written can be read");
    assert_eq!(toml::to_string(&again).expect("it has been written before"), written);
});
