//! What machines ask a daemon: whether it is alive, whether it is ready, and its metrics.

use std::{
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    routing::get,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use jobcell_queue::{Client, Counts, Digest, Queue};
use jobcell_worker::{Health, Labels, MAX_LABELLED, queue_labels};
use parking_lot::Mutex;
use prometheus_client::{
    encoding::text::encode,
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};
use tokio::time::timeout;

use crate::{
    Api,
    caller::Caller,
    problem::Problem,
    routes::{COUNTED_AT_ONCE, wrong_method},
};

/// Prometheus gives up after 10 s.
const COUNTING_TIME: Duration = Duration::from_secs(3);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) fn router(api: Api, health: Health) -> Router {
    let watched = health.clone();
    let readiness = async move || match watched.obstacle() {
        None => Ok("ready\n"),
        Some(obstacle) => Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, obstacle)),
    };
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
                timeout(COUNTING_TIME, queue_metrics(&client)).await.ok().and_then(Result::ok)
            }
        };
        let text = health.metrics() + of_queues.as_deref().unwrap_or("# EOF\n");
        Ok::<_, Problem>(([(header::CONTENT_TYPE, OPEN_METRICS)], text))
    };
    Router::new()
        .route("/healthz", get("alive\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .method_not_allowed_fallback(wrong_method)
        .with_state(api)
}

/// They are read from Redis, so every daemon gives the same. The fullest queues get labels of their own.
async fn queue_metrics(client: &Client) -> Result<String, Problem> {
    let count = |queue: Queue| async move { queue.counts().await.map(|counts| (queue, counts)) };
    let mut queues: Vec<(Queue, Counts)> =
        stream::iter(client.queues().await?).map(count).buffered(COUNTED_AT_ONCE).try_collect().await?;
    queues.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.pending() + counts.abandoned));

    let (jobs, oldest) =
        (Family::<Labels, Gauge>::default(), Family::<Labels, Gauge<f64, AtomicU64>>::default());
    for (rank, (queue, counts)) in queues.iter().enumerate() {
        let labels = queue_labels(Some(queue.name()).filter(|_| rank < MAX_LABELLED));
        let Counts { ready, delayed, waiting, claimed, abandoned, longest_wait, .. } = *counts;
        for (state, count) in [
            ("ready", ready),
            ("delayed", delayed),
            ("waiting", waiting),
            ("claimed", claimed),
            ("abandoned", abandoned),
        ] {
            jobs.get_or_create(&[&labels, &[("state", state.into())][..]].concat())
                .inc_by(count.cast_signed());
        }
        let age = oldest.get_or_create(&labels);
        age.set(age.get().max(longest_wait.unwrap_or_default().as_secs_f64()));
    }

    let (mut registry, mut text) = (Registry::with_prefix("jobcell"), String::new());
    registry.register("jobs", "Jobs in each state", jobs);
    registry.register(
        "oldest_ready_seconds",
        "How long the job that has been ready for longest has been",
        oldest,
    );
    encode(&mut text, &registry).map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(text)
}
