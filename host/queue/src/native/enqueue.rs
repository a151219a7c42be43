//! The caller's side of `native/enqueue.lua`.

use serde::Serialize;

use super::NativeQueue;
use crate::{
    Enqueued, NewJob, Result,
    id::new_local_id,
    keyspace::{SharedOptions, records::to_json, sha1},
    policy::millis,
    redis_io::Call,
};

#[derive(Default, PartialEq, Serialize)]
struct Options {
    #[serde(flatten)]
    shared: SharedOptions,
    #[serde(skip_serializing_if = "Option::is_none")]
    delay_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dedup: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root_key: Option<usize>,
}

/// Adds the key of the job's root to `root_keys` if the job is to store its time.
pub(super) fn encode_options(
    queue: &NativeQueue,
    job: &NewJob,
    root_keys: Option<&mut Vec<String>>,
) -> String {
    let root = job.root.as_ref();
    let options = Options {
        shared: SharedOptions::of(job, queue.store.options.idempotency_window),
        delay_ms: (!job.delay.is_zero()).then(|| millis(job.delay)),
        dedup: job.dedup.as_deref().map(sha1),
        root: root.map(|root| sha1(&root.signature)),
        root_ms: root.and_then(|root| root.time).map(|time| time.as_millisecond()),
        root_key: root.filter(|root| !root.is_leaf).zip(root_keys).map(|(root, root_keys)| {
            root_keys.push(queue.keys.root(&sha1(&root.signature)));
            // The receipt is own key number 1.
            root_keys.len() + 1
        }),
    };
    if options == Options::default() { String::new() } else { to_json(&options) }
}

pub(super) async fn enqueue(queue: &NativeQueue, jobs: &[NewJob]) -> Result<Vec<Enqueued>> {
    let mut root_keys = Vec::new();
    let options: Vec<_> = jobs.iter().map(|job| encode_options(queue, job, Some(&mut root_keys))).collect();
    let ids: Vec<_> = jobs.iter().map(|_| new_local_id()).collect();
    let add_jobs = |call: &mut Call| {
        call.arg(jobs.len());
        for ((id, job), options) in ids.iter().zip(jobs).zip(&options) {
            call.arg(id).arg(&job.payload[..]).arg(options);
        }
    };
    let dropped = queue.keyspace.run_once("enqueue", &root_keys, add_jobs).await?;
    Ok(queue.keyspace.enqueued(&ids, dropped))
}
