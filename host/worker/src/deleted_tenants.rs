//! Removes what this machine has of tenants that have been deleted: their machine code, and their metrics.

use std::{convert::Infallible, time::Duration};

use jobcell_queue::Client;
use jobcell_sandbox::Sandbox;

use crate::Health;

const LOOK_EVERY: Duration = Duration::from_secs(10);

pub(crate) async fn forget(client: Client, sandbox: Sandbox, health: Health) -> Infallible {
    loop {
        let mut known = health.metrics.tenants();
        known.extend(sandbox.owners().await.iter().filter_map(|owner| owner.parse().ok()));
        // The watcher reports a Redis that is away.
        for tenant in client.deleted_tenants(known).await.unwrap_or_default() {
            health.metrics.remove_tenant(&tenant);
            if let Err(error) = sandbox.remove_owner(tenant.to_string()).await {
                tracing::warn!(%tenant, error = error.to_string(), "cannot remove a deleted tenant's code");
            }
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
