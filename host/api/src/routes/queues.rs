//! Whole queues: counting, checking and deleting.

use axum::{Json, extract::State, http::StatusCode};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use jobcell_queue::{JobType, Queue, Scope, Tenant, internal::Placement};

use crate::{
    Api,
    all_tenants::{COUNTED_AT_ONCE, Unreachable},
    caller::Caller,
    problem::{Problem, Reply},
    request::{Path, Query},
    wire,
};

const GROUPS: usize = 100;

/// Count the jobs of every queue.
#[utoipa::path(
    get, path = "/v1/queues", operation_id = "queues_status", security(("token" = ["read"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::QueueStatus>)),
)]
pub(super) async fn status(
    State(api): State<Api>,
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Result<(Unreachable, Json<wire::Items<wire::QueueStatus>>), Problem> {
    let (wire::Items { items: queues, next }, unreachable) = caller.queues(Scope::Read, &page).await?;
    let placements = placements(&api).await;
    let counted = stream::iter(queues)
        .map(|queue| queue_status(caller.owner_of(&queue), queue, &placements))
        .buffered(COUNTED_AT_ONCE);
    let statuses: Vec<_> = counted.try_collect().await?;
    Ok((unreachable, Json(wire::Items { items: statuses.into_iter().flatten().collect(), next })))
}

/// Count the jobs of one queue.
#[utoipa::path(
    get, path = "/v1/queues/{type}", operation_id = "queues_show", security(("token" = ["read"])),
    params(wire::SourceQuery), responses((status = 200, body = wire::QueueStatus)),
)]
pub(super) async fn show(
    State(api): State<Api>,
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::SourceQuery>,
) -> Reply<wire::QueueStatus> {
    let queue = caller.queue(Scope::Read, &job_type, query.source.as_deref()).await?;
    let missing = format!("there is no queue {}\nhelp: `jobcell status` lists the queues", queue.name());
    let status = queue_status(caller.owner_of(&queue), queue, &placements(&api).await).await?;
    status.map(Json).ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, missing))
}

/// Of the daemons that are up. There are none while the shard that lists them is down, so that the others' queues show.
async fn placements(api: &Api) -> Vec<Placement> {
    let daemons = api.client.living_daemons().await.unwrap_or_default();
    daemons.into_iter().map(|daemon| daemon.placement).collect()
}

/// `None` for a queue of ours that has neither jobs nor a handler.
async fn queue_status(
    tenant: Tenant,
    queue: Queue,
    placements: &[Placement],
) -> jobcell_queue::Result<Option<wire::QueueStatus>> {
    let name = queue.name();
    let (counts, handler, pauses, settings, failures_in_a_row) = tokio::try_join!(
        queue.counts(),
        tenant.handler(&name.job_type),
        tenant.pauses(&name.job_type),
        // One that is being deleted has none.
        tenant.settings().map(|settings| Ok(settings.unwrap_or_default())),
        tenant.failures_in_a_row(&name.job_type),
    )?;
    let is_listed = handler.is_some() || name.source.is_some() || counts.pending() + counts.abandoned > 0;
    Ok(is_listed.then(|| wire::QueueStatus {
        queue: name.into(),
        ready: counts.ready,
        delayed: counts.delayed,
        waiting: counts.waiting,
        claimed: counts.claimed,
        abandoned: counts.abandoned,
        done: counts.done,
        oldest_ready_ms: counts.longest_wait.map(|wait| wait.as_millis() as u64),
        paused: pauses.0 || pauses.1,
        tenant_paused: pauses.0,
        type_paused: pauses.1,
        suspended: settings.suspended,
        excluded: !placements.is_empty() && !placements.iter().any(|placement| placement.takes(name)),
        failures_in_a_row,
        handler: handler.map(|handler| handler.digest.to_string()),
    }))
}

/// Verify the queues' invariants.
#[utoipa::path(
    get, path = "/v1/check", operation_id = "queues_check", security(("token" = ["admin"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::QueueCheck>)),
)]
pub(super) async fn check(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Result<(Unreachable, Json<wire::Items<wire::QueueCheck>>), Problem> {
    let (queues, unreachable) = caller.queues(Scope::Admin, &page).await?;
    let mut items = Vec::new();
    for queue in queues.items {
        items.push(wire::QueueCheck { queue: queue.name().into(), findings: queue.check().await? });
    }
    Ok((unreachable, Json(wire::Items { items, next: queues.next })))
}

/// Group a queue's newest 10,000 abandoned jobs by cause.
#[utoipa::path(
    get, path = "/v1/queues/{type}/causes", operation_id = "queues_causes", security(("token" = ["read"])),
    params(wire::CausesQuery), responses((status = 200, body = wire::Items<wire::CauseGroup>)),
)]
pub(super) async fn causes(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::CausesQuery>,
) -> Reply<wire::Items<wire::CauseGroup>> {
    let queue = caller.queue(Scope::Read, &job_type, query.source.as_deref()).await?;
    let mut groups = if query.by_message { queue.causes_by_message().await? } else { queue.causes().await? };
    groups.truncate(GROUPS);
    Ok(Json(wire::Items::from(groups).map(|it| wire::CauseGroup {
        cause: it.cause.to_string(),
        count: it.count,
        newest: it.newest.to_string(),
        message: it.message,
    })))
}

/// Give a job type's last hour or day in figures.
#[utoipa::path(
    get, path = "/v1/queues/{type}/history", operation_id = "queues_history", security(("token" = ["read"])),
    params(wire::HistoryQuery), responses((status = 200, body = wire::Activity)),
)]
pub(super) async fn history(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::HistoryQuery>,
) -> Reply<wire::Activity> {
    Ok(Json(caller.tenant_for(Scope::Read, &job_type).await?.history(&job_type, query.period).await?.into()))
}

/// Delete a queue's jobs and results.
#[utoipa::path(
    delete, path = "/v1/queues/{type}", operation_id = "queues_delete", security(("token" = ["admin"])),
    params(wire::SourceQuery), responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn delete(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::SourceQuery>,
) -> Reply<wire::Deleted> {
    let queue = caller.queue(Scope::Admin, &job_type, query.source.as_deref()).await?;
    let deleted = queue.delete().await?;
    caller.audit(&caller.owner_of(&queue), "delete-queue", &format!("{deleted} in {}", queue.name())).await;
    Ok(Json(wire::Deleted { deleted }))
}
