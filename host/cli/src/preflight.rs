//! Looks, before a daemon starts, whether jobs are safe in its Redis servers.

use anyhow::{Context, Result, bail, ensure};
use jobcell_queue::{Client, Error, ServerInfo};

pub(crate) async fn check(client: &Client, allow_eviction: bool) -> Result<()> {
    check_redis(&client.server_info().await?, allow_eviction)?;
    for source in client.sources() {
        let checked = async {
            client.tenant_named(source.tenant().clone()).settings().await?;
            match source.own_server_info().await {
                // One site's outage must not keep the other queues from being worked. The worker logs it.
                Ok(None) | Err(Error::Unreachable { .. }) => Ok(()),
                Ok(Some(redis)) => tracing::warn_span!("source", name = source.name())
                    .in_scope(|| check_redis(&redis, allow_eviction)),
                Err(error) => Err(error.into()),
            }
        };
        checked.await.with_context(|| format!("the source `{}`", source.name()))?;
    }
    Ok(())
}

fn check_redis(redis: &ServerInfo, allow_eviction: bool) -> Result<()> {
    ensure!(
        !redis.is_too_old(),
        "Redis {} is too old\nhelp: use Redis 6.2 or later, or Valkey",
        redis.version
    );
    if let Some(policy) = redis.eviction_policy.as_deref().filter(|_| redis.may_evict()) {
        if !allow_eviction {
            bail!(
                "Redis has `maxmemory-policy {policy}`, so it may delete jobs to make room\n\
                 help: set `maxmemory-policy noeviction`, or accept the risk with --allow-eviction"
            );
        }
        tracing::warn!(policy, "Redis may delete jobs to make room");
    }
    if !redis.has_aof {
        let loss = match redis.has_snapshots {
            Some(false) => "every job and handler",
            _ => {
                "every job enqueued since its last snapshot, which can be an hour old, and runs finished ones again"
            }
        };
        tracing::warn!(
            "Redis has no append-only file (AOF), so a crash of it loses {loss}; set `appendonly yes`"
        );
    }
    Ok(())
}
