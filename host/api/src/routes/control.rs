//! Acting on many jobs at once: retrying, promoting, cancelling and purging.

use axum::Json;
use jobcell_queue::{BatchId, JobType, Queue, Scope};

use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::{Path, Query},
    wire,
};

type Selection = Query<wire::Selection>;

#[derive(Clone, Copy)]
enum Action {
    Retry,
    Promote,
    Cancel,
    Purge,
}

/// Retry the abandoned jobs that match.
#[utoipa::path(
    post, path = "/v1/queues/{type}/retry", operation_id = "control_retry", security(("token" = ["control"])),
    params(wire::Selection), responses((status = 200, body = wire::Retried)),
)]
pub(super) async fn retry(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Selection,
) -> Reply<wire::Retried> {
    let queues = caller.queues_of_type(Scope::Control, &job_type, query.source.as_deref()).await?;
    Ok(Json(wire::Retried { retried: apply(Action::Retry, &caller, &queues, query).await? }))
}

/// Retry the abandoned jobs of a batch that match, whatever their types.
#[utoipa::path(
    post, path = "/v1/batches/{id}/retry", operation_id = "control_retry_batch", security(("token" = ["control"])),
    params(wire::Selection), responses((status = 200, body = wire::Retried)),
)]
pub(super) async fn retry_batch(
    caller: Caller,
    Path(id): Path<BatchId>,
    Query(query): Selection,
) -> Reply<wire::Retried> {
    let queues = caller.queues_of_batch(Scope::Control, &id).await?;
    Ok(Json(wire::Retried {
        retried: apply(Action::Retry, &caller, &queues, wire::Selection { batch: Some(id), ..query }).await?,
    }))
}

/// Make ready the delayed jobs that match.
#[utoipa::path(
    post, path = "/v1/queues/{type}/promote", operation_id = "control_promote", security(("token" = ["control"])),
    params(wire::Selection), responses((status = 200, body = wire::Promoted)),
)]
pub(super) async fn promote(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Selection,
) -> Reply<wire::Promoted> {
    let queues = [caller.queue(Scope::Control, &job_type, query.source.as_deref()).await?];
    Ok(Json(wire::Promoted { promoted: apply(Action::Promote, &caller, &queues, query).await? }))
}

/// Make ready the delayed jobs of a batch that match, whatever their types.
#[utoipa::path(
    post, path = "/v1/batches/{id}/promote", operation_id = "control_promote_batch", security(("token" = ["control"])),
    params(wire::Selection), responses((status = 200, body = wire::Promoted)),
)]
pub(super) async fn promote_batch(
    caller: Caller,
    Path(id): Path<BatchId>,
    Query(query): Selection,
) -> Reply<wire::Promoted> {
    let queues = caller.queues_of_batch(Scope::Control, &id).await?;
    Ok(Json(wire::Promoted {
        promoted: apply(Action::Promote, &caller, &queues, wire::Selection { batch: Some(id), ..query })
            .await?,
    }))
}

/// Cancel the jobs that match.
#[utoipa::path(
    post, path = "/v1/queues/{type}/cancel", operation_id = "control_cancel", security(("token" = ["control"])),
    params(wire::Selection), responses((status = 200, body = wire::Cancelled)),
)]
pub(super) async fn cancel(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Selection,
) -> Reply<wire::Cancelled> {
    let queues = [caller.queue(Scope::Control, &job_type, query.source.as_deref()).await?];
    Ok(Json(wire::Cancelled { cancelled: apply(Action::Cancel, &caller, &queues, query).await? }))
}

/// Cancel the jobs of a batch that match, whatever their types.
#[utoipa::path(
    post, path = "/v1/batches/{id}/cancel", operation_id = "control_cancel_batch", security(("token" = ["control"])),
    params(wire::Selection), responses((status = 200, body = wire::Cancelled)),
)]
pub(super) async fn cancel_batch(
    caller: Caller,
    Path(id): Path<BatchId>,
    Query(query): Selection,
) -> Reply<wire::Cancelled> {
    let queues = caller.queues_of_batch(Scope::Control, &id).await?;
    Ok(Json(wire::Cancelled {
        cancelled: apply(Action::Cancel, &caller, &queues, wire::Selection { batch: Some(id), ..query })
            .await?,
    }))
}

/// Delete the jobs that match.
#[utoipa::path(
    post, path = "/v1/queues/{type}/purge", operation_id = "control_purge", security(("token" = ["admin"])),
    params(wire::Selection), responses((status = 200, body = wire::Purged)),
)]
pub(super) async fn purge(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Selection,
) -> Reply<wire::Purged> {
    let queues = [caller.queue(Scope::Admin, &job_type, query.source.as_deref()).await?];
    Ok(Json(wire::Purged { purged: apply(Action::Purge, &caller, &queues, query).await? }))
}

/// Delete the jobs of a batch that match, whatever their types.
#[utoipa::path(
    post, path = "/v1/batches/{id}/purge", operation_id = "control_purge_batch", security(("token" = ["admin"])),
    params(wire::Selection), responses((status = 200, body = wire::Purged)),
)]
pub(super) async fn purge_batch(
    caller: Caller,
    Path(id): Path<BatchId>,
    Query(query): Selection,
) -> Reply<wire::Purged> {
    let queues = caller.queues_of_batch(Scope::Admin, &id).await?;
    let query = wire::Selection { batch: Some(id), ..query };
    Ok(Json(wire::Purged { purged: apply(Action::Purge, &caller, &queues, query).await? }))
}

/// Returns how many jobs it has acted on.
async fn apply(
    action: Action,
    caller: &Caller,
    queues: &[Queue],
    query: wire::Selection,
) -> Result<u64, Problem> {
    let selection = (&query).into();
    let mut total = 0;
    for queue in queues {
        let (name, count) = match action {
            Action::Retry => ("retry", queue.retry_selected(&selection).await?),
            Action::Promote => ("promote", queue.promote_selected(&selection).await?),
            Action::Cancel => ("cancel", queue.cancel_selected(&selection).await?),
            Action::Purge => ("purge", queue.purge_selected(&selection).await?),
        };
        if count > 0 && !query.dry_run {
            caller.audit(&caller.owner_of(queue), name, &format!("{count} in {}", queue.name())).await;
        }
        total += count;
    }
    Ok(total)
}
