//! The table of routes.

mod batches;
mod cases;
mod control;
mod drupal;
mod enqueue;
mod handlers;
mod jobs;
mod logs;
mod queues;
mod records;
mod schedules;
mod tenants;
mod tokens;
mod variables;

use axum::{
    Json, Router,
    extract::State,
    http::{Method, StatusCode, Uri},
    routing::{delete, get, post, put},
};
use jobcell_worker::Health;

use crate::{Api, caller::Caller, problem::Problem, wire};

/// Proxies close a request that is silent for much longer. A caller that wants more asks again.
const MAX_WAIT: std::time::Duration = std::time::Duration::from_secs(55);

type Reply<T> = Result<Json<T>, Problem>;

pub(crate) fn v1(api: Api) -> Router {
    Router::new()
        .route("/v1/queues", get(queues::status))
        .route("/v1/queues/{type}", delete(queues::delete))
        .route("/v1/queues/{type}/jobs", get(jobs::list).post(enqueue::one))
        .route("/v1/queues/{type}/jobs/bulk", post(enqueue::many))
        .route("/v1/queues/{type}/retry", post(control::retry))
        .route("/v1/queues/{type}/cancel", post(control::cancel))
        .route("/v1/queues/{type}/purge", post(control::purge))
        .route("/v1/queues/{type}/pause", post(control::pause))
        .route("/v1/queues/{type}/resume", post(control::resume))
        .route("/v1/pause", post(control::pause_tenant))
        .route("/v1/resume", post(control::resume_tenant))
        .route("/v1/jobs/{id}/cancel", post(jobs::cancel))
        .route("/v1/queues/{type}/idempotency-keys/{key}", get(jobs::find))
        .route("/v1/batches", post(batches::create))
        .route("/v1/batches", get(batches::list))
        .route("/v1/batches/{id}", get(batches::show))
        .route("/v1/batches/{id}/seal", post(batches::seal))
        .route("/v1/schedules", get(schedules::list))
        .route("/v1/schedules/{name}", get(schedules::show))
        .route("/v1/schedules/{name}", put(schedules::set))
        .route("/v1/schedules/{name}", delete(schedules::remove))
        .route("/v1/jobs/{id}", get(jobs::show))
        .route("/v1/jobs/{id}/case", get(cases::export))
        .route("/v1/handlers/{type}/components/{digest}", get(cases::component))
        .route("/v1/logs", get(logs::read))
        .route("/v1/jobs/{id}/retry", post(jobs::retry))
        .route("/v1/handlers/{type}", get(handlers::show).put(handlers::deploy))
        .route("/v1/handlers/{type}", delete(handlers::remove).patch(handlers::change))
        .route("/v1/handlers/{type}/config/{name}", put(variables::set_config))
        .route("/v1/handlers/{type}/config/{name}", delete(variables::unset_config))
        .route("/v1/handlers/{type}/secrets/{name}", put(variables::set_secret))
        .route("/v1/handlers/{type}/secrets/{name}", delete(variables::unset_secret))
        .route("/v1/drupal/queues/{type}", get(drupal::count).put(drupal::create))
        .route("/v1/drupal/queues/{type}/claim", post(drupal::claim))
        .route("/v1/drupal/items/{id}", delete(drupal::delete))
        .route("/v1/drupal/items/{id}/release", post(drupal::release))
        .route("/v1/check", get(queues::check))
        .route("/v1/limits", get(limits))
        .route("/v1/tokens", get(tokens::list).post(tokens::create))
        .route("/v1/tokens/{id}", delete(tokens::revoke))
        .route("/v1/tenants", get(tenants::list).post(tenants::create))
        .route("/v1/tenants/{name}", get(tenants::show).patch(tenants::change).delete(tenants::delete))
        .route("/v1/usage", get(records::usage))
        .route("/v1/audit", get(records::audit))
        .route("/v1/state/{key}", get(records::state))
        .fallback(async |method, uri| no_route(StatusCode::NOT_FOUND, &method, &uri))
        .method_not_allowed_fallback(async |method, uri| {
            no_route(StatusCode::METHOD_NOT_ALLOWED, &method, &uri)
        })
        .with_state(api)
}

pub(crate) fn probes(health: Health) -> Router {
    let readiness = async move || match health.obstacle() {
        None => Ok("ready\n"),
        Some(obstacle) => Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, obstacle)),
    };
    Router::new().route("/healthz", get("alive\n")).route("/readyz", get(readiness))
}

async fn limits(_: Caller, State(api): State<Api>) -> Json<wire::Limits> {
    let payload_bytes = api.client.options().payload_limit.as_u64();
    Json(wire::Limits { payload_bytes, component_bytes: api.limits.component.as_u64() })
}

fn no_route(status: StatusCode, method: &Method, uri: &Uri) -> Problem {
    Problem::new(
        status,
        format!("there is no route {method} {:.200}\nhelp: docs/api.md lists the routes", uri.path()),
    )
}
