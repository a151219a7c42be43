//! What becomes of a run when its handler has ended or has been stopped.

use std::{cmp::Reverse, mem, time::Duration};

use jiff::Timestamp;

use super::{
    declare::MEND_MISMATCH,
    state::{RunState, StepFailure, Stop},
};
use crate::{
    Cause, Failure, RunEnding, Verdict, Wait, WaitKind,
    capabilities::failure::failure,
    journal::{Kind, record::Record},
    replay::case::Case,
};

pub(crate) struct Ended {
    pub(crate) verdict: Verdict,
    pub(crate) ending: RunEnding,
    pub(crate) recording: Option<Box<Case>>,
}

impl Ended {
    fn new(verdict: Verdict, recording: Option<Box<Case>>) -> Self {
        Self { verdict, ending: RunEnding::default(), recording }
    }

    fn for_good(failure: Failure, recording: Option<Box<Case>>) -> Self {
        Self {
            ending: RunEnding { is_final: true, ..RunEnding::default() },
            ..Self::new(Verdict::Failed(failure), recording)
        }
    }
}

impl RunState {
    /// `verdict` and `recording` are what they would be for a job without steps.
    pub(crate) async fn end(mut self, verdict: Verdict, recording: Option<Box<Case>>) -> Ended {
        let mut ended = match (self.stop.take(), verdict) {
            (Some(Stop::Final), Verdict::Failed(failure)) => Ended::for_good(failure, recording),
            (Some(Stop::Ended(verdict)), _) => Ended::new(verdict, None),
            (stop, verdict) if self.is_check => Ended::new(self.conclude_check(stop, verdict), None),
            (Some(_), _) => self.suspend(None),
            (None, Verdict::Failed(failure)) => self.end_with(failure, recording).await,
            (None, Verdict::Done(result)) => match self.mismatch() {
                Some(mismatch) => {
                    Ended::for_good(failure(Cause::Limit, format!("{mismatch}; {MEND_MISMATCH}")), None)
                }
                None => Ended::new(Verdict::Done(result), None),
            },
            (None, verdict) => Ended::new(verdict, None),
        };
        let needs_journal = !self.is_blank || ended.ending.wait.is_some();
        ended.ending.lines = needs_journal.then(|| mem::take(&mut self.unsaved).into());
        ended
    }

    fn mismatch(&self) -> Option<String> {
        let id = &self.journal.steps[*self.unreached.first()?].id;
        Some(format!("the code no longer matches the journal: it does not get to the step {id}"))
    }

    fn conclude_check(&self, stop: Option<Stop>, verdict: Verdict) -> Verdict {
        match (self.mismatch(), verdict) {
            (None, _) => Verdict::Done(Vec::new()),
            (_, Verdict::NotRun(reason)) => Verdict::NotRun(reason),
            (Some(mismatch), Verdict::Failed(own)) if stop.is_none() => {
                let hint =
                    if self.has_new_steps { "; in this check a new step gives an empty result" } else { "" };
                Verdict::Failed(failure(
                    own.cause,
                    format!("{mismatch}, because it fails: {}{hint}", own.message),
                ))
            }
            (Some(mismatch), _) => Verdict::Failed(failure(Cause::Limit, mismatch)),
        }
    }

    async fn end_with(&mut self, own: Failure, recording: Option<Box<Case>>) -> Ended {
        let oldest = self.running.first().map(|running| running.step);
        if let Some(step) = if own.cause == Cause::Timeout { oldest } else { self.current } {
            let failed = self.fail(step, Verdict::Failed(own.clone()), recording).await;
            if failed.is_err() && !matches!(self.stop, Some(Stop::Suspended)) {
                return Ended::for_good(own, None);
            }
            // The steps that were running beside it wait for its retry.
            return self.suspend(Some(self.journal.steps[step].due_at.unwrap_or(0)));
        }

        let steps = &self.journal.steps;
        let is_named =
            |step: &&usize| steps[**step].error().is_some_and(|error| own.message.contains(&error));
        let (raised, was_last) = &self.raised;
        let Some(&index) = raised.iter().rfind(is_named).or(raised.last().filter(|_| *was_last)) else {
            return Ended::new(Verdict::Failed(own), recording);
        };
        let (id, attempts) = (steps[index].id.clone(), steps[index].failed_attempts);
        let uncaught =
            steps[index].failure.as_ref().filter(|_| steps[index].error().as_ref() == Some(&own.message));
        let last = self.last_failure.as_mut().filter(|last| last.step == index);
        let (backtrace, recording) =
            last.map(|last| (last.failure.backtrace.clone(), last.recording.take())).unwrap_or_default();
        // An error of the handler's own does not say what happened to the step, so that is still to be logged.
        self.last_failure.take_if(|last| last.step == index && is_named(&&index));
        let failure = match uncaught {
            Some((cause, _)) => Failure { cause: *cause, backtrace, ..own },
            None => own,
        };
        self.write(Record::Abandoned { step: id });
        let mut ended = Ended::for_good(failure, recording);
        ended.ending.step_attempt = Some(attempts);
        ended
    }

    /// With `retry_at`, nothing else wakes the run.
    fn suspend(&mut self, retry_at: Option<i64>) -> Ended {
        let steps = &self.journal.steps;
        let waiting = || self.waiting.iter().map(|&step| &steps[step]);
        let retry_at = retry_at.or((!self.ended.is_empty()).then_some(0));
        let next_start = self.to_start.peek().map(|Reverse((time, _))| *time);
        let until =
            retry_at.or(self.first_to_end().map(|(time, _)| time).into_iter().chain(next_start).min());
        let (kind, message) = match (waiting().find(|step| step.kind != Kind::Sleep), waiting().next()) {
            (Some(step), _) if retry_at.is_none() => {
                (WaitKind::Others, format!("it waits in the step {}", step.id))
            }
            (_, Some(step)) if retry_at.is_none() => {
                (WaitKind::Sleep, format!("it sleeps in the step {}", step.id))
            }
            _ => (WaitKind::Retry, "a step is to run again".into()),
        };
        let missing =
            waiting().filter_map(|step| step.children.as_ref()).map(|it| u64::from(it.count - it.done));
        let wait = Wait {
            kind,
            until: until.and_then(|time| Timestamp::from_millisecond(time).ok()),
            received: self.journal.received,
            wake_at: missing.min().map(|missing| self.journal.received + missing),
        };

        let delay_ms = until.map_or(0, |time| time.saturating_sub(self.now()).max(0));
        let mut ended =
            Ended::new(Verdict::Snoozed { message, delay: Duration::from_millis(delay_ms as u64) }, None);
        if let Some(StepFailure { step, failure, recording }) = self.last_failure.take() {
            ended = Ended::new(Verdict::Failed(self.with_step_name(step, failure)), recording);
            ended.ending.step_attempt = Some(steps[step].failed_attempts);
        }
        ended.ending.wait = Some(wait);
        ended
    }
}

/// An attempt that is cancelled or evicted does not get to `end`.
impl Drop for RunState {
    fn drop(&mut self) {
        self.log_last_failure();
    }
}
