//! One claimed job, from its start to its settlement.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use jobcell_queue::{Claim, LogEntry, Settled, Settlement};
use jobcell_sandbox::{Attempt, Cause, Effects, Failure, Outcome, Verdict, case::Case};
use tokio_util::sync::CancellationToken;

use crate::{
    activity::Activity,
    budget::{Account, Budget},
    effects,
    handler::LoadedHandler,
    printable,
    services::AttemptServices,
    settle::{settlement, stored_cause, within_snooze_age},
};

/// A claimed job that has not started.
pub(crate) struct Work {
    pub(crate) claim: Claim,
    pub(crate) handler: Arc<LoadedHandler>,
    pub(crate) activity: Arc<Activity>,
    /// Its whole allowance of memory, if its lane has had a job evicted.
    pub(crate) reserved: Option<Account>,
    pub(crate) stop: CancellationToken,
    pub(crate) arrived_at: Instant,
}

pub(crate) struct Finished {
    pub(crate) settled: Settled,
    pub(crate) activity: Arc<Activity>,
    pub(crate) took: Duration,
    pub(crate) was_evicted: bool,
}

/// What is left of an attempt once its instance has gone.
struct Ended {
    verdict: Verdict,
    effects: Effects,
    output: String,
    recording: Option<Box<Case>>,
}

impl Work {
    pub(crate) async fn run(mut self, budget: &Budget) -> Finished {
        let began = Instant::now();
        let account = self.reserved.take().unwrap_or_else(|| budget.open(&self.activity.queue.tenant));
        let services =
            Arc::new(AttemptServices::new(account, self.activity.clone(), &self.handler, &self.claim));
        let mut ended = if self.claim.superseded { None } else { self.attempt(&services).await };
        services.end();

        let was_evicted = services.account.evicted.is_cancelled()
            && !matches!(ended, Some(Ended { verdict: Verdict::Done(_), .. }));
        let recording = ended.as_mut().filter(|_| !was_evicted).and_then(|ended| ended.recording.take());
        let recording = recording.and_then(|case| serde_json::to_vec(&case).ok());
        let settlement = match ended {
            Some(ended) if !was_evicted => self.conclude(ended),
            None if self.claim.superseded => Settlement::Supersede,
            _ => Settlement::GiveBack,
        };
        if let Settlement::Abandon(failure) = &settlement {
            tracing::warn!(queue = %self.activity.queue, job = %self.claim.id, cause = %failure.cause, "job abandoned");
        }
        Finished {
            settled: self.claim.settle(settlement).with_recording(recording.map(Into::into)),
            activity: self.activity,
            took: began.elapsed(),
            was_evicted,
        }
    }

    /// `None` if the guest was stopped.
    async fn attempt(&self, services: &Arc<AttemptServices>) -> Option<Ended> {
        let Self { claim, handler, activity, stop, .. } = self;
        let attempt = Attempt {
            id: claim.id.to_string(),
            tenant: handler.tenant_name.clone(),
            job_type: handler.job_type.clone(),
            number: claim.attempt,
            max_attempts: handler.policy.max_attempts,
        };
        activity.usage.lock().attempts += 1;
        let used = handler.grants.reuse.then(|| handler.shelf.take(handler.number)).flatten();
        let running = AssertUnwindSafe(handler.guest.run(
            attempt,
            &claim.payload,
            &handler.grants,
            services.clone(),
            used,
        ));
        let running = services.account.evicted.run_until_cancelled(running.catch_unwind());
        let ended = tokio::select! {
            biased;
            // First, so that a job that never waits pays nothing for the other.
            ended = stop.run_until_cancelled(running) => ended??,
            () = activity.until_cancelled(&claim.id) => return None,
        };
        let Ok(outcome) = ended else {
            // It uses an attempt, so that a job that always sets this off ends up abandoned.
            let message = "jobcell panicked while running this job; the daemon's log has the details";
            let verdict = failed(Cause::Trap, message.into());
            return Some(Ended {
                verdict,
                effects: Effects::default(),
                output: String::new(),
                recording: None,
            });
        };

        let Outcome { verdict, effects, output, recording, instance, .. } = outcome;
        if let Some(instance) = instance {
            handler.shelf.put(handler.number, instance);
        }
        Some(Ended { verdict, effects, output, recording })
    }

    fn conclude(&self, Ended { verdict, effects, output, .. }: Ended) -> Settlement {
        let has_effects = matches!(verdict, Verdict::Done(_)) && !effects.is_empty();
        let (verdict, effects) = match has_effects
            .then(|| effects::checked(effects, &self.handler.native_queue, self.claim.traceparent.as_ref()))
            .transpose()
        {
            Ok(effects) => (verdict, effects),
            Err(error) => (failed(Cause::Limit, format!("a child job is not valid: {error}")), None),
        };
        let age = self.claim.enqueued_at.map(|at| self.claim.claimed_at.duration_since(at).unsigned_abs());
        let verdict = within_snooze_age(verdict, age.unwrap_or_default(), &self.handler.policy);
        self.log(&verdict, &output);
        self.log_for_tenant(&verdict, &output);
        settlement((verdict, effects, output), self.claim.attempt, &self.handler.policy, rand::random())
    }

    fn log_for_tenant(&self, verdict: &Verdict, output: &str) {
        let mut entry = LogEntry::default();
        (entry.outcome, entry.message) = match verdict {
            Verdict::Failed(failure) => (stored_cause(failure.cause).to_string(), failure.message.clone()),
            _ if output.is_empty() && !self.handler.log_all => return,
            Verdict::Done(result) => ("done".into(), preview(result)),
            Verdict::Snoozed { message, .. } => ("snoozed".into(), message.clone()),
            Verdict::NotRun(_) => return,
        };
        (entry.id, entry.job_type) = (self.claim.id.to_string(), self.handler.job_type.to_string());
        (entry.attempt, entry.output) = (self.claim.attempt, output.into());
        self.handler.journal.add(&self.activity.queue.tenant, entry);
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

fn preview(result: &[u8]) -> String {
    str::from_utf8(result).map_or_else(|_| format!("{} bytes", result.len()), |text| format!("{text:.200}"))
}

fn failed(cause: Cause, message: String) -> Verdict {
    Verdict::Failed(Failure { cause, message, backtrace: String::new(), retry_after: None })
}
