//! What a queue worker and its running jobs tell each other.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::AtomicUsize},
};

use jobcell_queue::{ClaimRequest, JobId, QueueName, Report, Settled, Usage};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};

use crate::telemetry::{metrics::QueueMetrics, usage::UsageRecorder};

pub(crate) struct RunningJobs {
    pub(crate) queue: QueueName,
    /// Jobs that have started and have not finished.
    pub(crate) started: AtomicUsize,
    /// Jobs that are in a host call now.
    pub(crate) waiting: AtomicUsize,
    /// Jobs that have waited for the first time, or finished without waiting, since this was last taken.
    pub(crate) left_core: AtomicUsize,
    /// Since this was last taken.
    pub(crate) usage: Mutex<Usage>,
    /// By the canary's version, since this was last taken: the jobs that it passed, and that count against it.
    pub(crate) canary_counts: Mutex<HashMap<u32, (u64, u64)>>,
    pub(crate) metrics: QueueMetrics,
    /// Each job's latest, since this was last taken.
    pub(crate) progress: Mutex<HashMap<JobId, Report>>,
    /// Since this was last taken. Each guest waits for the answer.
    pub(crate) finished_steps: Mutex<Vec<(Settled, oneshot::Sender<StepStored>)>>,
    /// The queue's claimed jobs that are to be stopped.
    cancelled: watch::Sender<Vec<JobId>>,
    pub(crate) wake_dispatcher: Arc<Notify>,
}

/// What Redis has made of a run's step.
pub(crate) enum StepStored {
    Yes,
    Conflict,
    Refused(String),
    /// The job has been cancelled, or its lease is gone.
    Lost,
}

impl RunningJobs {
    pub(crate) fn new(queue: QueueName, metrics: QueueMetrics, wake_dispatcher: Arc<Notify>) -> Self {
        Self {
            queue,
            started: AtomicUsize::new(0),
            waiting: AtomicUsize::new(0),
            left_core: AtomicUsize::new(0),
            usage: Mutex::default(),
            canary_counts: Mutex::default(),
            metrics,
            progress: Mutex::default(),
            finished_steps: Mutex::default(),
            cancelled: watch::Sender::default(),
            wake_dispatcher,
        }
    }

    /// Hands over what has been used since the last time.
    pub(crate) fn record_usage(&self, recorder: &UsageRecorder) {
        let usage = std::mem::take(&mut *self.usage.lock());
        self.metrics.cpu.inc_by(usage.cpu_us as f64 / 1e6);
        recorder.add(&self.queue, usage, std::mem::take(&mut *self.canary_counts.lock()));
    }

    /// It goes with the queue's next exchange.
    pub(crate) async fn store_step(&self, step: Settled) -> StepStored {
        let (answer, answered) = oneshot::channel();
        self.finished_steps.lock().push((step, answer));
        self.wake_dispatcher.notify_one();
        answered.await.unwrap_or(StepStored::Lost)
    }

    /// As many reports as one call takes.
    pub(crate) fn take_progress(&self) -> Vec<Report> {
        let mut progress = self.progress.lock();
        progress.extract_if(|_, _| true).take(ClaimRequest::MAX_COUNT).map(|(_, report)| report).collect()
    }

    pub(crate) fn note_cancelled(&self, ids: Vec<JobId>) {
        if ids != *self.cancelled.borrow() {
            self.cancelled.send_replace(ids);
        }
    }

    pub(crate) async fn until_cancelled(&self, id: &JobId) {
        // The sender lives as long as `self`.
        let _ = self.cancelled.subscribe().wait_for(|ids| ids.contains(id)).await;
    }
}
