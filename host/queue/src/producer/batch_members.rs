//! Reading what became of a batch's jobs. `native/lib/members.lua` stores it.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    BatchId, Cause, JobId, Result, State, Tenant,
    backends::native::keys::MEMBERS,
    model::{
        jobs::batch::{BatchFailure, BatchResult},
        json::from_json,
    },
};

/// As many of the largest as make about [`PAGE_BYTES`].
const PAGE_SIZE: usize = 64;

const PAGE_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct StoredResult {
    result: Option<String>,
    result_base64: Option<String>,
}

#[derive(Deserialize)]
struct StoredFailure {
    state: State,
    cause: Option<String>,
    message: Option<String>,
}

impl Tenant {
    /// The next of a batch's jobs, in order of id, that have returned a result that is not empty. It gives none at the
    /// end, and for a batch without a follow-up.
    ///
    /// The batch keeps results of up to 16 KiB itself. A larger one is there for as long as its type keeps results.
    pub async fn batch_results(&self, batch: &BatchId, after: Option<&JobId>) -> Result<Vec<BatchResult>> {
        let mut results = Vec::new();
        let mut bytes = 0;
        for (id, stored) in self.members::<StoredResult>(batch, "result", after).await? {
            let binary = stored.result_base64.and_then(|base64| BASE64_STANDARD.decode(base64).ok());
            let result = match stored.result.map(Vec::from).or(binary) {
                Some(result) => Some(result.into()),
                None => self.queue_of(&id)?.job(&id).await?.and_then(|job| job.result),
            };
            bytes += result.as_ref().map_or(0, Bytes::len);
            results.push(BatchResult { id, result });
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        Ok(results)
    }

    /// The next of a batch's jobs, in order of id, that have ended without succeeding. It gives none at the end.
    pub async fn batch_failures(&self, batch: &BatchId, after: Option<&JobId>) -> Result<Vec<BatchFailure>> {
        let members = self.members(batch, "failure", after).await?.into_iter();
        let failure = |(id, StoredFailure { state, cause, message })| {
            let cause = cause.map(|cause| cause.parse().unwrap_or(Cause::Unknown));
            BatchFailure { id, state, cause, message }
        };
        Ok(members.map(failure).collect())
    }

    async fn members<T: DeserializeOwned>(
        &self,
        batch: &BatchId,
        kind: &str,
        after: Option<&JobId>,
    ) -> Result<Vec<(JobId, T)>> {
        // A space ends each part, and sorts just before `!`.
        let from = format!("[{batch} {kind} {}", after.map(|id| format!("{id}!")).unwrap_or_default());
        let mut read = redis::cmd("ZRANGEBYLEX");
        read.arg(self.store().tenant_key(self.name(), MEMBERS)).arg(from).arg(format!("({batch} {kind}!"));
        let members: Vec<String> = self.store().connection.query(read.arg(("LIMIT", 0, PAGE_SIZE))).await?;
        // Afterwards, since a batch goes before its members do.
        self.batch(batch).await?;
        let decode = |member: &String| {
            let mut parts = member.splitn(4, ' ').skip(2);
            let id = parts.next().unwrap_or_default().parse()?;
            Ok((id, from_json("a job of a batch", parts.next().unwrap_or_default().as_bytes())?))
        };
        members.iter().map(decode).collect()
    }
}
