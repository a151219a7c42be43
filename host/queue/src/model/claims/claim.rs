//! Claiming jobs, for workers.

use std::time::{Duration, Instant};

use bytes::Bytes;
use jiff::Timestamp;

use crate::{
    JobId, Policy, Progress, Revision, TraceParent,
    model::{
        claims::checkpoint::RunState,
        files::{HasFiles, JobFile},
        jobs::{info::JobInfo, progress::RunningStep},
    },
};

/// Proves who holds a lease. It is random because a counter can roll back at a failover.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LeaseToken(u128);

impl LeaseToken {
    pub(crate) fn encode(self) -> String {
        format!("{:032x}", self.0)
    }
}

/// Asks for ready jobs under one new lease. Sent again, the same request returns the same jobs.
#[derive(Debug, Clone)]
#[must_use]
pub struct ClaimRequest {
    pub(crate) token: LeaseToken,
    pub(crate) count: usize,
    pub(crate) lease: Duration,
    pub(crate) handler: Option<Revision>,
}

impl ClaimRequest {
    /// The most jobs that one claim takes. It takes fewer once their payloads pass 1 MiB.
    pub const MAX_COUNT: usize = 500;

    /// Up to `count` jobs, held for `lease` unless it is renewed.
    pub fn new(count: usize, lease: Duration) -> Self {
        Self { token: LeaseToken(rand::random()), count: count.min(Self::MAX_COUNT), lease, handler: None }
    }

    /// Claims nothing if another handler has been deployed since this revision.
    pub fn for_handler(self, revision: Revision) -> Self {
        Self { handler: Some(revision), ..self }
    }

    /// The token of the lease that this request creates.
    pub fn token(&self) -> LeaseToken {
        self.token
    }
}

/// A job that a worker holds until it settles it or loses the lease.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Claim {
    /// The job's id.
    pub id: JobId,
    /// The lease that covers it, along with the other jobs of its claim.
    pub token: LeaseToken,
    /// The job's payload.
    pub payload: Bytes,
    /// Which attempt this is, from 1.
    pub attempt: u32,
    /// A newer root exists: settle it as superseded, without running it.
    pub superseded: bool,
    /// When it was enqueued.
    pub enqueued_at: Option<Timestamp>,
    /// When it was claimed.
    pub claimed_at: Timestamp,
    /// The trace that it belongs to.
    pub traceparent: Option<TraceParent>,
    /// Its keys and where it came from, if it has either.
    pub info: Option<Box<JobInfo>>,
    #[doc(hidden)]
    pub has_files: HasFiles,
    #[doc(hidden)]
    pub run: Option<Box<RunState>>,
    /// Once its worker has read them, for the record of its result.
    pub(crate) files: Vec<JobFile>,
    pub(crate) ready_at: Option<Timestamp>,
    pub(crate) awaited: bool,
    /// Among the jobs of its lease.
    pub(crate) position: usize,
    /// Of its data in Redis, which counts against the quota.
    pub(crate) stored_bytes: usize,
    pub(crate) follow_up: Option<JobId>,
    pub(crate) is_in_batch: bool,
    /// A run has called it, and waits for its result.
    pub(crate) is_called: bool,
    /// What is to be stored beside its result.
    pub(crate) kept_payload: Option<Bytes>,
    /// The SHA-1 of its de-duplication key, which it takes again if it is given back.
    pub(crate) dedup: Option<Bytes>,
}

impl Claim {
    /// How long it had been ready when it was claimed. In a PHP queue, that is since it was enqueued.
    pub fn waited(&self) -> Duration {
        let since = self.ready_at.or(self.enqueued_at).unwrap_or(self.claimed_at);
        self.claimed_at.duration_since(since).try_into().unwrap_or_default()
    }

    /// Says how far this attempt has got.
    pub fn report(&self, progress: Progress) -> Report {
        Report { progress: Some(progress), ..self.blank_report() }
    }

    #[doc(hidden)]
    pub fn blank_report(&self) -> Report {
        Report {
            id: self.id.clone(),
            token: self.token,
            attempt: self.attempt,
            progress: None,
            running_steps: None,
        }
    }

    pub(crate) fn keeps_result(&self, policy: &Policy) -> bool {
        self.awaited || policy.keep_results > 0
    }
}

/// A running attempt's progress, on its way to [`Queue::heartbeat`](crate::Queue::heartbeat).
#[derive(Debug, Clone)]
pub struct Report {
    pub(crate) id: JobId,
    pub(crate) token: LeaseToken,
    pub(crate) attempt: u32,
    pub(crate) progress: Option<Progress>,
    pub(crate) running_steps: Option<Vec<RunningStep>>,
}

impl Report {
    /// The same attempt's, at a later point.
    pub fn with(&self, progress: Progress) -> Self {
        Self { progress: Some(progress), ..self.clone() }
    }

    /// For a run: the steps that are under way.
    #[doc(hidden)]
    pub fn set_steps(&mut self, running: Vec<RunningStep>) {
        self.running_steps = Some(running);
    }

    /// For a run that has stored a step, and so is at its first attempt again.
    #[doc(hidden)]
    pub fn restart_attempts(&mut self) {
        self.attempt = 1;
    }

    /// Its job.
    pub fn id(&self) -> &JobId {
        &self.id
    }
}

/// The reply to [`Queue::exchange`](crate::Queue::exchange).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Exchanged {
    /// Jobs that were not settled, because their lease no longer covered them.
    pub lost: Vec<JobId>,
    /// Jobs whose effects met a conflict or a quota, and that were given back or failed instead; and those
    /// that had been cancelled.
    pub uncommitted: Vec<JobId>,
    /// Those of the uncommitted that had read state which has changed.
    pub conflicts: Vec<JobId>,
    /// Those of the uncommitted that failed, each with the reason: a quota, a counter, or too many conflicts.
    pub refused: Vec<(JobId, String)>,
    /// When the claim went to Redis, after any wait for its tenant's share. Its lease began no earlier.
    pub sent_at: Option<Instant>,
    /// The newly claimed jobs, in the queue's order.
    pub claims: Vec<Claim>,
    /// How many jobs are still ready, as far as the policy's limits would let them be claimed.
    pub ready: u64,
    /// If it is the rate that holds ready jobs back, how long it will.
    pub held_back_for: Option<Duration>,
    /// The handler is not the one that the request named.
    pub handler_changed: bool,
}

impl Exchanged {
    pub(crate) fn add_settlements_of(&mut self, other: Self) {
        self.lost.extend(other.lost);
        self.uncommitted.extend(other.uncommitted);
        self.conflicts.extend(other.conflicts);
        self.refused.extend(other.refused);
    }
}

/// What one step of [`Queue::housekeep`](crate::Queue::housekeep) did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Housekeeping {
    /// Delayed jobs that became ready.
    pub promoted: u64,
    /// Jobs that became ready because their lease had run out.
    pub recovered: u64,
    /// Jobs that were abandoned because their lease had run out on their last attempt.
    pub abandoned: u64,
    /// Abandoned jobs that were deleted for their age.
    pub pruned: u64,
    /// Another step is due at once.
    pub more: bool,
}
