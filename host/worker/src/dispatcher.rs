//! The loop that keeps every lane moving, and shares the slots among them.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use jobcell_queue::QueueName;
use tokio::{sync::mpsc, time::sleep};

use crate::{
    WorkerOptions,
    handler::Loader,
    lane::{Call, Lane, Reply},
    runners::Runners,
};

/// How often leases and waiting jobs are looked at while a job is held.
const TICK: Duration = Duration::from_millis(10);
/// A job that has not started after this long may do better on another daemon.
const STALE_AFTER: Duration = Duration::from_millis(20);
/// Idle lanes keep their handlers loaded, up to this many.
const MAX_IDLE_LANES: usize = 1000;

pub(crate) struct Dispatcher {
    loader: Loader,
    options: WorkerOptions,
    runners: Runners,
    ready_queues: mpsc::Receiver<QueueName>,
    lanes: HashMap<QueueName, Lane>,
    idle_lanes: HashMap<QueueName, Lane>,
    calls: FuturesUnordered<BoxFuture<'static, (QueueName, Reply)>>,
    is_claiming: bool,
}

impl Dispatcher {
    pub(crate) fn new(
        loader: Loader,
        options: WorkerOptions,
        runners: Runners,
        ready_queues: mpsc::Receiver<QueueName>,
    ) -> Self {
        let (lanes, idle_lanes, calls) = Default::default();
        Self { loader, options, runners, ready_queues, lanes, idle_lanes, calls, is_claiming: true }
    }

    /// Works until `is_done` holds. Dropping the future loses nothing.
    pub(crate) async fn work_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        loop {
            self.tend_lanes();
            if is_done(self) {
                return;
            }
            self.next_events().await;
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.lanes.is_empty()
    }

    pub(crate) fn has_jobs(&self) -> bool {
        self.lanes.values().any(Lane::has_jobs)
    }

    /// The queues whose handlers do not load here.
    pub(crate) fn broken_queues(&self) -> HashSet<QueueName> {
        self.idle_lanes.iter().filter(|(_, lane)| lane.is_broken()).map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn stop_claiming(&mut self) {
        self.is_claiming = false;
    }

    /// Their jobs are given back.
    pub(crate) fn stop_guests(&self) {
        self.lanes.values().for_each(Lane::stop_guests);
    }

    /// Waits for something to happen, then takes in all that has.
    async fn next_events(&mut self) {
        tokio::select! {
            Some(queue) = self.ready_queues.recv() => self.note_ready(queue),
            Some((queue, reply)) = self.calls.next() => self.receive(&queue, reply),
            () = self.runners.news() => {}
            () = sleep(TICK), if !self.lanes.is_empty() => {}
        }
        while let Ok(queue) = self.ready_queues.try_recv() {
            self.note_ready(queue);
        }
        while let Some(Some((queue, reply))) = self.calls.next().now_or_never() {
            self.receive(&queue, reply);
        }
    }

    fn note_ready(&mut self, name: QueueName) {
        let cores = self.options.threads.min(self.options.concurrency);
        let new_lane =
            || Some(Lane::new(self.loader.client.queue_named(&name).ok()?, cores, self.options.lease));
        if let Some(mut lane) =
            self.lanes.remove(&name).or_else(|| self.idle_lanes.remove(&name)).or_else(new_lane)
        {
            lane.note_ready();
            self.lanes.insert(name, lane);
        }
    }

    fn receive(&mut self, queue: &QueueName, reply: Reply) {
        if let Some(lane) = self.lanes.get_mut(queue) {
            lane.receive(reply, self.is_claiming.then_some(&self.runners));
        }
    }

    fn tend_lanes(&mut self) {
        let now = Instant::now();
        self.lanes.values_mut().for_each(|lane| lane.advance(now));
        for finished in self.runners.take_finished() {
            if let Some(lane) = self.lanes.get_mut(&finished.activity.queue) {
                lane.note_finished(finished);
            }
        }
        self.give_back_what_waits(now);
        self.start_calls(now);
        self.park_idle_lanes();
    }

    fn give_back_what_waits(&mut self, now: Instant) {
        let Some(oldest) = self.runners.oldest_arrival() else { return };
        if !self.is_claiming {
            self.lanes.values_mut().for_each(|lane| lane.give_back_unstarted(&self.runners));
        } else if let Some(cutoff) = now.checked_sub(STALE_AFTER).filter(|&cutoff| oldest <= cutoff) {
            self.lanes.values_mut().for_each(|lane| lane.give_back_stale(&self.runners, cutoff));
        }
    }

    /// Free slots are split among the lanes that want some, and go first to those that have the fewest.
    fn start_calls(&mut self, now: Instant) {
        let taken: usize = self.lanes.values().map(Lane::slots_taken).sum();
        let mut free = if self.is_claiming { self.options.concurrency.saturating_sub(taken) } else { 0 };
        let mut lanes: Vec<_> = self.lanes.iter_mut().collect();
        lanes.sort_by_cached_key(|(_, lane)| (lane.slots_taken(), lane.claimed_at()));
        let mut contenders = lanes.iter().filter(|(_, lane)| lane.wants_slots()).count();

        for (name, lane) in lanes {
            let (share, before) = (free.div_ceil(contenders.max(1)), lane.slots_taken());
            contenders -= usize::from(lane.wants_slots());
            let load = if self.is_claiming { lane.start_load(&self.loader) } else { None };
            let calls: [Option<Call>; 3] = [lane.start_renewal(now), lane.start_exchange(now, share), load];
            for call in calls.into_iter().flatten() {
                let name = name.clone();
                self.calls.push(call.map(|reply| (name, reply)).boxed());
            }
            free = free.saturating_sub(lane.slots_taken().saturating_sub(before));
        }
    }

    fn park_idle_lanes(&mut self) {
        self.idle_lanes.extend(self.lanes.extract_if(|_, lane| lane.is_idle()));
        while self.idle_lanes.len() > MAX_IDLE_LANES {
            let oldest = self
                .idle_lanes
                .iter()
                .min_by_key(|(_, lane)| lane.claimed_at())
                .map(|(name, _)| name.clone());
            oldest.and_then(|name| self.idle_lanes.remove(&name));
        }
    }
}
