//! Deletes the rows of `jobcell_transactions` that no delivery can ask for any more.

use std::{error::Error, sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use jobcell_connections::Connection;
use jobcell_queue::{State, Tenant};

/// Before the next pruning can begin.
const PATIENCE: Duration = Duration::from_secs(55);

const LOOKS_AT_ONCE: usize = 16;

pub(crate) async fn prune(connection: Arc<Connection>, tenant: Tenant) {
    let pruning = async {
        while prune_some(&connection, &tenant).await? {}
        Ok::<_, Box<dyn Error + Send + Sync>>(())
    };
    if let Ok(Err(error)) = tokio::time::timeout(PATIENCE, pruning).await {
        let (tenant, connection, error) = (tenant.name(), connection.name(), error.to_string());
        tracing::warn!(%tenant, connection, error, "cannot prune jobcell_transactions");
    }
}

/// Returns whether there were any. A row stays for as long as its job could run, however old it is.
async fn prune_some(
    connection: &Arc<Connection>,
    tenant: &Tenant,
) -> Result<bool, Box<dyn Error + Send + Sync>> {
    let ids = connection.old_transactions().await?;
    let looks = stream::iter(ids).map(|id| has_ended(tenant, id)).buffer_unordered(LOOKS_AT_ONCE);
    let (mut ended, mut others) = (Vec::new(), Vec::new());
    for (id, has_ended) in looks.try_collect::<Vec<_>>().await? {
        if has_ended { &mut ended } else { &mut others }.push(id);
    }
    connection.prune_transactions(&ended, &others).await?;
    Ok(!ended.is_empty() || !others.is_empty())
}

async fn has_ended(tenant: &Tenant, text: String) -> jobcell_queue::Result<(String, bool)> {
    // A step's row has its key after the job's id.
    let job_id = text.split('#').next().unwrap_or_default();
    let Ok((queue, id)) = job_id.parse().and_then(|id| Ok((tenant.queue_of(&id)?, id))) else {
        return Ok((text, true));
    };
    let state = queue.job(&id).await?.map(|job| job.state);
    Ok((text, state.is_none_or(|state| state.has_ended() && state != State::Abandoned)))
}
