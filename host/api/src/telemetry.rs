//! What machines ask a daemon: whether it is alive, whether it is ready, and its metrics.

use std::sync::atomic::AtomicU64;

use axum::{
    Router,
    http::{StatusCode, header},
    routing::get,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use jobcell_queue::{Client, Counts, Queue};
use jobcell_worker::{Health, Labels, MAX_LABELLED, queue_labels};
use prometheus_client::{
    encoding::text::encode,
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};

use crate::{Api, caller::Caller, problem::Problem, routes::COUNTED_AT_ONCE};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) fn router(api: Api, health: Health) -> Router {
    let watched = health.clone();
    let readiness = async move || match watched.obstacle() {
        None => Ok("ready\n"),
        Some(obstacle) => Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, obstacle)),
    };
    let metrics = async move |caller: Caller| {
        let of_queues = queue_metrics(caller.scraper()?).await?;
        Ok::<_, Problem>(([(header::CONTENT_TYPE, OPEN_METRICS)], health.metrics() + &of_queues))
    };
    Router::new()
        .route("/healthz", get("alive\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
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
