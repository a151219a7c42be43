//! Listing jobs, and the order keys that have the most.

use std::time::{Duration, Instant};

use axum::Json;
use jobcell_queue::{BatchId, JobType, Queue, Scope, State, details::Filter};

use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::{Path, Query},
    wire,
};

const PAGE_SIZE: usize = 100;

const MAX_PAGE_SIZE: usize = 500;

/// A search that has found nothing gives an empty page after this long, so that its caller can stop it.
const SEARCH_TIME: Duration = Duration::from_millis(200);

const BACKLOGS: usize = 20;

const MAX_BACKLOGS: usize = 1000;

/// Against the way that jobs go, so that one that moves on meanwhile is not listed twice.
const STATES: [State; 9] = [
    State::Abandoned,
    State::Cancelled,
    State::Expired,
    State::Superseded,
    State::Done,
    State::Claimed,
    State::Ready,
    State::Delayed,
    State::Waiting,
];

type Jobs = Reply<wire::Items<wire::Job>>;

/// List a type's jobs. A page can be empty before the end.
#[utoipa::path(
    get, path = "/v1/queues/{type}/jobs", operation_id = "jobs_list", security(("token" = ["read"])),
    params(wire::JobsQuery), responses((status = 200, body = wire::Items<wire::Job>)),
)]
pub(super) async fn of_type(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::JobsQuery>,
) -> Jobs {
    page(&caller.queues_of_type(Scope::Read, &job_type, query.source.as_deref()).await?, query).await
}

/// List a batch's jobs, whatever their types. A page can be empty before the end.
#[utoipa::path(
    get, path = "/v1/batches/{id}/jobs", operation_id = "batches_jobs", security(("token" = ["read"])),
    params(wire::JobsQuery), responses((status = 200, body = wire::Items<wire::Job>)),
)]
pub(super) async fn of_batch(
    caller: Caller,
    Path(id): Path<BatchId>,
    Query(query): Query<wire::JobsQuery>,
) -> Jobs {
    page(&caller.queues_of_batch(Scope::Read, &id).await?, wire::JobsQuery { batch: Some(id), ..query }).await
}

async fn page(queues: &[Queue], query: wire::JobsQuery) -> Jobs {
    let mut filter = Filter::default();
    filter.batch = query.batch.clone();
    filter.order_key = query.order_key.clone();
    let states = STATES.into_iter().filter(|&state| query.state.is_none_or(|asked| asked == state));
    let lists = Vec::from_iter(states.flat_map(|state| queues.iter().map(move |queue| (state, queue))));

    // A cursor is the position of a list among those, and then the cursor within it.
    let (position, within) =
        query.cursor.as_deref().map_or(("0", ""), |cursor| cursor.split_once('-').unwrap_or(("", "")));
    let invalid =
        || Problem::bad_request("this is not a valid cursor\nhelp: pass on the `next` of the page before");
    let first: usize = position.parse().map_err(|_| invalid())?;

    let mut within = Some(within.to_owned()).filter(|cursor| !cursor.is_empty());
    let (began, limit) = (Instant::now(), query.limit.unwrap_or(PAGE_SIZE).clamp(1, MAX_PAGE_SIZE));
    for (position, (state, queue)) in lists.into_iter().enumerate().skip(first) {
        let mut count = if query.is_search() { MAX_PAGE_SIZE } else { limit };
        loop {
            let mut page = queue.jobs_matching(state, &filter, within.as_deref(), count).await?;
            let Some(next) = page.next else { break };
            page.jobs.retain(|job| query.matches(job));
            if page.jobs.len() > limit {
                // A cursor cannot point into what has been read, so it reads less.
                count = limit.max(count / 2);
            } else if page.jobs.is_empty() && query.is_search() && began.elapsed() < SEARCH_TIME {
                within = Some(next);
            } else {
                let items = page.jobs.into_iter().map(|job| wire::Job::new(job, query.payload)).collect();
                return Ok(Json(wire::Items { items, next: Some(format!("{position}-{next}")) }));
            }
        }
        within = None;
    }
    Ok(Json(Vec::new().into()))
}

/// List the order keys that have the most jobs, longest backlog first.
#[utoipa::path(
    get, path = "/v1/queues/{type}/backlogs", operation_id = "queues_backlogs", security(("token" = ["read"])),
    params(wire::BacklogQuery), responses((status = 200, body = wire::Items<wire::Backlog>)),
)]
pub(super) async fn backlogs(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::BacklogQuery>,
) -> Reply<wire::Items<wire::Backlog>> {
    let queue = caller.queue(Scope::Read, &job_type, None).await?;
    let backlogs = queue.backlogs(query.limit.unwrap_or(BACKLOGS).min(MAX_BACKLOGS)).await?;
    Ok(Json(wire::Items::from(backlogs).map(|it| wire::Backlog {
        order_key: it.first.info.order_key.clone(),
        jobs: it.jobs,
        waiting: it.waiting,
        first: wire::Job::new(it.first, false),
    })))
}
