//! Decides what becomes of a job, from how its attempt ended.

use std::time::Duration;

use jobcell_queue::{
    Cause, Effects, Failure, Policy, Settlement,
    internal::{Wait, WaitKind},
};
use jobcell_sandbox::{self as sandbox, Verdict};

/// The longest delay that a handler can ask for.
const MAX_DELAY: Duration = Duration::from_secs(30 * 24 * 3600);

/// A snooze uses no attempt, so without a pause it could spin for ever.
const MIN_SNOOZE: Duration = Duration::from_millis(10);

/// Time for the host to get over whatever kept it from running the job.
const NOT_RUN_PAUSE: Duration = Duration::from_millis(250);

pub(crate) fn failed(cause: sandbox::Cause, message: String) -> Verdict {
    Verdict::Failed(sandbox::Failure { cause, message, backtrace: String::new(), retry_after: None })
}

/// A snooze uses no attempt, so only the job's age can end them.
pub(crate) fn within_snooze_age(verdict: Verdict, age: Duration, policy: &Policy) -> Verdict {
    match verdict {
        Verdict::Snoozed { message, .. } if age > policy.max_snooze_age => {
            Verdict::Failed(sandbox::Failure {
                cause: sandbox::Cause::Rejected,
                message: format!(
                    "the job still snoozed when it was older than its --max-snooze-age: {message}"
                ),
                backtrace: String::new(),
                retry_after: None,
            })
        }
        other => other,
    }
}

/// `jitter` is a random number from 0 to 1.
pub(crate) fn settlement(
    (verdict, effects, output): (Verdict, Option<Effects>, String),
    attempt: u32,
    policy: &Policy,
    jitter: f64,
) -> Settlement {
    match verdict {
        Verdict::Done(result) => match effects {
            None => Settlement::Acknowledge(result.into()),
            Some(effects) => Settlement::Commit {
                result: result.into(),
                effects: Box::new(effects),
                retry_delay: (attempt < policy.max_attempts).then(|| policy.retry_delay(attempt, jitter)),
            },
        },
        Verdict::Snoozed { delay, .. } => Settlement::Snooze(delay.clamp(MIN_SNOOZE, MAX_DELAY)),
        Verdict::NotRun(_) => Settlement::Snooze(NOT_RUN_PAUSE),
        Verdict::Failed(failure) => {
            let is_final = failure.cause == sandbox::Cause::Rejected || attempt >= policy.max_attempts;
            let delay =
                failure.retry_after.map_or(policy.retry_delay(attempt, jitter), |asked| asked.min(MAX_DELAY));
            let failure = stored_failure(failure, output);
            if is_final { Settlement::Abandon(failure) } else { Settlement::Release(failure, delay) }
        }
    }
}

/// For a run that goes on later. A failure is one of its steps'.
pub(crate) fn waiting(wait: sandbox::Wait, verdict: Verdict, output: String) -> Settlement {
    let kind = match wait.kind {
        sandbox::WaitKind::Sleep => WaitKind::Sleep,
        sandbox::WaitKind::Retry => WaitKind::Retry,
        sandbox::WaitKind::Others => WaitKind::Others,
    };
    let failure =
        if let Verdict::Failed(failure) = verdict { Some(stored_failure(failure, output)) } else { None };
    Settlement::Wait(Box::new(Wait {
        kind,
        until: wait.until,
        received: wait.received,
        wake_at: wait.wake_at,
        failure,
    }))
}

/// A sandbox's failure and output, as the queue keeps them.
pub fn stored_failure(failure: sandbox::Failure, output: String) -> Failure {
    let mut stored = Failure::new(stored_cause(failure.cause), failure.message);
    stored.backtrace = failure.backtrace;
    stored.log = output;
    stored
}

/// A sandbox's cause, as the queue names it.
pub fn stored_cause(cause: sandbox::Cause) -> Cause {
    match cause {
        sandbox::Cause::Error => Cause::Error,
        sandbox::Cause::Rejected => Cause::Rejected,
        sandbox::Cause::Exception => Cause::Exception,
        sandbox::Cause::Exit => Cause::Exit,
        sandbox::Cause::Trap => Cause::Trap,
        sandbox::Cause::Timeout => Cause::Timeout,
        sandbox::Cause::Memory => Cause::Memory,
        sandbox::Cause::Limit => Cause::Limit,
        sandbox::Cause::Unreadable => Cause::Unreadable,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn settle(verdict: Verdict, attempt: u32) -> Settlement {
        settlement((verdict, None, String::new()), attempt, &Policy::default(), 0.0)
    }

    fn failed(cause: sandbox::Cause, retry_after: Option<Duration>) -> Verdict {
        Verdict::Failed(sandbox::Failure {
            cause,
            message: "why".into(),
            backtrace: String::new(),
            retry_after,
        })
    }

    #[test]
    fn a_trap_is_released_with_backoff_until_the_last_attempt() {
        let trap = failed(sandbox::Cause::Trap, None);
        let stored = Failure::new(Cause::Trap, "why");
        assert_eq!(settle(trap.clone(), 1), Settlement::Release(stored.clone(), SECOND));
        assert_eq!(settle(trap.clone(), 4), Settlement::Release(stored.clone(), 8 * SECOND));
        assert_eq!(settle(trap, 5), Settlement::Abandon(stored));
    }

    #[test]
    fn a_rejected_job_is_abandoned_at_once() {
        let stored = Failure::new(Cause::Rejected, "why");
        assert_eq!(settle(failed(sandbox::Cause::Rejected, None), 1), Settlement::Abandon(stored));
    }

    #[test]
    fn a_handler_s_own_delay_is_kept_within_limits() {
        let retry = |delay| settle(failed(sandbox::Cause::Error, Some(delay)), 1);
        let stored = Failure::new(Cause::Error, "why");
        assert_eq!(retry(7 * SECOND), Settlement::Release(stored.clone(), 7 * SECOND));
        assert_eq!(retry(Duration::MAX), Settlement::Release(stored, MAX_DELAY));

        let snooze = |delay| settle(Verdict::Snoozed { message: String::new(), delay }, 5);
        assert_eq!(snooze(Duration::ZERO), Settlement::Snooze(MIN_SNOOZE));
        assert_eq!(snooze(Duration::MAX), Settlement::Snooze(MAX_DELAY));
    }

    #[test]
    fn the_host_s_trouble_costs_no_attempt() {
        assert_eq!(settle(Verdict::NotRun("pool full".into()), 5), Settlement::Snooze(NOT_RUN_PAUSE));
    }
}
