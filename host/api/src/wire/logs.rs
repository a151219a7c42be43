//! A tenant's log.

use std::time::Duration;

use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::text::time;

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct LogQuery {
    /// Only the entries of this job type.
    #[serde(rename = "type")]
    #[param(value_type = Option<String>)]
    pub job_type: Option<queue::JobType>,
    /// The `next` of the page before. Without it, the newest entries come.
    pub cursor: Option<String>,
    /// The default is 100, and the most is 1,000.
    pub limit: Option<usize>,
    /// Wait this long for an entry. It is cut to 55s.
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub wait: Option<Duration>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LogEntry {
    pub at: Option<String>,
    pub id: String,
    #[serde(rename = "type")]
    pub job_type: String,
    pub attempt: u32,
    pub outcome: String,
    pub message: String,
    pub output: String,
    pub trace_id: Option<String>,
    pub skipped: u64,
}

impl From<queue::LogEntry> for LogEntry {
    fn from(entry: queue::LogEntry) -> Self {
        let queue::LogEntry {
            at, id, job_type, attempt, outcome, message, output, trace_id, skipped, ..
        } = entry;
        Self { at: at.map(time), id, job_type, attempt, outcome, message, output, trace_id, skipped }
    }
}
