//! A run's steps, for people.

use std::fmt;

use bytes::Bytes;
use jiff::Timestamp;
use serde::Serialize;

use super::{contents::Journal, record::Kind, step::Step};
use crate::Cause;

/// How far a step has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepState {
    /// Until its time.
    Sleeping,
    /// For a signal or for children.
    Waiting,
    /// An attempt has failed, and another is to come.
    Retrying,
    /// It has its result.
    Done,
    /// For good, unless the job is retried.
    Failed,
}

impl fmt::Display for StepState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// One step.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the fields are those of `jobcell job`")]
pub struct StepSummary {
    pub name: String,
    pub occurrence: u32,
    pub kind: Kind,
    pub state: StepState,
    pub attempts: u32,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub due_at: Option<Timestamp>,
    /// A map's is a list of texts, in JSON.
    pub result: Option<Bytes>,
    pub failure: Option<(Cause, String)>,
    pub children: Option<ChildrenSummary>,
}

/// The children of a call or a map.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the fields are those of `jobcell job`")]
pub struct ChildrenSummary {
    pub job_type: String,
    pub total: u32,
    pub done: u32,
    /// The first that has failed, or else the first that has not ended, or else the first.
    pub id: Option<String>,
}

impl Journal {
    /// The number of the version that the run is on, once it has begun.
    pub fn version(&self) -> Option<u32> {
        self.version
    }

    /// In the order in which they were first stored.
    pub fn summaries(&self) -> Vec<StepSummary> {
        self.steps.iter().map(summary).collect()
    }

    /// The name of each signal that no wait has taken, oldest first.
    pub fn unused_signals(&self) -> Vec<String> {
        let signals = self.signals.iter().flat_map(|(name, kept)| kept.iter().map(move |(at, _)| (at, name)));
        let mut signals = Vec::from_iter(signals);
        signals.sort();
        signals.into_iter().map(|(_, name)| name.clone()).collect()
    }
}

fn summary(step: &Step) -> StepSummary {
    let time = |ms: Option<i64>| Timestamp::from_millisecond(ms?).ok();
    let state = match (step.end, &step.failure, step.kind) {
        (Some(_), None, _) => StepState::Done,
        (Some(_), Some(_), _) => StepState::Failed,
        (None, _, Kind::Run) => StepState::Retrying,
        (None, _, Kind::Sleep) => StepState::Sleeping,
        (None, ..) => StepState::Waiting,
    };
    let result = match (&step.children, step.kind) {
        (Some(children), Kind::Map) => {
            let texts = Vec::from_iter(children.results().map(|result| String::from_utf8_lossy(result)));
            serde_json::to_vec(&texts).ok().map(Bytes::from)
        }
        (Some(children), _) => children.results().next().cloned(),
        (None, _) => step.result.clone(),
    };
    StepSummary {
        name: step.id.0.clone(),
        occurrence: step.id.1,
        kind: step.kind,
        state,
        attempts: step.failed_attempts.saturating_add(step.failure.is_none().into()),
        started_at: time(step.started_at),
        finished_at: time(step.end.map(|end| end.at)),
        due_at: time(step.due_at.filter(|_| step.end.is_none())),
        result: result.filter(|_| state == StepState::Done),
        failure: step.failure.clone(),
        children: step.children.as_ref().map(|children| ChildrenSummary {
            job_type: children.job_type.clone(),
            total: children.count,
            done: children.done,
            id: children.most_telling(),
        }),
    }
}
