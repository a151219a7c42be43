//! Ends a step, or one attempt of it.

use std::{cmp::Reverse, time::Duration};

use bytes::Bytes;
use wasmtime::Result;

use super::state::{RunState, StepFailure, Stop};
use crate::{
    Cause, Effects, Failure, Save, Verdict,
    capabilities::{checks::refuse, failure::failure},
    journal::record::Record,
    model::{blob::Blob, limits::STEP_RESULT_BYTES},
    replay::case::Case,
};

/// Short enough that the job's own failure can hold it whole.
const MESSAGE_BYTES: usize = 2000;

const MAX_DELAY: Duration = Duration::from_secs(30 * 24 * 3600);

/// A snooze uses no attempt, so without a pause it could spin for ever.
const MIN_SNOOZE: Duration = Duration::from_millis(10);

impl RunState {
    /// For a step that the handler has left.
    pub(crate) async fn finish(&mut self, step: usize, result: Bytes, effects: Effects) -> Result<()> {
        if result.len() > STEP_RESULT_BYTES {
            let message = "its result is over the limit of 1 MiB; write the data to /out or a database, and return where it is".into();
            let started_at = self.leave(step);
            self.roll_back().await;
            self.note_failure(step, started_at, failure(Cause::Limit, message), None, None);
            return self.drop_files_of_failure();
        }
        let started_at = self.leave(step);
        self.store_result(step, started_at, result, effects).await
    }

    pub(super) async fn store_result(
        &mut self,
        step: usize,
        started_at: i64,
        result: Bytes,
        effects: Effects,
    ) -> Result<()> {
        // Until the handler is given it.
        if !self.meter.grow(result.len() as u64) {
            return refuse("the results of the run's steps did not fit");
        }
        let record = Record::Done {
            step: self.journal.steps[step].id.clone(),
            started_at: Some(started_at),
            at: self.now(),
            result: Some(Blob(result.clone())),
            has_signal: false,
        };
        match self.save(step, Some(record), Save { result: Some(result), effects, ..Save::default() }).await?
        {
            None => {
                self.output.take_change();
                self.note_ended(step);
                Ok(())
            }
            Some(verdict) => self.end_attempt_of(step, started_at, verdict, None),
        }
    }

    /// For a step that the handler has left.
    pub(crate) async fn fail(
        &mut self,
        step: usize,
        verdict: Verdict,
        recording: Option<Box<Case>>,
    ) -> Result<()> {
        let started_at = self.leave(step);
        let verdict = self.roll_back().await.unwrap_or(verdict);
        self.end_attempt_of(step, started_at, verdict, recording)
    }

    async fn roll_back(&self) -> Option<Verdict> {
        self.deadline.not_counting(&*self.meter.services, self.services.roll_back_step()).await
    }

    /// Returns when it started.
    pub(super) fn leave(&mut self, step: usize) -> i64 {
        let started_at = self.running.extract_if(.., |it| it.step == step).map(|it| it.started_at).last();
        self.restart_timeout();
        self.report_running();
        started_at.unwrap_or_default()
    }

    pub(super) fn end_attempt_of(
        &mut self,
        step: usize,
        started_at: i64,
        verdict: Verdict,
        recording: Option<Box<Case>>,
    ) -> Result<()> {
        self.require_room(step, 2 * MESSAGE_BYTES)?;
        let now = self.now();
        let after = |delay: Duration| now + delay.min(MAX_DELAY).as_millis() as i64;
        let age = Duration::from_millis((now - self.sources.outside_ms()).try_into().unwrap_or_default());
        match verdict {
            Verdict::Snoozed { message, .. } if age > self.services.max_snooze_age() => {
                let message = format!("it still snoozed after its --max-snooze-age: {message}");
                self.note_failure(step, started_at, failure(Cause::Rejected, message), None, recording);
            }
            // It is no line of the journal, since there can be any number, and running early does no harm.
            Verdict::Snoozed { delay, .. } => {
                self.to_start.push(Reverse((after(delay.max(MIN_SNOOZE)), step)));
                // Each start has a new timeout, so a handler that never waits could keep its slot for ever.
                if !self.snoozed.insert(step) && self.running.is_empty() {
                    return self.stop(Stop::Suspended);
                }
            }
            Verdict::Failed(failure) => {
                let attempt = self.journal.steps[step].failed_attempts.saturating_add(1);
                let may_retry = failure.cause != Cause::Rejected && attempt < self.max_attempts;
                let delay = failure.retry_after.unwrap_or_else(|| self.services.retry_delay(attempt));
                self.note_failure(step, started_at, failure, may_retry.then(|| after(delay)), recording);
            }
            Verdict::Done(_) | Verdict::NotRun(_) => return self.stop(Stop::Ended(verdict)),
        }
        self.drop_files_of_failure()
    }

    /// A resume puts `/out` back as the last finished step has left it.
    fn drop_files_of_failure(&mut self) -> Result<()> {
        if self.running.is_empty() && self.output.take_change() { self.stop(Stop::Suspended) } else { Ok(()) }
    }

    fn note_failure(
        &mut self,
        step: usize,
        started_at: i64,
        failure: Failure,
        retry_at: Option<i64>,
        recording: Option<Box<Case>>,
    ) {
        // First, while the journal's count of attempts is still that of the earlier failure.
        self.log_last_failure();
        let message = failure.message[..failure.message.floor_char_boundary(MESSAGE_BYTES)].into();
        let (id, at) = (self.journal.steps[step].id.clone(), self.now());
        self.write(Record::Failed { step: id, started_at, at, cause: failure.cause, message, retry_at });
        match retry_at {
            Some(time) => self.to_start.push(Reverse((time, step))),
            None => self.note_ended(step),
        }
        self.last_failure = Some(StepFailure { step, failure, recording });
    }

    pub(super) fn log_last_failure(&mut self) {
        if let Some(last) = self.last_failure.take() {
            let attempt = self.journal.steps[last.step].failed_attempts;
            self.services.log_step_failure(attempt, &self.with_step_name(last.step, last.failure));
        }
    }

    pub(super) fn with_step_name(&self, step: usize, own: Failure) -> Failure {
        let message = format!("the step {} failed: {}", self.journal.steps[step].id, own.message);
        Failure { message: failure(own.cause, message).message, ..own }
    }

    /// For a call or a map, which has no further attempt: its children have had theirs.
    pub(super) fn fail_waiting(&mut self, step: usize, cause: Cause, message: String) {
        self.waiting.retain(|&other| other != step);
        let started_at = self.journal.steps[step].started_at.unwrap_or_default();
        self.note_failure(step, started_at, failure(cause, message), None, None);
    }

    pub(super) fn note_ended(&mut self, step: usize) {
        self.is_live = true;
        self.ended.extend(self.journal.steps[step].end.map(|end| Reverse((end.order, step))));
    }
}
