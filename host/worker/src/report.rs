//! Tells the daemon's log, its metrics and the tenant's log how an attempt ended.

use jobcell_queue::{LogEntry, TraceParent};
use jobcell_sandbox::Verdict;

use crate::{attempt::Work, printable, settle::stored_cause};

const PREVIEW_CHARS: usize = 200;

impl Work {
    pub(crate) fn report(&self, verdict: &Verdict, output: &str) {
        self.log(verdict, output);
        let (outcome, message) = match verdict {
            Verdict::Done(_) => ("done", ""),
            Verdict::Snoozed { message, .. } => ("snoozed", &**message),
            Verdict::Failed(failure) => (stored_cause(failure.cause).as_str(), &*failure.message),
            Verdict::NotRun(_) => return,
        };
        self.activity.metrics.note_outcome(outcome);
        match verdict {
            Verdict::Failed(_) => self.activity.usage.lock().failures += 1,
            _ if output.is_empty() && !self.handler.log_all => return,
            _ => {}
        }
        let message = if let Verdict::Done(result) = verdict { preview(result) } else { message.into() };
        self.log_for_tenant(outcome, message, output);
    }

    /// It is no failure of the job's, so its record does not have it.
    pub(crate) fn report_canary_failure(&self, version: u32, verdict: &Verdict, output: &str) {
        if let Verdict::Failed(failure) = verdict {
            let message =
                format!("version {version} failed ({}): {}", stored_cause(failure.cause), failure.message);
            self.activity.metrics.note_outcome("canary-failed");
            self.log_for_tenant("canary-failed", message, output);
        }
    }

    fn log_for_tenant(&self, outcome: &str, message: String, output: &str) {
        let mut entry = LogEntry::default();
        (entry.id, entry.job_type) = (self.claim.id.to_string(), self.handler.job_type.to_string());
        (entry.attempt, entry.trace_id) = (self.claim.attempt, self.trace_id().map(Into::into));
        (entry.outcome, entry.message, entry.output) = (outcome.into(), message, output.into());
        self.handler.journal.add(&self.activity.queue.tenant, entry);
    }

    fn log(&self, verdict: &Verdict, output: &str) {
        let (queue, job, attempt, trace_id) =
            (&self.activity.queue, &self.claim.id, self.claim.attempt, self.trace_id());
        // As fields, guests' words are quoted, so they cannot pass for a line of ours.
        let output = (!output.is_empty()).then(|| printable(output));
        let output = output.as_deref();
        match verdict {
            Verdict::Done(_) if output.is_some() => {
                tracing::info!(%queue, %job, attempt, trace_id, output, "job done")
            }
            Verdict::Done(_) => tracing::debug!(%queue, %job, attempt, trace_id, "job done"),
            Verdict::Snoozed { message, .. } => {
                tracing::debug!(%queue, %job, trace_id, reason = &*printable(message), output, "job snoozed");
            }
            Verdict::Failed(failure) => {
                let reason = printable(&failure.message);
                tracing::warn!(%queue, %job, attempt, trace_id, reason = &*reason, output, "attempt failed");
            }
            Verdict::NotRun(reason) => {
                tracing::warn!(%queue, %job, trace_id, reason, "cannot run the job now")
            }
        }
    }

    pub(crate) fn trace_id(&self) -> Option<&str> {
        self.claim.traceparent.as_ref().map(TraceParent::trace_id)
    }
}

fn preview(result: &[u8]) -> String {
    str::from_utf8(result)
        .map_or_else(|_| format!("{} bytes", result.len()), |text| format!("{text:.PREVIEW_CHARS$}"))
}
