//! The caller's side of `enqueue.lua`.

use std::ops::Not;

use serde::Serialize;
use sha1::{Digest, Sha1};

use super::{NativeQueue, records::to_json};
use crate::{Enqueued, NewJob, Result, id::new_local_id, policy::millis, redis_io::Script};

static ENQUEUE: Script = Script::new("native/enqueue");

/// Absent fields are left out, because Lua reads a JSON null as true.
#[derive(Default, PartialEq, Serialize)]
struct Options {
    #[serde(skip_serializing_if = "Option::is_none")]
    delay_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dedup: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_ms: Option<u64>,
    #[serde(skip_serializing_if = "Not::not")]
    awaited: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root_key: Option<usize>,
}

fn sha1(key: &str) -> String {
    hex::encode(Sha1::digest(key))
}

/// Adds the key of the job's root to `root_keys` if the job is to store its time.
fn encode_options(queue: &NativeQueue, job: &NewJob, root_keys: &mut Vec<String>) -> String {
    let root = job.root.as_ref();
    let options = Options {
        delay_ms: (!job.delay.is_zero()).then(|| millis(job.delay)),
        dedup: job.dedup.as_deref().map(sha1),
        idempotency: job.idempotency_key.as_deref().map(sha1),
        idempotency_ms: job.idempotency_key.as_ref().map(|_| millis(queue.store.options.idempotency_window)),
        awaited: job.awaited,
        root: root.map(|root| sha1(&root.signature)),
        root_ms: root.and_then(|root| root.time).map(|time| time.as_millisecond()),
        root_key: root.filter(|root| !root.is_leaf).map(|root| {
            root_keys.push(queue.keys.root(&sha1(&root.signature)));
            // The receipt is own key number 1.
            root_keys.len() + 1
        }),
    };
    if options == Options::default() { String::new() } else { to_json(&options) }
}

pub(super) async fn enqueue(queue: &NativeQueue, jobs: &[NewJob]) -> Result<Vec<Enqueued>> {
    let mut root_keys = Vec::new();
    let options: Vec<_> = jobs.iter().map(|job| encode_options(queue, job, &mut root_keys)).collect();
    let mut enqueued: Vec<_> =
        jobs.iter().map(|_| Enqueued { id: queue.id(&new_local_id()), duplicate: false }).collect();

    let dropped: Vec<(usize, String)> = queue
        .run_once(&ENQUEUE, &root_keys, |call| {
            for ((job, options), enqueued) in jobs.iter().zip(&options).zip(&enqueued) {
                call.arg(enqueued.id.local()).arg(&job.payload[..]).arg(options);
            }
        })
        .await?;

    for (position, other) in dropped {
        if let Some(slot) = enqueued.get_mut(position) {
            *slot = Enqueued { id: queue.id(&other), duplicate: true };
        }
    }
    Ok(enqueued)
}
