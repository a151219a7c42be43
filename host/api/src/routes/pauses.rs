//! Pausing and resuming a job type, or a tenant.

use axum::Json;
use jobcell_queue::{JobType, Scope};

use crate::{caller::Caller, problem::Reply, request::Path, wire};

/// Pause a job type.
#[utoipa::path(
    post, path = "/v1/queues/{type}/pause", operation_id = "control_pause", security(("token" = ["control"])),
    responses((status = 200, body = wire::Paused)),
)]
pub(super) async fn pause(caller: Caller, Path(job_type): Path<JobType>) -> Reply<wire::Paused> {
    set_paused(caller, Some(job_type), true).await
}

/// Resume a job type.
#[utoipa::path(
    post, path = "/v1/queues/{type}/resume", operation_id = "control_resume", security(("token" = ["control"])),
    responses((status = 200, body = wire::Paused)),
)]
pub(super) async fn resume(caller: Caller, Path(job_type): Path<JobType>) -> Reply<wire::Paused> {
    set_paused(caller, Some(job_type), false).await
}

/// Pause the tenant.
#[utoipa::path(
    post, path = "/v1/pause", operation_id = "control_pause_tenant", security(("token" = ["control"])),
    responses((status = 200, body = wire::Paused)),
)]
pub(super) async fn pause_tenant(caller: Caller) -> Reply<wire::Paused> {
    set_paused(caller, None, true).await
}

/// Resume the tenant.
#[utoipa::path(
    post, path = "/v1/resume", operation_id = "control_resume_tenant", security(("token" = ["control"])),
    responses((status = 200, body = wire::Paused)),
)]
pub(super) async fn resume_tenant(caller: Caller) -> Reply<wire::Paused> {
    set_paused(caller, None, false).await
}

async fn set_paused(caller: Caller, job_type: Option<JobType>, paused: bool) -> Reply<wire::Paused> {
    let job_type = job_type.as_ref();
    let tenant = match job_type {
        Some(job_type) => caller.tenant_for(Scope::Control, job_type).await?,
        None => caller.tenant(Scope::Control).await?,
    };
    if paused {
        tenant.pause(job_type).await?
    } else {
        tenant.resume(job_type).await?
    }
    caller
        .audit(
            &tenant,
            if paused { "pause" } else { "resume" },
            job_type.map_or("every type", JobType::as_str),
        )
        .await;
    let tenant_paused = match job_type.filter(|_| !paused) {
        Some(job_type) => tenant.pauses(job_type).await?.0,
        None => false,
    };
    Ok(Json(wire::Paused { paused, tenant_paused }))
}
