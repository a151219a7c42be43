//! What the sandbox needs from whoever runs it.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::{
    batch::{BatchFailure, BatchResult},
    span::Span,
};

/// Something that is read from Redis for a guest.
pub type Read<T> = BoxFuture<'static, Result<T, ReadError>>;

/// Why that has failed. Either ends the attempt.
#[derive(Debug)]
pub enum ReadError {
    /// The job is not to blame, so the attempt does not count.
    Unavailable(String),
    /// Trying again at once would not help.
    Refused(String),
}

/// The daemon's side of one attempt.
pub trait Services: Send + Sync {
    /// Asks for more memory. `false` refuses it.
    fn charge(&self, bytes: u64) -> bool;

    /// Gives back memory before the attempt ends.
    fn refund(&self, bytes: u64);

    /// Reads the tenant's state.
    fn read_state(&self, key: &str) -> Read<Option<Bytes>>;

    /// The next keys of the state after `after` that begin with `prefix`, in order. It gives none only at the end.
    fn scan_state(&self, prefix: &str, after: Option<&str>) -> Read<Vec<(String, Bytes)>>;

    /// Reads one of the tenant's secrets.
    fn read_secret(&self, name: &str) -> Read<Option<String>>;

    /// The next results of the batch that the job follows up. It gives none only at the end.
    fn batch_results(&self, after: Option<&str>) -> Read<Vec<BatchResult>>;

    /// The same, for that batch's failures.
    fn batch_failures(&self, after: Option<&str>) -> Read<Vec<BatchFailure>>;

    /// An id for a child of this type or, without one, for a batch.
    fn new_id(&self, job_type: Option<&str>) -> String;

    /// Whether the job is still this attempt's. If not, no request is sent, and the caller must end the attempt.
    fn holds_job(&self) -> bool;

    /// Hears `true` when the guest begins to wait in a host call, and `false` when it goes on.
    fn note_wait(&self, waits: bool);

    /// Hears how far the guest says it has got.
    fn note_progress(&self, percent: u8, message: &str);

    /// Hears of HTTP bodies as they pass, so that they count even if the attempt is stopped.
    fn note_traffic(&self, more: Traffic);

    /// The attempt's, if it is traced.
    fn span(&self) -> Option<Arc<dyn Span>> {
        None
    }
}

type ReadSecret = dyn Fn(&str) -> Read<Option<String>> + Send + Sync;

/// For an attempt with no daemon around it: memory is not shared, and this is all that it can read.
#[derive(Default)]
pub struct Standalone {
    pub(crate) state: Mutex<BTreeMap<String, Bytes>>,
    pub(crate) secrets: Option<Box<ReadSecret>>,
    pub(crate) batch_results: Vec<BatchResult>,
    pub(crate) batch_failures: Vec<BatchFailure>,
    /// The first ids that it gives out. Further ones are numbers.
    pub(crate) ids: Vec<String>,
    pub(crate) ids_given: AtomicUsize,
}

impl Standalone {
    /// As large as a daemon's pages of the state.
    pub const PAGE_SIZE: usize = 100;

    /// With this state.
    pub fn new(state: BTreeMap<String, Bytes>) -> Self {
        Self { state: state.into(), ..Self::default() }
    }

    /// With the tenant's secrets.
    pub fn with_secrets(read: impl Fn(&str) -> Read<Option<String>> + Send + Sync + 'static) -> Self {
        Self { secrets: Some(Box::new(read)), ..Self::default() }
    }
}

fn ready<T: Send + 'static>(value: T) -> Read<T> {
    Box::pin(std::future::ready(Ok(value)))
}

fn page_after<T: Clone + Send + 'static>(
    all: &[T],
    after: Option<&str>,
    id: fn(&T) -> &String,
) -> Read<Vec<T>> {
    let last = after.map(|after| all.iter().rposition(|item| id(item) == after).unwrap_or(all.len()));
    ready(all.iter().skip(last.map_or(0, |last| last + 1)).take(Standalone::PAGE_SIZE).cloned().collect())
}

impl Services for Standalone {
    fn charge(&self, _: u64) -> bool {
        true
    }

    fn refund(&self, _: u64) {}

    fn read_state(&self, key: &str) -> Read<Option<Bytes>> {
        ready(self.state.lock().get(key).cloned())
    }

    fn scan_state(&self, prefix: &str, after: Option<&str>) -> Read<Vec<(String, Bytes)>> {
        let state = self.state.lock();
        let found = state.iter().filter(|(key, _)| key.starts_with(prefix) && Some(key.as_str()) > after);
        ready(found.take(Self::PAGE_SIZE).map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn read_secret(&self, name: &str) -> Read<Option<String>> {
        self.secrets.as_ref().map_or_else(|| ready(None), |read| read(name))
    }

    fn batch_results(&self, after: Option<&str>) -> Read<Vec<BatchResult>> {
        page_after(&self.batch_results, after, |it| &it.id)
    }

    fn batch_failures(&self, after: Option<&str>) -> Read<Vec<BatchFailure>> {
        page_after(&self.batch_failures, after, |it| &it.id)
    }

    fn new_id(&self, job_type: Option<&str>) -> String {
        let given = self.ids_given.fetch_add(1, Relaxed);
        let stem = job_type.map(|job_type| format!("{job_type}.")).unwrap_or_default();
        self.ids.get(given).cloned().unwrap_or_else(|| format!("{stem}local{}", given + 1))
    }

    fn holds_job(&self) -> bool {
        true
    }

    fn note_wait(&self, _: bool) {}

    fn note_progress(&self, _: u8, _: &str) {}

    fn note_traffic(&self, _: Traffic) {}
}

/// The bytes of an attempt's request and response bodies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's documentation names each field")]
pub struct Traffic {
    pub sent: u64,
    pub received: u64,
}
