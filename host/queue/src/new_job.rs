//! A job on its way into a queue.

use std::time::Duration;

use bytes::Bytes;
use bytesize::ByteSize;
use jiff::Timestamp;

use crate::{Error, JobId, Result, policy::check_duration};

const MAX_KEY_BYTES: usize = 1024;
/// Stored times have 13 digits.
const LATEST_ROOT_MS: i64 = 9_999_999_999_999;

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
    pub(crate) dedup: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) root: Option<Root>,
    pub(crate) awaited: bool,
}

impl NewJob {
    /// A job that is ready at once. The payload is opaque: the handler gets exactly these bytes.
    pub fn new(payload: impl Into<Bytes>) -> Self {
        Self { payload: payload.into(), ..Self::default() }
    }

    /// Makes it ready only after this long.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Drops it if a job with the same key is waiting to be claimed for the first time.
    pub fn dedup(self, key: impl Into<String>) -> Self {
        Self { dedup: Some(key.into()), ..self }
    }

    /// Drops it if a job with the same key was enqueued lately, even one that is done. See
    /// [`ClientOptions::idempotency_window`](crate::ClientOptions::idempotency_window).
    pub fn idempotency_key(self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self }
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

    pub(crate) fn validate(&self, payload_limit: ByteSize) -> Result<()> {
        if self.payload.len() as u64 > payload_limit.as_u64() {
            return Err(Error::PayloadTooLarge { size: self.payload.len(), limit: payload_limit });
        }
        check_duration("delay", self.delay, Duration::ZERO)?;
        check_key("de-duplication key", self.dedup.as_deref())?;
        check_key("idempotency key", self.idempotency_key.as_deref())?;
        check_key("root signature", self.root.as_ref().map(|root| root.signature.as_str()))?;
        match self.root.as_ref().and_then(|root| root.time) {
            Some(time) if !(0..=LATEST_ROOT_MS).contains(&time.as_millisecond()) => {
                Err(Error::invalid("root time", &time.to_string(), "use a time from 1970 to 2285"))
            }
            _ => Ok(()),
        }
    }
}

fn check_key(what: &'static str, key: Option<&str>) -> Result<()> {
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
pub struct Enqueued {
    /// The job's id or, for a duplicate, the id of the job that stands for it.
    pub id: JobId,
    /// Whether it was dropped for its de-duplication or idempotency key.
    pub duplicate: bool,
}
