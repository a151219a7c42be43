//! Turns the rows of `jobcell_outbox` into jobs.
//!
//! A row is deleted only after its job is stored, and its UUID is that job's idempotency key. So a crash between
//! the two makes no second job.

use std::{
    collections::{BTreeMap, HashMap},
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use jobcell_connections::{Connection, Connections, Outbox, OutboxRow};
use jobcell_queue::{Client, EnqueueManyError, Error, JobId, NewJob, Queue, Tenant};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::find::{ConnectionError, find_connection};
use crate::printable;

/// For new outboxes, and for changes to a connection. It is also the pause after a failure.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// For where the database does not tell of inserts, and for rows that another daemon had.
const POLL_EVERY: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error(transparent)]
    Find(#[from] ConnectionError),
    #[error(transparent)]
    Database(#[from] jobcell_connections::Error),
    #[error(transparent)]
    Queue(#[from] Error),
}

pub(crate) async fn drain_all(client: Client, pools: Connections) -> Infallible {
    let mut drains = HashMap::new();
    loop {
        // The watcher reports a Redis that is away.
        if let Ok(outboxes) = client.outboxes().await {
            let keep_or_start = |(tenant, name): (jobcell_queue::TenantName, String)| {
                let key = (tenant.clone(), name.clone());
                let start = || {
                    let (tenant, payload_limit) =
                        (client.tenant_named(tenant), client.options().payload_limit.as_u64());
                    let drain = Drain { tenant, name, pools: pools.clone(), payload_limit, connection: None };
                    AbortOnDropHandle::new(tokio::spawn(drain.run()))
                };
                let drain = drains.remove(&key).unwrap_or_else(start);
                (key, drain)
            };
            drains = outboxes.into_iter().map(keep_or_start).collect();
        }
        sleep(LOOK_EVERY).await;
    }
}

struct Drain {
    tenant: Tenant,
    name: String,
    pools: Connections,
    payload_limit: u64,
    /// It is kept, so that its problem is.
    connection: Option<Arc<Connection>>,
}

impl Drain {
    async fn run(mut self) -> Infallible {
        let mut last_problem = None;
        loop {
            let problem =
                self.drain_until_changed().await.err().map(|it| it.to_string().replace("\nhelp: ", "; "));
            if let Some(problem) = &problem {
                self.connection
                    .iter()
                    .for_each(|it| it.note_problem(Some(format!("its outbox is not drained: {problem}"))));
                if last_problem.as_ref() != Some(problem) {
                    let (tenant, connection, error) = (self.tenant.name(), &self.name, printable(problem));
                    tracing::warn!(%tenant, connection, error = &*error, "cannot drain the outbox; trying again until it works");
                }
            }
            last_problem = problem;
            sleep(LOOK_EVERY).await;
        }
    }

    /// `None` while the tenant is suspended.
    async fn find(&self) -> Result<Option<Arc<Connection>>, Obstacle> {
        let settings = self.tenant.settings().await?;
        if settings.suspended {
            return Ok(None);
        }
        Ok(Some(find_connection(&self.pools, &self.tenant, &settings, &self.name).await?))
    }

    async fn drain_until_changed(&mut self) -> Result<(), Obstacle> {
        let Some(connection) = self.find().await? else { return Ok(()) };
        let mut outbox = self.connection.insert(connection.clone()).outbox().await?;
        outbox.listen().await?;
        while self.find().await?.is_some_and(|found| Arc::ptr_eq(&found, &connection)) {
            let looked_at = Instant::now();
            while looked_at.elapsed() < LOOK_EVERY {
                match outbox.take(self.payload_limit).await? {
                    Some(rows) => self.enqueue(rows, &mut outbox).await?,
                    None => _ = timeout(POLL_EVERY, outbox.until_inserted()).await,
                }
            }
        }
        Ok(())
    }

    async fn enqueue(&self, rows: Vec<OutboxRow>, outbox: &mut Outbox) -> Result<(), Obstacle> {
        let (mut by_type, mut refused) = (BTreeMap::new(), Vec::new());
        for row in rows {
            let (id, job_type) = (row.id, row.job_type.clone());
            match self.job_of(row) {
                Ok((queue, job)) => by_type.entry(job_type).or_insert((queue, Vec::new())).1.push((id, job)),
                Err(reason) => refused.push((id, reason)),
            }
        }

        let (mut enqueued, mut obstacle) = (Vec::new(), None);
        for (queue, jobs) in by_type.into_values() {
            let (ids, jobs): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
            let Err(EnqueueManyError { enqueued: first, error, .. }) = queue.enqueue_many(jobs).await else {
                enqueued.extend(ids);
                continue;
            };
            let (stored, rest) = ids.split_at(first.len());
            enqueued.extend(stored);
            match error {
                // The other quotas have room again when jobs have run.
                Error::QuotaExceeded { ref quota, .. } if quota == "max_types" => {
                    refused.extend(rest.iter().map(|&id| (id, error.to_string())));
                }
                error => {
                    obstacle = Some(error);
                    break;
                }
            }
        }

        for (row, reason) in &mut refused {
            *reason = reason.replace("\nhelp: ", "; ");
            let (tenant, connection, reason) = (self.tenant.name(), &self.name, printable(reason));
            tracing::warn!(%tenant, connection, row, reason = &*reason, "a row of the outbox cannot be a job");
        }
        outbox.finish(&enqueued, &refused).await?;
        obstacle.map_or(Ok(()), |error| Err(error.into()))
    }

    fn job_of(&self, row: OutboxRow) -> Result<(Queue, NewJob), String> {
        let text = |error: Error| error.to_string();
        let payload = row
            .payload
            .ok_or_else(|| format!("its payload is over the limit of {} bytes", self.payload_limit))?;
        let delay = row.delay.as_deref().map(humantime::parse_duration).transpose();
        let delay =
            delay.map_err(|error| format!("its delay is not valid: {error}; write 30s, 10m or 2h"))?;
        let queue = self.tenant.queue(&row.job_type).map_err(text)?;
        // A failover can lose a job that has committed. Made again, it must find its row in jobcell_transactions.
        let id = JobId::of_outbox_row(&queue.name().job_type, row.id, &row.uuid);
        let mut job = NewJob::new(payload)
            .with_id(id)
            .delay(delay.unwrap_or_default())
            .priority(row.priority.as_deref().unwrap_or("normal").parse().map_err(text)?)
            .idempotency_key(row.idempotency_key.unwrap_or(row.uuid));
        if let Some(key) = row.dedup {
            job = job.dedup(key);
        }
        if let Some(key) = row.order_key {
            job = job.order_key(key);
        }
        queue.validate(&job).map_err(text)?;
        Ok((queue, job))
    }
}
