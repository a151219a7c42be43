//! Setting, reading, running, pausing and removing schedules.

use axum::{Json, body::Body};
use bytesize::ByteSize;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use jobcell_queue::{Enqueued, Error, FollowUp, Schedule, Scheduled, Scope, Tenant};

use crate::{
    all_tenants::{COUNTED_AT_ONCE, Unreachable},
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, IdempotencyKey, Path, Query},
    wire,
};

const PREVIEW: usize = 5;

/// Room for the largest payload with every byte escaped.
const BODY: ByteSize = ByteSize::kib(128);

/// Set a schedule, or preview its ticks.
#[utoipa::path(
    put, path = "/v1/schedules/{name}", operation_id = "schedules_set", security(("token" = ["deploy"])),
    params(wire::DryRun), request_body = wire::NewSchedule, responses((status = 200, body = wire::Schedule)),
)]
pub(super) async fn set(
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<wire::DryRun>,
    body: Body,
) -> Reply<wire::Schedule> {
    let tenant = caller.tenant_for_any_type(Scope::Deploy).await?;
    let asked: wire::NewSchedule = request::json(body, BODY).await?;
    let replaced =
        tenant.schedule(&name).await.map(|it| Some(it.schedule.job_type)).or_else(|error| match error {
            Error::UnknownSchedule(_) => Ok(None),
            error => Err(error),
        })?;
    caller.require_types(replaced.iter().chain([&asked.job_type]).chain(&asked.follow_up))?;
    let schedule = Schedule::try_from(asked).map_err(Problem::bad_request)?;
    if query.dry_run {
        let first = schedule.ticks_after(Timestamp::now())?.next();
        return Ok(Json(describe(&tenant, name, schedule, first)));
    }
    tenant.set_schedule(&name, &schedule).await?;
    caller.audit(&tenant, "set-schedule", &format!("{name} {} {}", schedule.job_type, schedule.cron)).await;
    find(&tenant, &name).await
}

/// Show a schedule.
#[utoipa::path(
    get, path = "/v1/schedules/{name}", operation_id = "schedules_show", security(("token" = ["read"])),
    responses((status = 200, body = wire::Schedule)),
)]
pub(super) async fn show(caller: Caller, Path(name): Path<String>) -> Reply<wire::Schedule> {
    find(&owner(&caller, Scope::Read, &name).await?, &name).await
}

/// List the schedules.
#[utoipa::path(
    get, path = "/v1/schedules", operation_id = "schedules_list", security(("token" = ["read"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::Schedule>)),
)]
pub(super) async fn list(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Result<(Unreachable, Json<wire::Items<wire::Schedule>>), Problem> {
    let of_tenant = |tenant: Tenant| async move {
        tenant.schedules().await.map(|all| Vec::from_iter(all.into_iter().map(|it| (tenant.clone(), it))))
    };
    let (tenants, unreachable) = caller.tenants_for_any_type(Scope::Read).await?;
    let mut all: Vec<_> = stream::iter(tenants).map(of_tenant).buffered(COUNTED_AT_ONCE).try_concat().await?;
    all.retain(|(_, scheduled)| caller.grant().covers(&scheduled.schedule.job_type));
    let wire::Items { items, next } = page.cut(all)?;
    let items = stream::iter(items).map(with_last_state).buffered(COUNTED_AT_ONCE).try_collect().await?;
    Ok((unreachable, Json(wire::Items { items, next })))
}

async fn with_last_state((tenant, scheduled): (Tenant, Scheduled)) -> Result<wire::Schedule, Error> {
    let last = match &scheduled.last_job {
        Some(id) => tenant.queue_of(id)?.job(id).await?,
        None => None,
    };
    Ok(wire::Schedule {
        last_state: last.map(|job| job.state.to_string()),
        ..describe_set(&tenant, scheduled)
    })
}

/// Remove a schedule.
#[utoipa::path(
    delete, path = "/v1/schedules/{name}", operation_id = "schedules_remove", security(("token" = ["deploy"])),
    responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn remove(caller: Caller, Path(name): Path<String>) -> Reply<wire::Deleted> {
    let tenant = owner(&caller, Scope::Deploy, &name).await?;
    tenant.remove_schedule(&name).await?;
    caller.audit(&tenant, "remove-schedule", &name).await;
    Ok(Json(wire::Deleted { deleted: 1 }))
}

/// Enqueue a schedule's job now. That moves none of its ticks.
#[utoipa::path(
    post, path = "/v1/schedules/{name}/run", operation_id = "schedules_run", security(("token" = ["control"])),
    params(wire::RunSchedule, wire::IdempotencyHeader), responses((status = 200, body = Enqueued)),
)]
pub(super) async fn run(
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<wire::RunSchedule>,
    IdempotencyKey(key): IdempotencyKey,
) -> Reply<Enqueued> {
    let tenant = owner(&caller, Scope::Control, &name).await?;
    let enqueued = tenant.run_schedule(&name, query.tick, key).await?;
    caller.audit(&tenant, "run-schedule", &name).await;
    Ok(Json(enqueued))
}

/// Have a schedule's ticks get no job.
#[utoipa::path(
    post, path = "/v1/schedules/{name}/pause", operation_id = "schedules_pause", security(("token" = ["control"])),
    responses((status = 200, body = wire::Schedule)),
)]
pub(super) async fn pause(caller: Caller, Path(name): Path<String>) -> Reply<wire::Schedule> {
    let tenant = owner(&caller, Scope::Control, &name).await?;
    tenant.pause_schedule(&name).await?;
    caller.audit(&tenant, "pause-schedule", &name).await;
    find(&tenant, &name).await
}

/// Have a paused schedule go on with its next tick.
#[utoipa::path(
    post, path = "/v1/schedules/{name}/resume", operation_id = "schedules_resume", security(("token" = ["control"])),
    responses((status = 200, body = wire::Schedule)),
)]
pub(super) async fn resume(caller: Caller, Path(name): Path<String>) -> Reply<wire::Schedule> {
    let tenant = owner(&caller, Scope::Control, &name).await?;
    tenant.resume_schedule(&name).await?;
    caller.audit(&tenant, "resume-schedule", &name).await;
    find(&tenant, &name).await
}

/// The tenant, if it has the schedule and the token may act on that.
async fn owner(caller: &Caller, scope: Scope, name: &str) -> Result<Tenant, Problem> {
    let tenant = caller.tenant_for_any_type(scope).await?;
    caller.require_types([&tenant.schedule(name).await?.schedule.job_type])?;
    Ok(tenant)
}

async fn find(tenant: &Tenant, name: &str) -> Reply<wire::Schedule> {
    Ok(Json(describe_set(tenant, tenant.schedule(name).await?)))
}

fn describe_set(
    tenant: &Tenant,
    Scheduled { name, schedule, next_at, last_job, paused, .. }: Scheduled,
) -> wire::Schedule {
    wire::Schedule {
        last_job: last_job.map(|id| id.to_string()),
        paused,
        ..describe(tenant, name, schedule, next_at)
    }
}

fn describe(tenant: &Tenant, name: String, schedule: Schedule, first: Option<Timestamp>) -> wire::Schedule {
    let (follow_up, data) = schedule.follow_up.as_ref().map(FollowUp::parts).unzip();
    let later = first.and_then(|first| schedule.ticks_after(first).ok()).into_iter().flatten();
    wire::Schedule {
        tenant: tenant.name().to_string(),
        name,
        job_type: schedule.job_type.to_string(),
        priority: schedule.priority.to_string(),
        missed: schedule.missed.to_string(),
        overlap: schedule.overlap.to_string(),
        next: first.into_iter().chain(later).take(PREVIEW).map(wire::time).collect(),
        cron: schedule.cron,
        time_zone: schedule.time_zone,
        payload: schedule.payload,
        follow_up: follow_up.map(ToString::to_string),
        follow_up_data: data.flatten().map(String::from),
        paused: false,
        last_job: None,
        last_state: None,
    }
}
