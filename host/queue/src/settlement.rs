//! What a worker decides for a claimed job.

use std::time::Duration;

use bytes::Bytes;

use crate::{Claim, Failure};

/// What becomes of a claimed job.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Settlement {
    /// It succeeded, with this result.
    Acknowledge(Bytes),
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
}

/// A claim with its settlement, ready to be stored.
#[derive(Debug, Clone)]
pub struct Settled {
    pub(crate) claim: Claim,
    pub(crate) settlement: Settlement,
}

impl Claim {
    /// Pairs the claim with its settlement. Nothing is stored until the queue is given the pair.
    pub fn settle(mut self, settlement: Settlement) -> Settled {
        self.payload = Bytes::new();
        Settled { claim: self, settlement }
    }
}

impl Settled {
    /// The claim, without its payload.
    pub fn claim(&self) -> &Claim {
        &self.claim
    }

    /// What becomes of the job.
    pub fn settlement(&self) -> &Settlement {
        &self.settlement
    }

    pub(crate) fn size(&self) -> usize {
        match &self.settlement {
            Settlement::Acknowledge(result) => result.len(),
            Settlement::Release(failure, _) | Settlement::Abandon(failure) => {
                failure.message.len() + failure.backtrace.len() + failure.log.len()
            }
            Settlement::Supersede | Settlement::Snooze(_) | Settlement::GiveBack => 0,
        }
    }
}
