//! Reading, retrying, promoting and cancelling one job.

use axum::{Json, extract::State as Shared, http::StatusCode};
use futures_util::{StreamExt, stream};
use jobcell_queue::{Job, JobId, JobType, Scope, State};

use super::journals;
use crate::{
    Api, all_tenants,
    caller::Caller,
    problem::{Problem, Reply},
    request::{MAX_WAIT, Path, Query},
    wire,
};

/// Show a job, after waiting up to 55 s for it to end.
#[utoipa::path(
    get, path = "/v1/jobs/{id}", operation_id = "jobs_show", security(("token" = ["read"])),
    params(wire::JobQuery), responses((status = 200, body = wire::Job)),
)]
pub(super) async fn show(
    caller: Caller,
    Shared(api): Shared<Api>,
    Path(id): Path<JobId>,
    Query(query): Query<wire::JobQuery>,
) -> Reply<wire::Job> {
    let queue = caller.queue_of(Scope::Read, &id).await?;
    let _waiting = caller.begin_wait(&api, query.wait).await?;
    let job = queue.wait(&id, query.wait.unwrap_or_default().min(MAX_WAIT)).await?;
    let mut job = job.ok_or_else(|| not_found(&id))?;
    let wants_steps = query.steps.unwrap_or(query.wait.is_none() || job.state.has_ended());
    if !wants_steps || (!job.has_journal && job.running_steps.is_empty()) {
        return Ok(Json(wire::Job::new(job, query.payload)));
    }
    let journal = journals::read(&api, &queue, &job).await?;
    let is_over = job.state.has_ended() && job.state != State::Abandoned;
    let steps = Some(wire::Step::list(journal.summaries(), std::mem::take(&mut job.running_steps), is_over));
    let (version, signals) = (journal.version(), Some(journal.unused_signals()));
    Ok(Json(wire::Job { version, steps, signals, ..wire::Job::new(job, query.payload) }))
}

/// Make an abandoned job ready again.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/retry", operation_id = "jobs_retry", security(("token" = ["control"])),
    responses((status = 200, body = wire::Retried)),
)]
pub(super) async fn retry(caller: Caller, Path(id): Path<JobId>) -> Reply<wire::Retried> {
    let queue = caller.queue_of(Scope::Control, &id).await?;
    if queue.retry(&id).await? {
        caller.audit(&caller.owner_of(&queue), "retry", id.as_str()).await;
        return Ok(Json(wire::Retried { retried: 1 }));
    }
    let Job { state, deadline, .. } = queue.job(&id).await?.ok_or_else(|| not_found(&id))?;
    if let (State::Abandoned, Some(deadline)) = (state, deadline) {
        let help = format!("enqueue it again; `jobcell job {id} --payload` shows its payload");
        let detail =
            format!("job {id} stays abandoned, because its deadline passed at {deadline}\nhelp: {help}");
        return Err(Problem::new(StatusCode::CONFLICT, detail));
    }
    let help = if state.has_ended() { "enqueue it again instead" } else { "it is still to run" };
    let detail = format!("job {id} is {state}, and only an abandoned job can be retried\nhelp: {help}");
    Err(Problem::new(StatusCode::CONFLICT, detail))
}

/// Make a delayed job ready now.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/promote", operation_id = "jobs_promote", security(("token" = ["control"])),
    responses((status = 200, body = wire::Promoted)),
)]
pub(super) async fn promote(caller: Caller, Path(id): Path<JobId>) -> Reply<wire::Promoted> {
    let queue = caller.queue_of(Scope::Control, &id).await?;
    if queue.promote(&id).await? {
        caller.audit(&caller.owner_of(&queue), "promote", id.as_str()).await;
        return Ok(Json(wire::Promoted { promoted: 1 }));
    }
    let state = queue.job(&id).await?.ok_or_else(|| not_found(&id))?.state;
    if state == State::Delayed {
        let help = "to let a run be hurried, have it wait for a signal with a timeout";
        let detail = format!("job {id} is a run that sleeps, and a sleep cannot be cut short\nhelp: {help}");
        return Err(Problem::new(StatusCode::CONFLICT, detail));
    }
    let help = if state == State::Abandoned {
        "`jobcell retry` runs it again"
    } else {
        "`jobcell why` says what it waits for"
    };
    let detail = format!("job {id} is {state}, and only a delayed job can be promoted\nhelp: {help}");
    Err(Problem::new(StatusCode::CONFLICT, detail))
}

/// Cancel a job.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/cancel", operation_id = "jobs_cancel", security(("token" = ["enqueue"]), ("token" = ["control"])),
    responses((status = 200, body = wire::Cancelled)),
)]
pub(super) async fn cancel(caller: Caller, Path(id): Path<JobId>) -> Reply<wire::Cancelled> {
    let scope = if caller.grant().allows(Scope::Enqueue) { Scope::Enqueue } else { Scope::Control };
    let queue = caller.queue_of(scope, &id).await?;
    if queue.cancel(&id).await? {
        caller.audit(&caller.owner_of(&queue), "cancel", id.as_str()).await;
        return Ok(Json(wire::Cancelled { cancelled: 1 }));
    }
    let state = queue.job(&id).await?.ok_or_else(|| not_found(&id))?.state;
    Err(Problem::new(
        StatusCode::CONFLICT,
        format!("job {id} is {state} already\nhelp: `jobcell purge` deletes what is kept of ended jobs"),
    ))
}

/// Find a job by its idempotency key.
#[utoipa::path(
    get, path = "/v1/queues/{type}/idempotency-keys/{key}", operation_id = "jobs_find", security(("token" = ["read"])),
    params(wire::SourceQuery), responses((status = 200, body = wire::Found)),
)]
pub(super) async fn find(
    caller: Caller,
    Path((job_type, key)): Path<(JobType, String)>,
    Query(query): Query<wire::SourceQuery>,
) -> Reply<wire::Found> {
    let id = caller.queue(Scope::Read, &job_type, query.source.as_deref()).await?.find(&key).await?;
    let detail = || {
        format!(
            "no `{job_type}` job has the idempotency key {key:.200?}\nhelp: a key is remembered for `idempotency_window`, a day by default"
        )
    };
    Ok(Json(wire::Found { id: id.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, detail()))?.to_string() }))
}

/// Say which tenant has a job.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/tenant", operation_id = "jobs_owner", security(("token" = ["operator"])),
    responses((status = 200, body = wire::QueueName)),
)]
pub(super) async fn owner(caller: Caller, Path(id): Path<JobId>) -> Reply<wire::QueueName> {
    let (client, job_type) = (caller.operator()?, id.job_type()?);
    let (mut names, _) = all_tenants::queues(client, caller.accepts_part).await?;
    names.retain(|name| name.job_type == job_type);
    let find = async |tenant| client.tenant_named(tenant).queue_of(&id)?.job(&id).await;
    let looks = Vec::from_iter(names.into_iter().map(|name| find(name.tenant)));
    let mut found = stream::iter(looks).buffer_unordered(all_tenants::COUNTED_AT_ONCE);
    while let Some(job) = found.next().await {
        if let Some(job) = job? {
            return Ok(Json((&job.queue).into()));
        }
    }
    Err(not_found(&id))
}

pub(super) fn not_found(id: &JobId) -> Problem {
    let help = "check the id and the tenant; an ended job is remembered only while its result is kept (--keep-results)";
    Problem::new(StatusCode::NOT_FOUND, format!("there is no job {id}\nhelp: {help}"))
}
