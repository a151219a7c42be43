//! Why a job waits, and why jobs were abandoned.

use std::{collections::HashMap, time::Duration};

use crate::{Cause, JobId, Policy, Queue, Result, backends::shared::arguments::add_limits};

/// How many of the newest abandoned jobs are grouped.
const GROUPED: u64 = 10_000;

/// What stands between a job and its claim, within its queue.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// The ready jobs that will be claimed before it, if it is ready.
    pub ahead: u64,
    /// Whether the count stopped before it got to the job.
    pub may_be_more: bool,
    /// The job that holds the order key that it waits for.
    pub key_holder: Option<JobId>,
    /// The queue's claimed jobs.
    pub claimed: u64,
    /// For how long the rate allows no claim.
    pub held_back_for: Option<Duration>,
    /// For how long the rate of its order key allows none.
    pub key_held_back_for: Option<Duration>,
}

/// The abandoned jobs whose last failure had one cause.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CauseGroup {
    /// That cause.
    pub cause: Cause,
    /// How many they are.
    pub count: u64,
    /// The one that was abandoned last.
    pub newest: JobId,
    /// Its message.
    pub message: String,
}

/// A cause, a count, the newest job's id and message, and what the group has in common.
type StoredGroup = (String, u64, Vec<u8>, String, Vec<u8>);

impl Queue {
    /// `policy` is its handler's.
    pub async fn standing(&self, id: &JobId, policy: &Policy) -> Result<Standing> {
        let keyspace = self.keyspace();
        let mut call = self.keyspace().call("admin/why");
        add_limits(call.arg(&*keyspace.local(id)), policy);
        let (ahead, may_be_more, holder, claimed, wait_ms, key_wait_ms): (_, _, Option<Vec<u8>>, _, _, _) =
            keyspace.run(&call).await?;
        let key_holder = holder.map(|local| keyspace.id(&local));
        let [held_back_for, key_held_back_for] =
            [wait_ms, key_wait_ms].map(|ms: Option<u64>| ms.map(Duration::from_millis));
        Ok(Standing { ahead, may_be_more, key_holder, claimed, held_back_for, key_held_back_for })
    }

    /// The newest 10,000 abandoned jobs by cause, the most common first.
    pub async fn causes(&self) -> Result<Vec<CauseGroup>> {
        self.groups(false).await
    }

    /// Like [`causes`](Self::causes), but messages that differ in more than ids and numbers get groups of their own.
    pub async fn causes_by_message(&self) -> Result<Vec<CauseGroup>> {
        self.groups(true).await
    }

    async fn groups(&self, by_message: bool) -> Result<Vec<CauseGroup>> {
        let (keyspace, mut groups, mut position) = (self.keyspace(), Vec::<CauseGroup>::new(), 0);
        let mut places = HashMap::new();
        while position < GROUPED {
            let (read, page): (u64, Vec<StoredGroup>) =
                keyspace.run(keyspace.call("admin/causes").arg(position).arg(by_message)).await?;
            for (cause, count, newest, message, key) in page {
                let place = *places.entry(key).or_insert(groups.len());
                let cause = cause.parse().unwrap_or(Cause::Unknown);
                match groups.get_mut(place) {
                    Some(group) => group.count += count,
                    None => groups.push(CauseGroup { cause, count, newest: keyspace.id(&newest), message }),
                }
            }
            position = if read == 0 { GROUPED } else { position + read };
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.count));
        Ok(groups)
    }
}
