//! One claimed job, from its start to its settlement.

use std::{
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use jobcell_queue::{Claim, QueueName, Settled, Settlement};
use jobcell_sandbox::{self as sandbox, Attempt, Verdict};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{handler::LoadedHandler, printable, settle::settlement};

/// What a lane's running jobs tell the dispatcher, without a lock.
pub(crate) struct Activity {
    pub(crate) queue: QueueName,
    /// Jobs that are in a host call now.
    pub(crate) waiting: AtomicUsize,
    /// Jobs that have waited for the first time, or finished without waiting, since this was last taken.
    pub(crate) left_core: AtomicUsize,
}

/// A claimed job that has not started.
pub(crate) struct Work {
    pub(crate) claim: Claim,
    pub(crate) handler: Arc<LoadedHandler>,
    pub(crate) activity: Arc<Activity>,
    pub(crate) stop: CancellationToken,
    pub(crate) arrived_at: Instant,
}

pub(crate) struct Finished {
    pub(crate) settled: Settled,
    pub(crate) activity: Arc<Activity>,
    pub(crate) took: Duration,
}

impl Work {
    /// `news` is told when the job first waits, because its core is then free for another.
    pub(crate) async fn run(self, news: &Notify) -> Finished {
        let began = Instant::now();
        let settlement = if self.claim.superseded {
            self.activity.left_core.fetch_add(1, Relaxed);
            Settlement::Supersede
        } else {
            match self.attempt(news).await {
                Some((verdict, output)) => {
                    self.log(&verdict, &output);
                    settlement(verdict, output, self.claim.attempt, &self.handler.policy, rand::random())
                }
                None => Settlement::GiveBack,
            }
        };
        if let Settlement::Abandon(failure) = &settlement {
            tracing::warn!(queue = %self.activity.queue, job = %self.claim.id, cause = %failure.cause, "job abandoned");
        }
        Finished { settled: self.claim.settle(settlement), activity: self.activity, took: began.elapsed() }
    }

    /// `None` if the guest was stopped.
    async fn attempt(&self, news: &Notify) -> Option<(Verdict, String)> {
        let Self { claim, handler, activity, stop, .. } = self;
        let attempt = Attempt {
            id: claim.id.to_string(),
            tenant: handler.tenant.clone(),
            job_type: handler.job_type.clone(),
            number: claim.attempt,
            max_attempts: handler.policy.max_attempts,
        };
        let (mut is_waiting, mut has_waited) = (false, false);
        let on_wait = |waits| {
            is_waiting = waits;
            if waits {
                activity.waiting.fetch_add(1, Relaxed)
            } else {
                activity.waiting.fetch_sub(1, Relaxed)
            };
            if !std::mem::replace(&mut has_waited, true) {
                activity.left_core.fetch_add(1, Relaxed);
                news.notify_one();
            }
        };
        let running = AssertUnwindSafe(handler.guest.run(attempt, &claim.payload, &handler.limits, on_wait));
        let ended = stop.run_until_cancelled(running.catch_unwind()).await;

        activity.waiting.fetch_sub(is_waiting.into(), Relaxed);
        activity.left_core.fetch_add((!has_waited).into(), Relaxed);
        Some(ended?.map_or_else(
            |_panic| (host_panicked(), String::new()),
            |outcome| (outcome.verdict, outcome.output),
        ))
    }

    fn log(&self, verdict: &Verdict, output: &str) {
        let (queue, job, attempt) = (&self.activity.queue, &self.claim.id, self.claim.attempt);
        // As fields, guests' words are quoted, so they cannot pass for a line of ours.
        let output = (!output.is_empty()).then(|| printable(output));
        let output = output.as_deref();
        match verdict {
            Verdict::Done(_) if output.is_some() => tracing::info!(%queue, %job, attempt, output, "job done"),
            Verdict::Done(_) => tracing::debug!(%queue, %job, attempt, "job done"),
            Verdict::Snoozed { message, .. } => {
                tracing::debug!(%queue, %job, reason = &*printable(message), output, "job snoozed");
            }
            Verdict::Failed(failure) => {
                let reason = printable(&failure.message);
                tracing::warn!(%queue, %job, attempt, reason = &*reason, output, "attempt failed");
            }
            Verdict::NotRun(reason) => tracing::warn!(%queue, %job, reason, "cannot run the job now"),
        }
    }
}

/// It uses an attempt, so that a job that always sets this off ends up abandoned.
fn host_panicked() -> Verdict {
    Verdict::Failed(sandbox::Failure {
        cause: sandbox::Cause::Trap,
        message: "jobcell panicked while running this job; the daemon's log has the details".into(),
        backtrace: String::new(),
        retry_after: None,
    })
}
