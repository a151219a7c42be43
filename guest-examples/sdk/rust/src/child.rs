//! Child jobs.

use std::time::Duration;

use crate::{Output, Result, bindings::jobcell::job::children as host, millis};

/// A job of the same tenant, with `allow_children`. It is enqueued when this job is done, or not at all.
#[must_use = "call `enqueue`"]
pub struct Child(host::Child);

impl Child {
    /// A job that is ready at once.
    pub fn new(job_type: &str, payload: impl Output) -> Result<Self> {
        Ok(Self(host::Child::new(job_type, &payload.into_bytes()?)))
    }

    /// Makes it ready only after this long.
    pub fn delay(self, delay: Duration) -> Self {
        self.0.set_delay_ms(millis(delay));
        self
    }

    /// Drops it while a job with the same key waits.
    pub fn dedup(self, key: &str) -> Self {
        self.0.set_dedup(key);
        self
    }

    /// Has it enqueued.
    pub fn enqueue(self) {
        host::enqueue(self.0);
    }
}
