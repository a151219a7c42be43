//! One line of a journal. Journals outlast an upgrade, so a field that has been released keeps its name and its form.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Cause, model::blob::Blob};

/// A step's name, and which of the run's steps of that name it is, from 1.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct StepId(pub(crate) String, pub(crate) u32);

impl StepId {
    /// Short, and safe in any key.
    pub(crate) fn key(&self) -> String {
        hex::encode(&Sha256::digest(format!("{} {}", self.1, self.0))[..16])
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(name, 1) => write!(formatter, "`{name}`"),
            Self(name, occurrence) => write!(formatter, "`{name}` (number {occurrence})"),
        }
    }
}

/// Which function has made a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "wit/job.wit documents each")]
pub enum Kind {
    Run,
    Sleep,
    Wait,
    Call,
    Map,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Times are Unix milliseconds. Scripts write the last two.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Record {
    Began {
        at: i64,
        seed: String,
        version: u32,
    },
    Migrated {
        version: u32,
    },
    /// For every kind but `run`.
    Started {
        step: StepId,
        kind: Kind,
        at: i64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        due_at: Option<i64>,
        /// Their type and their count.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        children: Option<(String, u32)>,
    },
    /// The children at these positions have been enqueued.
    Sent {
        step: StepId,
        stem: String,
        positions: Vec<u32>,
    },
    Done {
        step: StepId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        started_at: Option<i64>,
        at: i64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Blob>,
        /// Its result is the oldest unused signal of its name.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_signal: bool,
    },
    /// Without `retry_at`, it has failed for good.
    Failed {
        step: StepId,
        started_at: i64,
        at: i64,
        cause: Cause,
        message: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        retry_at: Option<i64>,
    },
    /// The job was abandoned for this step. If it ever goes on, that is a retry, and the step begins again.
    Abandoned {
        step: StepId,
    },
    Signal {
        at: i64,
        name: String,
        payload: Blob,
    },
    Child(ChildEnding),
}

/// The fields of a follow-up's payload.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ChildEnding {
    pub(crate) at: i64,
    pub(crate) job: String,
    pub(crate) state: String,
    pub(crate) result: Option<String>,
    pub(crate) result_base64: Option<String>,
    pub(crate) failure: Option<ChildFailure>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ChildFailure {
    pub(crate) cause: String,
    pub(crate) message: String,
}

impl Record {
    pub(crate) fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("a record has only text keys");
        line.push(b'\n');
        line
    }

    /// Whether it has come from outside the run.
    pub(crate) fn is_received(&self) -> bool {
        matches!(self, Self::Signal { .. } | Self::Child(_))
    }
}

/// The line that says that a run is on this version from now on.
pub fn line_of_migration(version: u32) -> Vec<u8> {
    Record::Migrated { version }.line()
}
