//! Why a job waits, and why jobs were abandoned.

use std::time::Duration;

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

/// A cause, a count, and the newest job's id and message.
type StoredGroup = (String, u64, Vec<u8>, String);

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
        let (keyspace, mut groups, mut position) = (self.keyspace(), Vec::<CauseGroup>::new(), 0);
        while position < GROUPED {
            let (read, page): (u64, Vec<StoredGroup>) =
                keyspace.run(keyspace.call("admin/causes").arg(position)).await?;
            for (cause, count, newest, message) in page {
                let cause = cause.parse().unwrap_or(Cause::Unknown);
                match groups.iter_mut().find(|group| group.cause == cause) {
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
