//! The caller's side of `native/jobs/enqueue.lua`.

use std::{collections::BTreeSet, ops::Not};

use serde::Serialize;

use super::queue::NativeQueue;
use crate::{
    BatchId, Enqueued, NewJob, Priority, Result,
    backends::shared::enqueue_options::{SharedOptions, sha1},
    model::{
        duration::millis,
        jobs::{follow_up::StoredFollowUp, id::new_local_id, info::JobInfo},
        json::to_json,
    },
    redis::script::Call,
};

const DEFAULT_WAIT_IN_DELAYS: u32 = 10;

/// Keys up to this size are a part of what any job costs. Longer ones count towards the tenant's stored bytes.
const UNCOUNTED_INFO_BYTES: usize = 256;

#[derive(Default, PartialEq, Serialize)]
struct Options {
    #[serde(flatten)]
    shared: SharedOptions,
    #[serde(skip_serializing_if = "Option::is_none")]
    delay_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dedup: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root_key: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_wait_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_in_ms: Option<u64>,
    #[serde(skip_serializing_if = "Not::not")]
    joins_parent_batch: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file_list: Option<String>,
}

/// What goes into `h-meta` as it is.
#[derive(Default, PartialEq, Serialize)]
struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<Priority>,
    #[serde(skip_serializing_if = "Option::is_none")]
    order: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<BatchId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    follow_up: Option<StoredFollowUp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    info: Option<JobInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    info_bytes: Option<usize>,
}

/// Adds the key of the job's root to `root_keys` if the job is to store its time. Without `root_keys` the job is no
/// producer's, so it stores no root's time.
fn encode_options(queue: &NativeQueue, job: &NewJob, root_keys: Option<&mut Vec<String>>) -> String {
    let root = job.root.as_ref();
    let info = Some(job.info()).filter(|info| *info != JobInfo::default());
    let entry = Entry {
        info_bytes: info
            .as_ref()
            .map(|info| to_json(info).len())
            .filter(|&bytes| bytes > UNCOUNTED_INFO_BYTES),
        info,
        priority: Some(job.priority).filter(|&priority| priority != Priority::Normal),
        order: job.order_key.as_deref().map(sha1),
        deadline_ms: job.deadline.map(|deadline| deadline.as_millisecond()),
        batch: job.batch.clone(),
        follow_up: job.follow_up.as_ref().map(|follow_up| follow_up.stored(&queue.keyspace.name.tenant)),
    };
    let options = Options {
        max_wait_ms: job
            .max_wait
            .map(|max_wait| millis(max_wait.unwrap_or(job.delay * DEFAULT_WAIT_IN_DELAYS))),
        expires_in_ms: job.expires_in.map(millis),
        joins_parent_batch: job.joins_parent_batch,
        entry: Some(entry).filter(|entry| *entry != Entry::default()),
        file_list: (!job.files.is_empty()).then(|| to_json(&job.files)),
        shared: SharedOptions::of(job, queue.store.options.idempotency_window),
        delay_ms: (!job.delay.is_zero()).then(|| millis(job.delay)),
        at_ms: job.at.map(|time| time.as_millisecond()),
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

fn local_id(job: &NewJob) -> String {
    job.id.as_ref().map_or_else(new_local_id, |id| String::from_utf8_lossy(&id.local()).into())
}

pub(super) async fn enqueue(queue: &NativeQueue, jobs: &[NewJob]) -> Result<Vec<Enqueued>> {
    let mut root_keys = Vec::new();
    let options: Vec<_> = jobs.iter().map(|job| encode_options(queue, job, Some(&mut root_keys))).collect();
    let ids: Vec<_> = jobs.iter().map(local_id).collect();
    let add_jobs = |call: &mut Call| {
        let batches =
            BTreeSet::from_iter(jobs.iter().filter_map(|job| job.batch.as_ref().map(BatchId::as_str)));
        call.arg(batches.len()).arg(batches).arg(jobs.len());
        for ((id, job), options) in ids.iter().zip(jobs).zip(&options) {
            call.arg(id).arg(&job.payload[..]).arg(options);
        }
    };
    let (has_handler, dropped): (bool, _) = queue.keyspace.enqueue(&root_keys, add_jobs).await?;
    let enqueued = queue.keyspace.enqueued(&ids, dropped).into_iter();
    Ok(enqueued.map(|it| Enqueued { no_handler: !has_handler, ..it }).collect())
}

impl NativeQueue {
    /// The arguments of `native/lib/add.lua`, for children and the jobs of schedules.
    pub(crate) fn add_jobs<'a>(&self, call: &mut Call, jobs: impl ExactSizeIterator<Item = &'a NewJob>) {
        call.arg(jobs.len());
        for job in jobs {
            call.arg(local_id(job)).arg(&job.payload[..]).arg(encode_options(self, job, None));
        }
    }
}
