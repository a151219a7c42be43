//! What a guest is told of its job's keys and origin.

use jobcell_queue::details::JobInfo;

/// The queue's form, as the sandbox's.
pub fn guest_info(info: &JobInfo) -> jobcell_sandbox::JobInfo {
    let JobInfo { order_key, dedup, debounce, idempotency_key, root, parent, batch, schedule, tick, .. } =
        info.clone();
    let parent = parent.map(|id| id.to_string());
    let batch = batch.map(|id| id.to_string());
    jobcell_sandbox::JobInfo {
        order_key,
        dedup,
        debounce,
        idempotency_key,
        root,
        parent,
        batch,
        schedule,
        tick,
    }
}
