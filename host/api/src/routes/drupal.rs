//! The operations of Drupal's queue interface that the other routes do not cover.

use std::time::Duration;

use axum::{Json, http::StatusCode};
use jobcell_queue::{DrupalQueue, JobId, JobType, Scope};

use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::{Path, Query},
    wire,
};

/// Drupal's own default.
const LEASE: Duration = Duration::from_secs(30);

/// Make sure that a Drupal queue can be used.
#[utoipa::path(
    put, path = "/v1/drupal/queues/{type}", operation_id = "drupal_create", security(("token" = ["enqueue"])),
    params(wire::SourceQuery), responses((status = 200, body = wire::DrupalQueue)),
)]
pub(super) async fn create(
    caller: Caller,
    Path(name): Path<JobType>,
    Query(query): Query<wire::SourceQuery>,
) -> Reply<wire::DrupalQueue> {
    let queue = caller
        .tenant_for(Scope::Enqueue, &name)
        .await?
        .drupal_queue(query.source.as_deref(), name.as_str())?;
    queue.create_queue().await?;
    describe(&queue).await
}

/// Count a Drupal queue's items.
#[utoipa::path(
    get, path = "/v1/drupal/queues/{type}", operation_id = "drupal_count", security(("token" = ["read"])),
    params(wire::SourceQuery), responses((status = 200, body = wire::DrupalQueue)),
)]
pub(super) async fn count(
    caller: Caller,
    Path(name): Path<JobType>,
    Query(query): Query<wire::SourceQuery>,
) -> Reply<wire::DrupalQueue> {
    describe(
        &caller.tenant_for(Scope::Read, &name).await?.drupal_queue(query.source.as_deref(), name.as_str())?,
    )
    .await
}

async fn describe(queue: &DrupalQueue) -> Reply<wire::DrupalQueue> {
    Ok(Json(wire::DrupalQueue {
        name: queue.as_queue().name().into(),
        items: queue.number_of_items().await?,
    }))
}

/// Claim an item, as Drupal would.
#[utoipa::path(
    post, path = "/v1/drupal/queues/{type}/claim", operation_id = "drupal_claim", security(("token" = ["admin"])),
    params(wire::ClaimQuery), responses((status = 200, body = Option<wire::DrupalItem>)),
)]
pub(super) async fn claim(
    caller: Caller,
    Path(name): Path<JobType>,
    Query(query): Query<wire::ClaimQuery>,
) -> Reply<Option<wire::DrupalItem>> {
    let queue = caller.tenant(Scope::Admin).await?.drupal_queue(query.source.as_deref(), name.as_str())?;
    Ok(Json(queue.claim_item(query.lease.unwrap_or(LEASE)).await?.map(wire::DrupalItem::from)))
}

/// Release a claimed item.
#[utoipa::path(
    post, path = "/v1/drupal/items/{id}/release", operation_id = "drupal_release", security(("token" = ["admin"])),
    responses((status = 200, body = wire::Released)),
)]
pub(super) async fn release(caller: Caller, Path(id): Path<JobId>) -> Reply<wire::Released> {
    let was_claimed = queue_of(&caller, &id).await?.release_item(&id).await?;
    was_claimed.then_some(Json(wire::Released { released: 1 })).ok_or_else(|| not_found("claimed item", &id))
}

/// Delete an item.
#[utoipa::path(
    delete, path = "/v1/drupal/items/{id}", operation_id = "drupal_delete", security(("token" = ["admin"])),
    responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn delete(caller: Caller, Path(id): Path<JobId>) -> Reply<wire::Deleted> {
    let queue = queue_of(&caller, &id).await?;
    let existed = queue.delete_item(&id).await?;
    if existed {
        caller.audit(&caller.owner_of(queue.as_queue()), "delete-item", id.as_str()).await;
    }
    existed.then_some(Json(wire::Deleted { deleted: 1 })).ok_or_else(|| not_found("item", &id))
}

async fn queue_of(caller: &Caller, id: &JobId) -> Result<DrupalQueue, Problem> {
    let tenant = caller.tenant(Scope::Admin).await?;
    let name = tenant.queue_of(id)?.name().clone();
    let source = name.source.ok_or_else(|| not_found("Drupal item", id))?;
    Ok(tenant.drupal_queue(Some(&source), name.job_type.as_str())?)
}

fn not_found(what: &str, id: &JobId) -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        format!("there is no {what} {id}\nhelp: `jobcell job` shows where a job is"),
    )
}
