//! Reading runs' journals, and moving runs between versions.

use std::collections::HashMap;

use bytes::Bytes;

use crate::{
    JobId, JobType, Queue, QueueName, Result, Tenant,
    backends::{native::keys::FILES, shared::records::Meta},
    model::{
        claims::checkpoint::{RunState, RunVersion},
        files::JobFile,
        json::from_json,
    },
};

/// A page is expected to be small, and is at most a few MiB.
const EXPECTED_BYTES: usize = 4 << 10;

/// Reads one journal from its start, and later what has been added to it.
#[derive(Debug, Clone)]
pub struct JournalReader {
    queue: Queue,
    id: JobId,
    piece: u64,
    offset: u64,
}

impl JournalReader {
    /// About 1 MiB of whole lines, and whether that is all there is now.
    pub async fn next_page(&mut self) -> Result<(Bytes, bool)> {
        let keyspace = self.queue.keyspace();
        let mut call = keyspace.call("jobs/read_journal");
        call.arg(&*keyspace.local(&self.id)).arg(self.piece).arg(self.offset);
        let read = Box::pin(keyspace.run(&call));
        let (lines, piece, offset, is_all) =
            keyspace.connection.within_share(&keyspace.name.tenant, (&call, EXPECTED_BYTES), read).await?;
        (self.piece, self.offset) = (piece, offset);
        Ok((lines, is_all))
    }
}

#[doc(hidden)]
impl Queue {
    pub fn journal(&self, id: &JobId) -> JournalReader {
        JournalReader { queue: self.clone(), id: id.clone(), piece: 1, offset: 0 }
    }

    /// Moves a run to another version, and adds `line` to its journal. Returns `false` if the run has gone on since it
    /// was `seen`, is running or has ended.
    pub async fn migrate(&self, id: &JobId, seen: &RunState, to: &RunVersion, line: &[u8]) -> Result<bool> {
        let keyspace = self.keyspace();
        keyspace
            .run(
                keyspace.call("admin/migrate").arg(&*keyspace.local(id)).arg(seen.saves).arg(&to.0).arg(line),
            )
            .await
    }
}

#[doc(hidden)]
impl Tenant {
    /// Some of a type's runs that have begun and are not done, in order of id. Also the next cursor, which is 0 at both ends.
    pub async fn runs(&self, job_type: &JobType, cursor: u64) -> Result<(u64, Vec<(JobId, RunState)>)> {
        let keyspace = self.native_queue(job_type).keyspace;
        let key = self.store().queue_key(&keyspace.name, "h-meta");
        let (next, entries) = self.store().scan_fields(&key, "*", cursor).await?;
        let mut runs = Vec::from_iter(entries.into_iter().filter_map(|(local, json)| {
            let run = Meta::read(Some(json.into())).run().filter(|run| run.version.is_some())?;
            Some((keyspace.id(local.as_bytes()), run))
        }));
        runs.sort_by(|(one, _), (other, _)| one.cmp(other));
        Ok((next, runs))
    }

    /// How many runs are on each version of its handler.
    pub async fn runs_by_version(&self, job_type: &JobType) -> Result<HashMap<RunVersion, u64>> {
        match self.name().is_all() {
            true => self.native_queue(job_type).runs_in_other_queues().await,
            false => self.store().runs_by_version(&QueueName::native(self.name(), job_type)).await,
        }
    }

    /// What a run's finished steps have left in `/out`.
    pub async fn files_of_steps(&self, queue: &Queue, id: &JobId) -> Result<Vec<JobFile>> {
        let local = queue.keyspace().local(id);
        let field = format!("list:{} {} steps", queue.name().encode(), String::from_utf8_lossy(&local));
        let list = self.store().field(&self.store().tenant_key(self.name(), FILES), &field).await?;
        from_json("the list of the run's files", list.as_deref().unwrap_or("[]").as_bytes())
    }
}
