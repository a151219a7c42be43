//! Turns what a call returned, or how it broke, into a verdict with the true cause.

use std::{io::Write, time::Duration};

use bytesize::ByteSize;
use wasmtime::{
    Error, FrameInfo, OutOfMemory, PoolConcurrencyLimitError, Trap, WasmBacktrace,
    component::ResourceTableError,
};
use wasmtime_wasi::I32Exit;

use super::program::Exited;
use crate::{
    Cause, Failure, Grants, Limits, Verdict,
    bindings::exports::jobcell::job::handler::Failure as Returned,
    capabilities::{
        checks::{Refused, TooMuchData, Unavailable},
        memory::Reading,
    },
    model::limits::{FAILURE_TEXT_BYTES, HOST_RESOURCES, RANDOM_PER_CALL, STACK, TABLE_ELEMENTS},
};

/// What the usual languages say when a guest has no folder to look in.
const NO_SUCH_FILE: [&str; 3] =
    ["No such file or directory", "No usable temporary directory", "pre-opened file"];

/// What the host saw of an attempt.
pub(crate) struct Evidence<'a> {
    pub(crate) grants: &'a Grants,
    pub(crate) memory: Reading,
    pub(crate) refused_table: bool,
    pub(crate) output: &'a str,
    /// Why an HTTP request was refused, if one was.
    pub(crate) refusal: Option<&'a str>,
    /// The deadlock or serialization failure of its last statement.
    pub(crate) conflict: Option<String>,
    /// Where in its source the handler was last seen.
    pub(crate) place: Option<&'a str>,
    /// Its WebAssembly frames say nothing of the handler.
    pub(crate) is_interpreter: bool,
}

pub(crate) fn verdict(
    returned: wasmtime::Result<Result<Vec<u8>, Returned>>,
    evidence: &Evidence<'_>,
) -> Verdict {
    let limits = &evidence.grants.limits;
    // Before any is cut short, which could leave a part of a secret.
    let hide = |text| evidence.grants.redact(text);
    let mut failure = match returned {
        Ok(Ok(result)) if result.len() as u64 <= limits.result.as_u64() => return Verdict::Done(result),
        Ok(Ok(_)) => failure(Cause::Limit, too_much_data(limits)),
        Ok(Err(Returned::Snooze(snooze))) => {
            return Verdict::Snoozed {
                message: cut(hide(snooze.message)),
                delay: Duration::from_millis(snooze.delay_ms),
            };
        }
        Ok(Err(Returned::Retry(message))) => failure(Cause::Error, hide(message)),
        Ok(Err(Returned::RetryAfter(retry))) => Failure {
            retry_after: Some(Duration::from_millis(retry.delay_ms)),
            ..failure(Cause::Error, hide(retry.message))
        },
        Ok(Err(Returned::Abandon(message))) => failure(Cause::Rejected, hide(message)),
        Ok(Err(Returned::Exception(thrown))) => {
            let message = format!("{}: {}", cut(hide(thrown.kind)), cut(hide(thrown.message)));
            Failure { backtrace: cut(hide(thrown.trace)), ..failure(Cause::Exception, message) }
        }
        Err(error)
            if error.is::<PoolConcurrencyLimitError>()
                || error.is::<OutOfMemory>()
                || error.is::<Unavailable>() =>
        {
            return Verdict::NotRun(error.root_cause().to_string());
        }
        Err(error) if evidence.is_interpreter => {
            let broken = breakdown(&error, evidence);
            let place = evidence.place.map(|place| format!(" (last seen at {})", hide(place.into())));
            failure(broken.cause, broken.message + &place.unwrap_or_default())
        }
        Err(error) => Failure { backtrace: backtrace(&error), ..breakdown(&error, evidence) },
    };
    if let Some(conflict) = &evidence.conflict
        && failure.retry_after.is_none()
        && matches!(failure.cause, Cause::Error | Cause::Exception | Cause::Trap)
    {
        return Verdict::after_conflict(hide(conflict.clone()));
    }
    if let Some(refusal) = evidence.refusal {
        failure.message = cut(format!("{refusal} (the handler ended with: {})", failure.message));
    }
    let grants = evidence.grants;
    if !grants.files && grants.assets.is_none() && NO_SUCH_FILE.iter().any(|it| failure.message.contains(it))
    {
        failure.message = cut(format!("{} (the handler has no files; see --allow-files)", failure.message));
    }
    // Out of memory, Rust traps and Python raises: only the meter knows the cause.
    if let Some(asked) = evidence.memory.refused.map(ByteSize) {
        let obstacle = if asked > limits.memory {
            format!("its limit is {}; raise it with --memory", limits.memory)
        } else {
            "the daemon's whole budget is less; raise it with --memory-budget".into()
        };
        failure.cause = Cause::Memory;
        failure.message = cut(format!(
            "the handler asked for {asked} of memory and {obstacle} (it ended with: {})",
            failure.message
        ));
    }
    Verdict::Failed(failure)
}

fn breakdown(error: &Error, evidence: &Evidence<'_>) -> Failure {
    let limits = &evidence.grants.limits;
    if let Some(I32Exit(status)) = error.downcast_ref() {
        // Most toolchains turn every status but 0 into 1.
        let status = if *status == 1 { "a failure status".into() } else { format!("status {status}") };
        return failure(Cause::Exit, format!("the handler exited with {status} instead of returning"));
    }
    let reason = error.root_cause().to_string();
    if error.is::<Exited>() {
        return failure(Cause::Exit, reason);
    }
    let passed_limit = match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) => {
            let timeout = humantime::format_duration(limits.timeout);
            return failure(
                Cause::Timeout,
                format!("the handler ran past its {timeout}; raise that with --timeout"),
            );
        }
        Some(Trap::StackOverflow) => {
            Some(format!("stack overflow: the handler's calls nest too deeply for a stack of {STACK}"))
        }
        Some(Trap::MemoryOutOfBounds) if fell_below_zero(error) => Some(
            "stack overflow: the handler used up the stack that it was linked with; \
             recurse less, or link it with a larger `-z stack-size`"
                .into(),
        ),
        _ if evidence.refused_table => {
            Some(format!("the handler grew its tables past {TABLE_ELEMENTS} elements"))
        }
        Some(Trap::UnreachableCodeReached) if let Some(panic) = rust_panic(evidence.output) => {
            return failure(Cause::Trap, panic);
        }
        Some(_) => None,
        None => host_limit(error, &reason, limits),
    };
    passed_limit.map_or_else(|| failure(Cause::Trap, reason), |message| failure(Cause::Limit, message))
}

/// A Rust panic prints its place and its message, and then traps with no more to say than `unreachable`.
fn rust_panic(output: &str) -> Option<String> {
    let (place, rest) = output.rsplit_once(" panicked at ")?.1.split_once(":\n")?;
    Some(format!("panicked at {place}: {}", rest.lines().next()?))
}

/// Wasmtime keeps the types of most of these errors private, which leaves their text. A test pins each.
fn host_limit(error: &Error, reason: &str, limits: &Limits) -> Option<String> {
    if let Some(Refused(message)) = error.downcast_ref() {
        Some(message.clone())
    } else if matches!(error.downcast_ref(), Some(ResourceTableError::Full))
        || reason.contains("store handle limit")
    {
        Some(format!("the handler has over {HOST_RESOURCES} streams, timers or other resources open at once"))
    } else if error.is::<TooMuchData>() || reason.contains("fuel allocated for hostcalls") {
        Some(too_much_data(limits))
    } else if reason.starts_with("requested len") {
        Some(format!("the handler asked for over {RANDOM_PER_CALL} of random bytes in one call"))
    } else {
        None
    }
}

fn too_much_data(limits: &Limits) -> String {
    format!(
        "the handler's result, or what it passed to one call, is over the limit of {}; \
         return less, or have the operator raise `result` under [limits]",
        limits.result
    )
}

/// Rust and C keep a second stack at the start of linear memory. It grows down, so its overflow is an
/// access within 1 MiB of 4 GiB: the stack pointer wraps around, and the offset added to it does not.
fn fell_below_zero(error: &Error) -> bool {
    let address = |text: String| {
        let digits = text.strip_prefix("memory fault at wasm address 0x")?.split(' ').next()?;
        u64::from_str_radix(digits, 16).ok()
    };
    error
        .chain()
        .filter_map(|cause| address(cause.to_string()))
        .any(|address| address.abs_diff(1 << 32) < 1 << 20)
}

fn backtrace(error: &Error) -> String {
    let Some(backtrace) = error.downcast_ref::<WasmBacktrace>() else {
        return String::new();
    };
    let name = |frame: &FrameInfo| {
        frame.func_name().map_or_else(|| format!("function {}", frame.func_index()), demangle)
    };
    let mut text = String::new();
    let mut depth = 0;
    for calls in backtrace.frames().chunk_by(|one, next| one.func_index() == next.func_index()) {
        let repeats = if calls.len() > 1 { format!(" ({} times)", calls.len()) } else { String::new() };
        text += &format!("{depth:>2}: {:.200}{repeats}\n", name(&calls[0]));
        depth += calls.len();
    }
    cut(text)
}

/// Into a buffer of fixed size, because a short name can be made to expand without end.
fn demangle(name: &str) -> String {
    let mut buffer = [0; 512];
    let mut rest = &mut buffer[..];
    let _ = write!(rest, "{:#}", rustc_demangle::demangle(&name[..name.floor_char_boundary(1024)]));
    let unused = rest.len();
    String::from_utf8_lossy(&buffer[..buffer.len() - unused]).into_owned()
}

fn failure(cause: Cause, message: String) -> Failure {
    Failure { cause, message: cut(message), backtrace: String::new(), retry_after: None }
}

fn cut(text: String) -> String {
    if text.len() <= FAILURE_TEXT_BYTES {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(FAILURE_TEXT_BYTES - '…'.len_utf8())])
}
