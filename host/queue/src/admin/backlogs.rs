//! The order keys that have the most jobs.

use std::cmp::Reverse;

use crate::{Job, Queue, Result};

/// The jobs of one order key that have not ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// How many they are.
    pub jobs: u64,
    /// How many of those wait for the key.
    pub waiting: u64,
    /// The one that has held the key for longest, without its payload. Its `info` has the key.
    pub first: Job,
}

/// The key's SHA-1, the jobs that wait, the jobs that hold it, and the first of those.
type Counted = (String, u64, u64, Vec<u8>);

impl Queue {
    /// The `limit` longest backlogs, longest first. It reads every key, in short steps.
    pub async fn backlogs(&self, limit: usize) -> Result<Vec<Backlog>> {
        self.require_native("an order key")?;
        let keyspace = self.keyspace();
        let mut longest = Vec::<Counted>::new();
        let mut cursor = 0;
        loop {
            let (next, page): (u64, Vec<Counted>) =
                keyspace.run(keyspace.call("admin/backlogs").arg(cursor)).await?;
            // A scan can give a key twice.
            longest.retain(|(kept, ..)| page.iter().all(|(key, ..)| key != kept));
            longest.extend(page);
            longest.sort_by_key(|(_, waiting, holders, _)| Reverse(waiting + holders));
            longest.truncate(limit);
            cursor = next;
            if cursor == 0 {
                break;
            }
        }
        let mut backlogs = Vec::new();
        for (_, waiting, holders, first) in longest {
            let first = self.job(&keyspace.id(&first)).await?.map(|job| Job { payload: None, ..job });
            backlogs.extend(first.map(|first| Backlog { jobs: waiting + holders, waiting, first }));
        }
        Ok(backlogs)
    }
}
