//! Whole queues: counting, checking, retrying and deleting.

use axum::Json;
use futures_util::{StreamExt, TryStreamExt, stream};
use jobcell_queue::{JobType, Queue, Scope, Tenant};

use super::Reply;
use crate::{caller::Caller, request::Path, wire};

const COUNTED_AT_ONCE: usize = 64;

pub(super) async fn status(caller: Caller) -> Reply<wire::Items<wire::QueueStatus>> {
    let queues = stream::iter(caller.queues(Scope::Read).await?);
    let counted = queues.map(|queue| queue_status(caller.owner_of(&queue), queue)).buffered(COUNTED_AT_ONCE);
    let statuses: Vec<_> = counted.try_collect().await?;
    Ok(Json(statuses.into_iter().flatten().collect::<Vec<_>>().into()))
}

/// `None` for a queue that has neither jobs nor a handler.
async fn queue_status(tenant: Tenant, queue: Queue) -> jobcell_queue::Result<Option<wire::QueueStatus>> {
    let name = queue.name();
    let (counts, deployment) = tokio::try_join!(queue.counts(), tenant.deployment(&name.job_type))?;
    let is_listed = deployment.is_some() || counts.pending() + counts.abandoned > 0;
    Ok(is_listed.then(|| wire::QueueStatus {
        tenant: name.tenant.to_string(),
        job_type: name.job_type.to_string(),
        ready: counts.ready,
        delayed: counts.delayed,
        waiting: counts.waiting,
        claimed: counts.claimed,
        abandoned: counts.abandoned,
        done: counts.done,
        handler: deployment.map(|deployment| deployment.handler.digest.to_string()),
    }))
}

pub(super) async fn check(caller: Caller) -> Reply<wire::Items<wire::QueueCheck>> {
    let mut checks = Vec::new();
    for queue in caller.queues(Scope::Admin).await? {
        let (tenant, job_type) = (queue.name().tenant.to_string(), queue.name().job_type.to_string());
        checks.push(wire::QueueCheck { tenant, job_type, findings: queue.check().await? });
    }
    Ok(Json(checks.into()))
}

pub(super) async fn retry(caller: Caller, Path(job_type): Path<JobType>) -> Reply<wire::Retried> {
    let queue = caller.tenant(Scope::Admin).await?.queue(job_type.as_str())?;
    Ok(Json(wire::Retried { retried: queue.retry_all().await? }))
}

pub(super) async fn delete(caller: Caller, Path(job_type): Path<JobType>) -> Reply<wire::Deleted> {
    let queue = caller.tenant(Scope::Admin).await?.queue(job_type.as_str())?;
    Ok(Json(wire::Deleted { deleted: queue.delete().await? }))
}
