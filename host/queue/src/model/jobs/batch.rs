//! Batches: jobs of any of a tenant's types that are counted together, and perhaps followed up.

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use serde::Deserialize;

use super::follow_up::StoredFollowUp;
use crate::{
    BatchId, Cause, FollowUp, JobId, JobType, QueueName, Result, State, TenantName,
    model::json::{timestamp, to_json},
};

/// A batch as it is now.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// Its id.
    pub id: BatchId,
    /// The jobs that have joined it. A dropped duplicate does not.
    pub total: u64,
    /// Those that are done.
    pub succeeded: u64,
    /// Those that have ended in any other way.
    pub failed: u64,
    /// Whether only its own jobs' children can still join it.
    pub sealed: bool,
    /// When it was created.
    pub created_at: Option<Timestamp>,
    /// When it was sealed and all its jobs had ended. It is kept for a week after that. Retrying one of its jobs
    /// undoes this.
    pub finished_at: Option<Timestamp>,
    /// The id that its follow-up has, or will have.
    pub follow_up: Option<JobId>,
    /// The id that its follow-up on success has, or would have.
    pub on_success: Option<JobId>,
    /// The types of its jobs, unless release 0.1.0 created it.
    pub(crate) types: Option<Vec<JobType>>,
}

/// What is to follow a batch. Start from the default and change fields.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewBatch {
    /// Enqueued when the batch first finishes, however its jobs have ended.
    pub follow_up: Option<FollowUp>,
    /// Enqueued when the batch finishes with no job failed, which may be after retries.
    pub on_success: Option<FollowUp>,
}

impl NewBatch {
    /// Refuses a follow-up that is not valid.
    pub fn validate(&self) -> Result<()> {
        self.follow_up.iter().chain(&self.on_success).try_for_each(FollowUp::validate)
    }

    /// As `native/lib/batches.lua` takes it.
    pub(crate) fn encode(&self, tenant: &TenantName) -> String {
        let given = [("follow_up", &self.follow_up), ("on_success", &self.on_success)].into_iter();
        to_json(&BTreeMap::from_iter(
            given.filter_map(|(name, it)| Some((name, it.as_ref()?.stored(tenant)))),
        ))
    }
}

/// A job of a batch that has returned something.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchResult {
    /// The job's id.
    pub id: JobId,
    /// `None` if it is no longer kept.
    pub result: Option<Bytes>,
}

/// A job of a batch that has ended without succeeding.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchFailure {
    /// The job's id.
    pub id: JobId,
    /// How it ended.
    pub state: State,
    /// Of its last failed attempt, if it was abandoned.
    pub cause: Option<Cause>,
    /// That attempt's message.
    pub message: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Stored {
    total: u64,
    succeeded: u64,
    failed: u64,
    #[serde(default)]
    sealed: bool,
    created_ms: i64,
    finished_ms: Option<i64>,
    #[serde(alias = "followed_up")]
    follow_up: Option<StoredFollowUp>,
    on_success: Option<StoredFollowUp>,
    queues: Option<BTreeMap<String, bool>>,
}

impl Batch {
    pub(crate) fn new(id: BatchId, stored: Stored) -> Self {
        let Stored { total, succeeded, failed, sealed, .. } = stored;
        let follow_up = stored.follow_up.and_then(|it| it.id(id.0.as_bytes()));
        let on_success = stored.on_success.and_then(|it| it.id(format!("{id}s").as_bytes()));
        let job_type = |queue: &String| Some(QueueName::decode(queue)?.job_type);
        let types = stored.queues.map(|queues| queues.keys().filter_map(job_type).collect());
        let created_at = timestamp(stored.created_ms);
        let finished_at = stored.finished_ms.and_then(timestamp);
        Self { id, total, succeeded, failed, sealed, created_at, finished_at, follow_up, on_success, types }
    }

    /// The jobs that have not ended.
    pub fn pending(&self) -> u64 {
        self.total.saturating_sub(self.succeeded + self.failed)
    }
}
