//! What a batch's follow-up can read of that batch.

use serde::{Deserialize, Serialize};

use super::blob::Blob;

/// A job that has returned something.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BatchResult {
    /// The job's id.
    pub id: String,
    /// `None` if it is no longer kept.
    pub result: Option<Blob>,
}

/// A job that has ended without succeeding.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "the fields are those of wit/job.wit")]
pub struct BatchFailure {
    pub id: String,
    pub state: String,
    pub cause: Option<String>,
    pub message: Option<String>,
}
