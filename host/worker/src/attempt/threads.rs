//! The threads that guests run on. Each runs one slice at a time, of whichever job is fairest.

use std::{
    cell::Cell,
    io,
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant},
};

use jobcell_queue::TenantName;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::{
    runtime::{Builder, Runtime},
    sync::Notify,
};

use super::{
    run::{ClaimedJob, Finished},
    running_jobs::RunningJobs,
};
use crate::scheduling::{
    cpu_meter::CpuMeter,
    fair::{Fair, Next, TURN},
    memory::MemoryBudget,
    slots::{Share, Slots},
};

/// So many finished jobs do not wait for the end of a turn.
const WORTH_TELLING: usize = 128;

type Task = async_task::Runnable<Arc<RunningJobs>>;

thread_local! {
    /// Where a job leaves its end, so that the thread can hand it in together with its last CPU time.
    static FINISHED: Cell<Option<Finished>> = const { Cell::new(None) };
}

pub(crate) struct GuestThreads {
    shared: Arc<Shared>,
    /// Drives guests' timers and connections.
    io: Option<Runtime>,
}

struct Shared {
    run_queue: Mutex<RunQueue>,
    has_work: Condvar,
    wake_dispatcher: Arc<Notify>,
    budget: MemoryBudget,
}

struct RunQueue {
    fair: Fair<Task, Box<ClaimedJob>>,
    finished: Vec<Finished>,
    is_closed: bool,
}

impl GuestThreads {
    pub(crate) fn start(count: usize, slots: Slots, budget: MemoryBudget) -> io::Result<Self> {
        let io = Builder::new_multi_thread()
            .worker_threads(count.div_ceil(4))
            .thread_name("guest-io")
            .enable_all()
            .build()?;
        let run_queue =
            Mutex::new(RunQueue { fair: Fair::new(slots), finished: Vec::new(), is_closed: false });
        let shared =
            Arc::new(Shared { run_queue, has_work: Condvar::new(), wake_dispatcher: Arc::default(), budget });
        let handle = io.handle().clone();
        let threads = Self { shared, io: Some(io) };
        for _ in 0..count {
            let shared = threads.shared.clone();
            let io = handle.clone();
            thread::Builder::new().name("guest".into()).spawn(move || {
                let _timers_and_connections = io.enter();
                shared.run_slices();
            })?;
        }
        Ok(threads)
    }

    pub(crate) fn add(&self, tenant: &TenantName, share: Share, work: impl Iterator<Item = ClaimedJob>) {
        // Boxed before the lock is taken, so that only pointers move under it.
        let work = Vec::from_iter(work.map(Box::new));
        let jobs = work.len();
        self.shared.run_queue.lock().fair.add(tenant, share, work);
        // A thread for each job, while any is waiting.
        (0..jobs).all(|_| self.shared.has_work.notify_one());
    }

    /// Is told when a job has finished or begun to wait.
    pub(crate) fn wake_dispatcher(&self) -> &Arc<Notify> {
        &self.shared.wake_dispatcher
    }

    pub(crate) fn budget(&self) -> &MemoryBudget {
        &self.shared.budget
    }

    pub(crate) fn take_finished(&self) -> Vec<Finished> {
        let finished = &mut self.shared.run_queue.lock().finished;
        if finished.is_empty() {
            return Vec::new();
        }
        // With room for as many again, so that no thread copies the list while it has the lock.
        std::mem::replace(finished, Vec::with_capacity(finished.len()))
    }

    /// Takes a queue's jobs out of the run queue, if its first arrived by `cutoff`. `keep` is told how many it
    /// has there and whether a slot is to be had, and says how many of the first ones stay.
    pub(crate) fn take_unstarted(
        &self,
        of_queue: &Arc<RunningJobs>,
        cutoff: Instant,
        keep: impl FnOnce(usize, bool) -> usize,
    ) -> Vec<ClaimedJob> {
        let is_of_queue = |work: &ClaimedJob| Arc::ptr_eq(&work.running, of_queue);
        let fair = &mut self.shared.run_queue.lock().fair;
        let has_slot = fair.can_start(&of_queue.queue.tenant);
        let taken = fair.with_unstarted(&of_queue.queue.tenant, |unstarted| {
            if unstarted.iter().find(|work| is_of_queue(work)).is_none_or(|first| first.arrived_at > cutoff) {
                return Vec::new();
            }
            let kept = keep(unstarted.iter().filter(|work| is_of_queue(work)).count(), has_slot);
            let mut seen = 0;
            let (taken, rest): (Vec<_>, _) = unstarted.drain(..).partition(|work| {
                seen += usize::from(is_of_queue(work));
                is_of_queue(work) && seen > kept
            });
            *unstarted = rest.into();
            taken
        });
        taken.into_iter().flatten().map(|work| *work).collect()
    }
}

impl Drop for GuestThreads {
    fn drop(&mut self) {
        self.shared.run_queue.lock().is_closed = true;
        self.shared.has_work.notify_all();
        // Dropping a runtime waits for its threads, which async code must not do.
        if let Some(io) = self.io.take() {
            io.shutdown_background();
        }
    }
}

impl Shared {
    fn run_slices(self: &Arc<Self>) {
        let (mut turn, mut meter) = (None::<(TenantName, Duration)>, CpuMeter::start());
        let mut run_queue = self.run_queue.lock();
        while !run_queue.is_closed {
            let keep = turn.take().filter(|(_, used)| *used < TURN);
            let picked = run_queue.fair.pick(keep.as_ref().map(|(tenant, _)| tenant));
            let kept =
                keep.filter(|(kept, _)| matches!(&picked, Some((tenant, Next::Start(_))) if tenant == kept));
            if run_queue.finished.len() >= if kept.is_some() { WORTH_TELLING } else { 1 } {
                self.wake_dispatcher.notify_one();
            }
            let Some((tenant, next)) = picked else {
                self.has_work.wait(&mut run_queue);
                continue;
            };

            let (cpu, finished) = MutexGuard::unlocked(&mut run_queue, || self.run_slice(next, &mut meter));
            run_queue.fair.charge(&tenant, cpu, finished.is_some());
            if let Some(finished) = finished {
                run_queue.finished.push(finished);
                turn = Some((tenant, cpu + kept.map_or(Duration::ZERO, |(_, used)| used)));
                // Its slot may be what another thread is waiting for.
                self.has_work.notify_one();
            }
        }
    }

    fn run_slice(
        self: &Arc<Self>,
        next: Next<Task, Box<ClaimedJob>>,
        meter: &mut CpuMeter,
    ) -> (Duration, Option<Finished>) {
        let task = match next {
            Next::Resume(task) => task,
            Next::Start(work) => self.spawn(work),
        };
        let running = task.metadata().clone();
        let began = Instant::now();
        task.run();
        let cpu_us = meter.slice(began.elapsed());
        running.usage.lock().cpu_us += cpu_us;
        (Duration::from_micros(cpu_us), FINISHED.take())
    }

    fn spawn(self: &Arc<Self>, work: Box<ClaimedJob>) -> Task {
        let shared = Arc::downgrade(self);
        let budget = self.budget.clone();
        let builder = async_task::Builder::new().metadata(work.running.clone());
        let (task, handle) = builder.spawn(
            |_| async move { FINISHED.set(Some(work.run(&budget).await)) },
            move |task| wake(&shared, task),
        );
        handle.detach();
        task
    }
}

fn wake(shared: &Weak<Shared>, task: Task) {
    if let Some(shared) = shared.upgrade() {
        let tenant = task.metadata().queue.tenant.clone();
        shared.run_queue.lock().fair.wake(&tenant, task);
        shared.has_work.notify_one();
    }
}
