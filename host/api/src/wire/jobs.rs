//! Jobs.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::{
    IntoParams, PartialSchema, ToSchema,
    openapi::{
        Object, Ref, RefOr, Schema, Type,
        schema::{AnyOf, SchemaType},
    },
};

use super::{
    files::File,
    queues::QueueName,
    steps::Step,
    text::{text_or_base64, time},
};

/// Bytes under one of two names: as text where they are UTF-8, otherwise in base64.
#[derive(Debug, Serialize, Deserialize)]
pub enum JobResult {
    #[serde(rename = "result")]
    Text(Option<String>),
    #[serde(rename = "result_base64")]
    Base64(String),
}

/// Two optional fields, because generators of clients cannot flatten a choice.
impl PartialSchema for JobResult {
    fn schema() -> RefOr<Schema> {
        let text = Object::builder().schema_type(SchemaType::from_iter([Type::String, Type::Null]));
        let base64 = Object::builder().schema_type(Type::String);
        Object::builder()
            .property("result", text.description(Some("What the handler has returned, if that is text.")))
            .property("result_base64", base64.description(Some("In place of `result`, if that is not text.")))
            .into()
    }
}

impl ToSchema for JobResult {}

/// One of today's states, or one that a later release adds.
pub(super) fn any_state() -> Schema {
    Schema::AnyOf(AnyOf::builder().item(Ref::from_schema_name("State")).item(String::schema()).build())
}

impl JobResult {
    pub fn new(result: Option<&[u8]>) -> Self {
        match result.map(text_or_base64) {
            Some((_, Some(base64))) => Self::Base64(base64),
            text => Self::Text(text.and_then(|(text, _)| text)),
        }
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        match self {
            Self::Text(text) => text.clone().map(String::into_bytes),
            Self::Base64(base64) => BASE64_STANDARD.decode(base64).ok(),
        }
    }
}

/// States and causes are text here, because a client must accept ones that it does not know.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: String,
    #[serde(flatten)]
    pub queue: QueueName,
    #[schema(schema_with = any_state)]
    pub state: String,
    pub attempts: u32,
    pub enqueued_at: Option<String>,
    pub due_at: Option<String>,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_base64: Option<String>,
    #[serde(flatten)]
    pub result: JobResult,
    /// It is done, but its tenant was too far past `max_stored_bytes` for the result to be kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub result_omitted: bool,
    #[schema(value_type = queue::Priority)]
    pub priority: String,
    pub deadline: Option<String>,
    pub order_key: Option<String>,
    pub dedup: Option<String>,
    pub debounce: Option<String>,
    pub idempotency_key: Option<String>,
    /// The signature of its root.
    pub root: Option<String>,
    /// The job that enqueued it.
    pub parent: Option<String>,
    pub batch: Option<String>,
    /// The schedule that enqueued it.
    pub schedule: Option<String>,
    /// The tick of that schedule that it is for.
    pub tick: Option<String>,
    /// The id that its follow-up has, or will have.
    pub follow_up: Option<String>,
    pub progress: Option<Progress>,
    pub traceparent: Option<String>,
    /// What it was given. The bytes are kept until it is done.
    #[serde(default)]
    pub files: Vec<File>,
    /// What its handler wrote to `/out`, once it is done.
    #[serde(default)]
    pub output_files: Vec<File>,
    pub failures: Vec<Failure>,
    /// For a run: the version of its handler that it is on. A listing leaves out this and the next two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
    /// The names of the signals that no wait has taken, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signals: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub percent: u8,
    pub message: String,
}

impl Job {
    pub fn new(job: queue::Job, with_payload: bool) -> Self {
        let (payload, payload_base64) = job
            .payload
            .or(job.kept_payload)
            .filter(|_| with_payload)
            .as_deref()
            .map(text_or_base64)
            .unwrap_or_default();
        Self {
            id: job.id.to_string(),
            queue: (&job.queue).into(),
            state: job.state.to_string(),
            attempts: job.attempts,
            enqueued_at: job.enqueued_at.map(time),
            due_at: job.due_at.map(time),
            started_at: job.started_at.map(time),
            finished_at: job.finished_at.map(time),
            payload,
            payload_base64,
            result: JobResult::new(job.result.as_deref()),
            result_omitted: job.result_omitted,
            priority: job.priority.to_string(),
            deadline: job.deadline.map(time),
            order_key: job.info.order_key,
            dedup: job.info.dedup,
            debounce: job.info.debounce,
            idempotency_key: job.info.idempotency_key,
            root: job.info.root,
            parent: job.info.parent.map(|id| id.to_string()),
            batch: job.batch.map(|id| id.to_string()),
            schedule: job.info.schedule,
            tick: job.info.tick.map(time),
            follow_up: job.follow_up.map(|id| id.to_string()),
            progress: job.progress.map(|it| Progress { percent: it.percent, message: it.message }),
            traceparent: job.traceparent.map(|it| it.to_string()),
            files: job.files.into_iter().map(File::from).collect(),
            output_files: job.output_files.into_iter().map(File::from).collect(),
            failures: job.failures.into_iter().map(Failure::from).collect(),
            version: None,
            steps: None,
            signals: None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub attempt: u32,
    pub cause: String,
    pub message: String,
    pub backtrace: String,
    pub log: String,
    pub failed_at: Option<String>,
}

impl From<queue::Failure> for Failure {
    fn from(failure: queue::Failure) -> Self {
        let queue::Failure { attempt, message, backtrace, log, .. } = failure;
        Self {
            attempt,
            cause: failure.cause.to_string(),
            message,
            backtrace,
            log,
            failed_at: failure.failed_at.map(time),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct JobQuery {
    /// Answer when the job has ended, or after this long. It is cut to 55s.
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub wait: Option<Duration>,
    /// Give its payload too.
    #[param(required = false)]
    pub payload: bool,
    /// Whether to give a run's steps, which take time to read. The default is yes, unless `wait` has run out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Found {
    pub id: String,
}

/// The jobs of one order key that have not ended.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Backlog {
    /// Null if release 0.1.0 enqueued the first job.
    pub order_key: Option<String>,
    pub jobs: u64,
    /// How many of those wait for the key.
    pub waiting: u64,
    /// The job that has held the key for longest.
    pub first: Job,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct BacklogQuery {
    /// The default is 20, and the most is 1,000.
    pub limit: Option<usize>,
}
