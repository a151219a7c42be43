//! Tells Redis every second that this daemon is there, and how it is.

use std::time::{Duration, Instant};

use jobcell_connections::Connections;
use jobcell_queue::{Client, Daemon};
use tokio_util::sync::CancellationToken;

use crate::{FileStore, Health, WorkerOptions, files::housekeeping::FORMAT};

const EVERY: Duration = Duration::from_secs(1);

pub(crate) async fn announce_until(
    has_stopped: CancellationToken,
    client: Client,
    health: Health,
    files: FileStore,
    pools: Connections,
    options: WorkerOptions,
) {
    let mut daemon = Daemon::default();
    daemon.id = format!("{:012x}", rand::random::<u64>() >> 16);
    daemon.host = rustix::system::uname().nodename().to_string_lossy().into();
    daemon.pid = std::process::id();
    daemon.version = env!("CARGO_PKG_VERSION").into();
    daemon.format = FORMAT;
    daemon.started_at = Some(jiff::Timestamp::now());
    daemon.concurrency = options.concurrency as u64;
    daemon.confinement = options.confinement;
    daemon.placement = options.placement;
    let announcing = async {
        loop {
            let began = Instant::now();
            if client.announce(&daemon, false).await.is_ok() {
                health.note_write();
                health.metrics.redis.observe(began.elapsed().as_secs_f64());
            }
            tokio::time::sleep(EVERY).await;
            daemon.running = health.metrics.slots_used.get().unsigned_abs();
            daemon.memory_bytes = health.budget.used();
            daemon.obstacle = health.obstacle().map(Into::into);
            daemon.broken = health.broken();
            daemon.file_problem = files.problem();
            daemon.connection_problems = pools.problems();
        }
    };
    has_stopped.run_until_cancelled(announcing).await.unwrap_or(());
    // Otherwise it is listed as silent for some minutes.
    let _ = client.announce(&daemon, true).await;
}
