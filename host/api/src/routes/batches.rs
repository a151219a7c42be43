//! Creating, sealing and reading batches.

use axum::Json;
use jobcell_queue::{BatchId, Scope};

use super::{Reply, enqueue::follow_up};
use crate::{
    caller::Caller,
    request::{Path, Query},
    wire,
};

pub(super) async fn create(caller: Caller, Query(query): Query<wire::NewBatch>) -> Reply<wire::Batch> {
    let tenant = caller.tenant(Scope::Enqueue).await?;
    Ok(Json(tenant.create_batch(follow_up(query.follow_up, query.follow_up_data)?).await?.into()))
}

pub(super) async fn seal(caller: Caller, Path(id): Path<BatchId>) -> Reply<wire::Batch> {
    Ok(Json(caller.tenant(Scope::Enqueue).await?.seal_batch(&id).await?.into()))
}

pub(super) async fn show(caller: Caller, Path(id): Path<BatchId>) -> Reply<wire::Batch> {
    Ok(Json(caller.tenant(Scope::Read).await?.batch(&id).await?.into()))
}

pub(super) async fn list(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Reply<wire::Items<wire::Batch>> {
    let batches = caller.tenant(Scope::Read).await?.batches().await?;
    Ok(Json(page.cut(batches)?.map(wire::Batch::from)))
}
