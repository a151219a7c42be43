//! Adding jobs.

use std::fmt;

use axum::{Json, body::Body, extract::State, http::HeaderMap};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use jobcell_queue::{Enqueued, JobType, NewJob, Queue, Scope, TraceParent, details::JobFile};
use serde::de::{Deserialize, Deserializer, Error as _, SeqAccess, Visitor};

use super::files;
use crate::{
    Api,
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, IdempotencyKey, Path, Query},
    wire,
};

const MAX_BULK_JOBS: usize = 10_000;

/// Add a job, with the body as its payload.
#[utoipa::path(
    post, path = "/v1/queues/{type}/jobs", operation_id = "enqueue_one", security(("token" = ["enqueue"])),
    params(wire::NewJob, wire::IdempotencyHeader),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = Enqueued)),
)]
pub(super) async fn one(
    caller: Caller,
    State(api): State<Api>,
    Path(job_type): Path<JobType>,
    Query(mut options): Query<wire::NewJob>,
    IdempotencyKey(key): IdempotencyKey,
    headers: HeaderMap,
    body: Body,
) -> Reply<Enqueued> {
    let queue = caller.queue(Scope::Enqueue, &job_type, options.source.as_deref()).await?;
    caller.require_types(&options.follow_up)?;
    if options.payload.is_some() || options.payload_base64.is_some() {
        return Err(Problem::bad_request(
            "the query names a payload\nhelp: send the payload as the request's body",
        ));
    }
    options.traceparent = options.traceparent.or(traceparent(&headers));
    options.idempotency_key = options.idempotency_key.or(key);
    let help = "give the job a file in its place, or have the operator raise `payload` under [limits]";
    let payload = request::bytes(body, api.client.options().payload_limit, "payload", help).await?;
    let files = files::named_by(&options, &queue, &caller.owner_of(&queue)).await?;
    Ok(Json(queue.enqueue(options.with_payload(payload, files).map_err(Problem::bad_request)?).await?))
}

/// Add up to 10,000 jobs.
///
/// Every job is checked before any is stored.
#[utoipa::path(
    post, path = "/v1/queues/{type}/jobs/bulk", operation_id = "enqueue_many", security(("token" = ["enqueue"])),
    params(wire::BulkQuery, wire::IdempotencyHeader),
    request_body = Vec<wire::NewJob>,
    responses((status = 200, body = wire::Items<Enqueued>)),
)]
pub(super) async fn many(
    caller: Caller,
    State(api): State<Api>,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::BulkQuery>,
    IdempotencyKey(key): IdempotencyKey,
    headers: HeaderMap,
    body: Body,
) -> Reply<wire::Items<Enqueued>> {
    let queue = caller.queue(Scope::Enqueue, &job_type, query.source.as_deref()).await?;
    // Room for the largest payload with its quotes escaped, or in base64, among others.
    let limit = ByteSize(2 * api.client.options().payload_limit.as_u64()) + ByteSize::mib(16);
    let Bulk(listed) = request::json(body, limit).await?;
    let trace = traceparent(&headers);
    let tenant = caller.owner_of(&queue);
    let mut jobs = Vec::new();
    for (number, mut job) in (1..).zip(listed) {
        caller.require_types(&job.follow_up)?;
        job.traceparent = job.traceparent.or(trace.clone());
        let window = query.idempotency_window.filter(|_| job.idempotency_key.is_none());
        job.idempotency_key = job.idempotency_key.or(key.as_ref().map(|key| format!("{key}:{number}")));
        let checked =
            files::named_by(&job, &queue, &tenant).await.and_then(|files| listed_job(&queue, job, files));
        let checked = checked.map(|job| window.into_iter().fold(job, NewJob::idempotency_window));
        jobs.push(checked.map_err(|problem| problem.about(format!("nothing was enqueued; job {number}")))?);
    }
    match queue.enqueue_many(jobs).await {
        Ok(enqueued) => Ok(Json(enqueued.into())),
        Err(stopped) if stopped.enqueued.is_empty() => Err(stopped.error.into()),
        Err(stopped) => Err(Problem::from(stopped.error)
            .about(format!("the first {} jobs were enqueued", stopped.enqueued.len()))),
    }
}

/// W3C has a header that is not valid ignored.
fn traceparent(headers: &HeaderMap) -> Option<TraceParent> {
    headers.get("traceparent")?.to_str().ok()?.parse().ok()
}

/// Stops reading at the limit: an empty object takes 3 bytes in the request and 50 times that here.
struct Bulk(Vec<wire::NewJob>);

impl<'de> Deserialize<'de> for Bulk {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Bulk {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array of jobs")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut jobs: A) -> Result<Self, A::Error> {
        let numbered = |number, error| A::Error::custom(format!("job {number}: {error}"));
        while let Some(job) = jobs.next_element().map_err(|error| numbered(self.0.len() + 1, error))? {
            if self.0.len() == MAX_BULK_JOBS {
                return Err(A::Error::custom(format!("there are more than {MAX_BULK_JOBS} jobs")));
            }
            self.0.push(job);
        }
        Ok(self)
    }
}

fn listed_job(queue: &Queue, mut listed: wire::NewJob, files: Vec<JobFile>) -> Result<NewJob, Problem> {
    if listed.source.is_some() {
        return Err(Problem::bad_request(
            "a job names a `source`\nhelp: name one for all the jobs, in the query",
        ));
    }
    let payload = match (listed.payload.take(), listed.payload_base64.take()) {
        (text, None) => text.unwrap_or_default().into(),
        (None, Some(base64)) => BASE64_STANDARD
            .decode(base64)
            .map_err(|error| Problem::bad_request(format!("`payload_base64` is not base64: {error}")))?
            .into(),
        (Some(_), Some(_)) => {
            return Err(Problem::bad_request("give `payload` or `payload_base64`, not both"));
        }
    };
    let job = listed.with_payload(payload, files).map_err(Problem::bad_request)?;
    queue.validate(&job)?;
    Ok(job)
}
