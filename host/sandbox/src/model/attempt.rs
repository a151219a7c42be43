//! What a guest is told about the job that it runs.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use jobcell_connections::SharedSession;
use serde::{Deserialize, Serialize};

use super::run_services::Run;

/// One attempt of one job.
#[derive(Clone)]
pub struct Attempt {
    /// The job's id.
    pub id: String,
    /// The job's tenant.
    pub tenant: Arc<str>,
    /// The job's type.
    pub job_type: Arc<str>,
    /// Which attempt this is, from 1.
    pub number: u32,
    /// How many the job may have.
    pub max_attempts: u32,
    /// When the job was enqueued.
    pub enqueued_at: Option<Timestamp>,
    /// Its keys and where it came from, if it has either.
    pub info: Option<Box<JobInfo>>,
    /// The W3C `traceparent` that its requests are to carry.
    pub traceparent: Option<String>,
    /// The path of its [`JobFolders`](crate::JobFolders), if its handler is allowed files.
    pub folders: Option<PathBuf>,
    /// Its transaction, if its handler is [transactional](crate::Grants::transactional).
    pub transaction: Option<SharedSession>,
    /// Where its journal is, if its handler has [steps](crate::Grants::steps).
    pub run: Option<Run>,
}

impl Attempt {
    pub(crate) fn without_job() -> Self {
        Self {
            id: String::new(),
            tenant: "".into(),
            job_type: "".into(),
            number: 1,
            max_attempts: 1,
            enqueued_at: None,
            info: None,
            traceparent: None,
            folders: None,
            transaction: None,
            run: None,
        }
    }
}

/// A job's keys, and where it came from.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are those of `jobcell job`")]
pub struct JobInfo {
    pub order_key: Option<String>,
    pub dedup: Option<String>,
    pub debounce: Option<String>,
    pub idempotency_key: Option<String>,
    pub root: Option<String>,
    pub parent: Option<String>,
    pub batch: Option<String>,
    pub schedule: Option<String>,
    pub tick: Option<Timestamp>,
}
