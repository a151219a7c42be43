//! For the benchmark: returns the time at which it started, in Unix microseconds.

use exports::jobcell::job::handler::{Failure, Guest};

wit_bindgen::generate!({ path: "../../../wit", world: "plugin" });
export!(Clock);

struct Clock;

impl Guest for Clock {
    fn run(_: Vec<u8>) -> Result<Vec<u8>, Failure> {
        Ok(std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros().to_string().into())
    }
}
