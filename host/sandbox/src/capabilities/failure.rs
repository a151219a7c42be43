//! Words a failure of an attempt or of a step, with its true cause and without secrets.

use std::time::Duration;

use bytesize::ByteSize;

use super::memory::Reading;
use crate::{
    Cause, Failure, Grants, Verdict, bindings::exports::jobcell::job::handler::Failure as Returned,
    model::limits::FAILURE_TEXT_BYTES,
};

/// What the usual languages say when a guest has no folder to look in.
const NO_SUCH_FILE: [&str; 3] =
    ["No such file or directory", "No usable temporary directory", "pre-opened file"];

/// What the host has seen, that the guest may not say.
pub(crate) struct Circumstances<'a> {
    pub(crate) grants: &'a Grants,
    pub(crate) memory: Reading,
    /// Why an HTTP request was refused, if one was.
    pub(crate) refusal: Option<&'a str>,
    /// The deadlock or serialization failure of its last statement.
    pub(crate) conflict: Option<String>,
}

pub(crate) fn of_returned(returned: Returned, seen: &Circumstances<'_>) -> Verdict {
    // Before any is cut short, which could leave a part of a secret.
    let hide = |text| seen.grants.redact(text);
    let failure = match returned {
        Returned::Snooze(snooze) => {
            let delay = Duration::from_millis(snooze.delay_ms);
            return Verdict::Snoozed { message: cut(hide(snooze.message)), delay };
        }
        Returned::Retry(message) => failure(Cause::Error, hide(message)),
        Returned::RetryAfter(retry) => Failure {
            retry_after: Some(Duration::from_millis(retry.delay_ms)),
            ..failure(Cause::Error, hide(retry.message))
        },
        Returned::Abandon(message) => failure(Cause::Rejected, hide(message)),
        Returned::Exception(thrown) => {
            let message = format!("{}: {}", cut(hide(thrown.kind)), cut(hide(thrown.message)));
            Failure { backtrace: cut(hide(thrown.trace)), ..failure(Cause::Exception, message) }
        }
    };
    explain(failure, seen)
}

pub(crate) fn explain(mut failure: Failure, seen: &Circumstances<'_>) -> Verdict {
    let (grants, limits) = (seen.grants, &seen.grants.limits);
    if let Some(conflict) = &seen.conflict
        && failure.retry_after.is_none()
        && matches!(failure.cause, Cause::Error | Cause::Exception | Cause::Trap)
    {
        return Verdict::after_conflict(grants.redact(conflict.clone()));
    }
    if let Some(refusal) = seen.refusal {
        failure.message = cut(format!("{refusal} (the handler ended with: {})", failure.message));
    }
    if !grants.files && grants.assets.is_none() && NO_SUCH_FILE.iter().any(|it| failure.message.contains(it))
    {
        failure.message = cut(format!("{} (the handler has no files; see --allow-files)", failure.message));
    }
    // Out of memory, Rust traps and Python raises: only the meter knows the cause.
    if let Some(asked) = seen.memory.refused.map(ByteSize) {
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

pub(crate) fn failure(cause: Cause, message: String) -> Failure {
    Failure { cause, message: cut(message), backtrace: String::new(), retry_after: None }
}

pub(crate) fn cut(text: String) -> String {
    if text.len() <= FAILURE_TEXT_BYTES {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(FAILURE_TEXT_BYTES - '…'.len_utf8())])
}
