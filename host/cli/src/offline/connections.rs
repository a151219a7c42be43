//! Real connections for an attempt without a daemon.

use std::time::Duration;

use anyhow::{Context, Result};
use jobcell_connections::{Begun, Connection, JobTransaction, Reach, Target};
use jobcell_sandbox::{Access, Grants};

/// Each is NAME=URL. They are read here, because clap would quote one that it refuses.
pub(crate) fn add(grants: &mut Grants, given: &[String]) -> Result<()> {
    for pair in given {
        let named = pair.split_once('=').filter(|(name, _)| !name.contains(':'));
        let (name, url) = named.context("a connection has no name\nhelp: give --with-connection NAME=URL")?;
        let connection = Connection::new("local", name, Target::parse(url, None)?, Reach::Any);
        grants.connections.insert(name.into(), Some(connection));
    }
    Ok(())
}

/// If the handler is transactional. A run has a transaction for each step instead.
pub(crate) async fn begin(grants: &Grants) -> Result<Option<JobTransaction>> {
    let Some(name) = &grants.transactional else { return Ok(None) };
    let connection = grants.connections.get(name).cloned().flatten();
    let connection = connection
        .with_context(|| format!("the handler is transactional\nhelp: give --with-connection {name}=URL"))?;
    if grants.steps == Access::Granted {
        return Ok(None);
    }
    match connection.slot().await.begin_job("", grants.limits.timeout + Duration::from_secs(5)).await? {
        Begun::Open(transaction) => Ok(Some(transaction)),
        Begun::Earlier(_) => {
            anyhow::bail!("jobcell_transactions has a row with an empty job_id\nhelp: delete it")
        }
    }
}

/// Waits until no statement of the attempt is left running.
pub(crate) async fn close(grants: &Grants) {
    for connection in grants.connections.values().flatten() {
        connection.until_unused().await;
    }
}
