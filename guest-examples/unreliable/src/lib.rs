//! Shows what a crash does to a job. The payload is the number of attempts that are to panic.

use jobcell_sdk::{Json, Result, context};

jobcell_sdk::handler!(print);

fn print(Json(crashes): Json<u32>) -> Result<String> {
    let attempt = context::attempt();
    assert!(attempt > crashes, "the printer is on fire (attempt {attempt} of {})", context::max_attempts());
    Ok(format!("succeeded on attempt {attempt}"))
}
