//! Jobs, and the options that they can have.

pub(crate) mod batch;
pub(crate) mod batch_id;
pub(crate) mod filter;
pub(crate) mod follow_up;
pub(crate) mod id;
pub(crate) mod info;
pub(crate) mod job;
pub(crate) mod new_job;
pub(crate) mod priority;
pub(crate) mod progress;
pub(crate) mod schedule;
pub(crate) mod signal;
pub(crate) mod trace_parent;
