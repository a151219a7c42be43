//! One claimed job, from its start to its settlement.

use std::{
    future::poll_fn,
    panic::AssertUnwindSafe,
    path::PathBuf,
    pin::{Pin, pin},
    sync::Arc,
    task::Poll,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use jobcell_connections::{Connection, SharedSession};
use jobcell_queue::{Claim, Effects, Settled, Settlement, details::JobFile, internal::HasFiles};
use jobcell_sandbox::{
    Attempt, Cause, Outcome, Services, Verdict,
    replay::{Blob, Case},
};

use super::{
    effects,
    files::AttemptFiles,
    info::guest_info,
    lease_guard::LeaseGuard,
    report::Reporter,
    running_jobs::RunningJobs,
    services::AttemptServices,
    settlement::{failed, settlement, within_snooze_age},
    transaction::{Done, NotBegun, Transaction},
};
use crate::{
    handlers::loaded::LoadedHandler,
    scheduling::memory::{Account, MemoryBudget},
};

/// Each try fetches files or logs in again, so a daemon that has trouble with those tries less often.
const LONG_PAUSE: Duration = Duration::from_secs(2);

/// A claimed job that has not started.
pub(crate) struct ClaimedJob {
    pub(crate) claim: Claim,
    pub(crate) handler: Arc<LoadedHandler>,
    pub(crate) running: Arc<RunningJobs>,
    /// Its whole allowance of memory, if its queue worker has had a job evicted.
    pub(crate) reserved: Option<Account>,
    pub(crate) lease: Arc<LeaseGuard>,
    pub(crate) arrived_at: Instant,
}

pub(crate) struct Finished {
    pub(crate) settled: Settled,
    pub(crate) running: Arc<RunningJobs>,
    pub(crate) took: Duration,
    pub(crate) was_evicted: bool,
    pub(crate) unreported: Option<Unreported>,
}

/// What it takes to report an attempt with effects, once Redis has said what became of them.
pub(crate) struct Unreported {
    pub(crate) handler: Arc<LoadedHandler>,
    pub(crate) output: String,
}

/// How the guest ended and, if it is done, the files that it had and has written.
struct Ran {
    outcome: Outcome,
    input_files: Vec<JobFile>,
    output_files: Vec<JobFile>,
}

impl Ran {
    fn without_files(outcome: Outcome) -> Self {
        Self { outcome, input_files: Vec::new(), output_files: Vec::new() }
    }
}

/// What is left of an attempt once its instance has gone.
struct Ended {
    verdict: Verdict,
    effects: Option<Effects>,
    output: String,
    recording: Option<Box<Case>>,
    input_files: Vec<JobFile>,
}

/// Why a guest did not get to its end, which is not the job's fault.
#[derive(PartialEq)]
enum Interrupted {
    Stopped,
    Evicted,
}

impl ClaimedJob {
    pub(crate) async fn run(mut self, budget: &MemoryBudget) -> Finished {
        let began = Instant::now();
        let reserved = self.reserved.take();
        let mut recording = None;
        let mut input_files = Vec::new();
        let mut was_evicted = false;
        let mut unreported = None;
        // These futures are large. Pinned, they are not copied into each one that wraps them.
        let caught = {
            let settling = pin!(async {
                if self.claim.superseded {
                    return Settlement::Supersede;
                }
                match self.attempt(reserved, budget).await {
                    Ok((mut ended, max_attempts)) => {
                        self.running.metrics.note_times(self.claim.waited(), began.elapsed());
                        recording = ended.recording.take().and_then(|case| serde_json::to_vec(&case).ok());
                        input_files = std::mem::take(&mut ended.input_files);
                        if ended.effects.is_some() && matches!(ended.verdict, Verdict::Done(_)) {
                            let output = std::mem::take(&mut ended.output);
                            unreported = Some(Unreported { handler: self.handler.clone(), output });
                        } else {
                            self.reporter().report(&ended.verdict, &ended.output);
                        }
                        self.conclude(ended, max_attempts)
                    }
                    Err(interrupted) => {
                        was_evicted = interrupted == Interrupted::Evicted;
                        Settlement::GiveBack
                    }
                }
            });
            AssertUnwindSafe(settling).catch_unwind().await
        };
        let settlement = caught.unwrap_or_else(|_| {
            // It uses an attempt, so that a job that always sets this off ends up abandoned.
            let message = "jobcell panicked while running this job; the daemon's log has the details";
            let ended = (failed(Cause::Trap, message.into()), None, String::new());
            settlement(ended, self.claim.attempt, &self.handler.policy, rand::random())
        });
        let settled =
            self.claim.settle(settlement).with_recording(recording.map(Into::into)).with_files(input_files);
        Finished { settled, running: self.running, took: began.elapsed(), was_evicted, unreported }
    }

    fn reporter(&self) -> Reporter<'_> {
        Reporter { claim: &self.claim, handler: &self.handler, running: &self.running }
    }

    /// Runs the job on the canary if the lot falls on it, and on the stable version unless the canary did well. Also
    /// returns the number of attempts after which the job is to be abandoned.
    async fn attempt(
        &self,
        reserved: Option<Account>,
        budget: &MemoryBudget,
    ) -> Result<(Ended, u32), Interrupted> {
        let account = || match &reserved {
            Some(reserved) => reserved.lend(),
            None => budget.open(&self.running.queue.tenant),
        };
        let stable = &self.handler;
        let max_attempts = self.handler.policy.max_attempts;
        let Some(canary) =
            stable.canary.as_ref().filter(|canary| rand::random_range(0..100) < canary.percent)
        else {
            return Ok((self.run_on(stable, account()).await?, max_attempts));
        };
        // Boxed, so that the plain path's future stays small.
        let tried = Box::pin(self.run_on(&canary.handler, account())).await?;
        if !matches!(tried.verdict, Verdict::Failed(_)) {
            self.running.canary_counts.lock().entry(canary.version).or_default().0 +=
                u64::from(matches!(tried.verdict, Verdict::Done(_)));
            // A quota may yet refuse its effects, which is not to abandon the job either.
            return Ok((tried, u32::MAX));
        }
        self.reporter().report_canary_failure(canary.version, &tried.verdict, &tried.output);
        let ended = Box::pin(self.run_on(stable, account())).await?;
        self.running.canary_counts.lock().entry(canary.version).or_default().1 +=
            u64::from(matches!(ended.verdict, Verdict::Done(_)));
        Ok((ended, max_attempts))
    }

    async fn run_on(&self, handler: &LoadedHandler, account: Account) -> Result<Ended, Interrupted> {
        let services = Arc::new(AttemptServices::new(
            account,
            self.running.clone(),
            handler,
            &self.claim,
            self.lease.clone(),
        ));
        let ending = scopeguard::guard((), |()| services.end());
        let ran = {
            let work = pin!(async {
                match handler.transactional() {
                    Some(connection) => {
                        Box::pin(self.run_in_transaction(handler, connection, &services)).await
                    }
                    None => self.run_with_files(handler, &services, None).await,
                }
            });
            self.unless_stopped(work, &services).await
        };
        drop(ending);
        let is_done = matches!(ran, Some(Ran { outcome: Outcome { verdict: Verdict::Done(_), .. }, .. }));
        if services.account.evicted.is_cancelled() && !is_done {
            return Err(Interrupted::Evicted);
        }
        let Ran { outcome, input_files, output_files } = ran.ok_or(Interrupted::Stopped)?;
        let Outcome { verdict, effects, output, recording, instance, .. } = outcome;
        if let Some(instance) = instance {
            handler.instances.put(handler.number, instance);
        }

        let has_effects = is_done && !(effects.is_empty() && output_files.is_empty());
        let trace = self.claim.traceparent.as_ref();
        let check = || effects::checked(effects, &input_files, output_files, &handler.native_queue, trace);
        let (verdict, effects) = match has_effects.then(check).transpose() {
            Ok(effects) => (verdict, effects),
            Err(error) => {
                (failed(Cause::Limit, format!("a child job or a batch is not valid: {error}")), None)
            }
        };
        let age = self.claim.enqueued_at.map(|at| self.claim.claimed_at.duration_since(at).unsigned_abs());
        Ok(Ended {
            verdict: within_snooze_age(verdict, age.unwrap_or_default(), &handler.policy),
            effects,
            output,
            recording,
            input_files,
        })
    }

    /// Commits before the job is settled. A job that has committed before does not run, and ends as it did then.
    async fn run_in_transaction(
        &self,
        handler: &LoadedHandler,
        connection: &Arc<Connection>,
        services: &Arc<AttemptServices>,
    ) -> Ran {
        if self.running.queue.source.is_some() {
            let message =
                "MediaWiki's and Drupal's jobs cannot be --transactional, since their ids can come again";
            return Ran::without_files(Outcome::without_guest(failed(Cause::Limit, message.into())));
        }
        services.note_wait(true);
        let transaction = match Transaction::begin(handler, connection, &self.claim.id).await {
            Ok(transaction) => transaction,
            Err(NotBegun::Ended(verdict)) => return Ran::without_files(Outcome::without_guest(verdict)),
            Err(NotBegun::CommittedEarlier(Done {
                result,
                children,
                batches,
                input_files,
                output_files,
            })) => {
                let mut outcome = Outcome::without_guest(Verdict::Done(result.0.into()));
                outcome.effects.children = children;
                outcome.effects.batches = batches;
                return Ran { outcome, input_files, output_files };
            }
        };
        services.note_wait(false);

        let mut ran = self.run_with_files(handler, services, Some(transaction.session())).await;
        if let Some(verdict) = transaction.failure_of_early_commit().await {
            ran.outcome.verdict = verdict;
        }
        let Ran {
            outcome: Outcome { verdict: Verdict::Done(result), effects, .. },
            input_files,
            output_files,
        } = &ran
        else {
            return ran;
        };
        // A child that is not valid fails the attempt later, and must not leave it committed.
        if effects::checked(effects.clone(), input_files, output_files.clone(), &handler.native_queue, None)
            .is_ok()
        {
            let (result, children) = (Blob(result.clone().into()), effects.children.clone());
            let done = Done {
                result,
                children,
                batches: effects.batches.clone(),
                input_files: input_files.clone(),
                output_files: output_files.clone(),
            };
            services.note_wait(true);
            if let Err(verdict) = transaction.commit(done).await {
                ran.outcome.verdict = verdict;
            }
        }
        ran
    }

    /// Fetches the job's files, runs the guest, and stores what that has written. Without files, it only runs the guest.
    async fn run_with_files(
        &self,
        handler: &LoadedHandler,
        services: &Arc<AttemptServices>,
        transaction: Option<SharedSession>,
    ) -> Ran {
        let mut files = None;
        if handler.grants.files || self.claim.has_files == HasFiles::Needed {
            services.note_wait(true);
            match Box::pin(AttemptFiles::fetch(handler, &self.claim, self.running.queue.source.is_none()))
                .await
            {
                Ok(fetched) => files = Some(fetched),
                Err(verdict) => return Ran::without_files(Outcome::without_guest(verdict)),
            }
            services.note_wait(false);
        }

        let attempt =
            Attempt { transaction, ..self.context(handler, files.as_ref().map(AttemptFiles::folders)) };
        let used = handler.grants.reuse.then(|| handler.instances.take(handler.number)).flatten();
        let outcome =
            handler.guest.run(attempt, &self.claim.payload, &handler.grants, services.clone(), used).await;
        let mut ran = Ran::without_files(outcome);

        if let Some(files) = files.filter(|_| matches!(ran.outcome.verdict, Verdict::Done(_))) {
            services.note_wait(true);
            match Box::pin(files.store_output()).await {
                Ok(stored) => ran.output_files = stored,
                Err(verdict) => ran.outcome.verdict = verdict,
            }
            ran.input_files = files.input;
        }
        ran
    }

    fn context(&self, handler: &LoadedHandler, folders: Option<PathBuf>) -> Attempt {
        Attempt {
            id: self.claim.id.to_string(),
            tenant: handler.tenant_name.clone(),
            job_type: handler.job_type.clone(),
            number: self.claim.attempt,
            max_attempts: self.handler.policy.max_attempts,
            traceparent: self.claim.traceparent.as_ref().map(ToString::to_string),
            enqueued_at: self.claim.enqueued_at,
            info: self.claim.info.as_deref().map(|info| guest_info(info).into()),
            folders,
            transaction: None,
        }
    }

    /// `None` if the job's lease was lost, or it was cancelled or evicted.
    async fn unless_stopped<T>(
        &self,
        mut work: Pin<&mut impl Future<Output = T>>,
        services: &AttemptServices,
    ) -> Option<T> {
        let Self { claim, running, lease, .. } = self;
        let evicted = &services.account.evicted;
        // A guest that has been stopped gets no further slice.
        let slices = poll_fn(|context| match !lease.lasts(Instant::now()) || evicted.is_cancelled() {
            true => Poll::Ready(None),
            false => work.as_mut().poll(context).map(Some),
        });
        tokio::select! {
            biased;
            // First, so that a job that never waits pays nothing for the others.
            ended = slices => ended,
            () = lease.stop.cancelled() => None,
            () = evicted.cancelled() => None,
            () = running.until_cancelled(&claim.id) => None,
        }
    }

    fn conclude(&self, Ended { verdict, effects, output, .. }: Ended, max_attempts: u32) -> Settlement {
        if let Verdict::NotRun(reason) = &verdict {
            if self.handler.transactional().is_some_and(|connection| connection.problem().is_some()) {
                return Settlement::Snooze(LONG_PAUSE);
            }
            if self.handler.grants.files {
                self.handler.files.note_problem(Some(reason.clone()));
                return Settlement::Snooze(LONG_PAUSE);
            }
        }
        let mut policy = self.handler.policy.clone();
        policy.max_attempts = max_attempts;
        let settlement = settlement((verdict, effects, output), self.claim.attempt, &policy, rand::random());
        if let Settlement::Abandon(failure) = &settlement {
            let reporter = self.reporter();
            let queue = &self.running.queue;
            let job = &self.claim.id;
            let trace_id = reporter.trace_id();
            tracing::warn!(%queue, %job, trace_id, cause = %failure.cause, "job abandoned");
        }
        settlement
    }
}
