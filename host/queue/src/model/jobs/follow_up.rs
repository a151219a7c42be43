//! A job that is enqueued when another job or a batch has ended.

use serde::{Deserialize, Serialize};

use crate::{Error, JobId, JobType, QueueName, Result, TenantName};

const MAX_DATA_BYTES: usize = 1024;

/// A job that is enqueued once, when another job or a batch has ended. Its payload is JSON that says how.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct FollowUp {
    job_type: JobType,
    data: Option<String>,
    /// The stored id of a run of that type, which is told in place of a new job.
    #[serde(skip)]
    run: Option<String>,
}

/// As scripts keep it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredFollowUp {
    queue: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<String>,
}

impl FollowUp {
    /// A job of this type, in the same tenant.
    pub fn new(job_type: JobType) -> Self {
        Self { job_type, data: None, run: None }
    }

    /// Tells the run that has called the job, and enqueues nothing.
    #[doc(hidden)]
    pub fn to_run(run: &JobId) -> Result<Self> {
        Ok(Self { run: Some(String::from_utf8_lossy(&run.local()).into()), ..Self::new(run.job_type()?) })
    }

    /// Gives its payload the field `data`: up to 1 KiB of JSON.
    pub fn data(self, json: impl Into<String>) -> Self {
        Self { data: Some(json.into()), ..self }
    }

    /// Its type, and its data.
    pub fn parts(&self) -> (&JobType, Option<&str>) {
        (&self.job_type, self.data.as_deref())
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let is_valid = |json: &&str| {
            json.len() <= MAX_DATA_BYTES && serde_json::from_str::<serde_json::Value>(json).is_ok()
        };
        match self.data.as_deref().filter(|json| !is_valid(json)) {
            Some(data) => Err(Error::invalid(
                "follow-up's data",
                data,
                "give up to 1 KiB of JSON; text needs its double quotes",
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn stored(&self, tenant: &TenantName) -> StoredFollowUp {
        let queue = QueueName::native(tenant, &self.job_type).encode();
        StoredFollowUp { queue, data: self.data.clone(), run: self.run.clone() }
    }
}

impl StoredFollowUp {
    /// The id that it has or will have. `origin` is the stored id of its job or its batch.
    pub(crate) fn id(&self, origin: &[u8]) -> Option<JobId> {
        let queue = QueueName::decode(&self.queue).filter(|_| self.run.is_none())?;
        Some(JobId::new(&queue.id_stem(), &[origin, b"f"].concat()))
    }
}
