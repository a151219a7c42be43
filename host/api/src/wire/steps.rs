//! The steps of a run, its signals, and its move to another version.

use jobcell_queue::internal::RunningStep;
use jobcell_sandbox::journal::StepSummary;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::text::{text_or_base64, time};

const RESULT_BYTES: usize = 64 << 10;

const ALL_RESULTS_BYTES: usize = 8 << 20;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub name: String,
    /// `run`, `sleep`, `wait`, `call` or `map`.
    pub kind: String,
    /// `running`, `sleeping`, `waiting`, `retrying`, `done` or `failed`. If its job has ended before it, `unfinished`.
    pub state: String,
    pub attempts: u32,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    /// The end of its sleep or its timeout, or the time of its next attempt.
    pub due_at: Option<String>,
    /// A wait's is the signal's payload. A map's is a list of texts, in JSON.
    pub result: Option<String>,
    /// In place of `result`, if that is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_base64: Option<String>,
    /// The result is over 64 KiB, or earlier ones have filled 8 MiB. `export` gives all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub result_omitted: bool,
    /// Of its last attempt.
    pub failure: Option<StepFailure>,
    pub children: Option<StepChildren>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StepFailure {
    pub cause: String,
    pub message: String,
}

/// The children of a call or a map.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StepChildren {
    #[serde(rename = "type")]
    pub job_type: String,
    pub total: u32,
    pub done: u32,
    /// The first that has failed, or else the first that has not ended, or else the first.
    pub id: Option<String>,
}

impl Step {
    /// `is_over` says that the job will never go on.
    pub fn list(stored: Vec<StepSummary>, mut running: Vec<RunningStep>, is_over: bool) -> Vec<Self> {
        let mut room = ALL_RESULTS_BYTES;
        let mut steps = Vec::new();
        for summary in stored {
            let is_it =
                |it: &mut RunningStep| (&it.name, it.occurrence) == (&summary.name, summary.occurrence);
            let is_running = running.extract_if(.., is_it).count() > 0;
            let mut step = Self::stored(summary, &mut room);
            if step.finished_at.is_none() && is_over {
                (step.state, step.due_at) = ("unfinished".into(), None);
            } else if step.state == "retrying" && is_running {
                (step.state, step.attempts, step.due_at) = ("running".into(), step.attempts + 1, None);
            }
            steps.push(step);
        }
        steps.extend(running.into_iter().map(|RunningStep { name, started_ms, .. }| Self {
            name,
            kind: "run".into(),
            state: "running".into(),
            attempts: 1,
            started_at: jiff::Timestamp::from_millisecond(started_ms).ok().map(time),
            ..Self::default()
        }));
        steps
    }

    fn stored(step: StepSummary, room: &mut usize) -> Self {
        let shown = step.result.as_ref().filter(|result| result.len() <= RESULT_BYTES.min(*room));
        *room -= shown.map_or(0, |result| result.len());
        let (result, result_base64) = shown.map(|result| text_or_base64(result)).unwrap_or_default();
        Self {
            result_omitted: step.result.is_some() && shown.is_none(),
            name: step.name,
            kind: step.kind.to_string(),
            state: step.state.to_string(),
            attempts: step.attempts,
            started_at: step.started_at.map(time),
            finished_at: step.finished_at.map(time),
            due_at: step.due_at.map(time),
            result,
            result_base64,
            failure: step.failure.map(|(cause, message)| StepFailure {
                cause: jobcell_worker::stored_cause(cause).to_string(),
                message,
            }),
            children: step.children.map(|it| StepChildren {
                job_type: it.job_type,
                total: it.total,
                done: it.done,
                id: it.id,
            }),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct SignalQuery {
    /// Drop the signal if the job has lately had one with this key.
    pub idempotency_key: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Signalled {
    /// Whether it was dropped for its idempotency key.
    pub duplicate: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct MigrateQuery {
    /// Only say which runs could be moved.
    #[param(required = false)]
    pub dry_run: bool,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Migrated {
    pub id: String,
    /// The version that it was on.
    pub version: u32,
    /// Unless this was a dry run, it has been moved.
    pub movable: bool,
    /// Why it is not movable.
    pub reason: Option<String>,
}
