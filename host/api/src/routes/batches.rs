//! Creating, sealing, reading and deleting batches.

use axum::{Json, http::StatusCode};
use jobcell_queue::{BatchId, JobId, Scope};

use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::{Path, Query},
    wire,
};

/// Begin a batch.
#[utoipa::path(
    post, path = "/v1/batches", operation_id = "batches_create", security(("token" = ["enqueue"])),
    params(wire::NewBatch), responses((status = 200, body = wire::Batch)),
)]
pub(super) async fn create(caller: Caller, Query(query): Query<wire::NewBatch>) -> Reply<wire::Batch> {
    let tenant = caller.tenant_for_any_type(Scope::Enqueue).await?;
    caller.require_types(query.follow_up.iter().chain(&query.on_success))?;
    Ok(Json(tenant.create_batch_with(&query.try_into().map_err(Problem::bad_request)?).await?.into()))
}

/// Seal a batch.
#[utoipa::path(
    post, path = "/v1/batches/{id}/seal", operation_id = "batches_seal", security(("token" = ["enqueue"])),
    responses((status = 200, body = wire::Batch)),
)]
pub(super) async fn seal(caller: Caller, Path(id): Path<BatchId>) -> Reply<wire::Batch> {
    Ok(Json(caller.tenant_for_any_type(Scope::Enqueue).await?.seal_batch(&id).await?.into()))
}

/// Show how far a batch has got.
#[utoipa::path(
    get, path = "/v1/batches/{id}", operation_id = "batches_show", security(("token" = ["read"])),
    responses((status = 200, body = wire::Batch)),
)]
pub(super) async fn show(caller: Caller, Path(id): Path<BatchId>) -> Reply<wire::Batch> {
    Ok(Json(caller.tenant_for_any_type(Scope::Read).await?.batch(&id).await?.into()))
}

/// List the batches, newest first.
#[utoipa::path(
    get, path = "/v1/batches", operation_id = "batches_list", security(("token" = ["read"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::Batch>)),
)]
pub(super) async fn list(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Reply<wire::Items<wire::Batch>> {
    let batches = caller.tenant(Scope::Read).await?.batches().await?;
    Ok(Json(page.cut(batches)?.map(wire::Batch::from)))
}

/// List the results of a batch's jobs, in order of id.
///
/// Only a batch with a follow-up keeps results, and none that is empty.
#[utoipa::path(
    get, path = "/v1/batches/{id}/results", operation_id = "batches_results", security(("token" = ["read"])),
    params(wire::MembersQuery), responses((status = 200, body = wire::Items<wire::BatchResult>)),
)]
pub(super) async fn results(
    caller: Caller,
    Path(id): Path<BatchId>,
    Query(query): Query<wire::MembersQuery>,
) -> Reply<wire::Items<wire::BatchResult>> {
    let results =
        caller.tenant_for_any_type(Scope::Read).await?.batch_results(&id, query.cursor.as_ref()).await?;
    Ok(Json(page(&caller, results, |it| &it.id).map(|it| wire::BatchResult {
        id: it.id.to_string(),
        result: wire::JobResult::new(it.result.as_deref()),
    })))
}

/// List a batch's jobs that have ended without succeeding, in order of id.
#[utoipa::path(
    get, path = "/v1/batches/{id}/failures", operation_id = "batches_failures", security(("token" = ["read"])),
    params(wire::MembersQuery), responses((status = 200, body = wire::Items<wire::BatchFailure>)),
)]
pub(super) async fn failures(
    caller: Caller,
    Path(id): Path<BatchId>,
    Query(query): Query<wire::MembersQuery>,
) -> Reply<wire::Items<wire::BatchFailure>> {
    let failures =
        caller.tenant_for_any_type(Scope::Read).await?.batch_failures(&id, query.cursor.as_ref()).await?;
    Ok(Json(page(&caller, failures, |it| &it.id).map(|it| wire::BatchFailure {
        id: it.id.to_string(),
        state: it.state.to_string(),
        cause: it.cause.map(|cause| cause.to_string()),
        message: it.message,
    })))
}

fn page<T>(caller: &Caller, mut items: Vec<T>, id: fn(&T) -> &JobId) -> wire::Items<T> {
    let next = items.last().map(|last| id(last).to_string());
    items.retain(|item| id(item).job_type().is_ok_and(|job_type| caller.grant().covers(&job_type)));
    wire::Items { items, next }
}

/// Delete a finished batch, with its list of results and failures. Its jobs stay.
#[utoipa::path(
    delete, path = "/v1/batches/{id}", operation_id = "batches_delete", security(("token" = ["admin"])),
    responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn delete(caller: Caller, Path(id): Path<BatchId>) -> Reply<wire::Deleted> {
    let tenant = caller.tenant(Scope::Admin).await?;
    if tenant.batch(&id).await?.finished_at.is_none() {
        let detail = format!(
            "the batch {id} cannot be deleted, because it has not finished\nhelp: seal it, and cancel its jobs"
        );
        return Err(Problem::new(StatusCode::CONFLICT, detail));
    }
    tenant.delete_batch(&id).await?;
    caller.audit(&tenant, "delete-batch", id.as_str()).await;
    Ok(Json(wire::Deleted { deleted: 1 }))
}
