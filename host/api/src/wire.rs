//! The JSON and the query strings of the API. Names here are promises.
#![allow(missing_docs, reason = "docs/api.md describes every field")]

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use jiff::Timestamp;
use jobcell_queue as queue;
use serde::{Deserialize, Serialize};

/// Names the tenant to act on, where that is not the token's own.
pub const TENANT_HEADER: &str = "jobcell-tenant";

#[derive(Debug, Serialize, Deserialize)]
pub struct Problem {
    pub title: String,
    pub status: u16,
    pub detail: String,
}

/// A listing. `next` is the cursor of the following page.
#[derive(Debug, Serialize, Deserialize)]
pub struct Items<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

impl<T> From<Vec<T>> for Items<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct QueueName {
    pub tenant: String,
    #[serde(rename = "type")]
    pub job_type: String,
    /// The wiki or Drupal site that it belongs to, unless it is jobcell's own.
    pub source: Option<String>,
}

impl From<&queue::QueueName> for QueueName {
    fn from(name: &queue::QueueName) -> Self {
        Self {
            tenant: name.tenant.to_string(),
            job_type: name.job_type.to_string(),
            source: name.source.as_deref().map(String::from),
        }
    }
}

impl QueueName {
    /// The type, after its source if it has one.
    pub fn qualified_type(&self) -> String {
        self.source.iter().chain([&self.job_type]).map(String::as_str).collect::<Vec<_>>().join(":")
    }
}

impl std::fmt::Display for QueueName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.tenant, self.qualified_type())
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceQuery {
    pub source: Option<String>,
}

/// A job to enqueue. As a query string it has no payload: that is the request's body. Only there does it
/// have a source.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewJob {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub payload: Option<String>,
    pub payload_base64: Option<String>,
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    pub delay: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dedup: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub leaf: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaited: bool,
}

/// Bytes under one of two names: as text where they are UTF-8, otherwise in base64.
#[derive(Debug, Serialize, Deserialize)]
pub enum JobResult {
    #[serde(rename = "result")]
    Text(Option<String>),
    #[serde(rename = "result_base64")]
    Base64(String),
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

fn text_or_base64(bytes: &[u8]) -> (Option<String>, Option<String>) {
    str::from_utf8(bytes)
        .map_or_else(|_| (None, Some(BASE64_STANDARD.encode(bytes))), |text| (Some(text.into()), None))
}

/// States and causes are text here, because a client must accept ones that it does not know.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    #[serde(flatten)]
    pub queue: QueueName,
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
    pub failures: Vec<Failure>,
}

impl Job {
    pub fn new(job: queue::Job, with_payload: bool) -> Self {
        let (payload, payload_base64) =
            job.payload.filter(|_| with_payload).as_deref().map(text_or_base64).unwrap_or_default();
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
            failures: job.failures.into_iter().map(Failure::from).collect(),
        }
    }
}

fn time(time: Timestamp) -> String {
    format!("{time:.3}")
}

#[derive(Debug, Serialize, Deserialize)]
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

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobQuery {
    #[serde(with = "humantime_serde")]
    pub wait: Option<Duration>,
    pub payload: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobsQuery {
    pub state: queue::State,
    pub source: Option<String>,
    pub cursor: Option<String>,
    pub limit: Option<usize>,
    #[serde(default)]
    pub payload: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct QueueStatus {
    #[serde(flatten)]
    pub queue: QueueName,
    pub ready: u64,
    pub delayed: u64,
    pub waiting: u64,
    pub claimed: u64,
    pub abandoned: u64,
    pub done: u64,
    /// The digest of its handler's component.
    pub handler: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct QueueCheck {
    #[serde(flatten)]
    pub queue: QueueName,
    pub findings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Retried {
    pub retried: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Deleted {
    pub deleted: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HandlerOptions {
    #[serde(with = "humantime_serde")]
    pub timeout: Option<Duration>,
    #[serde(serialize_with = "exact_size")]
    pub memory: Option<ByteSize>,
    pub max_attempts: Option<u32>,
    #[serde(with = "humantime_serde")]
    pub backoff: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub max_backoff: Option<Duration>,
    pub keep_results: Option<u32>,
    #[serde(with = "humantime_serde")]
    pub keep_results_for: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub keep_abandoned_for: Option<Duration>,
    pub raw_php: bool,
}

/// A size's own form is rounded.
fn exact_size<S: serde::Serializer>(size: &Option<ByteSize>, serializer: S) -> Result<S::Ok, S::Error> {
    size.map(|size| size.as_u64()).serialize(serializer)
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Handler {
    pub tenant: String,
    #[serde(rename = "type")]
    pub job_type: String,
    pub digest: String,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub memory_bytes: u64,
    #[serde(flatten)]
    pub policy: queue::Policy,
    pub deployed_at: String,
}

impl Handler {
    pub fn new(tenant: &queue::TenantName, job_type: &queue::JobType, handler: queue::Handler) -> Self {
        Self {
            tenant: tenant.to_string(),
            job_type: job_type.to_string(),
            digest: handler.digest.to_string(),
            timeout: handler.timeout,
            memory_bytes: handler.memory_bytes,
            policy: handler.policy,
            deployed_at: time(handler.deployed_at),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Limits {
    pub payload_bytes: u64,
    pub component_bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub scopes: Vec<queue::Scope>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Token {
    pub token: String,
    pub tenant: String,
    pub scopes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewTenant {
    pub name: queue::TenantName,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tenant {
    pub name: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DrupalQueue {
    #[serde(flatten)]
    pub name: QueueName,
    pub items: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClaimQuery {
    pub source: Option<String>,
    #[serde(with = "humantime_serde")]
    pub lease: Option<Duration>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DrupalItem {
    pub id: String,
    pub enqueued_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_base64: Option<String>,
}

impl From<queue::DrupalItem> for DrupalItem {
    fn from(item: queue::DrupalItem) -> Self {
        let (payload, payload_base64) = text_or_base64(&item.data);
        Self { id: item.id.to_string(), enqueued_at: item.created_at.map(time), payload, payload_base64 }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Released {
    pub released: u64,
}
