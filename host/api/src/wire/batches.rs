//! Batches.

use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    jobs::{JobResult, any_state},
    new_job::follow_up,
    text::time,
};

#[derive(Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[command(group(clap::ArgGroup::new("follow_ups").multiple(true)))]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct NewBatch {
    /// Enqueue a job of this type once the batch is sealed and all its jobs have ended
    #[arg(long, value_name = "TYPE", group = "follow_ups")]
    #[param(value_type = Option<String>)]
    pub follow_up: Option<queue::JobType>,
    /// Enqueue a job of this type once all its jobs have succeeded, which may be after retries
    #[arg(long, value_name = "TYPE", group = "follow_ups")]
    #[param(value_type = Option<String>)]
    pub on_success: Option<queue::JobType>,
    /// Put this JSON into the payload of both
    #[arg(long, value_name = "JSON", requires = "follow_ups")]
    pub follow_up_data: Option<String>,
}

impl TryFrom<NewBatch> for queue::details::NewBatch {
    type Error = &'static str;

    fn try_from(
        NewBatch { follow_up: at_end, on_success, follow_up_data: data }: NewBatch,
    ) -> Result<Self, Self::Error> {
        let mut batch = Self::default();
        if on_success.is_some() {
            batch.on_success = follow_up(on_success, data.clone())?;
        }
        if at_end.is_some() || batch.on_success.is_none() {
            batch.follow_up = follow_up(at_end, data)?;
        }
        Ok(batch)
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Batch {
    pub id: String,
    pub total: u64,
    pub pending: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub sealed: bool,
    pub created_at: Option<String>,
    pub finished_at: Option<String>,
    /// The id that its follow-up has, or will have.
    pub follow_up: Option<String>,
    /// The id that its follow-up on success has, or would have.
    pub on_success: Option<String>,
}

impl From<queue::Batch> for Batch {
    fn from(batch: queue::Batch) -> Self {
        Self {
            id: batch.id.to_string(),
            total: batch.total,
            pending: batch.pending(),
            succeeded: batch.succeeded,
            failed: batch.failed,
            sealed: batch.sealed,
            created_at: batch.created_at.map(time),
            finished_at: batch.finished_at.map(time),
            follow_up: batch.follow_up.map(|id| id.to_string()),
            on_success: batch.on_success.map(|id| id.to_string()),
        }
    }
}

/// A job of a batch that has returned something. Its result is null if that is no longer kept.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BatchResult {
    pub id: String,
    #[serde(flatten)]
    pub result: JobResult,
}

/// A job of a batch that has ended without succeeding.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BatchFailure {
    pub id: String,
    #[schema(schema_with = any_state)]
    pub state: String,
    /// Of its last failed attempt, if it was abandoned.
    pub cause: Option<String>,
    pub message: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct MembersQuery {
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    pub cursor: Option<queue::JobId>,
}
