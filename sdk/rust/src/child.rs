//! Child jobs.

use std::{
    path::Path,
    time::{Duration, SystemTime},
};

use crate::{Json, Output, Result, bindings::jobcell::job::children as host, millis};

pub use host::Priority;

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

    /// Makes it ready at this time, in place of a delay.
    pub fn at(self, time: SystemTime) -> Self {
        self.0.set_at_ms(time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, millis));
        self
    }

    /// Drops it while a job with the same key waits.
    pub fn dedup(self, key: &str) -> Self {
        self.0.set_dedup(key);
        self
    }

    /// Like `dedup`, but the waiting job takes this payload and begins this delay again, up to `max_wait` in all.
    pub fn debounce(self, key: &str, max_wait: Option<Duration>) -> Self {
        self.0.set_debounce(key, max_wait.map(millis));
        self
    }

    /// Drops it if this key has been used lately, even by a job that is done.
    pub fn idempotency_key(self, key: &str) -> Self {
        self.0.set_idempotency_key(key);
        self
    }

    /// Has it claimed before or after its queue's other jobs.
    pub fn priority(self, priority: Priority) -> Self {
        self.0.set_priority(priority);
        self
    }

    /// Has it wait until the earlier jobs of its type with this key have ended.
    pub fn order_key(self, key: &str) -> Self {
        self.0.set_order_key(key);
        self
    }

    /// It is not started later than this after it was enqueued.
    pub fn expires_in(self, duration: Duration) -> Self {
        self.0.set_expires_in_ms(millis(duration));
        self
    }

    /// Has a job of that type enqueued when this child ends, with `data` in its payload.
    pub fn follow_up(self, job_type: &str, data: impl serde::Serialize) -> Result<Self> {
        self.0.set_follow_up(job_type, Some(&String::from_utf8(Json(data).into_bytes()?)?));
        Ok(self)
    }

    /// Has it join a batch that is not sealed, or that this job is in.
    pub fn batch(self, id: &str) -> Self {
        self.0.set_batch(id);
        self
    }

    /// Has it join the batch that this job is in, if there is one.
    pub fn join_batch(self) -> Self {
        self.0.join_batch();
        self
    }

    /// Gives it the file at `path`, in `/in` or `/out`, as `/in/NAME`. Nothing is copied.
    pub fn file(self, name: &str, path: impl AsRef<Path>) -> Self {
        self.0.add_file(name, &path.as_ref().to_string_lossy());
        self
    }

    /// Has it enqueued.
    pub fn enqueue(self) {
        host::enqueue(self.0);
    }

    /// Also gives the id that it will have, unless it is dropped as a duplicate.
    pub fn enqueue_with_id(self) -> String {
        host::enqueue_with_id(self.0)
    }
}
