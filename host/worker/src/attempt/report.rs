//! Tells the daemon's log, its metrics and the tenant's log how an attempt ended.

use std::borrow::Cow;

use jobcell_queue::{Cause, Claim, Exchanged, LogEntry, TraceParent};
use jobcell_sandbox::Verdict;

use super::{running_jobs::RunningJobs, settlement::stored_cause};
use crate::{handlers::loaded::LoadedHandler, printable};

const PREVIEW_CHARS: usize = 200;

pub(crate) struct Reporter<'a> {
    pub(crate) claim: &'a Claim,
    pub(crate) handler: &'a LoadedHandler,
    pub(crate) running: &'a RunningJobs,
}

impl Reporter<'_> {
    /// An attempt with effects is done only once Redis has committed them.
    pub(crate) fn report_commit(&self, exchanged: &Exchanged, result: &[u8], output: &str) {
        let id = &self.claim.id;
        let is_conflict = exchanged.conflicts.contains(id);
        if exchanged.lost.contains(id) {
            self.report_uncommitted("unconfirmed", "its lease had gone, or it was stored already", output);
        } else if !exchanged.uncommitted.contains(id) {
            self.report(&Verdict::Done(result.into()), output);
        } else if let Some((_, reason)) = exchanged.refused.iter().find(|(refused, _)| refused == id) {
            self.report_failure(if is_conflict { Cause::Conflict } else { Cause::Limit }, reason, output);
        } else if is_conflict {
            self.report_uncommitted("conflict-retried", "the state that it had read has changed", output);
        } else {
            self.report_uncommitted("cancelled", "it was cancelled while it ran", output);
        }
    }

    fn report_uncommitted(&self, outcome: &'static str, reason: &str, output: &str) {
        let queue = &self.running.queue;
        let job = &self.claim.id;
        let trace_id = self.trace_id();
        tracing::debug!(%queue, %job, trace_id, reason, "effects not confirmed");
        self.running.metrics.note_outcome(outcome);
        if !output.is_empty() || self.handler.log_all {
            self.log_for_tenant(outcome, reason.into(), output);
        }
    }

    pub(crate) fn report(&self, verdict: &Verdict, output: &str) {
        let queue = &self.running.queue;
        let job = &self.claim.id;
        let attempt = self.claim.attempt;
        let trace_id = self.trace_id();
        let is_logged = !output.is_empty() || self.handler.log_all;
        match verdict {
            Verdict::Done(result) => {
                match quoted(output).as_deref() {
                    None => tracing::debug!(%queue, %job, attempt, trace_id, "job done"),
                    output => tracing::info!(%queue, %job, attempt, trace_id, output, "job done"),
                }
                self.running.metrics.note_outcome("done");
                if is_logged {
                    self.log_for_tenant("done", preview(result), output);
                }
            }
            Verdict::Snoozed { message, .. } => {
                let reason = printable(message);
                let shown = quoted(output);
                tracing::debug!(%queue, %job, trace_id, reason = &*reason, output = shown.as_deref(), "job snoozed");
                self.running.metrics.note_outcome("snoozed");
                if is_logged {
                    self.log_for_tenant("snoozed", message.clone(), output);
                }
            }
            Verdict::Failed(failure) => {
                self.report_failure(stored_cause(failure.cause), &failure.message, output)
            }
            Verdict::NotRun(reason) => {
                tracing::warn!(%queue, %job, trace_id, reason = &*printable(reason), "cannot run the job now")
            }
        }
    }

    pub(crate) fn report_wait(&self, message: &str, output: &str) {
        let (queue, job, trace_id) = (&self.running.queue, &self.claim.id, self.trace_id());
        let shown = quoted(output);
        tracing::debug!(%queue, %job, trace_id, reason = &*printable(message), output = shown.as_deref(), "run waits");
        self.running.metrics.note_outcome("waiting");
        if !output.is_empty() || self.handler.log_all {
            self.log_for_tenant("waiting", message.into(), output);
        }
    }

    fn report_failure(&self, cause: Cause, message: &str, output: &str) {
        self.running.metrics.note_outcome(cause.as_str());
        self.running.usage.lock().failures += 1;
        self.log_failure(cause, message, output);
    }

    pub(crate) fn log_failure(&self, cause: Cause, message: &str, output: &str) {
        let queue = &self.running.queue;
        let job = &self.claim.id;
        let attempt = self.claim.attempt;
        let trace_id = self.trace_id();
        let reason = printable(message);
        let shown = quoted(output);
        tracing::warn!(%queue, %job, attempt, trace_id, reason = &*reason, output = shown.as_deref(), "attempt failed");
        self.log_for_tenant(cause.as_str(), message.into(), output);
    }

    /// It is no failure of the job's, so its record does not have it.
    pub(crate) fn report_canary_failure(&self, version: u32, verdict: &Verdict, output: &str) {
        if let Verdict::Failed(failure) = verdict {
            let message =
                format!("version {version} failed ({}): {}", stored_cause(failure.cause), failure.message);
            self.running.metrics.note_outcome("canary-failed");
            self.log_for_tenant("canary-failed", message, output);
        }
    }

    fn log_for_tenant(&self, outcome: &str, message: String, output: &str) {
        let mut entry = LogEntry::default();
        entry.id = self.claim.id.to_string();
        entry.job_type = self.handler.job_type.to_string();
        entry.attempt = self.claim.attempt;
        entry.trace_id = self.trace_id().map(Into::into);
        entry.outcome = outcome.into();
        entry.message = message;
        entry.output = output.into();
        self.handler.tenant_logs.add(&self.running.queue.tenant, entry);
    }

    pub(crate) fn trace_id(&self) -> Option<&str> {
        self.claim.traceparent.as_ref().map(TraceParent::trace_id)
    }
}

/// Guests' words go into the log as fields, which are quoted, so that they cannot pass for a line of ours.
fn quoted(output: &str) -> Option<Cow<'_, str>> {
    (!output.is_empty()).then(|| printable(output))
}

fn preview(result: &[u8]) -> String {
    str::from_utf8(result)
        .map_or_else(|_| format!("{} bytes", result.len()), |text| format!("{text:.PREVIEW_CHARS$}"))
}
