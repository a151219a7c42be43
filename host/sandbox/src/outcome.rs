//! How an attempt ended.

use std::time::Duration;

use bytesize::ByteSize;

use crate::{Effects, Instance, case::Case};

/// How an attempt ended, and what it used.
pub struct Outcome {
    /// How it ended.
    pub verdict: Verdict,
    /// What it asked to have committed. That counts only if it is done.
    pub effects: Effects,
    /// The end of what the guest printed. Untrusted text.
    pub output: String,
    /// How long it kept a thread busy.
    pub busy: Duration,
    /// The most memory that it had.
    pub peak_memory: ByteSize,
    /// What it takes to fail this way again, if it failed and was recorded.
    pub recording: Option<Box<Case>>,
    /// Its instance, if that may be reused.
    pub instance: Option<Instance>,
}

/// How an attempt ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// The handler returned this result.
    Done(Vec<u8>),
    /// The handler wants to run again later, without using an attempt.
    Snoozed {
        /// Why. Untrusted text.
        message: String,
        /// How much later, as the guest asked.
        delay: Duration,
    },
    /// The attempt failed.
    Failed(Failure),
    /// The host could not give the guest its chance, for this reason. It is not the job's fault.
    NotRun(String),
}

/// A failed attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// The kind of failure.
    pub cause: Cause,
    /// What went wrong. Untrusted text.
    pub message: String,
    /// The guest's call stack, or nothing. Untrusted text.
    pub backtrace: String,
    /// The delay that the handler asked for, in place of the backoff.
    pub retry_after: Option<Duration>,
}

/// The kinds of failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// The handler asked for a retry.
    Error,
    /// The handler abandoned the job.
    Rejected,
    /// The handler did not catch an exception.
    Exception,
    /// The handler exited instead of returning.
    Exit,
    /// The WebAssembly trapped.
    Trap,
    /// The attempt ran out of time.
    Timeout,
    /// The attempt ran out of memory.
    Memory,
    /// The attempt passed another limit.
    Limit,
}
