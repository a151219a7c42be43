//! Reading a tenant's log.

use std::time::{Duration, Instant};

use axum::{Json, extract::State};
use jobcell_queue::{LogEntry, Scope};

use crate::{
    Api,
    caller::Caller,
    problem::Reply,
    request::{MAX_WAIT, Query},
    wire,
};

const PAGE_SIZE: usize = 100;

const MAX_PAGE_SIZE: usize = 1000;

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Read the tenant's log. Its `next` is never null.
#[utoipa::path(
    get, path = "/v1/logs", operation_id = "logs_read", security(("token" = ["read"])),
    params(wire::LogQuery), responses((status = 200, body = wire::Items<wire::LogEntry>)),
)]
pub(super) async fn read(
    caller: Caller,
    State(api): State<Api>,
    Query(query): Query<wire::LogQuery>,
) -> Reply<wire::Items<wire::LogEntry>> {
    let tenant = caller.tenant_for_any_type(Scope::Read).await?;
    caller.require_types(&query.job_type)?;
    let _waiting = caller.begin_wait(&api, query.wait).await?;
    let began = Instant::now();
    let mut cursor = query.cursor;
    let limit = query.limit.unwrap_or(PAGE_SIZE).min(MAX_PAGE_SIZE);
    let types = query.job_type.map(|job_type| [job_type].into()).or(caller.grant().types.clone());
    let is_asked = |entry: &LogEntry| {
        types.as_ref().is_none_or(|types| types.iter().any(|it| it.as_str() == entry.job_type))
    };
    loop {
        // The last entries of one type may lie anywhere.
        let looks_back = cursor.is_none() && types.is_some();
        let (mut entries, next) =
            tenant.read_log(cursor.as_deref(), if looks_back { MAX_PAGE_SIZE } else { limit }).await?;
        entries.retain(is_asked);
        entries.drain(..entries.len().saturating_sub(limit));
        cursor = Some(next);
        if !entries.is_empty() || began.elapsed() >= query.wait.unwrap_or_default().min(MAX_WAIT) {
            return Ok(Json(wire::Items {
                items: entries.into_iter().map(Into::into).collect(),
                next: cursor,
            }));
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
