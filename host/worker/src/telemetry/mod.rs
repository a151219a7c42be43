//! Logs, metrics, traces, usage and health.

pub(crate) mod health;
pub(crate) mod metrics;
pub(crate) mod presence;
pub(crate) mod printable;
pub(crate) mod spans;
pub(crate) mod stored_bytes;
pub(crate) mod tenant_logs;
pub(crate) mod traces;
pub(crate) mod usage;
