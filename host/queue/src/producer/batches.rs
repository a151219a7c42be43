//! Creating, sealing and reading batches.

use crate::{
    Batch, BatchId, Error, FollowUp, Queue, Result, Tenant,
    model::{jobs::batch::NewBatch, json::from_json},
};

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
        self.create_batch_with(&NewBatch { follow_up, on_success: None }).await
    }

    /// Begins a batch that may have both kinds of follow-up.
    pub async fn create_batch_with(&self, batch: &NewBatch) -> Result<Batch> {
        batch.validate()?;
        self.change_batch(&BatchId::generate(), "create", &batch.encode(self.name())).await
    }

    /// Says that producers will add no more jobs. Sealing twice does no harm.
    pub async fn seal_batch(&self, id: &BatchId) -> Result<Batch> {
        self.change_batch(id, "seal", "").await
    }

    /// Deletes a finished batch, with its list of results and failures. Its jobs stay.
    pub async fn delete_batch(&self, id: &BatchId) -> Result<()> {
        self.batch(id).await?;
        match self.change_batch(id, "delete", "").await {
            Err(Error::UnknownBatch(_)) => Ok(()),
            Ok(_) => Err(Error::invalid(
                "batch to delete",
                id.as_str(),
                "it has not finished; seal it, and cancel its jobs",
            )),
            Err(error) => Err(error),
        }
    }

    /// The queues that a batch's jobs are in.
    pub async fn queues_of_batch(&self, id: &BatchId) -> Result<Vec<Queue>> {
        match self.batch(id).await?.types {
            Some(types) => types.iter().map(|job_type| self.queue(job_type.as_str())).collect(),
            None => Ok(self.queues().await?.into_iter().filter(|it| it.name().source.is_none()).collect()),
        }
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

    async fn change_batch(&self, id: &BatchId, action: &str, follow_ups: &str) -> Result<Batch> {
        let mut call = self.store().tenant_call("jobs/batch", self.name(), &[]);
        decode(id, self.store().connection.call(call.arg(id.as_str()).arg(action).arg(follow_ups)).await?)
    }

    fn batches_key(&self) -> String {
        self.store().tenant_key(self.name(), "h-batches")
    }
}

fn decode(id: &BatchId, json: Option<String>) -> Result<Batch> {
    let json = json.ok_or_else(|| Error::UnknownBatch(id.to_string()))?;
    Ok(Batch::new(id.clone(), from_json("a batch", json.as_bytes())?))
}
