//! What a run, which is a job with steps, stores as it goes.

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Digest, Effects, Failure, JobId, model::files::JobFile};

/// The version that a run is on. Numbers begin again when a handler is removed, so it has a part of the digest too.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunVersion(pub(crate) String);

impl RunVersion {
    /// Of the version with this number and this code.
    pub fn new(number: u32, digest: &Digest) -> Self {
        Self(format!("{number}:{:.12}", digest.as_str()))
    }

    /// As `handler versions` lists it.
    pub fn number(&self) -> u32 {
        self.0.split(':').next().and_then(|digits| digits.parse().ok()).unwrap_or_default()
    }

    /// Whether that is its code.
    pub fn has_code(&self, digest: &Digest) -> bool {
        self.0.split_once(':').is_some_and(|(_, start)| digest.as_str().starts_with(start))
    }
}

/// What is known of a job that has a journal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunState {
    /// `None` while the journal has only signals.
    pub version: Option<RunVersion>,
    /// The number of its last checkpoint, or 0.
    pub saves: u64,
}

/// Lines for a run's journal.
#[derive(Debug, Clone)]
pub struct Checkpoint {
    /// One more than that of the last, so that it is stored once however often it is sent.
    pub number: u64,
    /// The version that has run.
    pub version: RunVersion,
    /// Each ends with a line feed.
    pub lines: Bytes,
}

/// What is stored together with a step.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StepEffects {
    /// Its state writes and children.
    pub effects: Option<Effects>,
    /// All that `/out` has now, if that has changed.
    pub files: Option<Vec<JobFile>>,
    /// If the run has sent children: the stem and the count of each call or map that it waits for.
    pub awaited: Vec<(JobId, u32)>,
}

/// Why a run gives up its slot, and what wakes it.
#[derive(Debug, Clone, PartialEq)]
pub struct Wait {
    /// What it waits for.
    pub kind: WaitKind,
    /// When it goes on in any case.
    pub until: Option<Timestamp>,
    /// How many signals and children's endings it has read. A further signal or failure wakes it.
    pub received: u64,
    /// So many of those in all wake it too.
    pub wake_at: Option<u64>,
    /// Of the step that is to be retried.
    pub failure: Option<Failure>,
}

/// What a run waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WaitKind {
    /// It is delayed, and cannot be promoted.
    Sleep,
    /// It is delayed until a step's next attempt.
    Retry,
    /// It is waiting, for a signal or for children.
    Others,
}
