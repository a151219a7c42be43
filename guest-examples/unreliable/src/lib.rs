//! Shows what a crash does to a job. The payload is the number of attempts that are to panic.

use exports::jobcell::job::handler::{Failure, Guest};
use jobcell::job::context;

wit_bindgen::generate!({ path: "../../wit", world: "plugin" });
export!(Unreliable);

struct Unreliable;

impl Guest for Unreliable {
    fn run(payload: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let crashes: u32 = String::from_utf8_lossy(&payload)
            .trim()
            .parse()
            .map_err(|_| Failure::Abandon("the payload must be a number of attempts".into()))?;

        let attempt = context::attempt();
        assert!(
            attempt > crashes,
            "the printer is on fire (attempt {attempt} of {})",
            context::max_attempts()
        );
        Ok(format!("succeeded on attempt {attempt}").into_bytes())
    }
}
