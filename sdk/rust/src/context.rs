//! The job being run.

use std::time::{Duration, SystemTime};

use crate::bindings::jobcell::job::context::{self as host, KeyKind};
pub use host::{attempt, batch, id, job_type, max_attempts, parent, schedule, tenant};

/// Until this attempt is stopped.
pub fn time_left() -> Duration {
    Duration::from_millis(host::time_left_ms())
}

/// A PHP queue may not say.
pub fn enqueued_at() -> Option<SystemTime> {
    host::enqueued_at_ms().map(time)
}

/// The tick of its [`schedule`] that it is for. It is the same however late the job runs.
pub fn tick() -> Option<SystemTime> {
    host::tick_ms().map(time)
}

/// Its `--order-key`.
pub fn order_key() -> Option<String> {
    host::key(KeyKind::Order)
}

/// Its `--dedup` key.
pub fn dedup_key() -> Option<String> {
    host::key(KeyKind::Dedup)
}

/// Its `--debounce` key.
pub fn debounce_key() -> Option<String> {
    host::key(KeyKind::Debounce)
}

/// Its `--idempotency-key`.
pub fn idempotency_key() -> Option<String> {
    host::key(KeyKind::Idempotency)
}

/// Its `--root` signature.
pub fn root() -> Option<String> {
    host::key(KeyKind::Root)
}

fn time(unix_ms: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(unix_ms)
}
