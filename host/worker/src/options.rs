//! How a worker works.

use std::time::Duration;

use jobcell_queue::internal::Placement;
use jobcell_sandbox::Limits;

/// How a [`Worker`] works.
#[derive(Debug, Clone)]
pub struct WorkerOptions {
    /// How many jobs may run at once. The sandbox needs as many slots, and [`KEPT_INSTANCES`](crate::KEPT_INSTANCES) more.
    pub concurrency: usize,
    /// The memory of all running jobs together, in bytes.
    pub memory_budget: u64,
    /// How many threads guests run on.
    pub threads: usize,
    /// How long a claim lasts without renewal.
    pub lease: Duration,
    /// How long running jobs get to finish at shutdown.
    pub grace: Duration,
    /// Stop once nothing that this worker could run is ready, delayed or claimed.
    pub until_idle: bool,
    /// The queues whose jobs it claims. It does the housekeeping of all.
    pub placement: Placement,
    /// The kernel's mechanisms that confine this process, for the list of daemons.
    pub confinement: Vec<String>,
    /// The limits on results and logs. Time and memory are each handler's own.
    pub limits: Limits,
}
