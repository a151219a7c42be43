//! When an attempt must end.

use std::{
    future::poll_fn,
    pin::pin,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::Services;

/// It moves back by the time that the guest is kept from a core, so that no job times out for what its
/// neighbours do.
pub(crate) struct Deadline(Mutex<State>);

struct State {
    at: Instant,
    preempted_at: Option<Instant>,
    moved_back: Duration,
}

/// A moment from which a timeout can count.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    at: Instant,
    moved_back: Duration,
}

impl Deadline {
    pub(crate) fn after(timeout: Duration) -> Self {
        Self(Mutex::new(State {
            at: Instant::now() + timeout,
            preempted_at: None,
            moved_back: Duration::ZERO,
        }))
    }

    pub(crate) fn at(&self) -> Instant {
        self.0.lock().at
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.at().saturating_duration_since(Instant::now())
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { at: Instant::now(), moved_back: self.0.lock().moved_back }
    }

    pub(crate) fn count_from(&self, mark: Mark, timeout: Duration) {
        let mut state = self.0.lock();
        state.at = mark.at + timeout + (state.moved_back - mark.moved_back);
    }

    pub(crate) fn note_preempted(&self) {
        self.0.lock().preempted_at = Some(Instant::now());
    }

    pub(crate) fn is_preempted(&self) -> bool {
        self.0.lock().preempted_at.is_some()
    }

    pub(crate) fn note_resumed(&self, now: Instant) {
        let mut state = self.0.lock();
        if let Some(preempted_at) = state.preempted_at.take() {
            state.at += now - preempted_at;
            state.moved_back += now - preempted_at;
        }
    }

    /// For a wait that is the host's doing, and so costs the attempt no time.
    pub(crate) async fn not_counting<T>(
        &self,
        services: &dyn Services,
        waiting: impl Future<Output = T>,
    ) -> T {
        let mut waiting = pin!(waiting);
        let polled = poll_fn(|context| {
            let polled = waiting.as_mut().poll(context);
            if polled.is_pending() {
                self.note_preempted();
            }
            services.note_wait(polled.is_pending());
            polled
        });
        polled.await
    }
}
