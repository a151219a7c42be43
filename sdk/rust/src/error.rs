//! How a handler says that its job is not done.

use std::{fmt, panic::Location, time::Duration};

pub(crate) use crate::bindings::exports::jobcell::job::handler::Failure;
use crate::{bindings::exports::jobcell::job::handler::Postponement, millis};

/// What a handler returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the job is not done, and what is to become of it. `?` turns any error into a retry.
#[derive(Debug)]
pub struct Error(Failure);

impl Error {
    /// Try again after the job type's backoff.
    pub fn retry(message: impl ToString) -> Self {
        Self(Failure::Retry(message.to_string()))
    }

    /// Try again after this long.
    pub fn retry_after(delay: Duration, message: impl ToString) -> Self {
        Self(Failure::RetryAfter(Postponement { message: message.to_string(), delay_ms: millis(delay) }))
    }

    /// Not yet: run again after this long, without using an attempt.
    pub fn snooze(delay: Duration, message: impl ToString) -> Self {
        Self(Failure::Snooze(Postponement { message: message.to_string(), delay_ms: millis(delay) }))
    }

    /// No attempt can succeed: abandon the job now.
    pub fn abandon(message: impl ToString) -> Self {
        Self(Failure::Abandon(message.to_string()))
    }

    pub(crate) fn into_failure(self) -> Failure {
        self.0
    }
}

/// Its message.
impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match &self.0 {
            Failure::Retry(message) | Failure::Abandon(message) => message,
            Failure::RetryAfter(it) | Failure::Snooze(it) => &it.message,
            Failure::Exception(thrown) => &thrown.message,
        })
    }
}

/// The message has the error's causes, and the file and line of the `?`.
impl<E: std::error::Error> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        let message = causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}"));
        Self::retry(format!("{message} (at {})", Location::caller()))
    }
}
