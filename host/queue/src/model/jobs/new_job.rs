//! A job on its way into a queue.

use std::time::Duration;

use bytes::Bytes;
use bytesize::ByteSize;
use jiff::Timestamp;

use crate::{
    BatchId, Error, FollowUp, JobId, Priority, Result, TraceParent,
    model::{
        duration::check_duration,
        files::{BYTES_PER_FILE, JobFile, check_file_names},
        jobs::info::JobInfo,
    },
};

const MAX_KEY_BYTES: usize = 1024;

/// Stored times have 13 digits.
const LATEST_MS: i64 = 9_999_999_999_999;

/// A payload, and how to enqueue it.
///
/// ```
/// use jobcell_queue::{Client, NewJob};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let redis = jobcell_test_support::Redis::start();
/// # let client = Client::connect(&redis.url()).await?;
/// let queue = client.queue("reindex")?;
/// let first = queue.enqueue(NewJob::new("page 7").dedup("page 7")).await?;
/// let second = queue.enqueue(NewJob::new("page 7").dedup("page 7")).await?;
///
/// assert!(second.duplicate);
/// assert_eq!(second.id, first.id);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct NewJob {
    pub(crate) payload: Bytes,
    pub(crate) delay: Duration,
    pub(crate) at: Option<Timestamp>,
    pub(crate) dedup: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) idempotency_window: Option<Duration>,
    pub(crate) root: Option<Root>,
    pub(crate) awaited: bool,
    pub(crate) priority: Priority,
    pub(crate) order_key: Option<String>,
    /// Makes `dedup` a debounce.
    pub(crate) max_wait: Option<Option<Duration>>,
    pub(crate) deadline: Option<Timestamp>,
    pub(crate) expires_in: Option<Duration>,
    pub(crate) batch: Option<BatchId>,
    pub(crate) joins_parent_batch: bool,
    pub(crate) follow_up: Option<FollowUp>,
    pub(crate) traceparent: Option<TraceParent>,
    pub(crate) files: Vec<JobFile>,
    /// The schedule and the tick that it is for.
    pub(crate) tick: Option<(String, Timestamp)>,
    /// Of a child whose parent has been told it.
    pub(crate) id: Option<JobId>,
}

impl NewJob {
    /// A job that is ready at once. The payload is opaque: the handler gets exactly these bytes.
    pub fn new(payload: impl Into<Bytes>) -> Self {
        Self { payload: payload.into(), ..Self::default() }
    }

    /// Makes it ready only after this long.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, at: None, ..self }
    }

    /// Makes it ready only at this time, on Redis's clock, in place of a delay.
    pub fn at(self, time: Timestamp) -> Self {
        Self { at: Some(time), delay: Duration::ZERO, ..self }
    }

    /// Drops it if a job with the same key is waiting to be claimed for the first time.
    pub fn dedup(self, key: impl Into<String>) -> Self {
        Self { dedup: Some(key.into()), max_wait: None, ..self }
    }

    /// Like [`dedup`](Self::dedup), but the waiting job takes this payload and begins this delay again.
    /// It is delayed no longer than `max_wait` from its own enqueueing; the default is ten times the delay.
    pub fn debounce(self, key: impl Into<String>, max_wait: Option<Duration>) -> Self {
        Self { dedup: Some(key.into()), max_wait: Some(max_wait), ..self }
    }

    /// Has it claimed before or after the queue's other jobs, at every attempt.
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// Has it wait until the queue's earlier jobs with this key have ended, with all their retries.
    pub fn order_key(self, key: impl Into<String>) -> Self {
        Self { order_key: Some(key.into()), ..self }
    }

    /// No attempt begins after this time, on Redis's clock: the job expires instead.
    pub fn deadline(self, deadline: Timestamp) -> Self {
        Self { deadline: Some(deadline), expires_in: None, ..self }
    }

    /// Gives it a [`deadline`](Self::deadline) this long after its enqueueing.
    pub fn expires_in(self, duration: Duration) -> Self {
        Self { expires_in: Some(duration), deadline: None, ..self }
    }

    /// Has it join a batch that is not sealed or, for a child job, that its parent is in.
    pub fn batch(self, batch: BatchId) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// For a child job: has it join the batch that its parent is in, if there is one.
    pub fn in_parent_batch(self) -> Self {
        Self { joins_parent_batch: true, ..self }
    }

    /// Has another job enqueued when this one first ends, in whatever way.
    pub fn follow_up(self, follow_up: FollowUp) -> Self {
        Self { follow_up: Some(follow_up), ..self }
    }

    /// Makes it a part of a trace, which goes on to its children, its requests and its log lines.
    pub fn traceparent(self, traceparent: TraceParent) -> Self {
        Self { traceparent: Some(traceparent), ..self }
    }

    /// Drops it if a job with the same key was enqueued lately, even one that is done. See
    /// [`ClientOptions::idempotency_window`](crate::ClientOptions::idempotency_window).
    pub fn idempotency_key(self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self }
    }

    /// Has its idempotency key forgotten sooner than the client's options say, which spares Redis's memory.
    pub fn idempotency_window(self, window: Duration) -> Self {
        Self { idempotency_window: Some(window), ..self }
    }

    /// Makes it a root, or one of a root's leaves.
    pub fn root(self, root: Root) -> Self {
        Self { root: Some(root), ..self }
    }

    /// Keeps its result for at least a minute, whatever the job type keeps, so that
    /// [`Queue::wait`](crate::Queue::wait) is sure to find it.
    pub fn awaited(self) -> Self {
        Self { awaited: true, ..self }
    }

    /// Gives it files that the tenant has: those of a [`Job`](crate::Job), for as long as that keeps them.
    pub fn files(self, files: Vec<JobFile>) -> Self {
        Self { files, ..self }
    }

    /// For a child job, or one from an outbox: gives it its id.
    #[doc(hidden)]
    pub fn with_id(self, id: JobId) -> Self {
        Self { id: Some(id), ..self }
    }

    /// Scripts add its parent and its batch.
    pub(crate) fn info(&self) -> JobInfo {
        let (schedule, tick) = self.tick.clone().unzip();
        JobInfo {
            order_key: self.order_key.clone(),
            dedup: self.dedup.clone().filter(|_| self.max_wait.is_none()),
            debounce: self.dedup.clone().filter(|_| self.max_wait.is_some()),
            idempotency_key: self.idempotency_key.clone(),
            root: self.root.as_ref().map(|root| root.signature.clone()),
            schedule,
            tick,
            ..JobInfo::default()
        }
    }

    /// What it costs a script, in bytes or their equivalent.
    pub(crate) fn size(&self) -> usize {
        self.payload.len() + self.files.len() * BYTES_PER_FILE
    }

    /// The first thing that it asks for which only jobcell's own queues have.
    pub(crate) fn native_feature(&self) -> Option<&'static str> {
        let features = [
            ("a priority", self.priority != Priority::Normal),
            ("a time to run at", self.at.is_some()),
            ("an order key", self.order_key.is_some()),
            ("a debounce", self.max_wait.is_some()),
            ("a deadline", self.deadline.is_some() || self.expires_in.is_some()),
            ("a batch", self.batch.is_some()),
            ("a follow-up", self.follow_up.is_some()),
            ("files", !self.files.is_empty()),
        ];
        features.into_iter().find_map(|(feature, is_used)| is_used.then_some(feature))
    }

    pub(crate) fn validate(&self, payload_limit: ByteSize) -> Result<()> {
        if self.payload.len() as u64 > payload_limit.as_u64() {
            return Err(Error::PayloadTooLarge { size: self.payload.len(), limit: payload_limit });
        }
        check_duration("delay", self.delay, Duration::ZERO)?;
        check_key("de-duplication key", self.dedup.as_deref())?;
        check_key("idempotency key", self.idempotency_key.as_deref())?;
        check_key("root signature", self.root.as_ref().map(|root| root.signature.as_str()))?;
        check_key("order key", self.order_key.as_deref())?;
        check_duration("longest wait", self.max_wait.flatten().unwrap_or(self.delay), self.delay)?;
        check_duration("time to the deadline", self.expires_in.unwrap_or_default(), Duration::ZERO)?;
        check_time("root time", self.root.as_ref().and_then(|root| root.time))?;
        check_time("time to run at", self.at)?;
        if let (Some(time), Some(_)) = (self.at, self.max_wait) {
            return Err(Error::invalid("time for a debounce", &time.to_string(), "give a delay instead"));
        }
        check_time("deadline", self.deadline)?;
        check_file_names(self.files.iter().map(|file| &file.name))?;
        self.follow_up.iter().try_for_each(FollowUp::validate)
    }
}

pub(crate) fn check_time(what: &'static str, time: Option<Timestamp>) -> Result<()> {
    match time.filter(|time| !(0..=LATEST_MS).contains(&time.as_millisecond())) {
        Some(time) => Err(Error::invalid(what, &time.to_string(), "use a time from 1970 to 2285")),
        None => Ok(()),
    }
}

pub(super) fn check_key(what: &'static str, key: Option<&str>) -> Result<()> {
    match key {
        Some(key) if !(1..=MAX_KEY_BYTES).contains(&key.len()) => {
            Err(Error::invalid(what, key, format!("use 1 to {MAX_KEY_BYTES} bytes")))
        }
        _ => Ok(()),
    }
}

/// Ties a job to a larger task. When the task is asked for again, what is left of the earlier one is
/// acknowledged without running.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Root {
    pub(crate) signature: String,
    pub(crate) time: Option<Timestamp>,
    pub(crate) is_leaf: bool,
}

impl Root {
    /// The root of the task `signature`. It supersedes this queue's jobs of that task with an older time.
    pub fn new(signature: impl Into<String>) -> Self {
        Self { signature: signature.into(), time: None, is_leaf: false }
    }

    /// When the task was asked for. The default is the moment of enqueueing, on Redis's clock.
    pub fn at(self, time: Timestamp) -> Self {
        Self { time: Some(time), ..self }
    }

    /// The job belongs to the task but supersedes nothing.
    pub fn leaf(self) -> Self {
        Self { is_leaf: true, ..self }
    }
}

/// What became of a [`NewJob`].
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Enqueued {
    /// The job's id or, for a duplicate, the id of the job that stands for it.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub id: JobId,
    /// Whether it was dropped for its de-duplication or idempotency key.
    pub duplicate: bool,
    /// Its type has no handler, so it waits until one is deployed. Never said of a queue that PHP shares.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_handler: bool,
}

impl Enqueued {
    pub(crate) fn new(id: JobId, duplicate: bool) -> Self {
        Self { id, duplicate, no_handler: false }
    }
}

/// [`Queue::enqueue_many`](crate::Queue::enqueue_many) stopped part of the way.
#[derive(Debug, thiserror::Error)]
#[error("stopped after {} jobs: {error}", enqueued.len())]
#[non_exhaustive]
pub struct EnqueueManyError {
    /// The first jobs, which are in the queue. After [`Error::Unreachable`] or [`Error::NotDurable`], the chunk that follows
    /// them may be too.
    pub enqueued: Vec<Enqueued>,
    /// What stopped it.
    pub error: Error,
}
