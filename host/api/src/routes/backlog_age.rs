//! The figure that an autoscaler follows.

use axum::Json;
use jobcell_queue::internal::Placement;

use crate::{caller::Caller, problem::Reply, queue_metrics, request::Query, wire};

/// Give the age of the oldest ready job, for an autoscaler. The token must be of the tenant `default`.
#[utoipa::path(
    get, path = "/v1/backlog-age", operation_id = "fleet_backlog_age", security(("token" = ["metrics"])),
    params(wire::PlacementQuery), responses((status = 200, body = wire::BacklogAge)),
)]
pub(super) async fn show(
    caller: Caller,
    Query(query): Query<wire::PlacementQuery>,
) -> Reply<wire::BacklogAge> {
    let client = caller.scraper()?;
    let patterns = |list: Option<String>| -> Result<_, jobcell_queue::Error> {
        list.iter().flat_map(|list| list.split(',')).map(str::parse).collect()
    };
    let placement = Placement { only: patterns(query.only)?, except: patterns(query.except)? };
    let (queues, _) = queue_metrics::count_all(client, &placement).await;
    Ok(Json(queue_metrics::backlog_age(client, &queues, &placement).await))
}
