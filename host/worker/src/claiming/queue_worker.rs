//! Works one queue: asks `decisions` what is due, starts those calls to Redis, and takes in their replies.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use jobcell_queue::{Claim, ClaimRequest, Queue, Settlement};
use jobcell_sandbox::Guest;
use tokio::sync::Notify;

use super::{
    calls::{self, Asking, Call, ExchangeReply, Reply},
    current_handler::CurrentHandler,
    decisions::{
        backlog::Backlog,
        contention::Contention,
        exchanges::{Exchanges, Situation},
        give_back,
        heartbeat::Heartbeat,
        leases::Leases,
        pace::{Holding, Pace, turns_of_others},
        reservations::{Reservations, Wanted},
    },
    finished_jobs::{FinishedJobs, is_step},
};
use crate::{
    Health,
    attempt::{
        run::{ClaimedJob, Finished},
        running_jobs::RunningJobs,
        threads::GuestThreads,
    },
    handlers::{
        loaded::LoadedHandler,
        loader::{Load, Loader},
    },
    scheduling::{
        memory::{Account, MemoryBudget},
        slots::Share,
    },
};

pub(super) struct QueueWorker {
    queue: Queue,
    health: Health,
    cores: usize,
    handler: CurrentHandler,

    /// Jobs that have been claimed and have not finished.
    held: usize,
    running: Arc<RunningJobs>,
    finished: FinishedJobs,

    backlog: Backlog,
    pace: Pace,
    contention: Contention,
    reservations: Reservations,
    exchanges: Exchanges,
    leases: Leases,
    heartbeat: Heartbeat,
}

/// What the dispatcher asks, to share the slots.
impl QueueWorker {
    pub(super) fn new(
        queue: Queue,
        cores: usize,
        lease: Duration,
        wake_dispatcher: Arc<Notify>,
        health: Health,
    ) -> Self {
        let now = Instant::now();
        let metrics = health.metrics.of_queue(queue.name());
        Self {
            running: Arc::new(RunningJobs::new(queue.name().clone(), metrics, wake_dispatcher)),
            queue,
            health,
            cores,
            handler: CurrentHandler::default(),
            held: 0,
            finished: FinishedJobs::default(),
            backlog: Backlog::default(),
            pace: Pace::new(cores, now),
            contention: Contention::default(),
            reservations: Reservations::default(),
            exchanges: Exchanges::new(now),
            leases: Leases::new(lease),
            heartbeat: Heartbeat::new(now),
        }
    }

    pub(super) fn running(&self) -> &RunningJobs {
        &self.running
    }

    pub(super) fn share(&self) -> Share {
        self.handler.get().map(|handler| handler.share).unwrap_or_default()
    }

    pub(super) fn guest(&self) -> Option<&Guest> {
        self.handler.get().map(|handler| &*handler.guest)
    }

    /// Whether it holds a job that has not finished.
    pub(super) fn is_running(&self) -> bool {
        self.held > 0
    }

    /// Whether it holds a job, or may be about to.
    pub(super) fn has_jobs(&self) -> bool {
        self.is_running() || self.exchanges.is_any_under_way() || self.finished.unsent() > 0
    }

    pub(super) fn is_idle(&self) -> bool {
        let has_call =
            self.handler.is_loading() || self.leases.is_renewing() || self.heartbeat.is_under_way();
        !self.has_jobs() && self.backlog.is_idle() && !has_call
    }

    pub(super) fn is_broken(&self) -> bool {
        self.handler.is_broken()
    }

    pub(super) fn wants_slots(&self) -> bool {
        self.backlog.may_have_jobs() && self.handler.get().is_some() && !self.exchanges.is_cut_off()
    }

    /// If so, the call that settles its jobs may claim more, though others wait for slots. That saves a call.
    pub(super) fn has_turn_left(&self) -> bool {
        !self.is_running() && self.pace.has_turn_left(self.finished.unsent())
    }

    pub(super) fn slots_taken(&self) -> usize {
        let asked = if self.exchanges.is_cut_off() { 0 } else { self.exchanges.asked() };
        self.pace.slots_taken(self.holding(asked))
    }

    pub(super) fn claimed_at(&self) -> Option<Instant> {
        self.backlog.claimed_at()
    }

    fn started(&self) -> usize {
        self.running.started.load(Relaxed)
    }

    /// The jobs that it holds, and `asked` more that are on their way.
    fn holding(&self, asked: usize) -> Holding {
        let waiting = self.running.waiting.load(Relaxed);
        Holding { computing: self.held.saturating_sub(waiting) + asked, waiting }
    }
}

/// What happens between calls.
impl QueueWorker {
    pub(super) fn note_ready(&mut self) {
        self.backlog.note_ready();
    }

    pub(super) fn note_finished(&mut self, finished: Finished) {
        self.held -= 1;
        self.pace.note_finished(finished.took);
        self.contention.note_finished(finished.took);
        self.finished.add(finished.settled, finished.unreported);
        if self.handler.get().is_some_and(|handler| handler.must_be_loaded_again()) {
            self.handler.unload();
        }
        if finished.was_evicted {
            if !self.reservations.are_needed() {
                tracing::warn!(queue = %self.queue.name(), "the memory budget ran out, so this queue's jobs now get theirs reserved");
            }
            self.reservations.note_eviction(Instant::now());
        }
    }

    /// Brings every decision up to the present.
    pub(super) fn advance(&mut self, now: Instant) {
        self.finished.take_in_steps(&self.running);
        self.exchanges.advance(now);
        self.backlog.advance(now);
        self.pace.advance(now, self.holding(0));
        self.pace.note_left_core(self.running.left_core.swap(0, Relaxed));
        if self.leases.stop_expired(now) > 0 {
            tracing::warn!(queue = %self.queue.name(), "a lease could not be renewed in time; stopping its jobs");
        }
    }

    /// Gives back the jobs that have waited to start since `cutoff`.
    pub(super) fn give_back_stale(&mut self, threads: &GuestThreads, cutoff: Instant) {
        let has_rate = self.handler.policy().has_rate();
        let is_allowed = give_back::is_allowed(self.exchanges.is_any_under_way(), has_rate);
        if !self.is_running() || !is_allowed || self.pace.has_had_turn_since(cutoff) {
            return;
        }
        let computing = self.holding(0).computing;
        let cores = self.pace.cores_share();
        let keep = |unstarted, has_slot| give_back::jobs_to_keep(unstarted, computing, cores, has_slot);
        self.give_back(threads.take_unstarted(&self.running, cutoff, keep));
    }

    pub(super) fn give_back_unstarted(&mut self, threads: &GuestThreads) {
        self.give_back(threads.take_unstarted(&self.running, Instant::now(), |_, _| 0));
    }

    fn give_back(&mut self, unstarted: Vec<ClaimedJob>) {
        self.held -= unstarted.len();
        for job in unstarted {
            self.finished.add(job.claim.settle(Settlement::GiveBack), None);
        }
    }

    pub(super) fn stop_guests(&self) {
        self.leases.stop_all();
    }
}

/// Starting calls. Each method gives `None` unless its call is due.
impl QueueWorker {
    pub(super) fn start_load(&mut self, loader: &Loader) -> Option<Call> {
        if !self.backlog.may_have_jobs() {
            return None;
        }
        let call = self.handler.start_load(loader, self.queue.name())?;
        self.backlog.forget_ready();
        Some(call)
    }

    pub(super) fn start_renewal(&mut self, now: Instant) -> Option<Call> {
        let tokens = self.leases.start_renewal(now)?;
        Some(calls::renew(self.queue.clone(), tokens, self.leases.length()).boxed())
    }

    /// Jobs that only wait to be settled need none, and nor do short ones that wait for their turn.
    pub(super) fn start_heartbeat(&mut self, now: Instant, running_queues: u32) -> Option<Call> {
        let needs_one = self.started() > 0 || (self.is_running() && !self.pace.has_short_jobs());
        let is_due = needs_one && self.heartbeat.start(|| self.leases.oldest_claim(), running_queues, now);
        is_due.then(|| calls::heartbeat(self.queue.clone(), self.running.take_progress()).boxed())
    }

    /// Settles what has finished and claims what there is room for, if either is worth a round trip.
    pub(super) fn start_exchange(
        &mut self,
        now: Instant,
        free_slots: usize,
        running_queues: u32,
        budget: &mut Option<&MemoryBudget>,
    ) -> Option<Call> {
        if free_slots == 0 && self.finished.unsent() == 0 {
            return None;
        }
        let holding = self.holding(self.exchanges.asked());
        let is_in_line = self.pace.has_short_jobs() && self.held > self.started();
        let situation = Situation {
            in_line_for: if is_in_line { turns_of_others(running_queues as usize) } else { Duration::ZERO },
            finished_jobs: self.finished.unsent(),
            finished_steps: self.finished.unsent_steps(),
            has_enough_claimed: self.pace.has_enough_claimed(holding),
            may_overlap: self.cores > 1 && !self.reservations.are_needed(),
        };
        if !self.exchanges.may_send(situation, now) {
            return None;
        }
        let wanted = Wanted {
            jobs: self.jobs_wanted(holding, free_slots, now),
            tenant: &self.queue.name().tenant,
            bytes_each: self.handler.get().map_or(0, |handler| handler.memory_allowance()),
            held: self.held,
        };
        let jobs = self.reservations.reserve(wanted, budget, now);
        if jobs == 0 && self.finished.unsent() == 0 {
            return None;
        }

        self.backlog.note_asked(jobs, now);
        self.exchanges.note_sent(jobs, now);
        let asking = Asking { jobs, lease: self.leases.length(), handler: self.handler.get().cloned() };
        let settled = self.finished.take_unsent();
        let policy = self.handler.policy().clone();
        Some(calls::exchange(self.queue.clone(), settled, asking, policy, self.health.clone()).boxed())
    }

    fn jobs_wanted(&self, holding: Holding, free_slots: usize, now: Instant) -> usize {
        if !self.wants_slots() {
            return 0;
        }
        let by_pace = match self.handler.policy().has_rate() {
            true => self.pace.want_under_rate(holding, free_slots),
            false => self.pace.want(holding, free_slots),
        };
        let by_contention = self.contention.room(self.held + self.exchanges.asked(), now);
        by_pace.min(by_contention).min(ClaimRequest::MAX_COUNT)
    }
}

/// Taking in replies.
impl QueueWorker {
    /// Without `threads`, as at shutdown, jobs that arrive are given back.
    pub(super) fn receive(&mut self, reply: Reply, threads: Option<&GuestThreads>) {
        let now = Instant::now();
        match reply {
            Reply::Load(load) => {
                if matches!(load, Load::Loaded(_)) {
                    self.pace = Pace::new(self.cores, now);
                    self.backlog.note_ready();
                }
                self.handler.receive(load);
            }
            Reply::Exchange(reply) => self.receive_exchange(reply, threads, now),
            Reply::Heartbeat(cancelled) => {
                self.heartbeat.note_reply(now);
                if let Some(ids) = cancelled {
                    self.running.note_cancelled(ids);
                }
            }
            Reply::Renewal { tokens, lost, sent_at } => {
                self.leases.note_renewal(&tokens, lost.as_deref(), sent_at)
            }
        }
    }

    fn receive_exchange(&mut self, reply: ExchangeReply, threads: Option<&GuestThreads>, now: Instant) {
        let ExchangeReply { settled, asking, exchanged, sent_at } = reply;
        self.exchanges.note_reply(asking.jobs);
        self.backlog.note_reply(exchanged.ready, self.exchanges.asked(), exchanged.held_back_for, now);
        self.pace.note_round_trip(now - sent_at);
        self.health.metrics.redis.observe((now - sent_at).as_secs_f64());

        for of_one_lease in settled.chunk_by(|one, next| one.claim().token == next.claim().token) {
            let jobs = of_one_lease.iter().filter(|settled| !is_step(settled)).count();
            self.leases.note_settled(of_one_lease[0].claim().token, jobs);
        }
        let done = self.finished.report(&settled, &exchanged, &self.running);
        self.contention.note_settled(done, exchanged.conflicts.len(), self.held + settled.len(), now);

        if exchanged.handler_changed {
            self.handler.unload();
        }
        let reserved = self.reservations.take();
        // Jobs are only asked for with a handler.
        if let Some(handler) = asking.handler {
            let claimed_at = exchanged.sent_at.unwrap_or(sent_at);
            self.start_jobs(exchanged.claims, &handler, claimed_at, reserved, threads);
        }
    }

    fn start_jobs(
        &mut self,
        claims: Vec<Claim>,
        handler: &Arc<LoadedHandler>,
        claimed_at: Instant,
        mut reserved: Vec<Account>,
        threads: Option<&GuestThreads>,
    ) {
        let Some(first) = claims.first() else { return };
        let lease = self.leases.add(first.token, claims.len(), claimed_at);
        self.held += claims.len();
        let arrived_at = Instant::now();
        let jobs = claims.into_iter().map(|claim| ClaimedJob {
            claim,
            handler: handler.clone(),
            running: self.running.clone(),
            reserved: reserved.pop(),
            lease: lease.clone(),
            arrived_at,
            span: None,
        });
        match threads {
            Some(threads) => threads.add(&self.queue.name().tenant, handler.share, jobs),
            None => self.give_back(jobs.collect()),
        }
    }
}
