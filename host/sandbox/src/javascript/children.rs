//! A child job with all its options, in one call.

use serde::Deserialize;
use wasmtime::{Result, component::Resource};

use crate::{
    Child,
    bindings::jobcell::job::children::{self, HostChild},
    capabilities::children::Children,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum ChildOption {
    DelayMs(u64),
    Dedup(String),
    Debounce(String, Option<u64>),
    IdempotencyKey(String),
    Priority(#[serde(with = "Priority")] children::Priority),
    OrderKey(String),
    ExpiresInMs(u64),
    FollowUp(String, Option<String>),
    JoinBatch,
    File(String, String),
    AtMs(u64),
    Batch(String),
}

#[derive(Deserialize)]
#[serde(remote = "children::Priority", rename_all = "lowercase")]
enum Priority {
    High,
    Normal,
    Low,
}

pub(super) fn new_child(
    host: &mut Children<'_>,
    job_type: String,
    payload: Vec<u8>,
    options: Vec<ChildOption>,
) -> Result<Resource<Child>> {
    let owned = HostChild::new(host, job_type, payload)?;
    for option in options {
        let child = Resource::new_borrow(owned.rep());
        match option {
            ChildOption::DelayMs(ms) => host.set_delay_ms(child, ms),
            ChildOption::Dedup(key) => host.set_dedup(child, key),
            ChildOption::Debounce(key, max_wait_ms) => host.set_debounce(child, key, max_wait_ms),
            ChildOption::IdempotencyKey(key) => host.set_idempotency_key(child, key),
            ChildOption::Priority(priority) => host.set_priority(child, priority),
            ChildOption::OrderKey(key) => host.set_order_key(child, key),
            ChildOption::ExpiresInMs(ms) => host.set_expires_in_ms(child, ms),
            ChildOption::FollowUp(job_type, data) => host.set_follow_up(child, job_type, data),
            ChildOption::JoinBatch => host.join_batch(child),
            ChildOption::File(name, path) => host.add_file(child, name, path),
            ChildOption::AtMs(ms) => host.set_at_ms(child, ms),
            ChildOption::Batch(id) => host.set_batch(child, id),
        }?;
    }
    Ok(owned)
}
