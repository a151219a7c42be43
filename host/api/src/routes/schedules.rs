//! Setting, reading and removing schedules.

use axum::{Json, body::Body, http::StatusCode};
use bytesize::ByteSize;
use jiff::Timestamp;
use jobcell_queue::{Schedule, Scheduled, Scope, Tenant};

use super::Reply;
use crate::{
    caller::Caller,
    problem::Problem,
    request::{self, Path, Query},
    wire,
};

const PREVIEW: usize = 5;
/// Room for the largest payload with every byte escaped.
const BODY: ByteSize = ByteSize::kib(128);

pub(super) async fn set(
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<wire::DryRun>,
    body: Body,
) -> Reply<wire::Schedule> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    let schedule = Schedule::from(request::json::<wire::NewSchedule>(body, BODY).await?);
    if query.dry_run {
        let first = schedule.ticks_after(Timestamp::now())?.next();
        return Ok(Json(describe(name, schedule, first)));
    }
    tenant.set_schedule(&name, &schedule).await?;
    caller.audit(&tenant, "set-schedule", &format!("{name} {} {}", schedule.job_type, schedule.cron)).await;
    find(&tenant, &name).await
}

pub(super) async fn show(caller: Caller, Path(name): Path<String>) -> Reply<wire::Schedule> {
    find(&caller.tenant(Scope::Read).await?, &name).await
}

pub(super) async fn list(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Reply<wire::Items<wire::Schedule>> {
    Ok(Json(page.cut(caller.tenant(Scope::Read).await?.schedules().await?)?.map(describe_set)))
}

pub(super) async fn remove(caller: Caller, Path(name): Path<String>) -> Reply<wire::Deleted> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    if !tenant.remove_schedule(&name).await? {
        return Err(not_found(&name));
    }
    caller.audit(&tenant, "remove-schedule", &name).await;
    Ok(Json(wire::Deleted { deleted: 1 }))
}

async fn find(tenant: &Tenant, name: &str) -> Reply<wire::Schedule> {
    let found = tenant.schedules().await?.into_iter().find(|scheduled| scheduled.name == name);
    found.map(|scheduled| Json(describe_set(scheduled))).ok_or_else(|| not_found(name))
}

fn describe_set(Scheduled { name, schedule, next_at, last_job, .. }: Scheduled) -> wire::Schedule {
    wire::Schedule { last_job: last_job.map(|id| id.to_string()), ..describe(name, schedule, next_at) }
}

fn describe(name: String, schedule: Schedule, first: Option<Timestamp>) -> wire::Schedule {
    let later = first.and_then(|first| schedule.ticks_after(first).ok()).into_iter().flatten();
    wire::Schedule {
        name,
        job_type: schedule.job_type.to_string(),
        priority: schedule.priority.to_string(),
        missed: schedule.missed.to_string(),
        overlap: schedule.overlap.to_string(),
        next: first.into_iter().chain(later).take(PREVIEW).map(wire::time).collect(),
        cron: schedule.cron,
        time_zone: schedule.time_zone,
        payload: schedule.payload,
        last_job: None,
    }
}

fn not_found(name: &str) -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        format!("there is no schedule {name:.80?}\nhelp: `jobcell schedule list` shows them"),
    )
}
