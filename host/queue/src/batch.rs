//! Batches: jobs of any of a tenant's types that are counted together, and perhaps followed up.

use std::str::FromStr;

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    Error, FollowUp, JobId, Result, Tenant,
    flow::StoredFollowUp,
    id::new_local_id,
    keyspace::records::{from_json, timestamp, to_json},
    name::text_form,
};

/// Names a batch within its tenant. Treat its text as opaque.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BatchId(String);
text_form!(BatchId);

impl BatchId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for BatchId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Ok(Self(text.into()));
        }
        Err(Error::invalid("batch id", text, "use the id that `batch create` printed"))
    }
}

/// A batch as it is now.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// Its id.
    pub id: BatchId,
    /// The jobs that have joined it. A dropped duplicate does not.
    pub total: u64,
    /// Those that are done.
    pub succeeded: u64,
    /// Those that have ended in any other way.
    pub failed: u64,
    /// Whether only its own jobs' children can still join it.
    pub sealed: bool,
    /// When it was created.
    pub created_at: Option<Timestamp>,
    /// When it was sealed and all its jobs had ended. It is kept for a week after that.
    pub finished_at: Option<Timestamp>,
    /// The id that its follow-up has, or will have.
    pub follow_up: Option<JobId>,
}

#[derive(Deserialize)]
struct Stored {
    total: u64,
    succeeded: u64,
    failed: u64,
    #[serde(default)]
    sealed: bool,
    created_ms: i64,
    finished_ms: Option<i64>,
    follow_up: Option<StoredFollowUp>,
}

impl Batch {
    fn new(id: BatchId, stored: Stored) -> Self {
        let Stored { total, succeeded, failed, sealed, .. } = stored;
        let follow_up = stored.follow_up.and_then(|it| it.id(id.0.as_bytes()));
        let (created_at, finished_at) =
            (timestamp(stored.created_ms), stored.finished_ms.and_then(timestamp));
        Self { id, total, succeeded, failed, sealed, created_at, finished_at, follow_up }
    }

    /// The jobs that have not ended.
    pub fn pending(&self) -> u64 {
        self.total.saturating_sub(self.succeeded + self.failed)
    }
}

/// ```
/// use jobcell_queue::{Client, FollowUp, NewJob};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let redis = jobcell_test_support::Redis::start();
/// # let client = Client::connect(&redis.url()).await?;
/// let tenant = client.tenant("default")?;
/// let batch = tenant.create_batch(Some(FollowUp::new("report".parse()?))).await?.id;
/// let pages = (1..=3).map(|page| NewJob::new(page.to_string()).batch(batch.clone()));
/// tenant.queue("render")?.enqueue_many(pages).await?;
///
/// assert_eq!(tenant.seal_batch(&batch).await?.pending(), 3);
/// # Ok(()) }
/// ```
impl Tenant {
    /// Begins a batch. It cannot finish until it is sealed.
    pub async fn create_batch(&self, follow_up: Option<FollowUp>) -> Result<Batch> {
        follow_up.iter().try_for_each(FollowUp::validate)?;
        let follow_up = follow_up.map(|it| to_json(&it.stored(self.name()))).unwrap_or_default();
        self.change_batch(&BatchId(new_local_id()), "create", &follow_up).await
    }

    /// Says that producers will add no more jobs. Sealing twice does no harm.
    pub async fn seal_batch(&self, id: &BatchId) -> Result<Batch> {
        self.change_batch(id, "seal", "").await
    }

    /// A batch, or [`Error::UnknownBatch`].
    pub async fn batch(&self, id: &BatchId) -> Result<Batch> {
        decode(id, self.store().field(&self.batches_key(), id.as_str()).await?)
    }

    /// Its batches, newest first.
    pub async fn batches(&self) -> Result<Vec<Batch>> {
        let stored = self.store().records(&self.batches_key(), "*").await?;
        Ok(stored.into_iter().rev().map(|(id, stored)| Batch::new(BatchId(id), stored)).collect())
    }

    async fn change_batch(&self, id: &BatchId, action: &str, follow_up: &str) -> Result<Batch> {
        let mut call = self.store().tenant_call("batch", self.name(), &[]);
        decode(id, self.store().connection.call(call.arg(id.as_str()).arg(action).arg(follow_up)).await?)
    }

    fn batches_key(&self) -> String {
        self.store().tenant_key(self.name(), "h-batches")
    }
}

fn decode(id: &BatchId, json: Option<String>) -> Result<Batch> {
    let json = json.ok_or_else(|| Error::UnknownBatch(id.to_string()))?;
    Ok(Batch::new(id.clone(), from_json("a batch", json.as_bytes())?))
}
