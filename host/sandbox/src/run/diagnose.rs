//! Turns what a call returned, or how it broke, into a verdict with the true cause.

use std::io::Write;

use wasmtime::{
    Error, FrameInfo, OutOfMemory, PoolConcurrencyLimitError, Trap, WasmBacktrace,
    component::ResourceTableError,
};
use wasmtime_wasi::I32Exit;

use super::program::Exited;
use crate::{
    Cause, Failure, Limits, Verdict,
    bindings::exports::jobcell::job::handler::Failure as Returned,
    capabilities::{
        checks::{Refused, TooMuchData, Unavailable},
        failure::{Circumstances, cut, explain, failure, of_returned},
    },
    model::limits::{HOST_RESOURCES, RANDOM_PER_CALL, STACK, TABLE_ELEMENTS},
};

/// What the host saw of an attempt.
pub(crate) struct Evidence<'a> {
    pub(crate) circumstances: Circumstances<'a>,
    pub(crate) refused_table: bool,
    pub(crate) output: &'a str,
    /// Where in its source the handler was last seen.
    pub(crate) place: Option<&'a str>,
    /// Its WebAssembly frames say nothing of the handler.
    pub(crate) is_interpreter: bool,
}

pub(crate) fn verdict(
    returned: wasmtime::Result<Result<Vec<u8>, Returned>>,
    evidence: &Evidence<'_>,
) -> Verdict {
    let limits = &evidence.circumstances.grants.limits;
    let failure = match returned {
        Ok(Ok(result)) if result.len() as u64 <= limits.result.as_u64() => return Verdict::Done(result),
        Ok(Ok(_)) => failure(Cause::Limit, too_much_data(limits)),
        Ok(Err(returned)) => return of_returned(returned, &evidence.circumstances),
        Err(error)
            if error.is::<PoolConcurrencyLimitError>()
                || error.is::<OutOfMemory>()
                || error.is::<Unavailable>() =>
        {
            return Verdict::NotRun(error.root_cause().to_string());
        }
        Err(error) if evidence.is_interpreter => {
            let broken = breakdown(&error, evidence);
            let place = evidence.place.map(|place| {
                format!(" (last seen at {})", evidence.circumstances.grants.redact(place.into()))
            });
            failure(broken.cause, broken.message + &place.unwrap_or_default())
        }
        Err(error) => Failure { backtrace: backtrace(&error), ..breakdown(&error, evidence) },
    };
    explain(failure, &evidence.circumstances)
}

fn breakdown(error: &Error, evidence: &Evidence<'_>) -> Failure {
    let limits = &evidence.circumstances.grants.limits;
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
