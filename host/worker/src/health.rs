//! Whether the worker could claim a job now.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use jobcell_queue::Partition;
use parking_lot::Mutex;

/// Each partition is read every second.
const STALE_AFTER: Duration = Duration::from_secs(3);

/// A view of a worker's health. Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Health(Arc<Mutex<Signs>>);

#[derive(Debug, Default)]
struct Signs {
    last_read: HashMap<Partition, Instant>,
    is_stopping: bool,
    is_cut_off: bool,
}

impl Health {
    /// Why the worker cannot claim jobs, if it cannot.
    pub fn obstacle(&self) -> Option<&'static str> {
        let signs = self.0.lock();
        let is_fresh =
            |partition| signs.last_read.get(&partition).is_some_and(|at| at.elapsed() < STALE_AFTER);
        if signs.is_stopping {
            Some("the daemon is stopping")
        } else if !Partition::all().all(is_fresh) {
            Some("Redis has not answered lately")
        } else {
            None
        }
    }

    pub(crate) fn note_read(&self, partition: Partition) {
        let mut signs = self.0.lock();
        signs.last_read.insert(partition, Instant::now());
        if signs.is_cut_off && signs.last_read.values().all(|at| at.elapsed() < STALE_AFTER) {
            signs.is_cut_off = false;
            tracing::info!("Redis is back");
        }
    }

    /// Logs one line for an outage, not one per partition and second.
    pub(crate) fn note_failure(&self, error: &jobcell_queue::Error) {
        if !std::mem::replace(&mut self.0.lock().is_cut_off, true) {
            tracing::error!(error = error.to_string(), "cannot read the queues; trying again until it works");
        }
    }

    pub(crate) fn note_stopping(&self) {
        self.0.lock().is_stopping = true;
    }
}
