//! The threads that guests run on, and the line of claimed jobs in front of them.

use std::{
    collections::VecDeque,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::Notify,
};

use crate::attempt::{Activity, Finished, Work};

/// A runner takes one short job after another for this long, which saves waking a thread for each.
const TURN: Duration = Duration::from_millis(1);

pub(crate) struct Runners {
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
}

struct Shared {
    line: Mutex<Line>,
    news: Notify,
    runtime: Handle,
    threads: usize,
    slots: usize,
}

#[derive(Default)]
struct Line {
    unstarted: VecDeque<Work>,
    finished: Vec<Finished>,
    /// Each is a task that runs one job at a time, and so takes one slot.
    runners: usize,
    /// Those of them that have yet to get a thread.
    spare_runners: usize,
}

impl Runners {
    pub(crate) fn start(threads: usize, slots: usize) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("guest")
            // A poll can take a whole tick, so new jobs and timers need looking at more often than usual.
            .global_queue_interval(2)
            .event_interval(4)
            .enable_all()
            .build()?;
        let shared = Shared {
            line: Mutex::default(),
            news: Notify::new(),
            runtime: runtime.handle().clone(),
            threads,
            slots,
        };
        Ok(Self { shared: Arc::new(shared), runtime: Some(runtime) })
    }

    pub(crate) fn add(&self, work: impl Iterator<Item = Work>) {
        let mut line = self.shared.line.lock();
        line.unstarted.extend(work);
        self.shared.call_runners(&mut line);
    }

    /// Resolves when a job has finished or begun to wait.
    pub(crate) async fn news(&self) {
        self.shared.news.notified().await;
    }

    pub(crate) fn take_finished(&self) -> Vec<Finished> {
        std::mem::take(&mut self.shared.line.lock().finished)
    }

    /// When the job that has been in line the longest arrived.
    pub(crate) fn oldest_arrival(&self) -> Option<Instant> {
        self.shared.line.lock().unstarted.front().map(|work| work.arrived_at)
    }

    /// Takes a lane's jobs out of the line, if its first arrived by `cutoff`. `keep` is told how many it
    /// has in line and whether a slot is to be had, and says how many of the first ones stay.
    pub(crate) fn take_unstarted(
        &self,
        lane: &Arc<Activity>,
        cutoff: Instant,
        keep: impl FnOnce(usize, bool) -> usize,
    ) -> Vec<Work> {
        let is_of_lane = |work: &Work| Arc::ptr_eq(&work.activity, lane);
        let mut line = self.shared.line.lock();
        if line.unstarted.iter().find(|work| is_of_lane(work)).is_none_or(|first| first.arrived_at > cutoff) {
            return Vec::new();
        }
        let in_line = line.unstarted.iter().filter(|work| is_of_lane(work)).count();
        let (kept, mut seen) = (keep(in_line, line.spare_runners > 0), 0);
        let (taken, rest): (VecDeque<_>, _) = line.unstarted.drain(..).partition(|work| {
            seen += usize::from(is_of_lane(work));
            is_of_lane(work) && seen > kept
        });
        line.unstarted = rest;
        taken.into()
    }
}

impl Drop for Runners {
    fn drop(&mut self) {
        // Dropping a runtime waits for its threads, which async code must not do.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Shared {
    /// Keeps a spare runner queued for every thread, to take over when a job waits or is interrupted.
    fn call_runners(self: &Arc<Self>, line: &mut Line) {
        while line.runners < self.slots && line.spare_runners < self.threads.min(line.unstarted.len()) {
            line.runners += 1;
            line.spare_runners += 1;
            self.runtime.spawn(self.clone().take_turn());
        }
    }

    async fn take_turn(self: Arc<Self>) {
        let mut turn = Duration::ZERO;
        let mut finished = None;
        while let Some(work) = self.swap(finished.take(), turn < TURN) {
            let job = work.run(&self.news).await;
            turn += job.took;
            finished = Some(job);
        }
        self.news.notify_one();
    }

    /// Hands in the runner's last job, if it has had one, and gives it the next or ends its turn.
    fn swap(self: &Arc<Self>, finished: Option<Finished>, wants_more: bool) -> Option<Work> {
        let mut line = self.line.lock();
        match finished {
            Some(finished) => line.finished.push(finished),
            None => line.spare_runners -= 1,
        }
        let next = if wants_more { line.unstarted.pop_front() } else { None };
        line.runners -= usize::from(next.is_none());
        self.call_runners(&mut line);
        next
    }
}
