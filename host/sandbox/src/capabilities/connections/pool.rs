//! Finds a handler's connection, and waits for room in its pool.

use std::{sync::Arc, time::Duration};

use jobcell_connections::{Connection, Slot};
use wasmtime::Result;

use super::usage::Connections;
use crate::capabilities::checks::{Unavailable, refuse};

const PATIENCE: Duration = Duration::from_secs(30);

/// Jobs that each have a socket and want another can wait for each other. They give up at different times.
const PATIENCE_WITH_A_SOCKET_MS: std::ops::Range<u64> = 1000..3000;

impl Connections {
    pub(super) fn check_granted(&self, name: &str) -> Result<()> {
        if self.grants.connections.contains_key(name) {
            return Ok(());
        }
        let granted = Vec::from_iter(self.grants.connections.keys());
        refuse(format!(
            "the handler used the connection `{name:.80}`, and has only {granted:?}; deploy it with \
             --allow-connection {name:.80}, or run it with --with-connection {name:.80}=URL"
        ))
    }

    pub(super) fn connection(&self, name: &str) -> Result<Arc<Connection>> {
        match self.grants.connections.get(name).cloned().flatten() {
            Some(connection) => Ok(connection),
            None => refuse(format!(
                "the connection `{name}` has no server here; give --with-connection {name}=URL"
            )),
        }
    }

    /// The wait costs the attempt no time. If it is in vain, the attempt does not count.
    pub(super) async fn slot(&self, name: &str) -> Result<Slot> {
        let connection = self.connection(name)?;
        let size = connection.target().pool_size;
        if self.handles.iter().filter(|handle| handle.name == name).count() >= size as usize {
            return refuse(format!(
                "the handler has all {size} of the pool of `{name}` open; close one, or raise pool_size"
            ));
        }
        let patience = match self.handles.is_empty() && self.transaction.is_none() {
            true => PATIENCE,
            false => Duration::from_millis(rand::random_range(PATIENCE_WITH_A_SOCKET_MS)),
        };

        let waiting = tokio::time::timeout(patience, connection.slot());
        let slot = self.deadline.not_counting(&*self.meter.services, waiting);
        Ok(slot.await.map_err(|_| Unavailable(format!("the pool of the connection `{name}` stays full")))?)
    }

    /// Never ends if the job is no longer this attempt's, so that nothing is sent for it.
    pub(super) async fn while_job_is_held(&self) {
        if !self.meter.services.holds_job() {
            std::future::pending().await
        }
    }
}
