//! What a worker decides for a claimed job.

use std::time::Duration;

use bytes::Bytes;

use crate::{
    Claim, Effects, Failure,
    model::{
        claims::checkpoint::{Checkpoint, StepEffects, Wait},
        files::{BYTES_PER_FILE, JobFile},
    },
};

const BYTES_PER_AWAITED: usize = 128;

/// What becomes of a claimed job.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Settlement {
    /// It succeeded, with this result.
    Acknowledge(Bytes),
    /// It succeeded, and is acknowledged together with its effects. If what it read has changed, it is given
    /// back. If a quota or a counter refuses them, it fails with the cause `limit`.
    Commit {
        /// Its result.
        result: Bytes,
        /// Its state writes and children.
        effects: Box<Effects>,
        /// After a refusal it is released for this long or, with `None`, abandoned.
        retry_delay: Option<Duration>,
    },
    /// It is acknowledged without having run, because a newer root exists.
    Supersede,
    /// It failed, and is tried again after the delay.
    Release(Failure, Duration),
    /// It failed for good.
    Abandon(Failure),
    /// It runs again after the delay, and gets its attempt back.
    Snooze(Duration),
    /// It did not get its chance: it is first in line again, and gets its attempt back.
    GiveBack,
    /// It is a run that has finished a step, and it stays claimed. This needs a checkpoint.
    #[doc(hidden)]
    Step(Box<StepEffects>),
    /// It is a run that gives up its slot. This needs a checkpoint.
    #[doc(hidden)]
    Wait(Box<Wait>),
}

/// A claim with its settlement, ready to be stored.
#[derive(Debug, Clone)]
pub struct Settled {
    pub(crate) claim: Claim,
    pub(crate) settlement: Settlement,
    pub(crate) recording: Option<Bytes>,
    pub(crate) checkpoint: Option<Box<Checkpoint>>,
}

impl Claim {
    /// Pairs the claim with its settlement. Nothing is stored until the queue is given the pair.
    pub fn settle(mut self, settlement: Settlement) -> Settled {
        self.payload = Bytes::new();
        Settled { claim: self, settlement, recording: None, checkpoint: None }
    }

    /// Like [`settle`](Self::settle), but a result that is kept has the payload beside it.
    #[doc(hidden)]
    pub fn settle_keeping_payload(mut self, settlement: Settlement) -> Settled {
        let is_done = matches!(settlement, Settlement::Acknowledge(_) | Settlement::Commit { .. });
        self.kept_payload = is_done.then(|| self.payload.clone());
        self.settle(settlement)
    }
}

impl Settled {
    /// Has these bytes kept for [`Queue::recording`](crate::Queue::recording), if the tenant's quota has room.
    pub fn with_recording(self, recording: Option<Bytes>) -> Self {
        Self { recording, ..self }
    }

    /// Has these lines added to its journal.
    #[doc(hidden)]
    pub fn with_checkpoint(self, checkpoint: Option<Checkpoint>) -> Self {
        Self { checkpoint: checkpoint.map(Box::new), ..self }
    }

    /// Has its result say that the job was given these.
    #[doc(hidden)]
    pub fn with_files(mut self, files: Vec<JobFile>) -> Self {
        self.claim.files = files;
        self
    }

    /// The claim, without its payload.
    pub fn claim(&self) -> &Claim {
        &self.claim
    }

    /// What becomes of the job.
    pub fn settlement(&self) -> &Settlement {
        &self.settlement
    }

    pub(crate) fn size(&self) -> usize {
        let of_failure = |failure: &Failure| {
            let texts = [&failure.message, &failure.backtrace, &failure.log];
            texts.map(String::len).iter().sum::<usize>() + self.recording.as_ref().map_or(0, Bytes::len)
        };
        let kept = self.claim.kept_payload.as_ref().map_or(0, Bytes::len);
        let of_settlement = kept
            + match &self.settlement {
                Settlement::Acknowledge(result) => result.len(),
                Settlement::Commit { result, effects, .. } => result.len() + effects.size(),
                Settlement::Release(failure, _) | Settlement::Abandon(failure) => of_failure(failure),
                Settlement::Wait(wait) => wait.failure.as_ref().map_or(0, of_failure),
                Settlement::Step(step) => {
                    step.effects.as_ref().map_or(0, Effects::size)
                        + step.files.as_ref().map_or(0, Vec::len) * BYTES_PER_FILE
                        + step.awaited.len() * BYTES_PER_AWAITED
                }
                Settlement::Supersede | Settlement::Snooze(_) | Settlement::GiveBack => 0,
            };
        let of_journal = self.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.lines.len());
        of_settlement + of_journal + self.claim.files.len() * BYTES_PER_FILE
    }
}
