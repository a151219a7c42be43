//! One claimed job, from its start to its settlement.

use std::{
    future::poll_fn,
    panic::AssertUnwindSafe,
    path::PathBuf,
    pin::{Pin, pin},
    sync::{Arc, atomic::Ordering::Relaxed},
    task::Poll,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use jobcell_connections::{Connection, SharedSession};
use jobcell_queue::{
    Claim, Effects, Settled, Settlement,
    details::JobFile,
    internal::{Checkpoint, HasFiles, RunVersion},
};
use jobcell_sandbox::{
    Access, Attempt, Cause, Outcome, Run, RunEnding, Services, Span, Verdict,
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
    settlement::{failed, settlement, waiting, within_snooze_age},
    step_files::StepFiles,
    steps::Steps,
    transaction::{Done, NotBegun, Transaction},
};
use crate::{
    handlers::loaded::{LoadedHandler, NoVersion},
    scheduling::memory::{Account, MemoryBudget},
    telemetry::spans::OpenSpan,
};

/// Each try fetches files or a journal, or logs in again, so a daemon that has trouble with those tries less often.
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
    /// From its start on, if tracing is on.
    pub(crate) span: Option<Arc<OpenSpan>>,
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
    steps: Option<Arc<Steps>>,
}

impl Ran {
    fn without_files(outcome: Outcome) -> Self {
        Self { outcome, input_files: Vec::new(), output_files: Vec::new(), steps: None }
    }
}

/// What is left of an attempt once its instance has gone.
struct Ended {
    verdict: Verdict,
    effects: Option<Effects>,
    output: String,
    recording: Option<Box<Case>>,
    input_files: Vec<JobFile>,
    run: Option<Box<RunEnded>>,
}

struct RunEnded {
    ending: RunEnding,
    checkpoint: Option<Checkpoint>,
    /// Which attempt this counts as.
    attempt: Option<u32>,
}

/// Why a guest did not get to its end, which is not the job's fault.
#[derive(PartialEq)]
enum Interrupted {
    Stopped,
    Evicted,
}

impl ClaimedJob {
    pub(crate) async fn run(mut self: Box<Self>, budget: &MemoryBudget) -> Finished {
        let began = Instant::now();
        let reserved = self.reserved.take();
        self.running.started.fetch_add(1, Relaxed);
        self.span = OpenSpan::of_attempt(&self.running.queue, &self.claim);
        if let Some(span) = &self.span {
            // Its children, its follow-up and its log lines then belong to this span.
            self.claim.traceparent = span.traceparent().parse().ok();
        }
        let mut recording = None;
        let mut input_files = Vec::new();
        let mut was_evicted = false;
        let mut unreported = None;
        let mut checkpoint = None;
        // These futures are large. Pinned, they are not copied into each one that wraps them.
        let caught = {
            let settling = pin!(async {
                // A run that has begun goes on, or its work would be left half done.
                if self.claim.superseded && self.claim.run.as_ref().is_none_or(|run| run.saves == 0) {
                    return Settlement::Supersede;
                }
                match self.attempt(reserved, budget).await {
                    Ok((mut ended, max_attempts)) => {
                        self.running.metrics.note_times(self.claim.waited(), began.elapsed());
                        recording = ended.recording.take().and_then(|case| serde_json::to_vec(&case).ok());
                        input_files = std::mem::take(&mut ended.input_files);
                        if let Some(run) = &mut ended.run {
                            checkpoint = run.checkpoint.take();
                            self.claim.attempt = run.attempt.unwrap_or(self.claim.attempt);
                        }
                        unreported = self.report(&mut ended);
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
        self.span.iter().for_each(|span| span.end(&settlement));
        let settle =
            if self.handler.policy.keep_payloads { Claim::settle_keeping_payload } else { Claim::settle };
        let settled = settle(self.claim, settlement)
            .with_recording(recording.map(Into::into))
            .with_files(input_files)
            .with_checkpoint(checkpoint);
        self.running.started.fetch_sub(1, Relaxed);
        Finished { settled, running: self.running, took: began.elapsed(), was_evicted, unreported }
    }

    fn reporter(&self) -> Reporter<'_> {
        Reporter { claim: &self.claim, handler: &self.handler, running: &self.running }
    }

    /// An attempt with effects is left to be reported later.
    fn report(&self, ended: &mut Ended) -> Option<Unreported> {
        match &ended.verdict {
            Verdict::Done(_) if ended.effects.is_some() => {
                return Some(Unreported {
                    handler: self.handler.clone(),
                    output: std::mem::take(&mut ended.output),
                });
            }
            Verdict::Snoozed { message, .. }
                if ended.run.as_ref().is_some_and(|run| run.ending.wait.is_some()) =>
            {
                self.reporter().report_wait(message, &ended.output)
            }
            verdict => self.reporter().report(verdict, &ended.output),
        }
        None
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
        if let Some(version) = self.claim.run.as_ref().and_then(|run| run.version.as_ref()) {
            return Ok((Box::pin(self.resume(version, account())).await?, max_attempts));
        }
        let Some(canary) =
            stable.canary.as_ref().filter(|canary| rand::random_range(0..100) < canary.percent)
        else {
            return Ok((self.run_on(stable, account()).await?, max_attempts));
        };
        // Boxed, so that the plain path's future stays small.
        let tried = Box::pin(self.run_on(&canary.handler, account())).await?;
        // A run that has begun cannot fall back.
        if tried.run.as_ref().is_some_and(|run| run.checkpoint.is_some()) {
            self.count_for_canary(canary.version, &tried);
            return Ok((tried, max_attempts));
        }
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

    /// Runs a run on the version that has begun it.
    async fn resume(&self, version: &RunVersion, account: Account) -> Result<Ended, Interrupted> {
        let (verdict, is_final) = match self.handler.of_version(version).await {
            Ok(handler) => {
                let ended = self.run_on(&handler, account).await?;
                if let Some(canary) =
                    self.handler.canary.as_ref().filter(|it| Arc::ptr_eq(&it.handler, &handler))
                {
                    self.count_for_canary(canary.version, &ended);
                }
                return Ok(ended);
            }
            Err(NoVersion::NotNow(reason)) => (Verdict::NotRun(reason), false),
            Err(NoVersion::Gone) => {
                let (number, job_type) = (version.number(), &self.handler.job_type);
                let message = format!(
                    "the run began on version {number}, which is gone or has no steps any more; move it to the \
                     current one with `jobcell migrate {job_type}`, and retry it"
                );
                (failed(Cause::Unreadable, message), true)
            }
        };
        let ending = RunEnding { is_final, ..RunEnding::default() };
        let run = Some(Box::new(RunEnded { ending, checkpoint: None, attempt: None }));
        Ok(Ended {
            verdict,
            effects: None,
            output: String::new(),
            recording: None,
            input_files: Vec::new(),
            run,
        })
    }

    /// A run counts when it ends: for the canary if it is done, and against it if it is abandoned.
    fn count_for_canary(&self, version: u32, ended: &Ended) {
        let is_final = ended.run.as_ref().is_some_and(|run| run.ending.is_final);
        let mut counts = self.running.canary_counts.lock();
        let (passed, failed) = counts.entry(version).or_default();
        *passed += u64::from(matches!(ended.verdict, Verdict::Done(_)));
        *failed += u64::from(is_final);
    }

    async fn run_on(&self, handler: &Arc<LoadedHandler>, account: Account) -> Result<Ended, Interrupted> {
        let services = Arc::new(AttemptServices::new(
            account,
            self.running.clone(),
            handler,
            &self.claim,
            self.lease.clone(),
            self.span.clone(),
        ));
        let ending = scopeguard::guard((), |()| services.end());
        let ran = {
            let work = pin!(async {
                if let Some(version) =
                    handler.version.clone().filter(|_| handler.grants.steps == Access::Granted)
                {
                    return Box::pin(self.run_with_steps(handler, version, &services)).await;
                }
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
        let is_stopped = |ran: &Ran| ran.steps.as_ref().is_some_and(|steps| steps.is_stopped.load(Relaxed));
        let Ran { outcome, input_files, output_files, steps } =
            ran.filter(|ran| !is_stopped(ran)).ok_or(Interrupted::Stopped)?;
        let Outcome { verdict, effects, output, recording, instance, run, .. } = outcome;
        let run = run.zip(steps).map(|(mut ending, steps)| {
            let checkpoint = ending.lines.take().map(|lines| steps.next_checkpoint(lines));
            let attempt = ending.step_attempt.or(steps.has_saved().then_some(1));
            Box::new(RunEnded { ending: *ending, checkpoint, attempt })
        });
        if let Some(instance) = instance {
            handler.instances.put(handler.number, instance);
        }

        let has_effects = is_done && !(effects.is_empty() && output_files.is_empty());
        let check =
            || effects::checked(effects, &input_files, output_files, &handler.native_queue, &self.claim);
        let (verdict, effects) = match has_effects.then(check).transpose() {
            Ok(effects) => (verdict, effects),
            Err(error) => {
                (failed(Cause::Limit, format!("a child job or a batch is not valid: {error}")), None)
            }
        };
        let age = self.claim.enqueued_at.map(|at| self.claim.claimed_at.duration_since(at).unsigned_abs());
        let age = age.filter(|_| run.as_ref().is_none_or(|run| run.ending.wait.is_none()));
        Ok(Ended {
            verdict: within_snooze_age(verdict, age.unwrap_or_default(), &handler.policy),
            effects,
            output,
            recording,
            input_files,
            run,
        })
    }

    /// Puts back what earlier steps have written, runs the guest, and stores what is in `/out` if it is done.
    async fn run_with_steps(
        &self,
        handler: &Arc<LoadedHandler>,
        version: RunVersion,
        services: &Arc<AttemptServices>,
    ) -> Ran {
        let restore = async {
            let Some(files) = self.fetch_files(handler, services).await? else { return Ok(None) };
            services.note_wait(true);
            let has_begun = self.claim.run.as_ref().is_some_and(|run| run.saves > 0);
            StepFiles::restore(files, has_begun.then(|| self.claim.id.clone())).await.map(Some)
        };
        let files = match restore.await {
            Ok(files) => files,
            Err(verdict) => return Ran::without_files(Outcome::without_guest(verdict)),
        };
        services.note_wait(false);
        let mut attempt = self.context(handler, files.as_ref().map(|files| files.attempt.folders()));
        let (claim, number) = ((&self.claim, self.arrived_at), version.number());
        let steps = Arc::new(Steps::new(claim, (handler, version), &self.handler.policy, services, files));
        attempt.run = Some(Run { services: steps.clone(), version: number, is_check: false });
        let outcome =
            handler.guest.run(attempt, &self.claim.payload, &handler.grants, services.clone(), None).await;
        let mut ran = Ran::without_files(outcome);

        if let Some(files) = steps.files.as_ref().filter(|_| matches!(ran.outcome.verdict, Verdict::Done(_)))
        {
            services.note_wait(true);
            match files.store().await {
                Ok(snapshot) => ran.output_files = snapshot.files(),
                Err(verdict) => ran.outcome.verdict = verdict,
            }
            ran.input_files = files.attempt.input.clone();
        }
        Ran { steps: Some(steps), ..ran }
    }

    /// Commits before the job is settled. A job that has committed before does not run, and ends as it did then.
    async fn run_in_transaction(
        &self,
        handler: &Arc<LoadedHandler>,
        connection: &Arc<Connection>,
        services: &Arc<AttemptServices>,
    ) -> Ran {
        if self.running.queue.source.is_some() {
            let message =
                "MediaWiki's and Drupal's jobs cannot be --transactional, since their ids can come again";
            return Ran::without_files(Outcome::without_guest(failed(Cause::Limit, message.into())));
        }
        services.note_wait(true);
        let transaction = match Transaction::begin(handler, connection, self.claim.id.as_str()).await {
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
                return Ran { outcome, input_files, output_files, steps: None };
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
            ..
        } = &ran
        else {
            return ran;
        };
        // A child that is not valid fails the attempt later, and must not leave it committed.
        if effects::checked(
            effects.clone(),
            input_files,
            output_files.clone(),
            &handler.native_queue,
            &self.claim,
        )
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
        handler: &Arc<LoadedHandler>,
        services: &Arc<AttemptServices>,
        transaction: Option<SharedSession>,
    ) -> Ran {
        let files = match self.fetch_files(handler, services).await {
            Ok(files) => files,
            Err(verdict) => return Ran::without_files(Outcome::without_guest(verdict)),
        };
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

    /// The error is how the attempt ends instead.
    async fn fetch_files(
        &self,
        handler: &Arc<LoadedHandler>,
        services: &AttemptServices,
    ) -> Result<Option<AttemptFiles>, Verdict> {
        if !handler.grants.files && self.claim.has_files != HasFiles::Needed {
            return Ok(None);
        }
        services.note_wait(true);
        let files =
            Box::pin(AttemptFiles::fetch(handler, &self.claim, self.running.queue.source.is_none())).await?;
        services.note_wait(false);
        Ok(Some(files))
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
            run: None,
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

    fn conclude(
        &self,
        Ended { verdict, effects, output, run, .. }: Ended,
        mut max_attempts: u32,
    ) -> Settlement {
        if let Some(RunEnded { ending, .. }) = run.as_deref() {
            match ending.wait {
                Some(wait) => return waiting(wait, verdict, output),
                None if ending.is_final => max_attempts = 0,
                None => {}
            }
        }
        if let Verdict::NotRun(reason) = &verdict {
            if self.handler.transactional().is_some_and(|connection| connection.problem().is_some()) {
                return Settlement::Snooze(LONG_PAUSE);
            }
            if self.handler.grants.files {
                self.handler.files.note_problem(Some(reason.clone()));
            }
            if self.handler.grants.files || run.is_some() {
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
