//! The id of a batch.

use std::str::FromStr;

use super::id::{LOCAL_ID_BYTES, new_local_id};
use crate::{Error, JobId, Result, model::text::text_form};

/// Names a batch within its tenant. Treat its text as opaque.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BatchId(pub(crate) String);

text_form!(BatchId);

impl BatchId {
    /// An id for a batch that is yet to be created.
    #[doc(hidden)]
    pub fn generate() -> Self {
        Self(new_local_id())
    }

    /// The batch that this job follows up, if it follows up a batch and not a job.
    #[doc(hidden)]
    pub fn followed_up_by(job: &JobId) -> Option<Self> {
        let local = job.local();
        let (origin, suffix) = local.split_at_checked(LOCAL_ID_BYTES)?;
        matches!(suffix, b"f" | b"sf").then(|| str::from_utf8(origin).ok()?.parse().ok())?
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for BatchId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Ok(Self(text.into()));
        }
        Err(Error::invalid("batch id", text, "use the id that `batch create` printed"))
    }
}
