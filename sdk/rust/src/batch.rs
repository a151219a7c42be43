//! Making a batch, with `allow_children`, and reading one as its follow-up.

use crate::{
    Json, Output, Payload, Result, bindings::jobcell::job::batches as host, convert::read_stored,
    pages::paged,
};
pub use host::{JobFailure, seal};

/// A batch that is yet to be made.
#[derive(Debug, Default)]
#[must_use = "call `create`"]
pub struct Builder {
    follow_up: Option<String>,
    on_success: Option<String>,
    data: Option<String>,
}

/// A batch with no follow-up.
pub fn new() -> Builder {
    Builder::default()
}

impl Builder {
    /// Has a job of that type run when the batch has finished.
    pub fn follow_up(self, job_type: &str) -> Self {
        Self { follow_up: Some(job_type.into()), ..self }
    }

    /// Has a job of that type run if all the batch's jobs have succeeded.
    pub fn on_success(self, job_type: &str) -> Self {
        Self { on_success: Some(job_type.into()), ..self }
    }

    /// Both get it in their payload.
    pub fn data(self, data: impl serde::Serialize) -> Result<Self> {
        Ok(Self { data: Some(String::from_utf8(Json(data).into_bytes()?)?), ..self })
    }

    /// Has it made when this job is done. Gives its id, for [`Child::batch`](crate::Child::batch) and [`seal`].
    pub fn create(self) -> String {
        host::create(self.follow_up.as_deref(), self.on_success.as_deref(), self.data.as_deref())
    }
}

/// For a follow-up: its batch's results that are not empty, by job id. One that is no longer kept is `None`.
pub fn results<T: Payload>() -> impl Iterator<Item = Result<(String, Option<T>)>> {
    paged(host::results, |job| &job.id, None).map(|host::JobResult { id, value }| {
        let value = value.map(|bytes| read_stored(bytes, format_args!("the result of {id}"))).transpose()?;
        Ok((id, value))
    })
}

/// For a follow-up: its batch's jobs that have not succeeded, by id.
pub fn failures() -> impl Iterator<Item = JobFailure> {
    paged(host::failures, |job| &job.id, None)
}
