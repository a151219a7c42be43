//! Reads the partitions' indexes: tells the dispatcher of ready queues, does the housekeeping, and acts on
//! schedules' ticks.

use std::{collections::HashMap, convert::Infallible, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use jobcell_queue::{Client, Error, Hint, Partition, QueueName, TenantName};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep, timeout_at},
};

use super::{housekeeping::housekeep, sources};
use crate::{FileStore, Health};

/// Hints can be lost, so every index is read this often anyway.
const READ_EVERY: Duration = Duration::from_secs(1);

const RESUBSCRIBE_AFTER: Duration = Duration::from_millis(250);

const RESUBSCRIBE_AFTER_REFUSAL: Duration = Duration::from_secs(10);

const HOUSEKEEPING_AT_ONCE: usize = 8;

pub(crate) struct Watcher {
    client: Client,
    files: FileStore,
    health: Health,
    ready_queues: mpsc::Sender<QueueName>,
    began: Instant,
    next_reads: HashMap<Partition, watch::Sender<Instant>>,
}

impl Watcher {
    pub(crate) fn new(
        client: Client,
        files: FileStore,
        health: Health,
        ready_queues: mpsc::Sender<QueueName>,
    ) -> Self {
        let began = Instant::now();
        let next_reads =
            client.partitions().into_iter().map(|partition| (partition, watch::Sender::new(began))).collect();
        Self { client, files, health, ready_queues, began, next_reads }
    }

    /// Ends only if Redis holds a format that this version must not touch.
    pub(crate) async fn run(self) -> Error {
        let mut watching: stream::FuturesUnordered<_> =
            self.next_reads.keys().map(|&partition| self.watch(partition)).collect();
        let polls = self.client.sources().iter().map(|source| sources::watch(source, &self.ready_queues));
        let mut polling: stream::FuturesUnordered<_> = polls.collect();
        tokio::select! {
            Err(error) = watching.try_next() => error,
            Err(error) = polling.try_next() => error,
            never = self.follow_hints() => match never {},
        }
    }

    async fn watch(&self, partition: Partition) -> Result<Infallible, Error> {
        let mut next_read = self.next_reads[&partition].subscribe();
        loop {
            // All partitions keep one beat, so that an idle daemon wakes once for them all.
            let beats = self.began.elapsed().div_duration_f64(READ_EVERY) as u32 + 1;
            self.next_reads[&partition].send_replace(self.began + READ_EVERY * beats);
            match self.read(partition).await {
                Ok(()) => {}
                Err(error @ Error::UnknownFormat { .. }) => return Err(error),
                Err(error) => self.health.note_failure(&error),
            }
            loop {
                let due = *next_read.borrow_and_update();
                if due <= Instant::now() || timeout_at(due, next_read.changed()).await.is_err() {
                    break;
                }
            }
        }
    }

    fn read_within(&self, partition: Partition, delay: Duration) {
        let time = Instant::now() + delay.min(2 * READ_EVERY);
        if let Some(next_read) = self.next_reads.get(&partition) {
            next_read.send_if_modified(|next| time < std::mem::replace(next, time.min(*next)));
        }
    }

    async fn read(&self, partition: Partition) -> Result<(), Error> {
        let index = self.client.attention(partition).await?;
        self.health.note_read(partition);
        if let Some(delay) = index.next_due {
            self.read_within(partition, delay);
        }
        for queue in index.ready {
            self.announce(queue).await;
        }
        let steps = stream::iter(index.due).map(|queue| self.housekeep(queue));
        let outcomes: Vec<bool> = steps.buffer_unordered(HOUSEKEEPING_AT_ONCE).collect().await;
        let ticks = stream::iter(index.ticks).map(|(tenant, name)| self.tick(tenant, name, index.now));
        let ticked: Vec<bool> = ticks.buffer_unordered(HOUSEKEEPING_AT_ONCE).collect().await;
        let unused =
            stream::iter(index.unused_files).map(|(tenant, unused)| self.collect_files(tenant, unused));
        let collected: Vec<bool> = unused.buffer_unordered(HOUSEKEEPING_AT_ONCE).collect().await;
        let tenants = stream::iter(index.due_tenants).map(|tenant| self.housekeep_tenant(tenant));
        let kept: Vec<bool> = tenants.buffer_unordered(HOUSEKEEPING_AT_ONCE).collect().await;
        if [outcomes, ticked, collected, kept].concat().contains(&true) {
            self.read_within(partition, Duration::ZERO);
        }
        Ok(())
    }

    /// Returns whether it worked. A damaged queue must not hold up the others.
    pub(super) async fn housekeep(&self, queue: QueueName) -> bool {
        let step = async { housekeep(&self.client.queue_named(&queue)?).await }.await;
        step.inspect_err(
            |error| tracing::warn!(%queue, error = error.to_string(), "cannot do the housekeeping"),
        )
        .is_ok()
    }

    /// Returns whether it worked.
    async fn housekeep_tenant(&self, tenant: TenantName) -> bool {
        let step = self.client.tenant_named(tenant.clone()).housekeep().await;
        if let Err(error) = &step {
            tracing::warn!(%tenant, error = error.to_string(), "cannot remove expired state and old batches");
        }
        step.is_ok()
    }

    /// Returns whether it worked.
    async fn tick(&self, tenant: TenantName, schedule: String, now: Timestamp) -> bool {
        let ticked = self.client.tenant_named(tenant.clone()).tick(&schedule, now).await;
        if let Err(error) = &ticked {
            tracing::warn!(%tenant, schedule, error = error.to_string(), "cannot enqueue a schedule's job");
        }
        ticked.is_ok()
    }

    /// Returns whether it worked.
    async fn collect_files(&self, tenant: TenantName, unused: Vec<String>) -> bool {
        let collected = self.files.collect(self.client.tenant_named(tenant.clone()), &unused).await;
        if let Err(error) = &collected {
            tracing::warn!(%tenant, error = error.to_string(), "cannot remove unused files");
        }
        collected.is_ok()
    }

    async fn announce(&self, queue: QueueName) {
        // The dispatcher has gone only if the worker is ending.
        let _ = self.ready_queues.send(queue).await;
    }

    async fn follow_hints(&self) -> Infallible {
        loop {
            let subscribed = self.client.hints().await;
            let is_refused = matches!(subscribed, Err(Error::Refused { .. }));
            if let Ok(mut hints) = subscribed {
                // Catches up on what happened before the subscription began.
                self.next_reads.keys().for_each(|&partition| self.read_within(partition, Duration::ZERO));
                while let Some(hint) = hints.next().await {
                    match hint {
                        Hint::Ready(queue) => self.announce(queue).await,
                        Hint::Due(queue, delay) => self.read_within(Partition::of(&queue.tenant), delay),
                        _ => {}
                    }
                }
                tracing::warn!("the subscription to Redis broke; opening a new one");
            }
            sleep(if is_refused { RESUBSCRIBE_AFTER_REFUSAL } else { RESUBSCRIBE_AFTER }).await;
        }
    }
}
