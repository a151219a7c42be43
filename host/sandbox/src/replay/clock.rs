//! A clock whose readings can be had again.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock};

/// A guest that spins on the clock would otherwise fill the recording.
const MAX_READINGS: usize = 1000;

/// Gives the readings that it knows, and then goes on from the last at the real pace.
#[derive(Clone)]
pub(crate) struct Clock {
    pub(crate) started_at: Timestamp,
    state: Arc<Mutex<State>>,
}

struct State {
    /// In nanoseconds from the start.
    readings: Vec<u64>,
    given: usize,
    last: (u64, Instant),
}

impl Clock {
    pub(crate) fn new(started_at: Timestamp, readings: Vec<u64>) -> Self {
        Self {
            started_at,
            state: Arc::new(Mutex::new(State { readings, given: 0, last: (0, Instant::now()) })),
        }
    }

    pub(crate) fn has_readings(&self) -> bool {
        !self.state.lock().readings.is_empty()
    }

    pub(super) fn readings(&self) -> Vec<u64> {
        self.state.lock().readings.clone()
    }

    fn read(&self) -> u64 {
        let State { readings, given, last } = &mut *self.state.lock();
        let now = Instant::now();
        let real = || last.0.saturating_add((now - last.1).as_nanos() as u64);
        let reading = readings.get(*given).copied().unwrap_or_else(real);
        if *given == readings.len() && *given < MAX_READINGS {
            readings.push(reading);
        }
        *given += 1;
        *last = (reading, now);
        reading
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        1
    }

    /// Go takes a monotonic clock at 0 for a broken one.
    fn now(&self) -> u64 {
        self.read().saturating_add(1)
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::try_from(self.started_at.as_duration()).unwrap_or_default()
            + Duration::from_nanos(self.read())
    }
}
