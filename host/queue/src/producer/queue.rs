//! One tenant's jobs of one type.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;

use crate::{
    Counts, EnqueueManyError, Enqueued, Error, Job, JobId, NewJob, Page, QueueName, Result, State,
    backends::{
        backend::Backend,
        chunks::{CHUNK_JOBS, take_chunk},
        native::{queue::NativeQueue, store::Store},
        shared::{enqueue_options::sha1, keyspace::Keyspace},
    },
    model::{
        duration::millis,
        jobs::{filter::Filter, signal::Signal},
    },
    redis::script::Call,
};

/// One tenant's jobs of one type. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Queue {
    store: Arc<Store>,
    pub(crate) backend: Arc<dyn Backend>,
}

/// Producing jobs, and reading what became of them.
impl Queue {
    pub(crate) fn new(store: Arc<Store>, backend: Arc<dyn Backend>) -> Self {
        Self { store, backend }
    }

    pub(crate) fn native(store: &Arc<Store>, name: QueueName) -> Self {
        Self::new(store.clone(), Arc::new(NativeQueue::new(store.clone(), name)))
    }

    pub(crate) fn keyspace(&self) -> &Keyspace {
        self.backend.keyspace()
    }

    /// The queue's tenant and job type.
    pub fn name(&self) -> &QueueName {
        &self.keyspace().name
    }

    /// Adds a job.
    pub async fn enqueue(&self, job: NewJob) -> Result<Enqueued> {
        self.validate(&job)?;
        let enqueued = self.backend.enqueue(&[job]).await?.pop();
        enqueued.ok_or_else(|| Error::damaged("the reply to an enqueue", "it names no job"))
    }

    /// Adds jobs in order, some hundreds to a call. The iterator is read as the calls go.
    ///
    /// ```
    /// use jobcell_queue::{Client, NewJob};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let redis = jobcell_test_support::Redis::start();
    /// # let client = Client::connect(&redis.url()).await?;
    /// let queue = client.queue("invoice")?;
    /// queue.enqueue_many((1..=2000).map(|order| NewJob::new(format!("order {order}")))).await?;
    ///
    /// assert_eq!(queue.counts().await?.ready, 2000);
    /// # Ok(()) }
    /// ```
    pub async fn enqueue_many(
        &self,
        jobs: impl IntoIterator<Item = NewJob>,
    ) -> Result<Vec<Enqueued>, EnqueueManyError> {
        let mut jobs = jobs.into_iter().fuse();
        let mut enqueued = Vec::new();
        loop {
            let chunk: Vec<_> = take_chunk(&mut jobs, NewJob::size).collect();
            if chunk.is_empty() {
                return Ok(enqueued);
            }
            let stored = async {
                chunk.iter().try_for_each(|job| self.validate(job))?;
                self.backend.enqueue(&chunk).await
            };
            match stored.await {
                Ok(stored) => enqueued.extend(stored),
                Err(error) => return Err(EnqueueManyError { enqueued, error }),
            }
        }
    }

    /// Whether this queue would take the job, short of asking Redis.
    pub fn validate(&self, job: &NewJob) -> Result<()> {
        job.validate(self.store.options.payload_limit)?;
        if self.name().source.is_some() {
            job.native_feature().map_or(Ok(()), |feature| self.require_native(feature))?;
        }
        self.backend.validate(job)
    }

    pub(crate) fn require_native(&self, feature: &'static str) -> Result<()> {
        match self.keyspace().table.backend {
            "mediawiki" => Err(Error::Unsupported { feature, system: "MediaWiki" }),
            "drupal" => Err(Error::Unsupported { feature, system: "Drupal" }),
            _ => Ok(()),
        }
    }

    /// The job that was enqueued with this idempotency key, for as long as the key holds.
    pub async fn find(&self, idempotency_key: &str) -> Result<Option<JobId>> {
        let keyspace = self.keyspace();
        let local: Option<Vec<u8>> =
            keyspace.run(keyspace.call("jobs/find").arg(sha1(idempotency_key))).await?;
        Ok(local.map(|local| keyspace.id(&local)))
    }

    /// A job, or `None` if it never existed or nothing of it is kept.
    pub async fn job(&self, id: &JobId) -> Result<Option<Job>> {
        self.backend.job(id).await
    }

    /// Like [`job`](Self::job), but first waits up to `patience` for the job to end. Enqueue the job as
    /// [`awaited`](crate::NewJob::awaited) to be sure of its result.
    pub async fn wait(&self, id: &JobId, patience: Duration) -> Result<Option<Job>> {
        if !patience.is_zero() {
            self.store.waiters.wait(&self.backend, id, patience).await?;
        }
        self.job(id).await
    }

    /// Up to `limit` jobs (at most 500) in a state: the next to move first or, of results, the newest.
    /// `cursor` is the [`next`](Page::next) of the page before.
    pub async fn jobs(&self, state: State, cursor: Option<&str>, limit: usize) -> Result<Page> {
        self.jobs_matching(state, &Filter::default(), cursor, limit).await
    }

    /// Like [`jobs`](Self::jobs), but only those that match. A call looks at up to 500 jobs.
    pub async fn jobs_matching(
        &self,
        state: State,
        filter: &Filter,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Page> {
        let cursor = cursor.unwrap_or("0");
        let offset: u32 = cursor
            .parse()
            .map_err(|_| Error::invalid("cursor", cursor, "pass on the `next` of the page before"))?;
        let (read, mut jobs) =
            self.backend.jobs(state, filter, offset.into(), limit.clamp(1, CHUNK_JOBS)).await?;
        let next = (read > 0).then(|| (u64::from(offset) + read).to_string());
        jobs.retain(|job| job.state == state);
        Ok(Page { jobs, next })
    }

    /// What a worker stored with the job's last failed attempt. A queue keeps its newest 100, each for as long
    /// as an abandoned job.
    pub async fn recording(&self, id: &JobId) -> Result<Option<Bytes>> {
        let keyspace = self.keyspace();
        keyspace.run(keyspace.call("jobs/recording").arg(&*keyspace.local(id))).await
    }

    /// How many jobs are in each state, at one instant.
    pub async fn counts(&self) -> Result<Counts> {
        self.keyspace().counts().await
    }

    /// Makes an abandoned job ready again, with all its attempts. Returns whether it did: a job that is past
    /// its deadline stays abandoned. Its batch waits for it again.
    pub async fn retry(&self, id: &JobId) -> Result<bool> {
        self.keyspace().retry(id).await
    }

    /// Sends a signal to a job with steps. Returns `false` if it is dropped for its idempotency key.
    pub async fn signal(&self, id: &JobId, signal: &Signal) -> Result<bool> {
        self.require_native("a signal")?;
        signal.validate()?;
        let keyspace = self.keyspace();
        let arguments = |call: &mut Call| {
            call.arg(&*keyspace.local(id)).arg(signal.fields());
            call.arg(signal.idempotency_key.as_deref().map(sha1).unwrap_or_default());
            call.arg(millis(self.store.options.idempotency_window));
        };
        let (reason, help) =
            match keyspace.run_durably::<String>("jobs/signal", &[], arguments).await?.as_str() {
                "sent" => return Ok(true),
                "duplicate" => return Ok(false),
                "no-steps" => ("its handler has no steps", "deploy the handler with --allow-steps"),
                "full" => ("its journal has reached 64 MiB", "send fewer or smaller signals"),
                _ => ("it has ended", "if it is abandoned, `jobcell retry` lets it go on"),
            };
        Err(Error::SignalRefused { id: id.to_string(), reason, help })
    }

    /// Makes a delayed job ready now, and returns whether there was one. A run that sleeps goes on sleeping.
    pub async fn promote(&self, id: &JobId) -> Result<bool> {
        self.require_native("a promotion")?;
        let keyspace = self.keyspace();
        keyspace.run_once("admin/promote", &[], |call| _ = call.arg(&*keyspace.local(id))).await
    }

    /// Cancels a job that is abandoned or has not ended, and returns whether there was one. If it is running,
    /// nothing of that attempt is committed, and its daemon stops it.
    pub async fn cancel(&self, id: &JobId) -> Result<bool> {
        self.require_native("a cancellation")?;
        let keyspace = self.keyspace();
        keyspace.run_once("admin/cancel", &[], |call| _ = call.arg(&*keyspace.local(id))).await
    }

    /// Deletes all jobs, running ones too, and all results. Returns the number of jobs. The handler stays.
    pub async fn delete(&self) -> Result<u64> {
        self.backend.delete().await
    }

    /// Describes each broken invariant. Safe while the queue is being worked.
    pub async fn check(&self) -> Result<Vec<String>> {
        self.backend.check().await
    }
}
