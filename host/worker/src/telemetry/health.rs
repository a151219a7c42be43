//! How a worker is: whether it could claim a job now, and its metrics.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use jobcell_queue::{Client, Partition, QueueName};
use parking_lot::Mutex;

use super::metrics::Metrics;
use crate::scheduling::memory::MemoryBudget;

/// Each partition is read every second, and the daemon's presence is written as often.
const STALE_AFTER: Duration = Duration::from_secs(3);

const MAX_BROKEN: usize = 50;

/// A view of a worker. Cheap to clone.
#[derive(Clone)]
pub struct Health {
    began: Instant,
    is_cluster: bool,
    signs: Arc<Mutex<Signs>>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) budget: MemoryBudget,
}

#[derive(Default)]
struct Signs {
    /// Has every partition that the daemon works in.
    last_read: HashMap<Partition, Option<Instant>>,
    last_write: Option<Instant>,
    /// Since when exchanges have only failed.
    claims_failing_since: Option<Instant>,
    broken: BTreeMap<String, String>,
    is_stopping: bool,
    is_cut_off: bool,
}

fn is_fresh(at: Option<&Instant>) -> bool {
    at.is_some_and(|at| at.elapsed() < STALE_AFTER)
}

impl Signs {
    fn unread_partitions(&self) -> usize {
        self.last_read.values().filter(|at| !is_fresh(at.as_ref())).count()
    }
}

impl Health {
    pub(crate) fn new(slots: usize, memory_budget: u64, client: &Client) -> Self {
        let last_read = client.partitions().into_iter().map(|partition| (partition, None)).collect();
        Self {
            began: Instant::now(),
            is_cluster: client.is_cluster(),
            signs: Arc::new(Mutex::new(Signs { last_read, ..Signs::default() })),
            metrics: Arc::new(Metrics::new(slots, memory_budget)),
            budget: MemoryBudget::new(memory_budget),
        }
    }

    /// Why the worker cannot claim jobs, if it cannot. In a Cluster, one shard that answers is enough.
    pub fn obstacle(&self) -> Option<&'static str> {
        let signs = self.signs.lock();
        if signs.is_stopping {
            Some("the daemon is stopping")
        } else if signs.unread_partitions() == signs.last_read.len() {
            Some("Redis has not answered lately")
        } else if self.is_cluster && signs.unread_partitions() > 0 && self.began.elapsed() > STALE_AFTER {
            // The writes and claims that fail may all be that shard's.
            None
        } else if !is_fresh(signs.last_write.as_ref()) {
            Some("Redis has taken no write lately")
        } else {
            let is_lasting = |since: &Instant| !is_fresh(Some(since));
            signs.claims_failing_since.filter(is_lasting).map(|_| "claims keep failing; the log says why")
        }
    }

    /// This daemon's metrics in OpenMetrics' text, without its last line.
    pub fn metrics(&self) -> String {
        self.metrics.memory_used.set(self.budget.used().cast_signed());
        self.metrics.ready.set(self.obstacle().is_none().into());
        self.metrics.unread_partitions.set(self.signs.lock().unread_partitions() as i64);
        self.metrics.encode()
    }

    pub(crate) fn note_read(&self, partition: Partition) {
        let mut signs = self.signs.lock();
        signs.last_read.insert(partition, Some(Instant::now()));
        if signs.is_cut_off && signs.unread_partitions() == 0 {
            signs.is_cut_off = false;
            tracing::info!("Redis is back");
        }
    }

    pub(crate) fn note_write(&self) {
        self.signs.lock().last_write = Some(Instant::now());
    }

    pub(crate) fn note_exchange(&self, sent_at: Instant, has_worked: bool) {
        let since = &mut self.signs.lock().claims_failing_since;
        *since = since.or(Some(sent_at)).filter(|_| !has_worked);
    }

    /// With the reason if the queue's handler does not load.
    pub(crate) fn note_load(&self, queue: &QueueName, problem: Option<&str>) {
        let broken = &mut self.signs.lock().broken;
        broken.remove(&queue.to_string());
        broken.extend(
            problem.filter(|_| broken.len() < MAX_BROKEN).map(|it| (queue.to_string(), format!("{it:.500}"))),
        );
    }

    pub(crate) fn broken(&self) -> BTreeMap<String, String> {
        self.signs.lock().broken.clone()
    }

    /// Logs one line for an outage, not one per partition and second.
    pub(crate) fn note_failure(&self, error: &jobcell_queue::Error) {
        if !std::mem::replace(&mut self.signs.lock().is_cut_off, true) {
            tracing::error!(error = error.to_string(), "cannot read the queues; trying again until it works");
        }
    }

    pub(crate) fn note_stopping(&self) {
        self.signs.lock().is_stopping = true;
    }
}
