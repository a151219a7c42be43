//! Whole queues: counting, checking and deleting.

use axum::Json;
use futures_util::{StreamExt, TryStreamExt, stream};
use jobcell_queue::{JobType, Queue, Scope, Tenant};

use super::Reply;
use crate::{
    caller::Caller,
    request::{Path, Query},
    wire,
};

const COUNTED_AT_ONCE: usize = 64;

pub(super) async fn status(caller: Caller) -> Reply<wire::Items<wire::QueueStatus>> {
    let queues = stream::iter(caller.queues(Scope::Read).await?);
    let counted = queues.map(|queue| queue_status(caller.owner_of(&queue), queue)).buffered(COUNTED_AT_ONCE);
    let statuses: Vec<_> = counted.try_collect().await?;
    Ok(Json(statuses.into_iter().flatten().collect::<Vec<_>>().into()))
}

/// `None` for a queue of ours that has neither jobs nor a handler.
async fn queue_status(tenant: Tenant, queue: Queue) -> jobcell_queue::Result<Option<wire::QueueStatus>> {
    let name = queue.name();
    let (counts, handler, pauses) =
        tokio::try_join!(queue.counts(), tenant.handler(&name.job_type), tenant.pauses(&name.job_type))?;
    let is_listed = handler.is_some() || name.source.is_some() || counts.pending() + counts.abandoned > 0;
    Ok(is_listed.then(|| wire::QueueStatus {
        queue: name.into(),
        ready: counts.ready,
        delayed: counts.delayed,
        waiting: counts.waiting,
        claimed: counts.claimed,
        abandoned: counts.abandoned,
        done: counts.done,
        paused: pauses.0 || pauses.1,
        handler: handler.map(|handler| handler.digest.to_string()),
    }))
}

pub(super) async fn check(caller: Caller) -> Reply<wire::Items<wire::QueueCheck>> {
    let mut checks = Vec::new();
    for queue in caller.queues(Scope::Admin).await? {
        checks.push(wire::QueueCheck { queue: queue.name().into(), findings: queue.check().await? });
    }
    Ok(Json(checks.into()))
}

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
