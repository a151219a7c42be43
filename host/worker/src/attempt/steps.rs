//! The daemon's side of a run: its journal in Redis, and each step's transaction and files.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use jobcell_queue::{
    Claim, Policy, Settlement,
    internal::{self as queue, Checkpoint, JournalReader, RunVersion, StepEffects},
};
use jobcell_sandbox::{
    Cause, Effects, Failure, NotSaved, RunServices, RunningStep, Save, StepStart, Verdict, replay::Blob,
};
use parking_lot::Mutex;

use super::{
    effects,
    report::Reporter,
    running_jobs::StepStored,
    services::AttemptServices,
    settlement::{failed, stored_cause},
    step_files::{Snapshot, StepFiles},
    transaction::{Done, NotBegun, Transaction},
};
use crate::handlers::loaded::LoadedHandler;

/// A shorter sleep keeps its instance, because a resume would cost more.
const SHORT_SLEEP: Duration = Duration::from_secs(1);

pub(super) struct Steps {
    claim: Claim,
    arrived_at: Instant,
    handler: Arc<LoadedHandler>,
    version: RunVersion,
    /// The queue's, whatever the version.
    policy: Policy,
    services: Arc<AttemptServices>,
    pub(super) files: Option<StepFiles>,
    journal: Mutex<JournalReader>,
    /// Until it is first read: whether the claim has said that there is no journal.
    is_empty: AtomicBool,
    saves: AtomicU64,
    in_database: Mutex<Option<InDatabase>>,
    /// The job has been cancelled, or is no longer this attempt's.
    pub(super) is_stopped: AtomicBool,
}

/// For the running step of a transactional handler.
enum InDatabase {
    Open(Transaction),
    /// In an earlier attempt, which left `/out` so.
    Committed(Snapshot),
}

impl Steps {
    pub(super) fn new(
        (claim, arrived_at): (&Claim, Instant),
        (handler, version): (&Arc<LoadedHandler>, RunVersion),
        policy: &Policy,
        services: &Arc<AttemptServices>,
        files: Option<StepFiles>,
    ) -> Self {
        Self {
            journal: handler.native_queue.journal(&claim.id).into(),
            is_empty: claim.run.is_none().into(),
            saves: claim.run.as_ref().map_or(0, |run| run.saves).into(),
            claim: claim.clone(),
            arrived_at,
            handler: handler.clone(),
            version,
            policy: policy.clone(),
            services: services.clone(),
            files,
            in_database: Mutex::default(),
            is_stopped: false.into(),
        }
    }

    pub(super) fn next_checkpoint(&self, lines: Bytes) -> Checkpoint {
        Checkpoint { number: self.saves.load(Relaxed) + 1, version: self.version.clone(), lines }
    }

    /// Whether this attempt has stored a step, which starts the count of the job's attempts again.
    pub(super) fn has_saved(&self) -> bool {
        self.saves.load(Relaxed) > self.claim.run.as_ref().map_or(0, |run| run.saves)
    }

    /// Stores the step's files and commits its transaction. Returns what Redis is to store, and `/out` as it is.
    async fn prepare(
        &self,
        Save { result, effects, awaited, .. }: Save,
    ) -> Result<(StepEffects, Option<Snapshot>), Verdict> {
        let in_database = self.in_database.lock().take();
        let snapshot = match (&in_database, self.files.as_ref().filter(|_| result.is_some())) {
            (Some(InDatabase::Committed(snapshot)), Some(_)) => Some(snapshot.clone()),
            (_, Some(files)) => Some(files.store().await?),
            (_, None) => None,
        };
        let output_files = snapshot.as_ref().map(Snapshot::files).unwrap_or_default();
        let input_files = self.files.as_ref().map_or(&[][..], |files| &files.attempt.input);
        let for_row = matches!(in_database, Some(InDatabase::Open(_))).then(|| Done {
            result: Blob(result.unwrap_or_default()),
            children: effects.children.clone(),
            batches: effects.batches.clone(),
            input_files: Vec::new(),
            output_files: output_files.clone(),
        });
        let has_effects = !effects.is_empty();
        let check = || {
            effects::checked(
                effects,
                input_files,
                output_files.clone(),
                &self.handler.native_queue,
                &self.claim,
            )
        };
        let invalid = |error| failed(Cause::Limit, format!("a child job or a batch is not valid: {error}"));
        let mut effects = has_effects.then(check).transpose().map_err(invalid)?;
        effects.iter_mut().for_each(|effects| effects.output_files.clear());

        if let (Some(InDatabase::Open(transaction)), Some(done)) = (in_database, for_row) {
            transaction.failure_of_early_commit().await.map_or(Ok(()), Err)?;
            transaction.commit(done).await?;
        }
        let has_other_files =
            snapshot.is_some() && self.files.as_ref().is_some_and(|it| it.stored() != output_files);
        let awaited =
            awaited.into_iter().filter_map(|(stem, count)| Some((stem.parse().ok()?, count))).collect();
        Ok((StepEffects { effects, files: has_other_files.then_some(output_files), awaited }, snapshot))
    }
}

#[async_trait]
impl RunServices for Steps {
    fn now(&self) -> Timestamp {
        self.claim.claimed_at + self.arrived_at.elapsed()
    }

    fn retry_delay(&self, attempt: u32) -> Duration {
        self.policy.retry_delay(attempt, rand::random())
    }

    fn max_snooze_age(&self) -> Duration {
        self.policy.max_snooze_age
    }

    async fn read_journal(&self) -> Result<(Bytes, bool), Verdict> {
        if self.is_empty.swap(false, Relaxed) {
            return Ok((Bytes::new(), true));
        }
        let mut reader = self.journal.lock().clone();
        let reading =
            self.handler.control.spawn(async move { reader.next_page().await.map(|page| (page, reader)) });
        let read = reading.await.map_err(|error| Verdict::NotRun(error.to_string()))?;
        let (page, reader) = read.map_err(|error| Verdict::NotRun(error.to_string()))?;
        *self.journal.lock() = reader;
        Ok(page)
    }

    async fn sleep(&self, duration: Duration) -> bool {
        if duration <= SHORT_SLEEP {
            tokio::time::sleep(duration).await;
        }
        duration <= SHORT_SLEEP
    }

    async fn start_step(&self, key: &str) -> Result<StepStart, Verdict> {
        let Some(connection) = self.handler.transactional() else { return Ok(StepStart::Open(None)) };
        let (in_database, start) =
            match Transaction::begin(&self.handler, connection, &format!("{}#{key}", self.claim.id)).await {
                Ok(transaction) => {
                    let start = StepStart::Open(Some(transaction.session()));
                    (InDatabase::Open(transaction), start)
                }
                Err(NotBegun::CommittedEarlier(Done { result, children, batches, output_files, .. })) => {
                    let effects = Box::new(Effects { children, batches, ..Effects::default() });
                    (
                        InDatabase::Committed(Snapshot::of(output_files)),
                        StepStart::Committed(result.0, effects),
                    )
                }
                Err(NotBegun::Ended(verdict)) => return Err(verdict),
            };
        *self.in_database.lock() = Some(in_database);
        Ok(start)
    }

    async fn roll_back_step(&self) -> Option<Verdict> {
        let Some(InDatabase::Open(transaction)) = self.in_database.lock().take() else { return None };
        transaction.failure_of_early_commit().await
    }

    async fn save(&self, save: Save) -> Result<(), NotSaved> {
        let checkpoint = self.next_checkpoint(save.lines.clone());
        // A step whose transaction has committed must not seem to have failed.
        let can_fail = save.result.is_some() && self.handler.transactional().is_none();
        let (effects, snapshot) = self.prepare(save).await.map_err(|verdict| match verdict {
            Verdict::NotRun(_) => NotSaved::Attempt(verdict),
            _ => NotSaved::Step(verdict),
        })?;
        let settled = self.claim.clone().settle(Settlement::Step(Box::new(effects)));
        match self.services.running.store_step(settled.with_checkpoint(Some(checkpoint))).await {
            StepStored::Yes => {
                self.saves.fetch_add(1, Relaxed);
                self.services.note_checkpoint();
                self.files.iter().zip(snapshot).for_each(|(files, snapshot)| files.note_saved(snapshot));
                Ok(())
            }
            StepStored::Conflict => {
                Err(NotSaved::Step(Verdict::after_conflict("the state that it had read has changed".into())))
            }
            StepStored::Refused(reason) if can_fail => Err(NotSaved::Step(failed(Cause::Limit, reason))),
            StepStored::Refused(reason) => Err(NotSaved::Attempt(failed(Cause::Limit, reason))),
            StepStored::Lost => {
                self.is_stopped.store(true, Relaxed);
                Err(NotSaved::Attempt(Verdict::NotRun("the job is no longer this attempt's".into())))
            }
        }
    }

    fn note_running(&self, steps: Vec<RunningStep>) {
        let stored = |RunningStep { name, occurrence, started_ms }| queue::RunningStep {
            name,
            occurrence,
            started_ms,
        };
        self.services.note_steps(steps.into_iter().map(stored).collect());
    }

    fn log_step_failure(&self, attempt: u32, failure: &Failure) {
        let mut claim = self.claim.clone();
        claim.attempt = attempt;
        let reporter = Reporter { claim: &claim, handler: &self.handler, running: &self.services.running };
        reporter.log_failure(stored_cause(failure.cause), &failure.message, "");
    }
}
