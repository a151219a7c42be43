//! What this daemon counts for Prometheus. Past 200 queues, and 200 tenants, the rest share one label.

use std::{
    collections::{BTreeSet, HashSet},
    sync::{Arc, LazyLock, atomic::AtomicU64},
    time::Duration,
};

use jobcell_queue::{QueueName, TenantName};
use parking_lot::Mutex;
use prometheus_client::{
    encoding::text::encode_registry,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

/// How many queues have labels of their own, and how many tenants.
pub const MAX_LABELLED: usize = 200;

const OTHER: &str = "_other";

/// The log belongs to the process, and is there before any worker.
static DROPPED_LOG_LINES: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);

/// Counts a line that the daemon's log has left out, by the reason.
pub fn count_dropped_log_line(reason: &str) {
    DROPPED_LOG_LINES.get_or_create(&vec![("reason", reason.into())]).inc();
}

/// Names and values.
pub type Labels = Vec<(&'static str, String)>;

/// A queue's labels or, with `None`, those that the unlabelled queues share.
pub fn queue_labels(queue: Option<&QueueName>) -> Labels {
    let (tenant, job_type) = queue.map_or((OTHER, OTHER), |it| (it.tenant.as_str(), it.job_type.as_str()));
    let source = queue.and_then(|it| it.source.as_deref()).unwrap_or_default();
    vec![("tenant", tenant.into()), ("type", job_type.into()), ("source", source.into())]
}

pub(crate) struct Metrics {
    registry: Registry,
    labelled: Mutex<(HashSet<QueueName>, HashSet<TenantName>)>,
    attempts: Family<Labels, Counter>,
    /// Each that `attempts` has for some queue.
    outcomes: Mutex<HashSet<&'static str>>,
    waiting: Family<Labels, Histogram>,
    running: Family<Labels, Histogram>,
    cpu: Family<Labels, Counter<f64, AtomicU64>>,
    pub(crate) redis: Histogram,
    pub(crate) slots_used: Gauge,
    pub(crate) memory_used: Gauge,
    pub(crate) ready: Gauge,
    pub(crate) unread_partitions: Gauge,
}

/// One queue's series, looked up once.
pub(crate) struct QueueMetrics {
    pub(crate) all: Arc<Metrics>,
    labels: Labels,
    done: Counter,
    waiting: Histogram,
    running: Histogram,
    pub(crate) cpu: Counter<f64, AtomicU64>,
}

/// From 100 µs to 28 minutes.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.0001, 4.0, 13))
}

impl Metrics {
    pub(crate) fn new(slots: usize, memory_budget: u64) -> Self {
        let (attempts, cpu, slots_used, memory_used): (Family<_, _>, Family<_, _>, Gauge, Gauge) =
            Default::default();
        let [waiting, running] = [(); 2].map(|()| Family::new_with_constructor(seconds as fn() -> Histogram));
        let mut registry = Registry::with_prefix("jobcell");
        let redis = seconds();
        registry.register(
            "attempts",
            "Attempts that have ended, by outcome: done, snoozed, conflict-retried, cancelled, unconfirmed or a failure's cause",
            attempts.clone(),
        );
        registry.register(
            "waiting_seconds",
            "How long jobs had been ready when they were claimed",
            waiting.clone(),
        );
        registry.register("running_seconds", "How long attempts took", running.clone());
        registry.register("cpu_seconds", "CPU time of each tenant's guests", cpu.clone());
        registry.register("redis_seconds", "Round trips to Redis", redis.clone());
        registry.register("slots_used", "Jobs that are running", slots_used.clone());
        registry.register("memory_used_bytes", "Memory of the running jobs", memory_used.clone());
        registry.register(
            "dropped_log_lines",
            "Lines that the log has left out, because a tenant was throttled or stderr was blocked",
            DROPPED_LOG_LINES.clone(),
        );
        let ready = Gauge::default();
        let unread_partitions = Gauge::default();
        registry.register("ready", "1 while /readyz is green", ready.clone());
        registry.register(
            "unread_partitions",
            "Those of the 64 whose Redis is away",
            unread_partitions.clone(),
        );
        for (name, help, value) in [
            ("slots", "Jobs that may run at once", slots as u64),
            ("memory_budget_bytes", "Memory for running jobs", memory_budget),
        ] {
            registry.register(name, help, prometheus_client::metrics::gauge::ConstGauge::new(value as f64));
        }
        Self {
            registry,
            labelled: Mutex::default(),
            attempts,
            outcomes: Mutex::default(),
            waiting,
            running,
            cpu,
            redis,
            slots_used,
            memory_used,
            ready,
            unread_partitions,
        }
    }

    pub(crate) fn of_queue(self: &Arc<Self>, name: &QueueName) -> QueueMetrics {
        fn has_label<T: Clone + Eq + std::hash::Hash>(labelled: &mut HashSet<T>, name: &T) -> bool {
            labelled.contains(name) || (labelled.len() < MAX_LABELLED && labelled.insert(name.clone()))
        }
        let (queues, tenants) = &mut *self.labelled.lock();
        let labels = queue_labels(Some(name).filter(|_| has_label(queues, name)));
        let tenant = if has_label(tenants, &name.tenant) { name.tenant.as_str() } else { OTHER };
        QueueMetrics {
            all: self.clone(),
            done: self.attempts(&labels, "done"),
            waiting: self.waiting.get_or_create_owned(&labels),
            running: self.running.get_or_create_owned(&labels),
            cpu: self.cpu.get_or_create_owned(&vec![("tenant", tenant.into())]),
            labels,
        }
    }

    fn attempts(&self, labels: &Labels, outcome: &'static str) -> Counter {
        self.outcomes.lock().insert(outcome);
        self.attempts.get_or_create_owned(&[labels, &[("outcome", outcome.into())][..]].concat())
    }

    /// Those that have labels.
    pub(crate) fn tenants(&self) -> BTreeSet<TenantName> {
        let (queues, tenants) = &*self.labelled.lock();
        queues.iter().map(|queue| &queue.tenant).chain(tenants).cloned().collect()
    }

    /// Its labels are then free for others.
    pub(crate) fn remove_tenant(&self, tenant: &TenantName) {
        let (queues, tenants) = &mut *self.labelled.lock();
        tenants.remove(tenant);
        self.cpu.remove(&vec![("tenant", tenant.to_string())]);
        for queue in queues.extract_if(|queue| queue.tenant == *tenant) {
            let labels = queue_labels(Some(&queue));
            self.waiting.remove(&labels);
            self.running.remove(&labels);
            for &outcome in self.outcomes.lock().iter() {
                self.attempts.remove(&[&labels, &[("outcome", outcome.into())][..]].concat());
            }
        }
    }

    /// In OpenMetrics' text, without its last line.
    pub(crate) fn encode(&self) -> String {
        let mut text = String::new();
        // Writing to a string does not fail.
        let _ = encode_registry(&mut text, &self.registry);
        text
    }
}

impl QueueMetrics {
    pub(crate) fn note_times(&self, waited: Duration, ran: Duration) {
        self.waiting.observe(waited.as_secs_f64());
        self.running.observe(ran.as_secs_f64());
    }

    pub(crate) fn note_outcome(&self, outcome: &'static str) {
        if outcome == "done" {
            self.done.inc()
        } else {
            self.all.attempts(&self.labels, outcome).inc()
        };
    }
}
