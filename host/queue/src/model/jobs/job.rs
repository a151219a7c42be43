//! What can be read about jobs.

use bytes::Bytes;
use jiff::Timestamp;

use crate::{
    BatchId, JobId, Priority, Progress, QueueName, TraceParent,
    model::{
        files::JobFile,
        jobs::{info::JobInfo, progress::RunningStep},
        words::words,
    },
};

words! {
    /// Where a job is.
    State, "state" {
        /// In line to be claimed.
        Ready = "ready",
        /// To become ready at a set time.
        Delayed = "delayed",
        /// Held back by other jobs, or a run that waits for a signal.
        Waiting = "waiting",
        /// Held by a worker, under a lease.
        Claimed = "claimed",
        /// Succeeded.
        Done = "done",
        /// Failed for good. It can be retried until it is pruned.
        Abandoned = "abandoned",
        /// Withdrawn.
        Cancelled = "cancelled",
        /// Acknowledged without running, because a newer root exists.
        Superseded = "superseded",
        /// Not started before its deadline.
        Expired = "expired",
    }
}

impl State {
    /// Whether the job will stay as it is unless somebody retries it.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Ready | Self::Delayed | Self::Waiting | Self::Claimed)
    }

    /// What scripts call the place where such jobs are. Several states share the last.
    pub(crate) fn place(self) -> &'static str {
        if self.has_ended() && self != Self::Abandoned { "ended" } else { self.as_str() }
    }
}

words! {
    /// Why an attempt failed.
    Cause, "cause" {
        /// The handler asked for a retry.
        Error = "error",
        /// The handler abandoned the job.
        Rejected = "rejected",
        /// The handler did not catch an exception.
        Exception = "exception",
        /// The handler exited instead of returning.
        Exit = "exit",
        /// The WebAssembly trapped, as a Rust panic does.
        Trap = "trap",
        /// The attempt ran out of time.
        Timeout = "timeout",
        /// The attempt ran out of memory.
        Memory = "memory",
        /// The attempt passed another limit, such as the stack or the result's size.
        Limit = "limit",
        /// The worker stopped renewing its lease.
        LeaseExpired = "lease-expired",
        /// What PHP stored cannot be turned into a payload, or the job's options or files are damaged.
        Unreadable = "unreadable",
        /// A later version of jobcell recorded a cause that this one does not know.
        Unknown = "unknown",
        /// Other jobs kept changing the state that it had read.
        Conflict = "conflict",
    }
}

/// One failed attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The kind of failure.
    pub cause: Cause,
    /// What went wrong. It may be the handler's own text.
    pub message: String,
    /// The handler's call stack, if it has one to show.
    pub backtrace: String,
    /// The end of what the handler printed.
    pub log: String,
    /// Which attempt it was, from 1. Settling fills this in.
    pub attempt: u32,
    /// When the attempt's claim was made. Settling fills this in.
    pub started_at: Option<Timestamp>,
    /// When the failure was stored. Settling fills this in.
    pub failed_at: Option<Timestamp>,
}

impl Failure {
    /// A failure with no backtrace and no log.
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
            backtrace: String::new(),
            log: String::new(),
            attempt: 0,
            started_at: None,
            failed_at: None,
        }
    }
}

/// A job as it is now.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Job {
    /// Its id.
    pub id: JobId,
    /// Its tenant and type.
    pub queue: QueueName,
    /// Where it is.
    pub state: State,
    /// The attempts it has used, a running one included.
    pub attempts: u32,
    /// When it was enqueued.
    pub enqueued_at: Option<Timestamp>,
    /// When a delayed job becomes ready.
    pub due_at: Option<Timestamp>,
    /// When its latest attempt was claimed.
    pub started_at: Option<Timestamp>,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// Its payload, until it is acknowledged.
    pub payload: Option<Bytes>,
    /// The payload of a job that is done, if its type [keeps those](crate::Policy::keep_payloads).
    pub kept_payload: Option<Bytes>,
    /// What its handler returned, once it is done.
    pub result: Option<Bytes>,
    /// It is done, but its tenant was too far past its quota of bytes for the result to be kept.
    pub result_omitted: bool,
    /// Its priority, until it is acknowledged.
    pub priority: Priority,
    /// After this it is not started.
    pub deadline: Option<Timestamp>,
    /// The batch that it joined.
    pub batch: Option<BatchId>,
    /// Its keys, and where it came from.
    pub info: JobInfo,
    /// The id that its follow-up has, or will have.
    pub follow_up: Option<JobId>,
    /// How far its running attempt has got.
    pub progress: Option<Progress>,
    /// The trace that it belongs to, until it is acknowledged.
    pub traceparent: Option<TraceParent>,
    /// The files that it was given. Their bytes are kept until it is acknowledged.
    pub files: Vec<JobFile>,
    /// What its handler wrote to `/out`, once it is done.
    pub output_files: Vec<JobFile>,
    /// Its last ten failed attempts, oldest first.
    pub failures: Vec<Failure>,
    /// Whether it has steps or signals on record.
    #[doc(hidden)]
    pub has_journal: bool,
    #[doc(hidden)]
    pub running_steps: Vec<RunningStep>,
}

/// Part of a listing. Jobs that move meanwhile can be missed or seen twice.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Page {
    /// The jobs. There can be none although more pages follow.
    pub jobs: Vec<Job>,
    /// The cursor of the next page, if there may be one.
    pub next: Option<String>,
}

/// How many of a queue's jobs are in each state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named after the states")]
pub struct Counts {
    pub ready: u64,
    pub delayed: u64,
    pub waiting: u64,
    pub claimed: u64,
    pub abandoned: u64,
    /// Successes so far, whether their results are kept or not.
    pub done: u64,
    /// Those of the claimed that nothing will ever release: Drupal 7's own claims have no lease.
    pub stranded: u64,
    /// Those of the waiting that are runs, if only a signal or a child can wake any of them.
    #[doc(hidden)]
    pub blocked: u64,
    /// For how long the job that has been ready for longest has been. PHP's queues do not say.
    pub longest_wait: Option<std::time::Duration>,
}

impl Counts {
    /// The jobs that have not ended.
    pub fn pending(&self) -> u64 {
        self.ready + self.delayed + self.waiting + self.claimed
    }
}
