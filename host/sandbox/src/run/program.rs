//! A plain WASI program as a handler: the payload on stdin, the result on stdout, the rest in the environment.

use bytes::Bytes;
use wasmtime::Result;
use wasmtime_wasi::{I32Exit, WasiCtxBuilder, p2::pipe::MemoryInputPipe};

use super::output::Output;
use crate::{Grants, bindings::exports::jobcell::job::handler::Failure, capabilities::job::Job};

/// `EX_DATAERR` of sysexits.h.
const ABANDON: i32 = 65;

/// A program's status was neither 0 nor 65.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Exited(String);

/// Returns its stdout.
pub(crate) fn connect(wasi: &mut WasiCtxBuilder, job: &Job, payload: &Bytes) -> Output {
    let Job { attempt, grants, .. } = job;
    let stdout = Output::whole(grants.limits.result);
    wasi.stdin(MemoryInputPipe::new(payload.clone()))
        .stdout(stdout.clone())
        .arg(&attempt.job_type)
        .env("JOBCELL_JOB_ID", &attempt.id)
        .env("JOBCELL_JOB_TYPE", &attempt.job_type)
        .env("JOBCELL_TENANT", &attempt.tenant)
        .env("JOBCELL_ATTEMPT", attempt.number.to_string())
        .env("JOBCELL_MAX_ATTEMPTS", attempt.max_attempts.to_string())
        .env("JOBCELL_TIMEOUT_MS", grants.limits.timeout.as_millis().to_string());
    attempt.traceparent.as_ref().inspect(|header| _ = wasi.env("TRACEPARENT", header));
    let info = attempt.info.as_deref().cloned().unwrap_or_default();
    for (name, value) in [
        ("JOBCELL_ENQUEUED_AT", attempt.enqueued_at.map(|time| format!("{time:.3}"))),
        ("JOBCELL_ORDER_KEY", info.order_key),
        ("JOBCELL_SCHEDULE", info.schedule),
        ("JOBCELL_TICK", info.tick.map(|time| format!("{time:.3}"))),
    ] {
        value.filter(|value| !value.contains('\0')).inspect(|value| _ = wasi.env(name, value));
    }
    for (kind, values) in [("CONFIG", &grants.config), ("SECRET", &grants.secrets)] {
        for (name, value) in values {
            wasi.env(format!("JOBCELL_{kind}_{name}"), value);
        }
    }
    stdout
}

/// What a handler would have returned in the program's place.
pub(crate) fn returned(ended: Result<()>, stdout: &Output, stderr: &str) -> Result<Result<Vec<u8>, Failure>> {
    let Err(error) = ended else { return Ok(Ok(stdout.take_bytes())) };
    let status = match error.downcast_ref() {
        Some(I32Exit(0)) => return Ok(Ok(stdout.take_bytes())),
        Some(I32Exit(ABANDON)) => {
            return Ok(Err(Failure::Abandon(
                last_words(stderr).unwrap_or("the program exited with status 65").into(),
            )));
        }
        Some(I32Exit(status)) => status.to_string(),
        None if error.root_cause().to_string().contains("invalid exit status") => "126 or more".into(),
        None => return Err(error),
    };
    let words = last_words(stderr).map(|words| format!(": {words}")).unwrap_or_default();
    Err(Exited(format!("the program exited with status {status}{words}")).into())
}

/// The end of a failed program's stdout, to follow its stderr. Many programs print their errors there.
pub(crate) fn failed_stdout(stdout: &Output, grants: &Grants) -> String {
    let end = Output::new(grants.limits.log, grants.longest_secret());
    // Only an output that must be whole refuses anything.
    let _ = end.append(&stdout.take_bytes());
    match end.take(|text| grants.redact(text)).trim_end() {
        "" => String::new(),
        text => format!("[stdout]\n{text}\n"),
    }
}

/// Go prints its reason before its stacks.
fn last_words(stderr: &str) -> Option<&str> {
    let reason = stderr.lines().find(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "));
    reason.or(stderr.trim_end().lines().next_back())
}
