//! A job's keys, and where it came from.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{BatchId, JobId};

/// The keys that a job was enqueued with, and where it came from. A job keeps these after it has ended.
///
/// A job in a PHP queue has none, and nor has one that release 0.1.0 enqueued.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct JobInfo {
    /// Its order key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_key: Option<String>,
    /// Its de-duplication key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dedup: Option<String>,
    /// Its debounce key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debounce: Option<String>,
    /// Its idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    /// The signature of its root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// The job that enqueued it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<JobId>,
    /// The batch that it joined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<BatchId>,
    /// The schedule that enqueued it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    /// The tick of that schedule that it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<Timestamp>,
}
