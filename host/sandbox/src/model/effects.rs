//! What an attempt asks to have committed with its job.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::blob::Blob;

/// State writes and children. Nothing of them has happened yet.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Effects {
    /// The state that the attempt read, as it found it.
    pub reads: BTreeMap<String, Option<Bytes>>,
    /// What is to become of each key.
    pub writes: BTreeMap<String, Write>,
    /// The keys that are to go, and after how long.
    pub expiries: BTreeMap<String, Duration>,
    /// The jobs to enqueue, in order.
    pub children: Vec<Child>,
    /// The batches to create and to seal.
    pub batches: Batches,
    /// The ids that it has been given for children and batches, in order.
    pub ids: Vec<String>,
}

impl Effects {
    /// Whether there is nothing to commit.
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
            && self.expiries.is_empty()
            && self.children.is_empty()
            && self.batches.is_empty()
    }
}

/// `jobcell_transactions` stores it as JSON, as it does a [`Child`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Batches {
    /// Created before the children are enqueued.
    pub created: Vec<NewBatch>,
    /// The ids of those that are sealed after that.
    pub sealed: BTreeSet<String>,
}

impl Batches {
    /// Whether the attempt has left batches alone.
    pub fn is_empty(&self) -> bool {
        self.created.is_empty() && self.sealed.is_empty()
    }
}

/// A batch to create. Its texts are the guest's, and have not been checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are those of wit/job.wit")]
pub struct NewBatch {
    pub id: String,
    pub follow_up: Option<String>,
    pub on_success: Option<String>,
    pub data: Option<String>,
}

/// What is to become of one key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Write {
    /// It gets this value or, with `None`, goes.
    Set(Option<Bytes>),
    /// It grows by this much.
    Add(i64),
}

/// A job to enqueue. Its texts are the guest's, and have not been checked.
///
/// `jobcell_transactions` stores it as JSON, so a field that has been released keeps its name and its form.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are those of wit/job.wit")]
pub struct Child {
    pub job_type: String,
    pub payload: Blob,
    pub delay: Duration,
    pub dedup: Option<String>,
    pub debounce: Option<(String, Option<Duration>)>,
    pub idempotency_key: Option<String>,
    /// `high`, `normal` or `low`.
    pub priority: Option<String>,
    pub order_key: Option<String>,
    pub expires_in: Option<Duration>,
    pub follow_up: Option<(String, Option<String>)>,
    pub joins_batch: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_ms: Option<u64>,
    /// If its parent has asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// A step of its parent waits for it.
    #[serde(skip)]
    pub is_called: bool,
    /// Each file's name for the child, and where its parent has it.
    pub files: Vec<(String, ParentFile)>,
}

/// A file of the job that enqueues a child, by its name in its folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParentFile {
    /// In `/in`.
    Input(String),
    /// In `/out`.
    Output(String),
}

/// `None` if it is no counter, or would overflow.
pub(crate) fn add_to_counter(counter: Option<&[u8]>, amount: i64) -> Option<Bytes> {
    let number: i64 = counter.map_or(Some(0), |digits| str::from_utf8(digits).ok()?.parse().ok())?;
    Some(number.checked_add(amount)?.to_string().into())
}
