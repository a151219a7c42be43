//! Each call that the runtime can make, and the capability that answers it.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wasmtime::Result;

use super::{
    children::{self, ChildOption},
    connections::{self, ConnectionCall},
    fetch::Requests,
    steps::{self, StepCall, StepReply},
};
use crate::{
    bindings::{
        exports::jobcell::job::handler::{Failure, Postponement, Uncaught},
        jobcell::job::{
            batches,
            children::Host as _,
            config,
            context::{self, Host as _},
            files,
            progress::Host as _,
            state,
        },
    },
    capabilities::{
        checks::{TooMuchData, outside_step},
        children::Children,
    },
};

/// As JSON. Bytes travel beside it, as the body.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Call {
    Program,
    Payload,
    Done,
    Fail(Failed),
    Print,

    Id,
    Tenant,
    JobType,
    Attempt,
    MaxAttempts,
    TimeLeftMs,
    EnqueuedAtMs,
    Key(#[serde(with = "KeyKind")] context::KeyKind),
    Parent,
    Batch,
    Schedule,
    TickMs,
    Config(String),
    Secret(String),
    Progress(u8, String),

    GetState(String),
    SetState(String),
    DeleteState(String),
    AddToState(String, i64),
    ExpireState(String, u64),
    /// It gives only the keys. Their values have been read by then.
    ScanState(String, Option<String>),
    Enqueue(String, Vec<ChildOption>),
    EnqueueWithId(String, Vec<ChildOption>),
    CreateBatch(Option<String>, Option<String>, Option<String>),
    SealBatch(String),
    BatchResults(Option<String>),
    BatchFailures(Option<String>),

    ReadFile(String, u64, u32),
    WriteFile(String, bool),
    FileSize(String),
    FindFiles(String),
    RemoveFile(String),

    Connection(ConnectionCall),

    Step(StepCall),

    /// The method, the URL and the headers.
    Send(String, String, Vec<(String, String)>),
    Read(u32),
    Close(u32),
    /// For a request to get further, or for so many milliseconds.
    Wait(Option<u64>),
    /// The bytes that the last wait has announced.
    Chunk,
}

#[derive(Deserialize)]
#[serde(remote = "context::KeyKind", rename_all = "lowercase")]
enum KeyKind {
    Order,
    Dedup,
    Debounce,
    Idempotency,
    Root,
}

#[derive(Deserialize)]
#[serde(tag = "tag", content = "val", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(super) enum Failed {
    Retry(String),
    RetryAfter { message: String, delay_ms: u64 },
    Snooze { message: String, delay_ms: u64 },
    Abandon(String),
    Exception { kind: String, message: String, trace: String },
}

pub(super) enum Reply {
    Nothing,
    Json(Value),
    Bytes(Bytes),
    /// For the handler to catch.
    Error(String),
}

/// What the calls of one attempt share.
pub(crate) struct Calls {
    payload: Bytes,
    requests: Requests,
    /// Until the runtime has made room for it.
    pub(super) reply: Bytes,
    pub(crate) ending: Option<Result<Vec<u8>, Failure>>,
}

impl Calls {
    pub(crate) fn new(payload: Bytes) -> Self {
        Self { payload, requests: Requests::default(), reply: Bytes::new(), ending: None }
    }
}

/// The parts of an instance that calls work on.
pub(crate) struct Guest<'a> {
    pub(crate) calls: &'a mut Calls,
    pub(crate) children: Children<'a>,
}

impl Guest<'_> {
    /// An error ends the attempt.
    pub(super) async fn answer(&mut self, call: Call, body: &[u8]) -> Result<Reply> {
        let (job, requests) = (&mut *self.children.job, &mut self.calls.requests);
        // A request's body counts towards the attempt's memory instead.
        if body.len() as u64 > job.grants.limits.per_call().as_u64() && !matches!(call, Call::Send(..)) {
            return Err(TooMuchData.into());
        }
        // The capability would refuse it too, but only an exception has the handler's line.
        if let Some(what) = call.needs_step().filter(|_| job.is_outside_step()) {
            return Ok(Reply::Error(outside_step(what)));
        }
        Ok(match call {
            Call::Program => job.program.clone().map_or(Reply::Nothing, Reply::Bytes),
            Call::Payload => Reply::Bytes(self.calls.payload.clone()),
            Call::Done => nothing(self.calls.ending.replace(Ok(body.into()))),
            Call::Fail(failed) => nothing(self.calls.ending.replace(Err(failed.into()))),
            Call::Print => Reply::Nothing,

            Call::Id => value(job.id()),
            Call::Tenant => value(job.tenant()),
            Call::JobType => value(job.job_type()),
            Call::Attempt => value(job.attempt()),
            Call::MaxAttempts => value(job.max_attempts()),
            Call::TimeLeftMs => value(job.time_left_ms()),
            Call::EnqueuedAtMs => value(job.enqueued_at_ms()),
            Call::Key(kind) => value(job.key(kind)),
            Call::Parent => value(job.parent()),
            Call::Batch => value(job.batch()),
            Call::Schedule => value(job.schedule()),
            Call::TickMs => value(job.tick_ms()),
            Call::Config(name) => value(config::Host::get(job, name)),
            Call::Secret(name) => value(config::Host::secret(job, name).await?),
            Call::Progress(percent, message) => {
                job.report(percent, message);
                Reply::Nothing
            }

            Call::GetState(key) => state::Host::get(job, key).await?.map_or(Reply::Nothing, bytes),
            Call::SetState(key) => state::Host::set(job, key, body.into()).map(nothing)?,
            Call::DeleteState(key) => state::Host::delete(job, key).map(nothing)?,
            Call::AddToState(key, amount) => state::Host::add(job, key, amount).map(nothing)?,
            Call::ExpireState(key, after_ms) => state::Host::expire(job, key, after_ms).map(nothing)?,
            Call::ScanState(prefix, after) => {
                let page = Box::pin(state::Host::scan(job, prefix, after)).await?;
                value(Vec::from_iter(page.into_iter().map(|(key, _)| key)))
            }
            Call::Enqueue(job_type, options) => {
                let child = children::new_child(&mut self.children, job_type, body.into(), options)?;
                self.children.enqueue(child).map(nothing)?
            }
            Call::EnqueueWithId(job_type, options) => {
                let child = children::new_child(&mut self.children, job_type, body.into(), options)?;
                value(self.children.enqueue_with_id(child)?)
            }
            Call::CreateBatch(follow_up, on_success, data) => {
                value(batches::Host::create(job, follow_up, on_success, data)?)
            }
            Call::SealBatch(id) => batches::Host::seal(job, id).map(nothing)?,
            Call::BatchResults(after) => {
                let page = batches::Host::results(job, after).await?.into_iter();
                Reply::Json(page.map(|it| json!({ "id": it.id, "value": it.value.map(|bytes| BASE64_STANDARD.encode(bytes)) })).collect())
            }
            Call::BatchFailures(after) => {
                let page = batches::Host::failures(job, after).await?.into_iter();
                Reply::Json(page.map(|it| json!({ "id": it.id, "state": it.state, "cause": it.cause, "message": it.message })).collect())
            }

            Call::ReadFile(path, at, length) => {
                files::Host::read(job, path, at, length)?.map_or_else(Reply::Error, bytes)
            }
            Call::WriteFile(path, append) => {
                files::Host::write(job, path, body.into(), append)?.map_or_else(Reply::Error, nothing)
            }
            Call::FileSize(path) => files::Host::size(job, path)?.map_or_else(Reply::Error, value),
            Call::FindFiles(folder) => files::Host::find(job, folder)?.map_or_else(Reply::Error, value),
            Call::RemoveFile(path) => files::Host::remove(job, path)?.map_or_else(Reply::Error, nothing),

            Call::Connection(call) => {
                Reply::Json(Box::pin(connections::answer(job.connections(), call, body)).await?)
            }

            Call::Step(call) => match Box::pin(steps::answer(job, call, body)).await? {
                StepReply::Json(value) => Reply::Json(value),
                StepReply::Done(results) => bytes(results),
            },

            Call::Send(method, url, headers) => requests
                .send(&mut job.http, (method, url, headers), body)
                .await
                .map_or_else(Reply::Error, value),
            Call::Read(id) => nothing(requests.read(id)),
            Call::Close(id) => nothing(requests.close(id)),
            Call::Wait(ms) => value(requests.wait(ms.map_or(Duration::MAX, Duration::from_millis)).await),
            Call::Chunk => Reply::Bytes(std::mem::take(&mut requests.chunk)),
        })
    }
}

impl Call {
    fn needs_step(&self) -> Option<&'static str> {
        match self {
            Self::GetState(_)
            | Self::SetState(_)
            | Self::DeleteState(_)
            | Self::AddToState(..)
            | Self::ExpireState(..)
            | Self::ScanState(..) => Some("the state"),
            Self::Enqueue(..) | Self::EnqueueWithId(..) => Some("child jobs"),
            Self::CreateBatch(..) | Self::SealBatch(_) | Self::BatchResults(_) | Self::BatchFailures(_) => {
                Some("batches")
            }
            Self::Connection(ConnectionCall::Connect(_)) => Some("a connection"),
            Self::Connection(ConnectionCall::Mail(..)) => Some("mail"),
            Self::Send(..) => Some("HTTP"),
            _ => None,
        }
    }
}

fn nothing<T>(_: T) -> Reply {
    Reply::Nothing
}

fn value(value: impl Serialize) -> Reply {
    Reply::Json(json!(value))
}

fn bytes(bytes: Vec<u8>) -> Reply {
    Reply::Bytes(bytes.into())
}

impl From<Failed> for Failure {
    fn from(failed: Failed) -> Self {
        match failed {
            Failed::Retry(message) => Self::Retry(message),
            Failed::RetryAfter { message, delay_ms } => Self::RetryAfter(Postponement { message, delay_ms }),
            Failed::Snooze { message, delay_ms } => Self::Snooze(Postponement { message, delay_ms }),
            Failed::Abandon(message) => Self::Abandon(message),
            Failed::Exception { kind, message, trace } => Self::Exception(Uncaught { kind, message, trace }),
        }
    }
}
