//! The leases that a lane holds, on this machine's clock.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use jobcell_queue::LeaseToken;
use tokio_util::sync::CancellationToken;

pub(crate) struct Leases {
    length: Duration,
    held: HashMap<LeaseToken, Lease>,
}

struct Lease {
    unsettled_jobs: usize,
    claimed_at: Instant,
    /// When the call that last set the lease was sent. Redis cannot have begun to count any earlier.
    since: Instant,
    stop: CancellationToken,
}

impl Leases {
    pub(crate) fn new(length: Duration) -> Self {
        Self { length, held: HashMap::new() }
    }

    pub(crate) fn length(&self) -> Duration {
        self.length
    }

    /// Returns the signal that stops the lease's guests.
    pub(crate) fn add(&mut self, token: LeaseToken, jobs: usize, sent_at: Instant) -> CancellationToken {
        let stop = CancellationToken::new();
        self.held.insert(
            token,
            Lease { unsettled_jobs: jobs, claimed_at: sent_at, since: sent_at, stop: stop.clone() },
        );
        stop
    }

    pub(crate) fn note_settled(&mut self, token: LeaseToken, jobs: usize) {
        if let Some(lease) = self.held.get_mut(&token) {
            lease.unsettled_jobs -= jobs;
            if lease.unsettled_jobs == 0 {
                self.held.remove(&token);
            }
        }
    }

    /// The leases that have used a third of their time, which leaves room for one failed renewal.
    pub(crate) fn due(&self, now: Instant) -> Vec<LeaseToken> {
        let is_due = |lease: &Lease| !lease.stop.is_cancelled() && now >= lease.since + self.length / 3;
        self.held.iter().filter(|(_, lease)| is_due(lease)).map(|(token, _)| *token).collect()
    }

    pub(crate) fn note_renewal(&mut self, tokens: &[LeaseToken], lost: &[LeaseToken], sent_at: Instant) {
        for token in tokens {
            match self.held.get_mut(token) {
                Some(lease) if lost.contains(token) => lease.stop.cancel(),
                Some(lease) => lease.since = sent_at,
                None => {}
            }
        }
    }

    /// Stops the guests of leases that may have run out: another daemon may be running their jobs.
    /// Returns how many leases that was.
    pub(crate) fn stop_expired(&self, now: Instant) -> usize {
        let expired =
            self.held.values().filter(|lease| now >= lease.since + self.length && !lease.stop.is_cancelled());
        expired.map(|lease| lease.stop.cancel()).count()
    }

    pub(crate) fn has_one_from_before(&self, time: Instant) -> bool {
        self.held.values().any(|lease| lease.claimed_at <= time)
    }

    pub(crate) fn stop_all(&self) {
        self.held.values().for_each(|lease| lease.stop.cancel());
    }
}
