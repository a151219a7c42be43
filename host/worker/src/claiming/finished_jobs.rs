//! A queue's jobs between the end of their attempts and Redis's reply to their settlements.

use std::collections::HashMap;

use jobcell_queue::{Exchanged, JobId, LeaseToken, Settled, Settlement};
use tokio::sync::oneshot;

use crate::attempt::{
    report::Reporter,
    run::Unreported,
    running_jobs::{RunningJobs, StepStored},
};

#[derive(Default)]
pub(super) struct FinishedJobs {
    unsent: Vec<Settled>,
    unreported: HashMap<JobId, Unreported>,
    /// How many of the unsent are steps of runs that go on.
    unsent_steps: usize,
    waiting_guests: HashMap<(JobId, LeaseToken), oneshot::Sender<StepStored>>,
}

impl FinishedJobs {
    pub(super) fn unsent(&self) -> usize {
        self.unsent.len()
    }

    pub(super) fn add(&mut self, settled: Settled, unreported: Option<Unreported>) {
        if let Some(unreported) = unreported {
            self.unreported.insert(settled.claim().id.clone(), unreported);
        }
        self.unsent.push(settled);
    }

    pub(super) fn unsent_steps(&self) -> usize {
        self.unsent_steps
    }

    pub(super) fn take_in_steps(&mut self, running: &RunningJobs) {
        for (step, answer) in running.finished_steps.lock().drain(..) {
            self.waiting_guests.insert((step.claim().id.clone(), step.claim().token), answer);
            self.unsent.push(step);
            self.unsent_steps += 1;
        }
    }

    pub(super) fn take_unsent(&mut self) -> Vec<Settled> {
        if std::mem::take(&mut self.unsent_steps) > 0 {
            // The script reads a lease once for each row of its jobs, and steps end in any order.
            self.unsent.sort_by_key(|settled| settled.claim().token);
        }
        let room = Vec::with_capacity(self.unsent.len());
        std::mem::replace(&mut self.unsent, room)
    }

    /// Tells the logs and the usage what Redis has made of these settlements. Returns how many jobs are done.
    pub(super) fn report(
        &mut self,
        settled: &[Settled],
        exchanged: &Exchanged,
        running: &RunningJobs,
    ) -> usize {
        let (mut done, mut lost_steps) = (0, 0);
        for job in settled {
            let claim = job.claim();
            if is_step(job) {
                let stored = step_stored(&claim.id, exchanged);
                lost_steps += usize::from(matches!(stored, StepStored::Lost));
                // The guest may have been stopped.
                let _ = self
                    .waiting_guests
                    .remove(&(claim.id.clone(), claim.token))
                    .map(|guest| guest.send(stored));
            }
            let is_success =
                matches!(job.settlement(), Settlement::Acknowledge(_) | Settlement::Commit { .. });
            if is_success && !exchanged.lost.contains(&claim.id) && !exchanged.uncommitted.contains(&claim.id)
            {
                done += 1;
            }
            if let Settlement::Commit { result, .. } = job.settlement()
                && let Some(Unreported { handler, output }) = self.unreported.remove(&claim.id)
            {
                Reporter { claim, handler: &handler, running }.report_commit(exchanged, result, &output);
            }
        }
        running.usage.lock().jobs += done as u64;
        if let Some(first) = exchanged.lost.first().filter(|_| exchanged.lost.len() > lost_steps) {
            let jobs = exchanged.lost.len();
            tracing::warn!(queue = %running.queue, jobs, %first, "settled too late or twice: the lease was no longer held");
        }
        done
    }
}

/// Its job stays claimed.
pub(super) fn is_step(settled: &Settled) -> bool {
    matches!(settled.settlement(), Settlement::Step(_))
}

fn step_stored(id: &JobId, exchanged: &Exchanged) -> StepStored {
    match exchanged.refused.iter().find(|(refused, _)| refused == id) {
        Some((_, reason)) => StepStored::Refused(reason.clone()),
        None if exchanged.lost.contains(id) => StepStored::Lost,
        None if exchanged.conflicts.contains(id) => StepStored::Conflict,
        None => StepStored::Yes,
    }
}
