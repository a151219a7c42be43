//! What machines ask a daemon: whether it is alive, whether it is ready, and its metrics.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    routing::get,
};
use jobcell_queue::{Digest, internal::Placement};
use jobcell_worker::Health;
use parking_lot::Mutex;

use crate::{
    Api,
    caller::Caller,
    problem::{Problem, wrong_method},
    queue_metrics::queue_metrics,
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// These need no token.
pub(crate) fn health_router(health: Health) -> Router {
    let readiness = async move || match health.obstacle() {
        None => Ok("ready\n"),
        Some(obstacle) => Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, obstacle)),
    };
    let router = Router::new().route("/healthz", get("alive\n")).route("/readyz", get(readiness));
    router.method_not_allowed_fallback(wrong_method)
}

pub(crate) fn router(api: Api, health: Health, placement: Placement) -> Router {
    let of_health = health_router(health.clone());
    let last_scraper = Arc::new(Mutex::new(None));
    let metrics = async move |caller: Result<Caller, Problem>, headers: HeaderMap| {
        let scraper = headers.get(header::AUTHORIZATION).map(|token| Digest::of(token.as_bytes()));
        let of_queues = match caller {
            // While Redis is away no token can be checked, and the daemon's own metrics matter most.
            Err(problem) if problem.is_outage() && scraper.is_some() && scraper == *last_scraper.lock() => {
                None
            }
            caller => {
                let client = caller?.scraper()?.clone();
                *last_scraper.lock() = scraper;
                Some(queue_metrics(&client, &placement).await?)
            }
        };
        let text = health.metrics() + of_queues.as_deref().unwrap_or("# EOF\n");
        Ok::<_, Problem>(([(header::CONTENT_TYPE, OPEN_METRICS)], text))
    };
    Router::new()
        .route("/metrics", get(metrics))
        .method_not_allowed_fallback(wrong_method)
        .with_state(api)
        .merge(of_health)
}
