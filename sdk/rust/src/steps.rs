//! Durable steps, with `allow_steps`. A run that resumes calls the handler again, and ended steps give what they gave.
//!
//! HTTP, connections, the state and children can be used only inside [`run`]. A step that has failed for good gives an
//! error. Deal with it to undo earlier work, or pass it on with `?` to abandon the job.

use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Error, Json, Output, Payload, Result,
    bindings::jobcell::job::steps::{self as host, Event, StepFailure},
    convert::read_stored,
    error::Failure,
    millis,
};

/// The host refuses a result that is over this, and needs no more of it.
const RESULT_BYTES: usize = 1 << 20;

/// Calls the function, with retries, and stores its result as JSON. Once it has finished, it never runs again.
///
/// Draw random numbers from the system, as `getrandom` and `uuid` do, or seed a generator inside the step. One that
/// outlives a step, as `rand::rng()` does, can repeat its numbers after a resume.
pub fn run<T: Serialize + DeserializeOwned>(
    name: &str,
    mut function: impl FnMut() -> Result<T>,
) -> Result<T> {
    let step = host::run(name);
    let attempt = || match function().and_then(|value| Json(value).into_bytes()) {
        Ok(json) => host::finish(step, &json[..json.len().min(RESULT_BYTES + 1)]),
        Err(error) => host::fail(step, &of_step(error.into_failure())),
    };
    let stored = results(attempt)?.pop().filter(|json| !json.is_empty()).unwrap_or("null".into());
    read(name, stored).map(|Json(value)| value)
}

/// Waits for so long. A long sleep holds no slot.
pub fn sleep(name: &str, duration: Duration) -> Result<()> {
    host::sleep(name, millis(duration));
    results(|| ()).map(drop)
}

/// The payload of the next signal of that name, or `None` after the timeout.
pub fn wait<T: Payload>(name: &str, timeout: Option<Duration>) -> Result<Option<T>> {
    host::wait(name, timeout.map(millis));
    results(|| ())?.pop().map(|payload| read(name, payload)).transpose()
}

/// Enqueues a child job, and gives its result.
pub fn call<T: Payload>(name: &str, job_type: &str, payload: impl Output) -> Result<T> {
    host::call(name, job_type, &payload.into_bytes()?);
    read(name, results(|| ())?.pop().unwrap_or_default())
}

/// Enqueues a child job for each payload, and gives their results in order.
pub fn map<T: Payload>(
    name: &str,
    job_type: &str,
    payloads: impl IntoIterator<Item: Output>,
) -> Result<Vec<T>> {
    host::map(name, job_type, &payloads.into_iter().map(Output::into_bytes).collect::<Result<Vec<_>>>()?);
    results(|| ())?.into_iter().map(|result| read(name, result)).collect()
}

/// Of the step that has just been declared, since no other is under way.
fn results(mut attempt: impl FnMut()) -> Result<Vec<Vec<u8>>> {
    loop {
        match host::next(true) {
            Event::Start(_) => attempt(),
            Event::Done((_, results)) => return Ok(results),
            Event::Failed((_, message)) => return Err(Error::abandon(message)),
            Event::Idle(_) => {}
        }
    }
}

fn read<T: Payload>(name: &str, bytes: Vec<u8>) -> Result<T> {
    read_stored(bytes, format_args!("what the step {name:?} gave"))
}

fn of_step(failure: Failure) -> StepFailure {
    match failure {
        Failure::Retry(message) => StepFailure::Retry(message),
        Failure::RetryAfter(it) => StepFailure::RetryAfter((it.message, it.delay_ms)),
        Failure::Snooze(it) => StepFailure::Snooze((it.message, it.delay_ms)),
        Failure::Abandon(message) => StepFailure::Abandon(message),
        Failure::Exception(it) => StepFailure::Exception((it.kind, it.message, it.trace)),
    }
}
