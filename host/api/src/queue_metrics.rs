//! The queues' gauges. They are read from Redis, so every daemon gives the same, but for the backlog's age.

use std::{collections::HashMap, sync::atomic::AtomicU64, time::Duration};

use axum::http::StatusCode;
use futures_util::{FutureExt, StreamExt, future::join_all, stream};
use jobcell_queue::{Client, Counts, Partition, QueueName, internal::Placement};
use jobcell_worker::{Labels, MAX_LABELLED, queue_labels};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use tokio::time::{sleep, timeout};

use crate::{all_tenants::COUNTED_AT_ONCE, problem::Problem, wire::BacklogAge};

/// Prometheus gives up after 10 s.
const LISTING_TIME: Duration = Duration::from_secs(2);

const COUNTING_TIME: Duration = Duration::from_secs(3);

const MAX_QUEUES_PER_TENANT: usize = 5000;

/// Returns the queues, and how many partitions and sources have not listed theirs.
async fn list(client: &Client) -> (Vec<QueueName>, usize) {
    let own = Partition::all().map(|partition| client.queue_names_in(partition).boxed());
    let of_sources = client.sources().iter().map(|source| {
        async { Ok(source.queues().await?.iter().map(|queue| queue.name().clone()).collect()) }.boxed()
    });
    let listings = Vec::from_iter(own.chain(of_sources));
    let mut names = Vec::new();
    let mut unlisted = 0;
    for listing in join_all(listings.into_iter().map(|listing| timeout(LISTING_TIME, listing))).await {
        match listing {
            Ok(Ok(listed)) => names.extend(listed),
            _ => unlisted += 1,
        }
    }
    (names, unlisted)
}

/// Each tenant's first queue, then each one's second, and so on. A tenant with very many then loses only its own.
fn tenant_by_tenant(names: Vec<QueueName>) -> Vec<QueueName> {
    let mut seen = HashMap::new();
    let rank = |name: QueueName| {
        let count = seen.entry(name.tenant.clone()).or_insert(0);
        *count += 1;
        (*count, name)
    };
    let mut ranked: Vec<_> =
        names.into_iter().map(rank).filter(|(rank, _)| *rank <= MAX_QUEUES_PER_TENANT).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, name)| name).collect()
}

async fn count(client: &Client, name: QueueName) -> Option<(QueueName, Counts)> {
    let counts = client.queue_named(&name).ok()?.counts().await.ok()?;
    Some((name, counts))
}

/// Also returns how many queues, partitions and sources it has had to leave out.
pub(crate) async fn count_all(client: &Client, placement: &Placement) -> (Vec<(QueueName, Counts)>, usize) {
    let (mut names, unlisted) = list(client).await;
    names.retain(|name| placement.takes(name));
    let listed = names.len();
    let counting = stream::iter(tenant_by_tenant(names)).map(|name| count(client, name));
    let counted: Vec<_> =
        counting.buffer_unordered(COUNTED_AT_ONCE).take_until(sleep(COUNTING_TIME)).collect().await;
    let queues = Vec::from_iter(counted.into_iter().flatten());
    let uncounted = listed - queues.len() + unlisted;
    (queues, uncounted)
}

/// More daemons would not help a queue that may not run, or that its own limits hold back.
async fn would_run(client: &Client, name: &QueueName, counts: &Counts) -> bool {
    let deployment = client.tenant_named(name.tenant.clone()).deployment(&name.job_type).await;
    deployment.ok().flatten().is_some_and(|it| {
        it.may_run && it.handler.policy.concurrency.is_none_or(|most| counts.claimed < most.into())
    })
}

pub(crate) async fn backlog_age(
    client: &Client,
    queues: &[(QueueName, Counts)],
    placement: &Placement,
) -> BacklogAge {
    let backlogged = queues.iter().filter(|(name, counts)| counts.ready > 0 && placement.takes(name));
    let checks = Vec::from_iter(
        backlogged
            .map(|(name, counts)| would_run(client, name, counts).map(move |runs| runs.then_some(counts))),
    );
    let checked: Vec<_> = stream::iter(checks)
        .buffer_unordered(COUNTED_AT_ONCE)
        .take_until(sleep(COUNTING_TIME))
        .collect()
        .await;
    checked.into_iter().flatten().fold(BacklogAge::default(), |sum, counts| BacklogAge {
        seconds: sum.seconds.max(counts.longest_wait.unwrap_or_default().as_secs_f64()),
        ready: sum.ready + counts.ready,
    })
}

/// The fullest queues get labels of their own. `placement` is the daemon's.
pub(crate) async fn queue_metrics(client: &Client, placement: &Placement) -> Result<String, Problem> {
    let (mut queues, uncounted) = count_all(client, &Placement::default()).await;
    queues.sort_by(|(one, _), (other, _)| one.cmp(other));
    queues.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.pending() + counts.abandoned));

    let (jobs, oldest) =
        (Family::<Labels, Gauge>::default(), Family::<Labels, Gauge<f64, AtomicU64>>::default());
    for (rank, (name, counts)) in queues.iter().enumerate() {
        let labels = queue_labels(Some(name).filter(|_| rank < MAX_LABELLED));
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

    let mut registry = Registry::with_prefix("jobcell");
    let mut text = String::new();
    registry.register("jobs", "Jobs in each state", jobs);
    registry.register(
        "oldest_ready_seconds",
        "How long the job that has been ready for longest has been",
        oldest,
    );
    registry.register(
        "uncounted_queues",
        "Queues that the gauges leave out. A partition or a source that gave no list counts as one",
        ConstGauge::new(uncounted as i64),
    );
    registry.register(
        "backlog_age_seconds",
        "The age of the oldest ready job that this daemon could run",
        ConstGauge::new(backlog_age(client, &queues, placement).await.seconds),
    );
    encode(&mut text, &registry).map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(text)
}
