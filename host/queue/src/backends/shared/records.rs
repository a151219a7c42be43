//! The bytes of stored jobs, results and failures. Scripts put a time stamp before each.

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    BatchId, Cause, Claim, Failure, JobId, Priority, Progress, State, TraceParent,
    model::{
        claims::checkpoint::{RunState, RunVersion},
        files::{HasFiles, JobFile},
        jobs::{follow_up::StoredFollowUp, info::JobInfo},
        json::{timestamp, to_json, unstamp},
    },
};

/// The line of JSON before a result's bytes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) state: State,
    pub(crate) attempts: u32,
    pub(crate) enqueued_ms: Option<i64>,
    pub(crate) started_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) follow_up: Option<JobId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) files: Vec<JobFile>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) output_files: Vec<JobFile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) info: Option<Box<JobInfo>>,
    /// How many of the last bytes are the payload, and not the result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) payload_bytes: Option<usize>,
    /// A script sets it.
    #[serde(default, skip_serializing)]
    pub(crate) result_omitted: bool,
}

pub(super) fn encode_result(claim: &Claim, state: State, result: &[u8], output_files: &[JobFile]) -> Vec<u8> {
    let ending = Ending {
        state,
        attempts: claim.attempt,
        enqueued_ms: claim.enqueued_at.map(Timestamp::as_millisecond),
        started_ms: Some(claim.claimed_at.as_millisecond()),
        follow_up: claim.follow_up.clone(),
        files: claim.files.clone(),
        output_files: output_files.into(),
        info: claim.info.clone(),
        payload_bytes: claim.kept_payload.as_ref().map(Bytes::len),
        result_omitted: false,
    };
    let mut record = to_json(&ending).into_bytes();
    record.push(b'\n');
    record.extend_from_slice(result);
    record.extend_from_slice(claim.kept_payload.as_deref().unwrap_or_default());
    record
}

pub(crate) fn decode_result(record: &Bytes) -> serde_json::Result<(Ending, Bytes)> {
    let line = record.split(|&byte| byte == b'\n').next().unwrap_or_default();
    Ok((serde_json::from_slice(line)?, record.slice((line.len() + 1).min(record.len())..)))
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredFailure {
    cause: String,
    message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    backtrace: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    log: String,
    attempt: u32,
    started_ms: Option<i64>,
}

pub(super) fn encode_failure(claim: &Claim, failure: &Failure) -> String {
    to_json(&StoredFailure {
        cause: failure.cause.to_string(),
        message: failure.message.clone(),
        backtrace: failure.backtrace.clone(),
        log: failure.log.clone(),
        attempt: claim.attempt,
        started_ms: Some(claim.claimed_at.as_millisecond()),
    })
}

/// A damaged line is shown as a failure that says so, and hides nothing else of its job.
pub(crate) fn decode_failures(lines: &Bytes) -> Vec<Failure> {
    let lines =
        lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(|line| lines.slice_ref(line));
    lines
        .map(|line| {
            let (failed_at, json) = unstamp(line);
            let stored: StoredFailure = serde_json::from_slice(&json).unwrap_or_else(|error| StoredFailure {
                message: format!("the record of this failure is damaged in Redis: {error}"),
                ..StoredFailure::default()
            });
            Failure {
                cause: stored.cause.parse().unwrap_or(Cause::Unknown),
                message: stored.message,
                backtrace: stored.backtrace,
                log: stored.log,
                attempt: stored.attempt,
                started_at: stored.started_ms.and_then(timestamp),
                failed_at,
            }
        })
        .collect()
}

/// A job's entry in `h-meta`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Meta {
    pub(crate) root: Option<String>,
    pub(crate) root_ms: i64,
    pub(super) awaited: bool,
    pub(super) ready_ms: Option<i64>,
    pub(crate) priority: Priority,
    pub(crate) deadline_ms: Option<i64>,
    pub(crate) batch: Option<BatchId>,
    pub(crate) follow_up: Option<StoredFollowUp>,
    pub(crate) progress: Option<StoredProgress>,
    pub(crate) trace: Option<TraceParent>,
    pub(super) files: HasFiles,
    pub(crate) info: Option<Box<JobInfo>>,
    version: Option<RunVersion>,
    saves: u64,
    pieces: u64,
    /// JSON of its running steps.
    pub(crate) running: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredProgress {
    pub(crate) attempt: u32,
    #[serde(flatten)]
    pub(crate) progress: Progress,
}

impl Meta {
    pub(crate) fn run(&self) -> Option<RunState> {
        (self.pieces > 0).then(|| RunState { version: self.version.clone(), saves: self.saves })
    }

    /// A damaged entry reads as none. Scripts set such a job aside.
    pub(crate) fn read(json: Option<Bytes>) -> Self {
        json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }
}
