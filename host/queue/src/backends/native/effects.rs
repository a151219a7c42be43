//! The caller's side of `native/lib/effects.lua`.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use sha1::{Digest, Sha1};

use super::{keys::QueueKeys, queue::NativeQueue};
use crate::{
    BatchId, Effects, JobType, QueueName, Settled, Settlement, Write,
    model::{duration::millis, json::to_json},
    redis::script::Call,
};

/// The queues that one call adds children to, with their keys.
pub(super) struct ChildQueues<'a> {
    parent: &'a NativeQueue,
    /// Where each one's keys begin among the script's own.
    positions: BTreeMap<&'a JobType, usize>,
    pub(super) keys: Vec<String>,
}

impl<'a> ChildQueues<'a> {
    pub(super) fn of(parent: &'a NativeQueue, settled: &'a [Settled]) -> Self {
        let mut queues = Self { parent, positions: BTreeMap::new(), keys: Vec::new() };
        for job in settled {
            let effects = match &job.settlement {
                Settlement::Commit { effects, .. } => Some(&**effects),
                Settlement::Step(step) => step.effects.as_ref(),
                _ => None,
            };
            for (job_type, _) in effects.iter().flat_map(|effects| &effects.children) {
                if !queues.positions.contains_key(job_type) {
                    queues.positions.insert(job_type, queues.keys.len() + 1);
                    let keys = QueueKeys::new(&parent.store.options.prefix, &queues.name(job_type));
                    queues.keys.extend(keys.of_queue());
                }
            }
        }
        queues
    }

    fn name(&self, job_type: &JobType) -> QueueName {
        QueueName::native(&self.parent.keyspace.name.tenant, job_type)
    }

    fn add_batches(&self, call: &mut Call, effects: &Effects) {
        let mut joined =
            BTreeSet::from_iter(effects.children.iter().filter_map(|(_, job)| job.batch.as_ref()));
        call.arg(effects.new_batches.len());
        for (id, batch) in &effects.new_batches {
            call.arg(id.as_str()).arg(batch.encode(&self.parent.keyspace.name.tenant));
            joined.remove(id);
        }
        for ids in [Vec::from_iter(joined), Vec::from_iter(&effects.sealed_batches)] {
            call.arg(ids.len()).arg(Vec::from_iter(ids.into_iter().map(BatchId::as_str)));
        }
    }

    pub(super) fn add_effects(&self, call: &mut Call, effects: &Effects) {
        call.arg(effects.reads.len());
        for (key, value) in &effects.reads {
            call.arg(key)
                .arg(value.as_ref().map(|value| hex::encode(Sha1::digest(value))).unwrap_or_default());
        }
        add_state_changes(call, &effects.writes, &effects.expiries);
        self.add_batches(call, effects);

        let mut by_type = BTreeMap::<_, Vec<_>>::new();
        for (job_type, job) in &effects.children {
            by_type.entry(job_type).or_default().push(job);
        }
        call.arg(by_type.len());
        for (job_type, jobs) in by_type {
            call.arg(self.name(job_type).encode()).arg(self.positions[job_type]);
            self.parent.add_jobs(call, jobs.into_iter());
        }
        call.arg(if effects.output_files.is_empty() {
            String::new()
        } else {
            to_json(&effects.output_files)
        });
    }
}

/// The arguments of `native/lib/state.lua`.
pub(crate) fn add_state_changes(
    call: &mut Call,
    writes: &[(String, Write)],
    expiries: &[(String, Duration)],
) {
    call.arg(writes.len());
    for (key, write) in writes {
        match write {
            Write::Set(value) => call.arg(key).arg("set").arg(&value[..]),
            Write::Delete => call.arg(key).arg("delete").arg(""),
            Write::Add(amount) => call.arg(key).arg("add").arg(amount),
        };
    }
    call.arg(expiries.len());
    for (key, after) in expiries {
        call.arg(key).arg(millis(*after));
    }
}
