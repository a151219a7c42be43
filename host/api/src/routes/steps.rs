//! Sending signals to runs, and moving runs to the current version.

use std::time::{Duration, Instant};

use axum::{Json, body::Body, extract::State, http::StatusCode};
use bytesize::ByteSize;
use jobcell_queue::{Error, JobId, JobType, Scope, Tenant, details::Signal};
use jobcell_worker::{Code, Migration};

use super::jobs::not_found;
use crate::{
    Api,
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, IdempotencyKey, Path, Query},
    wire,
};

/// A page of `migrate` ends with the run that takes it past either.
const PAGE_TIME: Duration = Duration::from_secs(2);

const PAGE_SIZE: usize = 1000;

/// Send a signal to a run.
///
/// The body is its payload. One that comes before the run waits for it is kept.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/signals/{name}", operation_id = "jobs_signal", security(("token" = ["enqueue"]), ("token" = ["control"])),
    params(wire::SignalQuery, wire::IdempotencyHeader), request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = wire::Signalled)),
)]
pub(super) async fn signal(
    caller: Caller,
    Path((id, name)): Path<(JobId, String)>,
    Query(query): Query<wire::SignalQuery>,
    IdempotencyKey(key): IdempotencyKey,
    body: Body,
) -> Reply<wire::Signalled> {
    let scope = if caller.grant().allows(Scope::Control) { Scope::Control } else { Scope::Enqueue };
    let queue = caller.queue_of(scope, &id).await?;
    let (limit, help) = (ByteSize(Signal::MAX_PAYLOAD_BYTES as u64), "send where a step can fetch the data");
    let signal = Signal::new(name, request::bytes(body, limit, "signal's payload", help).await?);
    match queue
        .signal(&id, &query.idempotency_key.or(key).into_iter().fold(signal, Signal::idempotency_key))
        .await
    {
        Err(Error::SignalRefused { .. }) if queue.job(&id).await?.is_none() => Err(not_found(&id)),
        sent => Ok(Json(wire::Signalled { duplicate: !sent? })),
    }
}

/// Move a type's unfinished runs to the current version, if their journals replay on it.
///
/// Each call looks at some of those that are on another version. A page can be empty before the end.
#[utoipa::path(
    post, path = "/v1/queues/{type}/migrate", operation_id = "queues_migrate", security(("token" = ["deploy"])),
    params(wire::MigrateQuery), responses((status = 200, body = wire::Items<wire::Migrated>)),
)]
pub(super) async fn migrate(
    caller: Caller,
    State(api): State<Api>,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::MigrateQuery>,
) -> Reply<wire::Items<wire::Migrated>> {
    let tenant = caller.tenant_for(Scope::Deploy, &job_type).await?;
    // A replay cannot be stopped, so it keeps its permit even if the caller hangs up.
    let page = tokio::spawn(migrate_page(caller, api, (tenant, job_type), query)).await;
    page.map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
}

async fn migrate_page(
    caller: Caller,
    api: Api,
    (tenant, job_type): (Tenant, JobType),
    query: wire::MigrateQuery,
) -> Reply<wire::Items<wire::Migrated>> {
    let deployment = tenant.deployment(&job_type).await?.ok_or_else(|| Error::NoHandler(job_type.clone()))?;
    if !deployment.handler.allow_steps {
        let detail =
            format!("the current handler of `{job_type}` has no steps\nhelp: deploy it with --allow-steps");
        return Err(Problem::new(StatusCode::CONFLICT, detail));
    }
    // A cursor is that of a scan, and the last id that was looked at in its page.
    let (position, after) =
        query.cursor.as_deref().map_or(Some(("0", "")), |it| it.split_once('-')).unwrap_or_default();
    let invalid =
        |_| Problem::bad_request("this is not a valid cursor\nhelp: pass on the `next` of the page before");
    let (mut position, mut after) = (position.parse().map_err(invalid)?, after);

    let _one_at_a_time = api.deploying_tenants.lock(tenant.name().as_str()).await;
    let _permit = api.deploys.acquire().await;
    let owner = api.client.handler_owner(&tenant, &deployment);
    let code = Code { sandbox: &(api.sandbox)()?, files: &api.files, owner: &owner, job_type: &job_type };
    let migration = Migration::new(&tenant, &deployment, code, api.limits.attempt).await?;

    let (began, mut items) = (Instant::now(), Vec::new());
    let next = 'pages: loop {
        let (next_position, runs) = tenant.runs(&job_type, position).await?;
        for (id, run) in runs.into_iter().filter(|(id, _)| id.as_str() > after) {
            let Some(version) = run.version.as_ref().filter(|&it| it != migration.version()) else {
                continue;
            };
            let reason = migration.move_run(&id, &run, query.dry_run).await?;
            items.push(wire::Migrated {
                id: id.to_string(),
                version: version.number(),
                movable: reason.is_none(),
                reason,
            });
            if began.elapsed() > PAGE_TIME || items.len() == PAGE_SIZE {
                break 'pages Some(format!("{position}-{id}"));
            }
        }
        (position, after) = (next_position, "");
        if position == 0 || began.elapsed() > PAGE_TIME {
            break (position != 0).then(|| format!("{position}-"));
        }
    };
    let moved = items.iter().filter(|it| it.movable && !query.dry_run).count();
    if moved > 0 {
        let subject = format!("{moved} of {job_type} to version {}", migration.version().number());
        caller.audit(&tenant, "migrate", &subject).await;
    }
    Ok(Json(wire::Items { items, next }))
}
