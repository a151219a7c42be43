//! The loop that keeps every queue worker moving, and shares the slots among them.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use jobcell_queue::{QueueName, TenantName};
use tokio::{
    sync::mpsc,
    time::{sleep, sleep_until, timeout_at},
};

use super::{
    calls::{Call, Reply},
    decisions::give_back,
    idle_workers::IdleWorkers,
    queue_worker::QueueWorker,
};
use crate::{
    WorkerOptions, attempt::threads::GuestThreads, handlers::loader::Loader, scheduling::slots::Slots,
    telemetry::usage::UsageRecorder,
};

/// How often leases and waiting jobs are looked at while a job is held.
const TICK: Duration = Duration::from_millis(10);

/// A round looks at every queue worker, so with hundreds of them rounds are kept apart by this much for each.
const ROUND_PER_WORKER: Duration = Duration::from_micros(10);

const RECORD_USAGE_EVERY: Duration = Duration::from_millis(250);

pub(crate) struct Dispatcher {
    loader: Loader,
    options: WorkerOptions,
    threads: GuestThreads,
    ready_queues: mpsc::Receiver<QueueName>,
    workers: HashMap<QueueName, QueueWorker>,
    idle_workers: IdleWorkers,
    usage: UsageRecorder,
    usage_recorded_at: Instant,
    swept_at: Instant,
    calls: FuturesUnordered<BoxFuture<'static, (QueueName, Reply)>>,
    is_claiming: bool,
}

impl Dispatcher {
    pub(crate) fn new(
        loader: Loader,
        options: WorkerOptions,
        threads: GuestThreads,
        usage: UsageRecorder,
        ready_queues: mpsc::Receiver<QueueName>,
    ) -> Self {
        let (workers, idle_workers, calls) = Default::default();
        let usage_recorded_at = Instant::now();
        let swept_at = Instant::now();
        Self {
            usage,
            usage_recorded_at,
            swept_at,
            loader,
            options,
            threads,
            ready_queues,
            workers,
            idle_workers,
            calls,
            is_claiming: true,
        }
    }

    /// Works until `is_done` holds. Dropping the future loses nothing.
    pub(crate) async fn work_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        loop {
            let began = Instant::now();
            self.run_round();
            if is_done(self) {
                return;
            }
            let next_round = began + ROUND_PER_WORKER * self.workers.len() as u32;
            self.next_events().await;
            if next_round > Instant::now() + ROUND_PER_WORKER * 50 {
                self.gather_replies_until(next_round).await;
            }
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.workers.is_empty()
    }

    pub(crate) fn has_jobs(&self) -> bool {
        self.workers.values().any(QueueWorker::has_jobs)
    }

    /// The queues whose handlers do not load here.
    pub(crate) fn broken_queues(&self) -> HashSet<QueueName> {
        self.idle_workers.broken()
    }

    pub(crate) fn record_usage(&mut self) {
        self.usage_recorded_at = Instant::now();
        self.workers.values().for_each(|worker| worker.running().record_usage(&self.usage));
    }

    pub(crate) fn stop_claiming(&mut self) {
        self.is_claiming = false;
    }

    /// Their jobs are given back.
    pub(crate) fn stop_guests(&self) {
        self.workers.values().for_each(QueueWorker::stop_guests);
    }

    /// Waits for something to happen, then takes in all that has.
    async fn next_events(&mut self) {
        tokio::select! {
            Some(queue) = self.ready_queues.recv() => self.note_ready(queue),
            Some((queue, reply)) = self.calls.next() => self.receive(&queue, reply),
            () = self.threads.wake_dispatcher().notified() => {}
            () = sleep(TICK), if !self.workers.is_empty() => {}
        }
        while let Ok(queue) = self.ready_queues.try_recv() {
            self.note_ready(queue);
        }
        while let Some(Some((queue, reply))) = self.calls.next().now_or_never() {
            self.receive(&queue, reply);
        }
    }

    async fn gather_replies_until(&mut self, time: Instant) {
        while let Ok(Some((queue, reply))) = timeout_at(time.into(), self.calls.next()).await {
            self.receive(&queue, reply);
        }
        sleep_until(time.into()).await;
    }

    fn note_ready(&mut self, name: QueueName) {
        if !self.options.placement.takes(&name) {
            return;
        }
        let cores = self.options.threads.min(self.options.concurrency);
        let new_worker = || {
            Some(QueueWorker::new(
                self.loader.client.queue_named(&name).ok()?,
                cores,
                self.options.lease,
                self.threads.wake_dispatcher().clone(),
                self.loader.health.clone(),
            ))
        };
        if let Some(mut worker) =
            self.workers.remove(&name).or_else(|| self.idle_workers.take(&name)).or_else(new_worker)
        {
            worker.note_ready();
            self.workers.insert(name, worker);
        }
    }

    fn receive(&mut self, queue: &QueueName, reply: Reply) {
        if let Some(worker) = self.workers.get_mut(queue) {
            worker.receive(reply, self.is_claiming.then_some(&self.threads));
        }
    }

    fn run_round(&mut self) {
        let now = Instant::now();
        self.workers.values_mut().for_each(|worker| worker.advance(now));
        for finished in self.threads.take_finished() {
            if let Some(worker) = self.workers.get_mut(&finished.running.queue) {
                worker.note_finished(finished);
            }
        }
        self.give_back_what_waits(now);
        self.start_calls(now);
        if now >= self.usage_recorded_at + RECORD_USAGE_EVERY {
            self.record_usage();
        }
        for (name, worker) in self.workers.extract_if(|_, worker| worker.is_idle()) {
            worker.running().record_usage(&self.usage);
            self.idle_workers.put(name, worker);
        }
    }

    fn give_back_what_waits(&mut self, now: Instant) {
        if !self.is_claiming {
            self.workers.values_mut().for_each(|worker| worker.give_back_unstarted(&self.threads));
        } else if now >= self.swept_at + TICK / 2 {
            self.swept_at = now;
            let queues_with_jobs = self.workers.values().filter(|worker| worker.has_jobs()).count();
            let Some(cutoff) = now.checked_sub(give_back::max_wait(queues_with_jobs)) else { return };
            self.workers.values_mut().for_each(|worker| worker.give_back_stale(&self.threads, cutoff));
        }
    }

    /// Free slots are split among the tenants that want some, and a tenant's among its queue workers. Those that have
    /// the fewest for their weight go first.
    fn start_calls(&mut self, now: Instant) {
        let mut tenants = HashMap::<&TenantName, Demand>::default();
        let mut workers: Vec<_> = self.workers.iter_mut().collect();
        let mut running_queues = 0;
        for (name, worker) in &workers {
            running_queues += u32::from(worker.is_running());
            let demand = tenants.entry(&name.tenant).or_default();
            demand.slots_taken += worker.slots_taken();
            demand.workers += usize::from(worker.wants_slots());
        }
        workers.sort_by_cached_key(|(name, worker)| {
            (
                tenants[&name.tenant].slots_taken * 1000 / worker.share().weight as usize,
                worker.slots_taken(),
                worker.claimed_at(),
            )
        });
        let mut taken: usize = tenants.values().map(|demand| demand.slots_taken).sum();
        let mut contenders = tenants.values().filter(|demand| demand.workers > 0).count();
        let slots = Slots::new(self.options.concurrency);
        let mut budget = Some(self.threads.budget());

        for (name, worker) in workers {
            let demand = tenants.entry(&name.tenant).or_default();
            let before = worker.slots_taken();
            let mut share = 0;
            if self.is_claiming && worker.wants_slots() {
                share = slots
                    .free(taken, demand.slots_taken, worker.share())
                    .div_ceil(contenders * demand.workers)
                    .max(usize::from(worker.has_turn_left()));
                demand.workers -= 1;
                contenders -= usize::from(demand.workers == 0);
            }
            let load = if self.is_claiming { worker.start_load(&self.loader) } else { None };
            let calls: [Option<Call>; 4] = [
                worker.start_renewal(now),
                worker.start_heartbeat(now, running_queues),
                worker.start_exchange(now, share, running_queues, &mut budget),
                load,
            ];
            for call in calls.into_iter().flatten() {
                let name = name.clone();
                self.calls.push(call.map(|reply| (name, reply)).boxed());
            }
            let asked = worker.slots_taken().saturating_sub(before);
            taken += asked;
            demand.slots_taken += asked;
        }
    }
}

/// One tenant's queue workers together.
#[derive(Default)]
struct Demand {
    slots_taken: usize,
    /// Those that want slots and have not been served yet.
    workers: usize,
}
