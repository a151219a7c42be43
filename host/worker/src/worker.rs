//! A worker's life: working, and then stopping without losing anything.

use std::{collections::HashSet, io, time::Duration};

use futures_util::future::join3;
use jobcell_queue::{Client, QueueName};
use jobcell_sandbox::Sandbox;
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    FileStore, Health, WorkerOptions,
    attempt::threads::GuestThreads,
    claiming::dispatcher::Dispatcher,
    connections::outbox,
    deleted_tenants,
    discovery::watcher::Watcher,
    handlers::loader::Loader,
    scheduling::slots::Slots,
    telemetry::{presence, stored_bytes, usage::UsageRecorder},
};

/// How long the last settlements may take to reach Redis. After that their leases just run out.
const LAST_WORDS: Duration = Duration::from_secs(5);

const IDLE_CHECK_EVERY: Duration = Duration::from_millis(50);

/// Tells a worker to stop.
#[derive(Debug, Clone, Default)]
pub struct Shutdown {
    /// Stop claiming, and give running jobs the grace period.
    pub begin: CancellationToken,
    /// Cut the grace period short.
    pub hurry: CancellationToken,
}

/// Why a worker had to stop.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum WorkerError {
    #[error("cannot start the threads that guests run on: {0}\nhelp: raise this user's limit on processes")]
    Threads(io::Error),

    #[error(transparent)]
    Queue(#[from] jobcell_queue::Error),
}

/// Runs the jobs of every queue that has a handler.
pub struct Worker {
    loader: Loader,
    options: WorkerOptions,
}

impl Worker {
    /// Nothing happens until [`run`](Self::run).
    pub fn new(client: Client, sandbox: Sandbox, files: FileStore, options: WorkerOptions) -> Self {
        let (health, (instances, tenant_logs, pools)) =
            (Health::new(options.concurrency, options.memory_budget, &client), Default::default());
        Self {
            loader: Loader {
                client,
                sandbox,
                files,
                pools,
                limits: options.limits,
                instances,
                tenant_logs,
                health,
            },
            options,
        }
    }

    /// A view of its health that outlasts this call.
    pub fn health(&self) -> Health {
        self.loader.health.clone()
    }

    /// Works until told to stop. Guests get threads of their own, so the caller's runtime stays free.
    pub async fn run(self, shutdown: &Shutdown) -> Result<(), WorkerError> {
        let slots = Slots::new(self.options.concurrency);
        let budget = self.loader.health.budget.clone();
        let threads =
            GuestThreads::start(self.options.threads, slots, budget).map_err(WorkerError::Threads)?;
        let (announce, ready_queues) = mpsc::channel(1024);
        let watcher = Watcher::new(
            self.loader.client.clone(),
            self.loader.files.clone(),
            self.loader.health.clone(),
            announce,
        );
        let usage = UsageRecorder::default();
        let client = self.loader.client.clone();
        let mut dispatcher =
            Dispatcher::new(self.loader.clone(), self.options.clone(), threads, usage.clone(), ready_queues);
        let has_stopped = CancellationToken::new();
        let logging = self.loader.tenant_logs.clone().store_until(has_stopped.clone(), client.clone());
        let present = presence::announce_until(
            has_stopped.clone(),
            client.clone(),
            self.health(),
            self.loader.files.clone(),
            self.loader.pools.clone(),
            self.options.clone(),
        );
        let storing = tokio::spawn(join3(usage.store_until(has_stopped.clone(), client), logging, present));
        let _stop_storing = has_stopped.drop_guard_ref();

        tokio::select! {
            error = watcher.run() => return Err(error.into()),
            never = self.loader.files.housekeep() => match never {},
            never = outbox::drain_all(self.loader.client.clone(), self.loader.pools.clone()) => match never {},
            never = deleted_tenants::forget(self.loader.client.clone(), self.loader.sandbox.clone(), self.health()) => match never {},
            never = stored_bytes::sample(self.loader.client.clone()) => match never {},
            () = self.work(&mut dispatcher) => {}
            () = shutdown.begin.cancelled() => {}
        }
        self.stop(&mut dispatcher, shutdown).await;
        dispatcher.record_usage();
        has_stopped.cancel();
        let _ = timeout(LAST_WORDS, storing).await;
        Ok(())
    }

    async fn work(&self, dispatcher: &mut Dispatcher) {
        if !self.options.until_idle {
            return dispatcher.work_until(|_| false).await;
        }
        loop {
            dispatcher.work_until(Dispatcher::is_idle).await;
            let broken = dispatcher.broken_queues();
            let look = async {
                // An error is not idleness, and the watcher reports it.
                let has_work = self.has_work(&broken).await.unwrap_or(true);
                if has_work {
                    tokio::time::sleep(IDLE_CHECK_EVERY).await;
                }
                has_work
            };
            tokio::select! {
                has_work = look => if !has_work { return },
                // A job that ends meanwhile can leave work in a queue that the look has passed.
                () = dispatcher.work_until(Dispatcher::has_jobs) => {}
            }
        }
    }

    async fn has_work(&self, broken: &HashSet<QueueName>) -> jobcell_queue::Result<bool> {
        let client = &self.loader.client;
        let can_run = |name: &QueueName| !broken.contains(name) && self.options.placement.takes(name);
        for queue in client.queues().await?.iter().filter(|queue| can_run(queue.name())) {
            let tenant = client.tenant_named(queue.name().tenant.clone());
            let counts = queue.counts().await?;
            if counts.pending() > counts.stranded + counts.blocked
                && tenant
                    .deployment(&queue.name().job_type)
                    .await?
                    .is_some_and(|deployment| deployment.may_run)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn stop(&self, dispatcher: &mut Dispatcher, shutdown: &Shutdown) {
        let is_empty = |dispatcher: &Dispatcher| !dispatcher.has_jobs();
        self.loader.health.note_stopping();
        dispatcher.stop_claiming();
        if dispatcher.has_jobs() {
            tracing::info!(grace = ?self.options.grace, "waiting for running jobs; a second signal stops them now");
        }
        shutdown
            .hurry
            .run_until_cancelled(timeout(self.options.grace, dispatcher.work_until(is_empty)))
            .await;

        dispatcher.stop_guests();
        if timeout(LAST_WORDS, dispatcher.work_until(is_empty)).await.is_err() {
            tracing::warn!("Redis is away, so some jobs stay claimed; they run again when their leases end");
        }
    }
}
